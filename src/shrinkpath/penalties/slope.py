"""SLOPE, the sorted l1 norm (Bogdan et al. 2015): the larger a coefficient's rank, the more it is charged."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from shrinkpath import checks
from shrinkpath.arrays import Array
from shrinkpath.penalties.penalty import Penalty

_SAME_SIZE = 1e-7  # coefficients that differ by less than this share are one cluster


@dataclass(frozen=True)
class Slope(Penalty):
    """Of m coefficients, the i-th largest is weighted by the normal quantile at 1 - q i / 2m.

    Those are Benjamini and Hochberg's thresholds for a false discovery rate of `q`.
    """

    q: float = 0.1

    name = "slope"

    def __post_init__(self) -> None:
        object.__setattr__(self, "q", checks.number(self.q, "Slope's q", 1e-12, 0.999))

    @property
    def title(self) -> str:
        return f"SLOPE (q {self.q:g})"

    def _ranked(self, b: Array) -> tuple[Array, Array, Array]:
        """The flat positions of the values other than 0, from the largest down; their sizes and weights."""
        sizes = np.abs(b).ravel()
        used = sizes.nonzero()[0]
        order = used[np.argsort(-sizes[used])]
        return order, sizes[order], _weights(self.q, b.size)[: len(order)]

    def value(self, b: Array) -> float:
        _, sizes, weights = self._ranked(b)
        return float(sizes @ weights)

    def prox(self, b: Array, step: float) -> Array:
        from scipy.optimize import isotonic_regression

        order, sizes, weights = self._ranked(b)
        shrunk = np.zeros(b.size)
        if len(order):
            shrunk[order] = isotonic_regression(sizes - step * weights, increasing=False).x
        return np.asarray(np.sign(b) * np.maximum(shrunk, 0).reshape(b.shape))

    def dual_norm(self, g: Array) -> float:
        _, sizes, weights = self._ranked(g)
        return float((sizes.cumsum() / weights.cumsum()).max(initial=0))

    def degrees_of_freedom(self, b: Array) -> float:
        """The number of clusters of one size (Minami 2020)."""
        sizes = self._ranked(b)[1]
        return float(np.count_nonzero(-np.diff(sizes, append=0) > _SAME_SIZE * sizes))


@lru_cache(8)
def _weights(q: float, count: int) -> Array:
    from scipy.special import ndtri

    return np.asarray(-ndtri(q * np.arange(1, count + 1) / (2 * count)))

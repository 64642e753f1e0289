"""Ridge paths as products of thin factors."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from shrinkpath.arrays import Array
from shrinkpath.runtime import memory


@dataclass(frozen=True, eq=False)
class Factored:
    """Coefficients for many targets: the (L, K, m) array `(kept[l] * projections) @ directions`.

    It is about L times smaller, and stands in for that array: indexing lambdas builds only those.
    """

    kept: Array  # (L, r)
    projections: Array  # (K, r)
    directions: Array  # (r, m)

    ndim = 3

    @property
    def shape(self) -> tuple[int, int, int]:
        return len(self.kept), len(self.projections), self.directions.shape[1]

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, tuple):
            return np.asarray(self)[index]
        some = replace(self, kept=self.kept[index])
        return np.asarray(some) if some.kept.ndim == 1 else some

    def __array__(self, dtype: Any = None, copy: Any = None) -> Array:
        size = self.kept.size / len(self.directions) * len(self.projections) * sum(self.directions.shape)
        memory.require(size, "The coefficients of this path", "Take them one lambda at a time, with path.at.")
        return np.asarray((self.kept[..., None, :] * self.projections) @ self.directions, dtype)

    def one_each(self, positions: Array) -> Array:
        """Each target's coefficients at a lambda of its own: (K, m)."""
        return np.asarray((self.kept[positions] * self.projections) @ self.directions)

    def in_units(self, centre: Array, scale: Array) -> tuple[Any, Array]:
        """Divided by `scale`, and the products of that with `centre`: (L, K)."""
        directions = self.directions / scale
        return replace(self, directions=directions), self.kept * (directions @ centre) @ self.projections.T


def low_rank(rates: Array) -> tuple[Array, Array]:
    """Two thin factors of `rates`, which vary smoothly with lambda, if they keep every entry's digits."""
    if rates.size > 5000 and rates.any(axis=1).all():
        sizes = rates.max(axis=1, keepdims=True)
        scaled = rates / sizes
        left, values, _ = np.linalg.svd(np.asarray(np.linalg.qr(scaled.T, mode="r")).T, full_matrices=False)
        left = left[:, values > 1e-15 * values[0]]
        mix, few = left * sizes, left.T @ scaled
        if (np.abs(mix @ few - rates) <= 1e-12 * rates).all():
            return mix, few
    return np.eye(len(rates)), rates

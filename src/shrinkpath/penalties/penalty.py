"""What a penalty is: mathematics only. The solvers that minimize it live in `solvers`."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np

from shrinkpath.arrays import Array
from shrinkpath.parts import Part


@dataclass(frozen=True)
class Penalty(Part, ABC):
    """P in the objective  loss + lam * (a P(v b) + (1 - a) / 2 * sum_j v_j b_j^2).

    a is `l1_ratio` and v the penalty factors. Its methods take coefficients on the penalty's scale, in the
    shape of `Fit.coef`. A new penalty is a norm, and needs a `name`, `value`, `prox` and `dual_norm`.
    """

    registry: ClassVar[dict[str, Any]] = {}

    is_convex: ClassVar[bool] = True  # if not, a solution depends on where the search began
    takes_bounds: ClassVar[bool] = False

    @abstractmethod
    def value(self, b: Array) -> float:
        """P(b)."""

    @abstractmethod
    def prox(self, b: Array, step: float) -> Array:
        """The z that minimizes |z - b|^2 / 2 + step P(z)."""

    @abstractmethod
    def dual_norm(self, g: Array) -> float:
        """The largest g . b over P(b) <= 1. For a gradient at 0, it is the lambda where the path starts."""

    def degrees_of_freedom(self, b: Array) -> float:
        """Of a fit with these coefficients."""
        return float(np.count_nonzero(b))

    def groups(self, n_features: int) -> Array:
        """A label for each feature, counted from 0. Those that share one enter together."""
        return np.arange(n_features)

    def for_curvature(self, curvature: float) -> Self:
        """With any default settled that depends on how sharply the loss curves; least squares has 1."""
        return self

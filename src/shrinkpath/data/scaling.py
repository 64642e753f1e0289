"""The map between the user's units and the penalty's scale."""

from typing import NamedTuple, Self

import numpy as np

from shrinkpath.arrays import Array
from shrinkpath.data.matrix import Matrix

_CONSTANT = 1e-14  # spread below this share of the mean is rounding


class Scaling(NamedTuple):
    """Solvers see column j as `(x - centre[j]) / scale[j]`."""

    centre: Array  # the mean, or 0 without an intercept
    scale: Array  # the spread when standardizing, else 1
    spread: Array  # the root mean square about the centre; exactly 0 for a column that says nothing

    @classmethod
    def of(cls, mean: Array, variance: Array, centred: bool, standardize: bool) -> Self:
        spread = np.sqrt(np.maximum(variance, 0))
        spread[spread <= _CONSTANT * np.abs(mean)] = 0
        if not centred:
            mean, spread = np.zeros(mean.shape), np.hypot(spread, mean)
        return cls(mean, np.where(spread > 0, spread, 1.0) if standardize else np.ones(mean.shape), spread)

    @property
    def sizes(self) -> Array:
        """The root mean square of each column as solvers see it."""
        return np.asarray(self.spread / self.scale)

    @property
    def has_large_means(self) -> bool:
        """Whether products with uncentred columns would lose more than two digits."""
        return bool(((np.abs(self.centre) > 100 * self.spread) & (self.spread > 0)).any())

    def apply(self, X: Matrix, columns: Array, ones: bool = False) -> Matrix:
        return X.standardized(columns, self.centre[columns], self.scale[columns], ones)

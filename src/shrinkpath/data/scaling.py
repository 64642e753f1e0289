"""The map between the user's units and the penalty's scale."""

from typing import NamedTuple, Self

import numpy as np

from shrinkpath.arrays import Array
from shrinkpath.data.matrix import Matrix

_CONSTANT = 1e-14  # spread below this share of the mean is rounding


def scale_of(spread: Array, fixed: Array | None) -> Array:
    scale = np.where(spread > 0, spread, 1.0)
    return scale if fixed is None else np.where(np.isnan(fixed), scale, fixed)


class Scaling(NamedTuple):
    """Solvers see column j as `(x - centre[j]) / scale[j]`."""

    centre: Array  # the mean, or 0 without an intercept
    scale: Array  # the spread or a fixed scale when standardizing, else 1
    spread: Array  # the root mean square about the centre; exactly 0 for a column that says nothing

    @classmethod
    def of(cls, mean: Array, variance: Array, centred: bool, standardize: bool, fixed: Array | None) -> Self:
        """`fixed` are scales to standardize by in place of the spread, and NaN for the other columns."""
        spread = np.sqrt(np.maximum(variance, 0))
        spread[spread <= _CONSTANT * np.abs(mean)] = 0
        if not centred:
            mean, spread = np.zeros(mean.shape), np.hypot(spread, mean)
        return cls(mean, scale_of(spread, fixed) if standardize else np.ones(mean.shape), spread)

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

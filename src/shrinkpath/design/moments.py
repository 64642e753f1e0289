"""Means and cross products: all that least squares needs of the rows, in a form that adds up."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from shrinkpath.arrays import Array
from shrinkpath.design.matrix import Matrix


class Moments(NamedTuple):
    """Weighted moments of the columns of X followed by the targets."""

    weight: float
    mean: Array
    scatter: Array  # sum of w (z - mean)(z - mean)'

    @classmethod
    def of(cls, X: Array, targets: Array, weights: Array | None) -> Self:
        n, p = X.shape
        weight = float(n if weights is None else weights.sum())
        shares = np.full(n, 1 / n) if weights is None else weights / weight
        table = np.empty((n, p + targets.shape[1]), order="F" if np.isfortran(X) else "C")
        with np.errstate(over="ignore", invalid="ignore"):  # callers check the result, which is cheaper
            mean = np.concatenate([shares @ X, shares @ targets])
            np.subtract(X, mean[:p], out=table[:, :p])
            np.subtract(targets, mean[p:], out=table[:, p:])
            rest = shares @ table  # the rounding of the mean, which would pass for spread
            if weights is not None:
                table *= np.sqrt(weights)[:, None]
            scatter = table.T @ table
            scatter -= weight * rest[:, None] * rest
        return cls(weight, mean + rest, scatter)

    @classmethod
    def of_sparse(cls, X: Matrix, targets: Array, weights: Array | None) -> Self:
        n, p = X.shape
        weights = np.ones(n) if weights is None else weights
        of_targets = cls.of(targets[:, :0], targets, weights)
        with np.errstate(over="ignore", invalid="ignore"):
            mean, variance = X.column_moments(weights / of_targets.weight)
            centred = X.standardized(np.arange(p), mean, np.ones(p))
            cross = centred.correlate((targets - of_targets.mean).T * weights)
            scatter = np.block([[centred.gram(weights), cross.T], [cross, of_targets.scatter]])
        scatter[range(p), range(p)] = variance * of_targets.weight
        return cls(of_targets.weight, np.append(mean, of_targets.mean), scatter)

    @classmethod
    def merge(cls, parts: Sequence[Self]) -> Self:
        """The moments of the parts' rows together. Nothing is subtracted, so nothing cancels."""
        weights = np.array([part.weight for part in parts])
        weight = float(weights.sum())
        with np.errstate(over="ignore", invalid="ignore"):
            steps = np.array([part.mean for part in parts]) - parts[0].mean
            step = weights @ steps / weight
            between = (steps - step) * np.sqrt(weights)[:, None]
            scatter = between.T @ between
            for part in parts:
                scatter += part.scatter
            return cls(weight, parts[0].mean + step, scatter)

    def second(self, centred: bool) -> Array:
        """The mean of z z', about the mean or about zero."""
        second: Array = self.scatter / self.weight
        return second if centred else second + self.mean[:, None] * self.mean

"""Means and cross products: all that least squares needs of the rows, in a form that adds up."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from shrinkpath.arrays import Array
from shrinkpath.design.block import tile_products
from shrinkpath.design.dense import Dense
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
    def from_sums(cls, sums: Array, shift: Array) -> Self | None:
        """From `shifted_sums`, which it overwrites; None if a mean is too far from its shift."""
        weight = float(sums[-1, -1])
        with np.errstate(over="ignore", invalid="ignore"):
            mean, scatter = sums[:-1, -1] / weight, sums[:-1, :-1]
            if (scatter.diagonal() > 30 * (scatter.diagonal() - weight * mean**2)).any():
                return None
            for top in range(0, len(mean), 64):  # in place, strip by strip: fresh memory is slow to touch
                strip, below = slice(top, top + 64), slice(top + 64, None)
                scatter[strip, top:] -= weight * mean[strip, None] * mean[top:]
                scatter[strip, strip] = np.triu(scatter[strip, strip]) + np.triu(scatter[strip, strip], 1).T
                scatter[below, strip] = scatter[strip, below].T
            return cls(weight, shift + mean, scatter)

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


def typical_values(X: Array, targets: Array) -> Array:
    """From a few rows, a shift that brings each column near zero: its median, or 0 if it is near already."""
    sample = np.hstack([X, targets])
    with np.errstate(over="ignore", invalid="ignore"):
        median = np.sort(sample, axis=0)[len(sample) // 2]
        return np.where(np.abs(median) > 2 * sample.std(axis=0), median, 0.0)


def shifted_sums(X: Dense, targets: Array, weights: Array | None, shift: Array, compiled: bool) -> Array:
    """At least the upper triangle of the weighted cross products of (X - shift, targets - shift, 1)."""
    n, p = X.shape
    with np.errstate(over="ignore", invalid="ignore"):
        others = np.ones((targets.shape[1] + 1, n))
        np.subtract(targets.T, shift[p:, None], out=others[:-1])
        if compiled:
            return tile_products(X, others, shift[:p], weights)
        array = X.toarray() - shift[:p] if shift[:p].any() else X.toarray()
        if weights is not None:
            array, others = array * np.sqrt(weights)[:, None], others * np.sqrt(weights)
        sums = np.zeros((len(shift) + 1, len(shift) + 1))
        sums[:p, :p], sums[:p, p:], sums[p:, p:] = array.T @ array, (others @ array).T, others @ others.T
        return sums

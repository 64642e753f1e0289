"""Means and cross products: all that least squares needs of the rows, in a form that adds up."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np

from shrinkpath.arrays import Array
from shrinkpath.design.block import tile_products
from shrinkpath.design.dense import Dense
from shrinkpath.design.matrix import Matrix


class Moments(NamedTuple):
    """Weighted moments of the columns of X followed by the targets. A *stack* has a first axis over sets."""

    weight: Any
    mean: Array
    scatter: Array  # sum of w (z - mean)(z - mean)'

    @classmethod
    def of(cls, X: Array, targets: Array, weights: Array | None) -> Self:
        *stack, n, p = X.shape
        weight = np.float64(n) if weights is None else weights.sum(axis=-1)
        shares = np.full((1, n), 1 / n) if weights is None else (weights / weight[..., None])[..., None, :]
        table = np.empty((*stack, n, p + targets.shape[-1]), order="F" if np.isfortran(X) else "C")
        table[..., :p], table[..., p:] = X, targets
        with np.errstate(over="ignore", invalid="ignore"):  # callers check the result, which is cheaper
            mean = shares @ table
            table -= mean
            rest = shares @ table  # the rounding of the mean, which would pass for spread
            if weights is not None:
                table *= np.sqrt(weights)[..., None]
            scatter = table.mT @ table
            scatter -= weight[..., None, None] * rest.mT * rest
        return cls(weight, (mean + rest)[..., 0, :], scatter)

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

    def of_the_others(self) -> Self:
        """For a stack of parts: the stack of each one's `merge` of all the others."""
        count = len(self.mean)
        others = 1 - np.eye(count)
        weights = others * self.weight
        weight, steps = weights.sum(axis=1), self.mean - self.mean[0]
        step = weights @ steps / weight[:, None]
        between = (steps - step[:, None]) * np.sqrt(weights)[:, :, None]
        scatter = between.mT @ between
        scatter += (others @ self.scatter.reshape(count, -1)).reshape(scatter.shape)
        return type(self)(weight, self.mean[0] + step, scatter)

    def second(self, centred: bool) -> Array:
        """The mean of z z', about the mean or about zero."""
        second: Array = self.scatter / np.asarray(self.weight)[..., None, None]
        return second if centred else second + self.mean[..., None] * self.mean[..., None, :]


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

"""Means and cross products: all that least squares needs of the rows, in a form that adds up."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np

from shrinkpath.arrays import Array
from shrinkpath.data.dense import Dense
from shrinkpath.data.matrix import Matrix
from shrinkpath.data.multiply import add_products
from shrinkpath.runtime.threads import chunks

_MOST_CANCELLATION = 30  # a sum of squares over its centred value; this loses under two digits
_STRIP = 64  # rows of a matrix that are updated at once, so that the temporaries stay in cache
_CACHED = 2**18  # values that stay in cache
_WIDEST_PRODUCT = 1024  # columns; a wider product goes by strips, so that it needs no second matrix
_ENOUGH_ROWS = 1024  # for BLAS to run well, however many the columns


class Moments(NamedTuple):
    """Weighted moments of the columns of X followed by the targets. A *stack* has a first axis over sets."""

    weight: Any
    mean: Array
    scatter: Array  # sum of w (z - mean)(z - mean)'

    @classmethod
    def of(cls, X: Array, targets: Array, weights: Array | None) -> Self:
        *stack, n, p = X.shape
        weight: Any = np.float64(n) if weights is None else weights.sum(axis=-1)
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
        """From `add_shifted_sums`, which it overwrites; None if a mean is too far from its shift."""
        m = len(shift)
        weight = float(sums[m, m])
        with np.errstate(over="ignore", invalid="ignore"):
            mean, scatter = sums[:m, m] / weight, sums[:m, :m]
            if (scatter.diagonal() > _MOST_CANCELLATION * (scatter.diagonal() - weight * mean**2)).any():
                return None
            for top in range(0, len(mean), _STRIP):  # in place: fresh memory is slow to touch
                strip, below = slice(top, top + _STRIP), slice(top + _STRIP, None)
                scatter[strip, top:] -= weight * mean[strip, None] * mean[top:]
                scatter[strip, strip] = np.triu(scatter[strip, strip]) + np.triu(scatter[strip, strip], 1).T
                scatter[below, strip] = scatter[strip, below].T
            return cls(weight, shift + mean, scatter)

    @classmethod
    def of_sparse(cls, X: Matrix, targets: Array, weights: Array | None) -> Self:
        """At 1% of values stored, 10 times as fast as dense chunks; at 10%, level with them."""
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

    def without(self, part: Self) -> Self | None:
        """The moments of the other rows, in the memory of `part`; None if too many digits would cancel."""
        weight, step, scatter = self.weight - part.weight, part.mean - self.mean, part.scatter
        if not _MOST_CANCELLATION * weight > self.weight:
            return None
        np.subtract(self.scatter, scatter, out=scatter)
        between = step * np.sqrt(part.weight * self.weight / weight)
        for strip in chunks(len(step), _STRIP):
            scatter[strip] -= between[strip, None] * between
        # The step between the means has their rounding, which counts where they are far from 0.
        sizes = self.scatter.diagonal() + self.weight * np.abs(step * self.mean)
        if not (sizes <= _MOST_CANCELLATION * scatter.diagonal()).all():
            return None
        return type(self)(weight, self.mean - step * (part.weight / weight), scatter)

    def of_the_others(self) -> Self:
        """For a stack of parts: the stack of each one's `merge` of the others, 4 to 7 times as fast."""
        count = len(self.mean)
        others = 1 - np.eye(count)
        weights = others * self.weight
        weight, steps = weights.sum(axis=1), self.mean - self.mean[0]
        step = weights @ steps / weight[:, None]
        between = (steps - step[:, None]) * np.sqrt(weights)[:, :, None]
        scatter = between.mT @ between
        scatter += (others @ self.scatter.reshape(count, -1)).reshape(scatter.shape)
        return type(self)(weight, self.mean[0] + step, scatter)

    def scaled(self, scale: Array, centred: bool, columns: Array | None = None) -> tuple[Array, Array, Array]:
        """Mean products, about the mean or 0, with X divided by `scale`: X'X, Y'X and the diagonal of Y'Y."""
        (weight, mean, scatter), p = self, scale.shape[-1]
        if columns is not None and len(columns) < p:
            kept = np.append(columns, np.arange(p, mean.shape[-1]))
            mean, scatter, scale, p = (
                mean[kept],
                scatter.take(kept, 0).take(kept, 1),
                scale[columns],
                len(columns),
            )
        weight = np.asarray(weight)[..., None, None]
        if not centred:
            scatter = scatter + weight * mean[..., None] * mean[..., None, :]
        units = weight * scale[..., None, :]
        gram, squares = units * scale[..., None], scatter.diagonal(0, -2, -1)[..., p:]
        np.divide(scatter[..., :p, :p], gram, out=gram)
        return gram, scatter[..., p:, :p] / units, squares / weight[..., 0]


def typical_values(X: Array, targets: Array) -> Array:
    """From a few rows, a shift that brings each column near zero: its median, or 0 if it is near already."""
    sample = np.hstack([X, targets])
    with np.errstate(over="ignore", invalid="ignore"):
        median = np.sort(sample, axis=0)[len(sample) // 2]
        return np.where(np.abs(median) > 2 * sample.std(axis=0), median, 0.0)


def add_shifted_sums(
    X: Dense,
    sets: list[Array],
    targets: Array,
    weights: Array | None,
    shift: Array,
    compiled: bool,
    sums: Array,
) -> None:
    """Add the upper triangle of each set's weighted cross products of (X - shift, targets - shift, 1)."""
    p, m = X.shape[1], len(shift) + 1

    def others(rows: Array) -> Array:
        lines = np.ones((m - p, len(rows)))
        np.subtract(targets[rows].T, shift[p:, None], out=lines[:-1])
        return lines

    with np.errstate(over="ignore", invalid="ignore"):
        if compiled:
            rows = np.concatenate(sets)
            own_weights = None if weights is None else weights[rows]
            add_products(X.take(rows), list(map(len, sets)), others(rows), shift[:p], own_weights, sums)
            return
        if (
            len(sets) > 1 and X.array.strides[0] < X.array.strides[1]
        ):  # one read of each column serves all sets
            rows, ends = np.concatenate(sets), np.cumsum(list(map(len, sets)))
            X, targets, sets = (
                Dense(X.take(rows).toarray()),
                targets[rows],
                np.split(np.arange(len(rows)), ends[:-1]),
            )
            weights = None if weights is None else weights[rows]
        for own, total in zip(sets, sums, strict=True):
            for part in chunks(len(own), 2 * blas_height(p)) if len(own) else ():
                rows, lines = own[part], others(own[part])
                is_run = rows[-1] - rows[0] == len(rows) - 1
                array = X.take(slice(rows[0], rows[-1] + 1) if is_run else rows).toarray()
                array = array - shift[:p] if shift[:p].any() else array
                if weights is not None:
                    array, lines = array * np.sqrt(weights[rows])[:, None], lines * np.sqrt(weights[rows])
                for strip in chunks(p, _WIDEST_PRODUCT):
                    total[strip, strip] += array[:, strip].T @ array[:, strip]
                    total[strip, strip.stop : p] += array[:, strip].T @ array[:, strip.stop :]
                total[:p, p:m] += (lines @ array).T
                total[p:m, p:m] += lines @ lines.T


def blas_height(p: int) -> int:
    """Rows enough for BLAS to run well, and few enough to stay in cache."""
    return max(_CACHED // p, min(2 * p, _ENOUGH_ROWS))

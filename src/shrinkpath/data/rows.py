"""Checked training data: X with everything else that has one value per row."""

import operator
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import ClassVar, TypeVar

import numpy as np

from shrinkpath import kernels
from shrinkpath.arrays import Array
from shrinkpath.data.deferred import Deferred
from shrinkpath.data.dense import Dense
from shrinkpath.data.matrix import Index, Matrix
from shrinkpath.data.moments import Moments, add_shifted_sums, blas_height, typical_values
from shrinkpath.data.products import padded
from shrinkpath.runtime.threads import checkpoint, chunks, split, thread_reduce, workers

R = TypeVar("R")

_WINDOW = 2**21  # values that one call of the kernel reads


def is_streamed(X: object) -> bool:
    """Whether the user's X is a scan or a Dask collection, which must never be made into one array."""
    kind = type(X)
    return kind is not np.ndarray and (hasattr(kind, "__dask_graph__") or hasattr(kind, "is_streamed"))


@dataclass(eq=False)
class Rows:
    """Rows held in memory. Weights are positive, or None if equal; y is as its family encodes it."""

    is_streamed: ClassVar[bool] = False

    X: Matrix
    y: Array
    weights: Array | None = None
    offset: Array | None = None
    strata: Array | None = None
    known_moments: Moments | None = field(default=None, repr=False)
    numbers: Array | None = field(
        default=None, repr=False
    )  # positions in the user's data, if rows were left out

    def __len__(self) -> int:
        return self.X.shape[0]

    def take(self, index: Index) -> "Rows":
        others = (
            None if values is None else values[index] for values in (self.weights, self.offset, self.strata)
        )
        weights, offset, strata = others
        return Rows(self.X.take(index), self.y[index], weights, offset, strata)

    @property
    def has_offset(self) -> bool:
        return self.offset is not None

    @property
    def outcomes(self) -> Array:
        """Rows of y that include each of its classes and its extremes."""
        return self.y

    def present_means(self) -> Array:
        """Each column's mean over the values that are not missing."""
        return self.X.nan_means(self.shares)

    def filled(self, fill: Array) -> "Rows":
        """These rows with each column's missing values replaced by its entry of `fill`."""
        return replace(self, X=self.X.filled(fill))

    def with_design(self, design: Callable[["Rows"], Array], width: int) -> "Rows":
        """These rows with `width` other columns, which `design` makes from any part of them."""
        return replace(self, X=Dense(design(self)), known_moments=None)

    def average(self, function: Callable[["Rows"], Array]) -> Array:
        """`function` of the rows. It must be a weighted mean over them, so that a stream can go by parts."""
        return function(self)

    @property
    def total_weight(self) -> float:
        return float(len(self) if self.weights is None else self.weights.sum())

    @cached_property
    def shares(self) -> Array:
        """The weights, scaled to sum to 1."""
        return np.full(len(self), 1 / len(self)) if self.weights is None else self.weights / self.total_weight

    @property
    def targets(self) -> Array:
        """What least squares fits: y less the offset, as (n, K)."""
        return (self.y if self.offset is None else self.y - self.offset).reshape(len(self), -1)

    @cached_property
    def target_mean(self) -> Array:
        if self.known_moments is not None:
            return self.known_moments.mean[self.X.shape[1] :]
        targets = self.targets
        rough = self.shares @ targets
        return np.asarray(rough + self.shares @ (targets - rough))

    def reduce(self, function: Callable[["Rows"], R], merge: Callable[[R, R], R]) -> R:
        """Merge `function` of each chunk of rows; a chunk is small enough to hold as a dense array."""
        p = self.X.shape[1]
        parts = chunks(len(self), max(2**18 // p, min(2 * p, 2048)))
        if len(parts) == 1:
            return function(self)
        return thread_reduce(lambda part: function(self.take(part)), merge, parts)

    @property
    def moments(self) -> Moments:
        if self.known_moments is None:
            self.known_moments = self.moments_by_set([np.arange(len(self))])[0]
        return self.known_moments

    def moments_by_set(self, sets: list[Array], may_compile: bool = False) -> list[Moments]:
        """The moments of each of some sets of rows, which together hold every row once."""
        X = self.X
        if isinstance(X, Dense) and len(sets) > 1 and len(sets) * max(map(len, sets)) * X.shape[1] < 2**17:
            return list(map(Moments, *self._stacked_moments(sets)))
        if not isinstance(X, Dense) or X.n_stored < 2**17:
            return [(self if len(sets) == 1 else self.take(own))._centred_moments() for own in sets]
        (n, p), targets, weights = X.shape, self.targets, self.weights
        sample = np.arange(0, n, -(-n // 33))
        shift = typical_values(X.take(sample).toarray(), targets[sample])
        compiled = may_compile and kernels.jit.HAS_WIDE_VECTORS
        height = max(_WINDOW // p, 1280) if compiled else blas_height(p) * len(sets)
        width = padded(len(shift) + 1, 4)
        sets = [np.sort(own, kind="stable") for own in sets]

        def add_up(share: slice) -> Array:
            """Reads a run of rows at a time, so that each set finds its rows of the run in the cache."""
            sums = np.zeros((len(sets), width, width))
            for first in range(share.start, share.stop, height):
                checkpoint()
                run = slice(first, min(first + height, share.stop))
                parts = [own[slice(*own.searchsorted([first, run.stop]))] - first for own in sets]
                window = X.window(run) if isinstance(X, Deferred) else X.take(run)
                own_weights = None if weights is None else weights[run]
                add_shifted_sums(window, parts, targets[run], own_weights, shift, compiled, sums)
            return sums

        with np.errstate(over="ignore", invalid="ignore"):
            sums = thread_reduce(add_up, operator.iadd, split(n, workers()))
        return [
            Moments.from_sums(own_sums, shift) or self.take(own)._centred_moments()
            for own_sums, own in zip(sums, sets, strict=True)
        ]

    def _stacked_moments(self, sets: list[Array]) -> Moments:
        """Shorter sets repeat their last row, with no weight."""
        sizes = np.array(list(map(len, sets)))[:, None]
        places = np.arange(sizes.max())
        index = np.concatenate(sets)[sizes.cumsum(axis=0) - np.maximum(sizes - places, 1)]
        weights = (places < sizes) * (1.0 if self.weights is None else self.weights[index])
        return Moments.of(self.X.toarray().take(index, axis=0), self.targets[index], weights)

    def _centred_moments(self) -> Moments:
        """Centring each chunk on its own mean costs a copy, but no digits can cancel."""
        if self.X.is_sparse:
            return Moments.of_sparse(self.X, self.targets, self.weights)
        return self.reduce(
            lambda rows: Moments.of(rows.X.toarray(), rows.targets, rows.weights),
            lambda *parts: Moments.merge(parts),
        )

"""Checked training data: X with everything else that has one value per row."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import ClassVar, Self, TypeVar

import numpy as np

from shrinkpath.arrays import Array
from shrinkpath.data.convert import nonzeros_of, sampled_density
from shrinkpath.data.dense import Dense
from shrinkpath.data.matrix import Index, Matrix
from shrinkpath.data.moments import Moments
from shrinkpath.data.set_moments import chunk_rows, moments_by_set
from shrinkpath.errors import InputError
from shrinkpath.runtime.caching import cached_property
from shrinkpath.runtime.threads import thread_map, thread_reduce

R = TypeVar("R")

_WORTH_THREADS = 50_000  # stored values; under that, threads only queue for the interpreter
_LARGE, _SHARE_FOR_SUBSETS = 12_000_000, 0.5  # values in X, from which subsets' moments stay this share of it
# With fewer values or columns, dense products cost less than SciPy's bookkeeping.
_WORTH_COMPRESSING, _FEW_COLUMNS = 1_000_000, 100
_MOMENTS_DENSITY = 0.03  # BLAS multiplies so much faster that only so few nonzeros beat it


def is_lazy(values: object) -> bool:
    """Whether it is a Dask collection."""
    return hasattr(type(values), "__dask_graph__")


def is_streamed(X: object) -> bool:
    """Whether the user's X is a scan or a Dask collection, which must never be made into one array."""
    return type(X) is not np.ndarray and (is_lazy(X) or hasattr(type(X), "is_streamed"))


class Dataset(ABC):
    """Rows in memory, in files or on a cluster. Whatever is a sum over rows can be had from any of them."""

    is_streamed: ClassVar[bool]
    shape: tuple[int, int]
    is_sparse: bool
    n_stored: int  # values of X
    total_weight: float
    has_offset: bool
    has_moments: bool  # at hand, without reading the rows
    outcomes: Array  # rows of y that include each of its classes and its extremes

    def __len__(self) -> int:
        return self.shape[0]

    @abstractmethod
    def reduce(self, function: Callable[[Rows], R], merge: Callable[[R, R], R]) -> R:
        """Merge `function` of each chunk of rows; a chunk is small enough to hold as a dense array."""

    @abstractmethod
    def average(self, function: Callable[[Rows], Array]) -> Array:
        """`function` of the rows. It must be a weighted mean over them, so that a stream can go by parts."""

    @abstractmethod
    def side_by_side(self, function: Callable[[int], R], count: int, work: int = 0) -> list[R]:
        """`function` of each number below `count`, where each works on a subset of its own.

        `work` counts as that many stored values, where X alone would understate the arithmetic.
        """

    @abstractmethod
    def subset(self, index: Array) -> Self:
        """Some of its units, which are rows in memory, and whole folds in a stream."""

    @abstractmethod
    def moments(self, may_compile: bool = False) -> Moments:
        """Of X and of y less the offset. They are taken once."""

    @abstractmethod
    def present_means(self) -> Array:
        """Each column's mean over the values that are not missing."""

    @abstractmethod
    def filled(self, fill: Array) -> Self:
        """With each column's missing values replaced by its entry of `fill`."""

    @abstractmethod
    def with_design(self, design: Callable[[Rows], Array], width: int) -> Self:
        """With `width` other columns, which `design` makes from any part of the rows."""

    def in_memory(self, purpose: str) -> Rows:
        """For what is no sum over rows."""
        if isinstance(self, Rows):
            return self
        raise InputError(
            "{purpose} needs all rows in memory, and the data is streamed.",
            'What streams: every family but cox; {lam} as a number, "cv", "1se", "elbow" or a budget; "aic" '
            'and "bic" for least squares or a lasso; "gcv"; the scores deviance, squared_error, '
            "absolute_error and misclassification.",
            purpose=purpose,
        )

    @cached_property
    def target_mean(self) -> Array:
        """Of what least squares fits."""
        if self.has_moments:
            return self.moments().mean[self.shape[1] :]
        rough = self.average(lambda rows: rows.shares @ rows.targets)
        return np.asarray(rough + self.average(lambda rows: rows.shares @ (rows.targets - rough)))

    def target_square(self, centred: bool) -> float:
        """Its mean square, about its mean or about 0, summed over the targets."""
        if self.has_moments:
            (weight, mean, scatter), p = self.moments(), self.shape[1]
            return float(scatter[p:, p:].trace() / weight + (0 if centred else mean[p:] @ mean[p:]))
        centre = self.target_mean if centred else 0.0
        return float(self.average(lambda rows: rows.shares @ (rows.targets - centre) ** 2).sum())

    def effective_rows(self) -> float:
        """How many rows of equal weight would give a mean the same precision."""
        squares = self.average(lambda rows: np.asarray(rows.total_weight * (rows.shares @ rows.shares)))
        return self.total_weight / float(squares)


@dataclass(eq=False)
class Rows(Dataset):
    """Rows in memory. Weights are positive, or None if equal; y is as its family encodes it."""

    is_streamed = False

    X: Matrix
    y: Array
    weights: Array | None = None
    offset: Array | None = None
    strata: Array | None = None
    numbers: Array | None = None  # places in the user's data, if rows were left out

    def __post_init__(self) -> None:
        self.shape, self.is_sparse, self.n_stored = self.X.shape, self.X.is_sparse, self.X.n_stored
        self.total_weight = float(len(self) if self.weights is None else self.weights.sum())
        self.has_offset, self.outcomes, self.has_moments = self.offset is not None, self.y, False
        self._source: tuple[Rows, Index] | None = None  # of a subset

    @cached_property
    def shares(self) -> Array:
        """The weights, scaled to sum to 1."""
        return np.full(len(self), 1 / len(self)) if self.weights is None else self.weights / self.total_weight

    def compressed(self, most_density: float) -> Self:
        """With a large X as its nonzeros, if they are at most this share of it."""
        is_large = self.n_stored >= _WORTH_COMPRESSING and self.shape[1] > _FEW_COLUMNS
        if not (isinstance(self.X, Dense) and is_large and sampled_density(self.X) <= most_density):
            return self
        return replace(self, X=self._nonzeros)

    @cached_property
    def _nonzeros(self) -> Matrix:
        """Found once for all folds."""
        assert isinstance(self.X, Dense)
        return (
            nonzeros_of(self.X) if self._source is None else self._source[0]._nonzeros.take(self._source[1])
        )

    @property
    def targets(self) -> Array:
        """What least squares fits: y less the offset, as (n, K)."""
        return (self.y if self.offset is None else self.y - self.offset).reshape(len(self), -1)

    def with_offset(self, eta: Array) -> Array:
        """Add the offset, in place, to linear predictors with the rows on their last axis."""
        if self.offset is not None:
            eta += self.offset.T
        return eta

    def reduce(self, function: Callable[[Rows], R], merge: Callable[[R, R], R]) -> R:
        if len(parts := chunk_rows(self.shape)) == 1:
            return function(self)
        return thread_reduce(lambda part: function(self.subset(part)), merge, parts)

    def average(self, function: Callable[[Rows], Array]) -> Array:
        return function(self)

    def side_by_side(self, function: Callable[[int], R], count: int, work: int = 0) -> list[R]:
        most = None if max(self.n_stored, work) > _WORTH_THREADS else 1
        if self.has_moments and self.n_stored > _LARGE:  # each then holds three matrices of their size
            most = max(int(_SHARE_FOR_SUBSETS * self.n_stored / (3 * self._moments.scatter.size)), 1)
        return thread_map(function, range(count), most)

    def subset(self, index: Index, moments: Moments | None = None) -> Self:
        """`moments` are the subset's, if they are known."""
        others = (None if own is None else own[index] for own in (self.weights, self.offset, self.strata))
        rows = type(self)(self.X.take(index), self.y[index], *others)
        rows._source = self, index
        if moments is not None:
            rows._moments, rows.has_moments = moments, True
        return rows

    def without(self, rest: Array, others: Self) -> Self:
        """The subset `rest`, given all `others`. Their moments are subtracted, where that is quicker."""
        if not (self.has_moments and len(others) < len(rest) and self.n_stored > _LARGE):
            return self.subset(rest)
        return self.subset(rest, self._moments.without(replace(others).moments()))  # a copy keeps none

    def moments(self, may_compile: bool = False) -> Moments:
        if not self.has_moments:
            self.moments_by_set([np.arange(len(self))], may_compile)
        return self._moments

    def moments_by_set(self, sets: list[Array], may_compile: bool) -> list[Moments]:
        """For sets of rows that together hold every row once. That one pass gives the whole's moments too."""
        X = self.compressed(_MOMENTS_DENSITY).X
        parts = moments_by_set(X, self.targets, self.weights, sets, may_compile)
        self._moments: Moments = parts[0] if len(parts) == 1 else Moments.merge(parts)
        self.has_moments = True
        return parts

    def present_means(self) -> Array:
        return self.X.nan_means(self.shares)

    def filled(self, fill: Array) -> Self:
        return replace(self, X=self.X.filled(fill))

    def with_design(self, design: Callable[[Rows], Array], width: int) -> Self:
        return replace(self, X=Dense(design(self)))

"""What every way of storing X offers."""

from abc import ABC, abstractmethod
from typing import Any, NamedTuple

import numpy as np

from shrinkpath.arrays import Array
from shrinkpath.runtime.threads import chunks

Index = Array | slice
ALL = slice(None)


class Columns(NamedTuple):
    """Columns laid end to end for the kernels: column j is `values[starts[j]:starts[j + 1]]`."""

    starts: Array
    rows: Array  # the row of each value; empty when the columns are dense
    values: Array

    def take(self, columns: Array) -> "Columns":
        """Some of the columns, which must be sparse."""
        starts = self.starts.astype(np.intp)
        lengths = np.diff(starts)[columns]
        ends = lengths.cumsum()
        index = np.arange(lengths.sum()) + (starts[columns] - ends + lengths).repeat(lengths)
        return Columns(np.append(0, ends).astype(np.uint64), self.rows[index], self.values[index])

    def share_no_row(self, columns: Array) -> bool:
        """Whether these are sparse, with no two values in a row, as the indicators of one column's levels."""
        return len(self.rows) > 0 and bool(np.bincount(self.take(columns).rows).max(initial=0) <= 1)


class Matrix(ABC):
    """An n x p matrix that is never changed. Blocks of vectors have one vector per row."""

    shape: tuple[int, int]
    is_sparse: bool

    @property
    @abstractmethod
    def n_stored(self) -> int:
        """How many numbers it holds."""

    @abstractmethod
    def take(self, rows: Index) -> "Matrix":
        """Some of the rows."""

    @abstractmethod
    def toarray(self, columns: Index = ALL) -> Array:
        """Some columns as a float64 array, which may be a view of the caller's data."""

    @abstractmethod
    def standardized(self, columns: Array, centre: Array, scale: Array, ones: bool = False) -> "Matrix":
        """`(X[:, columns] - centre) / scale` in float64, followed by a column of ones if asked."""

    @abstractmethod
    def times(self, coefs: Array, columns: Index = ALL) -> Array:
        """`coefs @ X[:, columns].T`."""

    @abstractmethod
    def correlate(self, vectors: Array, centre: Array | None = None) -> Array:
        """`vectors @ (X - centre)`."""

    @abstractmethod
    def gram(self, weights: Array, columns: Index | None = None, dtype: Any = np.float64) -> Array:
        """`X.T @ diag(weights) @ X`, or only its rows for `columns`. `dtype` is the precision needed."""

    @abstractmethod
    def raw_moments(self, weights: Array) -> tuple[Array, Array]:
        """`weights @ X` and `weights @ X**2`."""

    @abstractmethod
    def packed(self, row_scale: Array) -> Columns:
        """The stored columns with scaled rows."""

    @abstractmethod
    def map_values(self, function: Any) -> "Matrix":
        """A copy with `function(values, their columns)` in place of the stored values."""

    def only(self, columns: Array) -> "Matrix":
        return self.standardized(columns, np.zeros(len(columns)), np.ones(len(columns)))

    def column_moments(self, weights: Array, raw: tuple[Array, Array] | None = None) -> tuple[Array, Array]:
        """Each column's mean and variance under weights that sum to 1, from their `raw` moments if known."""
        with np.errstate(over="ignore", invalid="ignore"):
            mean, square = raw or self.raw_moments(weights)
            variance = square - mean**2
            cancelled = np.flatnonzero(variance < 1e-3 * square)
        for part in chunks(len(cancelled), 2**20 // self.shape[0]) if len(cancelled) else ():
            columns = cancelled[part]
            centred = self.toarray(columns) - mean[columns]
            rest = weights @ centred
            mean[columns] += rest
            variance[columns] = np.maximum(weights @ centred**2 - rest**2, 0)
        return mean, variance

    def first_not_finite(self, allow_nan: bool = False) -> tuple[int, int, float] | None:
        """The row, column and value of a NaN or an infinity, if there is one."""
        marks = self.map_values(lambda values, _: np.isinf(values) if allow_nan else ~np.isfinite(values))
        counts = marks.raw_moments(np.ones(self.shape[0]))[0]
        if not counts.any():
            return None
        column = np.flatnonzero(counts)[:1]
        row = int(marks.toarray(column).argmax())
        return row, int(column[0]), float(self.toarray(column)[row, 0])

    def nan_means(self, weights: Array) -> Array:
        """Each column's weighted mean over the values that are not missing; 0 if there are none."""
        total = self.filled(np.zeros(self.shape[1])).raw_moments(weights)[0]
        # Zeros that are not stored are present too. Rounding in their weight would mark the missing rows.
        unstored = (
            weights.sum()
            - self.map_values(lambda values, _: np.ones(values.shape, bool)).raw_moments(weights)[0]
        )
        present = self.map_values(lambda values, _: ~np.isnan(values)).raw_moments(weights)[0]
        present += unstored * (unstored > 1e-10 * weights.sum())
        means: Array = total / np.where(present > 0, present, 1)
        return means

    def filled(self, fill: Array) -> "Matrix":
        """A copy with each column's missing values replaced by its entry of `fill`."""
        return self.map_values(lambda values, columns: np.where(np.isnan(values), fill[columns], values))

"""A dense X of any order and numeric type, read in place."""

import operator
from typing import Any

import numpy as np

from shrinkpath.arrays import Array
from shrinkpath.data.matrix import ALL, Columns, Index, Matrix
from shrinkpath.runtime.threads import chunks, thread_map, thread_reduce

_TILE = 2**19  # values per piece of work: enough to hide the call, few enough to stay in cache
_LEAST_HEIGHT = 512  # rows in a tile, so that its sums are small beside it


class Dense(Matrix):
    """`array[rows]`, without making it: folds share the caller's array."""

    is_sparse = False

    def __init__(self, array: Array, rows: Array | None = None) -> None:
        self.array, self.rows = array, rows
        self.shape = (len(array if rows is None else rows), array.shape[1])

    @property
    def n_stored(self) -> int:
        return self.shape[0] * self.shape[1]

    def take(self, rows: Index) -> "Dense":
        if self.rows is not None:
            return Dense(self.array, self.rows[rows])
        if isinstance(rows, slice):
            return Dense(self.array[rows])
        return Dense(self.array, rows)

    def toarray(self, columns: Index = ALL) -> Array:
        array, rows = self.array, self.rows
        if isinstance(columns, slice):
            array = array[:, columns]
        elif rows is not None and len(rows) * array.shape[1] < len(array) * len(columns):
            array, rows = _take(_take(array, rows, 0), columns, 1), None
        else:
            array = _take(array, columns, 1)
        return np.asarray(array if rows is None else _take(array, rows, 0), dtype=np.float64)

    def standardized(self, columns: Array, centre: Array, scale: Array, ones: bool = False) -> "Dense":
        m = len(columns)
        is_run = m > 0 and columns[-1] - columns[0] == m - 1 and bool((np.diff(columns) > 0).all())
        source = self.toarray(slice(columns[0], columns[-1] + 1) if is_run else columns)
        block = np.empty(
            (self.shape[0], m + ones), order="F" if source.strides[0] < source.strides[1] else "C"
        )
        np.subtract(source, centre, out=block[:, :m])
        block[:, :m] *= 1 / scale
        block[:, m:] = 1
        return Dense(block)

    def times(self, coefs: Array, columns: Index = ALL) -> Array:
        parts = chunks(self.shape[0], 8 * _TILE // max(coefs.shape[1], 1))
        if len(parts) == 1:
            return coefs @ self.toarray(columns).T
        return np.hstack(thread_map(lambda rows: coefs @ self.take(rows).toarray(columns).T, parts))

    def correlate(self, vectors: Array, centre: Array | None = None) -> Array:
        def product(tile: Array, rows: slice, columns: slice) -> Array:
            return np.asarray(vectors[:, rows] @ (tile if centre is None else tile - centre[columns]))

        vectors = self.spread(vectors)
        in_place = centre is None and self.array.dtype == np.float64
        return _reduce_rows(self.array, product, _TILE * (8 if in_place else 1))

    def gram(self, weights: Array, columns: Index | None = None, dtype: Any = np.float64) -> Array:
        array = self.toarray()
        if columns is not None:
            return np.asarray((array[:, columns].T * weights) @ array)
        scaled = array * np.sqrt(weights)[:, None]
        return np.asarray(scaled.T @ scaled)

    def raw_moments(self, weights: Array) -> tuple[Array, Array]:
        def sums(tile: Array, rows: slice, _: slice) -> Array:
            tile = np.asarray(tile, dtype=np.float64)
            with np.errstate(over="ignore", invalid="ignore"):
                squares = (
                    np.einsum("ij,ij->j", tile, tile) * spread[0] if is_even else spread[rows] @ (tile * tile)
                )
                return np.array([spread[rows] @ tile, squares])

        spread = self.spread(weights)
        is_even = len(spread) > 0 and spread.min() == spread.max()
        total, squares = _reduce_rows(self.array, sums, _TILE if is_even else _TILE // 4)
        return total, squares

    def packed(self, row_scale: Array) -> Columns:
        n, p = self.shape
        values = np.multiply(self.toarray().T, row_scale, order="C").ravel()
        return Columns(np.arange(p + 1, dtype=np.uint64) * n, np.empty(0, np.uint32), values)

    def map_values(self, function: Any) -> "Dense":
        return Dense(function(self.toarray(), ALL))

    def spread(self, vectors: Array) -> Array:
        """Vectors over our rows as vectors over all of the array's rows."""
        if self.rows is None:
            return vectors
        spread = np.zeros((*vectors.shape[:-1], len(self.array)))
        spread[..., self.rows] = vectors
        return spread


def _take(array: Array, index: Array, axis: int) -> Array:
    """`array.take`, which is fast only in C order and copies any other array whole."""
    if array.flags.c_contiguous:
        return array.take(index, axis)
    if array.flags.f_contiguous:
        return array.T.take(index, 1 - axis).T
    if axis == 0 and array.strides[0] == array.itemsize and len(index) > _LEAST_HEIGHT:  # a run of a frame
        taken = np.empty((len(index), array.shape[1]), array.dtype, "F")
        for column, out in zip(array.T, taken.T, strict=True):
            out[:] = column.take(index)
        return taken
    return array[:, index] if axis else array[index]


def _reduce_rows(array: Array, function: Any, size: int = _TILE) -> Array:
    """Sum `function(tile, rows, columns)`, a block over the tile's columns, down the rows of an array."""
    n, p = array.shape
    height = min(n, size) if np.isfortran(array) else min(n, max(size // p, _LEAST_HEIGHT))

    def strip(columns: slice) -> Array:
        def tile(rows: slice) -> Array:
            return np.asarray(function(array[rows, columns], rows, columns))

        return thread_reduce(tile, operator.add, chunks(n, height))

    return np.hstack(thread_map(strip, chunks(p, size // height)))

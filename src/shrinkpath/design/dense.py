"""A dense X of any order and numeric type, read in place."""

import operator
import threading
from typing import Any, Self

import numpy as np

from shrinkpath.arrays import Array
from shrinkpath.design.matrix import ALL, Columns, Index, Matrix
from shrinkpath.runtime.threads import chunks, thread_map, thread_reduce

_TILE = 2**19  # values per piece of work: enough to hide the call, few enough to stay in cache
_FLOAT32_EPS = 2.0**-24


class Dense(Matrix):
    """`array[rows]`, without making it: folds share the caller's array."""

    is_sparse = False

    def __init__(self, array: Array, rows: Array | None = None, sketch: "_Sketch | None" = None) -> None:
        self.array, self._rows = array, rows
        self._sketch = sketch or _Sketch(array)
        self.shape = (len(array if rows is None else rows), array.shape[1])

    @property
    def n_stored(self) -> int:
        return self.shape[0] * self.shape[1]

    def take(self, rows: Index) -> Self:
        if self._rows is not None:
            return type(self)(self.array, self._rows[rows], self._sketch)
        if isinstance(rows, slice):
            return type(self)(self.array[rows])
        return type(self)(self.array, rows, self._sketch)

    def toarray(self, columns: Index = ALL) -> Array:
        array, rows = self.array, self._rows
        if isinstance(columns, slice):
            array = array[:, columns]
        elif rows is not None and len(rows) * array.shape[1] < len(array) * len(columns):
            array, rows = _take(_take(array, rows, 0), columns, 1), None
        else:
            array = _take(array, columns, 1)
        return np.asarray(array if rows is None else _take(array, rows, 0), dtype=np.float64)

    def standardized(self, columns: Array, centre: Array, scale: Array, ones: bool = False) -> Self:
        m = len(columns)
        everything = m == self.shape[1] and bool((np.diff(columns) > 0).all())
        source = self.toarray(ALL if everything else columns)
        block = np.empty((self.shape[0], m + ones), order="F" if np.isfortran(source) else "C")
        np.subtract(source, centre, out=block[:, :m])
        block[:, :m] *= 1 / scale
        block[:, m:] = 1
        return type(self)(block)

    def times(self, coefs: Array, columns: Index = ALL) -> Array:
        parts = chunks(self.shape[0], 8 * _TILE // max(coefs.shape[1], 1))
        if len(parts) == 1:
            return coefs @ self.toarray(columns).T
        return np.hstack(thread_map(lambda rows: coefs @ self.take(rows).toarray(columns).T, parts))

    def correlate(self, vectors: Array) -> Array:
        return vectors @ self.toarray()

    def correlate_centred(self, vectors: Array, centre: Array, accuracy: Array | None = None) -> Array:
        vectors = self._spread(vectors)
        if accuracy is not None and (rough := self._sketch.correlate(vectors, centre, accuracy)) is not None:
            return rough
        return _reduce_rows(
            self.array, lambda tile, rows, columns: vectors[:, rows] @ (tile - centre[columns])
        )

    def gram(self, weights: Array, columns: Index | None = None) -> Array:
        array = self.toarray()
        if columns is not None:
            return (array[:, columns].T * weights) @ array
        scaled = array * np.sqrt(weights)[:, None]
        return scaled.T @ scaled

    def raw_moments(self, weights: Array) -> tuple[Array, Array]:
        def sums(tile: Array, rows: slice, _: slice) -> Array:
            tile = np.asarray(tile, dtype=np.float64)
            with np.errstate(over="ignore", invalid="ignore"):
                return np.array([spread[rows] @ tile, spread[rows] @ (tile * tile)])

        spread = self._spread(weights)
        total, squares = _reduce_rows(self.array, sums, _TILE // 8)
        return total, squares

    def packed(self, row_scale: Array) -> tuple[Columns, Array]:
        n, p = self.shape
        values = np.multiply(self.toarray().T, row_scale, order="C").ravel()
        return Columns(np.arange(p + 1, dtype=np.uint64) * n, np.empty(0, np.uint32), values), np.zeros(p)

    def map_values(self, function: Any) -> Self:
        return type(self)(function(self.toarray(), ALL))

    def _spread(self, vectors: Array) -> Array:
        """Vectors over our rows as vectors over all of the array's rows."""
        if self._rows is None:
            return vectors
        spread = np.zeros((*vectors.shape[:-1], len(self.array)))
        spread[..., self._rows] = vectors
        return spread


class _Sketch:
    """A centred float32 copy of an array, which halves the time of a pass that only screens columns."""

    _PASSES_TO_PAY = 3  # the copy costs about this many passes, so it is made only once they were needed

    def __init__(self, array: Array) -> None:
        self._array = array
        self._passes = 0
        self._lock = threading.Lock()
        self._tiles: list[tuple[slice, Array]] = []

    def correlate(self, vectors: Array, centre: Array, accuracy: Array) -> Array | None:
        """`vectors @ (array - centre)`, or None if float32 cannot promise `accuracy`."""
        with self._lock:
            self._passes += len(vectors)
            if self._passes < self._PASSES_TO_PAY:
                return None
            if not self._tiles:
                self._build(centre)
        length = np.sqrt(np.einsum("ij,ij->i", vectors, vectors).max())
        bound = (len(self._array) + 3) * _FLOAT32_EPS * self._norms + 1e-30
        if not (length > 0 and (bound * length <= accuracy).all()):
            return None
        unit = (vectors / length).astype(np.float32)
        result = np.empty((len(vectors), self._array.shape[1]))

        def multiply(tile: tuple[slice, Array]) -> None:
            np.multiply(unit @ tile[1], length, out=result[:, tile[0]], dtype=np.float64)

        thread_map(multiply, self._tiles)
        sums = vectors.sum(axis=1)
        if (np.abs(sums).max() * np.abs(self._centre - centre) > 1e-3 * accuracy).any():
            result += np.outer(sums, self._centre - centre)
        return result

    def _build(self, centre: Array) -> None:
        n, p = self._array.shape
        self._centre, self._norms = centre, np.empty(p)
        order: Any = "F" if np.isfortran(self._array) else "C"
        storage = np.empty(n * p, np.float32)

        def convert(columns: slice) -> tuple[slice, Array]:
            tile = storage[n * columns.start : n * columns.stop].reshape((n, -1), order=order)
            with np.errstate(over="ignore"):
                np.subtract(self._array[:, columns], centre[columns], out=tile, casting="unsafe")
                # The floor covers squares that underflow; one that overflows rules float32 out.
                self._norms[columns] = 1.01 * np.sqrt(np.einsum("ij,ij->j", tile, tile)) + 1e-18 * n
            return columns, tile

        self._tiles = thread_map(convert, chunks(p, max(2 * _TILE // n, 256)))


def _take(array: Array, index: Array, axis: int) -> Array:
    """`array.take`, which is fast only in C order and copies any other array whole."""
    if array.flags.c_contiguous:
        return array.take(index, axis)
    if array.flags.f_contiguous:
        return array.T.take(index, 1 - axis).T
    return array[:, index] if axis else array[index]


def _reduce_rows(array: Array, function: Any, size: int = _TILE) -> Array:
    """Sum `function(tile, rows, columns)`, a block over the tile's columns, down the rows of an array."""
    n, p = array.shape
    height = min(n, size) if np.isfortran(array) else min(n, max(size // p, 64))

    def strip(columns: slice) -> Array:
        return thread_reduce(
            lambda rows: function(array[rows, columns], rows, columns), operator.add, chunks(n, height)
        )

    return np.hstack(thread_map(strip, chunks(p, size // height)))

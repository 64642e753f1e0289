"""The working columns of X, standardized and laid out for the kernels, and the products on them."""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from shrinkpath import kernels
from shrinkpath.arrays import Array
from shrinkpath.design.dense import Dense
from shrinkpath.design.matrix import ALL, Index, Matrix
from shrinkpath.design.sparse import Sparse
from shrinkpath.runtime.threads import split, thread_map, thread_reduce, workers

_WORTH_A_THREAD = 4_000_000  # multiplications
_GATHER_COST = 40  # of fetching one scattered value, in multiplications


class Block(Dense):
    def __init__(
        self, X: Dense, columns: Array, centre: Array, scale: Array, ones: bool, before: Matrix | None
    ) -> None:
        """Columns that the block `before` has are copied from it, which is far quicker than from X."""
        n, m = X.shape[0], len(columns)
        self._columns, self._lines = columns, _aligned(m + ones, -(-n // 8) * 8)
        super().__init__(self._lines[:, :n].T)
        self._lines[m:] = 1.0
        new = np.arange(m)
        if isinstance(before, Block) and len(before._columns):
            places = np.searchsorted(before._columns[:-1], columns)
            before._lines.take(places, axis=0, out=self._lines[:m], mode="clip")
            new = np.flatnonzero(before._columns[places] != columns)

        def gather(share: slice) -> None:
            places = new[share]
            _gather(X, columns[places], centre[places], scale[places], places, self._lines)

        thread_map(gather, _shares(len(new), _GATHER_COST * n * len(new)))

    def times(self, coefs: Array, columns: Index = ALL) -> Array:
        if columns is not ALL or _suits_blas(coefs):
            return super().times(coefs, columns)
        return _combine_rows(coefs, self._lines, self.shape[0])

    def correlate(self, vectors: Array, centre: Array | None = None) -> Array:
        if centre is not None or _suits_blas(vectors):
            return super().correlate(vectors, centre)
        return _dot_rows(vectors, self._lines, self.shape[1])

    def gram(self, weights: Array, columns: Index | None = None, dtype: Any = np.float64) -> Array:
        lines = self.array.T
        if columns is None:
            return line_products(lines, np.sqrt(weights), dtype)
        weighted = lines[columns] * weights
        shares = _shares(len(lines), len(weighted) * lines.size)
        return np.hstack(thread_map(lambda share: weighted @ lines[share].T, shares))


class SparseBlock(Sparse):
    def times(self, coefs: Array, columns: Index = ALL) -> Array:
        if columns is not ALL:
            return super().times(coefs, columns)
        out = np.empty((len(coefs), self.shape[0]))
        kernels.columns.times(*self.columns, np.ascontiguousarray(coefs), coefs @ self.shift, out)
        return out

    def correlate(self, vectors: Array, centre: Array | None = None) -> Array:
        if centre is not None:
            return super().correlate(vectors, centre)
        return np.asarray(screening_product(self, vectors) - vectors.sum(axis=1, keepdims=True) * self.shift)


def working_columns(
    X: Matrix, columns: Array, centre: Array, scale: Array, ones: bool, before: Matrix | None
) -> Matrix:
    """As `X.standardized`, for `columns` in rising order, laid out for many products."""
    if isinstance(X, Dense):
        return Block(X, columns, centre, scale, ones, before)
    block = X.standardized(columns, centre, scale, ones)
    return SparseBlock(block.stored, block.shift) if isinstance(block, Sparse) else block


def screening_product(X: Matrix, vectors: Array) -> Array:
    """`vectors @ X`, for the passes that check all columns."""
    if isinstance(X, Sparse):
        out, arguments = np.empty((len(vectors), X.shape[1])), (*X.columns, np.ascontiguousarray(vectors))
        shares = _shares(X.shape[1], _GATHER_COST * X.n_stored * -(-len(vectors) // 8))
        thread_map(lambda share: kernels.columns.correlate(*arguments, share.start, share.stop, out), shares)
        return out
    if not isinstance(X, Dense) or _suits_blas(vectors):
        return X.correlate(vectors)
    if _suits_kernels(X.array):
        return _combine_rows(X.spread(vectors), X.array, X.shape[1])
    if _suits_kernels(X.array.T):
        return _dot_rows(X.spread(vectors), X.array.T, X.shape[1])
    return X.correlate(vectors)


def compiled_raw_moments(X: Matrix, weights: Array) -> tuple[Array, Array]:
    """`X.raw_moments(weights)`, in one pass where the kernel applies."""
    if not (isinstance(X, Dense) and _suits_kernels(X.array)):
        return X.raw_moments(weights)
    array, spread = _frozen(X.array), np.require(X.spread(weights), np.float64, ["C", "W"])

    def sums(rows: slice) -> Array:
        out = np.zeros((2, X.shape[1]))
        kernels.products.sum_powers(spread, array, rows.start, rows.stop, out)
        return out

    total, squares = thread_reduce(sums, operator.add, _shares(len(array), 5 * array.size))
    return total, squares


def line_products(lines: Array, scale: Array | None, dtype: Any) -> Array:
    """S S' for S = `lines * scale`, computed in `dtype` and returned in float64."""
    size = 1.0
    if scale is not None and dtype == np.float32:
        size = float(scale.max()) or 1.0
        scale = np.where(scale > 1e-10 * size, scale / size, 0.0)  # subnormal products would be slow

    def product(share: slice) -> Array:
        scaled = lines[:, share]
        if scale is not None:
            scaled = np.multiply(scaled, scale[share], out=np.empty(scaled.shape, dtype), casting="same_kind")
        return scaled @ scaled.T

    m, n = lines.shape
    products = thread_reduce(product, operator.add, _shares(n, m * m * n // 4))
    return np.asarray(np.multiply(products, size**2, dtype=np.float64))


def tile_products(X: Dense, others: Array, shift: Array, weights: Array | None) -> Array:
    """The upper triangle of Z' diag(weights) Z, for Z = (X - shift, others.T), which fits the cache."""
    (n, p), m = X.shape, X.shape[1] + len(others)
    lines, out, columns = _aligned(m, -(-n // 8) * 8), np.zeros((m, m)), np.arange(p)
    _gather(X, columns, shift, np.ones(p), columns, lines)
    lines[p:, :n], lines[:, n:] = others, 0.0
    if weights is not None:
        lines[:, :n] *= np.sqrt(weights)
    kernels.products.dot_rows(lines, _frozen(lines), 0, m, out, True)
    return out


def _gather(X: Dense, columns: Array, centre: Array, scale: Array, places: Array, lines: Array) -> None:
    """Write standardized columns to `lines[places]`."""
    array, n = X.array, X.shape[0]
    if not (array.dtype in (np.float64, np.float32) and array.flags.forc and array.flags.aligned):
        lines[places, :n] = X.standardized(columns, centre, scale).array.T
        return
    # In C order eight rows at a time fill a cache line of each column.
    down, across, height = (array.shape[1], 1, 8) if array.flags.c_contiguous else (1, len(array), n)
    rows = np.arange(n) if X.rows is None else X.rows
    flat = _frozen(array.ravel("K"))
    kernels.products.gather_columns(flat, rows * down, columns * across, centre, scale, places, height, lines)


def _combine_rows(vectors: Array, lines: Array, width: int) -> Array:
    out = np.empty((len(vectors) + len(vectors) % 2, width))
    _share_out(kernels.products.combine_rows, vectors, lines, out)
    return out[: len(vectors)]


def _dot_rows(vectors: Array, lines: Array, width: int) -> Array:
    out = np.empty((len(vectors), width))
    _share_out(kernels.products.dot_rows, vectors, lines, out, False)
    return out


def _share_out(kernel: Callable[..., None], vectors: Array, lines: Array, out: Array, *more: bool) -> None:
    vectors, lines = np.ascontiguousarray(vectors), _frozen(lines)
    if (work := (len(vectors) + 4) * lines.size) < 2 * _WORTH_A_THREAD:
        kernel(vectors, lines, 0, out.shape[1], out, *more)
    else:
        thread_map(
            lambda share: kernel(vectors, lines, share.start, share.stop, out, *more),
            _shares(out.shape[1], work),
        )


def _shares(length: int, work: int) -> list[slice]:
    return (
        split(length, min(work // _WORTH_A_THREAD, workers()))
        if work >= 2 * _WORTH_A_THREAD
        else [slice(0, length)]
    )


def _suits_blas(vectors: Array) -> bool:
    """Whether there are enough vectors for BLAS's copying to pay."""
    return len(vectors) > (64 if kernels.jit.HAS_WIDE_VECTORS else 8)


def _suits_kernels(array: Array) -> bool:
    return bool(array.dtype == np.float64 and array.flags.c_contiguous and array.flags.aligned)


def _frozen(array: Array) -> Array:
    """A read-only view, so that one compiled kernel serves writable and read-only data alike."""
    view = array.view(np.ndarray)
    view.flags.writeable = False
    return view


def _aligned(rows: int, columns: int) -> Array:
    """An empty array that starts on a cache line; vector loads across two lines take twice as long."""
    if rows * columns < 2**14:
        return np.empty((rows, columns))
    buffer = np.empty(rows * columns + 8)
    start = -buffer.ctypes.data % 64 // 8
    return buffer[start : start + rows * columns].reshape(rows, columns)

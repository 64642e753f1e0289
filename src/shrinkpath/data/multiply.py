"""Products with X and its working columns: by kernel where one applies, and shared over threads."""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from shrinkpath import kernels
from shrinkpath.arrays import Array
from shrinkpath.data.dense import Dense
from shrinkpath.data.matrix import Matrix
from shrinkpath.data.sparse import Sparse
from shrinkpath.runtime.threads import split, thread_map, thread_reduce, workers

_WORTH_A_THREAD = 4_000_000  # multiplications
GATHER_COST = 40  # of fetching one scattered value, in multiplications
_LINE = 8  # float64 values in a cache line
_WORTH_COMPILING = 2**16  # values; with fewer NumPy is about as quick, and spares a first fit seconds
# With narrow registers, BLAS's copying pays for more vectors than this, and in a Gram matrix of more lines.
_FEW_VECTORS, _FEW_LINES = 8, 128
_LEAST_SCALE = 1e-10  # of the largest; smaller ones would give subnormal products in float32, which are slow
_MOST_GATHERED = 2**20  # values in a tile, which should stay in cache
_LINES_WORTH_ALIGNING = 50  # with fewer, copying the vectors costs more than their aligned loads save
_SIZE_WORTH_ALIGNING = 2**11  # values; below it, finding the address costs more than it saves


def screening_product(X: Matrix, vectors: Array) -> Array:
    """`vectors @ X`, for the passes that check all columns."""
    if isinstance(X, Sparse):
        out, arguments = np.empty((len(vectors), X.shape[1])), (*X.columns, np.ascontiguousarray(vectors))
        shares = thread_shares(X.shape[1], GATHER_COST * X.n_stored * -(-len(vectors) // 8))
        thread_map(lambda share: kernels.columns.correlate(*arguments, share.start, share.stop, out), shares)
        return out
    if not isinstance(X, Dense):
        return X.correlate(vectors)
    if suits_blas(vectors, X.array):
        is_in_place = X.array.dtype == np.float64 and X.array.flags.forc
        return blas_product(X.spread(vectors), X.array) if is_in_place else X.correlate(vectors)
    if _suits_kernels(X.array) and X.shape[1] >= kernels.products.TILE:
        return combine_rows(X.spread(vectors), X.array, X.shape[1])
    if _suits_kernels(X.array.T) and X.array.dtype == np.float64:
        return dot_rows(X.spread(vectors), X.array.T, X.shape[1])
    return X.correlate(vectors)


def first_pass(X: Matrix, weights: Array, y: Array | None) -> tuple[tuple[Array, Array], Array | None]:
    """`X.raw_moments(weights)`; and `(weights * y) @ X`, where one kernel gives it in the same pass."""
    is_large = X.n_stored >= _WORTH_COMPILING
    if not (isinstance(X, Dense) and is_large and (_suits_kernels(X.array) or _suits_kernels(X.array.T))):
        return X.raw_moments(weights), None
    vectors = X.spread(np.array([weights, weights if y is None else y], np.float64))
    by_row = X.array.flags.c_contiguous
    lines = _frozen(X.array if by_row else X.array.T)
    kernel = kernels.products.powers_by_row if by_row else kernels.products.powers_by_column

    def sums(share: slice) -> Array:
        out = np.zeros((3, X.shape[1]))
        kernel(*vectors, lines, share.start, share.stop, out)
        return out

    total, squares, cross = thread_reduce(sums, operator.add, thread_shares(len(lines), 5 * lines.size))
    return (total, squares), None if y is None else cross


def line_products(lines: Array, scale: Array | None, dtype: Any) -> Array:
    """S S' for S = `lines[:, :len(scale)] * scale`, computed in `dtype` and returned in float64."""
    m, n, size = len(lines), lines.shape[1] if scale is None else len(scale), 1.0
    scale = np.ones(n) if scale is None else scale
    if dtype == np.float32:
        size = float(scale.max()) or 1.0
        scale = np.where(scale > _LEAST_SCALE * size, scale / size, 0.0)
    lines = _frozen(np.ascontiguousarray(lines))

    shares = thread_shares(n, m * m * n // 4)

    def by_blas(share: slice) -> Array:
        scaled = np.multiply(lines[:, share], scale[share], dtype=dtype, casting="same_kind")
        return np.asarray(np.multiply(scaled @ scaled.T, size**2, dtype=np.float64))

    def by_kernel(share: slice) -> Array:
        out, tile = np.zeros((padded(m, 4), padded(m, 4))), aligned(m, kernels.products.RUN // 8 + 8)
        kernels.products.add_scaled_products(lines, scale, share.start, share.stop, tile.view(dtype), out)
        return out

    if not suits_gram_kernel(n, m):
        return thread_reduce(by_blas, operator.iadd, shares)
    return np.asarray(kernels.products.mirrored(thread_reduce(by_kernel, operator.iadd, shares), m, size**2))


def add_products(
    X: Dense, sizes: list[int], others: Array, shift: Array, weights: Array | None, out: Array
) -> None:
    """Add the upper triangle of Z' diag(weights) Z, for Z = (X - shift, others.T), to a padded `out`.

    The rows come set after set, with these `sizes`, and `out` has a matrix for each set.
    """
    if not _is_addressable(X.array):
        X = Dense(np.ascontiguousarray(X.toarray()))
    flat, rows, across, by_row = _addresses(X)
    height, ends = kernels.products.RUN // 8, np.cumsum(sizes).tolist()
    pieces = np.array(
        [
            (start, min(start + height, end), which)
            for which, (size, end) in enumerate(zip(sizes, ends, strict=True))
            for start in range(end - size, end, height)
        ]
    )
    # The sets' rows interleave. Where they share cache lines, a piece of each is gathered at once.
    pieces, m = pieces[np.argsort(rows[pieces[:, 0]])], X.shape[1] + len(others)
    together = 1 if by_row else max(min(len(sizes), _MOST_GATHERED // (m * height)), 1)
    tile = aligned(m, together * height + 8)
    source = flat, rows, np.arange(X.shape[1]) * across, shift, by_row
    roots = np.empty(0) if weights is None else np.sqrt(weights)
    kernels.products.add_gathered_products(*source, others, roots, pieces, tile, out)


def gather(X: Dense, columns: Array, centre: Array, scale: Array, places: Array, lines: Array) -> None:
    """Write standardized columns to `lines[places]`."""
    if X.n_stored < _WORTH_COMPILING or not _is_addressable(X.array):
        lines[places, : X.shape[0]] = (X.toarray(columns) - centre).T * (1 / scale[:, None])
        return
    flat, rows, across, by_row = _addresses(X)
    kernels.products.gather_columns(flat, rows, columns * across, centre, scale, places, by_row, lines)


def _is_addressable(array: Array) -> bool:
    """Whether kernels can find its values by steps through one stretch of memory."""
    is_float = array.dtype in (np.float64, np.float32) and array.flags.aligned
    return bool(is_float and min(array.strides) == array.itemsize and array.size)


def _addresses(X: Dense) -> tuple[Array, Array, int, bool]:
    """X's memory, where its rows start there, the step between columns, and whether rows lie together."""
    array = X.array
    (n, p), (down, across) = array.shape, (stride // array.itemsize for stride in array.strides)
    extent = (n - 1) * down + (p - 1) * across + 1
    flat = np.lib.stride_tricks.as_strided(array, (extent,), (array.itemsize,), writeable=False)
    return flat, (np.arange(n) if X.rows is None else X.rows) * down, across, across == 1


def blas_product(vectors: Array, matrix: Array) -> Array:
    out = np.empty((len(vectors), matrix.shape[1]))

    def fill(start: int, stop: int) -> None:
        np.matmul(vectors, matrix[:, start:stop], out=out[:, start:stop])

    _share_out(fill, matrix.shape[1], out, matrix)
    return out


def combine_rows(vectors: Array, lines: Array, width: int) -> Array:
    vectors, lines = np.ascontiguousarray(vectors), _frozen(lines)
    out = np.empty((padded(len(vectors), 4), width))
    _share_out(lambda *ends: kernels.products.combine_rows(vectors, lines, *ends, out), width, out, lines)
    return out[: len(vectors)]


def dot_rows(vectors: Array, lines: Array, width: int) -> Array:
    lines, n = _frozen(lines), vectors.shape[1]
    if len(lines) > _LINES_WORTH_ALIGNING and (n % _LINE or vectors.ctypes.data % 64):
        given, vectors = vectors, aligned(len(vectors), padded(n, _LINE))
        vectors[:, :n] = given
    vectors = np.ascontiguousarray(vectors)
    out = np.zeros((padded(len(vectors), 4), padded(width, 4)))
    _share_out(
        lambda *ends: kernels.products.dot_rows(vectors, lines, 0, n, *ends, out, False), width, out, lines
    )
    return np.ascontiguousarray(out[: len(vectors), :width])


def _share_out(fill: Callable[[int, int], None], width: int, out: Array, lines: Array) -> None:
    """Threads fill runs of the columns of `out`, and no two share a cache line."""
    if (work := (len(out) + 4) * lines.size) < 2 * _WORTH_A_THREAD:
        fill(0, width)
    else:
        shares = thread_shares(-(-width // _LINE), work)
        thread_map(lambda share: fill(_LINE * share.start, min(_LINE * share.stop, width)), shares)


def thread_shares(length: int, work: int) -> list[slice]:
    if work < 2 * _WORTH_A_THREAD:
        return [slice(0, length)]
    return split(length, min(work // _WORTH_A_THREAD, workers()))


def suits_blas(vectors: Array, matrix: Array) -> bool:
    """For one vector BLAS makes no copy, and the kernels would do the work of four."""
    suits_tiles = kernels.jit.HAS_WIDE_VECTORS or 1 < len(vectors) <= _FEW_VECTORS
    is_read_in_place = len(vectors) > 1 or matrix.dtype == np.float64
    return matrix.size < _WORTH_COMPILING or (not suits_tiles and is_read_in_place)


def suits_gram_kernel(n: int, m: int) -> bool:
    return n * m >= _WORTH_COMPILING and (kernels.jit.HAS_WIDE_VECTORS or m <= _FEW_LINES)


def _suits_kernels(array: Array) -> bool:
    return bool(array.dtype in (np.float64, np.float32) and array.flags.c_contiguous and array.flags.aligned)


def padded(length: int, step: int) -> int:
    return -(-length // step) * step


def _frozen(array: Array) -> Array:
    """A read-only view, so that one compiled kernel serves writable and read-only data alike."""
    if not array.flags.writeable and type(array) is np.ndarray:
        return array
    view = array.view(np.ndarray)
    view.flags.writeable = False
    return view


def aligned(rows: int, columns: int) -> Array:
    """An empty array that starts on a cache line; vector loads across two lines take twice as long."""
    if rows * columns < _SIZE_WORTH_ALIGNING:
        return np.empty((rows, columns))
    buffer = np.empty(rows * columns + _LINE)
    start = -buffer.ctypes.data % 64 // 8
    return buffer[start : start + rows * columns].reshape(rows, columns)

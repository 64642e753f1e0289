"""From whatever array the user holds to a Matrix."""

import sys
from typing import Any

import numpy as np

from shrinkpath import checks
from shrinkpath.data.dense import Dense
from shrinkpath.data.matrix import Matrix
from shrinkpath.data.sparse import Sparse
from shrinkpath.errors import InputError
from shrinkpath.runtime.threads import chunks, thread_map

_SAMPLED_ROWS, _SAMPLED_COLUMNS = 32, 2048  # at least, where there are so many
_TILE = 2**21  # values, whose marks stay in cache


def as_matrix(X: Any) -> Matrix:
    """Wrap X without copying it. A vector is one column. Values are checked later, where that is free."""
    X = X.to_scipy_sparse() if hasattr(X, "to_scipy_sparse") else X  # from the package named sparse
    sparse = sys.modules.get("scipy.sparse")
    if sparse is not None and sparse.issparse(X):
        if X.dtype.kind not in "fiub":
            raise InputError("{X} must hold real numbers, not {dtype}.", dtype=X.dtype)
        return Sparse.of(X if X.ndim == 2 else X.reshape(-1, 1))
    array = checks.numbers(X, "X")
    require_rows_and_columns(array.shape)
    return Dense(array if array.ndim == 2 else array[:, None])


def require_rows_and_columns(shape: tuple[int, ...]) -> None:
    if len(shape) not in (1, 2):
        raise InputError("{X} must have rows and columns, but its shape is {shape}.", shape=shape)


def sampled_density(X: Matrix) -> float:
    """The share of values other than 0, in a few rows from all over X."""
    n, p = X.shape
    rows = np.arange(0, n, max(n // _SAMPLED_ROWS, 1))
    sample = X.take(rows).toarray(slice(0, p, max(p // _SAMPLED_COLUMNS, 1)))
    return np.count_nonzero(sample) / sample.size


def nonzeros_of(X: Dense) -> Sparse:
    """The same matrix, from one pass in the order of its memory."""
    from scipy import sparse

    by_column = np.isfortran(X.array)
    lines = X.array.T if by_column else X.array

    def compressed(part: slice) -> Any:
        tile = lines[part]
        line, place = np.divmod(np.flatnonzero(tile != 0), tile.shape[1])
        starts = np.searchsorted(line, np.arange(len(tile) + 1))
        values = tile[line, place].astype(np.float64)
        return sparse.csr_array((values, place.astype(np.int32), starts.astype(np.int32)), shape=tile.shape)

    stored = sparse.vstack(thread_map(compressed, chunks(len(lines), _TILE // lines.shape[1])), format="csr")
    whole = Sparse(stored.T if by_column else stored)
    return whole if X.rows is None else whole.take(X.rows)

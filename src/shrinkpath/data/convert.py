"""From whatever array the user holds to a Matrix."""

import sys
from typing import Any

from shrinkpath import checks
from shrinkpath.data.dense import Dense
from shrinkpath.data.matrix import Matrix
from shrinkpath.data.sparse import Sparse
from shrinkpath.errors import InputError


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

"""The working columns of X, standardized and laid out for the kernels."""

from typing import Any

import numpy as np

from shrinkpath import kernels
from shrinkpath.arrays import Array
from shrinkpath.data.dense import Dense
from shrinkpath.data.matrix import ALL, Index, Matrix
from shrinkpath.data.multiply import (
    GATHER_COST,
    aligned,
    blas_product,
    combine_rows,
    dot_rows,
    gather,
    line_products,
    padded,
    screening_product,
    suits_blas,
    thread_shares,
)
from shrinkpath.data.sparse import Sparse
from shrinkpath.runtime.threads import thread_map


class Block(Dense):
    def __init__(
        self, X: Dense, columns: Array, centre: Array, scale: Array, ones: bool, before: Matrix | None
    ) -> None:
        """Columns that the block `before` has are copied from it, which is far quicker than from X."""
        n, m = X.shape[0], len(columns)
        self._columns, self._lines = columns, aligned(m + ones, max(padded(n, 8), kernels.products.TILE))
        super().__init__(self._lines[:, :n].T)
        self._lines[m:] = 1.0
        new = np.arange(m)
        if isinstance(before, Block) and len(before._columns):
            places = np.searchsorted(before._columns[:-1], columns)
            before._lines.take(places, axis=0, out=self._lines[:m], mode="clip")
            new = np.flatnonzero(before._columns[places] != columns)

        def fill(share: slice) -> None:
            places = new[share]
            gather(X, columns[places], centre[places], scale[places], places, self._lines)

        thread_map(fill, thread_shares(len(new), GATHER_COST * n * len(new)))
        self._lines.flags.writeable = False

    def times(self, coefs: Array, columns: Index = ALL) -> Array:
        if columns is not ALL:
            return super().times(coefs, columns)
        if suits_blas(coefs, self._lines):
            return blas_product(coefs, self.array.T)
        return combine_rows(coefs, self._lines, self.shape[0])

    def correlate(self, vectors: Array, centre: Array | None = None) -> Array:
        if centre is not None:
            return super().correlate(vectors, centre)
        if suits_blas(vectors, self._lines):
            return blas_product(vectors, self.array)
        return dot_rows(vectors, self._lines, self.shape[1])

    def gram(self, weights: Array, columns: Index | None = None, dtype: Any = np.float64) -> Array:
        if columns is None:
            return line_products(self._lines, np.sqrt(weights), dtype)
        return self.correlate(self.array.T[columns] * weights)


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

    def gram(self, weights: Array, columns: Index | None = None, dtype: Any = np.float64) -> Array:
        out = np.zeros((self.shape[1], self.shape[1]))
        kernels.columns.gram(*self.columns, np.array(weights), self.shift, out)
        return out if columns is None else out[columns]


def working_columns(
    X: Matrix, columns: Array, centre: Array, scale: Array, ones: bool, before: Matrix | None
) -> Matrix:
    """As `X.standardized`, for `columns` in rising order, laid out for many products."""
    if isinstance(X, Dense):
        return Block(X, columns, centre, scale, ones, before)
    block = X.standardized(columns, centre, scale, ones)
    return SparseBlock(block.stored, block.shift) if isinstance(block, Sparse) else block

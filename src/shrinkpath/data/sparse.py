"""A sparse X, centred implicitly so that it stays sparse."""

from functools import cached_property
from typing import Any, Self

import numpy as np

from shrinkpath.arrays import Array
from shrinkpath.data.matrix import ALL, Columns, Index, Matrix


class Sparse(Matrix):
    """A float64 SciPy CSC or CSR array without repeated entries, minus a `shift` of each column."""

    is_sparse = True

    def __init__(self, stored: Any, shift: Array | None = None) -> None:
        self.stored, self.shape = stored, stored.shape
        self.shift = np.zeros(self.shape[1]) if shift is None else shift

    @classmethod
    def of(cls, X: Any) -> Self:
        from scipy import sparse

        stored = (sparse.csr_array if X.format == "csr" else sparse.csc_array)(X, dtype=np.float64)
        if not stored.has_canonical_format:
            stored = stored.copy()
            stored.sum_duplicates()
        return cls(stored)

    @cached_property
    def _by_column(self) -> Any:
        return self.stored.tocsc()

    @cached_property
    def _by_row(self) -> Any:
        return self.stored.tocsr()

    @property
    def n_stored(self) -> int:
        return int(self.stored.nnz)

    def take(self, rows: Index) -> Self:
        if isinstance(rows, slice) and rows.indices(self.shape[0]) == (0, self.shape[0], 1):
            return self
        return type(self)(self._by_row[rows], self.shift)

    def _select(self, columns: Index) -> Any:
        return self.stored if columns is ALL else self._by_column[:, columns]

    def toarray(self, columns: Index = ALL) -> Array:
        array: Array = self._select(columns).toarray()
        array -= self.shift[columns]
        return array

    def standardized(self, columns: Array, centre: Array, scale: Array, ones: bool = False) -> Self:
        from scipy import sparse

        n, block = self.shape[0], self._by_column[:, columns]
        counts = np.diff(block.indptr)
        # Only a full column can have a mean that dwarfs its spread; it is centred outright.
        outright = np.where(counts == n, centre, 0.0)
        values = (block.data - np.repeat(outright, counts)) / np.repeat(scale, counts)
        rows, starts = block.indices, block.indptr
        shift = (self.shift[columns] + centre - outright) / scale
        if ones:
            values, rows = np.append(values, np.ones(n)), np.append(rows, np.arange(n, dtype=rows.dtype))
            starts, shift = np.append(starts, len(values)), np.append(shift, 0.0)
        return type(self)(sparse.csc_array((values, rows, starts), shape=(n, len(shift))), shift)

    def times(self, coefs: Array, columns: Index = ALL) -> Array:
        product = (self._select(columns) @ coefs.T).T
        result: Array = np.subtract(product, (coefs @ self.shift[columns])[:, None], order="C")
        return result

    def correlate(self, vectors: Array, centre: Array | None = None) -> Array:
        result = np.ascontiguousarray((self._by_column.T @ vectors.T).T)
        shift = self.shift if centre is None else self.shift + centre
        if shift.any():
            result -= np.outer(vectors.sum(axis=1), shift)
        return result

    def gram(self, weights: Array, columns: Index | None = None, dtype: Any = np.float64) -> Array:
        columns = ALL if columns is None else columns
        left = self._by_column[:, columns].T
        left.data = left.data * weights[left.indices]
        gram: Array = (left @ self._by_row).toarray()
        sums, shift = self._by_column.T @ weights, self.shift
        gram -= np.outer(sums[columns], shift)
        gram -= np.outer(shift[columns], sums - weights.sum() * shift)
        return gram

    def raw_moments(self, weights: Array) -> tuple[Array, Array]:
        stored = self._by_column
        squares = type(stored)((stored.data**2, stored.indices, stored.indptr), shape=self.shape)
        return stored.T @ weights, squares.T @ weights

    @cached_property
    def columns(self) -> Columns:
        stored = self._by_column
        rows = (
            stored.indices.view(np.uint32)
            if stored.indices.itemsize == 4
            else stored.indices.astype(np.uint32)
        )
        return Columns(
            stored.indptr.astype(np.uint64),
            np.require(rows, None, ["C", "W"]),
            np.require(stored.data, None, ["C", "W"]),
        )

    def packed(self, row_scale: Array) -> Columns:
        return self.columns._replace(values=self.columns.values * row_scale.take(self.columns.rows))

    def map_values(self, function: Any) -> Self:
        copy = self._by_column.copy()
        columns = np.repeat(np.arange(self.shape[1]), np.diff(copy.indptr))
        copy.data = function(copy.data, columns).astype(np.float64)
        return type(self)(copy)

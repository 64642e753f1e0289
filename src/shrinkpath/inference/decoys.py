"""Decoys: copies of columns with their rows shuffled, which are therefore known to be useless."""

from dataclasses import replace

import numpy as np

from shrinkpath.arrays import Array
from shrinkpath.data import Matrix, Rows, as_matrix
from shrinkpath.data.sparse import Sparse
from shrinkpath.options import Options
from shrinkpath.penalties import GroupNorm


def with_decoys(
    rows: Rows, options: Options, units: Array, count: int, row_groups: Array, seed: int
) -> tuple[Rows, Options, Array]:
    """The rows, options and units with `count` more units, each penalized as the one that it copies.

    `units` labels the columns that are selected together, with -1 for those that are no candidates.
    """
    rng, candidates = np.random.default_rng(seed), np.unique(units[units >= 0])
    copies = [
        np.flatnonzero(np.isin(units, rng.permutation(candidates)[: count - done]))
        for done in range(0, count, len(candidates))
    ]
    X = _widened(rows.X, [(_shuffled(row_groups, rng), columns) for columns in copies])
    sources = np.concatenate([np.arange(len(units)), *copies])

    def relabelled(labels: Array) -> Array:
        new = np.concatenate([labels[columns] + i * (labels.max() + 1) for i, columns in enumerate(copies)])
        return np.append(labels, labels.max() + 1 + np.unique(new, return_inverse=True)[1])

    penalty = options.penalty
    options = replace(
        options,
        penalty_factor=None if options.penalty_factor is None else options.penalty_factor[sources],
        bounds=None if options.bounds is None else options.bounds[:, sources],
        penalty=GroupNorm(relabelled(penalty.groups(len(units))))
        if isinstance(penalty, GroupNorm)
        else penalty,
    )
    return replace(rows, X=X), options, relabelled(units)


def _shuffled(row_groups: Array, rng: np.random.Generator) -> Array:
    """A source for each row. A group draws on one other group, so decoys are as clustered as the data."""
    _, codes, sizes = np.unique(row_groups, return_inverse=True, return_counts=True)
    order, starts = codes.argsort(kind="stable"), sizes.cumsum() - sizes
    places, donors = order.argsort() - starts[codes], rng.permutation(len(sizes))[codes]
    return np.asarray(order[starts[donors] + places % sizes[donors]])


def _widened(X: Matrix, blocks: list[tuple[Array, Array]]) -> Matrix:
    """X, followed by each block of its rows and columns."""
    if isinstance(X, Sparse):
        from scipy import sparse

        return as_matrix(sparse.hstack([X.stored, *(X.stored[:, columns][rows] for rows, columns in blocks)]))
    return as_matrix(np.hstack([X.toarray(), *(X.toarray(columns)[rows] for rows, columns in blocks)]))

"""The moments of several sets of rows, such as folds, in one pass over X.

The plain way is to centre each chunk of rows and merge. The others are measured against it, in CPU time.
"""

import operator

import numpy as np

from shrinkpath.arrays import Array
from shrinkpath.data.deferred import Deferred
from shrinkpath.data.dense import Dense
from shrinkpath.data.matrix import Matrix
from shrinkpath.data.moments import Moments, add_shifted_sums, blas_height, typical_values
from shrinkpath.data.multiply import padded, suits_gram_kernel
from shrinkpath.runtime.threads import checkpoint, chunks, split, thread_reduce, workers

_SMALL = 2**17  # values that fit in cache, where a centred copy costs nothing
_TALL_ENOUGH = 2048  # rows in a chunk, from which BLAS runs well however wide it is
_WINDOW, _LEAST_WINDOW = 2**21, 1280  # values, and rows, that one call of the kernel reads
_SAMPLE = 33  # rows that show where each column lies


def members(labels: Array) -> list[Array]:
    """The positions that hold each label, from 0 to the largest."""
    ends = np.bincount(labels).cumsum().tolist()
    order = np.argsort(labels.astype(np.min_scalar_type(len(ends))), kind="stable")
    return [order[start:end] for start, end in zip([0, *ends], ends, strict=False)]


def chunk_rows(shape: tuple[int, int]) -> list[slice]:
    """Runs of rows that are small enough to hold as dense arrays, and tall enough for BLAS."""
    return chunks(shape[0], max(2 * _SMALL // shape[1], min(2 * shape[1], _TALL_ENOUGH)))


def moments_by_set(
    X: Matrix, targets: Array, weights: Array | None, sets: list[Array], may_compile: bool
) -> list[Moments]:
    """The sets together hold every row once."""

    def centred(own: Array) -> Moments:
        if len(sets) == 1:
            return _centred(X, targets, weights)
        return _centred(X.take(own), targets[own], None if weights is None else weights[own])

    if isinstance(X, Dense) and len(sets) > 1 and len(sets) * max(map(len, sets)) * X.shape[1] < _SMALL:
        return list(map(Moments, *_stacked(X, targets, weights, sets)))
    if not isinstance(X, Dense) or X.n_stored < _SMALL:
        return list(map(centred, sets))
    sets = [np.sort(own, kind="stable") for own in sets]
    sums, shift = _shifted_sums(X, targets, weights, sets, may_compile and suits_gram_kernel(*X.shape))
    return [
        Moments.from_sums(own_sums, shift) or centred(own) for own_sums, own in zip(sums, sets, strict=True)
    ]


def _centred(X: Matrix, targets: Array, weights: Array | None) -> Moments:
    """Centring each chunk on its own mean costs a copy, but no digits can cancel."""
    if X.is_sparse:
        return Moments.of_sparse(X, targets, weights)

    def of(part: slice) -> Moments:
        return Moments.of(X.take(part).toarray(), targets[part], None if weights is None else weights[part])

    return thread_reduce(of, lambda *parts: Moments.merge(parts), chunk_rows(X.shape))


def _stacked(X: Dense, targets: Array, weights: Array | None, sets: list[Array]) -> Moments:
    """In one call: 2 to 4 times as fast for ten small folds. Short sets repeat a row, unweighted."""
    sizes = np.array(list(map(len, sets)))[:, None]
    places = np.arange(sizes.max())
    index = np.concatenate(sets)[sizes.cumsum(axis=0) - np.maximum(sizes - places, 1)]
    own_weights = np.where(places < sizes, 1.0 if weights is None else weights[index], 0.0)
    return Moments.of(X.toarray().take(index, axis=0), targets[index], own_weights)


def _shifted_sums(
    X: Dense, targets: Array, weights: Array | None, sets: list[Array], compiled: bool
) -> tuple[Array, Array]:
    """Cross products about a rough centre, and that centre.

    This needs no centred copy of X. With BLAS it is 1.4 to 1.6 times as fast at 20 columns and about level
    from 100. It is also the form that the compiled kernel takes.
    """
    n, p = X.shape
    sample = np.arange(0, n, -(-n // _SAMPLE))
    shift = typical_values(X.take(sample).toarray(), targets[sample])
    height = max(_WINDOW // p, _LEAST_WINDOW) if compiled else blas_height(p) * len(sets)
    width = padded(len(shift) + 1, 4)

    def add_up(share: slice) -> Array:
        """Reads a run of rows at a time, so that each set finds its rows of the run in the cache."""
        sums = np.zeros((len(sets), width, width))
        for first in range(share.start, share.stop, height):
            checkpoint()
            run = slice(first, min(first + height, share.stop))
            parts = [own[slice(*own.searchsorted([first, run.stop]))] - first for own in sets]
            window = X.window(run) if isinstance(X, Deferred) else X.take(run)
            own_weights = None if weights is None else weights[run]
            add_shifted_sums(window, parts, targets[run], own_weights, shift, compiled, sums)
        return sums

    with np.errstate(over="ignore", invalid="ignore"):
        return thread_reduce(add_up, operator.iadd, split(n, workers())), shift

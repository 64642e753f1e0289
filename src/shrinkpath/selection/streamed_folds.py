"""The folds of `selection.folds`, worked out a chunk at a time."""

from typing import Any

import numpy as np

from shrinkpath.arrays import Array
from shrinkpath.data.passes import Chunk, Labeller
from shrinkpath.data.streamed import StreamedRows
from shrinkpath.errors import InputError
from shrinkpath.runtime.threads import split
from shrinkpath.selection import folds

_MOST_FOLDS = 100  # each has a thread and a matrix of cross products


def divide(
    rows: StreamedRows, cv: Any, seed: int, groups: tuple[Array, Array] | None
) -> tuple[StreamedRows, folds.Folds]:
    """The rows divided into sets, and folds whose indices stand for those sets.

    `groups` are their sorted labels, and the rows in each (group, stratum).
    """
    totals = rows.stream.passes.counts.sum(axis=0)
    units = len(rows) if groups is None else len(groups[0])
    is_forward = isinstance(cv, str) and cv == "forward"
    if isinstance(cv, folds.Blocks):
        return _in_sets(
            rows,
            lambda chunk, before: (before.sum() + np.arange(len(chunk.rows))) * folds.DEFAULT_FOLDS // units,
            folds.DEFAULT_FOLDS,
        )
    if not (cv is None or is_forward or (isinstance(cv, int | np.integer) and cv <= _MOST_FOLDS)):
        raise InputError(
            'On streamed data, {cv} must be "forward" or a count of at most {most} folds.',
            "For fold numbers of your own, pass them or their column's name as {groups}, and how many there "
            "are as {cv}.",
            most=_MOST_FOLDS,
        )
    count = folds.fold_count(2 if is_forward else cv, units, "rows" if groups is None else "groups")

    def position(chunk: Chunk, before: Array) -> Array:
        if groups is None:
            return np.asarray(before.sum() + np.arange(len(chunk.rows)))
        return np.asarray(np.searchsorted(groups[0], np.asarray(chunk.groups)))

    if is_forward:
        ends = [stretch.stop for stretch in split(units, folds.FORWARD_FOLDS + 1)]
        stream = rows.stream.divided(lambda *at: np.searchsorted(ends, position(*at), "right"), len(ends))
        return StreamedRows(stream), folds.forward(np.arange(len(ends)))
    if groups is not None:
        codes, strata = np.nonzero(groups[1])
        rarest = folds.rarest_per_group(codes, strata, totals)
        labels = folds.group_folds(groups[1].sum(axis=1), rarest, count, seed)
        stream = rows.stream.divided(lambda *at: labels[position(*at)], count)
        return StreamedRows(stream), folds.Folds(count, list(np.arange(count)[:, None]))
    return _in_sets(
        rows, lambda chunk, before: folds.stratified_folds(chunk.strata, before, totals, count, seed), count
    )


def _in_sets(rows: StreamedRows, label: Labeller, count: int) -> tuple[StreamedRows, folds.Folds]:
    """A fold for each of `count` labels. Lone classes make one more set, which always trains."""
    is_lone = folds.lone_classes(rows.stream.passes.counts.sum(axis=0))
    n_sets = count + int(is_lone.any())
    stream = rows.stream.divided(
        lambda chunk, before: np.where(is_lone[chunk.strata], count, label(chunk, before)), n_sets
    )
    held_out = [np.array([own]) for own in range(count) if own in stream.digests]
    return StreamedRows(stream), folds.Folds(n_sets, held_out)

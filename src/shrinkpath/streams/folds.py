"""The folds of `selection.folds`, worked out a chunk at a time."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

from shrinkpath.arrays import Array
from shrinkpath.data import Rows
from shrinkpath.runtime.threads import split
from shrinkpath.selection import folds
from shrinkpath.streams.passes import Chunk
from shrinkpath.streams.rows import StreamedRows

R = TypeVar("R")

_MOST_FOLDS = 100


@dataclass(frozen=True)
class StreamedFolds(folds.Folds):
    """Its indices stand for the stream's sets, not for rows."""

    def held_out(self, rows: Rows) -> list[Rows]:
        assert isinstance(rows, StreamedRows)
        return [StreamedRows(rows.stream, test.tolist()) for test in self.tests]

    def training(self, rows: Rows, fold: int) -> Rows:
        assert isinstance(rows, StreamedRows)
        return StreamedRows(rows.stream, self.train(fold).tolist())

    def map(self, rows: Rows, function: Callable[[int], R], threads: int | None) -> list[R]:
        assert isinstance(rows, StreamedRows)
        return rows.stream.passes.together(function, len(self))


def divide(rows: StreamedRows, cv: Any, seed: int, groups: tuple[Array, Array] | None) -> StreamedFolds:
    """Divide the rows' stream into sets. `groups` are their sorted labels, and rows per (group, stratum)."""
    totals = rows.stream.passes.counts.sum(axis=0)
    units = len(rows) if groups is None else len(groups[0])
    is_forward = isinstance(cv, str) and cv == "forward"
    if not (is_forward or (isinstance(cv, int | np.integer) and cv <= _MOST_FOLDS)):
        raise ValueError(
            f'On streamed data, cv must be "forward" or a count of at most {_MOST_FOLDS} folds. For fold '
            "numbers of your own, pass them or their column's name as groups, and how many there are as cv."
        )
    count = folds.fold_count(2 if is_forward else cv, units, "rows" if groups is None else "groups")

    def position(chunk: Chunk, before: Array) -> Array:
        if groups is None:
            return np.asarray(before.sum() + np.arange(len(chunk.rows)))
        return np.asarray(np.searchsorted(groups[0], np.asarray(chunk.groups)))

    if is_forward:
        ends = [stretch.stop for stretch in split(units, folds.FORWARD_FOLDS + 1)]
        rows.stream = rows.stream.divided(
            lambda *at: np.searchsorted(ends, position(*at), "right"), len(ends)
        )
        return StreamedFolds(**vars(folds.forward(np.arange(len(ends)))))
    if groups is not None:
        codes, strata = np.nonzero(groups[1])
        rarest = folds.rarest_per_group(codes, strata, totals)
        labels = folds.group_folds(groups[1].sum(axis=1), rarest, count, seed)
        rows.stream = rows.stream.divided(lambda *at: labels[position(*at)], count)
    else:
        rows.stream = rows.stream.divided(
            lambda chunk, before: folds.stratified_folds(chunk.strata, before, totals, count, seed), count
        )
    return StreamedFolds(count, list(np.arange(count)[:, None]))

"""Dask arrays and data frames as sources."""

from collections.abc import Callable, Iterator, Sequence
from itertools import chain, repeat
from typing import Any, TypeVar

import numpy as np

from shrinkpath.data.convert import require_rows_and_columns
from shrinkpath.data.pieces import BATCH_CELLS, CHANGED, Piece, Pieces, reduce_in_tree
from shrinkpath.errors import InputError
from shrinkpath.runtime.threads import chunks

R = TypeVar("R")

_FEWEST_ROWS = 8192  # in a batch, however wide, so that the work outweighs the checks


class _Partition:
    """Rows in a worker's memory: X, and the values that were given apart from it, by name."""

    first_row = 0

    def __init__(self, position: int, rows: dict[str, Any]) -> None:
        self.name, self._rows = f"partition {position}", rows

    def batches(self, columns: Sequence[str]) -> Iterator[Any]:
        rows = {name: own.tocsr() if hasattr(type(own), "tocsr") else own for name, own in self._rows.items()}
        lengths = {values.shape[0] for values in rows.values()}
        if len(lengths) > 1:
            raise InputError("In {name}: " + CHANGED, name=self.name)
        width = sum(np.prod(values.shape[1:], dtype=int) for values in rows.values())
        for part in chunks(lengths.pop(), max(BATCH_CELLS // int(width), _FEWEST_ROWS)):
            yield {name: getattr(values, "iloc", values)[part] for name, values in rows.items()}


class Partitions(Pieces):
    """`parts` has the delayed blocks of each name, all cut at the same rows."""

    def __init__(self, parts: dict[str, list[Any]]) -> None:
        self._parts = parts

    def first(self) -> Pieces:
        return Partitions({name: blocks[:1] for name, blocks in self._parts.items()})

    def reduce(
        self,
        function: Callable[[Piece, int], R],
        merge: Callable[[R, R], R],
        columns: Sequence[str],
        show: bool | None = False,
    ) -> R:
        blocks = zip(*(self._parts[name] for name in columns), strict=True)
        parts = [dict(zip(columns, own, strict=True)) for own in blocks]
        return reduce_in_tree(lambda rows, i: function(_Partition(i, rows), i), merge, parts)


def is_dask_frame(X: Any) -> bool:
    return hasattr(X, "map_partitions")


def whole_rows(X: Any) -> Any:
    """X with rows and columns, and each row in one block."""
    if is_dask_frame(X):
        return X if X.ndim == 2 else X.to_frame()
    require_rows_and_columns(X.shape)
    X = X if X.ndim == 2 else X[:, None]
    return X if X.numblocks[1] == 1 else X.rechunk({1: -1})


def typical_rows(frame: Any) -> Any:
    """A pandas frame with the same kinds of columns. Only the cells tell what a column of objects holds."""
    from dask.base import compute
    from dask.delayed import delayed

    head = frame._meta_nonempty
    if names := [name for name, dtype in head.dtypes.items() if dtype == np.dtype(object)]:
        found = compute(*map(delayed(_one_of_each_type), frame[names].to_delayed()))
        cells = {name: list({type(c): c for own in found for c in own[name]}.values()) for name in names}
        head = head.iloc[[0] * max(1, *map(len, cells.values()))].copy()
        for name, own in cells.items():
            head[name] = np.fromiter(chain(own, repeat(None)), object, len(head))
    return head


def _one_of_each_type(part: Any) -> dict[Any, list[Any]]:
    return {name: list({type(c): c for c in column.dropna()}.values()) for name, column in part.items()}

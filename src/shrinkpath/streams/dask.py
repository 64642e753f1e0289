"""Dask arrays and data frames as sources."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar

import numpy as np

from shrinkpath.runtime.threads import chunks
from shrinkpath.streams.source import BATCH_CELLS, Piece, Source, reduce_in_tree

R = TypeVar("R")


class _Partition:
    """Rows in a worker's memory: a pandas frame, or arrays by name."""

    first_row = 0

    def __init__(self, position: int, rows: Any) -> None:
        self.name, self._rows = f"partition {position}", rows

    def batches(self, columns: Sequence[str]) -> Iterator[Any]:
        rows = self._rows
        if not isinstance(rows, dict):
            for part in chunks(len(rows), max(BATCH_CELLS // rows.shape[1], 8192)):
                yield rows.iloc[part]
            return
        (first, n), *others = ((name, len(values)) for name, values in rows.items())
        for name, length in others:
            if length != n:
                raise ValueError(f"In {self.name}, {name} has {length} rows, but {first} has {n}.")
        width = sum(np.prod(values.shape[1:], dtype=int) for values in rows.values())
        for part in chunks(n, max(BATCH_CELLS // int(width), 8192)):
            yield {name: values[part] for name, values in rows.items()}


class Partitions(Source):
    """`parts` are delayed: frames, or for each name the blocks of an array."""

    def __init__(self, parts: list[Any] | dict[str, list[Any]]) -> None:
        self._parts = parts

    def reduce(
        self,
        function: Callable[[Piece, int], R],
        merge: Callable[[R, R], R],
        columns: Sequence[str],
        show: bool | None = False,
    ) -> R:
        parts = self._parts
        if isinstance(parts, dict):
            blocks = zip(*(parts[name] for name in columns), strict=True)
            parts = [dict(zip(columns, own, strict=True)) for own in blocks]
        return reduce_in_tree(lambda rows, i: function(_Partition(i, rows), i), merge, parts)


def is_dask_frame(X: Any) -> bool:
    return hasattr(X, "map_partitions")


def array_source(X: Any, others: dict[str, Any]) -> Partitions:
    """X with arrays of one value per row, Dask's or NumPy's, all cut at the same rows."""
    import dask.array

    X = whole_rows(X)
    arrays = {"X": X} | {name: cut_like(X, values, name) for name, values in others.items()}
    return Partitions({name: list(dask.array.asarray(a).to_delayed().ravel()) for name, a in arrays.items()})


def whole_rows(X: Any) -> Any:
    if X.ndim not in (1, 2):
        raise ValueError(f"X must have rows and columns, but its shape is {X.shape}.")
    X = X if X.ndim == 2 else X[:, None]
    return X if X.numblocks[1] == 1 else X.rechunk({1: -1})


def cut_like(X: Any, values: Any, name: str) -> Any:
    import dask.array

    values = values.to_dask_array() if is_dask_frame(values) else values
    if not isinstance(values, dask.array.Array):
        values = np.asarray(values)
        fits = values.shape[:1] == X.shape[:1]
        values = dask.array.from_array(values, (X.chunks[0], *values.shape[1:]) if fits else -1)
    if values.ndim not in (1, 2):
        raise ValueError(f"{name} must have one value per row, but its shape is {values.shape}.")
    values = values if values.ndim == 1 else whole_rows(values)
    if np.isnan([X.shape[0], values.shape[0]]).any():
        if values.numblocks[0] == X.numblocks[0]:  # their lengths are compared as they are read
            return values
        raise ValueError(
            f"X and {name} are chunked differently, and Dask does not know the chunks' lengths. "
            "Call compute_chunk_sizes() on them."
        )
    if values.shape[0] != X.shape[0]:
        raise ValueError(f"{name} has {values.shape[0]} rows, but X has {X.shape[0]}.")
    return values.rechunk({0: X.chunks[0]})


def with_column(frame: Any, values: Any, argument: str, name: str) -> Any:
    """The frame with a Dask series or array as one more column."""
    if not hasattr(values, "dask") or values.ndim != 1:
        raise ValueError(
            f"With a Dask data frame, {argument} must be a column's name or a Dask series of the same rows."
        )
    return frame.assign(**{name: values})

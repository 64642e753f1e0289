"""Read a file a batch at a time, with the checks that `read_table` makes."""

from __future__ import annotations

import os
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import TYPE_CHECKING

from shrinkpath.errors import InputError
from shrinkpath.io.cells import refuse_totals, type_cells, without_codes
from shrinkpath.io.delimited import TextFile
from shrinkpath.io.files import reading_parquet, scan_parquet
from shrinkpath.io.reading import Reading
from shrinkpath.io.source import Source, naming_errors
from shrinkpath.runtime.threads import split

if TYPE_CHECKING:
    import polars as pl

_BLOCK_BYTES = 2**25
_HEAD_BYTES = 2**22
_BATCH_CELLS = 2**22
_MOST_CELLS = 2**25
_PAGE = 2**17  # rows that Parquet commonly compresses together; a batch of fewer still decodes them all
_BATCHES_PER_RUN = 8
_LARGEST_GROUP = 2**21  # rows


@dataclass(frozen=True)
class ParquetRun:
    """Some neighbouring rows of a Parquet file."""

    file: str
    path: Path
    reading: Reading
    cuts: list[int]  # the rows where its batches start, and where the last stops

    @classmethod
    def cover(cls, file: str, path: Path, reading: Reading) -> tuple[pl.DataFrame, list[ParquetRun]]:
        """The file's columns without rows, and at least one run."""
        import polars as pl

        with naming_errors(file), reading_parquet():
            whole = scan_parquet(Source(path), reading)
            head, n = pl.DataFrame(schema=whole.collect_schema()), whole.select(pl.len()).collect().item()
            width = max(head.width, 1)
            height = group = max(_BATCH_CELLS // width, min(_PAGE, _MOST_CELLS // width), 1024)
            if n > height:  # batches that straddle row groups decode much twice; a group is read as one chunk
                group = whole.select(pl.nth(0)).head(_LARGEST_GROUP).collect().to_series().chunk_lengths()[0]
        step = group * max(height // group, 1)
        starts = [at + part.start for at in range(0, n, step) for part in split(step, -(-step // height))]
        cuts = [0, *(start for start in starts[1:] if start < n), n]
        runs = range(0, len(cuts) - 1, _BATCHES_PER_RUN)
        return head, [cls(file, path, reading, cuts[at : at + _BATCHES_PER_RUN + 1]) for at in runs]

    @property
    def name(self) -> str:
        return repr(self.file)

    @property
    def first_row(self) -> int:
        return self.cuts[0]

    def batches(self, columns: Sequence[str]) -> Iterator[pl.DataFrame]:
        import polars as pl

        is_small = (self.cuts[-1] - self.first_row) * len(columns) <= _BATCH_CELLS
        with naming_errors(self.file), reading_parquet():
            whole = pl.scan_parquet(self.path, glob=False, hive_partitioning=False)
            whole = whole.select(pl.nth(_positions(columns, whole.collect_schema())))
            for start, stop in [(self.first_row, self.cuts[-1])] if is_small else pairwise(self.cuts):
                yield without_codes(whole.slice(start, stop - start).collect(), self.reading)


@dataclass(frozen=True)
class TextRun:
    """A whole text file. Once `reading` names the numbers, no batch has types of its own."""

    file: str
    settled: TextFile
    reading: Reading
    booleans: Collection[str] = ()
    first_row: int = 0

    @property
    def name(self) -> str:
        return repr(self.file)

    def head(self) -> pl.DataFrame:
        """The first rows, typed by what they hold."""
        with naming_errors(self.file):
            return next(self._typed(_HEAD_BYTES)).drop(self.reading.unwanted(self.settled.layout.labels))

    def batches(self, columns: Sequence[str]) -> Iterator[pl.DataFrame]:
        import polars as pl

        sums: list[pl.DataFrame] = []
        last = pl.DataFrame()
        with naming_errors(self.file):
            for frame in self._typed(_BLOCK_BYTES):
                if frame.height:
                    sums.append(last.select(pl.selectors.numeric().cast(float).sum()))
                    last = frame
                yield frame[:, _positions(columns, frame.columns)]
            refuse_totals(pl.concat([*sums, last], how="diagonal_relaxed"))

    def _typed(self, size: int) -> Iterator[pl.DataFrame]:
        layout, row = self.settled.layout, 0
        for frame in self.settled.blocks(self.reading, size):
            frame = type_cells(frame, self.reading, layout.decimal, row)
            yield frame.with_columns([_truths(frame[name], row) for name in self.booleans])
            row += frame.height


def _positions(names: Sequence[str], columns: Iterable[str]) -> list[int]:
    """To select by, since Polars takes a name such as ^a$ for a pattern."""
    positions = {name: position for position, name in enumerate(columns)}
    return [positions[name] for name in names]


def first_rows(runs: Sequence[TextRun]) -> pl.DataFrame:
    """Enough rows to settle the types, from as many files as that takes."""
    import polars as pl

    heads, size = [], 0
    for run in runs:
        head = run.head()
        empty = [column.name for column in head if column.null_count() == head.height]
        heads.append(head.with_columns(**dict.fromkeys(empty, None)).head(head.height))
        if (size := size + os.path.getsize(run.settled.source.content)) >= _HEAD_BYTES:
            break
    return pl.concat(heads, how="diagonal_relaxed").cast({pl.Null: pl.Float64})


def _truths(cells: pl.Series, first_row: int) -> pl.Series:
    words = cells.str.to_lowercase()
    if len(others := (~words.is_in(["true", "false"])).arg_true()):
        raise InputError(
            "column {column!r} holds true and false, but row {row} has {cell!r}.",
            "Correct it, or name the column in {text:...}.",
            row=first_row + others[0],
            column=cells.name,
            cell=cells[others[0]],
        )
    return words == "true"

"""Read a file a batch at a time, with the checks that `read_table` makes."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from .cells import refuse_totals, type_cells
from .delimited import TextFile
from .files import PANDAS_INDEX, reading_parquet
from .source import naming_errors

if TYPE_CHECKING:
    import polars as pl

_BLOCK_BYTES = 2**25
_HEAD_BYTES = 2**22
_BATCH_CELLS = 2**22
_BATCHES_PER_RUN = 8


@dataclass(frozen=True)
class ParquetRun:
    """Some neighbouring rows of a Parquet file."""

    file: str
    path: Path
    first_row: int
    stop: int
    height: int  # of a batch

    @classmethod
    def cover(cls, file: str, path: Path) -> tuple[pl.DataFrame, list[ParquetRun]]:
        """The file's columns without rows, and at least one run. Only its footer is read."""
        import polars as pl

        with naming_errors(file), reading_parquet():
            whole = pl.scan_parquet(path, glob=False).drop(PANDAS_INDEX, strict=False)
            head, n = pl.DataFrame(schema=whole.collect_schema()), whole.select(pl.len()).collect().item()
        height = max(_BATCH_CELLS >> head.width.bit_length(), 8192)  # a power of 2, as row groups often are
        step = height * _BATCHES_PER_RUN
        return head, [cls(file, path, at, min(at + step, n), height) for at in range(0, max(n, 1), step)]

    @property
    def name(self) -> str:
        return repr(self.file)

    def batches(self, columns: Sequence[str] | None = None) -> Iterator[pl.DataFrame]:
        import polars as pl

        height = self.height * (1 if columns is None else _BATCHES_PER_RUN)
        with naming_errors(self.file), reading_parquet():
            whole = pl.scan_parquet(self.path, glob=False)
            whole = whole.drop(PANDAS_INDEX, strict=False) if columns is None else whole.select(columns)
            for start in range(self.first_row, max(self.stop, 1), height):
                yield whole.slice(start, min(height, self.stop - start)).collect()


@dataclass(frozen=True)
class TextRun:
    """A whole text file. `text` and `numbers` are as in `read_table`, so no batch has types of its own."""

    file: str
    settled: TextFile
    text: Collection[str] = ()
    numbers: Collection[str] | None = None
    booleans: Collection[str] = ()
    first_row: int = 0

    @property
    def name(self) -> str:
        return repr(self.file)

    def head(self) -> pl.DataFrame:
        """The first rows, typed by what they hold."""
        with naming_errors(self.file):
            return next(self._typed(_HEAD_BYTES))

    def batches(self, columns: Sequence[str] | None = None) -> Iterator[pl.DataFrame]:
        import polars as pl

        sums: list[pl.DataFrame] = []
        last = pl.DataFrame()
        with naming_errors(self.file):
            for frame in self._typed(_BLOCK_BYTES):
                if frame.height:
                    sums.append(last.select(pl.selectors.numeric().cast(float).sum()))
                    last = frame
                yield frame if columns is None else frame.select(columns)
            if last.height:
                refuse_totals(pl.concat([*sums, last], how="diagonal_relaxed"))

    def _typed(self, size: int) -> Iterator[pl.DataFrame]:
        import polars as pl

        layout, row = self.settled.layout, 1
        words = set(self.text) if self.numbers is None else set(layout.names) - set(self.numbers)
        for frame in self.settled.blocks(words, size):
            frame = type_cells(frame, layout, text=self.text, numbers=self.numbers, first_row=row)
            yield frame.with_columns(pl.col(name).str.to_lowercase() for name in self.booleans)
            row += frame.height

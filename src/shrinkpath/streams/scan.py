"""Files that are read in batches."""

from __future__ import annotations

import glob
import os
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

from shrinkpath.io.batches import ParquetRun, TextRun
from shrinkpath.io.delimited import TextFile
from shrinkpath.io.files import check_layout_options
from shrinkpath.io.names import listing, require_names
from shrinkpath.io.source import Source, naming_errors
from shrinkpath.streams.source import Piece

if TYPE_CHECKING:
    import polars as pl

FileName = str | os.PathLike[str]


def scan(
    files: FileName | Iterable[FileName],
    *,
    drop: str | Iterable[str] = (),
    text: str | Iterable[str] = (),
    client: Any = None,
    separator: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    skip_rows: int = 0,
    header: bool | None = None,
) -> Scan:
    """CSV or Parquet files as one table, to pass as X when it is too large for memory.

    files: a name, a pattern such as "sales/*.parquet" (matches are sorted), or a list of either.
    drop: columns to ignore.
    text: columns of a CSV that stay text whatever they hold.
    client: a `distributed.Client` whose workers read the files, which they must see at the same paths.
    separator, decimal, encoding, skip_rows, header: how a CSV is laid out, where its first lines do not tell.
    """
    check_layout_options(decimal, skip_rows)
    patterns = [files] if isinstance(files, str | os.PathLike) else list(files)
    names = tuple(name for pattern in patterns for name in matching(os.fspath(pattern)))
    if not names:
        raise ValueError("scan was given an empty list of files.")
    layout = {"separator": separator, "decimal": decimal, "encoding": encoding, "header": header}
    return Scan(names, _names(drop), _names(text), layout | {"skip_rows": skip_rows}, client)


def matching(pattern: str) -> list[str]:
    """The file of this name, or else the files that match it."""
    path = os.path.expanduser(pattern)
    if os.path.isdir(path):
        example = os.path.join(pattern, "*.parquet")
        raise ValueError(f"{pattern!r} is a folder. Name the files in it with a pattern, like {example!r}.")
    if os.path.isfile(path):
        return [path]
    if os.path.exists(path):
        raise ValueError(f"{pattern!r} can be read only once, and streaming reads more often. Save it first.")
    if not (found := sorted(filter(os.path.isfile, glob.glob(path, recursive=True)))):
        raise ValueError(f"No file matches {pattern!r}.")
    return found


def _names(given: str | Iterable[str]) -> tuple[str, ...]:
    return (given,) if isinstance(given, str) else tuple(given)


@dataclass(frozen=True, eq=False, repr=False)
class Scan:
    """What `scan` returns. It holds no rows."""

    is_streamed: ClassVar[bool] = True

    files: tuple[str, ...]
    drop: tuple[str, ...]
    text: tuple[str, ...]
    layout: dict[str, Any]
    client: Any = None
    numbers: Collection[str] | None = None  # as in `read_table`; by default the first rows tell

    def __repr__(self) -> str:
        return f"Scan({listing(self.files, 3)})"

    @property
    def columns(self) -> list[str]:
        return self.head.columns

    @property
    def head(self) -> pl.DataFrame:
        """The columns with their types, and for a CSV its first rows."""
        head = self._opened[0]
        require_names(self.drop, head.columns, "the data, though drop names it")
        return head.drop(self.drop)

    @property
    def pieces(self) -> list[Piece]:
        return self._opened[1]

    def batches(self) -> Iterator[pl.DataFrame]:
        """Every row, in order."""
        columns = self.columns
        for piece in self.pieces:
            yield from piece.batches(columns)

    def collect(self) -> pl.DataFrame:
        """Every row, in memory."""
        import polars as pl

        return pl.concat(self.batches(), how="vertical_relaxed")

    @cached_property
    def _opened(self) -> tuple[pl.DataFrame, list[Piece]]:
        sources = {file: Source(Path(file).absolute()) for file in self.files}
        formats = {}
        for file, source in sources.items():
            with naming_errors(file):
                formats[file] = source.format
                if formats[file] == "workbook":
                    raise ValueError("a workbook cannot be read in batches. Save it as CSV or Parquet.")
        if "parquet" not in formats.values():
            return self._open_text(sources)
        if others := [file for file in self.files if formats[file] != "parquet"]:
            raise ValueError(
                f"Cannot read {others[0]!r}: it is damaged, or not Parquet like the other files."
            )
        covers = [ParquetRun.cover(file, Path(file).absolute()) for file in self.files]
        self._require_same_columns([head.columns for head, _ in covers])
        return self._typed_alike([head for head, _ in covers]), [run for _, runs in covers for run in runs]

    def _open_text(self, sources: dict[str, Source]) -> tuple[pl.DataFrame, list[Piece]]:
        import polars as pl

        runs = []
        for file in self.files:
            with naming_errors(file):
                settled = TextFile.settle(sources[file], **self.layout)
            runs.append(TextRun(file, settled, {*self.text, *self.drop}, self.numbers))
        self._require_same_columns([run.settled.layout.names for run in runs])
        head = next((head for run in runs if (head := run.head()).height), None)
        head = runs[0].head() if head is None else head
        if self.numbers is not None:
            return head, list(runs)
        numbers = {name for name, dtype in head.schema.items() if dtype.is_numeric()}
        booleans = [name for name, dtype in head.schema.items() if dtype == pl.Boolean]
        text = set(head.columns) - numbers
        unused = [name for name in runs[0].settled.layout.unnamed if head[name].is_null().all()]
        return head.drop(unused), [
            replace(run, text=text, numbers=numbers, booleans=booleans) for run in runs
        ]

    def _require_same_columns(self, names: list[Any]) -> None:
        first = set(names[0]) - set(self.drop)
        for file, own in zip(self.files, names, strict=True):
            lacks, adds = sorted(first - set(own)), sorted(set(own) - first - set(self.drop))
            if lacks or adds:
                how = [f"{verb} {listing(some)}" for verb, some in (("lacks", lacks), ("adds", adds)) if some]
                raise ValueError(
                    f"The columns of {file!r} differ from those of {self.files[0]!r}: "
                    f"it {' and '.join(how)}. Leave that file out, or give all files the same columns."
                )

    def _typed_alike(self, heads: list[pl.DataFrame]) -> pl.DataFrame:
        """The first file's columns. One that is empty there, and so has no type, takes a later file's."""
        import polars as pl

        types, owners = dict(heads[0].schema), dict.fromkeys(heads[0].columns, self.files[0])
        for file, head in zip(self.files, heads, strict=True):
            for name, dtype in head.schema.items():
                if name in self.drop or dtype == pl.Null:
                    continue
                if types[name] == pl.Null:
                    types[name], owners[name] = dtype, file
                if dtype.is_numeric() != types[name].is_numeric():
                    raise ValueError(
                        f"Column {name!r} holds {dtype} in {file!r}, but {types[name]} in {owners[name]!r}. "
                        "Store it alike in all files, or drop it."
                    )
        return pl.DataFrame(schema=types)

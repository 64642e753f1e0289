"""Files that are read in batches."""

from __future__ import annotations

import glob
import os
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar
from urllib.parse import unquote

from shrinkpath.data.pieces import Piece
from shrinkpath.errors import InputError
from shrinkpath.io.batches import ParquetRun, TextRun, first_rows
from shrinkpath.io.cells import without_codes
from shrinkpath.io.delimited import TextFile
from shrinkpath.io.names import listing, require_names
from shrinkpath.io.reading import Codes, Reading, as_texts
from shrinkpath.io.source import Source, naming_errors

if TYPE_CHECKING:
    import polars as pl

FileName = str | os.PathLike[str]


def scan(
    files: FileName | Iterable[FileName],
    *,
    drop: str | Iterable[str] = (),
    text: str | Iterable[str] = (),
    missing_values: Codes = None,
    index: str | Iterable[str] = (),
    client: Any = None,
    separator: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    skip_rows: int = 0,
    header: bool | None = None,
) -> Scan:
    """CSV or Parquet files as one table, to pass as X when it is too large for memory.

    files: a name, a folder, a pattern such as "sales/*.parquet" (matches are sorted), or a list of them.
        Subfolders with names like year=2024 give columns.
    drop: columns to ignore.
    text: columns of a CSV that stay text whatever they hold.
    missing_values: further codes for missing, such as -200 or "refused". Numbers match by value.
    index: levels of a pandas index in Parquet to read as columns. The others are left out.
    client: a `distributed.Client` whose workers read the files, which they must see at the same paths.
    separator, decimal, encoding, skip_rows, header: how a CSV is laid out, where its first lines do not tell.
    """
    reading = Reading(
        separator=separator,
        decimal=decimal,
        encoding=encoding,
        skip_rows=skip_rows,
        header=header,
        text=as_texts(text),
        missing_values=as_texts(missing_values),
        index=as_texts(index),
    )
    given = [files] if isinstance(files, str | os.PathLike) else files
    return replace(Scan.of([os.fspath(name) for name in given], reading), drop=as_texts(drop), client=client)


def names_several(name: str) -> bool:
    """Whether this is a folder or a pattern."""
    path = os.path.expanduser(name)
    return os.path.isdir(path) or (glob.escape(name) != name and not os.path.exists(path))


def matching(pattern: str) -> list[str]:
    """The file of this name, the files in this folder, or else those that match it."""
    path = os.path.expanduser(pattern)
    if os.path.isfile(path):
        return [path]
    if os.path.isdir(path):  # Spark and its like keep their records under names that start with _ or a point
        inside = glob.glob("**", root_dir=path, recursive=True)
        found = [
            os.path.join(path, name) for name in inside if not re.search(r"(^|[/\\])_[^=/\\]*($|[/\\])", name)
        ]
    elif os.path.exists(path):
        raise InputError(
            "{pattern!r} can be read only once, and streaming reads more often.",
            "Save it first.",
            pattern=pattern,
        )
    else:
        found = glob.glob(path, recursive=True)
    if not (files := sorted(filter(os.path.isfile, found))):
        cause = (
            "{pattern!r} is a folder without data." if os.path.isdir(path) else "No file matches {pattern!r}."
        )
        raise InputError(cause, pattern=pattern)
    return files


def _root(given: list[str]) -> Path:
    """The deepest folder that holds all that these names could stand for."""
    paths = [Path(os.path.abspath(os.path.expanduser(name))) for name in given]
    folders = [next(filter(Path.is_dir, (path, *path.parents))) for path in paths]
    return Path(os.path.commonpath(folders))


@dataclass(frozen=True)
class _FolderPiece:
    """A piece of a file, with the columns that its folders' names give."""

    piece: Piece
    values: pl.DataFrame  # one row
    stored: str  # any column of the file's own, to count rows by

    @property
    def name(self) -> str:
        return self.piece.name

    @property
    def first_row(self) -> int:
        return self.piece.first_row

    def batches(self, columns: Sequence[str]) -> Iterator[pl.DataFrame]:
        own = [name for name in columns if name not in self.values] or [self.stored]
        for batch in self.piece.batches(own):
            yield batch.join(self.values, how="cross", maintain_order="left").select(columns)


@dataclass(frozen=True, eq=False, repr=False)
class Scan:
    """What `scan` returns. It holds no rows."""

    is_streamed: ClassVar[bool] = True

    files: tuple[str, ...]
    root: Path  # the folders below it may name partitions
    reading: Reading
    drop: tuple[str, ...] = ()
    text: tuple[str, ...] = ()
    client: Any = None
    numbers: Collection[str] | None = None  # as in `read_table`; by default the first rows tell

    @classmethod
    def of(cls, given: list[str], reading: Reading) -> Scan:
        if not (files := tuple(name for pattern in given for name in matching(pattern))):
            raise InputError("scan was given an empty list of files.")
        return cls(files, _root(given), reading, text=tuple(reading.text), numbers=reading.numbers)

    def with_index(self, levels: Iterable[str]) -> Scan:
        """The same files, with these levels of a pandas index as columns."""
        return replace(self, reading=replace(self.reading, index={*self.reading.index, *levels}))

    def with_codes(self, codes: Iterable[str]) -> Scan:
        """The same files, with more codes for missing."""
        return replace(
            self, reading=replace(self.reading, missing_values=(*self.reading.missing_values, *codes))
        )

    def __repr__(self) -> str:
        return f"Scan({listing(self.files, 3)})"

    @property
    def columns(self) -> list[str]:
        return self.head.columns

    @property
    def head(self) -> pl.DataFrame:
        """The columns with their types, and for a CSV its first rows."""
        head = self._opened[0]
        require_names(self.drop, head.columns, "the data, though {drop} names it")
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
        reading = replace(self.reading, text={*self.text, *self.drop}, numbers=self.numbers)
        head, by_file = self._open_files(reading)
        values = self._partition_values(reading).drop(head.columns, strict=False)
        if not values.width:
            return head, [piece for pieces in by_file for piece in pieces]
        return head.join(values[:1], how="cross", maintain_order="left"), [
            _FolderPiece(piece, values[row], head.columns[0])
            for row, pieces in enumerate(by_file)
            for piece in pieces
        ]

    def _partition_values(self, reading: Reading) -> pl.DataFrame:
        """A row for each file, from folders named column=value, typed as Polars types them."""
        import polars as pl

        folders = [Path(os.path.relpath(file, self.root)).parent.parts for file in self.files]
        pairs = [[part.split("=", 1) for part in own if "=" in part] for own in folders]
        rows = [{unquote(name): unquote(value) for name, value in own} for own in pairs]
        if not any(rows):
            return pl.DataFrame()
        self._require_same_columns(rows)
        cells = pl.DataFrame(rows).with_row_index("(file)")  # so that no line is blank
        typed = pl.read_csv(
            cells.write_csv().encode(),
            null_values="__HIVE_DEFAULT_PARTITION__",
            schema_overrides={name: pl.String for name in rows[0] if reading.is_text(name)},
            infer_schema_length=None,
            try_parse_dates=True,
        )
        return without_codes(typed.drop("(file)"), reading)

    def _open_files(self, reading: Reading) -> tuple[pl.DataFrame, Sequence[Sequence[Piece]]]:
        """The columns, and each file's pieces."""
        sources = {file: Source(Path(file).absolute()) for file in self.files}
        formats = {}
        for file, source in sources.items():
            with naming_errors(file):
                formats[file] = source.format
                if formats[file] == "workbook":
                    raise InputError("a workbook cannot be read in batches.", "Save it as CSV or Parquet.")
        if "parquet" not in formats.values():
            head, runs = self._open_text(sources, reading)
            return head, [[run] for run in runs]
        if others := [file for file in self.files if formats[file] != "parquet"]:
            raise InputError(
                "Cannot read {other!r}: it is damaged, or not Parquet like the other files.", other=others[0]
            )
        covers = [ParquetRun.cover(file, Path(file).absolute(), reading) for file in self.files]
        heads = [head for head, _ in covers]
        self._require_same_columns([head.columns for head in heads])
        return self._typed_alike(heads), [runs for _, runs in covers]

    def _open_text(self, sources: dict[str, Source], reading: Reading) -> tuple[pl.DataFrame, list[TextRun]]:
        import polars as pl

        runs = []
        for file in self.files:
            with naming_errors(file):
                runs.append(TextRun(file, TextFile.settle(sources[file], reading), reading))
        self._require_same_columns([run.settled.layout.names for run in runs])
        head = first_rows(runs)
        if reading.numbers is not None:
            return head, runs
        numbers = {name for name, dtype in head.schema.items() if dtype.is_numeric()}
        booleans = [name for name, dtype in head.schema.items() if dtype == pl.Boolean]
        typed = replace(reading, text=set(head.columns) - numbers, numbers=numbers)
        return head.drop(runs[0].settled.layout.unused(head)), [
            replace(run, reading=typed, booleans=booleans) for run in runs
        ]

    def _require_same_columns(self, names: list[Any]) -> None:
        first = set(names[0]) - set(self.drop)
        for file, own in zip(self.files, names, strict=True):
            lacks, adds = sorted(first - set(own)), sorted(set(own) - first - set(self.drop))
            if lacks or adds:
                how = [f"{verb} {listing(some)}" for verb, some in (("lacks", lacks), ("adds", adds)) if some]
                raise InputError(
                    "The columns of {file!r} differ from those of {other_file!r}: it {how}.",
                    "Leave that file out, or give all files the same columns.",
                    file=file,
                    other_file=self.files[0],
                    how=" and ".join(how),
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
                    raise InputError(
                        "Column {column!r} holds {dtype} in {file!r}, but {expected} in {owner!r}.",
                        "Store it alike in all files, or drop it.",
                        column=name,
                        dtype=dtype,
                        file=file,
                        expected=types[name],
                        owner=owners[name],
                    )
        return pl.DataFrame(schema=types)

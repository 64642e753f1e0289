"""Split delimited or space-aligned text into cells.

Polars reads regular files. It pads short rows in silence and knows nothing of aligned columns, so its result
is checked, and the `csv` module reads what it cannot and finds the line at fault.
"""

from __future__ import annotations

import csv
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice
from typing import IO, TYPE_CHECKING, Any

import numpy as np

from shrinkpath.errors import InputError
from shrinkpath.io.layout import SAMPLE_ROWS, Layout, Row, filled_width, settle_layout
from shrinkpath.io.reading import Reading
from shrinkpath.io.source import Source
from shrinkpath.io.spelling import NUMBER, are_several_numbers

if TYPE_CHECKING:
    import polars as pl

_SEPARATORS = "\t;,|"
_SEPARATOR_NAMES = {"tab": "\t", r"\t": "\t", "space": " "}
_SAMPLE_CHARACTERS = 200_000
_BATCH_CELLS = 1_000_000
_MOST_LINES_IN_CELL = 10_000
_LONGEST_LINE = 2**26  # characters: millions of columns
# The rules and the count of rows that database shells and Markdown put around a table.
_DECORATION = re.compile(
    r"(?=[-+|:, ]*---)[-+|:, ]+\s*|\(\d+ rows?(?: affected)?\)\s*|\d+ rows? (?:in set|selected).*\s*"
)


@dataclass(frozen=True)
class TextFile:
    """A text file whose layout is settled."""

    source: Source
    encoding: str | None
    separator: str  # a space stands for any run of spaces and tabs
    layout: Layout
    regular: bool  # Polars splits the first rows as the csv module does

    @classmethod
    def settle(cls, source: Source, reading: Reading) -> TextFile:
        """Look at the first lines only."""
        source.require_text()
        encoding, given = reading.encoding, reading.separator
        lines, complete = _first_lines(source, encoding, reading.skip_rows)
        content = [line for line in lines if not _DECORATION.fullmatch(line)]
        separator = _SEPARATOR_NAMES.get(given, given) if given else _find_separator(content)
        if len(separator) != 1 or not separator.isascii() or separator in '"\r\n':
            cause = "{argument} must be one character, 'tab' or 'space', not {given!r}."
            raise InputError(cause, argument="separator", given=separator)
        with source.open_text(encoding) as stream:
            size = SAMPLE_ROWS if complete else len(lines)
            rows = list(islice(_split(stream, separator, reading.skip_rows), size))
        # Between commas, a cell too many may be half of a number. R quotes its row names.
        may_have_labels = separator != "," or "".join(content[-1:]).startswith('"')
        layout = settle_layout(rows, reading.header, reading.decimal, may_have_labels)
        if separator != "," and layout.decimal is None:
            _refuse_unclear_points([cells for line, cells in rows if line > layout.skip_lines], separator)
        quirks = re.search(f'\r(?!\n)|(?:^|{re.escape(separator)}) +"', "".join(lines), re.MULTILINE)
        regular = separator != " " and not quirks and content == lines
        return cls(source, encoding, separator, layout, regular)

    def read(self, reading: Reading) -> pl.DataFrame:
        """All rows. Columns that need not be text may come back typed, where every cell is plain."""
        import polars as pl

        if self.regular:
            # Polars would take the point in 1.234 for a decimal mark even when told of decimal commas.
            for infer in (False,) if self.layout.decimal == "," else (True, False):
                with suppress(pl.exceptions.PolarsError, OSError):
                    frame = self._read_with_polars(reading, infer)
                    if self._has_whole_rows(frame):
                        return frame
                    break
        return pl.concat(self.batches())

    def blocks(self, reading: Reading, size: int) -> Iterator[pl.DataFrame]:
        """As `read`, for about `size` bytes at a time, and at least once."""
        if not self.regular:
            yield from self.batches()
            return
        lines = self.layout.skip_lines
        with self.source.open_text(self.encoding) if self.encoding else self.source.open() as stream:
            for _ in range(lines):
                stream.readline()
            block = _whole_rows(stream, size)
            while True:
                yield self._read_block(block, reading, lines)
                lines += _count(block, "\n")
                if not (block := _whole_rows(stream, size)):
                    return

    def _read_block(self, block: bytes, reading: Reading, lines_above: int) -> pl.DataFrame:
        def after(lines: int) -> TextFile:
            layout = replace(self.layout, skip_lines=lines)
            return replace(self, source=Source(b"\n" * lines + block), encoding=None, layout=layout)

        try:
            return after(0).read(reading)
        except ValueError:  # again, for a message with the line's true number
            return after(lines_above).read(reading)

    def batches(self) -> Iterator[pl.DataFrame]:
        """All rows as text, a batch at a time and at least one batch, each row checked for its length."""
        import polars as pl

        schema = dict.fromkeys(self.layout.names, pl.String)
        size = max(1, _BATCH_CELLS // len(schema))
        with self.source.open_text(self.encoding) as stream:
            rows = map(self._whole_row, _split(stream, self.separator, self.layout.skip_lines))
            while len(batch := list(islice(rows, size))) == size:
                yield pl.DataFrame(batch, schema, orient="row")
            yield pl.DataFrame(batch, schema, orient="row")

    def _whole_row(self, row: Row) -> list[str]:
        line, cells = row
        width = len(self.layout.names)
        if len(cells) < width or filled_width(cells) > width:
            raise InputError(
                "line {line} has {n_cells} cells, but the table has {width} columns when split at {given!r}.",
                "Complete or remove that line, and quote text that holds the separator; or pass "
                "{separator:...} ('space' for aligned columns), or {skip_rows} for lines above the table.",
                line=line,
                n_cells=len(cells),
                width=width,
                given=self.separator,
            )
        return cells[:width]

    def _read_with_polars(self, reading: Reading, infer: bool) -> pl.DataFrame:
        import polars as pl

        content = self.source.content
        if self.encoding:
            with self.source.open_text(self.encoding) as stream:
                content = stream.read().encode()
        return pl.read_csv(
            content,
            has_header=False,
            new_columns=self.layout.names,
            separator=self.separator,
            skip_lines=self.layout.skip_lines,
            infer_schema=infer,
            schema_overrides={name: pl.String for name in self.layout.names if reading.is_text(name)},
            glob=False,
        )

    def _has_whole_rows(self, frame: pl.DataFrame) -> bool:
        """A padded row ends in a null, and leaves the file short of separators."""
        import polars as pl

        if tuple(frame.columns) != self.layout.names:
            return False
        if not frame.to_series(-1).null_count():
            return True
        if self.encoding:
            return False
        with self.source.open() as stream:
            for _ in range(self.layout.skip_lines):
                stream.readline()
            found = sum(_count(block, self.separator) for block in iter(lambda: stream.read(1 << 20), b""))
        strings = (column.alias("") for column in frame if column.dtype == pl.String and column.count())
        quoted = sum(column.str.count_matches(self.separator, literal=True).sum() for column in strings)
        blank = frame.select(pl.all_horizontal(pl.all().is_null()).sum()).item()
        return bool(found - quoted == (frame.width - 1) * (frame.height - blank))


def _count(block: bytes, character: str) -> int:
    return int(np.count_nonzero(np.frombuffer(block, np.uint8) == ord(character)))


def _whole_rows(stream: IO[Any], size: int) -> bytes:
    """The next lines, up to the end of a row: a quoted cell may hold line breaks."""

    def as_bytes(cells: str | bytes) -> bytes:
        return cells.encode() if isinstance(cells, str) else cells

    parts = [as_bytes(stream.read(size)), as_bytes(stream.readline())]
    quotes = sum(_count(part, '"') for part in parts if b'"' in part)
    while quotes % 2 and parts[-1] and len(parts) < _MOST_LINES_IN_CELL:
        parts.append(as_bytes(stream.readline()))
        quotes += parts[-1].count(b'"')
    return b"".join(parts)


def _first_lines(source: Source, encoding: str | None, skip: int) -> tuple[list[str], bool]:
    """The first lines that are not blank, and whether they were short enough to take them all."""
    lines: list[str] = []
    size = 0
    try:
        stream = source.open_text(encoding)
    except LookupError:
        raise InputError("{encoding:{name!r}} is unknown.", "Try utf-8 or cp1252.", name=encoding) from None
    with stream:
        bounded = iter(lambda: stream.readline(_LONGEST_LINE), "")
        for line in islice(filter(str.strip, islice(bounded, skip, None)), SAMPLE_ROWS):
            if "\0" in line:
                raise InputError("it is not plain text.", "If it is UTF-16, pass {encoding:'utf-16-le'}.")
            if len(line) == _LONGEST_LINE:
                raise InputError("it is no table: a line has over {most:,} characters.", most=_LONGEST_LINE)
            lines.append(line)
            size += len(line)
            if size > _SAMPLE_CHARACTERS and len(lines) >= 10:
                return lines, False
    return lines, True


def _find_separator(lines: list[str]) -> str:
    """Ask `csv.Sniffer`. It needs lines that agree, and a title or one bad row may spoil a stretch."""
    sniffer = csv.Sniffer()
    sniffer.preferred = list(_SEPARATORS)
    # Quoted text misleads it, and the other characters only slow it down.
    unquoted = re.sub('"[^"]*"', "q", "".join(lines)).splitlines()
    if _are_aligned(unquoted):
        return " "
    marks = [re.sub(f"[^{_SEPARATORS}]+", "x", line) for line in unquoted]
    for stretch in (marks[:10], marks[-3:], marks[:1]):
        with suppress(csv.Error):
            return sniffer.sniff("\n".join(stretch), _SEPARATORS).delimiter
    return " " if 2 * sum(len(line.split()) > 1 for line in unquoted) > len(unquoted) else ","


def _are_aligned(lines: list[str]) -> bool:
    """Whether spaces part the numbers, so that a tab is just another blank. The first line must agree."""
    if len({len(line.split()) for line in lines[:1] + lines[-3:]}) != 1:
        return False
    return all(any(map(are_several_numbers, line.split("\t"))) for line in lines[1:][-3:] or lines)


def _split(stream: Iterable[str], separator: str, skip: int) -> Iterator[Row]:
    """The rows after the first `skip` lines, without the blank ones."""
    lines: Iterable[str] = islice(stream, skip, None)
    if separator == " ":
        lines = (line.replace("\t", " ").strip() + "\n" for line in lines)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    line = skip
    try:
        for cells in reader:
            line = skip + reader.line_num
            if filled_width(cells) and not _DECORATION.fullmatch(separator.join(cells)):
                yield line, cells
    except csv.Error as error:
        raise InputError(
            "a quotation mark in the row at line {line} is misplaced or never closed ({reason}).",
            'Quote whole cells and write "" for a mark inside one, or check {separator}.',
            line=line + 1,
            reason=str(error),
        ) from None


def _refuse_unclear_points(rows: list[list[str]], separator: str) -> None:
    """1.234 may be over a thousand between semicolons, or in a column that also has 987."""
    for column in zip(*rows, strict=False):
        cells = [cell.strip() for cell in column]
        unclear = [cell for cell in cells if "." in cell and NUMBER[","].match(cell)]
        if unclear and (separator == ";" or any(map(str.isdecimal, cells))):
            raise InputError(
                "the point in {unclear!r} could mark decimals or thousands.",
                "Pass {decimal:'.'} for decimals, or {decimal:','} for thousands.",
                unclear=unclear[0],
            )

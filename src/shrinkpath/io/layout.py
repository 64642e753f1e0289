"""Settle a table's layout from its first rows: where it starts, its column names and its decimal mark."""

from __future__ import annotations

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice, pairwise
from typing import TYPE_CHECKING

from shrinkpath.errors import InputError
from shrinkpath.io.names import require_distinct
from shrinkpath.io.source import is_mostly_empty
from shrinkpath.io.spelling import decimal_marks, is_number, is_word

if TYPE_CHECKING:
    import polars as pl

SAMPLE_ROWS = 100
_SAMPLE_CELLS = 20_000
_SHEET_COLUMNS = 2**14  # as many as a spreadsheet has, and may write out empty

# The number of the line on which a row ends, from 1, and its cells.
Row = tuple[int, list[str]]


@dataclass(frozen=True)
class Layout:
    names: tuple[str, ...]
    unnamed: frozenset[str]  # the names that were made up
    skip_lines: int  # lines above the first row of data, the header included
    decimal: str | None  # None when the first rows do not tell
    labels: tuple[str, ...]  # the column of row labels, if the header has no place for one

    def unused(self, frame: pl.DataFrame) -> list[str]:
        """The columns with neither a name nor a value."""
        return [name for name in self.unnamed if name in frame and frame[name].null_count() == frame.height]


def settle_layout(
    rows: Sequence[Row], header: bool | None, decimal: str | None, may_have_labels: bool = False
) -> Layout:
    """The layout of a table that begins with these rows, none of them blank."""
    if not rows:
        raise InputError("it has no rows.")
    rows = [(line, [unicodedata.normalize("NFC", cell.strip()) for cell in cells]) for line, cells in rows]
    width = Counter(len(cells) for _, cells in reversed(rows)).most_common(1)[0][0]
    if is_mostly_empty(width, max(sum(map(bool, cells)) for _, cells in rows[-3:]), _SHEET_COLUMNS):
        raise InputError("nearly all of its {width:,} columns are empty.", "Delete those.", width=width)
    start = 0
    while header is not False and start < len(rows) - 1 and _is_title(rows[start][1], width):
        start += 1
    line, first = rows[start]
    below = [cells for _, cells in rows[start + 1 :]]
    has_labels = may_have_labels and header is not False and _lacks_label_name(first, below)
    first = ["", *first] if has_labels else _without_comment_mark(first, below)
    if len(first) < width and all(filled_width(cells) > len(first) for cells in below[-3:]):
        table_line = next(number for number, cells in rows if len(cells) == width)
        raise InputError(
            "line {line} has {n_first} cells, but the rows below have {width}.",
            "If it is a note above the table, pass {skip_rows:{above}}; if it is the header, name "
            "every column, even one of row names, quote text with spaces, or check {separator} ('space' for "
            "aligned columns).",
            line=line,
            n_first=len(first),
            width=width,
            above=table_line - 1,
        )
    if header is None:
        header = _is_header(line, first, below)
        if start and not header:
            raise InputError(
                "line {first} has one cell, and no header follows it.",
                "If it is a title, pass {skip_rows:{above}}; if it is the header, pass the right "
                "{separator}, such as 'space'.",
                first=rows[0][0],
                above=line - 1,
            )
    if not header:
        first, below, line = [""] * len(first), [first, *below], line - 1
    elif all(filled_width(cells) <= filled_width(first) for cells in below) and len(first) != width:
        first = first[: filled_width(first)]  # a separator ends the header but not the rows
    names = tuple(cell or f"column_{position}" for position, cell in enumerate(first, 1))
    require_distinct(names, f"If line {line} is data, pass {{header:False}}.")
    unnamed = frozenset(name for name, cell in zip(names, first, strict=True) if not cell)
    return Layout(names, unnamed, line, decimal or decimal_mark(below), names[:1] if has_labels else ())


def filled_width(cells: Sequence[str]) -> int:
    """The number of cells, less the empty ones at the end."""
    width = len(cells)
    while width and not cells[width - 1].strip():
        width -= 1
    return width


def _is_title(cells: list[str], width: int) -> bool:
    return width > 1 and filled_width(cells) == 1 and is_word(cells[0])


def _lacks_label_name(first: list[str], below: list[list[str]]) -> bool:
    """R's write.table and pandas's to_string start each row with a label, and the header with none."""
    labels = {cells[0] for cells in below if cells[0].isdecimal() or is_word(cells[0])}
    if len(first) < 2 or not below or len(labels) < len(below) or not all(map(is_word, first)):
        return False
    is_one_short = {len(cells) for cells in below} == {len(first) + 1} and any(cells[-1] for cells in below)
    return is_one_short and any(map(is_number, below[0][1:]))


def _without_comment_mark(first: list[str], below: list[list[str]]) -> list[str]:
    """numpy.savetxt writes "# " before the header. Above other numbers, "# rooms" is a name."""
    if below and first[0] == "#" and len(first) == len(below[-1]) + 1:
        return first[1:]
    if below and re.fullmatch(r"-?\d[.]\d+e[-+]\d\d", below[0][0]):
        return [first[0].removeprefix("# "), *first[1:]]
    return first


def _is_header(line: int, first: list[str], below: list[list[str]]) -> bool:
    numbers = [cell for cell in first if is_number(cell)]
    if not numbers:
        others = [cells for cells in below if cells != first]  # joined files repeat their header
        recurring = {
            j for cells in others for j, cell in enumerate(cells[: len(first)]) if cell == first[j] != ""
        }
        if len(recurring) >= max(len(first) / 2, 2):
            raise _unclear_header(line, "words that recur below it")
        return True
    words = [position for position, cell in enumerate(first) if is_word(cell)]
    columns = ([cells[position] for cells in below if position < len(cells)] for position in words)
    word_above_numbers = any(any(map(is_number, cells)) and not any(map(is_word, cells)) for cells in columns)
    if word_above_numbers and len(words) >= len(numbers):
        return True
    whole = [int(cell) for cell in numbers if cell.isdecimal()]
    if word_above_numbers or (below and _could_be_labels(whole, len(first))):
        cause = "numbers and a word where numbers follow" if word_above_numbers else "evenly spaced numbers"
        raise _unclear_header(line, cause)
    return False


def _unclear_header(line: int, cells: str) -> InputError:
    cause = "line {line} holds {cells}, so it could be column names or data."
    return InputError(cause, "Pass {header:True} or {header:False}.", line=line, cells=cells)


def _could_be_labels(numbers: list[int], width: int) -> bool:
    """Whether a row looks like positions (0, 1, 2), years or wavelengths."""
    steps = {after - before for before, after in pairwise(numbers)}
    if len(steps) != 1 or min(steps) <= 0 or 2 * len(numbers) < width:
        return False
    positions = len(numbers) >= 3 and numbers[:2] == [0, 1]
    return positions or len(numbers) >= 5 or 1900 <= numbers[0] < numbers[-1] <= 2100


def decimal_mark(rows: list[list[str]]) -> str | None:
    """The mark that some cell needs in order to be a number: 1,5 tells, and 1,500 does not."""
    cells = set(islice((cell for cells in rows for cell in cells), _SAMPLE_CELLS))
    needed = {marks[0] for cell in cells if len(marks := decimal_marks(cell)) == 1}
    return "." if "." in needed else "," if needed else None

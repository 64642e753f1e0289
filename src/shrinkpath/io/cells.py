"""Clean and type the cells of a table, or of one batch of it."""

from __future__ import annotations

from collections.abc import Callable, Collection
from typing import TYPE_CHECKING

from shrinkpath.errors import InputError
from shrinkpath.io.reading import Reading
from shrinkpath.io.spelling import (
    MISSING_NUMBER,
    MISSING_TEXT,
    NUMBER,
    are_numbers,
    are_several_numbers,
    are_top_coded,
    is_number,
)

if TYPE_CHECKING:
    import polars as pl

_TOTALS = ("total", "totals", "grand total", "sum")
_UNITS_ROWS = 5  # at the top, where a stray cell may belong to the header


def type_cells(
    frame: pl.DataFrame, reading: Reading, decimal: str | None, first_row: int = 0
) -> pl.DataFrame:
    """Trim the cells, drop blank rows, and turn text columns into numbers or booleans where they are such.

    `first_row` is the number of rows above, for messages.
    """
    import polars as pl

    if pl.String in frame.dtypes:
        trimmed = pl.col(pl.String).str.strip_chars()
        frame = frame.with_columns(pl.when(trimmed != "").then(trimmed))
    if all(column.null_count() for column in frame):
        frame = frame.filter(pl.any_horizontal(pl.all().is_not_null()))
    text, numbers = set(reading.text), None if reading.numbers is None else set(reading.numbers)

    def typed(name: str, cells: pl.Series) -> pl.Series:
        if cells.dtype != pl.String:
            return cells
        if name in text:
            return _without(cells, MISSING_TEXT)
        if numbers is None or name in numbers:
            return _type_column(name, cells, decimal, first_row, required=numbers is not None)
        return cells

    return _each_column(without_codes(frame, reading, decimal), typed)


def _each_column(frame: pl.DataFrame, change: Callable[[str, pl.Series], pl.Series]) -> pl.DataFrame:
    """Columns go without their names, since Polars takes one such as ^a$ for a pattern."""
    return type(frame)({column.name: change(column.name, column.alias("")) for column in frame})


def without_codes(frame: pl.DataFrame, reading: Reading, decimal: str | None = ".") -> pl.DataFrame:
    """Empty the cells that hold a code for missing. Numbers match by value, however they are spelt."""
    import polars as pl

    if not reading.missing_values:
        return frame
    codes = pl.Series(reading.missing_values).str.strip_chars()
    values = _values(codes, ".").drop_nulls()

    def emptied(name: str, column: pl.Series) -> pl.Series:
        if name in reading.copied:
            return column
        if column.dtype.is_numeric():
            precision = column.dtype if column.dtype.is_float() else pl.Float64  # -99.9 has several
            is_code = column.cast(precision).is_in(values.cast(precision).implode())
        elif column.dtype in (pl.String, pl.Categorical, pl.Enum):
            cells = column.cast(pl.String).str.strip_chars()
            is_code = cells.is_in(codes.implode()) | _values(cells, decimal).is_in(values.implode())
        else:
            return column
        return column.set(is_code.fill_null(False), None)

    return _each_column(frame, emptied)


def refuse_totals(frame: pl.DataFrame) -> None:
    """Refuse a last row that sums up the others: it would pass for one enormous observation."""
    import polars as pl

    last = frame.row(-1) if frame.height >= 3 else ()
    labels = [cell for cell in last if isinstance(cell, str) and cell.lower().rstrip(":") in _TOTALS]
    for column in frame.select(pl.selectors.numeric()) if labels else ():
        total = column[-1]
        if total and abs(column[:-1].cast(pl.Float64).sum() - total) <= 1e-3 * abs(total):
            cause = "the last row ({label!r}) holds the totals of the rows above."
            raise InputError(cause, "Remove it.", label=labels[0])


def _without(column: pl.Series, spellings: Collection[str]) -> pl.Series:
    return column.set(column.is_in(list(spellings)).fill_null(False), None)


def _plain_numbers(column: pl.Series, decimal: str | None = None) -> pl.Series | None:
    import polars as pl

    if decimal == ",":
        if column.str.contains(".", literal=True).any():
            return None
        column = column.str.replace(",", ".", literal=True)
    if column.null_count() == len(column):
        return column.cast(pl.Float64)
    for dtype in (pl.Int64, pl.Float64):
        # The first rows spare most columns a cast that is bound to fail.
        parts = (column.head(100), column)
        if all((cast := part.cast(dtype, strict=False)).null_count() == part.null_count() for part in parts):
            return cast
    return None


def _type_column(
    name: str, column: pl.Series, decimal: str | None, first_row: int, required: bool
) -> pl.Series:
    if (plain := _plain_numbers(column, decimal)) is not None:
        return plain
    cells = _without(column, MISSING_NUMBER)
    if (numbers := _numbers(cells, decimal)) is not None:
        return numbers
    counts = dict(cells.drop_nulls().rename("cell").value_counts().iter_rows())
    if required or (are_numbers(counts) and not are_top_coded(counts)):
        row = int((~_spell_numbers(cells, decimal)).arg_true()[0])
        raise _stray_cell(name, column[row], first_row + row)
    column = _without(column, MISSING_TEXT)
    if {cell.lower() for cell in counts} <= {"true", "false"} and column.null_count() == cells.null_count():
        return column.str.to_lowercase() == "true"
    return column


def _spell_numbers(cells: pl.Series, decimal: str | None) -> pl.Series:
    """Which cells are numbers. Without a known decimal mark, none that has a comma."""
    cells = cells.str.normalize("NFKC")  # wide digits, and the no-break spaces between thousands
    valid = cells.str.contains(NUMBER[decimal or "."].pattern)
    return valid if decimal else valid & ~cells.str.contains(",", literal=True)


def _numbers(cells: pl.Series, decimal: str | None) -> pl.Series | None:
    if (plain := _plain_numbers(cells, decimal)) is not None:
        return plain
    if not all(_spell_numbers(part, decimal).all() for part in (cells.head(100), cells)):
        return None
    return _plain_numbers(_plainly(cells, decimal))


def _plainly(cells: pl.Series, decimal: str | None) -> pl.Series:
    """Numbers with a decimal point, and nothing between their thousands."""
    plain_marks = {",": ".", ".": ""} if decimal == "," else {",": ""}
    plain_marks |= {" ": "", "'": "", "\u2019": "", "\u2212": "-"}
    return cells.str.normalize("NFKC").str.replace_many(plain_marks)


def _values(cells: pl.Series, decimal: str | None) -> pl.Series:
    """Each cell's number, or null."""
    values = _plainly(cells, decimal).cast(float, strict=False)
    return values.set(~_spell_numbers(cells, decimal).fill_null(False), None)


def _stray_cell(name: str, cell: str, row: int) -> InputError:
    if is_number(cell):
        way_out = "Name the one decimal mark of the file: {decimal:','} or {decimal:'.'}."
    elif are_several_numbers(cell):
        way_out = "If spaces part the columns, pass {separator:'space'}."
    else:
        way_out = (
            "Make it a plain number, or name it in {missing_values:...} if it means missing. If the column "
            "holds categories or is not needed, name it in {text:...}."
        )
        if row < _UNITS_ROWS or cell == name:
            way_out += " Remove a row of units or a second header; pass {skip_rows:...} for lines above it."
    cause = "column {column!r} holds numbers, but row {row} has {cell!r}."
    return InputError(cause, way_out, row=row, column=name, cell=cell)

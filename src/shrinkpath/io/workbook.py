"""Read one sheet of a spreadsheet as text cells, so that it follows the rules of text files."""

from __future__ import annotations

import io
import re
import zipfile
from itertools import islice
from typing import TYPE_CHECKING

from shrinkpath.errors import InputError
from shrinkpath.io.layout import SAMPLE_ROWS, Layout, Row, decimal_mark, filled_width, settle_layout
from shrinkpath.io.names import listing
from shrinkpath.io.reading import Reading
from shrinkpath.io.source import Source, is_mostly_empty

if TYPE_CHECKING:
    import polars as pl
    from fastexcel import ExcelReader

_FILLED_CELL = re.compile(rb"""<(?:\w+:)?c\s[^>]*?\br=["']([A-Z]+)(\d+)["'][^>]*(?<!/)>""")
_ERROR_TYPE = re.compile(rb""" t=["']e["'](?=[^<>]*>)""")


def read_sheet(source: Source, reading: Reading) -> tuple[pl.DataFrame, Layout]:
    import fastexcel
    import polars as pl

    with source.open() as stream:
        content = stream.read()
    try:
        book = fastexcel.read_excel(_checked(content) if content.startswith(b"PK") else content)
        name = _sheet_name(book, reading.sheet)
        # Numbers read as text are rounded, text read as numbers is parsed, and only text has no truth value.
        shown, exact, truths = (
            book.load_sheet(name, header_row=None, skip_rows=0, dtypes=kind).to_polars()
            for kind in ("string", "float", "boolean")
        )
    except (fastexcel.FastExcelError, zipfile.BadZipFile, RuntimeError) as error:
        cause = str(error).splitlines()[0]
        raise InputError(
            "it is a zip file or a damaged or locked workbook ({cause}).",
            "Unpack it, or save it again.",
            cause=cause,
        ) from None
    if shown.is_empty():
        raise InputError("it has no rows.")
    is_filled = shown.select((pl.all().str.strip_chars() != "").any()).transpose().to_series()
    width = max(is_filled.arg_true(), default=0) + 1  # a stray space must not widen the table
    shown, exact, truths = shown[:, :width], exact[:, :width], truths[:, :width]
    typed = pl.DataFrame(
        [text.set(truth.is_not_null(), None) for text, truth in zip(shown, truths, strict=True)]
    )
    decimal = reading.decimal or decimal_mark([cells for _, cells in _first_rows(typed, reading.skip_rows)])
    cells = pl.DataFrame([_spelt(*own, decimal) for own in zip(shown, exact, typed, strict=True)])
    layout = settle_layout(_first_rows(cells, reading.skip_rows), reading.header, decimal)
    return cells[layout.skip_lines :].rename(dict(zip(cells.columns, layout.names, strict=True))), layout


def _first_rows(cells: pl.DataFrame, skip: int) -> list[Row]:
    rows = enumerate(([cell or "" for cell in row] for row in cells[skip:].iter_rows()), skip + 1)
    return list(islice((row for row in rows if filled_width(row[1])), SAMPLE_ROWS))


def _spelt(shown: pl.Series, exact: pl.Series, typed: pl.Series, decimal: str | None) -> pl.Series:
    """A column as a CSV has it: what was typed as it is, numbers in full, and days without a time."""
    value = shown.cast(float, strict=False)
    numbers = exact.cast(str).zip_with((value != exact).fill_null(False), shown)
    numbers = numbers.str.replace(".", decimal or ".", literal=True)
    cells = numbers.zip_with(typed.is_null() & value.is_not_null(), shown)
    if cells.str.contains(" 00:00:00$").sum() == cells.str.contains(r" \d\d:\d\d:\d\d").sum():
        return cells.str.strip_suffix(" 00:00:00")
    return cells


def _sheet_name(book: ExcelReader, sheet: str | int | None) -> str:
    names = book.sheet_names
    if sheet is None and len(names) > 1:
        filled = [name for name in names if book.load_sheet(name, header_row=None, dtypes="string").height]
        if len(filled) > 1:
            raise InputError(
                "it has several sheets: {filled}.", "Choose one with {sheet:...}.", filled=listing(filled)
            )
        return (filled or names)[0]
    if str(sheet) in names:
        return str(sheet)
    position = "1" if sheet is None else str(sheet)
    if position.isdecimal() and 1 <= int(position) <= len(names):
        return names[int(position) - 1]
    raise InputError(
        "it has no sheet {given!r}.", "{sheet} can be {names}.", given=sheet, names=listing(names)
    )


def _checked(content: bytes) -> bytes:
    """The workbook with errors such as #DIV/0! as text, since the reader takes them for empty cells."""
    copy = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(content)) as book, zipfile.ZipFile(copy, "w") as changed:
        if is_mostly_empty(size := sum(part.file_size for part in book.infolist()), len(content)):
            raise InputError(
                "it unpacks to {size:,} bytes, far more than a table would.", "Save it as CSV.", size=size
            )
        for name in book.namelist():
            part = book.read(name)
            if "worksheets/" in name:
                _refuse_stray_cells(part)
                part = _ERROR_TYPE.sub(b' t="str"', part)
            changed.writestr(name, part)
    return copy.getvalue()


def _refuse_stray_cells(sheet: bytes) -> None:
    """The reader makes room for every cell up to the last, and aborts the process if there is none."""
    columns, height, count = set(), 0, 0
    for cell in _FILLED_CELL.finditer(sheet):
        columns.add(cell[1])
        height, count = max(height, int(cell[2])), count + 1
    last = max(columns, key=lambda letters: (len(letters), letters), default=b"")
    width = sum((letter - ord("A") + 1) * 26**place for place, letter in enumerate(reversed(last)))
    if is_mostly_empty(width * height, count):
        raise InputError(
            "a sheet has only {count:,} cells, but they reach out to {last}{height}.",
            "Delete the stray cells beyond the table, which may hold just a space.",
            count=count,
            last=last.decode(),
            height=height,
        )

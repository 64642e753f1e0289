"""Read one sheet of a spreadsheet as text cells, so that it follows the rules of text files."""

from __future__ import annotations

from itertools import islice
from typing import TYPE_CHECKING

from shrinkpath.io.layout import SAMPLE_ROWS, Layout, filled_width, settle_layout
from shrinkpath.io.names import listing
from shrinkpath.io.source import Source

if TYPE_CHECKING:
    import polars as pl


def read_sheet(
    source: Source, *, sheet: str | int | None, skip_rows: int, header: bool | None, decimal: str | None
) -> tuple[pl.DataFrame, Layout]:
    import fastexcel

    try:
        cells = _cells(source, sheet, decimal)
    except fastexcel.FastExcelError as error:
        cause = str(error).splitlines()[0]
        raise ValueError(f"it is a zip file or a damaged or locked workbook ({cause}).") from None
    rows = enumerate(([cell or "" for cell in row] for row in cells[skip_rows:].iter_rows()), skip_rows + 1)
    sample = list(islice((row for row in rows if filled_width(row[1])), SAMPLE_ROWS))
    layout = settle_layout(sample, header=header, decimal=decimal)
    return cells[layout.skip_lines :].rename(dict(zip(cells.columns, layout.names, strict=True))), layout


def _cells(source: Source, sheet: str | int | None, decimal: str | None) -> pl.DataFrame:
    import fastexcel
    import polars as pl

    with source.open() as stream:
        book = fastexcel.read_excel(stream.read())
    names = book.sheet_names
    if sheet is None:
        filled = [name for name in names if book.load_sheet(name, header_row=None, dtypes="string").height]
        if len(filled) > 1:
            raise ValueError(f"it has several sheets: {listing(filled)}. Choose one with --sheet.")
        name = (filled or names)[0]
    elif str(sheet) in names:
        name = str(sheet)
    elif str(sheet).isdecimal() and 1 <= int(sheet) <= len(names):
        name = names[int(sheet) - 1]
    else:
        raise ValueError(f"it has no sheet {sheet!r}. --sheet can be {listing(names)}.")
    text = book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string").to_polars()
    exact = book.load_sheet(name, header_row=None, skip_rows=0, dtypes="float").to_polars()
    columns = []
    for shown, value in zip(text, exact, strict=True):
        # Numbers read as text are rounded, so their digits come from the second reading.
        rounded = (shown.cast(pl.Float64, strict=False) != value).fill_null(False)
        cells = value.cast(pl.String).zip_with(rounded, shown)
        if decimal == ",":
            cells = cells.str.replace(".", ",", literal=True).zip_with(value.is_not_null(), cells)
        columns.append(cells)
    return pl.DataFrame(columns)

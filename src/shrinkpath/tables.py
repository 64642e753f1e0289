"""The public way to read a file as the command line does."""

from __future__ import annotations

import os
from collections.abc import Collection
from typing import TYPE_CHECKING

from shrinkpath.io.files import read_file, read_svmlight
from shrinkpath.io.reading import Codes, Reading, as_texts
from shrinkpath.io.scan import Scan, names_several
from shrinkpath.io.source import SourceLike

if TYPE_CHECKING:
    import polars as pl

__all__ = ["read_svmlight", "read_table"]


def read_table(
    source: SourceLike,
    *,
    separator: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    skip_rows: int = 0,
    header: bool | None = None,
    sheet: str | int | None = None,
    missing_values: Codes = None,
    index: str | Collection[str] = (),
    text: str | Collection[str] = (),
    numbers: Collection[str] | None = None,
) -> pl.DataFrame:
    """Read delimited or space-aligned text (gzipped or not), Parquet or a spreadsheet.

    `source` is a path, "-" for standard input, or a file open in binary mode; or, as for `scan`, a folder or
    a pattern. Parquet is returned as stored, but for a pandas index.
    Elsewhere cells are trimmed, and blank rows and a one-cell title above the header are passed over. Empty
    cells and NA, N/A, NaN and NULL are missing; among numbers, so are None, ?, . and -. A column of numbers
    with any other text in it is refused, as is a row of the wrong length. Dates stay text. Messages count
    lines from the top of the file, and rows from the first row of data, which is row 0.

    Parameters
    ----------
    separator
        One character, "tab", or "space" for any run of blanks. By default tab, semicolon, comma, bar or
        space, whichever the first lines use.
    decimal
        "." or ","; the other may then group thousands. By default, the one that the first rows need. Where
        nothing tells, 1,234 is refused, and so is 1.234 between semicolons or in a column with 987.
    encoding
        A Python codec name. The default is UTF-8, with or without a byte-order mark.
    skip_rows
        Lines above the table, blank ones included.
    header
        Whether the first row holds names. By default it does if it has no number, or is mostly words with
        one above a column of numbers. Columns without a name are called column_1, column_2, ... by position,
        and are left out if they are empty.
    sheet
        A sheet's name, or its position from 1. Needed when several sheets hold data.
    missing_values
        Further codes for missing, such as -200 or "refused", in any column. Numbers match by value.
    index
        Levels of a pandas index in Parquet to read as columns. The others are left out.
    text
        Columns that stay text whatever they hold: categories, groups and columns about to be dropped.
    numbers
        The only columns that are numbers; others not in `text` stay as spelt, even "NA". To predict, pass
        the encoding's `number_columns`, so that types never depend on which rows the file holds.
    """
    reading = Reading(
        separator=separator,
        decimal=decimal,
        encoding=encoding,
        skip_rows=skip_rows,
        header=header,
        sheet=sheet,
        text=set(as_texts(text)),
        numbers=None if numbers is None else set(numbers),
        missing_values=as_texts(missing_values),
        index=as_texts(index),
    )
    if isinstance(source, str | os.PathLike) and names_several(os.fspath(source)):
        return Scan.of([os.fspath(source)], reading).collect()
    return read_file(source, reading)

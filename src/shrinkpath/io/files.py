"""Read a whole file: settle its layout, split it into cells, then type them."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from shrinkpath.io.cells import refuse_totals, type_cells
from shrinkpath.io.delimited import TextFile
from shrinkpath.io.source import Source, SourceLike, naming_errors
from shrinkpath.io.workbook import read_sheet

if TYPE_CHECKING:
    import polars as pl

PANDAS_INDEX = "__index_level_0__"  # the row labels of a filtered frame, which are not data


def read_table(
    source: SourceLike,
    *,
    separator: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    skip_rows: int = 0,
    header: bool | None = None,
    sheet: str | int | None = None,
    text: Collection[str] = (),
    numbers: Collection[str] | None = None,
) -> pl.DataFrame:
    """Read delimited or space-aligned text (gzipped or not), Parquet or a spreadsheet.

    `source` is a path, "-" for standard input, or a file open in binary mode. Parquet is returned as stored.
    Elsewhere cells are trimmed, and blank rows and a one-cell title above the header are passed over. Empty
    cells and NA, N/A, NaN and NULL are missing; among numbers, so are None, ?, . and -. A column of numbers
    with any other text in it is refused, as is a row of the wrong length. Dates stay text. Messages count
    lines from the top of the file, and rows from the first row of data.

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
    text
        Columns that stay text whatever they hold: categories, groups and columns about to be dropped.
    numbers
        The only columns that are numbers; others not in `text` stay as spelt, even "NA". To predict, pass
        the encoding's `number_columns`, so that types never depend on which rows the file holds.
    """
    check_layout_options(decimal, skip_rows)
    with naming_errors(source):
        opened = Source.of(source)
        if opened.format == "parquet":
            frame = _read_parquet(opened)
        else:
            if opened.format == "workbook":
                frame, layout = read_sheet(
                    opened, sheet=sheet, skip_rows=skip_rows, header=header, decimal=decimal
                )
            else:
                file = TextFile.settle(
                    opened,
                    separator=separator,
                    decimal=decimal,
                    encoding=encoding,
                    skip_rows=skip_rows,
                    header=header,
                )
                layout = file.layout
                frame = file.read(set(text) if numbers is None else set(layout.names) - set(numbers))
            frame = type_cells(frame, layout, text=text, numbers=numbers)
            if frame.height and numbers is None:
                frame = frame.drop(name for name in layout.unnamed if frame[name].is_null().all())
        if not frame.height:
            raise ValueError("it has column names but no rows of data.")
        if opened.format != "parquet":
            refuse_totals(frame)
        return frame


def check_layout_options(decimal: str | None, skip_rows: int) -> None:
    if decimal not in (None, ".", ","):
        raise ValueError(f"--decimal must be '.' or ',', not {decimal!r}.")
    if skip_rows < 0:
        raise ValueError(f"--skip-rows must be 0 or more, not {skip_rows}.")


def read_svmlight(source: SourceLike, *, n_features: int | None = None) -> tuple[Any, NDArray[np.float64]]:
    """Read an svmlight (LIBSVM) file, gzipped or not, as a SciPy CSR array and its targets.

    Index j is always column j, so a file that counts from 1 has an empty column 0. Guessing the base would
    shift every column of a file to predict on that happens to lack index 0. To predict, pass the model's
    `n_features`: the result has that width, and later indices, which the model never saw, are left out.
    """
    from scipy.sparse import csr_array
    from sklearn.datasets import load_svmlight_file

    with naming_errors(source), Source.of(source).open() as stream:
        try:
            matrix, y = load_svmlight_file(stream, zero_based=True)
        except (ValueError, OverflowError) as error:
            raise ValueError(f"each line must read 'target index:value index:value ...' ({error}).") from None
        if not len(y):
            raise ValueError("it has no rows.")
    X = csr_array(matrix)
    if n_features is not None:
        X.resize((X.shape[0], n_features))
    return X, y


@contextmanager
def reading_parquet() -> Iterator[None]:
    import polars as pl

    try:
        yield
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        raise ValueError(f"the Parquet file is damaged or cut short ({error}).") from None


def _read_parquet(source: Source) -> pl.DataFrame:
    import polars as pl

    with reading_parquet():
        return pl.read_parquet(source.content, glob=False).drop(PANDAS_INDEX, strict=False)

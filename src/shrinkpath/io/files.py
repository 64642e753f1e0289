"""Read a whole file: settle its layout, split it into cells, then type them."""

from __future__ import annotations

import json
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from shrinkpath.errors import InputError
from shrinkpath.io.cells import refuse_totals, type_cells, without_codes
from shrinkpath.io.delimited import TextFile
from shrinkpath.io.reading import Reading
from shrinkpath.io.source import Source, SourceLike, is_mostly_empty, naming_errors
from shrinkpath.io.workbook import read_sheet

if TYPE_CHECKING:
    import polars as pl

_HASHED_COLUMNS = 2**20 + 1  # what feature hashing commonly gives, counted from 1


def read_file(source: SourceLike, reading: Reading) -> pl.DataFrame:
    with naming_errors(source):
        opened = Source.of(source)
        if opened.format == "parquet":
            with reading_parquet():
                frame = without_codes(scan_parquet(opened, reading).collect(), reading)
        else:
            frame = _read_cells(opened, reading)
        if not frame.height:
            raise InputError("it has column names but no rows of data.")
        return frame


def _read_cells(source: Source, reading: Reading) -> pl.DataFrame:
    if source.format == "workbook":
        frame, layout = read_sheet(source, reading)
    else:
        file = TextFile.settle(source, reading)
        frame, layout = file.read(reading), file.layout
    frame = type_cells(frame.drop(reading.unwanted(layout.labels)), reading, layout.decimal)
    refuse_totals(frame)
    return frame.drop(layout.unused(frame)) if reading.numbers is None else frame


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
            raise InputError(
                "each line must read 'target index:value index:value ...' ({reason}).", reason=str(error)
            ) from None
        if not len(y):
            raise InputError("it has no rows.")
        if n_features is None and is_mostly_empty(matrix.shape[1], matrix.nnz, _HASHED_COLUMNS):
            raise InputError(
                "it has only {count:,} values, but index {last:,} asks for that many columns.",
                "Number the features without gaps.",
                count=matrix.nnz,
                last=matrix.shape[1] - 1,
            )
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
        raise InputError("the Parquet file is damaged or cut short ({reason}).", reason=str(error)) from None


def scan_parquet(source: Source, reading: Reading) -> pl.LazyFrame:
    """The file without the columns in which pandas stored its index."""
    import polars as pl

    pandas = json.loads(pl.read_parquet_metadata(source.content).get("pandas", "{}"))
    whole = pl.scan_parquet(source.content, glob=False, hive_partitioning=False)
    unnamed = pl.selectors.matches("^__(index_level_[0-9]+|null_dask_index)__$")
    named = [level for level in pandas.get("index_columns", []) if isinstance(level, str)]
    return whole.drop(reading.unwanted(named), strict=False).drop(unnamed)

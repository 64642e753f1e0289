"""One view of pandas, Polars and Arrow frames, and the ways to get NumPy arrays out of it."""

from __future__ import annotations

import sys
import unicodedata
from collections.abc import Hashable, Iterable, Sequence
from datetime import date, time, timedelta
from decimal import Decimal
from numbers import Real
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from numpy.typing import NDArray

from shrinkpath.errors import InputError
from shrinkpath.io.names import require_distinct, require_names

if TYPE_CHECKING:
    import narwhals as nw

Kind = Literal["number", "text", "category", "date", "other"]

_FRAME_TYPES = (
    ("pandas", "DataFrame"),
    ("polars", "DataFrame"),
    ("polars", "LazyFrame"),
    ("pyarrow", "Table"),
    ("pyarrow", "RecordBatch"),
    ("narwhals", "DataFrame"),
)
_PANDAS_KINDS: dict[str, Kind] = {"Period": "date", "Interval": "category"}  # types that only it has


def is_frame(x: object) -> bool:
    """Whether x is a pandas, Polars or Arrow table. A library that is not loaded cannot have made it."""
    return any(isinstance(x, getattr(sys.modules.get(module), name, ())) for module, name in _FRAME_TYPES)


def as_frame(frame: Any) -> nw.DataFrame[Any]:
    """The frame in narwhals, with distinct text names."""
    import narwhals as nw

    if not is_frame(frame):
        raise InputError("Expected a pandas, Polars or Arrow table, not {name}.", name=type(frame).__name__)
    if isinstance(frame, nw.DataFrame) and set(map(type, frame.columns)) == {str}:
        return frame
    native = nw.to_native(frame, pass_through=True)
    if nw.dependencies.is_polars_lazyframe(native):
        raise InputError(
            "The data is a lazy frame.", "Call its collect() first, or stream files with shrinkpath.scan."
        )
    if nw.dependencies.is_pandas_dataframe(native):
        names = list(map(str, native.columns.tolist()))
        require_distinct(names)
        native = native.copy(deep=False)
        native.columns = sys.modules["pandas"].Index(names, dtype=object)  # the fastest kind to go through
    elif hasattr(native, "column_names"):  # Arrow
        require_distinct(native.column_names)
        native = sys.modules["pyarrow"].table(native)
    table: nw.DataFrame[Any] = nw.from_native(native, eager_only=True)
    return table


def column_names(frame: Any) -> list[str]:
    """The names as text, which is how they are matched everywhere: pandas's column 0 is "0"."""
    return as_frame(frame).columns


def column_kinds(frame: nw.DataFrame[Any]) -> dict[str, Kind]:
    names, types = frame.columns, _storage_types(frame)
    samples = dict(zip(types, names, strict=True))
    numeric = {storage for storage, name in samples.items() if frame.get_column(name).dtype.is_numeric()}
    if len(numeric) == len(samples):
        return dict.fromkeys(names, "number")
    columns = zip(names, types, strict=True)
    return {
        name: "number" if storage in numeric else _kind(frame.get_column(name)) for name, storage in columns
    }


def _storage_types(frame: nw.DataFrame[Any]) -> list[Hashable]:
    """Each column's type in the frame's own library. Translating them all is slow for a wide frame."""
    native = frame.to_native()
    if frame.implementation.is_pandas():
        return list(native.dtypes.tolist())
    return list(map(type, native.dtypes) if frame.implementation.is_polars() else native.schema.types)


def _kind(column: nw.Series[Any]) -> Kind:
    import narwhals as nw

    column = _plain(column)
    dtype = column.dtype
    if dtype.is_numeric():
        return "number"
    if dtype in (nw.Boolean, nw.Categorical, nw.Enum):
        return "category"
    if dtype.is_temporal():
        return "date"
    native = column.to_native()
    if native.dtype == object if column.implementation.is_pandas() else dtype == nw.Object:
        cells = native.to_numpy()
        return _kind_of_objects(set(map(type, cells[~missing_rows(cells)])))
    if dtype in (nw.String, nw.Binary):
        return "text"
    if column.implementation.is_pandas():
        return _PANDAS_KINDS.get(native.dtype.type.__name__, "other" if native.count() else "number")
    return "number" if column.null_count() == len(column) else "other"


def _kind_of_objects(types: set[type]) -> Kind:
    if bool not in types and all(issubclass(own, Real | Decimal) for own in types):
        return "number"
    if all(issubclass(own, date | time | timedelta) or own.__name__ == "Period" for own in types):
        return "date"
    return "text"


def _plain(column: nw.Series[Any]) -> nw.Series[Any]:
    """The same values, in an ordinary type if theirs only packs them: sparse, byte-swapped or run-length."""
    import narwhals as nw

    if column.dtype != nw.Unknown or column.implementation.is_polars():
        return column
    native = column.to_native()
    if not column.implementation.is_pandas() or hasattr(native.dtype, "pyarrow_dtype"):
        pa = sys.modules["pyarrow"]
        cells = (pa.array(native) if column.implementation.is_pandas() else native).to_pylist()
        native = pa.chunked_array([pa.array(cells)])
    elif hasattr(native, "sparse"):
        native = native.sparse.to_dense()
    elif native.dtype.kind in "fiu":
        native = native.astype(np.float64 if native.dtype.kind == "f" else np.int64)
    plain: nw.Series[Any] = nw.from_native(native, series_only=True)
    return plain.alias(column.name)


def sparse_share(frame: nw.DataFrame[Any]) -> float:
    """The share of the cells that pandas's sparse columns do not store."""
    if not (frame.implementation.is_pandas() and len(frame)):
        return 0.0
    native, sparse_type = frame.to_native(), sys.modules["pandas"].SparseDtype
    names = [name for name, dtype in native.dtypes.items() if isinstance(dtype, sparse_type)]
    return float(sum(1 - native[name].array.density for name in names) / native.shape[1])


def distinct_values(column: nw.Series[Any]) -> tuple[NDArray[np.intp], list[Any]]:
    """Each row's position in a list of values, whose last is None. A float32 keeps its type."""
    import narwhals as nw

    column = _plain(column)
    if column.implementation.is_pandas():
        try:
            codes, found = column.to_native().factorize()
        except TypeError:
            raise InputError(
                "Column {column!r} holds lists or the like.", "Drop it.", column=column.name
            ) from None
        codes, values = np.where(codes < 0, len(found), codes), list(found)
        is_float = bool(values) and isinstance(values[0], float | np.floating)
        is_narrow = is_float and np.asarray(found).dtype in (np.float16, np.float32)
    elif column.dtype == nw.Object:
        return np.arange(len(column)), [*column.to_list(), None]
    else:
        import polars as pl

        series = column.to_polars().alias("")  # Polars takes a name such as ^a$ for a pattern
        series = (
            series.cast(pl.String) if series.dtype in (pl.Categorical, pl.Enum, pl.Date, pl.Null) else series
        )
        is_narrow = series.dtype.is_float() and series.dtype != pl.Float64
        found = series.drop_nulls().unique()
        if series.dtype == pl.String:  # several times faster than a search
            positions = series.cast(pl.Enum(found)).to_physical()
        else:
            found = found.sort()
            positions = found.search_sorted(series).set(series.is_null(), None)
        codes, values = positions.cast(pl.Int64).fill_null(len(found)).to_numpy(), found.to_list()
    return codes, [*(map(np.float32, values) if is_narrow else values), None]


def to_floats(column: nw.Series[Any]) -> NDArray[np.float64]:
    """A column of numbers, with NaN where they are missing."""
    import narwhals as nw

    column = _plain(column)
    if column.implementation.is_pandas():
        return np.asarray(column.to_native().to_numpy(dtype=np.float64, na_value=np.nan))
    if column.dtype == nw.Object:
        return np.asarray(column.to_native().to_numpy(), np.float64)
    if not (column.dtype.is_integer() or column.dtype.is_float()):
        column = column.cast(nw.Float64)
    return np.asarray(column.to_polars().cast(float).to_numpy())


def to_matrix(frame: nw.DataFrame[Any], names: Sequence[str]) -> NDArray[np.float64] | None:
    """Columns as one array: a view of the frame where its storage allows, else one copy.

    None unless all of them are stored as numbers.
    """
    import narwhals as nw

    if (columns := frame.columns) != list(names):
        position = {name: index for index, name in enumerate(columns)}
        frame = frame[:, [position[name] for name in names]]
    samples = dict(zip(_storage_types(frame), names, strict=True))
    dtypes = {frame.get_column(name).dtype for name in samples.values()}
    if not all(dtype.is_numeric() for dtype in dtypes):
        return None
    native = frame.to_native()
    if frame.implementation.is_pandas():
        return np.asarray(native.to_numpy(dtype=np.float64, na_value=np.nan))
    if frame.implementation.is_polars() and dtypes - {nw.Int64(), nw.Int32()} == {nw.Float64()}:
        return np.asarray(native.to_numpy())
    matrix = np.empty(frame.shape, order="F")
    for index, column in enumerate(frame.iter_columns()):
        matrix[:, index] = to_floats(column)
    return matrix


def take_columns(frame: Any, names: Iterable[Hashable]) -> tuple[list[NDArray[Any]], Any]:
    """The named columns as arrays, and the frame without them, in its own library.

    Numbers keep their type, or become float64 with NaN where some are missing. Text is trimmed and comes as
    objects, with None where it is missing or blank. A misspelt name gets a suggestion.
    """
    table = as_frame(frame)
    wanted = [str(name) for name in names]
    require_names(wanted, table.columns)
    arrays, distinct = [_to_array(table.get_column(name)) for name in wanted], list(dict.fromkeys(wanted))
    if table.implementation.is_polars():  # its own drop plans a query over every column
        rest = table.to_native().clone()
        for name in distinct:
            rest.drop_in_place(name)
        return arrays, rest
    return arrays, (table.drop(distinct) if distinct else table).to_native()


def take_rows(frame: Any, marked: NDArray[np.bool_]) -> nw.DataFrame[Any]:
    return as_frame(frame)[np.flatnonzero(marked)]


def missing_rows(values: NDArray[Any]) -> NDArray[np.bool_]:
    """The mask of the rows that lack a value, for an array from `take_columns` or several side by side."""
    if values.dtype != object:
        missing = values != values  # NaN and NaT
    elif "pandas" in sys.modules:  # its NA refuses to be compared
        missing = sys.modules["pandas"].isna(values)
    else:
        missing = (values != values) | np.equal(values, np.array(None))
    return np.asarray(missing.any(axis=tuple(range(1, values.ndim))))


def _trimmed(cell: str) -> str | None:
    return unicodedata.normalize("NFC", cell.strip()) or None


def _to_array(column: nw.Series[Any]) -> NDArray[Any]:
    import narwhals as nw

    column = _plain(column)
    if _kind(column) == "number" and (column.null_count() or not column.dtype.is_integer()):
        return to_floats(column)
    if column.dtype in (nw.Int128, nw.UInt128):  # as labels, they must not be rounded
        return np.array(column.to_list())
    # Arrow's own conversion fills the gaps of a dictionary column with one of its values.
    is_dictionary = column.implementation.is_pyarrow() and column.dtype == nw.Categorical
    values = column.to_polars().to_numpy() if is_dictionary else column.to_numpy()
    if values.dtype.kind not in "OU":
        return values
    nulls = column.is_null().to_numpy()
    cells = (_trimmed(cell) if isinstance(cell, str) else cell for cell in values.tolist())
    values = np.fromiter(cells, object, len(values))
    values[nulls] = None
    return values

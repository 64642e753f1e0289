"""One view of pandas, Polars and Arrow frames, and the ways to get NumPy arrays out of it."""

from __future__ import annotations

import sys
import unicodedata
from collections.abc import Hashable, Iterable, Sequence
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from numpy.typing import NDArray

from .names import require_distinct, require_names

if TYPE_CHECKING:
    import narwhals as nw

Kind = Literal["number", "text", "category", "date", "other"]

_FRAME_TYPES = (
    ("pandas", "DataFrame"),
    ("polars", "DataFrame"),
    ("polars", "LazyFrame"),
    ("pyarrow", "Table"),
    ("narwhals", "DataFrame"),
)
# What pandas finds in a column of Python objects; anything else is treated as text.
_OBJECT_KINDS: dict[str, Kind] = {
    **dict.fromkeys(("integer", "floating", "mixed-integer-float", "decimal", "empty"), "number"),
    **dict.fromkeys(("date", "datetime", "time", "timedelta", "period"), "date"),
}


def is_frame(x: object) -> bool:
    """Whether x is a pandas, Polars or Arrow table. A library that is not loaded cannot have made it."""
    return any(isinstance(x, getattr(sys.modules.get(module), name, ())) for module, name in _FRAME_TYPES)


def as_frame(frame: Any) -> nw.DataFrame[Any]:
    """The frame in narwhals, with distinct text names."""
    import narwhals as nw

    if not is_frame(frame):
        raise ValueError(f"Expected a pandas, Polars or Arrow table, not {type(frame).__name__}.")
    native = nw.to_native(frame, pass_through=True)
    if nw.dependencies.is_polars_lazyframe(native):
        raise ValueError("The data is a lazy frame. Call its collect() first.")
    if nw.dependencies.is_pandas_dataframe(native):
        labels = native.columns.tolist()
        names = [str(label) for label in labels]
        require_distinct(names)
        if names != labels:
            native = native.set_axis(names, axis=1)
    table: nw.DataFrame[Any] = nw.from_native(native, eager_only=True)
    return table


def column_names(frame: Any) -> list[str]:
    """The names as text, which is how they are matched everywhere: pandas's column 0 is "0"."""
    return as_frame(frame).columns


def column_kinds(frame: nw.DataFrame[Any]) -> dict[str, Kind]:
    import narwhals as nw

    def kind(name: str, dtype: nw.dtypes.DType) -> Kind:
        if dtype.is_numeric():
            return "number"
        if dtype in (nw.Boolean, nw.Categorical, nw.Enum):
            return "category"
        if dtype.is_temporal():
            return "date"
        column = frame.get_column(name)
        if column.implementation.is_pandas() and column.to_native().dtype == object:
            found = sys.modules["pandas"].api.types.infer_dtype(column.to_native().dropna())
            return _OBJECT_KINDS.get(found, "text")
        if dtype == nw.String:
            return "text"
        return "number" if column.null_count() == len(column) else "other"

    return {name: kind(name, dtype) for name, dtype in frame.schema.items()}


def to_floats(column: nw.Series[Any]) -> NDArray[np.float64]:
    """A column of numbers, with NaN where they are missing."""
    import narwhals as nw

    if column.implementation.is_pandas():
        return np.asarray(column.to_native().to_numpy(dtype=np.float64, na_value=np.nan))
    if not (column.dtype.is_integer() or column.dtype.is_float()):
        column = column.cast(nw.Float64)
    return np.asarray(column.to_polars().cast(float).to_numpy())


def to_matrix(frame: nw.DataFrame[Any], names: Sequence[str]) -> NDArray[np.float64]:
    """Columns of numbers as one array: a view of the frame where its storage allows, else one copy."""
    import narwhals as nw

    if frame.columns != list(names):
        position = {name: index for index, name in enumerate(frame.columns)}
        frame = frame[:, [position[name] for name in names]]
    dtypes = set(frame.schema.values())
    if frame.implementation.is_pandas() and all(dtype.is_numeric() for dtype in dtypes):
        return np.asarray(frame.to_native().to_numpy(dtype=np.float64, na_value=np.nan))
    if frame.implementation.is_polars() and dtypes - {nw.Int64(), nw.Int32()} == {nw.Float64()}:
        return frame.to_numpy()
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
    distinct = list(dict.fromkeys(wanted))
    kinds = column_kinds(table.select(distinct)) if distinct else {}
    arrays = [_to_array(table.get_column(name), kinds[name]) for name in wanted]
    return arrays, table.drop(distinct).to_native()


def take_rows(frame: Any, marked: NDArray[np.bool_]) -> Any:
    """The marked rows, in the frame's own library."""
    return as_frame(frame)[np.flatnonzero(marked)].to_native()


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


def _to_array(column: nw.Series[Any], kind: Kind) -> NDArray[Any]:
    if kind == "number" and (column.null_count() or not column.dtype.is_integer()):
        return to_floats(column)
    values = column.to_numpy()
    if values.dtype.kind not in "OU":
        return values
    nulls = column.is_null().to_numpy()
    cells = (_trimmed(cell) if isinstance(cell, str) else cell for cell in values.tolist())
    values = np.fromiter(cells, object, len(values))
    values[nulls] = None
    return values

"""Cox's strata as labels that do not depend on the library that held them."""

import datetime
from typing import Any

import numpy as np

from shrinkpath import checks
from shrinkpath.arrays import Array
from shrinkpath.io.frames import column_names, is_frame, missing_rows, take_columns


def stratum_labels(strata: Any) -> Array:
    """A label per row, from one column or several. Several give tuples, and dates and durations text."""
    if is_frame(strata):
        columns = take_columns(strata, column_names(strata))[0]
    elif checks.holds_columns(strata):
        columns = list(map(checks.as_values, strata))
    else:
        values = np.array(strata, object) if _holds_rows(strata) else np.atleast_1d(checks.as_values(strata))
        columns = list(values.T) if values.ndim == 2 else [values]
    checks.require_equal_lengths(columns, "strata")
    columns = list(map(_times_as_text, columns))
    if len(columns) == 1:
        return columns[0]
    labels = np.fromiter(zip(*(column.tolist() for column in columns), strict=True), object)
    labels[np.any(list(map(missing_rows, columns)), axis=0)] = None
    return labels


def _holds_rows(strata: Any) -> bool:
    """NumPy would make text of the numbers in such rows."""
    return isinstance(strata, list | tuple) and any(isinstance(row, list | tuple) for row in strata[:1])


def _times_as_text(column: Array) -> Array:
    if column.dtype.kind in "Mm":
        column = column.astype(f"{column.dtype.kind}8[us]").astype(object)
    if column.dtype != object:
        return column
    texts = np.fromiter(map(_time_as_text, column), object, len(column))
    return np.where(missing_rows(column), np.array(None), texts)


def _time_as_text(value: Any) -> Any:
    if isinstance(value, datetime.timedelta):
        return f"{value / datetime.timedelta(days=1):.15g} days"
    if isinstance(value, datetime.datetime) and value.tzinfo is not None:
        value = value.astimezone(datetime.UTC).replace(tzinfo=None)
    return value.isoformat().removesuffix("T00:00:00") if isinstance(value, datetime.date) else value

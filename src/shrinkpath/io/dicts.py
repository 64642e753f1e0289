"""New rows that come as a dict: one row of values, or a list for each column."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from shrinkpath.errors import InputError
from shrinkpath.io.frames import missing_rows
from shrinkpath.io.names import require_distinct, require_names


def is_dict(X: Any) -> bool:
    return isinstance(X, Mapping) and not hasattr(X, "nnz")  # SciPy's dok arrays are dicts too


def frame_of(given: Mapping[Any, Any], only: Sequence[str] = ()) -> Any:
    """A Polars frame, of `only` those columns if any are named. A single value serves every row."""
    import polars as pl

    require_distinct(map(str, given))
    cells = {str(name): values for name, values in given.items()}
    require_names(only, cells, "the dict")
    columns = [_column(name, cells[name]) for name in only or cells]
    lists = [column for column in columns if _is_list(cells[column.name])]
    n_rows = len(lists[0]) if lists else 1
    for column in lists:
        if len(column) != n_rows:
            raise InputError(
                "The dict's {column!r} has length {length}, and its {first!r} has length {n_rows}.",
                "Give each column one value per row.",
                column=column.name,
                length=len(column),
                first=lists[0].name,
                n_rows=n_rows,
            )
    return pl.DataFrame([own if len(own) == n_rows else own.new_from_index(0, n_rows) for own in columns])


def _is_list(values: Any) -> bool:
    is_array = getattr(values, "shape", ()) != ()
    return is_array or (isinstance(values, Sequence) and not isinstance(values, str | bytes))


def _column(name: str, values: Any) -> Any:
    import polars as pl

    if isinstance(values, pl.Series):
        return values.alias(name)
    if hasattr(values, "dtype") and (array := np.atleast_1d(values)).dtype.kind in "fiubU":
        return pl.Series(name, array)
    cells = np.fromiter(values if _is_list(values) else [values], object)
    cells[missing_rows(cells)] = None
    is_mixed = len(set(map(type, cells)) - {type(None)}) > 1  # which Polars would convert to the first's type
    is_plain = not is_mixed and not any(isinstance(cell, np.generic | Mapping | list) for cell in cells)
    return pl.Series(name, cells.tolist(), None if is_plain else pl.Object)

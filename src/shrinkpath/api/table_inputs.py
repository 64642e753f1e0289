"""A data frame, and the arguments that name its columns, as arrays."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from shrinkpath import checks
from shrinkpath.arrays import Array
from shrinkpath.checks import as_values
from shrinkpath.data import Matrix, as_matrix
from shrinkpath.data.deferred import Deferred, Loader
from shrinkpath.features.encoding import Encoding
from shrinkpath.features.strata import stratum_labels
from shrinkpath.io.frames import as_frame, column_names, is_frame, missing_rows, take_columns, take_rows
from shrinkpath.io.names import require_names
from shrinkpath.results.schema import Encoder, Schema, require_same_order

_WORTH_DEFERRING = 2**21  # values


@dataclass(eq=False)
class Table:
    """The rows in use, which `present` marks among the user's if there were others."""

    X: Any
    y: Any
    per_row: dict[str, Any]  # sample_weight, offset, strata and groups
    encoding: Encoding | None = None
    targets: tuple[str, ...] = ()
    present: Array | None = None
    n_without_target: int = 0

    def row_number(self, position: int) -> int:
        return position if self.present is None else int(np.flatnonzero(self.present)[position])


def read_array(X: Any, y: Any, per_row: dict[str, Any], categorical: Any) -> Table:
    for name, value in {"y": y, **per_row}.items():
        if isinstance(value, str):
            raise ValueError(f"{name}={value!r} names a column, but X is not a data frame. Give its values.")
    if categorical is not None and np.size(categorical):
        raise ValueError("categorical names columns, but X is not a data frame. Pass it as one.")
    return Table(X, _values(y) if is_frame(y) else y, per_row, None, _own_names(y))


def read_table(X: Any, y: Any, per_row: dict[str, Any], categorical: Any, others: Sequence[str]) -> Table:
    """Data in memory, without the rows that lack a target or a weight.

    `others` are columns that have been read already, and are no predictors.
    """
    if isinstance(X, np.ndarray) or not is_frame(X):
        table = weighted_rows(read_array(X, y, per_row, categorical))
    else:
        table = split_frame(X, y, per_row)
        if table.present is not None and not table.present.any():
            names = "".join(f" {name!r}" for name in table.targets)
            raise ValueError(f"The target{names} is missing in every row.")
        if others := [name for name in others if name in table.X.columns]:
            table.X = table.X.drop(others)
        table = weighted_rows(table)
    return table


def weighted_rows(table: Table) -> Table:
    """The table without its rows of weight 0, so that nothing else in them is checked or learned from."""
    if table.per_row["sample_weight"] is None:
        return table
    weights = checks.floats(table.per_row["sample_weight"], "sample_weight")
    if weights.all():
        return table
    y, X = np.atleast_1d(as_values(table.y)), table.X
    if X is not None and not is_frame(X):
        X = X.tocsr() if hasattr(X, "tocsr") else np.atleast_1d(X)
        require_length(y, "y", X.shape[0])
    weights = np.full(len(y), weights) if weights.ndim == 0 else weights
    has_weight = checks.one_per_row(weights, "sample_weight") != 0
    require_length(has_weight, "sample_weight", len(y))
    return _narrowed(replace(table, X=X, y=y), has_weight)


def _narrowed(table: Table, marked: Array) -> Table:
    """The table's marked rows. Groups keep a label for each of the user's rows."""
    present = np.ones(len(marked), bool) if table.present is None else table.present.copy()
    present[present.copy()] = marked
    X, per_row = table.X, dict(table.per_row)
    if is_frame(X):
        X = take_rows(X, marked) if X.columns else X
    elif X is not None:
        X = X[np.flatnonzero(marked)]
    for name, values in per_row.items():
        if values is None or np.ndim(values) == 0:
            continue
        values = as_values(values)
        require_length(values, name, len(present if name == "groups" else marked))
        if name == "groups":  # splitters see every row, so one that is left out may borrow a group
            borrows = missing_rows(values) & ~present
            per_row[name] = values[np.where(borrows, present.argmax(), np.arange(len(values)))]
        else:
            per_row[name] = values[marked]
    return replace(table, X=X, y=table.y[marked], per_row=per_row, present=present)


def survival_target(X: Any, y: Any) -> Any:
    """A pair of columns, or a structured array such as scikit-survival's, as two columns. Else y itself."""
    if isinstance(y, np.ndarray) and y.dtype.names:
        columns = sorted((y[name] for name in y.dtype.names), key=lambda column: column.dtype == bool)
    elif checks.holds_columns(y):
        for column in y:
            require_same_order(X, column, "y")
            if is_frame(X) and len(column) == len(as_frame(X)):
                _refuse_own_target(X, _own_names(column), as_values(column))
        columns = list(map(as_values, y))
    else:
        return y
    checks.require_equal_lengths(columns, "y")
    return _side_by_side(columns)


def read_strata(X: Any, strata: Any) -> tuple[Any, tuple[str, ...]]:
    """A label per row, and the names of the columns of X that they came from, if any."""
    if is_frame(X) and (names := named_targets(strata, column_names(X), len(as_frame(X)))):
        return stratum_labels(tuple(take_columns(X, names)[0])), names
    if isinstance(strata, str):
        return strata, ()  # for `read_array` to refuse
    for column in strata if checks.holds_columns(strata) else [strata]:
        require_same_order(X, column, "strata")
    return stratum_labels(strata), ()


def as_names(given: Any) -> list[str]:
    return [] if given is None else [str(given)] if np.isscalar(given) else list(map(str, given))


def split_frame(frame: Any, y: Any, per_row: dict[str, Any]) -> Table:
    """Columns that an argument names are not predictors. Groups keep a label for each of the user's rows."""
    for name, values in {"y": y, **per_row}.items():
        require_same_order(frame, values, name)
    frame = as_frame(frame)
    columns, n = frame.columns, len(frame)
    named = {name: value for name, value in per_row.items() if isinstance(value, str)}
    targets = named_targets(y, columns, n)
    arrays, predictors = take_columns(frame, [*named.values(), *targets])
    predictors = as_frame(predictors)
    per_row = per_row | dict(zip(named, arrays, strict=False))
    if targets:
        y = _side_by_side(arrays[len(named) :])
    else:
        targets = _own_names(y)
        y = _values(y)
        require_length(np.atleast_1d(y), "y", n)
        _refuse_own_target(predictors, targets, y)

    missing = missing_rows(y)
    table = Table(predictors, y, per_row, None, targets, None, int(missing.sum()))
    return _narrowed(table, ~missing) if missing.any() else table


def as_features(X: Any, encoder: Encoder | None) -> Matrix:
    """Polars keeps each column apart, so a tall frame of numbers is copied only if the fit needs that."""
    if isinstance(encoder, Encoding) and X.implementation.is_polars():
        (n, p), frame = X.shape, X.to_native()
        is_tall = n * p > _WORTH_DEFERRING and n > 20 * p and encoder.number_columns == tuple(frame.columns)
        if is_tall and all(dtype.is_float() or dtype.is_integer() for dtype in set(frame.dtypes)):
            return Deferred(Loader(lambda rows: encoder.transform(frame[rows]), (n, p)))
    return as_matrix(encoder.transform(X) if encoder else X)


def target_values(X: Any, y: Any) -> Array:
    """y as an array, whether it holds values or names columns of X."""
    if is_frame(X) and (names := named_targets(y, column_names(X), len(X))):
        return _side_by_side(take_columns(X, names)[0])
    require_same_order(X, y, "y")
    return _values(y)


def _values(y: Any) -> Array:
    """A frame's library would make one type of all its columns, and so lose the unit of a duration."""
    if is_frame(y) and any(dtype.is_temporal() for dtype in as_frame(y).schema.dtypes()):
        return _side_by_side(take_columns(y, column_names(y))[0])
    return as_values(y)


def require_length(array: Array, name: str, n_rows: int) -> None:
    if len(array) != n_rows:
        raise ValueError(f"{name} has {len(array)} rows, but X has {n_rows}.")


def named_targets(y: Any, columns: list[str], n_rows: int) -> tuple[str, ...]:
    """The columns that y names; none if it holds values, such as a class label for each row."""
    if isinstance(y, str | int | np.integer):
        return (str(y),)
    is_list = isinstance(y, list | tuple) or hasattr(y, "get_loc")  # a slice of pandas's columns is one too
    if not (is_list and all(isinstance(item, str) for item in y) and len(set(y)) == len(y)):
        return ()
    return tuple(y) if len(y) != n_rows or set(y) <= set(columns) else ()


def _own_names(y: Any) -> tuple[str, ...]:
    if isinstance(y, np.ndarray):
        return ()
    if is_frame(y):
        return tuple(column_names(y))
    name = getattr(y, "name", None)
    return (name,) if name and isinstance(name, str) else ()


def _side_by_side(arrays: list[Array]) -> Array:
    if len(arrays) == 1:
        return arrays[0]
    arrays = [checks.in_days(array, "y") for array in arrays]
    are_numbers = all(array.dtype.kind in "fiub" for array in arrays)
    return np.column_stack(arrays if are_numbers else [array.astype(object) for array in arrays])


def _refuse_own_target(predictors: Any, targets: tuple[str, ...], y: Array) -> None:
    columns = set(column_names(predictors)) if targets else set()
    for position, name in enumerate(targets):
        if name in columns:
            given, [own] = y.reshape(len(y), -1)[:, position], take_columns(predictors, [name])[0]
            known = ~missing_rows(given)
            if np.array_equal(given[known], own[known]):
                raise ValueError(
                    f"X still holds the target, {name!r}, which would predict itself. "
                    "Drop it from X, or give y as the column's name."
                )


def by_feature(given: dict[str, Any], schema: Schema) -> dict[str, Any]:
    """`penalty_factor` and `bounds` with one value per feature, where they came by name or by column."""
    encoding = schema.encoder if isinstance(schema.encoder, Encoding) else None

    def spread(values: Any, default: float, argument: str) -> Any:
        if _is_by_name(values):
            values = {name: default if value is None else value for name, value in values.items()}
        elif encoding and np.shape(values) == (len(encoding.columns),) != (schema.n_features,):
            values = dict(zip(encoding.columns, values, strict=True))
        else:
            return values
        return (encoding or Encoding.from_levels(schema.feature_names, {})).spread(values, default, argument)

    bounds = given.get("bounds")
    if _is_by_name(bounds):
        pairs = dict(given["bounds"].items())
        for name, pair in pairs.items():
            if not isinstance(pair, tuple | list | np.ndarray) or len(pair) != 2:
                raise ValueError(f"bounds[{name!r}] must be a pair (lower, upper), not {pair!r}.")
        bounds = [{name: pair[side] for name, pair in pairs.items()} for side in (0, 1)]
    if isinstance(bounds, tuple | list | np.ndarray) and len(bounds) == 2:
        bounds = spread(bounds[0], -np.inf, "bounds"), spread(bounds[1], np.inf, "bounds")
    return {"bounds": bounds, "penalty_factor": spread(given.get("penalty_factor"), 1.0, "penalty_factor")}


def group_labels(given: Any, schema: Schema) -> Any:
    """`feature_groups` with one label per feature, where it is "columns", by name or by column."""
    names, encoder = schema.feature_names, schema.encoder
    sources = list(getattr(encoder, "sources", names))
    columns = list(dict.fromkeys(sources))
    if isinstance(given, str):
        if given != "columns":
            raise ValueError(
                f'feature_groups={given!r} is not known. Give "columns", or labels by column or by name.'
            )
        return sources
    if not _is_by_name(given):
        if np.shape(given) != (len(columns),) or len(columns) == len(names):
            return given
        given = dict(zip(columns, given, strict=True))
    labels = {str(name): label for name, label in given.items()}
    require_names(labels, dict.fromkeys(columns + names), "the predictors, though feature_groups names it")
    # A column that is not named is a group of its own.
    keys = [
        ("label", labels.get(name, labels.get(source))) if {name, source} & labels.keys() else ("own", source)
        for name, source in zip(names, sources, strict=True)
    ]
    codes = {key: code for code, key in enumerate(dict.fromkeys(keys))}
    return [codes[key] for key in keys]


def _is_by_name(values: Any) -> bool:
    """Whether it is a mapping, or a pandas Series labelled with text."""
    return isinstance(values, Mapping) or (
        hasattr(values, "iloc") and all(isinstance(label, str) for label in values.index)
    )

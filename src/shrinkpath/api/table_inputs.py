"""Parting the predictors from the columns that have a role, and the rows in use from the others."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from shrinkpath import checks
from shrinkpath.arrays import Array
from shrinkpath.checks import as_values
from shrinkpath.errors import InputError
from shrinkpath.features.strata import stratum_labels
from shrinkpath.io.frames import as_frame, column_names, is_frame, missing_rows, take_columns, take_rows
from shrinkpath.io.names import require_names
from shrinkpath.results.schema import require_same_order


@dataclass(eq=False)
class Batch:
    """The rows in use, still unchecked, which `present` marks among the user's if there were others."""

    X: Any
    y: Any
    per_row: dict[str, Any]  # sample_weight, offset, strata; and groups, which keep all of the user's rows
    targets: tuple[str, ...] = ()
    present: Array | None = None
    n_without_target: int = 0


def split_batch(X: Any, y: Any, per_row: dict[str, Any], others: Sequence[str] = ()) -> Batch:
    """Columns that an argument names are no predictors, nor are `others`. Rows without a target go."""
    if isinstance(X, np.ndarray) or not is_frame(X):
        refuse_column_names({"y": y, **per_row})
        return Batch(X, _values(y) if is_frame(y) else y, per_row, own_names(y))
    for name, values in {"y": y, **per_row}.items():
        require_same_order(X, values, name)
    frame = as_frame(X)
    named = {name: value for name, value in per_row.items() if isinstance(value, str)}
    targets = named_targets(y, frame.columns, len(frame))
    arrays, predictors = take_columns(frame, [*named.values(), *targets])
    predictors = as_frame(predictors)
    if others:
        predictors = predictors.drop(others, strict=False)
    per_row = per_row | dict(zip(named, arrays, strict=False))
    if targets:
        y = _side_by_side(arrays[len(named) :])
    else:
        targets, y = own_names(y), _values(y)
        require_length(np.atleast_1d(y), "y", len(frame))
        _refuse_own_target(predictors, targets, y)
    missing = missing_rows(y)
    batch = Batch(predictors, y, per_row, targets, None, int(missing.sum()))
    return _narrowed(batch, ~missing) if missing.any() else batch


def refuse_column_names(arguments: dict[str, Any]) -> None:
    """For an X that is no frame."""
    for name, value in arguments.items():
        if isinstance(value, str):
            raise InputError(
                "{argument}={column!r} names a column, but {X} is not a data frame.",
                "Give its values.",
                argument=name,
                column=value,
            )


def require_dropped(names: Sequence[str], columns: Sequence[str]) -> None:
    require_names(names, columns, "the data, though {drop} names it")


def weighted_rows(batch: Batch) -> Batch:
    """The batch without its rows of weight 0, so that nothing else in them is checked or learned from."""
    if batch.per_row["sample_weight"] is None:
        return batch
    weights = checks.floats(batch.per_row["sample_weight"], "sample_weight")
    if weights.all():
        return batch
    y, X = np.atleast_1d(as_values(batch.y)), batch.X
    if X is not None and not is_frame(X):
        X = X.tocsr() if hasattr(X, "tocsr") else np.atleast_1d(X)
        require_length(y, "y", X.shape[0])
    weights = np.full(len(y), weights) if weights.ndim == 0 else weights
    has_weight = checks.one_per_row(weights, "sample_weight") != 0
    require_length(has_weight, "sample_weight", len(y))
    return _narrowed(replace(batch, X=X, y=y), has_weight)


def _narrowed(batch: Batch, marked: Array) -> Batch:
    present = np.ones(len(marked), bool) if batch.present is None else batch.present.copy()
    present[present.copy()] = marked
    X, per_row = batch.X, dict(batch.per_row)
    if is_frame(X):
        X = take_rows(X, marked) if X.columns else X
    elif X is not None:
        X = X[np.flatnonzero(marked)]
    for name, values in per_row.items():
        if name != "groups" and values is not None and np.ndim(values) > 0:
            values = as_values(values)
            require_length(values, name, len(marked))
            per_row[name] = values[marked]
    return replace(batch, X=X, y=batch.y[marked], per_row=per_row, present=present)


def survival_target(X: Any, y: Any) -> Any:
    """A pair of columns, or a structured array such as scikit-survival's, as two columns. Else y itself."""
    if isinstance(y, np.ndarray) and y.dtype.names:
        columns = sorted((y[name] for name in y.dtype.names), key=lambda column: column.dtype == bool)
    elif checks.holds_columns(y):
        for column in y:
            require_same_order(X, column, "y")
            if is_frame(X) and len(column) == len(as_frame(X)):
                _refuse_own_target(X, own_names(column), as_values(column))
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
        return strata, ()  # for `split_batch` to refuse
    for column in strata if checks.holds_columns(strata) else [strata]:
        require_same_order(X, column, "strata")
    return stratum_labels(strata), ()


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
        raise InputError(
            "{argument} has {n} rows, but {X} has {wanted}.", argument=name, n=len(array), wanted=n_rows
        )


def named_targets(y: Any, columns: list[str], n_rows: int) -> tuple[str, ...]:
    """The columns that y names; none if it holds values, such as a class label for each row."""
    if isinstance(y, str | int | np.integer):
        return (str(y),)
    is_list = isinstance(y, list | tuple) or hasattr(y, "get_loc")  # a slice of pandas's columns is one too
    if not (is_list and all(isinstance(item, str) for item in y) and len(set(y)) == len(y)):
        return ()
    return tuple(y) if len(y) != n_rows or set(y) <= set(columns) else ()


def own_names(y: Any) -> tuple[str, ...]:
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
                raise own_target_error(name)


def own_target_error(name: str) -> InputError:
    return InputError(
        "{X} still holds the target, {column!r}, which would predict itself.",
        "Drop it from {X}, or give {y} as the column's name.",
        column=name,
    )

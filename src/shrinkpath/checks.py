"""Turning users' values into arrays, with errors that name the argument and the row.

`name` is an argument ("y"), a part of one ("y's time"), or any other words for the values, which stay text.
"""

import datetime
from collections.abc import Collection
from typing import Any

import numpy as np

from shrinkpath.arrays import Array
from shrinkpath.errors import Argument, InputError, suggest


def _error(name: str, cause: str, way_out: str = "", /, **values: Any) -> InputError:
    """An error whose cause follows the name."""
    owner = name.partition("'")[0]
    argument = owner if owner.isidentifier() else None
    return InputError("{subject} " + cause, way_out, argument=argument, subject=Argument(name), **values)


def numbers(values: Any, name: str) -> Array:
    """`values` as an array of real numbers, in its own numeric type and without a copy if it has one."""
    if isinstance(values, np.ma.MaskedArray):
        values = np.ma.filled(values.astype(np.float64), np.nan)
    try:
        array = np.asarray(values)
        if array.dtype.kind in "OUS":
            array = array.astype(np.float64)
    except (ValueError, TypeError, OverflowError) as error:
        raise _error(name, "must be a rectangular array of numbers: {reason}", reason=str(error)) from None
    if array.dtype.kind not in "fiub":
        raise _error(name, "must hold real numbers, not {dtype}.", dtype=array.dtype)
    return array


def floats(values: Any, name: str) -> Array:
    return np.asarray(numbers(values, name), dtype=np.float64)


def finite_floats(values: Any, name: str) -> Array:
    array = floats(values, name)
    refuse(~np.isfinite(array), array, name, "Every value must be finite; drop or fix that row.")
    return array


def refuse(bad: Array, values: Array, name: str, why: str, unit: str = "row", **fields: Any) -> None:
    """Raise, naming the first value that is marked as bad, if there is one.

    `why` is the way out, a template that `fields` fill. `unit` is "row", "column" or "position".
    """
    if bad.any():
        where = np.argwhere(np.atleast_1d(bad))[0].tolist()
        place = dict(zip((unit, "column"), where, strict=False))
        cause = "is {found} at " + ", ".join(f"{axis} {{{axis}}}" for axis in place) + "."
        raise _error(name, cause, why, found=spelled(np.atleast_1d(values)[tuple(where)]), **place, **fields)


def spelled(value: object) -> str:
    return "NaN" if isinstance(value, float) and value != value else str(value)


def one_per_row(array: Array, name: str) -> Array:
    """A vector, or a single column as a vector."""
    if array.ndim == 2 and array.shape[1] == 1:
        return array[:, 0]
    if array.ndim != 1:
        raise _error(name, "must have one value per row, but its shape is {shape}.", shape=array.shape)
    return array


def as_values(values: Any) -> Array:
    """An array in which what is missing stays so. NumPy would drop a mask, and spell NaN among text."""
    if np.ma.is_masked(values):
        return np.where(values.mask, np.array(None), values.data)
    array = np.asarray(values)
    if array.dtype.kind == "U" and isinstance(values, list | tuple) and (array == "nan").any():
        return np.asarray(values, object)
    return array


def holds_columns(values: Any) -> bool:
    """Whether it is a tuple or list of columns rather than of rows, which are many and short."""
    if not isinstance(values, list | tuple) or not values or isinstance(values[0], str):
        return False
    first = values[0]
    is_tuple_of_arrays = isinstance(values, tuple) and hasattr(first, "__array__")
    return np.ndim(first) == 1 and (is_tuple_of_arrays or len(first) > len(values))


def require_equal_lengths(columns: list[Array], name: str) -> None:
    if len(set(lengths := [len(column) for column in columns])) != 1:
        raise _error(name, "needs columns of one length, but their lengths are {lengths}.", lengths=lengths)


def in_days(values: Any, name: str) -> Array:
    """Durations as numbers of days, and other values as they are. Dates are refused."""
    array = as_values(values)
    if array.dtype.kind == "m":
        return np.asarray(array / np.timedelta64(1, "D"))
    kinds = set(map(type, array.flat)) if array.dtype == object else {array.dtype.type}
    if any(issubclass(kind, datetime.timedelta | np.timedelta64) for kind in kinds):
        return np.reshape([_days(value) for value in array.flat], array.shape)
    if any(issubclass(kind, datetime.date | np.datetime64) for kind in kinds):
        raise _error(name, "holds dates.", "Subtract each row's starting date, which gives a duration.")
    return array


def _days(value: Any) -> Any:
    if isinstance(value, np.timedelta64):
        return value / np.timedelta64(1, "D")
    if isinstance(value, datetime.timedelta):
        return value / datetime.timedelta(days=1)
    return np.nan if _is_missing(value) else value


def labels(values: Any, name: str, unit: str = "row") -> tuple[Array, Array]:
    """The sorted distinct labels, and each row's position among them."""
    array = one_per_row(as_values(values), name)
    if array.dtype.kind in "OfM":
        # Comparing as text also catches pandas' NA, which refuses to be a truth value.
        missing = array != array if array.dtype.kind != "O" else np.array([_is_missing(x) for x in array])
        refuse(missing, array, name, "Every {each} needs a label; drop or fix that {each}.", unit, each=unit)
    try:
        return np.unique(array, return_inverse=True)
    except TypeError:
        kinds = " and ".join(sorted({type(value).__name__ for value in array}))
        raise _error(name, "mixes labels of types {kinds}.", "Use one type.", kinds=kinds) from None


def _is_missing(value: object) -> bool:
    return value is None or str(value == value) != "True"


def whole_number(value: Any, name: str, least: int) -> int:
    if isinstance(value, bool) or not isinstance(value, int | np.integer) or value < least:
        cause = "must be a whole number, at least {least}, not {given}."
        raise _error(name, cause, least=least, given=repr(value))
    return int(value)


def number(value: Any, name: str, least: float = 0.0, most: float = np.inf) -> float:
    """A finite number within the limits."""
    is_real = isinstance(value, int | float | np.integer | np.floating) and not isinstance(value, bool)
    if not (is_real and least <= value <= most and value < np.inf):
        limits = f"at least {least:g}" if most == np.inf else f"from {least:g} to {most:g}"
        raise _error(
            name, "must be a finite number, {limits}, not {given}.", limits=limits, given=repr(value)
        )
    return float(value)


def choice(value: Any, name: str, choices: Collection[str]) -> str:
    if not isinstance(value, str) or value not in choices:
        hint = suggest(value, choices)
        raise InputError(
            "{argument:{given}} is not known.", "{hint}", argument=name, given=repr(value), hint=hint
        )
    return value

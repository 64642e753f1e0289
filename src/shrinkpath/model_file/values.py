"""Arrays and single values as strict JSON, exact to the bit. An object's one key says what it stands for."""

import base64
import datetime
import importlib
import math
import sys
import zlib
from collections.abc import Callable
from decimal import Decimal
from typing import Any

import numpy as np

from shrinkpath.arrays import Array
from shrinkpath.errors import InputError

_MOST_LISTED = 1000  # longer arrays of numbers are compressed, which also removes a sparse path's zeros


def _interval(left: Any, right: Any, closed: str) -> Any:
    return importlib.import_module("pandas").Interval(read(left), read(right), closed)


# What JSON lacks, by its key in the file: the type, the way to plain values, and the way back.
_SPELLED: dict[str, tuple[type, Callable[[Any], Any], Callable[[Any], Any]]] = {
    "float": (float, repr, float),
    "integer": (int, str, int),
    "decimal": (Decimal, str, Decimal),
    "bytes": (bytes, bytes.hex, bytes.fromhex),
    "datetime": (datetime.datetime, datetime.datetime.isoformat, datetime.datetime.fromisoformat),
    "date": (datetime.date, datetime.date.isoformat, datetime.date.fromisoformat),
    "time": (datetime.time, datetime.time.isoformat, datetime.time.fromisoformat),
    "duration": (
        datetime.timedelta,
        lambda span: [span.days, span.seconds, span.microseconds],
        lambda parts: datetime.timedelta(*parts),
    ),
}


def write(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        return {"array": _write_array(value)}
    if isinstance(value, list):
        return [write(item) for item in value]
    if isinstance(value, tuple):
        return {"tuple": write(list(value))}
    if isinstance(value, dict):
        return {"pairs": [[write(key), write(item)] for key, item in value.items()]}
    if isinstance(value, np.generic):
        value = value.item()
    if value is None or isinstance(value, str | bool):
        return value
    if (isinstance(value, float) and math.isfinite(value)) or (isinstance(value, int) and abs(value) < 2**53):
        return value
    for key, (kind, spell, _) in _SPELLED.items():
        if issubclass(type(value), kind):
            return {key: spell(value)}
    if type(value) is getattr(sys.modules.get("pandas"), "Interval", None):  # the labels of pandas.cut
        return {"interval": [write(value.left), write(value.right), value.closed]}
    raise InputError(
        "A model file cannot hold {value!r}, of type {kind}.",
        "If it is a label, fit with labels that are text or numbers.",
        value=value,
        kind=type(value).__name__,
    )


def read(value: Any) -> Any:
    if isinstance(value, list):
        return [read(item) for item in value]
    if not isinstance(value, dict):
        return value
    [(key, spelled)] = value.items()
    match key:
        case "array":
            return _read_array(spelled)
        case "tuple":
            return tuple(read(spelled))
        case "pairs":
            return dict(read(spelled))
        case "interval":
            return _interval(*spelled)
    return _SPELLED[key][2](spelled)


def write_labels(labels: Array) -> dict[str, Any]:
    """A vector, value by value. NumPy's dates and durations are counts of the unit that their dtype names."""
    labels = _portable(labels)
    listed = labels.view("<i8") if labels.dtype.kind in "Mm" else labels
    return {"dtype": labels.dtype.str, "values": write(listed.tolist())}


def read_labels(saved: dict[str, Any]) -> Array:
    dtype = np.dtype(saved["dtype"])
    return np.fromiter(read(saved["values"]), "<i8" if dtype.kind in "Mm" else dtype).astype(dtype)


def _portable(array: Array) -> Array:
    return array.astype(object if array.dtype.kind == "T" else array.dtype.newbyteorder("<"), copy=False)


def _write_array(array: Array) -> dict[str, Any]:
    """The order is kept because it decides how a matrix product rounds."""
    order: Any = "F" if np.isfortran(array) else "C"
    flat, layout = _portable(array.ravel(order)), {"shape": list(array.shape), "order": order}
    if flat.dtype.kind not in "fiub" or flat.size <= _MOST_LISTED:
        return layout | write_labels(flat)
    packed = base64.b64encode(zlib.compress(flat.tobytes(), 1)).decode()
    return layout | {"dtype": flat.dtype.str, "packed": packed}


def _read_array(saved: dict[str, Any]) -> Array:
    if "packed" in saved:
        size = math.prod(saved["shape"]) * np.dtype(saved["dtype"]).itemsize
        content = zlib.decompressobj().decompress(base64.b64decode(saved["packed"]), size)
        flat = np.frombuffer(content, saved["dtype"]).copy()
    else:
        flat = read_labels(saved)
    return flat.reshape(saved["shape"], order=saved["order"])

"""Arrays and single values as strict JSON, exact to the bit."""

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

_MOST_LISTED = 1000  # longer arrays of numbers are compressed, which also removes a sparse path's zeros


def _interval(left: Any, right: Any, closed: str) -> Any:
    return importlib.import_module("pandas").Interval(read_scalar(left), read_scalar(right), closed)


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


def write_scalar(value: Any) -> Any:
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
        return {"interval": [write_scalar(value.left), write_scalar(value.right), value.closed]}
    raise ValueError(
        f"A model file cannot hold {value!r}, of type {type(value).__name__}. "
        "If it is a label, fit with labels that are text or numbers."
    )


def read_scalar(value: Any) -> Any:
    if not isinstance(value, dict):
        return value
    [(key, spelled)] = value.items()
    return _interval(*spelled) if key == "interval" else _SPELLED[key][2](spelled)


def write_array(array: Array, write: Callable[[Any], Any]) -> dict[str, Any]:
    """The order is kept because it decides how a matrix product rounds."""
    order: Any = "F" if np.isfortran(array) else "C"
    flat = array.ravel(order)
    flat = flat.astype(object if flat.dtype.kind == "T" else flat.dtype.newbyteorder("<"), copy=False)
    layout = {"dtype": flat.dtype.str, "shape": list(array.shape), "order": order}
    if flat.dtype.kind in "fiub" and flat.size > _MOST_LISTED:
        return layout | {"packed": base64.b64encode(zlib.compress(flat.tobytes(), 1)).decode()}
    return layout | {"values": write((flat.view("<i8") if flat.dtype.kind in "Mm" else flat).tolist())}


def read_array(saved: dict[str, Any], read: Callable[[Any], Any]) -> Array:
    dtype = np.dtype(saved["dtype"])
    if "packed" in saved:
        size = math.prod(saved["shape"]) * dtype.itemsize
        flat = np.frombuffer(zlib.decompressobj().decompress(base64.b64decode(saved["packed"]), size), dtype)
    else:
        flat = np.fromiter(read(saved["values"]), "<i8" if dtype.kind in "Mm" else dtype)
    return flat.astype(dtype).reshape(saved["shape"], order=saved["order"])

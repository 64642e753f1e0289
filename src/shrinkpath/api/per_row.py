"""Checks on the arguments that have one value per row."""

from typing import Any

import numpy as np

from shrinkpath import checks
from shrinkpath.api.table_inputs import Table, require_length
from shrinkpath.arrays import Array
from shrinkpath.families import Family
from shrinkpath.io.names import listing

ZERO_WEIGHTS = "sample_weight is zero in every row. At least one weight must be above 0."


def target(table: Table, family: Family) -> tuple[Array, Array | None]:
    try:
        return family.encode(table.y)
    except ValueError as error:
        message = str(error)
        if "convert string" in message and family.name != "cox":
            message += '. For classes, use family="binomial" or "multinomial".'
        if table.targets:
            message += f"{'' if message.endswith('.') else '.'} Here y is {listing(table.targets)}."
        raise ValueError(message) from None


def vector(array: Array, name: str, n_rows: int) -> Array:
    array = checks.one_per_row(array, name)
    require_length(array, name, n_rows)
    return array


def checked_weights(values: Any, n_rows: int) -> Array:
    weights = checks.finite_floats(values, "sample_weight")
    weights = vector(np.full(n_rows, weights) if weights.ndim == 0 else weights, "sample_weight", n_rows)
    checks.refuse(
        weights < 0, weights, "sample_weight", "Weights cannot be negative; use 0 to leave a row out."
    )
    return weights


def checked_offset(values: Any, n_rows: int, n_outputs: int) -> Array:
    offset = checks.finite_floats(values, "offset")
    if n_outputs == 1:
        return vector(np.full(n_rows, offset) if offset.ndim == 0 else offset, "offset", n_rows)
    if offset.shape != (n_rows, n_outputs):
        raise ValueError(
            f"offset must have shape {(n_rows, n_outputs)}, a column per output, not {offset.shape}."
        )
    return offset

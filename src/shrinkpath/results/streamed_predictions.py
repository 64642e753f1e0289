"""Predictions for streamed rows."""

import warnings
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from shrinkpath.arrays import Array
from shrinkpath.data import partitions
from shrinkpath.data.pairing import paired
from shrinkpath.data.passes import visit_batches
from shrinkpath.errors import InputError, renumbering
from shrinkpath.io.scan import Scan
from shrinkpath.results.schema import ExtrapolationWarning, Schema, UnseenLevelWarning


def predict_streamed(
    predict: Callable[..., Array], schema: Schema, X: Any, per_row: dict[str, Any], empty: Array
) -> Any:
    """An array for a scan; for a Dask collection, a Dask array. `empty` is the answer for no rows."""
    if not isinstance(X, Scan):
        is_one_row = (
            schema.features.is_plain and not partitions.is_dask_frame(X) and X.shape == (schema.n_features,)
        )
        return _lazily(predict, X[None] if is_one_row else X, per_row, empty)
    for name in _apart(per_row):
        raise InputError("With a scan, {argument} must be a column's name or one number.", argument=name)
    features = schema.features
    columns = [schema.roles.get(name) if given is None else given for name, given in per_row.items()]
    X = X.with_codes(schema.missing_values or ())
    if features.by_name:  # the types of training, whichever rows come first
        offsets = [column for column in columns if isinstance(column, str)]
        X = replace(X.with_index([*features.columns, *offsets]), numbers={*features.number_columns, *offsets})
    parts = [empty]
    predict_batches(X, lambda batch: parts.append(predict(batch, **per_row)))
    return np.concatenate(parts)


def predict_batches(scan: Scan, predict: Callable[[Any], None]) -> None:
    """Call `predict` on each batch in order. Only the first warning of each kind is passed on."""
    kinds = UnseenLevelWarning, ExtrapolationWarning
    with warnings.catch_warnings(record=True) as caught:
        for kind in kinds:
            warnings.simplefilter("always", kind)
        for piece in scan.pieces:
            visit_batches(piece, scan.columns, predict)
    for own in caught:
        alike = (
            [other for other in caught if other.category is own.category] if own.category in kinds else [own]
        )
        if own is alike[0]:
            message = str(own.message)
            if len(alike) > 1:
                message += f" That is for the first of {len(alike):,} such batches."
            warnings.warn(message, own.category, stacklevel=4)


def _apart(per_row: dict[str, Any]) -> dict[str, Any]:
    """Those that have a value for each row, rather than one number or a column's name."""
    return {name: own for name, own in per_row.items() if own is not None and not np.isscalar(own)}


def _lazily(predict: Callable[..., Array], X: Any, per_row: dict[str, Any], empty: Array) -> Any:
    import dask.array as da
    from dask.delayed import delayed

    X = X if partitions.is_dask_frame(X) else partitions.whole_rows(X)
    parts = paired(X, _apart(per_row))
    blocks = parts.pop("X")
    owns = [per_row | {name: own[i] for name, own in parts.items()} for i in range(len(blocks))]
    lengths = [np.nan] * len(blocks) if partitions.is_dask_frame(X) else X.chunks[0]
    task = delayed(partial(_predict_block, predict, empty), pure=False)
    return da.concatenate(
        [
            da.from_delayed(task(i, block, own), (length, *empty.shape[1:]), meta=empty)
            for i, (block, own, length) in enumerate(zip(blocks, owns, lengths, strict=True))
        ]
    )


def _predict_block(predict: Callable[..., Array], empty: Array, i: int, block: Any, per_row: Any) -> Array:
    with renumbering(int, f"partition {i}"):
        return predict(block, **per_row) if block.shape[0] else empty

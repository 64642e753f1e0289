"""Predictions for streamed rows."""

import warnings
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from shrinkpath.arrays import Array
from shrinkpath.features.encoding import Encoding
from shrinkpath.results import Schema
from shrinkpath.results.schema import UnseenLevelWarning
from shrinkpath.streams import dask
from shrinkpath.streams.passes import visit_batches
from shrinkpath.streams.scan import Scan


def predict_streamed(predict: Callable[..., Array], schema: Schema, X: Any, offset: Any, empty: Array) -> Any:
    """An array for a scan; for a Dask collection, a Dask array. `empty` is the answer for no rows."""
    if not isinstance(X, Scan):
        return _lazily(predict, X, offset, empty)
    if not np.isscalar(0 if offset is None else offset):
        raise ValueError("With a scan, offset must be a column's name or one number.")
    encoding, column = (
        getattr(schema.encoder, "encoding", schema.encoder),
        offset or schema.roles.get("offset"),
    )
    if isinstance(encoding, Encoding):  # the types of training, whichever rows come first
        X = replace(X, numbers={*encoding.number_columns, *([column] if isinstance(column, str) else [])})
    parts = [empty]
    predict_batches(X, lambda batch: parts.append(predict(batch, offset=offset)))
    return np.concatenate(parts)


def predict_batches(scan: Scan, predict: Callable[[Any], None]) -> None:
    """Call `predict` on each batch in order. Only the first warning about unseen levels is passed on."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", UnseenLevelWarning)
        for piece in scan.pieces:
            visit_batches(piece, scan.columns, predict)
    unseen = [own for own in caught if own.category is UnseenLevelWarning]
    for own in caught:
        if own not in unseen[1:]:
            more = f" That is for the first of {len(unseen):,} batches with such levels."
            warnings.warn(
                f"{own.message}{more * (own in unseen and len(unseen) > 1)}", own.category, stacklevel=4
            )


def _lazily(predict: Callable[..., Array], X: Any, offset: Any, empty: Array) -> Any:
    import dask.array as da
    from dask.delayed import delayed

    X = X.to_frame() if dask.is_dask_frame(X) and X.ndim == 1 else X
    if offset is not None and not np.isscalar(offset) and dask.is_dask_frame(X):
        X, offset = dask.with_column(X, offset, "offset", "(offset)"), "(offset)"
    if dask.is_dask_frame(X):
        blocks = X.to_delayed()
        lengths = [np.nan] * len(blocks)
    else:
        X = dask.whole_rows(X)
        blocks, lengths = X.to_delayed().ravel(), X.chunks[0]
    offsets = [offset] * len(blocks)
    if offset is not None and not np.isscalar(offset):
        offsets = dask.cut_like(X, offset, "offset").to_delayed().ravel()
    task = delayed(partial(_predict_block, predict, empty), pure=False)
    return da.concatenate(
        [
            da.from_delayed(task(block, own), (length, *empty.shape[1:]), meta=empty)
            for block, own, length in zip(blocks, offsets, lengths, strict=True)
        ]
    )


def _predict_block(predict: Callable[..., Array], empty: Array, block: Any, offset: Any) -> Array:
    return predict(block, offset=offset) if block.shape[0] else empty

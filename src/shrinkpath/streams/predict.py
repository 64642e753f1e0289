"""Predictions for streamed rows."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from shrinkpath.arrays import Array
from shrinkpath.results import Schema
from shrinkpath.streams import dask
from shrinkpath.streams.passes import visit_batches
from shrinkpath.streams.scan import Scan
from shrinkpath.tables import Encoding


def predict_streamed(predict: Callable[..., Array], schema: Schema, X: Any, offset: Any, empty: Array) -> Any:
    """An array for a scan; for a Dask collection, a Dask array. `empty` is the answer for no rows."""
    if not isinstance(X, Scan):
        return _lazily(predict, X, offset, empty)
    if not np.isscalar(0 if offset is None else offset):
        raise ValueError("With a scan, offset must be a column's name or one number.")
    X, parts = for_model(X, schema, offset or schema.roles.get("offset")), [empty]
    for piece in X.pieces:
        visit_batches(piece, X.columns, lambda batch: parts.append(predict(batch, offset=offset)))
    return np.concatenate(parts)


def for_model(scan: Scan, schema: Schema, offset: Any) -> Scan:
    """The scan with the types of training, whichever rows come first."""
    encoding = getattr(schema.encoder, "encoding", schema.encoder)
    if not isinstance(encoding, Encoding):
        return scan
    return replace(scan, numbers={*encoding.number_columns, *([offset] if isinstance(offset, str) else [])})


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

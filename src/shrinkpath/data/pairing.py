"""Pairing the rows of a Dask collection with values that are given apart from it.

Rows are paired by position, as in memory. Dask would pair them by label, and labels restart in each file.
"""

import sys
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from shrinkpath.arrays import Array
from shrinkpath.checks import as_values
from shrinkpath.data.dataset import is_lazy
from shrinkpath.data.partitions import is_dask_frame, whole_rows
from shrinkpath.errors import InputError


class CutOtherwiseError(Exception):
    """Partitions that were taken to hold the same rows differ in length or labels."""


class _Measure(NamedTuple):
    """Of one block. Sums of its labels' hashes let the labels be compared without being gathered."""

    length: int
    labels: int = 0
    order: int = 0  # the sum of each hash times its position


def paired(X: Any, others: dict[str, Any], may_assume: bool = False) -> dict[str, list[Any]]:
    """The delayed blocks of X, and for each name its values for the same rows.

    Learning the lengths of partitions takes a pass. With `may_assume`, as many partitions as X's are taken to
    hold the same rows, and computing one that does not raises CutOtherwiseError.
    """
    from dask.base import compute
    from dask.delayed import delayed

    given = {"X": X} | {name: _in_whole_rows(values, name) for name, values in others.items()}
    blocks = {name: _blocks(values, is_alone=not others) for name, values in given.items()}
    are_alike = all(map(is_dask_frame, given.values())) and len(set(map(len, blocks.values()))) == 1
    if not others or (may_assume and are_alike):
        return blocks | {name: list(map(delayed(_if_alike), blocks["X"], blocks[name])) for name in others}

    has_labels = is_dask_frame(X) and any(hasattr(type(values), "index") for values in others.values())
    [measures] = compute({name: _measures(given[name], own, has_labels) for name, own in blocks.items()})
    cuts = {name: np.cumsum([0, *(block.length for block in own)]) for name, own in measures.items()}
    for name in others:
        if cuts[name][-1] != cuts["X"][-1]:
            raise InputError(
                "{argument} has {n} rows, but {X} has {wanted}.",
                argument=name,
                n=cuts[name][-1],
                wanted=cuts["X"][-1],
            )
        ours, theirs = _whole(measures["X"]), _whole(measures[name])
        if ours.labels == theirs.labels and ours.order != theirs.order:
            raise InputError(
                "{argument} has the row labels of {X} in another order.",
                "To pair rows by label make {argument} a column of {X}, and to pair them by position pass "
                "{argument}.values.",
                argument=name,
            )
        blocks[name] = [_rows(blocks[name], cuts[name], *ends) for ends in pairwise(cuts["X"])]
    return blocks


def _in_whole_rows(values: Any, name: str) -> Any:
    if not (is_lazy(values) or hasattr(values, "iloc")):
        values = as_values(values)
    if values.ndim not in (1, 2):
        raise InputError(
            "{argument} must have one value per row, but its shape is {shape}.",
            argument=name,
            shape=values.shape,
        )
    return whole_rows(values) if is_lazy(values) and values.ndim == 2 else values


def _blocks(values: Any, is_alone: bool) -> list[Any]:
    if is_dask_frame(values):
        # Optimized apart, columns of one frame would each read it, and might each shuffle it their own way.
        return list(values.to_delayed(optimize_graph=is_alone))
    return list(values.to_delayed().ravel()) if is_lazy(values) else [values]


def _if_alike(X: Any, values: Any) -> Array:
    if not X.index.equals(values.index):
        raise CutOtherwiseError
    return as_values(values)


def _measures(values: Any, blocks: list[Any], has_labels: bool) -> list[Any]:
    from dask.delayed import delayed

    if not is_lazy(values):
        return [_measure(values, has_labels)]
    if is_dask_frame(values) or np.isnan(values.shape[0]):
        return [delayed(_measure)(block, has_labels) for block in blocks]
    return list(map(_Measure, values.chunks[0]))


def _measure(block: Any, has_labels: bool) -> _Measure:
    if not (has_labels and hasattr(block, "iloc")):
        return _Measure(block.shape[0])
    hashes = sys.modules["pandas"].util.hash_pandas_object(block.index).to_numpy()
    return _Measure(len(block), int(hashes.sum()), int(hashes @ np.arange(len(block), dtype=np.uint64)))


def _whole(blocks: list[_Measure]) -> _Measure:
    length = labels = order = 0
    for block in blocks:
        order += block.order + length * block.labels
        length, labels = length + block.length, labels + block.labels
    return _Measure(length, labels % 2**64, order % 2**64)  # as NumPy's sums wrap


def _rows(blocks: list[Any], cuts: Array, start: int, stop: int) -> Any:
    """Rows `start` to `stop` of blocks that begin at `cuts`, as one delayed array."""
    from dask.delayed import delayed

    if not is_lazy(blocks[0]):
        return delayed(as_values(getattr(blocks[0], "iloc", blocks[0])[start:stop]), traverse=False)
    first = min(int(np.searchsorted(cuts, start, "right")), len(blocks)) - 1
    last = max(int(np.searchsorted(cuts, stop)), first + 1)
    return delayed(_joined)(blocks[first:last], slice(int(start - cuts[first]), int(stop - cuts[first])))


def _joined(blocks: list[Any], rows: slice) -> Array:
    arrays = [as_values(block) for block in blocks if len(block)] or [as_values(blocks[0])]
    return (arrays[0] if len(arrays) == 1 else np.concatenate(arrays))[rows]

"""Whether the caller's data is still what a path was fitted to.

X is read in place, and a result may read it again much later. A copy or a checksum would cost every fit a
pass over X. So the later reader pays instead: it compares X with what the fit learned anyway.
"""

from dataclasses import replace
from functools import partial

import numpy as np

from shrinkpath.arrays import Array
from shrinkpath.data import Dataset, Rows
from shrinkpath.data.dense import Dense
from shrinkpath.data.sparse import Sparse
from shrinkpath.path import PathFitter
from shrinkpath.results import Path
from shrinkpath.selection.scoring import deviance

_SAMPLED_SIDE = 16  # rows, and columns: enough to show a shuffle, which moments cannot
_SAMPLED_ENTRIES = 256  # of a sparse X
# Shares that are well above what another order of summing gives, and below what one edited cell does.
_OF_SPREAD = 1e-9
_OF_MEAN = 1e-12
_OF_ROOT_DEVIANCE = 1e-6  # a deviance taken from moments has only half the digits in its root


def with_own_vectors(data: Dataset) -> Dataset:
    """With copies of the vectors that have a value per row. A matrix of targets is watched, as X is."""
    if not isinstance(data, Rows):
        return data
    y = data.y.copy() if data.y.ndim == 1 else data.y
    weights, offset = (None if own is None else own.copy() for own in (data.weights, data.offset))
    return replace(data, y=y, weights=weights, offset=offset)


class Watch:
    """Holds the data as it was given, in which nothing is imputed yet, and a small sample of it."""

    def __init__(self, data: Dataset) -> None:
        self._data, self._sample = data, _sample(data)

    def has_changed(self, path: Path) -> bool:
        fitter, data = path._source, self._data
        assert isinstance(fitter, PathFitter)
        if data.is_streamed and fitter.problem.moments is not None:
            return False  # least squares keeps a stream's moments, and does not read it again
        if _sample(data) != self._sample:
            return True
        last, centre = path.take(np.array([path.lambdas.argmin()])), fitter.problem.scaling.centre
        with np.errstate(all="ignore"):
            data = data.filled(data.present_means()) if path.options.missing == "impute" else data
            measures = data.average(partial(_measures, last, centre))
        return not _agree(measures, last, centre)


def _sample(data: Dataset) -> bytes:
    """Evenly spaced parts of X, where they can be had without converting it."""
    X = data.X if isinstance(data, Rows) else None
    if isinstance(X, Sparse):
        step = X.n_stored // _SAMPLED_ENTRIES + 1
        return bytes(X.stored.data[::step].tobytes() + X.stored.indices[::step].tobytes())
    if type(X) is not Dense:
        return b""
    down, across = (size // _SAMPLED_SIDE + 1 for size in X.array.shape)
    return X.array[::down, ::across].tobytes()


def _measures(last: Path, centre: Array, rows: Rows) -> Array:
    """Each column's mean and mean square about its centre, and then the deviance."""
    mean, variance = rows.X.column_moments(rows.shares)
    misfit = deviance(last.linear(rows), rows, last.schema.family)
    return np.concatenate([mean - centre, variance + (mean - centre) ** 2, misfit])


def _agree(measures: Array, last: Path, centre: Array) -> bool:
    shifts, squares = measures[:-1].reshape(2, -1)
    margins = _OF_SPREAD * last.spreads + _OF_MEAN * np.abs(centre)
    if not (np.abs(np.sqrt(squares) - last.spreads) <= margins).all():
        return False
    if last.options.centred and not (np.abs(shifts) <= margins).all():
        return False
    # Rounding in the linear predictor grows with the size of its terms.
    sizes = np.abs(np.asarray(last.values))
    varying = np.sqrt(abs(last.null_deviance)) + (sizes @ last.spreads[last.columns]).sum()
    if not (family := last.schema.family).is_least_squares:  # other deviances subtract terms of y's size
        varying += np.sqrt(1 + np.abs(family.mean(last.null_intercept)).sum())
    constant = (np.abs(last.intercepts) + sizes @ np.abs(centre[last.columns])).sum()
    now, then = np.sqrt(np.abs([measures[-1], last.deviances[0]]))
    return bool(abs(now - then) <= _OF_ROOT_DEVIANCE * varying + _OF_MEAN * constant)

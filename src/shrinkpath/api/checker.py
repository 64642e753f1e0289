"""The one checker of rows. Data in memory is a single batch, and streamed data is many."""

from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from shrinkpath import checks
from shrinkpath.api.table_inputs import Batch, require_length, split_batch, weighted_rows
from shrinkpath.arrays import Array
from shrinkpath.data import Matrix, Rows, as_matrix
from shrinkpath.data.convert import require_rows_and_columns
from shrinkpath.data.deferred import Deferred, Loader
from shrinkpath.errors import InputError, located, renumbering
from shrinkpath.families import Family
from shrinkpath.families.exposure import is_unlogged, log_exposure
from shrinkpath.families.family import ClassFamily, LogLinkFamily
from shrinkpath.features import Features
from shrinkpath.io.frames import is_frame, missing_rows
from shrinkpath.io.names import listing

_WORTH_DEFERRING = 2**21  # values; a smaller frame is copied in no time
_TALL = 20  # rows per column, from which least squares is sure to need only the moments
_WIDEST_LOGS = 20  # no real exposures differ by a factor of exp(20), half a billion


@dataclass(eq=False)
class Findings:
    """What the rows say about the model, beside their values."""

    targets: tuple[str, ...] = ()
    n_used: int = 0
    n_without_target: int = 0
    n_without_weight: int = 0
    classes: Array | None = None
    strata: Array | None = None  # Cox's distinct labels


@dataclass(eq=False)
class CheckedBatch:
    """The rows with a target and a weight, which `kept` marks among the user's if there were others."""

    X: Any  # the predictors, not yet encoded
    kept: Array | None
    findings: Findings
    y: Array
    weights: Array | None = None
    offset: Array | None = None
    strata: Array | None = None
    groups: Array | None = None  # for all of the user's rows

    def rows(self, features: Features) -> Rows:
        numbers = None if self.kept is None else np.flatnonzero(self.kept)
        with renumbered(self.kept):
            return Rows(_design(self.X, features), self.y, self.weights, self.offset, self.strata, numbers)


def renumbered(kept: Array | None) -> Any:
    """Have an error about one of the kept rows give its number among all."""
    return nullcontext() if kept is None else renumbering(lambda row: int(np.flatnonzero(kept)[row]))


def check_batch(
    X: Any,
    y: Any,
    per_row: dict[str, Any],
    family: Family,
    classes: Array | None = None,
    others: Sequence[str] = (),
) -> CheckedBatch:
    """Check everything but X's values, which the first pass over them does for free.

    `classes` are those of the whole data, of which a batch may lack some. `others` are columns that are no
    predictors. X is None where only the other arguments were read.
    """
    batch = weighted_rows(_weighing_exposure(split_batch(X, y, per_row, others)))
    X, kept = batch.X, batch.present
    if X is None or (not isinstance(X, np.ndarray) and is_frame(X)):
        n = len(batch.y)
    else:
        X = X if hasattr(X, "shape") else checks.numbers(X, "X")
        require_rows_and_columns(X.shape)
        n = X.shape[0]
    n_given = n if kept is None else len(kept)
    found = Findings(batch.targets, n, batch.n_without_target, n_given - n - batch.n_without_target)
    if n == 0:
        return CheckedBatch(X, kept, found, np.empty(0))

    weights, offset, strata, groups = map(batch.per_row.get, ("sample_weight", "offset", "strata", "groups"))
    with renumbered(kept):
        y, found.classes = _target(batch, family, classes)
        require_length(y, "y", n)
        if strata is not None:
            found.strata, strata = checks.labels(vector(np.asarray(strata), "strata", n), "strata")
        if offset is not None:
            offset = _offset(offset, n, family.n_outputs(y))
        if weights is not None:
            weights = _weights(weights, n)
        if offset is not None and isinstance(family, LogLinkFamily):
            _refuse_unlogged(offset, y, weights)
        if (exposure := batch.per_row.get("exposure")) is not None:
            offset = _log_exposure(exposure, n) + (0 if offset is None else offset)
    if groups is not None:
        groups = _groups(groups, n_given, kept)
    return CheckedBatch(X, kept, found, y, weights, offset, strata, groups)


def vector(array: Array, name: str, n_rows: int) -> Array:
    array = checks.one_per_row(array, name)
    require_length(array, name, n_rows)
    return array


def coded(labels: Array, family: Family, classes: Any) -> Array:
    """y as the family takes it, for labels that are among these classes, which need not be sorted."""
    order = np.argsort(classes)
    return family.encode(np.arange(len(classes)))[0][order[np.searchsorted(classes[order], labels)]]


def _target(batch: Batch, family: Family, classes: Array | None) -> tuple[Array, Array | None]:
    if classes is not None:
        return coded(np.ravel(batch.y), family, classes), classes
    with located(f"In the target {listing(batch.targets)}") if batch.targets else nullcontext():
        try:
            return family.encode(batch.y)
        except ValueError:
            if family.is_separable and not isinstance(family, ClassFamily):
                _refuse_words(batch.y)
            raise


def _refuse_words(y: Any) -> None:
    for place, value in np.ndenumerate(np.atleast_1d(np.asarray(y, object))):
        try:
            if isinstance(value, str):
                float(value)
        except ValueError:
            raise InputError(
                "{y} is {value!r} at row {row}, which is not a number.",
                'For classes, use {family:"binomial"} or "multinomial".',
                argument="y",
                row=place[0],
                value=str(value),
            ) from None


def _number_per_row(values: Any, name: str, n_rows: int) -> Array:
    array = checks.finite_floats(values, name)
    return np.full(n_rows, array) if array.ndim == 0 else vector(array, name, n_rows)


def _weights(values: Any, n_rows: int) -> Array:
    weights = _number_per_row(values, "sample_weight", n_rows)
    checks.refuse(
        weights < 0, weights, "sample_weight", "Weights cannot be negative; use 0 to leave a row out."
    )
    return weights


def _offset(values: Any, n_rows: int, n_outputs: int) -> Array:
    if n_outputs == 1:
        return _number_per_row(values, "offset", n_rows)
    offset = checks.finite_floats(values, "offset")
    if offset.shape != (n_rows, n_outputs):
        raise InputError(
            "{offset} must have shape {wanted}, a column per output, not {shape}.",
            wanted=(n_rows, n_outputs),
            shape=offset.shape,
        )
    return offset


def _weighing_exposure(batch: Batch) -> Batch:
    """A row in which nothing was at risk and nothing happened says nothing, so it gets a weight of 0."""
    if batch.per_row.get("exposure") is None:
        return batch
    exposure, y = np.ravel(checks.floats(batch.per_row["exposure"], "exposure")), np.ravel(batch.y)
    if exposure.all() or exposure.shape != y.shape:
        return batch
    given = batch.per_row["sample_weight"]
    weights = np.ones(1) if given is None else np.ravel(checks.floats(given, "sample_weight"))
    if len(weights) > 1:
        require_length(weights, "sample_weight", len(y))
    weights = np.where((exposure == 0) & (checks.floats(y, "y") == 0), 0, weights)
    return replace(batch, per_row=batch.per_row | {"sample_weight": weights})


def _log_exposure(values: Any, n_rows: int) -> Array:
    exposure = _number_per_row(values, "exposure", n_rows)
    why = "The target is above 0 there, which no rate can give. Fix or drop that row."
    checks.refuse(exposure == 0, exposure, "exposure", why)
    return log_exposure(exposure)


def _refuse_unlogged(offset: Array, y: Array, weights: Array | None) -> None:
    if np.ptp(offset) > _WIDEST_LOGS and is_unlogged(offset, y, weights):
        raise InputError(
            "{offset} runs from {low:g} to {high:g} and the target is in proportion to it, so it is an "
            "exposure whose log has not been taken.",
            "Give it as {exposure} instead.",
            argument="offset",
            low=offset.min(),
            high=offset.max(),
        )


def _groups(values: Any, n_given: int, kept: Array | None) -> Array:
    groups = vector(checks.as_values(values), "groups", n_given)
    missing = missing_rows(groups)
    checks.refuse(missing if kept is None else missing & kept, groups, "groups", "Every row needs a label.")
    if kept is None:
        return groups
    # Splitters see every row, so one that is left out may borrow a group.
    return groups[np.where(missing, kept.argmax(), np.arange(n_given))]


def _design(X: Any, features: Features) -> Matrix:
    """Polars keeps each column apart, so a tall frame of numbers is copied only if the fit needs that."""
    if features.by_name and features.is_plain and X.implementation.is_polars():
        (n, p), frame = X.shape, X.to_native()
        is_tall = n * p > _WORTH_DEFERRING and n > _TALL * p and features.columns == tuple(frame.columns)
        if is_tall and all(dtype.is_float() or dtype.is_integer() for dtype in set(frame.dtypes)):
            return Deferred(Loader(lambda rows: features.transform(frame[rows]), (n, p)))
    return as_matrix(features.transform(X))

"""Whether errors follow the order of the rows or of a date, so that shuffled folds would flatter a model."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from shrinkpath.arrays import Array
from shrinkpath.data import Dataset, Rows
from shrinkpath.data.streamed import StreamedRows
from shrinkpath.decisions import Decision
from shrinkpath.families import Family
from shrinkpath.families.family import ClassFamily
from shrinkpath.features import Features
from shrinkpath.results import Path
from shrinkpath.selection.folds import DEFAULT_FOLDS, is_matched

_FEWEST_ROWS = 30  # blocks of fewer than three rows hold back hardly more than shuffled folds do
_RUNS, _RUN = 20, 100  # large data is judged by so many runs of so many neighbouring rows
_FOLLOWS = 0.3  # correlation between neighbours; weaker ones barely change the validation error
_CLEAR_Z = 3.5  # independent errors reach it in under 1 of 4,000 tables
_BUNCHED = 1 / 3  # of the outcome's variance lies between blocks; validation would then judge only that
_LEAP = 3  # times the usual squared step of y between neighbours, where a new series starts
# Of the null deviance: what a perfect fit leaves is only its shrinkage, and classes never lose all of that.
_PERFECT, _SEPARATED = 1e-6, 1e-2


@dataclass(frozen=True)
class Order:
    correlation: float
    words: str = "the rows"
    times: Array | None = None  # each row's place in it, unless that is the row's position

    def decision(self) -> Decision:
        text = (
            f"Validated on contiguous blocks, since the errors follow the order of {self.words} "
            f"(neighbours correlate at {self.correlation:.2f})."
        )
        return Decision(text, "To shuffle", "cv", str(DEFAULT_FOLDS))


def find_order(data: Dataset, path: Path, index: int) -> Order | None:
    """Judged by one model's own errors in a sample of the rows, which cost no pass over the data."""
    features = path.schema.features
    # What one smooth curve misses is smooth too, and a block at either end would have it extrapolate.
    is_curve = features.n_columns == 1 and features.n_features > 1 and not features.trends
    least = _PERFECT if path.classes is None else _SEPARATED
    if is_curve or path.deviances[index] <= least * path.null_deviance:
        return None
    model = path.take(slice(index, index + 1))
    if isinstance(data, StreamedRows):
        order = data.of_first_chunk(partial(_order_of, replace(model, _source=None), {}))
        return order if order and order.times is None else None  # a stream can be cut only by position
    rows = data.in_memory("Looking for an order")
    return None if is_matched(rows.strata) else _order_of(model, features.trends, rows)


def _order_of(model: Path, trends: dict[str, int], rows: Rows) -> Order | None:
    family, fill, sample = model.schema.family, model.schema.features.fill, rows
    if len(rows) < _FEWEST_ROWS:  # of a stream's first chunk
        return None
    if len(rows) > _RUNS * _RUN:
        starts = np.linspace(0, len(rows) - _RUN, _RUNS).astype(np.intp)
        sample = rows.subset((starts[:, None] + np.arange(_RUN)).ravel())
    with np.errstate(all="ignore"):
        eta = model.linear(sample if fill is None else sample.filled(fill))[0]
        errors = residuals(family, sample, family.mean(eta.T.reshape(-1, *model.intercepts.shape[1:])))
        if sample.weights is not None:
            errors = errors * np.sqrt(sample.weights)[:, None]
        for name, position in trends.items():
            # Rows of one date are shuffled, since they may be sorted by the outcome.
            shuffled = np.random.default_rng(0).permutation(len(sample))
            days = sample.X.toarray(np.array([position]))[shuffled, 0]
            correlation = clear_correlation(errors[shuffled[days.argsort(kind="stable")]])
            if correlation and len(np.unique(days)) >= DEFAULT_FOLDS:
                return Order(correlation, repr(name), rows.X.toarray(np.array([position]))[:, 0])
        correlation = clear_correlation(errors)
    if not correlation or is_sorted_by_outcome(family, rows.y):
        return None
    column, lengths = _panel(model.schema.features, rows)
    if column is None:
        return Order(correlation)
    if lengths.mean() < DEFAULT_FOLDS:  # too short to cut into blocks
        return None
    places = np.arange(len(rows)) - np.repeat(lengths.cumsum() - lengths, lengths)
    return Order(
        correlation, f"the rows within each {column!r}", (places + 0.5) / np.repeat(lengths, lengths)
    )


def _panel(features: Features, rows: Rows) -> tuple[str | None, Array]:
    """The column whose levels each have a series of their own, one after another; and their lengths.

    Blocks of such rows would hold out whole levels, and so choose a model that does without the column.
    """
    found, starts = None, np.empty(0, np.intp)
    leaps = (np.diff(rows.y.reshape(len(rows), -1), axis=0) ** 2).sum(axis=1)
    for name in features.levels:
        own = np.flatnonzero(np.array(features.sources) == name)
        codes = rows.X.times(np.arange(1.0, len(own) + 1)[None], own)[0]
        ends = np.flatnonzero(np.diff(codes))
        has_one_run_each = len(starts) < len(ends) == len(np.unique(codes)) - 1
        # A single series runs on smoothly from one month to the next.
        if has_one_run_each and leaps[ends].mean() > _LEAP * np.delete(leaps, ends).sum() / len(leaps):
            found, starts = name, ends + 1
    return found, np.diff(starts, prepend=0, append=len(rows))


def residuals(family: Family, rows: Rows, means: Array) -> Array:
    """Truth less prediction, (n, K). For Cox, events less expected events: the martingale residual."""
    if family.is_separable:
        return np.asarray(rows.y - means).reshape(len(rows), -1)
    with np.errstate(all="ignore"):
        target = family.target(rows.y, rows.shares, rows.strata)
        gradient = family.evaluate(family.link(means)[None, None], target).gradients
    return np.asarray(np.nan_to_num(-gradient[0] / rows.shares).T)


def clear_correlation(errors: Array) -> float:
    """The correlation of each row's errors, (n, K), with the next row's; 0 unless it is strong and clear."""
    errors = errors - errors.sum(axis=0) / len(errors)
    lagged, total = np.vdot(errors[1:], errors[:-1]), np.vdot(errors, errors)
    if not lagged > _FOLLOWS * total:
        return 0.0
    # The products give their own standard error, so that a few outliers side by side prove nothing.
    products = (errors[1:] * errors[:-1]).sum(axis=1)
    return float(lagged / total) if lagged > _CLEAR_Z * np.linalg.norm(products) else 0.0


def is_sorted_by_outcome(family: Family, y: Array) -> bool:
    """By the class, by any target, or by Cox's time or event."""
    columns = y.reshape(len(y), -1).T
    indicators = columns[((columns == 0) | (columns == 1)).all(axis=1)]
    if isinstance(family, ClassFamily):
        columns = family.codes(y)[None]
    return _is_bunched(indicators) or any(map(_is_sorted, columns))


def _is_bunched(indicators: Array) -> bool:
    """Whether blocks hold very unlike shares of the classes or events, as if sorted by a like outcome."""
    shares = [block.mean(axis=1) for block in np.array_split(indicators, DEFAULT_FOLDS, axis=1)]
    return bool(np.var(shares, axis=0).sum() > _BUNCHED * indicators.var(axis=1).sum())


def _is_sorted(values: Array) -> bool:
    """In one run or a few. A new run starts with a leap back, where a growing series only dips."""
    steps = np.diff(values)
    back, forth = sorted((-steps[steps < 0], steps[steps > 0]), key=len)
    if not len(back):
        return bool(len(forth))
    return bool(len(back) <= max(4, 0.05 * len(forth)) and np.median(back) >= np.median(forth))

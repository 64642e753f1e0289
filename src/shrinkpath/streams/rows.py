"""Training rows that are read when they are needed, and never held."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NoReturn, TypeVar

import numpy as np

from shrinkpath.arrays import Array
from shrinkpath.data import Matrix, Moments, Rows
from shrinkpath.errors import TooLargeError
from shrinkpath.results import Schema
from shrinkpath.runtime import memory
from shrinkpath.runtime.caching import cached_property
from shrinkpath.runtime.threads import workers
from shrinkpath.selection.folds import members
from shrinkpath.streams.passes import Labeller, Passes, Request
from shrinkpath.streams.source import merge_by_key
from shrinkpath.streams.summary import Summary

R = TypeVar("R")

MOST_FEATURES = 5000


def _refuse(*_: Any, **__: Any) -> NoReturn:
    raise ValueError(
        "This needs all rows in memory, and the data is streamed. What streams: every family but cox; lam "
        'as a number, "cv", "1se", "elbow" or a budget; "aic" and "bic" for least squares or a lasso; "gcv". '
        "Ridge and a lambda of 0 need at least as many rows as columns."
    )


class _Unread(Matrix):
    """X's shape, without its values."""

    is_sparse = False

    def __init__(self, shape: tuple[int, int]) -> None:
        self.shape = shape

    @property
    def n_stored(self) -> int:
        return self.shape[0] * self.shape[1]

    take = toarray = standardized = times = correlate = gram = raw_moments = packed = map_values = _refuse


@dataclass(eq=False)
class Stream:
    """A source whose rows fall into sets, such as folds. One pass summarizes them all."""

    passes: Passes
    schema: Schema
    has_gaps: bool
    show: bool | None  # as for `Progress`
    n_sets: int = 1

    def divided(self, label: Labeller, n_sets: int) -> "Stream":
        return replace(self, passes=replace(self.passes, label=label), n_sets=n_sets)

    @cached_property
    def summaries(self) -> dict[int, Summary]:
        schema, has_gaps, p = self.schema, self.has_gaps, self.schema.n_features
        if p > MOST_FEATURES:
            raise TooLargeError(
                f"The data has {p:,} features, and the limit for streamed data is {MOST_FEATURES:,}, since "
                "their cross products are kept. Drop columns, or fit in memory."
            )
        size = (p * (1 + has_gaps)) ** 2 * self.n_sets * (3 * workers() + 1)
        memory.require(size, f"The cross products of {p:,} features", "Use fewer columns, folds or n_jobs.")

        def summarize(rows: Rows, labels: Array) -> dict[int, Summary]:
            sets = {label: own for label, own in enumerate(members(labels)) if len(own)}
            with np.errstate(all="ignore"):
                parts = Summary.by_set(rows, list(sets.values()), has_gaps)
            if not all(np.isfinite(part.moments.mean).all() for part in parts):
                schema.refuse_not_finite(rows.X, allow_nan=has_gaps, is_whole=False)
            return dict(zip(sets, parts, strict=True))

        return dict(self.passes.ask(Request(summarize, partial(merge_by_key, Summary.merge), self.show)))


class StreamedRows(Rows):
    """Some of a stream's sets, or all. Whatever asks for a value per row gets an error."""

    is_streamed = True
    y = weights = offset = numbers = shares = property(_refuse)
    take = _refuse
    _design: Callable[[Rows], Array] | None = None

    def __init__(self, stream: Stream, sets: Sequence[int] | None = None, fill: Array | None = None) -> None:
        self.stream, self._sets, self._fill = stream, sets, fill
        n = stream.passes.counts.sum() if sets is None else sum(stream.summaries[own].n_rows for own in sets)
        self.X = _Unread((int(n), stream.schema.n_features))

    def __repr__(self) -> str:
        return "StreamedRows({:,} x {:,})".format(*self.X.shape)

    @cached_property
    def _summary(self) -> Summary:
        summaries = self.stream.summaries
        return Summary.merge(*(summaries[own] for own in (summaries if self._sets is None else self._sets)))

    @cached_property
    def known_moments(self) -> Moments:
        return self._summary.filled(self._fill)

    @property
    def total_weight(self) -> float:
        return float(self._summary.moments.weight)

    @property
    def has_offset(self) -> bool:
        return self.stream.schema.has_offset

    @property
    def outcomes(self) -> Array:
        return self._summary.outcomes

    def present_means(self) -> Array:
        return np.asarray(self._summary.fill if self._fill is None else self._fill)

    def filled(self, fill: Array) -> "StreamedRows":
        return StreamedRows(self.stream, self._sets, fill if self._fill is None else self._fill)

    def with_design(self, design: Callable[[Rows], Array], width: int) -> "StreamedRows":
        rows = StreamedRows(self.stream, self._sets, self._fill)
        rows.X, rows._design = _Unread((len(self), width)), design
        vars(rows)["known_moments"] = None
        return rows

    def reduce(self, function: Callable[[Rows], R], merge: Callable[[R, R], R]) -> R:
        return self._over_chunks(lambda rows: rows.reduce(function, merge), merge)

    def average(self, function: Callable[[Rows], Array]) -> Array:
        total = self.total_weight

        def add(first: Array, second: Array) -> Array:
            with np.errstate(all="ignore"):  # a trial step may overflow; it is then rejected
                return np.asarray(first + second)

        return self._over_chunks(lambda rows: function(rows) * (rows.total_weight / total), add)

    def _over_chunks(self, function: Callable[[Rows], R], merge: Callable[[R, R], R]) -> R:
        sets, fill, design, width = self._sets, self._fill, self._design, self.X.shape[1]

        def on_own_rows(rows: Rows, labels: Array) -> R | None:
            rows = rows if sets is None else rows.take(np.flatnonzero(np.isin(labels, sets)))
            if not len(rows):
                return None
            rows = rows if fill is None else rows.filled(fill)
            return function(rows if design is None else rows.with_design(design, width))

        result: R = self.stream.passes.ask(Request(on_own_rows, merge))
        return result

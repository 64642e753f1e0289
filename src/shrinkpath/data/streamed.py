"""Training rows that are read when they are needed, and never held."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Self, TypeVar

import numpy as np

from shrinkpath.arrays import Array
from shrinkpath.data.dataset import Dataset, Rows
from shrinkpath.data.digest import Digest
from shrinkpath.data.matrix import Matrix
from shrinkpath.data.moments import Moments
from shrinkpath.data.passes import Labeller, Passes, Request
from shrinkpath.data.pieces import Piece, merge_by_key
from shrinkpath.data.set_moments import members
from shrinkpath.errors import TooLargeError
from shrinkpath.runtime import memory
from shrinkpath.runtime.caching import cached_property
from shrinkpath.runtime.threads import workers

R = TypeVar("R")

MOST_FEATURES = 5000  # their cross products take 200 MB for each fold


@dataclass(eq=False)
class Stream:
    """A source whose rows fall into sets, such as folds. One pass summarizes them all."""

    passes: Passes
    n_features: int
    has_offset: bool
    has_gaps: bool
    refuse_not_finite: Callable[[Matrix], None]
    show: bool | None  # as for `Progress`
    n_sets: int = 1

    def divided(self, label: Labeller, n_sets: int) -> "Stream":
        return replace(self, passes=replace(self.passes, label=label), n_sets=n_sets)

    @cached_property
    def digests(self) -> dict[int, Digest]:
        has_gaps, p, refuse_not_finite = self.has_gaps, self.n_features, self.refuse_not_finite
        if p > MOST_FEATURES:
            raise TooLargeError(
                f"The data has {p:,} features, and the limit for streamed data is {MOST_FEATURES:,}, since "
                "their cross products are kept. Drop columns, or fit in memory."
            )
        width = 2 * p if has_gaps else p
        size = width**2 * self.n_sets * (3 * workers() + 1)
        memory.require(size, f"The cross products of {p:,} features", "Use fewer columns, folds or {n_jobs}.")

        def summarize(rows: Rows, labels: Array) -> dict[int, Digest]:
            sets = {label: own for label, own in enumerate(members(labels)) if len(own)}
            with np.errstate(all="ignore"):
                parts = Digest.by_set(rows, list(sets.values()), has_gaps)
            if not all(np.isfinite(part.moments.mean).all() for part in parts):
                refuse_not_finite(rows.X)
            return dict(zip(sets, parts, strict=True))

        return dict(self.passes.ask(Request(summarize, partial(merge_by_key, Digest.merge), self.show)))


class StreamedRows(Dataset):
    """Some of a stream's sets, or all."""

    is_streamed = True
    is_sparse = False

    def __init__(
        self,
        stream: Stream,
        sets: Sequence[int] | None = None,
        fill: Array | None = None,
        design: tuple[Callable[[Rows], Array], int] | None = None,
    ) -> None:
        self.stream, self._sets, self._fill, self._design = stream, sets, fill, design
        n = stream.passes.counts.sum() if sets is None else sum(stream.digests[own].n_rows for own in sets)
        self.shape = int(n), stream.n_features if design is None else design[1]
        self.n_stored, self.has_offset = self.shape[0] * self.shape[1], stream.has_offset
        self.has_moments = design is None

    @cached_property
    def _digest(self) -> Digest:
        digests = self.stream.digests
        return Digest.merge(*(digests[own] for own in (digests if self._sets is None else self._sets)))

    @cached_property
    def _moments(self) -> Moments:
        return self._digest.filled(self._fill)

    @property
    def total_weight(self) -> float:  # type: ignore[override]
        return float(self._digest.moments.weight)

    @property
    def outcomes(self) -> Array:  # type: ignore[override]
        return self._digest.outcomes

    def moments(self, may_compile: bool = False) -> Moments:
        return self._moments

    def side_by_side(self, function: Callable[[int], R], count: int, work: int = 0) -> list[R]:
        return self.stream.passes.together(function, count)

    def subset(self, index: Array) -> Self:
        return type(self)(self.stream, index.tolist(), self._fill, self._design)

    def present_means(self) -> Array:
        return np.asarray(self._digest.fill if self._fill is None else self._fill)

    def filled(self, fill: Array) -> Self:
        return type(self)(self.stream, self._sets, fill if self._fill is None else self._fill)

    def with_design(self, design: Callable[[Rows], Array], width: int) -> Self:
        return type(self)(self.stream, self._sets, self._fill, (design, width))

    def reduce(self, function: Callable[[Rows], R], merge: Callable[[R, R], R]) -> R:
        return self._over_chunks(lambda rows: rows.reduce(function, merge), merge)

    def average(self, function: Callable[[Rows], Array]) -> Array:
        total = self.total_weight

        def add(first: Array, second: Array) -> Array:
            with np.errstate(all="ignore"):  # a trial step may overflow; it is then rejected
                return np.asarray(first + second)

        return self._over_chunks(lambda rows: function(rows) * (rows.total_weight / total), add)

    def of_first_chunk(self, function: Callable[[Rows], R]) -> R | None:
        """A look at the start of the whole stream, for far less than a pass."""
        read, columns = self.stream.passes.read, self.stream.passes.columns

        def visit(piece: Piece, _: int) -> R | None:
            chunk = next(filter(None, map(read, piece.batches(columns))), None)
            return None if chunk is None else function(chunk.rows)

        return self.stream.passes.source.first().reduce(visit, lambda first, _: first, columns)

    def _over_chunks(self, function: Callable[[Rows], R], merge: Callable[[R, R], R]) -> R:
        sets, fill, design = self._sets, self._fill, self._design

        def on_own_rows(rows: Rows, labels: Array) -> R | None:
            rows = rows if sets is None else rows.subset(np.flatnonzero(np.isin(labels, sets)))
            if not len(rows):
                return None
            rows = rows if fill is None else rows.filled(fill)
            return function(rows if design is None else rows.with_design(*design))

        result: R = self.stream.passes.ask(Request(on_own_rows, merge))
        return result

"""All that is kept of a set of streamed rows."""

from typing import NamedTuple, Self

import numpy as np

from shrinkpath.arrays import Array
from shrinkpath.data.dataset import Rows
from shrinkpath.data.moments import Moments


class Digest(NamedTuple):
    """Where numbers may be missing, `moments` are of (a 0/1 mark of each gap, X with `fill` in them, y).

    Another fill adds a multiple of the marks to X, so each fold can impute its own means without the rows.
    """

    n_rows: int
    outcomes: Array  # as `Rows.outcomes`
    moments: Moments
    fill: Array | None = None  # each column's mean where it is present
    present: Array | None = None  # the weight of those rows

    @classmethod
    def by_set(cls, rows: Rows, sets: list[Array], has_gaps: bool) -> list[Self]:
        """For sets of rows, none empty, which together hold every row once."""
        if has_gaps:  # twice the work, so only where it is needed
            return [rows.subset(own).reduce(cls._with_gaps, cls.merge) for own in sets]
        parts = zip(sets, rows.moments_by_set(sets, may_compile=True), strict=True)
        return [cls(len(own), _extremes(rows.y[own]), moments) for own, moments in parts]

    @classmethod
    def _with_gaps(cls, rows: Rows) -> Self:
        X, weights = rows.X.toarray(), rows.shares * rows.total_weight
        gaps, p = np.isnan(X), X.shape[1]
        present, marked = weights @ ~gaps, np.flatnonzero(gaps.any(axis=0))
        fill = weights @ np.where(gaps, 0.0, X) / np.where(present > 0, present, 1)
        small = Moments.of(np.hstack([gaps[:, marked], np.where(gaps, fill, X)]), rows.targets, rows.weights)
        places = np.append(marked, p + np.arange(len(small.mean) - len(marked)))
        mean, scatter = np.zeros(places[-1] + 1), np.zeros((places[-1] + 1,) * 2)
        mean[places], scatter[np.ix_(places, places)] = small.mean, small.scatter
        return cls(len(rows), _extremes(rows.y), Moments(small.weight, mean, scatter), fill, present)

    @classmethod
    def merge(cls, *parts: Self) -> Self:
        n_rows = sum(part.n_rows for part in parts)
        outcomes = _extremes(np.concatenate([part.outcomes for part in parts]))
        if parts[0].fill is None:
            return cls(n_rows, outcomes, Moments.merge([part.moments for part in parts]))
        fills, weights = np.array([part.fill for part in parts]), np.array([part.present for part in parts])
        present, rough = weights.sum(axis=0), np.take_along_axis(fills, weights.argmax(axis=0)[None], 0)[0]
        fill = rough + (weights * (fills - rough)).sum(axis=0) / np.where(present > 0, present, 1)
        return cls(n_rows, outcomes, Moments.merge([part._refilled(fill) for part in parts]), fill, present)

    def _refilled(self, fill: Array) -> Moments:
        weight, mean, scatter = self.moments
        step, marks, X = fill - np.asarray(self.fill), slice(len(fill)), slice(len(fill), 2 * len(fill))
        mean, scatter = mean.copy(), scatter.copy()
        mean[X] += step * mean[marks]
        scatter[X] += step[:, None] * scatter[marks]
        scatter[:, X] += step * scatter[:, marks]
        return Moments(weight, mean, scatter)

    def filled(self, fill: Array | None) -> Moments:
        """The moments of (X, y), with this in the gaps."""
        if self.fill is None:
            return self.moments
        weight, mean, scatter = self._refilled(self.fill if fill is None else fill)
        p = len(self.fill)
        return Moments(weight, mean[p:], scatter[p:, p:].copy())


def _extremes(y: Array) -> Array:
    """The rows where a column is least or greatest. Classes are columns of 0 and 1, so each has a row."""
    return np.asarray(y[np.unique([y.argmin(axis=0), y.argmax(axis=0)])])

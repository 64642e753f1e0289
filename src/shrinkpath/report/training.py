"""What a fit still knows of its training rows. After loading or pickling that is nothing."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from shrinkpath.arrays import Array
from shrinkpath.data import Rows
from shrinkpath.path import PathFitter
from shrinkpath.results import Fit
from shrinkpath.selection.order import residuals as residuals

_MOST_ROWS = 10_000
_MOST_CELLS = 1_000_000
_MOST_COLUMNS = 2_000
_FIRST_COLUMNS = 100  # are always looked at, since identifiers tend to come first
_RUN = 100  # neighbouring rows, so that their order shows


def training_rows(fit: Fit) -> Rows | None:
    source = fit.path._source
    return source.rows if isinstance(source, PathFitter) and not source.data.is_streamed else None


def held_out_means(fit: Fit) -> Array | None:
    """Each training row's prediction from a fit that left it out, if the rule makes them; NaN if none did."""
    selection = fit.selection
    return None if selection is None or selection._held_out is None else selection._held_out(selection.index)


def fitted_means(fit: Fit, rows: Rows) -> Array:
    eta = fit.linear(rows.X)
    return fit.path.schema.family.mean(eta if rows.offset is None else eta + rows.offset)


@dataclass(frozen=True)
class Sample:
    """A part of the training data whose size does not grow with the data's."""

    rows: Rows
    columns: Array  # features, by position
    values: Array  # (rows, columns)
    residuals: Array  # (rows, K), of the fit itself

    @classmethod
    def of(cls, fit: Fit, rows: Rows) -> Self:
        """Evenly spaced runs of neighbouring rows; the first columns, and those that matter most."""
        size = np.abs(np.atleast_2d(fit.coef_std)).max(axis=0)
        size[:_FIRST_COLUMNS] = np.inf
        columns = np.sort(np.argsort(-size, kind="stable")[:_MOST_COLUMNS])
        runs = min(_MOST_ROWS, _MOST_CELLS // len(columns)) // _RUN
        if len(rows) > runs * _RUN:
            starts = np.linspace(0, len(rows) - _RUN, runs).astype(np.intp)
            rows = rows.subset((starts[:, None] + np.arange(_RUN)).ravel())
        errors = residuals(fit.path.schema.family, rows, fitted_means(fit, rows))
        return cls(rows, columns, rows.X.toarray(columns), errors)

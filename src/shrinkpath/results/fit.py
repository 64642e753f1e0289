"""The model at one lambda."""

from __future__ import annotations

import os
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from shrinkpath.arrays import Array
from shrinkpath.data.dataset import is_streamed
from shrinkpath.results.hazard import BaselineHazard
from shrinkpath.results.path import Path
from shrinkpath.results.selection import Selection

if TYPE_CHECKING:
    from shrinkpath.report.summary import Summary


@dataclass(eq=False, repr=False)
class Fit:
    """Coefficients in the user's units: `coef` is (p,), or (K, p) for K classes or targets."""

    lam: float
    coef: Array
    intercept: Any  # a float, or (K,)
    gap: float
    df: float
    deviance: float
    path: Path
    selection: Selection | None = None
    baseline: BaselineHazard | None = None  # Cox only
    _notes: list[str] | None = None

    def __repr__(self) -> str:
        used = np.count_nonzero(np.atleast_2d(self.coef).any(axis=0))
        lam = f"{np.min(self.lam):.4g} to {np.max(self.lam):.4g}" if np.ndim(self.lam) else f"{self.lam:.4g}"
        return (
            f"Fit({self.path.schema.family.name} {self.path.options.penalty_title}, lam={lam}, "
            f"{used} of {self.coef.shape[-1]} features, gap={self.gap:.1e})"
        )

    @property
    def l1_ratio(self) -> float:
        return self.path.l1_ratio

    @property
    def coef_std(self) -> Array:
        """Each coefficient times its column's standard deviation, which makes them comparable.

        With `fit_intercept=False` nothing is centred, so it is the column's root mean square instead.
        """
        return np.asarray(self.coef * self.path.spreads)

    @property
    def feature_names(self) -> list[str]:
        return self.path.feature_names

    @property
    def classes(self) -> Array | None:
        return self.path.classes

    @property
    def n_rows(self) -> int:
        return self.path.n_rows

    @property
    def row_numbers(self) -> Array:
        """Each training row's position in the data as given, which may have had rows that were left out."""
        if self.path._source is None:
            raise ValueError("This fit no longer holds its training data. Refit to get its row numbers.")
        numbers = getattr(getattr(self.path._source, "rows", None), "numbers", None)
        return np.arange(self.n_rows) if numbers is None else np.asarray(numbers)

    def predict(self, X: Any, *, offset: Any = None, kind: str = "mean") -> Array:
        """The mean for each row: a value, a probability, a rate or a relative risk.

        For two classes it is the probability of `classes[1]`, and Cox's risk is relative to the mean
        training row. `kind="link"` gives the linear predictor instead, and `kind="label"` the most likely
        class. A frame's columns are matched by name, the offset's too if training named it. A scan is
        read in batches, and a Dask collection gives a Dask array.
        """
        schema = self.path.schema
        if is_streamed(X):
            from shrinkpath.results.streamed_predictions import predict_streamed

            empty = schema.respond(np.zeros((0, *self.coef.shape[:-1])), 0.0, kind, is_path=False)
            return cast(Array, predict_streamed(partial(self.predict, kind=kind), schema, X, offset, empty))
        matrix = schema.matrix(X)
        with np.errstate(invalid="ignore"):
            eta = matrix.times(np.atleast_2d(self.coef)).T + self.intercept
        if not np.isfinite(eta).all():
            schema.refuse_not_finite(matrix)
        eta = eta if self.coef.ndim == 2 else eta[:, 0]
        return schema.respond(eta, schema.offset(X, offset), kind, is_path=False)

    @property
    def notes(self) -> list[str]:
        """What deserves a second look in the data or the fit, in plain words."""
        if self._notes is None:
            from shrinkpath.report.notes import find_notes

            self._notes = find_notes(self)
        return self._notes

    def summary(self) -> Summary:
        """A table of the model that shows itself in a terminal or a notebook."""
        from shrinkpath.report.summary import Summary

        return Summary(self)

    def report(self, file: str | os.PathLike[str]) -> None:
        """Write one self-contained HTML page that explains the fit."""
        from shrinkpath.report.report import write_report

        write_report(self, file)

    def save(self, file: str | os.PathLike[str]) -> None:
        """Write the model as JSON, for `shrinkpath.load`. It holds no training rows."""
        from shrinkpath.model_file import save

        save(self, file)

    def baseline_hazard(self, stratum: Any = None) -> tuple[Array, Array]:
        """Cox only: the event times, and the cumulative hazard at each for the mean training row."""
        baseline = self._require_baseline()
        times, log_hazard = baseline.curve(baseline.stratum_codes(stratum, 1)[0])
        return times, np.exp(log_hazard)

    def survival(self, X: Any, times: Any, *, strata: Any = None, offset: Any = None) -> Array:
        """Cox only: each row's chance of being free of the event at each time, (n, times).

        Times that are durations count in days.
        """
        baseline, eta = self._require_baseline(), self.predict(X, offset=offset, kind="link")
        return baseline.survival(eta, times, self.path.schema.strata_of(X, strata))

    def _require_baseline(self) -> BaselineHazard:
        if self.baseline is None:
            raise ValueError(
                f"Only the cox family has a hazard, and this fit is {self.path.schema.family.name}."
            )
        return self.baseline

"""The results that users get: the plain data of `results`, with the methods that need the layers above it.

A method that reports, draws, exports or solves again belongs here, as one call into the layer that does the
work. Those layers take the plain types. Reports and plots load on first use, since they are slow to import.
"""

from __future__ import annotations

import os
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from shrinkpath import checks, model_file, results
from shrinkpath.api.evaluate import NewRows
from shrinkpath.api.unchanged import Watch
from shrinkpath.arrays import Array
from shrinkpath.data.dataset import is_streamed
from shrinkpath.errors import InputError
from shrinkpath.evaluation import result as evaluation
from shrinkpath.results.coefficients import coefficient_table
from shrinkpath.results.contributions import contribution_table
from shrinkpath.results.fit import solved_at
from shrinkpath.results.hazard import checked_times
from shrinkpath.results.outputs import checked_threshold, labels_at
from shrinkpath.results.streamed_predictions import predict_streamed
from shrinkpath.selection.events import Event, path_events

if TYPE_CHECKING:
    import polars as pl
    from matplotlib.axes import Axes

    from shrinkpath.report.summary import Summary
    from shrinkpath.report.trust import Overview


@dataclass(eq=False, repr=False)
class Path(results.Path):
    __doc__ = results.Path.__doc__

    def at(self, lam: float) -> Fit:
        """The fit at exactly this lambda, on the grid or off it. It is solved, never interpolated."""
        return Fit(**vars(solved_at(self, checks.number(lam, "lam"))))

    def events(self) -> list[Event]:
        """Which feature enters or leaves at which lambda, from the largest lambda down."""
        return path_events(self)

    def plot(self, ax: Axes | None = None, **options: Any) -> Axes:
        """Draw the coefficient paths; `shrinkpath.plots.path` lists the options."""
        from shrinkpath import plots

        return plots.path(self, ax=ax, **options)


class Selection(results.Selection):
    __doc__ = results.Selection.__doc__

    path: Path

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draw the score against lambda, with its error bars and the choices."""
        from shrinkpath import plots

        return plots.selection(self, ax=ax)


class Fit(results.Fit):
    __doc__ = results.Fit.__doc__

    path: Path
    selection: Selection | None

    def __getstate__(self) -> dict[str, Any]:
        """A pickle or a copy leaves the training rows behind, so the notes are drawn from them first."""
        return vars(self) | {"_notes": self.notes}

    def predict(
        self,
        X: Any,
        *,
        offset: Any = None,
        exposure: Any = None,
        kind: str = "mean",
        threshold: float | None = None,
    ) -> Array:
        """The mean for each row: a value, a probability, a rate or a relative risk.

        For two classes it is the probability of `classes[1]`, and Cox's risk is relative to the mean
        training row. `kind="link"` gives the linear predictor instead, and `kind="label"` the most likely
        class. A frame's columns are matched by name, the offset's too if training named it. A scan is
        read in batches, and a Dask collection gives a Dask array. A dict holds one row, or a list for
        each column. With a `threshold` the result is labels: `classes[1]` where its probability is above it.
        A model with an exposure reads it as it does the offset; `exposure=1` gives the rate.
        """
        schema = self.path.schema
        if threshold is not None:
            if kind not in ("mean", "label"):
                raise InputError("{threshold} gives labels, so it cannot go with {kind}.", "Leave one out.")
            label = partial(labels_at, self, threshold=checked_threshold(self, threshold))
            chances: Any = self.predict(X, offset=offset, exposure=exposure)
            if isinstance(chances, np.ndarray):
                return label(chances)
            return cast(Array, chances.map_blocks(label, meta=label(np.empty(0))))
        if is_streamed(X):
            empty = schema.respond(np.zeros((0, *self.coef.shape[:-1])), 0.0, kind, is_path=False)
            per_row = {"offset": offset, "exposure": exposure}
            return cast(Array, predict_streamed(partial(self.predict, kind=kind), schema, X, per_row, empty))
        return schema.respond(
            self.linear(schema.matrix(X, self.coef)), schema.offset(X, offset, exposure), kind, is_path=False
        )

    def coefficients(self, reference: Mapping[str, Any] | None = None) -> pl.DataFrame:
        """The intercept, then every feature in order: feature, column, level, coef, coef_std, rows, ratio.

        `ratio` is exp(coef), for log and logit links. A column's reference level, chosen here or in `fit`,
        has 0, and the intercept takes up the difference. Several classes or targets follow one another.
        """
        return coefficient_table(self, reference)

    def contributions(self, X: Any, *, offset: Any = None, exposure: Any = None) -> pl.DataFrame:
        """Why each row gets its prediction: numbers that sum to its linear predictor.

        `baseline` is that of the mean training row, and each predictor's column holds what it adds to that.
        With several classes or targets, each row of X gives a row for each, which a first column names.
        """
        return contribution_table(self, X, offset, exposure)

    def to_sql(
        self,
        table: str | Sequence[str],
        dialect: str = "sqlite",
        *,
        kind: str = "mean",
        offset: str | float | None = None,
        exposure: str | float | None = None,
    ) -> str:
        """A SELECT of the raw table's columns and then what `predict` gives, in a dialect of sqlglot's.

        `table` is "loans", "bank.loans", or a tuple of such parts if one holds a dot. `offset` and
        `exposure` name columns, by default those of training. A row that `predict` would refuse for a
        missing number gets NULL.
        """
        from shrinkpath.export.query import to_sql

        return to_sql(self, table, dialect, kind, {"offset": offset, "exposure": exposure})

    def survival(self, X: Any, times: Any, *, strata: Any = None, offset: Any = None) -> Array:
        """Cox only: each row's chance of being free of the event at each time, (n, times).

        Times that are durations count in days.
        """
        baseline, eta = self._require_baseline(), self.predict(X, offset=offset, kind="link")
        return baseline.survival(eta, times, self.path.schema.strata_of(X, strata))

    def evaluate(
        self,
        X: Any,
        y: Any = None,
        *,
        sample_weight: Any = None,
        offset: Any = None,
        exposure: Any = None,
        strata: Any = None,
        threshold: float | None = None,
        times: Any = None,
    ) -> Evaluation:
        """Score the model on new rows, beside training's null model.

        y, the weights, offset, exposure and strata default to the columns that training named. With two
        classes, `classes[1]` is predicted where its chance is over `threshold`, by default 0.5. `times`
        are those of Cox's Brier score.
        """
        if times is not None and self.baseline is None:
            raise InputError('{times} applies only to {family:"cox"}.')
        threshold = 0.5 if threshold is None else checked_threshold(self, threshold)
        rows = NewRows(
            self,
            X,
            {
                "y": y,
                "sample_weight": sample_weight,
                "offset": offset,
                "exposure": exposure,
                "strata": strata,
            },
        )
        outcomes, n_left_out = rows.read()
        times = None if times is None else checked_times(times)
        return Evaluation(self, outcomes, rows.column, threshold, times, n_left_out)

    @property
    def notes(self) -> list[str]:
        """What deserves a second look in the data or the fit, in plain words."""
        from shrinkpath.report.notes import find_notes
        from shrinkpath.report.quality import held_out_scores

        if self._notes is None:
            self._notes, self._held_out_scores = find_notes(self), held_out_scores(self)
        return self._notes

    def summary(self) -> Summary:
        """A table of the model that shows itself in a terminal or a notebook."""
        from shrinkpath.report.summary import Summary

        return Summary(self, self.notes)

    def report(self, file: str | os.PathLike[str]) -> None:
        """Write one self-contained HTML page that explains the fit."""
        from shrinkpath.report.report import write_report

        write_report(self, self.notes, file)

    def save(self, file: str | os.PathLike[str]) -> None:
        """Write the model as JSON, for `shrinkpath.load`. It holds no training rows."""
        model_file.save(replace(self, _notes=self.notes), file)


class _ShownAsOverview(ABC):
    @abstractmethod
    def _overview(self) -> Overview: ...

    def __repr__(self) -> str:
        return self._overview().text()

    def _repr_html_(self) -> str:
        return self._overview().html()


class Assessment(_ShownAsOverview, results.Assessment):
    __doc__ = results.Assessment.__doc__

    def _overview(self) -> Overview:
        from shrinkpath.report.trust import describe_assessment

        return describe_assessment(self)


class Stability(_ShownAsOverview, results.Stability):
    __doc__ = results.Stability.__doc__

    def _overview(self) -> Overview:
        from shrinkpath.report.trust import describe_stability

        return describe_stability(self)

    def plot(self, ax: Axes | None = None, *, top: int = 20) -> Axes:
        """Draw the `top` most frequent features against the threshold."""
        from shrinkpath import plots

        return plots.stability(self, ax=ax, top=top)


class Evaluation(_ShownAsOverview, evaluation.Evaluation):
    __doc__ = evaluation.Evaluation.__doc__

    def _overview(self) -> Overview:
        from shrinkpath.report.evaluation import describe_evaluation

        return describe_evaluation(self)

    def plot(self, ax: Axes | None = None, *, kind: str | None = None, column: str | None = None) -> Axes:
        """Draw the most telling picture, another `kind`, or actual against expected by a `column`."""
        from shrinkpath.report.evaluation import plot_evaluation

        return plot_evaluation(self, ax, kind, column)

    def report(self, file: str | os.PathLike[str]) -> None:
        """Write one self-contained HTML page with the scores and all the pictures."""
        from shrinkpath.report.evaluation import write_evaluation

        write_evaluation(self, file)


class BiasVariance(results.BiasVariance):
    __doc__ = results.BiasVariance.__doc__

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draw the squared bias, the variance and their sum against lambda."""
        from shrinkpath import plots

        return plots.bias_variance(self, ax=ax)


class Publisher:
    """Makes one call's plain results into public ones. Those that shared a path still do."""

    def __init__(self, watch: Watch | None = None) -> None:
        self._has_changed = None if watch is None else watch.has_changed
        self._paths: dict[results.Path, Path] = {}

    def path(self, plain: results.Path) -> Path:
        if plain not in self._paths:
            self._paths[plain] = Path(**vars(plain))
            self._paths[plain]._has_changed = self._has_changed
        return self._paths[plain]

    def selection(self, plain: results.Selection) -> Selection:
        candidates: list[results.Selection] = [self.selection(candidate) for candidate in plain.candidates]
        return replace(Selection(**vars(plain)), path=self.path(plain.path), candidates=candidates)

    def fit(self, plain: results.Fit) -> Fit:
        selection = None if plain.selection is None else self.selection(plain.selection)
        return replace(Fit(**vars(plain)), path=self.path(plain.path), selection=selection)


def load(file: str | os.PathLike[str]) -> Fit:
    """The fit that `Fit.save` wrote. It predicts as before, but cannot solve at a new lambda."""
    return Publisher().fit(model_file.load(file))

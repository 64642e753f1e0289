"""A model's scores on new rows, beside the null model's."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from shrinkpath.arrays import Array
from shrinkpath.errors import InputError
from shrinkpath.evaluation import curves
from shrinkpath.evaluation.columns import column_groups
from shrinkpath.evaluation.outcomes import Outcomes
from shrinkpath.evaluation.scores import predicted_classes, scores_of
from shrinkpath.evaluation.survival import brier_scores, expected_events, usual_times
from shrinkpath.families.family import ClassFamily
from shrinkpath.results import Fit

if TYPE_CHECKING:
    import polars as pl


@dataclass(eq=False, repr=False)
class Evaluation:
    """`scores` maps names to numbers, and `null_scores` does so for training's model without features.

    The methods give the tables behind the pictures, as Polars frames.
    """

    fit: Fit
    outcomes: Outcomes
    _column: Callable[[str], pl.Series]  # reads one column of those rows
    threshold: float = 0.5
    times: Array | None = None  # of the Brier score
    n_left_out: int = 0  # rows without a target, or with a weight of 0
    scores: dict[str, float] = field(init=False)
    null_scores: dict[str, float] = field(init=False)

    def __post_init__(self) -> None:
        outcomes = self.outcomes
        self.scores = scores_of(outcomes, self.threshold)
        null = outcomes.with_constant(self.fit.path.null_intercept)
        self.null_scores = scores_of(null, self.threshold)
        if (baseline := self.fit.baseline) is not None:
            times = usual_times(outcomes) if self.times is None else self.times
            own, others = brier_scores([(outcomes, baseline), (null, baseline.of_null_model())], times)
            self._brier = {"time": times, "brier": own, "null_brier": others}
            for scores, values in ((self.scores, own), (self.null_scores, others)):
                scores["brier"] = float(values.mean()) if len(values) else np.nan
        for loss in self.scores.keys() & {"deviance", "log_loss"}:
            whole = self.null_scores[loss]
            for scores in (self.scores, self.null_scores):
                scores["deviance_explained"] = 1 - scores[loss] / whole if whole > 0 else np.nan

    @property
    def n_rows(self) -> int:
        return len(self.outcomes)

    def confusion(self) -> Array:
        """The rows (or their weight) of each actual class, down, and each predicted class, across."""
        from sklearn.metrics import confusion_matrix

        outcomes, family = self.outcomes, self.outcomes.schema.family
        if not isinstance(family, ClassFamily) or self.fit.classes is None:
            raise self._unsuited("confusion")
        pair = family.codes(outcomes.y), predicted_classes(outcomes, self.threshold).astype(np.intp)
        labels = np.arange(len(self.fit.classes))
        return np.asarray(confusion_matrix(*pair, labels=labels, sample_weight=outcomes.weights))

    def roc(self) -> pl.DataFrame:
        """For two classes: the rates of false and of true positives, from the highest threshold down."""
        from sklearn.metrics import roc_curve

        outcomes = self.outcomes
        if self.fit.classes is None or outcomes.y.ndim == 2:
            raise self._unsuited("roc")
        false, true, thresholds = roc_curve(outcomes.y, outcomes.means, sample_weight=outcomes.weights)
        return _frame({"threshold": thresholds, "false_positive_rate": false, "true_positive_rate": true})

    def calibration(self) -> pl.DataFrame:
        """Actual against expected, in ten bins of equal weight from the lowest predictions up."""
        bins = curves.equal_bins(self._one_output("calibration").ranking, self.outcomes.exposures)
        return _frame(self.grouped(bins)._asdict()).drop("codes")

    def by_column(self, name: str) -> pl.DataFrame:
        """Actual against expected for each level of a column, or for ten bins of its values."""
        outcomes = self._one_output("by_column")
        has_levels = name in outcomes.schema.features.levels
        codes, labels = column_groups(self._column(name), outcomes.exposures, has_levels)
        groups = self.grouped(codes)
        return _frame({"group": [labels[code] for code in groups.codes]} | groups._asdict()).drop("codes")

    def brier(self) -> pl.DataFrame:
        """For Cox: the Brier score at each time, and the null model's."""
        if self.fit.baseline is None:
            raise self._unsuited("brier")
        return _frame(self._brier)

    def grouped(self, codes: Array) -> curves.Groups:
        """Actual against expected for each code. For Cox these are events per row."""
        outcomes = self.outcomes
        if outcomes.schema.family.is_survival:
            return curves.grouped(outcomes, codes, outcomes.y[:, 1], expected_events(outcomes))
        return curves.grouped(outcomes, codes, outcomes.y, outcomes.means)

    def _one_output(self, method: str) -> Outcomes:
        if self.outcomes.linear.ndim == 2:
            raise InputError(
                "{method}() needs one prediction per row, and this model makes {count}.",
                method=method,
                count=self.outcomes.linear.shape[1],
            )
        return self.outcomes

    def _unsuited(self, method: str) -> InputError:
        name = self.outcomes.schema.family.name
        return InputError("{method}() does not apply to the {name} family.", method=method, name=name)


def _frame(columns: dict[str, Any]) -> pl.DataFrame:
    import polars as pl

    return pl.DataFrame(columns)

"""How well a whole procedure predicts rows that had no part in it."""

from dataclasses import dataclass

from shrinkpath.arrays import Array


@dataclass(frozen=True, eq=False, repr=False)
class Assessment:
    """Scores on the outer folds. Each fold chose its own lambda from its training rows."""

    scoring: str
    greater_is_better: bool
    score: float
    se: float
    null_score: float  # of the model without features, on the same folds; NaN if it cannot be scored
    gain_se: float  # the standard error of `gain`, which pairs the two scores fold by fold
    inner_score: float | None  # the mean of the scores that chose lambda, if the rule holds rows out
    fold_scores: Array
    lams: Array  # each fold's choice
    n_selected: Array  # each fold's number of features
    predictions: Array  # for each row as given, from a fit that never saw it; NaN if there was none
    classes: Array | None = None

    @property
    def gain(self) -> float:
        """By how much the procedure beats the null model; negative if it does worse."""
        return self.score - self.null_score if self.greater_is_better else self.null_score - self.score

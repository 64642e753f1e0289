"""How good a fit is, in the terms that a person asks for first."""

import math

import numpy as np

from shrinkpath.arrays import EPS, Array
from shrinkpath.data import Rows
from shrinkpath.evaluation.outcomes import Outcomes
from shrinkpath.evaluation.scores import leading_scores
from shrinkpath.report.facts import score_name
from shrinkpath.report.scores import headline
from shrinkpath.report.text import number
from shrinkpath.report.training import held_out_means, training_rows
from shrinkpath.results import Fit

_RANKING_SCORES = ("auc", "gini", "concordance")


def outcomes_of(fit: Fit, rows: Rows, means: Array) -> tuple[Outcomes, Array]:
    """Those of the training rows that have a prediction, and their positions."""
    scored = np.flatnonzero(~np.isnan(means.reshape(len(rows), -1)).any(axis=1))
    y, weights, offset, strata = (
        None if own is None else own[scored] for own in (rows.y, rows.weights, rows.offset, rows.strata)
    )
    means = means[scored]
    if fit.classes is not None:  # a chance that was rounded to 0 or 1 has no log odds
        means = means.clip(np.finfo(float).tiny, 1 - EPS)
    with np.errstate(divide="ignore"):
        eta = fit.path.schema.family.link(means)
    assert y is not None
    return Outcomes(
        fit.path.schema, y, eta if offset is None else eta - offset, weights, offset, strata
    ), scored


def held_out_scores(fit: Fit) -> dict[str, float] | None:
    """What the selection's own score does not tell. It needs the training rows, so a model file keeps it."""
    rows, selection = training_rows(fit), fit.selection
    if rows is None or selection is None or not selection.is_validated:
        return None
    if fit.path.schema.family.is_least_squares and selection.scoring == "squared_error":
        return None
    if fit.path.data_has_changed() or (means := held_out_means(fit)) is None:
        return None
    scores = leading_scores(outcomes_of(fit, rows, means)[0])
    if selection.has_signal is False:  # the order of the rows would then come from the folds' intercepts
        scores = {name: score for name, score in scores.items() if name not in _RANKING_SCORES}
    return {name: score for name, score in scores.items() if math.isfinite(score)}


def result_line(fit: Fit) -> str:
    """Such as "On held-out rows: RMSE 28,012; 88% explained"."""
    selection, is_squared = fit.selection, fit.path.schema.family.is_least_squares
    if selection is None or not selection.is_validated:
        scores = _from_loss(fit, fit.deviance, fit.path.null_deviance, is_squared)
        return f"On the training rows, which flatter it: {headline(scores) or 'no score'}"
    scores = dict(fit._held_out_scores or {})
    if selection.scoring in ("squared_error", "deviance"):
        is_squared = selection.scoring == "squared_error"
        scores |= _from_loss(fit, selection.chosen_score, selection.null_score, is_squared)
    own = f"{score_name(selection.scoring)} {number(selection.chosen_score)}"
    return f"On held-out rows: {headline(scores) or own}"


def _from_loss(fit: Fit, loss: float, null_loss: float | None, is_squared: bool) -> dict[str, float]:
    explained = 1 - loss / null_loss if null_loss else math.nan
    if not is_squared:
        return {"deviance_explained": explained}
    return {"rmse": math.sqrt(max(loss, 0) / len(np.atleast_2d(fit.coef))), "r2": explained}

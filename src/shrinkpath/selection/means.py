"""Held-out scores, from parts of the rows to a mean with its errors. The null model's come first."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from shrinkpath.arrays import Array
from shrinkpath.data import Dataset, Rows
from shrinkpath.families import Family
from shrinkpath.results import Path, Selection
from shrinkpath.selection.scoring import Scorer


def summarize(scores: Array, parts: Sequence[Dataset], scorer: Scorer, family: Family) -> Array:
    """From (parts, 1 + L): the mean, its standard error, and that of its gain over the null model.

    A part that no predictions could score, such as one class alone under AUC, is left out. Any other
    NaN is the model's doing, as when a correlation meets constant predictions, and stays.
    """
    is_kept = np.asarray(~np.isnan(scores).all(axis=1))
    for i in np.flatnonzero(~is_kept).tolist():
        is_kept[i] = not np.isnan(parts[i].average(partial(_trial_score, scorer, family))).any()
    if not is_kept.any():
        return np.full((3, scores.shape[1]), np.nan)
    weights = np.array([part.total_weight for part in parts])[is_kept]
    scores, shares = scores[is_kept], weights / weights.sum()
    with np.errstate(invalid="ignore", over="ignore"):
        mean = (scores * shares[:, None]).sum(axis=0)
        deviations = scores - mean
        variances = shares @ np.array([deviations, deviations - deviations[:, :1]]) ** 2
    errors = np.sqrt(variances / max(len(scores) - 1, 1))
    return np.vstack([mean, np.where(np.isnan(errors), np.inf, errors)])


def _trial_score(scorer: Scorer, family: Family, rows: Rows) -> Array:
    """Of arbitrary predictions that differ from row to row."""
    eta = np.random.default_rng(0).random((1, family.n_outputs(rows.y), len(rows)))
    return scorer.score(eta, rows, family)


def scored(rule: str, path: Path, scorer: Scorer, mean: Array, se: Array, gain_errors: Array) -> Selection:
    """A lambda without a score is not admitted."""
    worst = -np.inf if scorer.greater_is_better else np.inf
    has_score = ~np.isnan(mean)
    mean, se = np.where(has_score, mean, worst), np.where(has_score & ~np.isnan(se), se, 0.0)
    if (
        has_score[0] and not path.schema.family.is_likelihood
    ):  # outliers swell every score of their fold alike
        se = np.fmin(se, gain_errors)
    selection = Selection(rule, path, scorer.name, mean[1:], se[1:], scorer.greater_is_better)
    if has_score[0]:
        selection.null_score = float(mean[0])
        selection.gain_errors = np.where(np.isnan(gain_errors), np.inf, gain_errors)[1:]
    return selection

"""Rows in order of their predictions, or grouped by them or by a column."""

from typing import NamedTuple

import numpy as np

from shrinkpath.arrays import Array
from shrinkpath.evaluation.outcomes import Outcomes

N_BINS = 10


class Groups(NamedTuple):
    """Means for each group that has rows; with an exposure, rates."""

    codes: Array
    rows: Array
    actual: Array
    expected: Array


def cumulative_shares(ranking: Array, first: Array, second: Array) -> tuple[Array, Array]:
    """The share of each of two totals that the rows hold, from the highest rank down. Ties enter together."""
    if (ranking == ranking[0]).all():
        return np.array([0.0, 1.0]), np.array([0.0, 1.0])
    order = ranking.argsort()[::-1]
    ends = np.append(np.diff(ranking[order]) != 0, True)
    x, y = (np.append(0.0, values[order].cumsum()[ends]) for values in (first, second))
    return x / x[-1], y / y[-1]


def gains(outcomes: Outcomes) -> tuple[Array, Array]:
    """The share of the exposure (or of the rows) that is ranked highest, and its share of the target."""
    return cumulative_shares(outcomes.ranking, outcomes.exposures, outcomes.shares * outcomes.y)


def area_under_roc(ranking: Array, truth: Array, weights: Array | None) -> float:
    """As scikit-learn's `roc_auc_score`, which takes ten times as long as predicting does."""
    is_positive = truth > 0
    if is_positive.all() or not is_positive.any():
        return np.nan
    if weights is not None or (ranking == ranking[0]).all():
        weights = np.ones(len(truth)) if weights is None else weights
        x, y = cumulative_shares(ranking, weights * ~is_positive, weights * is_positive)
        return float(np.trapezoid(y, x))
    # Mann and Whitney's count needs only the sorted values, which come far faster than their order.
    positives, negatives = np.sort(ranking.compress(is_positive)), np.sort(ranking.compress(~is_positive))
    below = negatives.searchsorted(positives)
    tied = positives[negatives.take(below, mode="clip") == positives]
    ties = (negatives.searchsorted(tied, "right") - negatives.searchsorted(tied)).sum()
    return float((below.sum() + ties / 2) / len(positives) / len(negatives))


def equal_bins(values: Array, weights: Array, count: int = N_BINS) -> Array:
    """Each row's bin. Bins hold equal weights, as far as they can while ties stay together."""
    positions = np.unique(values, return_inverse=True)[1]
    totals = np.bincount(positions, weights)
    middles = (totals.cumsum() - totals / 2) / totals.sum()
    return np.asarray(np.minimum(middles * count, count - 1).astype(np.intp)[positions])


def grouped(outcomes: Outcomes, codes: Array, actual: Array, expected: Array) -> Groups:
    rows = np.bincount(codes)
    used = np.flatnonzero(rows)
    sizes = np.bincount(codes, outcomes.exposures)[used]
    means = (np.bincount(codes, outcomes.shares * values)[used] / sizes for values in (actual, expected))
    return Groups(used, rows[used], *means)


def calibration(outcomes: Outcomes, output: int | None = None) -> Groups:
    """Bins of equal counts from the lowest predictions up, so that a rare class fills them all."""
    y, means, ranking = outcomes.y, outcomes.means, outcomes.ranking
    if output is not None:
        y, means, ranking = y[:, output], means[:, output], means[:, output]
    return grouped(outcomes, equal_bins(ranking, outcomes.exposures), y, means)

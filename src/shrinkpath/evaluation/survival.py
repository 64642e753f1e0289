"""Scores of predicted survival."""

from functools import cache

import numpy as np

from shrinkpath.arrays import Array
from shrinkpath.evaluation.outcomes import Outcomes
from shrinkpath.results.hazard import BaselineHazard

_N_TIMES = 20
_LAST_SHARE = 0.9  # of the follow-up times; the few rows that are left later would get huge weights
_STEEPEST = 64.0  # a slope beyond this means that the predictions order the events perfectly
_FLAT = 1e-12  # a gradient this small is rounding, and has no sign


def kaplan_meier(y: Array, weights: Array, of_censoring: bool = False) -> tuple[Array, Array]:
    """The distinct times, and the share that is free of the event (or uncensored) after each.

    At a tie, events come before censoring.
    """
    times, codes = np.unique(y[:, 0], return_inverse=True)
    events, censored = np.bincount(codes, weights * y[:, 1]), np.bincount(codes, weights * (1 - y[:, 1]))
    at_risk = (events + censored)[::-1].cumsum()[::-1]
    leaving, among = (censored, at_risk - events) if of_censoring else (events, at_risk)
    return times, np.cumprod(1 - np.divide(leaving, among, out=np.zeros(len(times)), where=leaving > 0))


def usual_times(outcomes: Outcomes) -> Array:
    """Evenly spaced over the time in which the rows are followed well."""
    time = outcomes.y[:, 0]
    last = np.quantile(time, _LAST_SHARE, weights=outcomes.weights, method="inverted_cdf")
    times = np.linspace(0, last, _N_TIMES + 1)[1:]
    return np.asarray(times[times < time.max()])


def brier_scores(models: list[tuple[Outcomes, BaselineHazard | None]], times: Array) -> Array:
    """The mean squared error of the chance of surviving each time, by Graf and others (1999).

    A row whose state is known counts for those like it that were censored: by 1 over the chance of that.
    The models predict the same rows, and each gets a line of the result.
    """
    rows, scores = models[0][0], np.full((len(models), len(times)), np.nan)
    order = rows.y[:, 0].argsort()  # so that the rows that have ended by any time come first
    y, shares = rows.y[order], rows.shares[order]
    codes = 0 if rows.strata is None else rows.strata[order]
    steps, uncensored = kaplan_meier(y, shares, of_censoring=True)
    uncensored = np.append(1.0, uncensored)
    if_ended = shares * y[:, 1] / uncensored[steps.searchsorted(y[:, 0])]
    ends, known = y[:, 0].searchsorted(times, "right"), uncensored[steps.searchsorted(times, "right")]
    for line, (outcomes, baseline) in zip(scores, models, strict=True):
        n_strata = 1 if baseline is None or baseline.strata is None else len(baseline.strata)
        if baseline is None or np.max(codes) >= n_strata:  # a new stratum has no baseline hazard
            continue
        log_hazards = np.array([baseline.log_hazards(code, times) for code in range(n_strata)])
        eta = outcomes.eta[0] if outcomes.is_constant else outcomes.eta[order]
        for i in np.flatnonzero(ends < len(y)):  # nothing is known of later times
            with np.errstate(over="ignore"):
                chances, end = np.broadcast_to(np.exp(-np.exp(eta + log_hazards[codes, i])), len(y)), ends[i]
            line[i] = if_ended[:end] @ chances[:end] ** 2 + shares[end:] @ (1 - chances[end:]) ** 2 / known[i]
    return scores


def calibration_slope(outcomes: Outcomes) -> float:
    """The coefficient of the linear predictor, in a Cox model of these rows. It is 1 if effects are right."""
    from scipy.optimize import brentq

    if not np.ptp(outcomes.linear):
        return np.nan
    family, linear = outcomes.schema.family, outcomes.linear - outcomes.linear.mean()
    target = outcomes.target
    offset = 0.0 if outcomes.offset is None else outcomes.offset

    @cache
    def gradient(slope: float) -> float:
        return float(family.evaluate((slope * linear + offset)[None, None], target).gradients[0, 0] @ linear)

    reach = 2.0
    while reach * min(linear.std(), 1.0) <= _STEEPEST:
        if gradient(-reach) < -_FLAT * linear.std() and gradient(reach) > _FLAT * linear.std():
            return float(brentq(gradient, -reach, reach, xtol=1e-9))
        reach *= 4
    return np.nan


def expected_events(outcomes: Outcomes) -> Array:
    """For each row, given the baseline hazard of these same rows."""
    if not outcomes.y[:, 1].any():
        return np.zeros(len(outcomes))
    return np.asarray(
        outcomes.schema.family.curvature(outcomes.eta[None], outcomes.target)[0] / outcomes.shares
    )

"""Scores of predicted survival."""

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


def brier_scores(outcomes: Outcomes, baseline: BaselineHazard, times: Array) -> Array:
    """The mean squared error of the chance of surviving each time, by Graf and others (1999).

    A row whose state is known counts for those like it that were censored: by 1 over the chance of that.
    """
    time, event = outcomes.y.T.copy()
    steps, uncensored = kaplan_meier(outcomes.y, outcomes.shares, of_censoring=True)
    uncensored = np.append(1.0, uncensored)
    if_ended = outcomes.shares * event / uncensored[np.unique(time, return_inverse=True)[1]]
    codes, scores = 0 if outcomes.strata is None else outcomes.strata, np.full(len(times), np.nan)
    n_strata = 1 if baseline.strata is None else len(baseline.strata)
    if np.max(codes) >= n_strata:  # a new stratum has no baseline hazard
        return scores
    log_hazards = np.array([baseline.log_hazards(code, times) for code in range(n_strata)])
    for i in np.flatnonzero(times < steps[-1]):  # nothing is known of later times
        with np.errstate(over="ignore"):
            chances = np.exp(-np.exp(outcomes.eta + log_hazards[codes, i]))
        has_ended = time <= times[i]
        going_on = (outcomes.shares * ~has_ended) @ (1 - chances) ** 2
        scores[i] = (if_ended * has_ended) @ chances**2
        scores[i] += going_on / uncensored[steps.searchsorted(times[i], "right")]
    return scores


def calibration_slope(outcomes: Outcomes) -> float:
    """The coefficient of the linear predictor, in a Cox model of these rows. It is 1 if effects are right."""
    from scipy.optimize import brentq

    if not np.ptp(outcomes.linear):
        return np.nan
    family, linear = outcomes.schema.family, outcomes.linear - outcomes.linear.mean()
    target = family.target(outcomes.y, outcomes.shares, outcomes.strata)
    offset = 0.0 if outcomes.offset is None else outcomes.offset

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
    family = outcomes.schema.family
    target = family.target(outcomes.y, outcomes.shares, outcomes.strata)
    return np.asarray(family.curvature(outcomes.eta[None], target)[0] / outcomes.shares)

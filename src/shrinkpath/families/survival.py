"""Survival times and events, from the forms in which people hold them."""

from typing import Any

import numpy as np

from shrinkpath import checks
from shrinkpath.arrays import EPS, Array

# Covers a day's length as the difference of two decimal years, yet keeps apart the seconds of 150 years.
_SUBTRACTION_ERROR = 2e-10
_MOST_ROUNDING = 0.25  # however large the times, whole and half units really differ
_ROUNDINGS = 2  # of the last digit, from a few steps of arithmetic


def time_and_event(y: Any) -> Array:
    """y as checked numbers, (n, 2). Durations count in days, and times that differ by rounding are tied."""
    y = checks.as_values(y)
    if y.ndim != 2 or y.shape[1] != 2:
        raise ValueError(f"For the cox family y needs two columns, time and event; its shape is {y.shape}.")
    if _is_swapped(*y.T):
        raise ValueError("y has the event first and the time second. Swap the two: the time comes first.")
    time = checks.finite_floats(checks.in_days(y[:, 0], "y's time"), "y's time")
    checks.refuse(time < 0, time, "y's time", "Times cannot be negative.")
    return np.column_stack([_tied(time), _events(y[:, 1])])


def rounding_errors(times: Array) -> Array:
    """How far below each time another may lie, and still be the same time."""
    if not len(times):
        return times
    sizes = np.abs(times)
    errors = _SUBTRACTION_ERROR * np.minimum(sizes, np.ptp(times))
    with np.errstate(over="ignore"):
        fits_single = (times.astype(np.float32) == times).all()
    # Tables widen float32, so it is told by its values. Short binary fractions fit it with no rounding.
    is_single = fits_single and (times * 256 % 1).any()
    last_digit = np.finfo(np.float32).eps if is_single else EPS
    return np.asarray(np.minimum(errors + _ROUNDINGS * last_digit * sizes, _MOST_ROUNDING))


def _tied(time: Array) -> Array:
    """Each run of times that differ by rounding becomes its first. A long run is a crowd of real times."""
    distinct, positions = np.unique(time, return_inverse=True)
    errors = rounding_errors(distinct)
    starts_run = np.diff(distinct, prepend=-np.inf) > errors
    if starts_run.all():
        return time
    runs = starts_run.cumsum() - 1
    firsts, lasts = distinct[starts_run][runs], distinct[np.roll(starts_run, -1)][runs]
    return np.where(lasts - firsts <= 2 * errors, firsts, distinct)[positions]


def _is_swapped(first: Array, second: Array) -> bool:
    """Whether the first column holds only 0 and 1, and the second more than a status could."""
    try:
        first, second = checks.floats(first, "y"), checks.floats(checks.in_days(second, "y"), "y")
    except ValueError:
        return False
    return bool(np.isin(first, (0, 1)).all() and not np.isin(second, (0, 1, 2)).all())


def _events(values: Array) -> Array:
    try:
        events = checks.floats(values, "y's event")
    except ValueError:
        found = ", ".join(map(repr, sorted(set(map(str, values)))[:4]))
        raise ValueError(
            f"y's event holds text ({found}). Give True or 1 for an event and 0 if censored, "
            "by comparing the column with the value that means an event."
        ) from None
    way_out = "Use 1 for an event and 0 if censored."
    if np.isin(events, (1, 2)).all():
        way_out += " If this is R's status, with 1 for censored and 2 for an event, subtract 1."
    checks.refuse((events != 0) & (events != 1), events, "y's event", way_out)
    return events

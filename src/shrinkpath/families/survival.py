"""Survival times and events, from the forms in which people hold them."""

import re
from typing import Any

import numpy as np

from shrinkpath import checks
from shrinkpath.arrays import EPS, Array
from shrinkpath.errors import InputError

# Covers a day's length as the difference of two decimal years, yet keeps apart the seconds of 150 years.
_SUBTRACTION_ERROR = 2e-10
_MOST_ROUNDING = 0.25  # however large the times, whole and half units really differ
_ROUNDINGS = 2  # of the last digit, from a few steps of arithmetic
_WRITTEN_DURATION = re.compile(r"(?:(-?\d+) days?,? ?)?(?:\+?(\d+):(\d\d):(\d\d(?:\.\d+)?))?")
_SAMPLE = 1000  # rows that show which column is which


def time_and_event(y: Any) -> Array:
    """y as checked numbers, (n, 2). Durations count in days, and times that differ by rounding are tied."""
    y = checks.as_values(y)
    if y.ndim != 2 or y.shape[1] != 2:
        raise InputError(
            "For the cox family {y} needs two columns, time and event; its shape is {shape}.", shape=y.shape
        )
    if _is_swapped(*y[:_SAMPLE].T):
        raise InputError(
            "{y} has the event first and the time second.",
            "Swap the two: the time comes first.",
            argument="y",
        )
    time = checks.in_days(y[:, 0], "y's time")
    time = checks.finite_floats(list(map(_read_days, time)) if time.dtype.kind in "OU" else time, "y's time")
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


def _read_days(cell: Any) -> Any:
    """A duration as pandas or Python writes it, such as "3 days 12:00:00", in days. Else the cell."""
    if not (isinstance(cell, str) and cell and (found := _WRITTEN_DURATION.fullmatch(cell))):
        return cell
    days, hours, minutes, seconds = map(float, found.groups("0"))
    return days + (hours * 3600 + minutes * 60 + seconds) / 86400


def _is_swapped(first: Array, second: Array) -> bool:
    """Whether only the first column could be a status. The second is then no valid event in any case."""
    firsts, seconds = set(map(str, first.tolist())), set(map(str, second.tolist()))
    if firsts <= {"0", "1", "0.0", "1.0", "False", "True"} and len(firsts) == 2:
        return len(seconds - {"nan", "None"}) > 2
    return len(firsts) <= 2 and len(seconds) > 4


def _events(values: Array) -> Array:
    try:
        events = checks.floats(values, "y's event")
    except ValueError:
        found = ", ".join(map(repr, sorted(set(map(str, values)))[:4]))
        raise InputError(
            "{y}'s event holds text ({found}).",
            "Give True or 1 for an event and 0 if censored, by comparing the column with the value that "
            "means an event.",
            argument="y",
            found=found,
        ) from None
    way_out = "Use 1 for an event and 0 if censored."
    if np.isin(events, (1, 2)).all():
        way_out += " If this is R's status, with 1 for censored and 2 for an event, subtract 1."
    checks.refuse((events != 0) & (events != 1), events, "y's event", way_out)
    return events

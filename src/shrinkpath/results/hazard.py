"""The baseline hazard of a Cox model."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from shrinkpath import checks
from shrinkpath.arrays import Array
from shrinkpath.data import Rows
from shrinkpath.errors import InputError
from shrinkpath.families import CoxFamily
from shrinkpath.families.survival import rounding_errors
from shrinkpath.features.strata import stratum_labels
from shrinkpath.io.names import listing


@dataclass(frozen=True, eq=False)
class BaselineHazard:
    """A step for each distinct event time in each stratum. Logs keep columns with large means in range."""

    times: Array
    log_steps: Array
    codes: Array  # each step's position in `strata`
    strata: Array | None

    @classmethod
    def estimate(cls, family: CoxFamily, rows: Rows, eta: Array, strata: Array | None) -> Self:
        """Breslow's estimator, or Efron's if the fit treats ties that way."""
        sets = family.target(rows.y, rows.shares, rows.strata)
        shifted = eta.copy()
        denominators = sets.hazards(shifted[None])[1][0]
        steps = np.add.reduceat(sets.tie_weights / denominators, sets.tie_starts)[::-1]
        firsts = sets.events[sets.tie_starts][::-1]
        codes = np.zeros(len(firsts), np.intp) if rows.strata is None else rows.strata[firsts]
        return cls(rows.y[firsts, 0], np.log(steps) - (eta - shifted)[firsts], codes, strata)

    def stratum_codes(self, strata: Any, n_rows: int) -> Array:
        if self.strata is None:
            if strata is not None:
                raise InputError("This model was fitted without strata.", "Leave out {strata}.")
            return np.zeros(n_rows, np.intp)
        if strata is None:
            raise InputError("This model was fitted with strata, so say which stratum each row is in.")
        is_one_tuple = isinstance(strata, tuple | list) and len(strata) > 0 and np.ndim(strata[0]) == 0
        if isinstance(self.strata[0], tuple) and is_one_tuple:
            strata = tuple(np.array([part]) for part in strata)
        given = stratum_labels(strata)
        if given.shape not in ((1,), (n_rows,)):
            raise InputError(
                "{strata} must be one label or one per row, but its shape is {shape}.", shape=given.shape
            )
        labels, positions = checks.labels(np.broadcast_to(given, n_rows), "strata")
        known = {label: code for code, label in enumerate(stratum_labels(self.strata).tolist())}
        for label in labels.tolist():
            if label not in known:
                raise InputError(
                    "Training had no stratum {label!r}.",
                    "It had {known}.",
                    label=label,
                    known=listing(list(known)),
                )
        return np.asarray(np.array([known[label] for label in labels.tolist()])[positions])

    def curve(self, code: int) -> tuple[Array, Array]:
        """One stratum's event times, and the log of its cumulative hazard at each."""
        own = self.codes == code
        return self.times[own], np.logaddexp.accumulate(self.log_steps[own])

    def survival(self, eta: Array, times: Any, strata: Any) -> Array:
        times = np.atleast_1d(checks.finite_floats(checks.in_days(times, "times"), "times")).ravel()
        times = times + rounding_errors(times)
        codes = self.stratum_codes(strata, len(eta))
        log_hazard = np.empty((len(eta), len(times)))
        for code in np.unique(codes):
            own_times, own = self.curve(code)
            own_times = own_times - rounding_errors(own_times)
            log_hazard[codes == code] = np.append(-np.inf, own)[
                np.searchsorted(own_times, times, side="right")
            ]
        with np.errstate(over="ignore"):
            return np.exp(-np.exp(log_hazard + eta[:, None]))

"""The baseline hazard of a Cox model."""

from dataclasses import dataclass, replace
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
    null_log_steps: Array | None = None  # of the model without features; files of version 1 lack them

    @classmethod
    def estimate(cls, family: CoxFamily, rows: Rows, eta: Array, strata: Array | None) -> Self:
        """Breslow's estimator, or Efron's if the fit treats ties that way."""
        sets = family.target(rows.y, rows.shares, rows.strata)
        etas = np.array([eta, rows.with_offset(np.zeros(len(eta)))])
        shifted = etas.copy()
        steps = np.add.reduceat(sets.tie_weights / sets.hazards(shifted)[1], sets.tie_starts, axis=1)[:, ::-1]
        firsts = sets.events[sets.tie_starts][::-1]
        codes = np.zeros(len(firsts), np.intp) if rows.strata is None else rows.strata[firsts]
        own, null = np.log(steps) - (etas - shifted)[:, firsts]
        return cls(rows.y[firsts, 0], own, codes, strata, null)

    def of_null_model(self) -> Self | None:
        return None if self.null_log_steps is None else replace(self, log_steps=self.null_log_steps)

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

    def log_hazards(self, code: int, times: Array) -> Array:
        """The log of one stratum's cumulative hazard at any times."""
        own_times, own = self.curve(code)
        steps = np.searchsorted(
            own_times - rounding_errors(own_times), times + rounding_errors(times), "right"
        )
        return np.asarray(np.append(-np.inf, own)[steps])

    def survival(self, eta: Array, times: Any, strata: Any) -> Array:
        times, codes = checked_times(times), self.stratum_codes(strata, len(eta))
        log_hazard = np.empty((len(eta), len(times)))
        for code in np.unique(codes):
            log_hazard[codes == code] = self.log_hazards(code, times)
        with np.errstate(over="ignore"):
            return np.exp(-np.exp(log_hazard + eta[:, None]))


def checked_times(times: Any) -> Array:
    return np.atleast_1d(checks.finite_floats(checks.in_days(times, "times"), "times")).ravel()

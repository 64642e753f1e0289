"""Cox's proportional hazards model. y has two columns: time, and 1 for an event or 0 if censored.

With r = w exp(eta), each event e has a denominator (A r)_e: the sum of r over the rows still at
risk, less Efron's share of the rows whose events tie with it. With u_e the mean weight of those
tied events, the loss is sum_e u_e log (A r)_e - sum_i w_i event_i eta_i, less its lowest value.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from shrinkpath import checks, kernels
from shrinkpath.arrays import Array
from shrinkpath.data import Matrix
from shrinkpath.data.multiply import line_products
from shrinkpath.errors import InputError
from shrinkpath.families.family import CompiledLoss, LogLinkFamily
from shrinkpath.families.survival import time_and_event
from shrinkpath.runtime.threads import chunks, thread_map

_SAME_RISK = 0.05  # risk sets whose totals are within this share have nearly the same means
_VALUES_AT_ONCE = 2**17  # of X, which stay in cache


def _moments(time: Array, strata: Array | None) -> tuple[Array, Array]:
    """Each row's rank by stratum and then from the last time to the first; and each rank's stratum."""
    times, moments = np.unique(-time, return_inverse=True)
    if strata is None:
        return moments, np.zeros(len(times), np.intp)
    pairs, moments = np.unique(strata.astype(np.int64) * len(times) + moments, return_inverse=True)
    return moments, pairs // len(times)


class RiskSets:
    """The operator A above, laid out for `kernels.risk_sets`."""

    def __init__(self, y: Array, weights: Array, strata: Array | None, efron: bool) -> None:
        is_event, (moments, strata) = y[:, 1] > 0, _moments(y[:, 0], strata)
        sizes = np.bincount(moments[is_event], minlength=len(strata))
        firsts, tie = sizes.cumsum() - sizes, np.arange(len(sizes)).repeat(sizes)
        n_events, event_strata = len(tie), strata[tie]
        joins_at = np.where(np.append(event_strata, -1)[firsts] == strata, firsts, n_events)
        self._bins = 2 * joins_at[moments] + is_event
        self.tie_starts = firsts[sizes > 0]

        layout = kernels.risk_sets
        table = np.zeros((layout.LOWEST + 1, len(y)))
        self.weights, self.event_weights = table[layout.WEIGHTS], table[layout.EVENT_WEIGHTS]
        self.weights[:], self.event_weights[:] = weights, weights * is_event
        by_event, place, size = table[:, :n_events], np.arange(n_events) - firsts[tie], sizes[tie]
        tied_weight = np.bincount(moments, self.event_weights)[tie]
        by_event[layout.TIE_WEIGHTS] = self.tie_weights = tied_weight / size
        by_event[layout.SHARES] = share = place / size * efron
        by_event[layout.IN_TIE] = place > 0
        by_event[layout.IN_STRATUM, 1:] = np.diff(event_strata) == 0
        table[layout.LOWEST, 0] = self.tie_weights @ np.log(tied_weight * (1 - share))
        self.loss = CompiledLoss(layout.cox, table, np.append(self._bins, n_events))

    @cached_property
    def events(self) -> Array:
        """Each event's row."""
        rows = np.flatnonzero(self._bins % 2)
        return np.asarray(rows[self._bins[rows].argsort(kind="stable")])

    def means(self, lines: Array, risk: Array, denominators: Array, decay: Array, is_rough: bool) -> Array:
        """Each line's mean over each risk set, times the root of that event's weight.

        If `is_rough`, a run of events whose risk sets are nearly the same gets one mean for them all. That
        only understates the means' spread, so the Hessian stays positive.
        """
        is_first = np.ones(len(decay) + 1, bool)
        if is_rough:
            is_first[1:-1] = (np.diff(np.floor(np.log(denominators) / _SAME_RISK)) != 0) | (decay[1:] != 1)
        runs = np.flatnonzero(is_first)
        means, scale = np.empty((len(lines), len(runs) - 1)), self.tie_weights / denominators
        layout = risk, self.loss.table, self.loss.indices, decay, scale, runs

        def add_up(part: slice) -> None:
            kernels.risk_sets.sums(np.require(lines[part], np.float64, ["C", "W"]), *layout, means[part])

        thread_map(add_up, chunks(len(lines), _VALUES_AT_ONCE // len(risk)))
        return np.asarray(means / np.sqrt(np.add.reduceat(self.tie_weights, runs[:-1])))

    def hazards(self, eta: Array) -> tuple[Array, Array, Array, Array]:
        """r, A r, each row's expected events and the decay, for predictors that this shifts in place."""
        count, n_events = len(eta), len(self.tie_weights)
        risk, by_event = np.empty(eta.shape), np.empty((count, 3, n_events))
        cumulative = np.empty((count, 2 * n_events + 2))
        for line, *results in zip(eta, risk, by_event, cumulative, strict=True):
            kernels.risk_sets.hazards(line, self.loss.table, self.loss.indices, *results)
        return risk, by_event[:, 1], risk * cumulative.take(self._bins, axis=1), by_event[:, 0]


@dataclass(frozen=True)
class CoxFamily(LogLinkFamily):
    ties: str = "efron"
    name = "cox"
    is_compiled = True
    is_survival = True
    is_separable = False
    has_intercept = False
    has_dispersion = False
    is_ordinal = True
    scores = ("deviance", "concordance")
    title = "Cox"
    eta_words = "the log of the hazard"
    ratio_words = "hazard ratio"

    def __post_init__(self) -> None:
        checks.choice(self.ties, "ties", ("efron", "breslow"))

    def encode(self, y: Any) -> tuple[Array, None]:
        return time_and_event(y), None

    def check_fittable(self, y: Array, classes: Array | None) -> None:
        if not y[:, 1].any():
            raise InputError("{y} has no events: every row is censored, so there is no hazard to fit.")

    def n_outputs(self, y: Array) -> int:
        return 1

    def events(self, y: Array) -> Array:
        return y[:, 1]

    def fold_strata(self, y: Array) -> Array:
        return y[:, 1].astype(np.intp)

    def target(self, y: Array, weights: Array, strata: Array | None = None) -> RiskSets:
        return RiskSets(y, weights, strata, self.ties == "efron")

    def compiled(self, target: RiskSets) -> CompiledLoss:
        return target.loss

    def curvature(self, eta: Array, target: RiskSets) -> Array:
        return target.hazards(eta.copy())[2]

    def hessian(
        self, eta: Array, target: RiskSets, X: Matrix, columns: Array, outputs: Array, dtype: Any
    ) -> Array:
        # The sum over events of the covariance of x in the risk set.
        risk, denominators, expected, decay = (part[0] for part in target.hazards(eta.copy()))
        means = target.means(X.toarray().T, risk, denominators, decay, is_rough=dtype == np.float32)
        second_moments = X.gram(expected, dtype=dtype)
        np.einsum("ii->i", second_moments)[:] *= 1 + 16 * float(np.finfo(dtype).eps)  # outweighs what cancels
        return second_moments - line_products(means, None, dtype)

"""Cox's proportional hazards model. y has two columns: time, and 1 for an event or 0 if censored.

With r = w exp(eta), each event e has a denominator (A r)_e: the sum of r over the rows still at
risk, less Efron's share of the rows whose events tie with it. With u_e the mean weight of those
tied events, the loss is sum_e u_e log (A r)_e - sum_i w_i event_i eta_i, less its lowest value.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from shrinkpath import checks, kernels
from shrinkpath.arrays import Array
from shrinkpath.data import Matrix
from shrinkpath.data.multiply import line_products
from shrinkpath.errors import InputError
from shrinkpath.families.family import LogLinkFamily, LossTerms
from shrinkpath.families.survival import time_and_event
from shrinkpath.runtime.threads import chunks, thread_map


class RiskSets:
    """The operator A above, for rows sorted by stratum and then from the last time to the first."""

    def __init__(self, y: Array, weights: Array, strata: Array | None, efron: bool) -> None:
        time, is_event = y[:, 0], y[:, 1] > 0
        strata = np.zeros(len(y), np.intp) if strata is None else strata
        order = np.lexsort((is_event, -time, strata))
        new_stratum = np.append(True, np.diff(strata[order]) != 0)
        moment = np.cumsum(new_stratum | np.append(True, np.diff(time[order]) != 0))
        positions = np.flatnonzero(is_event[order])
        _, first, tie, sizes = np.unique(moment[positions], True, True, True)
        self.events = order[positions]
        self.tie_starts = first
        tied_weight = np.bincount(tie, weights[self.events])
        share = (np.arange(len(positions)) - first[tie]) / sizes[tie] * efron
        self.weights, self.event_weights = weights, weights * is_event
        self.tie_weights = (tied_weight / sizes)[tie]
        self.lowest = self.tie_weights @ np.log(tied_weight[tie] * (1 - share))
        in_tie = np.zeros(len(y))
        in_tie[positions] = positions != positions[first][tie]
        self._order, self._positions, self._new_stratum = order, positions, new_stratum
        self._ends = (positions[first] + sizes - 1)[tie]
        self._layout = order.astype(np.uint64), in_tie, self._ends.astype(np.uint64), share
        self._steady = 1.0 - new_stratum[None]

    def shift(self, eta: Array) -> Array:
        """Lower linear predictors, (L, n), in place so that `exp` stays in range; return the kernels' decay.

        One shift serves unless they span hundreds. Then each risk set gets its own largest.
        """
        eta -= eta.max(axis=1, keepdims=True)
        if not eta.min() < -300:
            return np.asarray(self._steady)
        strata = np.split(eta[:, self._order], np.flatnonzero(self._new_stratum)[1:], axis=1)
        largest = np.hstack([np.maximum.accumulate(stratum, axis=1) for stratum in strata])
        largest[:, self._positions] = largest[:, self._ends]
        eta[:, self._order] -= largest
        rises = np.diff(largest, axis=1, prepend=largest[:, :1])
        return np.ascontiguousarray(np.exp(-np.maximum(rises, 0)) * self._steady)

    def sums(self, values: Array, decay: Array) -> Array:
        """A applied to each row of `values`: (L, n) to (L, events)."""
        result = np.empty((len(values), len(self.events)))
        kernels.risk_sets.gather(np.ascontiguousarray(values), decay, *self._layout, result)
        return result

    def hazards(self, eta: Array) -> tuple[Array, Array, Array, Array]:
        """r, A r, each row's expected events and the decay, for predictors that this shifts in place."""
        decay = self.shift(eta)
        risk = np.exp(eta)
        risk *= self.weights
        denominators = self.sums(risk, decay)
        expected = np.empty(eta.shape)
        kernels.risk_sets.scatter(self.tie_weights / denominators, decay, *self._layout, expected)
        expected *= risk
        return risk, denominators, expected, decay


@dataclass(frozen=True)
class CoxFamily(LogLinkFamily):
    ties: str = "efron"
    name = "cox"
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

    def evaluate(self, eta: Array, target: RiskSets) -> LossTerms:
        _, denominators, expected, _ = target.hazards(eta[:, 0])
        loss = np.log(denominators) @ target.tie_weights - eta[:, 0] @ target.event_weights
        expected -= target.event_weights
        return LossTerms(loss - target.lowest, expected[:, None])

    def curvature(self, eta: Array, target: RiskSets) -> Array:
        return target.hazards(eta.copy())[2]

    def hessian(
        self, eta: Array, target: RiskSets, X: Matrix, columns: Array, outputs: Array, dtype: Any
    ) -> Array:
        # The sum over events of the covariance of x in the risk set.
        risk, denominators, expected, decay = target.hazards(eta.copy())
        lines, scale = X.toarray().T, np.sqrt(target.tie_weights) / denominators[0]
        means = np.empty((len(lines), len(scale)), dtype)

        def average(part: slice) -> None:
            means[part] = target.sums(np.multiply(lines[part], risk, order="C"), decay) * scale

        thread_map(average, chunks(len(lines), 2**17 // X.shape[0]))
        second_moments = X.gram(expected[0], dtype=dtype)
        np.einsum("ii->i", second_moments)[:] *= 1 + 16 * float(np.finfo(dtype).eps)  # outweighs what cancels
        return second_moments - line_products(means, None, dtype)

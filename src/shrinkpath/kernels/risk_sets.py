"""Sums over Cox's risk sets, and the loss that they give.

Events are numbered by stratum and then from the last time to the first, so risk sets only grow. The rows
stay in their own order. One that joins the risk sets at event e is added to bin 2e, or to bin 2e + 1 if it is
among the events that tie there. Rows that are never at risk go to a bin after all those.

Before each event, the running sum is multiplied by its `decay`: 0 starts a stratum, and other values under 1
rescale it. An event reads that sum less a share of its tie, which is Efron's (1977) approximation; with
shares of 0 it is Breslow's (1974).
"""

import math

import numpy as np

from shrinkpath.arrays import Array
from shrinkpath.kernels.elementary import exp, log_of_sum
from shrinkpath.kernels.jit import formula, kernel, routine, unsigned

# The lines of `table`: two by row, four by event, and one number. `indices` holds each row's bin, and then
# the number of events.
WEIGHTS, EVENT_WEIGHTS, TIE_WEIGHTS, SHARES, IN_TIE, IN_STRATUM, LOWEST = range(7)
_NARROW = 150.0  # predictors this near the first can share its shift, and their risks can still be squared


@routine
def _shift_by_risk_set(eta: Array, table: Array, indices: Array, decay: Array, largest: Array) -> None:
    """Lower each predictor by the largest in the risk set that it joins."""
    for e in range(len(decay) + 1):
        largest[e] = -math.inf
    for i in range(len(eta)):
        largest[indices[i] // 2] = max(largest[indices[i] // 2], eta[i])
    for e in range(len(decay)):
        decay[e] = 0.0
        if table[IN_STRATUM, e]:
            largest[e] = max(largest[e], largest[e - 1])
            decay[e] = math.exp(largest[e - 1] - largest[e])
    for i in range(len(eta)):
        eta[i] -= largest[indices[i] // 2]


@formula
def _advance(
    total: float, tied: float, e: int, bins: Array, table: Array, decay: Array
) -> tuple[float, float]:
    """Bring the sums over the risk set and over the tie up to event e."""
    joining = bins[unsigned(2 * e + 1)]
    return total * decay[e] + (bins[unsigned(2 * e)] + joining), tied * table[IN_TIE, e] + joining


@kernel
def hazards(eta: Array, table: Array, indices: Array, risk: Array, by_event: Array, bins: Array) -> float:
    """The loss of one linear predictor, which is shifted in place so that `exp` stays in range.

    `by_event` gets the decay, the denominators and the steps of the hazard, and `bins` the cumulative hazard.
    """
    decay, denominators, steps = by_event[0], by_event[1], by_event[2]
    shift, n_far, loss = eta[0], 0, 0.0
    for i in range(len(eta)):
        n_far += abs(eta[i] - shift) > _NARROW
    if n_far:
        _shift_by_risk_set(eta, table, indices, decay, bins)
        shift = 0.0
    else:
        for e in range(len(decay)):
            decay[e] = table[IN_STRATUM, e]
    for i in range(len(eta)):
        eta[i] = shifted = eta[i] - shift
        risk[i] = table[WEIGHTS, i] * exp(shifted)
        loss -= table[EVENT_WEIGHTS, i] * shifted
    bins.fill(0.0)
    for i in range(len(eta)):
        bins[unsigned(indices[i])] += risk[i]
    total = tied = 0.0
    for e in range(len(steps)):
        total, tied = _advance(total, tied, e, bins, table, decay)
        denominators[e] = total - table[SHARES, e] * tied
    for e in range(len(steps)):
        loss += table[TIE_WEIGHTS, e] * log_of_sum(0.0, denominators[e])
        steps[e] = table[TIE_WEIGHTS, e] / denominators[e]
    total = tied = kept = kept_in_tie = bins[-2] = 0.0
    for e in range(len(steps) - 1, -1, -1):
        at = unsigned(e)
        total, tied = total * kept + steps[at], tied * kept_in_tie + table[SHARES, at] * steps[at]
        bins[unsigned(2 * e)], bins[unsigned(2 * e + 1)] = total, total - tied
        kept, kept_in_tie = decay[at], table[IN_TIE, at]
    return float(loss - table[LOWEST, 0])


@kernel
def cox(eta: Array, table: Array, indices: Array, figures: Array) -> None:
    """See `Family.compiled`."""
    n, n_events = eta.shape[2], indices[-1]
    risk, by_event, bins = np.empty(n), np.empty((3, n_events)), np.empty(2 * n_events + 2)
    for line in range(len(eta)):
        values = eta[line, 0]
        figures[0, line], figures[1, line] = hazards(values, table, indices, risk, by_event, bins), math.inf
        for i in range(n):
            values[i] = risk[i] * bins[unsigned(indices[i])] - table[EVENT_WEIGHTS, i]


@kernel
def sums(
    lines: Array,
    risk: Array,
    table: Array,
    indices: Array,
    decay: Array,
    scale: Array,
    runs: Array,
    out: Array,
) -> None:
    """Sum each line times `risk` over each risk set; then add that times `scale` over `runs` of events."""
    bins = np.empty(2 * len(decay) + 2)
    for line in range(len(lines)):
        bins.fill(0.0)
        for i in range(len(risk)):
            bins[unsigned(indices[i])] += lines[line, i] * risk[i]
        total = tied = 0.0
        for run in range(len(runs) - 1):
            run_sum = 0.0
            for e in range(unsigned(runs[run]), unsigned(runs[run + 1])):
                total, tied = _advance(total, tied, e, bins, table, decay)
                run_sum += scale[e] * (total - table[SHARES, e] * tied)
            out[line, run] = run_sum

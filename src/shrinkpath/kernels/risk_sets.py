"""Sums over Cox's risk sets, and their transpose.

Rows are visited in `order`. Before each, the running sum is multiplied by its `decay`: 0 starts a
stratum, and other values under 1 rescale it. `in_tie` is 1 where a row continues a run of tied
events. Event e reads the sum at position `ends[e]`, less `shares[e]` of its tie, which is
Efron's (1977) approximation; with shares of 0 it is Breslow's (1974).
"""

import numpy as np

from shrinkpath.arrays import Array
from shrinkpath.kernels.jit import kernel


@kernel
def gather(
    values: Array, decay: Array, order: Array, in_tie: Array, ends: Array, shares: Array, out: Array
) -> None:
    totals, ties = np.empty(len(order)), np.empty(len(order))
    for line in range(len(values)):
        total = tied = 0.0
        decays = decay[line % len(decay)]
        for position in range(len(order)):
            value = values[line, order[position]]
            total = totals[position] = total * decays[position] + value
            tied = ties[position] = tied * (decays[position] * in_tie[position]) + value
        for event in range(len(ends)):
            out[line, event] = totals[ends[event]] - shares[event] * ties[ends[event]]


@kernel
def scatter(
    values: Array, decay: Array, order: Array, in_tie: Array, ends: Array, shares: Array, out: Array
) -> None:
    totals, ties = np.empty(len(order)), np.empty(len(order))
    for line in range(len(values)):
        for position in range(len(order)):
            totals[position] = ties[position] = 0.0
        for event in range(len(ends)):
            totals[ends[event]] += values[line, event]
            ties[ends[event]] += shares[event] * values[line, event]
        total = tied = 0.0
        decays = decay[line % len(decay)]
        for position in range(len(order) - 1, -1, -1):
            total, tied = total + totals[position], tied + ties[position]
            out[line, order[position]] = total - tied
            total, tied = total * decays[position], tied * (decays[position] * in_tie[position])

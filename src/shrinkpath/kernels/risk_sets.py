"""Sums over Cox's risk sets, and their transpose.

Rows are visited in `order`. Before each, the running sum is multiplied by its `decay`: 0 starts a
stratum, and other values under 1 rescale it. `in_tie` is 1 where a row continues a run of tied
events. Event e reads the sum at position `ends[e]`, less `shares[e]` of its tie.
"""

import numpy as np

from shrinkpath.arrays import Array
from shrinkpath.kernels.columns import aligned, clear
from shrinkpath.kernels.jit import helper, kernel, unsigned
from shrinkpath.kernels.lanes import WIDTH, load, store, zeros


@helper
def _to_lanes(table: Array, top: int, lines: Array) -> None:
    """Eight lines of the table side by side, since each sum must wait for the one before it."""
    for i in range(table.shape[1]):
        for lane in range(WIDTH):
            lines[i, lane] = table[unsigned(min(top + lane, len(table) - 1)), i]


@helper
def _from_lanes(lines: Array, top: int, table: Array) -> None:
    for i in range(table.shape[1]):
        for lane in range(WIDTH):
            table[unsigned(min(top + lane, len(table) - 1)), i] = lines[i, lane]


@kernel
def gather(
    values: Array, decay: Array, order: Array, in_tie: Array, ends: Array, shares: Array, out: Array
) -> None:
    lines, totals, ties, decays = aligned(np.empty((4 * len(order) + 1) * WIDTH)).reshape(4, -1, WIDTH)
    for top in range(0, len(values), WIDTH):
        _to_lanes(values, top, lines)
        if top == 0 or len(decay) > 1:
            _to_lanes(decay, top, decays)
        total = tied = zeros()
        for position in range(len(order)):
            value, kept = load(lines, order[position]), load(decays, position)
            total, tied = total * kept + value, tied * (kept * in_tie[position]) + value
            store(totals, position, total)
            store(ties, position, tied)
        for event in range(len(ends)):
            store(lines, event, load(totals, ends[event]) - shares[event] * load(ties, ends[event]))
        _from_lanes(lines, top, out)


@kernel
def scatter(
    values: Array, decay: Array, order: Array, in_tie: Array, ends: Array, shares: Array, out: Array
) -> None:
    lines, totals, ties, decays = aligned(np.empty((4 * len(order) + 1) * WIDTH)).reshape(4, -1, WIDTH)
    for top in range(0, len(values), WIDTH):
        _to_lanes(values, top, lines)
        if top == 0 or len(decay) > 1:
            _to_lanes(decay, top, decays)
        clear(totals)
        clear(ties)
        for event in range(len(ends)):
            store(totals, ends[event], load(totals, ends[event]) + load(lines, event))
            store(ties, ends[event], load(ties, ends[event]) + shares[event] * load(lines, event))
        total = tied = zeros()
        for position in range(len(order) - 1, -1, -1):
            total, tied, kept = (
                total + load(totals, position),
                tied + load(ties, position),
                load(decays, position),
            )
            store(lines, order[position], total - tied)
            total, tied = total * kept, tied * (kept * in_tie[position])
        _from_lanes(lines, top, out)

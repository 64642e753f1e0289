"""One pass of block descent over the listed blocks; `descent` explains the terms."""

from typing import Any

from shrinkpath.arrays import Array
from shrinkpath.kernels.blocks.columns import dots, dots_of_five, spread, spread_five
from shrinkpath.kernels.blocks.steps import (
    concave_step,
    diagonal_step,
    group_step,
    row_step,
)
from shrinkpath.kernels.blocks.table import (
    GRADIENT,
    INVERSE_UNIT,
    LOWER,
    RIDGE,
    UPPER,
    VALUE,
    WEIGHT,
)
from shrinkpath.kernels.jit import helper, unsigned


@helper
def sweep_blocks(
    hessian: Any,
    layout: Any,
    listing: Any,
    live: int,
    lam: float,
    shape: Array,
    z: Array,
    flat: Array,
    t: Array,
    g: Array,
    work: Array,
) -> float:
    """Give each listed block its best value, and leave its step in g. Returns the largest squared change."""
    starts, rows, values, u, is_gram = hessian
    members, edges, bends, vectors, places = layout
    listed, blocks, cuts = listing
    c, inverse_unit, K = listed[VALUE], listed[INVERSE_UNIT], len(z)
    biggest = 0.0
    for position in range(live):
        block, low, high = blocks[position], cuts[position], cuts[position + 1]
        top, bottom, shift = edges[block], edges[block + 1], 0.0
        tiled = top  # columns before this one go five at a time
        while K == 1 and not len(rows) and bottom - tiled > 2:
            if not is_gram:
                dots_of_five(values, members[tiled : min(tiled + 5, bottom)], flat, g[low + tiled - top :])
            tiled = min(tiled + 5, bottom)
        for at in range(top, bottom):
            j, offset = members[unsigned(at)], low + (at - top) * K
            if at >= tiled and not is_gram:
                dots(starts, rows, values, j, z, g, offset)
            shift = max(shift, lam * listed[RIDGE, unsigned(offset)])
            for k in range(unsigned(K)):
                i = unsigned(offset) + k
                moved = z[k, unsigned(j)] if is_gram else g[i] - u[unsigned(j)] * t[k]
                g[i] = listed[GRADIENT, i] + moved * inverse_unit[i] + lam * listed[RIDGE, i] * c[i]
        own = lam * listed[WEIGHT, low]
        if len(shape):
            lower, upper = listed[LOWER, low], listed[UPPER, low]
            best = concave_step(c[low], g[low], bends[top], own, lower, upper, shape)
            g[low], c[low] = best - c[low], best
            change = bends[top] * g[low] ** 2
        elif bottom - top == 1:
            change = row_step(c[low:high], g[low:high], own, bends[top] + shift)
        elif places[block] == places[block + 1]:
            change = diagonal_step(c[low:high], g[low:high], K, own, bends[top:bottom], shift)
        else:
            Q = vectors[places[block] :]
            change = group_step(c[low:high], g[low:high], K, bottom - top, own, Q, shift, work)
        biggest = max(biggest, change)
        for at in range(top, tiled if change else top, 5):
            offset = low + at - top
            spread_five(values, members[at : min(at + 5, tiled)], g[offset:], inverse_unit[offset:], flat)
        for at in range(top, bottom):
            j, offset = members[unsigned(at)], low + (at - top) * K
            for k in range(K):
                d = g[unsigned(offset + k)] * inverse_unit[unsigned(offset)]
                t[k] += d * u[unsigned(j)]
                if d != 0 and at >= tiled:
                    spread(starts, rows, values, j, d, z, k)
    return biggest

"""The table that block descent keeps, with one entry per coordinate, and what can be read from it."""

import math

import numpy as np

from shrinkpath.arrays import Array
from shrinkpath.kernels.blocks.steps import concave_penalty, concave_slope, concave_step
from shrinkpath.kernels.jit import helper, unsigned

VALUE, GRADIENT, INVERSE_UNIT, RIDGE, NORM, WEIGHT, LOWER, UPPER = range(8)  # its lines


@helper
def is_no_worse(table: Array, edges: Array, step: Array, lam: float, shape: Array, change: float) -> bool:
    """Whether to take a step. The table's gradients leave out `change` of what it does to the loss."""
    charged = 0.0
    for i in range(edges[-1]):
        change += step[i] * (table[GRADIENT, i] + lam * table[RIDGE, i] * (table[VALUE, i] + step[i] / 2))
    for block in range(len(edges) - 1):
        low = unsigned(edges[block])
        own, old, new = lam * table[WEIGHT, low], 0.0, 0.0
        if len(shape):
            x = table[VALUE, low] + step[low]
            old = concave_penalty(abs(table[VALUE, low]), own, shape[0], shape[1])
            new = (
                concave_penalty(abs(x), own, shape[0], shape[1])
                if table[LOWER, low] <= x <= table[UPPER, low]
                else np.inf
            )
        else:
            for i in range(low, unsigned(edges[block + 1])):
                old, new = old + table[VALUE, i] ** 2, new + (table[VALUE, i] + step[i]) ** 2
            old, new = own * math.sqrt(old), own * math.sqrt(new)
        change, charged = change + (new - old), charged + old
    return change <= 1e-15 * charged


@helper
def solved_lambda(table: Array, edges: Array) -> float:
    """The lambda that the table's point solves, if any: there the loss's pull balances the penalty's."""
    pull = charge = 0.0
    for block in range(len(edges) - 1):
        square = 0.0
        for i in range(edges[block], edges[block + 1]):
            square += table[VALUE, i] ** 2
            pull -= table[VALUE, i] * table[GRADIENT, i]
            charge += table[RIDGE, i] * table[VALUE, i] ** 2
        charge += table[WEIGHT, edges[block]] * math.sqrt(square)
    return pull / charge if charge > 0 else 0.0


@helper
def violation(
    table: Array, low: int, high: int, lam: float, shape: Array, noise: float
) -> tuple[float, bool]:
    """How far a block is from its best, less the rounding; and whether it is active or near it."""
    own, norm, pull, overlap, allowance = lam * table[WEIGHT, low], 0.0, 0.0, 0.0, 0.0
    if len(shape):
        x, g, root = table[VALUE, low], table[GRADIENT, low], table[NORM, low]
        best = concave_step(x, g, root**2, own, table[LOWER, low], table[UPPER, low], shape)
        excess = abs(g + math.copysign(concave_slope(abs(x), own, shape[0], shape[1]), x if x else -g)) * (
            best != x
        )
        if (x == 0) != (best == 0) and shape[2]:
            excess = max(excess, root**2 * abs(best - x))
        return excess / root - noise, x != 0 or best != 0 or abs(g) >= 0.9 * own
    for i in range(unsigned(low), unsigned(high)):
        x = table[VALUE, i]
        g = table[GRADIENT, i] + lam * table[RIDGE, i] * x
        norm, pull, overlap = norm + x * x, pull + g * g, overlap + g * x
        allowance += table[NORM, i] ** 2
    excess = math.sqrt(pull) - own
    if norm > 0:  # the duality gap charges a wrong direction only to second order
        excess = max(excess, own + overlap / math.sqrt(norm))
    return excess - noise * math.sqrt(allowance) - 4e-15 * own, norm > 0 or excess >= -0.01 * own

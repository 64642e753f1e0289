"""Anderson extrapolation from the last few sweeps, in the form of Walker and Ni (2011)."""

import numpy as np

from shrinkpath.arrays import Array
from shrinkpath.kernels.jit import helper

DEPTH = 6  # sweeps remembered


@helper
def extrapolate(past: Array, count: int, slot: int, move: Array, system: Array, step: Array) -> None:
    """Write the step that best cancels the last move. Rows of `past` hold changes of (state, move)."""
    products, factor, weights = system[:DEPTH], system[DEPTH : 2 * DEPTH], system[2 * DEPTH]
    newest = past[slot, len(step) :]
    for i in range(count):
        other, overlap, along = past[i, len(step) :], 0.0, 0.0
        for j in range(len(move)):
            overlap += np.float64(other[j]) * newest[j]
            along += np.float64(other[j]) * move[j]
        products[i, slot], products[slot, i], weights[i] = overlap, overlap, along
    for i in range(count):  # L D L'
        for j in range(i + 1):
            rest = products[i, j] * (1 + 1e-9 * (i == j)) + 1e-300 * (i == j)
            for k in range(j):
                rest -= factor[i, k] * factor[j, k] * factor[k, k]
            factor[i, j] = rest if i == j else rest / factor[j, j]
        for j in range(i):
            weights[i] -= factor[i, j] * weights[j]
    for j in range(len(step)):
        step[j] = 0.0
    for i in range(count - 1, -1, -1):
        weight = weights[i] / factor[i, i]
        for j in range(i + 1, count):
            weight -= factor[j, i] * weights[j]
        weights[i] = weight
        for j in range(len(step)):
            step[j] -= weight * past[i, j]

"""Correcting a borrowed Hessian with what the last few steps showed of the true one.

A step s changed the optimality residual by y, and the gradient by e more than the model expected.
The combination of past steps that leaves a residual orthogonal to all of them is the best point in
their span. Solving the model from there is the same as solving it from here with the gradient
moved by that combination of e: Anderson acceleration that keeps every iterate sparse and feasible.
"""

import numpy as np

from shrinkpath.arrays import Array
from shrinkpath.kernels.jit import kernel


@kernel
def corrected_gradients(
    history: Array, counts: Array, residuals: Array, gradients: Array, out: Array
) -> None:
    """`history[row, i % depth]` holds step i's (s, y, e), for `counts[row]` steps."""
    depth, m = history.shape[1], history.shape[3]
    pairs, bends, rest = np.empty((depth, 3, m)), np.empty(depth), np.empty(m)
    for row in range(len(counts)):
        for j in range(m):
            out[row, j], rest[j] = gradients[row, j], residuals[row, j]
        for age in range(min(counts[row], depth)):
            pair, step = pairs[age], history[row, (counts[row] - 1 - age) % depth]
            whole = 0.0
            for j in range(m):
                pair[0, j], pair[1, j], pair[2, j] = step[0, j], step[1, j], step[2, j]
                whole += step[0, j] * step[1, j]
            for newer in range(age):  # make it conjugate to the newer steps
                overlap = 0.0
                for j in range(m):
                    overlap += pairs[newer, 0, j] * pair[1, j]
                for part in range(3):
                    for j in range(m):
                        pair[part, j] -= overlap / bends[newer] * pairs[newer, part, j]
            bend = along = 0.0
            for j in range(m):
                bend += pair[0, j] * pair[1, j]
                along += pair[0, j] * rest[j]
            if not bend > 1e-3 * whole > 0:
                break
            bends[age] = bend
            for j in range(m):
                rest[j] -= along / bend * pair[1, j]
                out[row, j] -= along / bend * pair[2, j]

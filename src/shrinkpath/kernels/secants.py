"""Accepting Newton steps, and correcting an approximate Hessian with what they showed of the true one.

A step s changed the optimality residual by y, and the gradient by e more than the model expected.
The combination of past steps that leaves a residual orthogonal to all of them is the best point in
their span. Solving the model from there is the same as solving it from here with the gradient
moved by that combination of e: Anderson acceleration that keeps every iterate sparse and feasible.
See Walker and Ni (2011), "Anderson acceleration for fixed-point iterations".
"""

import numpy as np

from shrinkpath.arrays import Array
from shrinkpath.kernels.jit import helper, long_kernel


@helper
def _correct(
    history: Array, count: int, residual: Array, given: Array, pairs: Array, curvatures: Array
) -> None:
    """Move `given` by the combination of e; `history[i % depth]` holds step i's (s, y, e)."""
    depth, m = len(history), len(given)
    rest = pairs[depth, 0]
    for j in range(m):
        rest[j] = residual[j]
    for age in range(min(count, depth)):
        pair, step = pairs[age], history[(count - 1 - age) % depth]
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
                    pair[part, j] -= overlap / curvatures[newer] * pairs[newer, part, j]
        curvature = along = 0.0
        for j in range(m):
            curvature += pair[0, j] * pair[1, j]
            along += pair[0, j] * rest[j]
        if not curvature > 1e-3 * whole > 0:
            break
        curvatures[age] = curvature
        for j in range(m):
            rest[j] -= along / curvature * pair[1, j]
            given[j] -= along / curvature * pair[2, j]


@long_kernel
def accept(
    live: Array,
    trials: Array,
    trial_gradients: Array,
    expected: Array,
    trial_figures: Array,
    slack: float,
    vectors: Array,
    figures: Array,
    history: Array,
    counts: Array,
    damping: Array,
) -> float:
    """Move each live row to its trial if that is no worse; return the largest ratio of new gap to old.

    `vectors` holds each row's coefficients, gradient, residual, and the gradient to give the model
    next. `figures` holds its objective, gap and loss. `expected` is the model's gradient at the trial.
    """
    depth, m = history.shape[1], history.shape[3]
    pairs, curvatures = np.empty((depth + 1, 3, m)), np.empty(depth)
    slowest = 0.0
    for line in range(len(live)):
        row = live[line]
        coefs, gradient, residual, given = vectors[0, row], vectors[1, row], vectors[2, row], vectors[3, row]
        if trial_figures[0, line] <= figures[0, row] * (1 + 1e-10) + slack:
            step = history[row, counts[row] % depth]
            for j in range(m):
                new_residual = trial_gradients[line, j] - expected[line, j]
                step[0, j], step[1, j] = trials[line, j] - coefs[j], new_residual - residual[j]
                step[2, j] = new_residual + given[j] - gradient[j]
                coefs[j], gradient[j], residual[j] = trials[line, j], trial_gradients[line, j], new_residual
            slowest = max(slowest, trial_figures[1, line] / figures[1, row])
            for figure in range(3):
                figures[figure, row] = trial_figures[figure, line]
            counts[row], damping[row] = counts[row] + 1, min(2 * damping[row], 1.0)
        else:  # first forget the history, then shorten the step
            damping[row] /= 1 if counts[row] else 4
            counts[row], slowest = 0, max(slowest, 1.0)
        for j in range(m):
            given[j] = gradient[j]
        _correct(history[row], counts[row], residual, given, pairs, curvatures)
    return slowest

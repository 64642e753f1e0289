"""Coordinate descent on the model of `solvers.class_blocks`, with an elastic-net penalty and bounds.

The model is  g'd + sum_k (d_k - c)' B_k (d_k - c) / 2,  minimized over the common shift c as well as over d.
`pulls[k]` holds B_k (d_k - c), which is how far class k's gradient has moved.
"""

import math
from typing import Any

import numpy as np

from shrinkpath.arrays import Array
from shrinkpath.kernels.jit import kernel, routine

_FLAT = 1e-6  # the least share of curvature in a joint move, or rounding would push a free one far
_FINER = 0.1  # of the target: a sweep costs far less than a Newton step


@routine
def _pull(blocks: Array, pulls: Array, k: int, j: int, step: float) -> None:
    for other in range(pulls.shape[1]):
        pulls[k, other] += step * blocks[k, j, other]


@routine
def _move_each(model: Any, j: int, b: Array, g: Array, lam1: float, lam2: float) -> float:
    """Give column j's coefficients their best values in turn; return the largest violation met."""
    (blocks, pulls, coordinates, terms), worst = model, 0.0
    for k in range(len(blocks)):
        at = coordinates[j, k]
        if at >= 0:
            l1, curvature = lam1 * terms[0, at], blocks[k, j, j] + lam2 * terms[1, at]
            free = blocks[k, j, j] * b[at] - g[at] - pulls[k, j]
            new = math.copysign(max(abs(free) - l1, 0.0), free) / curvature
            new = min(max(new, terms[2, at]), terms[3, at])
            if new != b[at]:
                _pull(blocks, pulls, k, j, new - b[at])
                worst, b[at] = max(worst, abs(new - b[at]) * curvature), new
    return worst


@routine
def _move_together(
    model: Any, j: int, b: Array, g: Array, lam1: float, lam2: float, is_active: Array
) -> tuple[float, bool]:
    """Move column j's active coefficients and its shift as one, which only the other classes feel.

    One at a time they would creep along this direction, in about as many sweeps as there are classes.
    Returns the violation, and whether one met zero or a bound, so that the rest may go further.
    """
    blocks, pulls, coordinates, terms = model
    slope, curvature, whole, least, most = 0.0, 0.0, 0.0, -math.inf, math.inf
    for k in range(len(blocks)):
        at = coordinates[j, k]
        is_active[k] = at >= 0 and b[at] != 0 and terms[2, at] < b[at] < terms[3, at]
        whole += blocks[k, j, j]
        if is_active[k]:
            l1, l2, lower, upper = lam1 * terms[0, at], lam2 * terms[1, at], terms[2, at], terms[3, at]
            slope, curvature = slope + g[at] + l2 * b[at] + math.copysign(l1, b[at]), curvature + l2
            least = max(least, (max(lower, 0.0) if l1 > 0 and b[at] > 0 else lower) - b[at])
            most = min(most, (min(upper, 0.0) if l1 > 0 and b[at] < 0 else upper) - b[at])
        else:
            slope, curvature = slope - pulls[k, j], curvature + blocks[k, j, j]
    step = min(max(-slope / (curvature + _FLAT * whole), least), most)
    for k in range(len(blocks)):
        if is_active[k]:
            at = coordinates[j, k]
            b[at] = min(max(b[at] + step, terms[2, at]), terms[3, at])
        else:
            _pull(blocks, pulls, k, j, -step)
    return abs(step) * curvature, step in (least, most)


@kernel
def solve(
    blocks: Array,
    coordinates: Array,
    coefs: Array,
    gradients: Array,
    strengths: Array,
    terms: Array,
    targets: Array,
    chain: bool,
    most_sweeps: int,
) -> None:
    """Solve each row of `coefs` in place, to the `targets` of `coordinate_descent.solve`.

    `coordinates[j, k]` is the place of column j's coefficient for class k, or -1 if it has none.
    """
    n_columns, n_classes = coordinates.shape
    pulls, is_active = np.empty((n_classes, n_columns)), np.empty(n_classes, np.bool_)
    model = blocks, pulls, coordinates, terms
    for row in range(len(coefs)):
        b, g, lam1, lam2 = coefs[row], gradients[row], strengths[row, 0], strengths[row, 1]
        if chain and row:
            for at in range(len(b)):
                b[at] = coefs[row - 1, at]
        else:
            pulls.fill(0.0)
        target = targets[row, 0]
        for sweep in range(most_sweeps):
            worst = 0.0
            for j in range(n_columns):
                worst = max(worst, _move_each(model, j, b, g, lam1, lam2))
                for _ in range(n_classes):
                    violation, was_stopped = _move_together(model, j, b, g, lam1, lam2, is_active)
                    worst = max(worst, violation)
                    if not was_stopped:
                        break
            if sweep == 0:
                target = _FINER * max(target, targets[row, 1] * worst)
            if worst <= target:
                break
        for j in range(n_columns):
            for k in range(n_classes):
                if coordinates[j, k] >= 0:
                    g[coordinates[j, k]] += pulls[k, j]

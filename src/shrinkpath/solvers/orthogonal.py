"""The elastic net for columns too near to dependent for a Gram matrix.

The method of `kernels.active_set`, but each step comes from an SVD of the active columns, so the
condition number is not squared. It is far slower, and only ever the last resort.
"""

import numpy as np

from shrinkpath.arrays import EPS, Array
from shrinkpath.runtime.threads import checkpoint


def solve(A: Array, y: Array, terms: Array, lam: float, start: Array) -> tuple[Array, float]:
    """Minimize |y - A b|^2 / 2 plus the elastic net with these `terms`. Returns b and the absolute gap."""
    l1, l2, lower, upper = lam * terms[0], lam * terms[1], terms[2], terms[3]
    norms = np.sqrt((A**2).sum(axis=0) + l2) + 1e-300
    b = np.clip(start, lower, upper)
    signs = np.sign(b) * ((lower < b) & (b < upper))
    barred = np.zeros(len(b), bool)  # tried since the last progress, and pushed straight back by rounding
    for _ in range(1000 + 20 * min(A.shape)):
        checkpoint()
        active = np.flatnonzero(signs)
        step, dual = _newton_step(
            A[:, active], y - A @ b, b[active], (l1 * signs)[active], l2[active], norms[active]
        )
        walls = np.where(step > 0, upper[active], lower[active])
        walls[(l1[active] > 0) & (step * signs[active] < 0) & (walls * signs[active] < 0)] = 0
        with np.errstate(divide="ignore", invalid="ignore"):
            reach = np.where(step != 0, np.abs((walls - b[active]) / step), np.inf)
        if reach.min(initial=1) < 1:
            first = reach.argmin()
            b[active] = np.clip(b[active] + reach[first] * step, lower[active], upper[active])
            b[active[first]], signs[active[first]] = walls[first], 0
            barred &= reach[first] == 0
            barred[active[first]] = reach[first] == 0
            continue

        b[active] += step
        pull = A.T @ dual - l2 * b - l1 * np.sign(b)
        excess = (np.abs(pull) - l1 * (b == 0)) / norms
        excess[(signs != 0) | barred | (b == np.where(pull > 0, upper, lower))] = 0
        worst = excess.argmax()
        if excess[worst] <= 64 * EPS * (np.linalg.norm(dual) + EPS * np.linalg.norm(y)):
            return b, float(((y - A @ b - dual) ** 2).sum() / 2)
        signs[worst] = np.sign(b[worst] or pull[worst])
    return b, np.inf


def _newton_step(
    A: Array, residual: Array, b: Array, slope: Array, l2: Array, norms: Array
) -> tuple[Array, Array]:
    """The step that is optimal with the signs fixed, and the residual after it: the dual point."""
    stacked = np.vstack([A, np.diag(np.sqrt(l2))]) / norms
    left, values, right = np.linalg.svd(stacked, full_matrices=False)
    tilt = right @ (slope / norms)
    # Along an exact dependence there is nothing to gain, unless the penalty tilts it.
    is_idle = (values < 1e-13) & (np.abs(tilt) <= 1e-13 * np.linalg.norm(slope / norms))
    values = np.maximum(values, 1e-15)
    change = (left.T @ np.append(residual, -np.sqrt(l2) * b) - tilt / values) * ~is_idle
    return right.T @ (change / values) / norms, residual - left[: len(A)] @ change

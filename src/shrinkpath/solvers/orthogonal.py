"""The elastic net for columns too near to dependent for a Gram matrix.

The method of `kernels.active_set`, but each step comes from an SVD of the active columns, so the
condition number is not squared. It is far slower, and only ever the last resort.
"""

from collections.abc import Iterator

import numpy as np

from shrinkpath.arrays import EPS, Array
from shrinkpath.penalties import L1
from shrinkpath.runtime.threads import checkpoint
from shrinkpath.solvers import thresholds
from shrinkpath.solvers.problem import Problem
from shrinkpath.solvers.solutions import Solutions, coordinates_of
from shrinkpath.solvers.solver import Solver
from shrinkpath.solvers.spectrum import RANK_CUT, root_of

_MOST_STEPS, _STEPS_PER_COLUMN = 1000, 20
_ROUNDING = 64 * EPS  # of a gradient, against the residuals' norm
_SMALLEST_VALUE = 1e-15  # singular values are held above it, so that a step along a dependence is finite


class OrthogonalSolver(Solver):
    takes_start = True

    @staticmethod
    def supports(problem: Problem) -> bool:
        n, p = problem.data.shape
        is_net = problem.family.is_least_squares and type(problem.penalty) is L1
        return is_net and min(n, p) * p <= thresholds.ORTHOGONAL

    def solve(self, lambdas: Array, start: Solutions | None = None) -> Iterator[Solutions]:
        problem, K, columns = self.problem, self.problem.n_outputs, np.arange(len(self.problem.factors))
        root, targets = root_of(problem.data, problem.scaling, columns, problem.centred)
        coordinates, terms = coordinates_of(columns, K), problem.net.terms[:, ::K]
        table = (start or problem.start).on(coordinates).reshape(-1, K)
        for lam in lambdas[:, None]:
            solved = [_solve(root, targets[:, k], terms, lam[0], table[:, k]) for k in range(K)]
            table, gap = np.column_stack([coefs for coefs, _ in solved]), sum(gap for _, gap in solved)
            coefs, losses = table.reshape(1, -1), np.array([((targets - root @ table) ** 2).sum() / 2])
            gaps = problem.goal.relative(np.array([gap]), losses + problem.net.values(coefs, lam))
            yield Solutions(coordinates, coefs, losses, gaps)


def _solve(A: Array, y: Array, terms: Array, lam: float, start: Array) -> tuple[Array, float]:
    """Minimize |y - A b|^2 / 2 plus the elastic net with these `terms`. Returns b and the absolute gap."""
    l1, l2, lower, upper = lam * terms[0], lam * terms[1], terms[2], terms[3]
    norms = np.sqrt((A**2).sum(axis=0) + l2) + 1e-300
    b = np.clip(start, lower, upper)
    signs = np.sign(b) * ((lower < b) & (b < upper))
    barred = np.zeros(len(b), bool)  # tried since the last progress, and pushed straight back by rounding
    for _ in range(_MOST_STEPS + _STEPS_PER_COLUMN * min(A.shape)):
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
        if excess[worst] <= _ROUNDING * (np.linalg.norm(dual) + EPS * np.linalg.norm(y)):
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
    is_idle = (values < RANK_CUT) & (np.abs(tilt) <= RANK_CUT * np.linalg.norm(slope / norms))
    values = np.maximum(values, _SMALLEST_VALUE)
    change = (left.T @ np.append(residual, -np.sqrt(l2) * b) - tilt / values) * ~is_idle
    return right.T @ (change / values) / norms, residual - left[: len(A)] @ change

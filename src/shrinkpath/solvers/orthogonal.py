"""The elastic net for columns too near to dependent for a Gram matrix.

Residuals come from the QR factor of X, so the condition number is not squared. While a Gram matrix still
finds the right signs, one step of iterative refinement mends its solutions (Bjorck 1987, "Stability analysis
of the method of seminormal equations"). The last resort is the method of `kernels.active_set` with an SVD
for each step, which is far slower.
"""

from collections.abc import Iterator
from contextlib import suppress

import numpy as np

from shrinkpath.arrays import EPS, Array
from shrinkpath.penalties import L1
from shrinkpath.runtime.caching import cached_property
from shrinkpath.runtime.threads import checkpoint, chunks
from shrinkpath.solvers import thresholds
from shrinkpath.solvers.problem import Problem
from shrinkpath.solvers.solutions import Solutions, coordinates_of, count_leading
from shrinkpath.solvers.solver import Solver
from shrinkpath.solvers.spectrum import RANK_CUT, root_of

_MOST_STEPS, _STEPS_PER_COLUMN = 1000, 20
_ROUNDING = 64 * EPS  # of a gradient, against the residuals' norm
_SMALLEST_VALUE = 1e-15  # singular values are held above it, so that a step along a dependence is finite
_MOST_STACKED = 2**18  # values in the Hessians that are solved in one call


class OrthogonalSolver(Solver):
    takes_start = True

    @staticmethod
    def supports(problem: Problem) -> bool:
        n, p = problem.data.shape
        is_net = problem.family.is_least_squares and type(problem.penalty) is L1
        return is_net and min(n, p) * p <= thresholds.ORTHOGONAL

    @cached_property
    def _root(self) -> tuple[Array, Array]:
        problem = self.problem
        return root_of(problem.data, problem.scaling, np.arange(len(problem.factors)), problem.centred)

    def refined(self, rough: Solutions, lambdas: Array) -> Solutions:
        """A Gram matrix's solutions in full precision, up to the first that proves not to be optimal."""
        problem, K, (root, targets) = self.problem, self.problem.n_outputs, self._root
        coordinates, terms = coordinates_of(np.arange(root.shape[1]), K), problem.net.terms[:, ::K]
        coefs, losses, gaps = rough.on(coordinates), np.zeros(len(lambdas)), np.zeros(len(lambdas))
        for k, y in enumerate(targets.T):
            coefs[:, k::K], own_gaps = _refine(root, y, terms, lambdas, coefs[:, k::K])
            losses, gaps = losses + ((y - coefs[:, k::K] @ root.T) ** 2).sum(axis=1) / 2, gaps + own_gaps
        gaps = problem.goal.relative(gaps, losses + problem.net.values(coefs, lambdas))
        return Solutions(coordinates, coefs, losses, gaps).first(count_leading(gaps <= problem.tol))

    def solve(self, lambdas: Array, start: Solutions | None = None) -> Iterator[Solutions]:
        problem, K, (root, targets) = self.problem, self.problem.n_outputs, self._root
        coordinates, terms = coordinates_of(np.arange(root.shape[1]), K), problem.net.terms[:, ::K]
        table = (start or problem.start).on(coordinates).reshape(-1, K)
        for lam in lambdas[:, None]:
            solved = [_solve(root, targets[:, k], terms, lam[0], table[:, k]) for k in range(K)]
            table, gap = np.column_stack([coefs for coefs, _ in solved]), sum(gap for _, gap in solved)
            coefs, losses = table.reshape(1, -1), np.array([((targets - root @ table) ** 2).sum() / 2])
            gaps = problem.goal.relative(np.array([gap]), losses + problem.net.values(coefs, lam))
            yield Solutions(coordinates, coefs, losses, gaps)


def _refine(A: Array, y: Array, terms: Array, lambdas: Array, b: Array) -> tuple[Array, Array]:
    """Each row of b after a Newton step with its signs fixed, and its absolute gap as in `_solve`.

    The gap is infinite unless the residual after the step is a dual point, which is checked in every column.
    """
    l1, l2, lower, upper = np.outer(lambdas, terms[0]), np.outer(lambdas, terms[1]), terms[2], terms[3]
    is_active, residuals = (b != 0) & (lower < b) & (b < upper), y - b @ A.T
    steps = _active_steps(A, l2, is_active, residuals @ A - l2 * b - l1 * np.sign(b))
    new, duals = b + steps, residuals - steps @ A.T
    pull = duals @ A - l2 * new - l1 * np.sign(new)
    excess = (np.abs(pull) - l1 * (new == 0)) * (new != np.where(pull > 0, upper, lower))
    noise = _ROUNDING * (np.linalg.norm(duals, axis=1, keepdims=True) + EPS * np.linalg.norm(y))
    is_optimal = (excess <= noise * np.sqrt((A**2).sum(axis=0) + l2)) & (lower <= new) & (new <= upper)
    return new, np.where(is_optimal.all(axis=1), ((y - new @ A.T - duals) ** 2).sum(axis=1) / 2, np.inf)


def _active_steps(A: Array, l2: Array, is_active: Array, pull: Array) -> Array:
    """For each row, solve (A'A + diag(l2)) step = pull on its active columns; no step if that is singular."""
    used, steps = np.flatnonzero(is_active.any(axis=0)), np.zeros(pull.shape)
    gram, diagonal = A[:, used].T @ A[:, used], np.arange(len(used))
    for part in chunks(len(pull), _MOST_STACKED // max(gram.size, 1)):
        checkpoint()
        own = is_active[part, used]
        hessians = gram * (own[:, :, None] & own[:, None])
        hessians[:, diagonal, diagonal] += np.where(own, l2[part, used], 1.0)
        with suppress(np.linalg.LinAlgError):
            steps[part, used] = np.linalg.solve(hessians, (pull[part, used] * own)[..., None])[..., 0]
    return steps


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

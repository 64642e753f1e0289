"""Small elastic nets in one kernel, where Python would cost more than the arithmetic, and hold up threads."""

from collections.abc import Callable, Iterator
from functools import cache

import numpy as np

from shrinkpath import kernels
from shrinkpath.arrays import Array
from shrinkpath.data import Matrix, Rows, Scaling, Sparse
from shrinkpath.penalties import L1
from shrinkpath.runtime.caching import cached_property
from shrinkpath.solvers import thresholds
from shrinkpath.solvers.follower import PathFollower
from shrinkpath.solvers.inner.base import ROUNDING
from shrinkpath.solvers.newton import LEAST_OBJECTIVE
from shrinkpath.solvers.problem import Problem
from shrinkpath.solvers.solutions import Solutions, count_leading

_SPARSE_COLUMN = 0.2  # of the rows; a column with fewer values than this is quicker to read by their indices
# Steps for differences, in eta's units; and the Hessian's relative error. With one output that is a sum over
# rows, one step gives each row's curvature, and the Hessian is exact for those.
_ROW_NUDGE, _ROW_ERROR = 1e-6, 4e-13
_NUDGE, _ERROR = 3e-8, 4e-6
_MARGIN = 0.3  # of the tolerance, as the kernel only estimates what is left
_ROW_HESSIANS = 2_000_000  # the most values that are kept for a Hessian in each row
_SATURATED = 1e-3  # of the null objective; from here the caller may not want more


class CompiledFollower(PathFollower):
    """It goes as far as `kernels.whole_path` does without trouble, and leaves the rest to blocks."""

    @staticmethod
    def supports(problem: Problem) -> bool:
        is_net = type(problem.penalty) is L1 and problem.l1_ratio > 0
        is_kept_sparse = problem.data.is_sparse and problem.scaling.has_large_means
        has_many_targets = problem.family.is_least_squares and problem.n_outputs > 1
        has_kernel = problem.family.is_compiled and not has_many_targets
        return is_net and has_kernel and isinstance(problem.data, Rows) and not is_kept_sparse

    def _follow(self, lambdas: Array, start: Solutions | None) -> Iterator[Solutions]:
        if len(lambdas) > thresholds.SHORT_PATH:
            solved = self._solve(lambdas, start or self.problem.start)
            if count := count_leading(solved.gaps <= self.problem.tol):
                yield solved.first(count)
                lambdas, start = lambdas[count:], solved.first(count).last()
        if len(lambdas):
            yield from super()._follow(lambdas, start)

    def _solve(self, lambdas: Array, start: Solutions) -> Solutions:
        problem, goal, net, K = self.problem, self.problem.goal, self.problem.net, self.problem.n_outputs
        family, columns, scales, offset = self._arguments
        size = float(np.sqrt(2 * goal.null_objective))
        nudge, error = (
            (_ROW_NUDGE, _ROW_ERROR) if problem.family.is_separable and K == 1 else (_NUDGE, _ERROR)
        )
        may_saturate = not (problem.is_scored_only or problem.family.is_least_squares)
        limits = (
            _MARGIN * problem.tol if goal.takes_estimate else 0.0,
            _MARGIN * goal.aim(0),
            LEAST_OBJECTIVE * goal.null_objective,
            _SATURATED * goal.null_objective if may_saturate else 0.0,
            ROUNDING,
            size,
            error,
            size if problem.family.is_least_squares else nudge,
        )
        first = start.on(np.arange(len(net.rest)))[0]
        working = np.empty(min(len(first), thresholds.COMPILED_WORKING_SET), np.int64)
        out, figures = np.zeros((3, len(lambdas), len(working))), np.empty((2, len(lambdas)))
        path = scales, offset, net.terms, first, np.array(lambdas), limits
        count, m = kernels.whole_path.follow(_solver_address(), family, columns, *path, working, out, figures)

        order = working[:m].argsort()
        coordinates, (coefs, gradients, norms) = working[order], out[:, :count].take(order, axis=2)
        (losses, pearson), gaps = figures[:, :count], np.zeros(count)
        if count and not goal.takes_estimate:
            own, found = net.restricted(coordinates), np.empty((2, count))
            points = coefs, gradients, losses, pearson, own.strengths(lambdas[:count]), own.terms
            kernels.certificate.elastic_net_gaps(
                *points, np.maximum(norms[-1], 1e-145), ROUNDING, size, found
            )
            gaps = goal.relative(found[1], found[0])
        return Solutions(coordinates, coefs, losses, gaps)

    @cached_property
    def _arguments(self) -> tuple[tuple[object, ...], tuple[Array, ...], Array, Array]:
        """The family, the columns, their scales and the offset, as the kernel takes them."""
        problem, rows, K = self.problem, self.problem.rows(), self.problem.n_outputs
        family, scaling = problem.family, problem.scaling
        loss = family.compiled(family.target(rows.y, rows.shares, rows.strata))
        assert loss is not None
        is_by_row = family.is_separable and K * K * len(rows) <= max(_ROW_HESSIANS, len(rows))
        sizes = np.append(np.where(scaling.spread > 0, scaling.sizes, 1), 1)
        return (
            (_loss_address(loss.kernel), loss.table, loss.indices, np.empty((2, 1)), is_by_row),
            _packed(rows.X, scaling),
            np.array([sizes, sizes / np.sqrt(rows.shares.min())]),
            rows.with_offset(np.zeros((K, len(rows)))),
        )


@cache
def _solver_address() -> int:
    return int(kernels.pointers.address(kernels.active_set.solve, kernels.whole_path.SOLVER_ARGUMENTS))


@cache
def _loss_address(kernel: Callable[..., None]) -> int:
    return int(kernels.pointers.address(kernel, kernels.whole_path.FAMILY_ARGUMENTS))


def _packed(X: Matrix, scaling: Scaling) -> tuple[Array, ...]:
    """The standardized columns, then one of ones: no values, less a shift of -1."""
    if isinstance(X, Sparse):
        (starts, rows, values), shifts = X.columns, scaling.centre + X.shift
    else:
        array, n = np.require(X.toarray(), None, ["C", "W"]), X.shape[0]
        counts = np.count_nonzero(array, axis=0)
        is_full = counts > _SPARSE_COLUMN * n
        starts = np.append(0, np.where(is_full, n, counts).cumsum()).astype(np.uint64)
        rows, values = np.empty(starts[-1], np.uint32), np.empty(starts[-1])
        kernels.whole_path.pack(array, np.array(scaling.centre), starts, rows, values)
        shifts = np.where(is_full, 0.0, scaling.centre)
    return (
        np.append(starts, starts[-1:]),
        rows,
        values,
        np.append(shifts, -1.0),
        np.append(1 / scaling.scale, 1.0),
    )

"""Which solver a problem goes to."""

from collections.abc import Callable
from dataclasses import replace

from shrinkpath.arrays import Array
from shrinkpath.data import Dataset
from shrinkpath.penalties import L1, Concave, GroupNorm, Penalty
from shrinkpath.solvers import thresholds
from shrinkpath.solvers.follower import PathFollower
from shrinkpath.solvers.inner.base import InnerSolver
from shrinkpath.solvers.inner.concave_descent import ConcaveDescent
from shrinkpath.solvers.inner.group_descent import GroupDescent
from shrinkpath.solvers.inner.proximal import ProximalGradient
from shrinkpath.solvers.problem import Problem
from shrinkpath.solvers.ridge import BasisSolver, BoundedLimit, RidgeSolver
from shrinkpath.solvers.solver import Solver
from shrinkpath.solvers.stacked import StackedSolver

# Quicker than the general one. By exact type, since a subclass may mean something else.
_INNER_SOLVERS: dict[type[Penalty], Callable[[Problem], InnerSolver]] = {
    L1: lambda problem: problem.net,
    GroupNorm: GroupDescent.of,
    **dict.fromkeys(Concave.__subclasses__(), ConcaveDescent.of),
}


def choose_solver(problem: Problem, at_zero: bool = False) -> Solver:
    """The quickest for positive lambdas; or for lambda 0, where a fit that is not unique is ridge's limit."""
    (n, p), data = problem.data.shape, problem.data
    direct: list[type[Solver]] = [RidgeSolver]
    if at_zero:
        problem, direct = (
            replace(problem, penalty=L1(), l1_ratio=0.0),
            [RidgeSolver, BasisSolver, BoundedLimit],
        )
    elif data.is_sparse and problem.moments is None and n * p * min(n, p) >= thresholds.SPARSE_DECOMPOSITION:
        direct = []
    elif p > n and not data.is_streamed:
        direct = [RidgeSolver, BasisSolver]
    for kind in direct:
        if kind.supports(problem):
            return kind(problem)
    return PathFollower(problem, _INNER_SOLVERS.get(type(problem.penalty), ProximalGradient.of)(problem))


def choose_stack(problem: Problem, n_folds: int, lambdas: Array) -> StackedSolver | None:
    """A solver for all folds at once, where that pays."""
    is_small = n_folds * max(len(lambdas), n_folds) * len(problem.factors) ** 2 < thresholds.STACK_WORK
    is_falling = lambdas[-1] > 0 and (lambdas[1:] <= lambdas[:-1]).all()
    suits = is_small and n_folds <= thresholds.STACK_FOLDS and is_falling and not problem.data.is_streamed
    return StackedSolver(problem) if suits and StackedSolver.supports(problem) else None


def suits_fold_moments(data: Dataset, n_folds: int) -> bool:
    """Whether a Gram matrix for each fold is small beside X."""
    spare = thresholds.FOLD_MOMENTS_SPARE if data.n_stored < thresholds.SMALL_X else 0
    return n_folds * data.shape[1] ** 2 < max(thresholds.FOLD_MOMENTS_SHARE * data.n_stored, spare)


def suits_moments(data: Dataset, is_ridge: bool, n_lambdas: float) -> bool:
    """Whether one Gram matrix of all columns is the cheapest way to a least-squares path."""
    n, p = data.shape
    if is_ridge:
        return p <= (min(n, thresholds.GRAM_SPARSE_RIDGE) if data.is_sparse else n)
    if data.is_sparse:
        return p <= min(n, thresholds.GRAM_SPARSE)
    if n_lambdas <= thresholds.FEW_LAMBDAS:
        most: float = min(n, thresholds.GRAM_FEW_LAMBDAS)
    else:
        most = max(min(n, thresholds.GRAM_SQUARE), min(n / thresholds.TALL, thresholds.GRAM_TALL))
    return p <= max(most, thresholds.GRAM_ANY_SHAPE)

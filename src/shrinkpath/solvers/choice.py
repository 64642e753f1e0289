"""Which solver a problem goes to."""

from dataclasses import replace

import numpy as np

from shrinkpath.arrays import Array
from shrinkpath.data import Dataset
from shrinkpath.penalties import L1, Concave, GroupNorm
from shrinkpath.solvers import thresholds
from shrinkpath.solvers.compiled import CompiledFollower
from shrinkpath.solvers.follower import PathFollower
from shrinkpath.solvers.inner.base import InnerSolver
from shrinkpath.solvers.inner.concave_descent import ConcaveDescent
from shrinkpath.solvers.inner.elastic_net import ElasticNetSolver
from shrinkpath.solvers.inner.group_descent import GroupDescent
from shrinkpath.solvers.inner.proximal import ProximalGradient
from shrinkpath.solvers.problem import Problem
from shrinkpath.solvers.ridge import BasisSolver, BoundedLimit, RidgeSolver
from shrinkpath.solvers.solver import Solver
from shrinkpath.solvers.stacked import StackedSolver

_EXCLUDED, _INTERCEPT = -1, -2  # groups of their own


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
    if suits_one_kernel(problem, problem.is_scored_only):
        return CompiledFollower(problem)
    return PathFollower(problem, _inner_solver(problem))


def suits_one_kernel(problem: Problem, is_fold: bool) -> bool:
    """Whether Python would cost more than blocks of lambdas save, by reading X once for many."""
    if problem.moments is not None or not CompiledFollower.supports(problem):
        return False
    (n, p), K, stored = problem.data.shape, problem.n_outputs, problem.data.n_stored
    if is_fold and not problem.family.is_least_squares:
        return bool(stored * np.sqrt(K) <= thresholds.COMPILED_FOLD)
    if problem.data.is_sparse:
        return stored <= thresholds.COMPILED_SPARSE
    return stored <= thresholds.COMPILED and n * min(n / 2, p * K) ** 2 <= thresholds.COMPILED_HESSIAN


def _inner_solver(problem: Problem) -> InnerSolver:
    """The general one, unless the penalty has a quicker. By exact type: a subclass may differ."""
    net, penalty, p, K = problem.net, problem.penalty, len(problem.factors), problem.n_outputs
    if type(penalty) is L1:
        return net
    if type(penalty) is GroupNorm:
        terms = net.terms.copy()
        terms[0, : p * K] *= penalty.weights(p).repeat(K)
        groups = np.where(problem.factors < np.inf, penalty.groups(p), _EXCLUDED)
        groups = np.append(groups, _INTERCEPT) if problem.has_intercept else groups
        return GroupDescent(ElasticNetSolver(terms), groups.repeat(K))
    if isinstance(penalty, Concave):
        return ConcaveDescent(
            net, penalty, problem.scaling.sizes**2 if problem.family.is_least_squares else None
        )
    return ProximalGradient(net, penalty, (p, K), np.arange(len(net.rest)))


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

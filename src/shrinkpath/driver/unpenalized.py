"""Unpenalized fits on many sets of coordinates, each much like the one before."""

from collections.abc import Callable, Iterator

import numpy as np

from shrinkpath.arrays import Array
from shrinkpath.driver.standard import StandardProblem
from shrinkpath.errors import SeparationError
from shrinkpath.penalties import ElasticNet
from shrinkpath.runtime.threads import checkpoint
from shrinkpath.solvers.loss import FULL_EFFORT
from shrinkpath.solvers.newton import Block, solve_block, solve_unpenalized
from shrinkpath.solvers.quadratics import GramQuadratic
from shrinkpath.solvers.solutions import Solutions

# Shares of a column's square that the other columns leave unexplained.
_DEPENDENT = 1e-13
_DEPENDENT_IN_HESSIAN = 1e-11  # which is padded against rounding
_DOUBTFUL = 1e-8


class Factor:
    """A pivoted Cholesky factor of a Hessian that may be singular."""

    def __init__(self, hessian: Array, cut: float = _DEPENDENT) -> None:
        from scipy.linalg import lapack

        self._lapack = lapack
        norms = np.sqrt(np.maximum(hessian.diagonal(), 1e-290))
        upper, order, rank, _ = lapack.dpstrf((hessian / norms / norms[:, None]).T, cut, overwrite_a=1)
        order -= 1
        upper *= norms[order]
        self._kept, self._upper = order[:rank], np.asfortranarray(upper[:rank, :rank])
        self.is_doubtful = rank == 0 or (upper[rank - 1, rank - 1] / norms[order[rank - 1]]) ** 2 < _DOUBTFUL
        self._null: Array | None = None
        if 0 < rank < len(order):
            null = np.zeros((len(order), len(order) - rank))
            null[self._kept] = -lapack.dtrtrs(self._upper, upper[:rank, rank:])[0]
            null[order[rank:]] = np.eye(len(order) - rank)
            self._null = np.linalg.qr(null)[0]

    def solve(self, right: Array) -> Array:
        """The solution of the smallest norm."""
        solution = np.zeros(right.shape)
        solution[self._kept] = self._lapack.dpotrs(self._upper, right[self._kept])[0]
        return self.smallest(solution)

    def smallest(self, coefs: Array) -> Array:
        """The same fit, without the part of the coefficients that changes no prediction."""
        return coefs if self._null is None else coefs - self._null @ (self._null.T @ coefs)


class Refits:
    """Where a fit would be infinite, the standardized columns get a ridge penalty of strength `ridge`."""

    def __init__(
        self,
        problem: StandardProblem,
        coordinates: Array,
        ridge: float,
        least_squares: Callable[[Array], Solutions],
    ) -> None:
        self._problem, self._coordinates, self._loss = problem, coordinates, problem.loss()
        self._ridge, self._least_squares = np.array([ridge]), least_squares
        self._columns = columns = coordinates // problem.n_outputs
        is_penalized = (problem.factors > 0) * (problem.scaling.spread / problem.scaling.scale) ** 2
        self._terms = np.zeros((4, len(columns)))
        self._terms[1], self._terms[2], self._terms[3] = np.append(is_penalized, 0)[columns], -np.inf, np.inf
        if problem.bounds is not None:
            self._terms[2:] = np.column_stack([problem.bounds, [-np.inf, np.inf]])[:, columns]
        self._last = self._null = problem.null.on(coordinates)[0]
        self._separating: Array | None = None

    def of(self, supports: Array) -> Iterator[Solutions]:
        """A fit for each row of `supports`, which marks some of the coordinates."""
        fit = self._newton
        if self._problem.is_gaussian and self._problem.bounds is None and len(self._coordinates):
            self._loss.focus(self._coordinates)
            model = self._loss.quadratic(self._null, FULL_EFFORT)
            if isinstance(model, GramQuadratic):
                yield from self._from_gram(model.hessian, supports)
                return
        for support in supports:
            yield fit(support) if support.any() else self._problem.null

    def _from_gram(self, gram: Array, supports: Array) -> Iterator[Solutions]:
        K, goal = self._problem.n_outputs, self._problem.goal
        cross = -self._loss.evaluate(self._null[None]).gradients.reshape(-1, K)
        for support in supports:
            checkpoint()
            if not len(own := support[::K].nonzero()[0]):
                yield self._problem.null
                continue
            hessian, right = gram.take(own, axis=0).take(own, axis=1), cross[own]
            factor = Factor(hessian)
            if factor.is_doubtful:
                yield self._least_squares(self._columns[::K][own])
                continue
            coefs = np.zeros(cross.shape)
            coefs[own] = solution = factor.solve(right)
            gradient = hessian @ solution - right
            losses = np.array([max(goal.null_objective + np.vdot(solution, gradient - right) / 2, 0.0)])
            gaps = goal.relative(abs(np.vdot(gradient, factor.solve(gradient))) / 2, losses)
            yield Solutions(self._coordinates, coefs.reshape(1, -1), losses, gaps)

    def _newton(self, support: Array) -> Solutions:
        loss, goal, penalty = (
            self._loss,
            self._problem.goal,
            ElasticNet(self._terms.compress(support, axis=1)),
        )
        loss.focus(self._coordinates[support])
        starts = np.clip(np.array([self._last[support], self._null[support]]), *penalty.terms[2:])
        start = starts[np.nan_to_num(loss.evaluate(starts).losses, nan=np.inf).argmin()]
        block = self._finite(support, penalty, start)
        if block is None:
            point = loss.evaluate(start[None])
            block = solve_block(loss, penalty, self._ridge, point, loss.quadratic(start), goal)
        self._last = np.zeros(len(support))
        self._last[support] = block.coefs[0]
        return Solutions(self._coordinates, self._last[None], block.losses, block.gaps)

    def _finite(self, support: Array, penalty: ElasticNet, start: Array) -> Block | None:
        """The unpenalized fit, unless it lies at infinity."""
        if self._separating is not None and support[self._separating].all():
            return None
        terms = penalty.terms.copy()
        terms[1] = 0.0
        try:
            block = solve_unpenalized(self._loss, ElasticNet(terms), start, self._problem.goal)
        except SeparationError:
            self._separating = support
            return None
        if self._problem.bounds is None and isinstance(block.model, GramQuadratic):
            return block._replace(
                coefs=Factor(block.model.hessian, _DEPENDENT_IN_HESSIAN).smallest(block.coefs[0])[None]
            )
        return block

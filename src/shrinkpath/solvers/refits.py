"""Unpenalized fits on many sets of coordinates, each much like the one before."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property

import numpy as np

from shrinkpath.arrays import Array
from shrinkpath.data import Rows
from shrinkpath.errors import SeparationError
from shrinkpath.runtime.threads import checkpoint
from shrinkpath.solvers.choice import choose_solver
from shrinkpath.solvers.inner.elastic_net import ElasticNetSolver
from shrinkpath.solvers.loss import FULL_EFFORT, Loss
from shrinkpath.solvers.newton import SolvedBlock, solve_block, solve_unpenalized
from shrinkpath.solvers.problem import Problem
from shrinkpath.solvers.quadratics import GramQuadratic
from shrinkpath.solvers.solutions import Solutions
from shrinkpath.solvers.subsets import PivotedCholesky, solve_nested
from shrinkpath.solvers.thresholds import HESSIAN_MOST

_DEPENDENT = 1e-11  # the cut for a Hessian's rank, whose diagonal is padded against rounding
_BATCH = 8  # fits that share a Hessian
_ROWS_PER_COEFFICIENT = 10  # with fewer, the Hessian changes too much from fit to fit
_SHRINKING = 0.6  # of the step before; towards infinity, steps hardly shrink
_CREEP = 0.15  # once a fit moves the standardized coefficients by less, the Hessian changes little
_MOST_STEPS = 25
_FAR = 40  # a linear predictor at which chances round to 0 or 1
_SETTLED = 1e-8  # a step that moves the linear predictor by less than this


class Refits:
    """Where a fit would be infinite, the standardized columns get a ridge penalty with lambda 1 / n."""

    def __init__(self, problem: Problem, coordinates: Array) -> None:
        self._problem, self._coordinates, self._loss = problem, coordinates, problem.loss()
        self._ridge = np.array([1 / problem.data.effective_rows()])
        self._columns = columns = coordinates // problem.n_outputs
        self._sizes = np.append(problem.scaling.sizes, 1)[columns]
        self._terms = np.zeros((4, len(columns)))
        self._terms[1] = np.append(problem.factors > 0, 0)[columns] * self._sizes**2
        self._terms[2], self._terms[3] = -np.inf, np.inf
        if problem.bounds is not None:
            self._terms[2:] = np.column_stack([problem.bounds, [-np.inf, np.inf]])[:, columns]
        self._last = self._null = problem.null.on(coordinates)[0]
        self._separating: Array | None = None
        self._is_infinite = False  # of the last fit

    def of(self, supports: Array) -> Iterator[Solutions]:
        """The fits, a few at a time, for the rows of `supports`, which each mark some of the coordinates."""
        problem = self._problem
        columns = self._columns[:: problem.n_outputs]
        if problem.family.is_least_squares and problem.bounds is None and 0 < len(columns) <= HESSIAN_MOST:
            yield from self._from_gram(self._gram(columns), supports)
            return
        is_creeping = False
        while len(supports):
            before = self._last
            fits = self._together(supports[:_BATCH]) if is_creeping else None
            fits = fits or (self._newton(supports[0]) if supports[0].any() else problem.null)
            is_creeping = float(np.linalg.norm((self._last - before) * self._sizes)) < _CREEP * len(fits.gaps)
            yield fits
            supports = supports[len(fits.gaps) :]

    def _gram(self, columns: Array) -> Array:
        problem = self._problem
        if problem.moments is not None:
            return problem.moments.scaled(problem.scaling.scale, problem.centred, columns)[0]
        rows = problem.data.in_memory("A refit")
        return problem.scaling.apply(rows.X, columns).gram(rows.shares)

    def _least_squares(self, columns: Array) -> Solutions:
        """From the rows themselves, for columns too near to dependent for their Gram matrix."""
        factors = np.full(len(self._problem.factors), np.inf)
        factors[columns] = 1.0
        [solved] = choose_solver(replace(self._problem, factors=factors), at_zero=True).solve(np.zeros(1))
        return solved

    def _from_gram(self, gram: Array, supports: Array) -> Iterator[Solutions]:
        K, goal = self._problem.n_outputs, self._problem.goal
        self._loss.focus(self._coordinates)
        cross = -self._loss.evaluate(self._null[None]).gradients.reshape(-1, K)
        if nested := solve_nested(gram, cross, supports[:, ::K]):
            coefs = nested[0].reshape(supports.shape)
            losses = self._loss.evaluate(coefs).losses
            yield Solutions(self._coordinates, coefs, losses, goal.relative(nested[1], losses))
            return
        for support in supports:
            checkpoint()
            if not len(own := support[::K].nonzero()[0]):
                yield self._problem.null
                continue
            hessian, right = gram.take(own, axis=0).take(own, axis=1), cross[own]
            factor = PivotedCholesky(hessian)
            if factor.is_doubtful:
                yield self._least_squares(self._columns[::K][own])
                continue
            coefs = np.zeros(cross.shape)
            coefs[own] = solution = factor.solve(right)
            gradient = hessian @ solution - right
            losses = np.array([max(goal.null_objective + np.vdot(solution, gradient - right) / 2, 0.0)])
            gaps = goal.relative(abs(np.vdot(gradient, factor.solve(gradient))) / 2, losses)
            yield Solutions(self._coordinates, coefs.reshape(1, -1), losses, gaps)

    def _together(self, supports: Array) -> Solutions | None:
        """The leading fits that one Hessian leads to quickly. Most differ little from the fit before."""
        problem, loss, used = self._problem, self._loss, supports.any(axis=0)
        is_tall = _ROWS_PER_COEFFICIENT * np.count_nonzero(used) < len(problem.data) * problem.n_outputs
        if problem.bounds is not None or self._is_infinite or not is_tall or not supports.any(axis=1).all():
            return None
        loss.focus(self._coordinates[used])
        model = loss.quadratic(self._last[used], FULL_EFFORT)
        if not isinstance(model, GramQuadratic):
            return None
        owns = [np.flatnonzero(support) for support in supports[:, used]]
        factors = [PivotedCholesky(model.hessian[own[:, None], own], _DEPENDENT) for own in owns]
        coefs, sizes = self._last[used] * supports[:, used], np.full(len(owns), np.inf)
        figures, live = np.zeros((2, len(owns))), list(range(len(owns)))
        for _ in range(_MOST_STEPS):
            checkpoint()
            points, going = loss.evaluate(coefs[live]), []
            for i, value, gradient in zip(live, points.losses, points.gradients, strict=True):
                if factors[i].is_doubtful or not np.isfinite(value):
                    break
                step = factors[i].solve(gradient[owns[i]])
                size = np.abs(step) @ self._sizes[used][owns[i]]
                if not size < _SHRINKING * sizes[i]:
                    break
                sizes[i], figures[:, i] = size, (value, abs(step @ gradient[owns[i]]) / 2)
                coefs[i, owns[i]] = factors[i].smallest(coefs[i, owns[i]] - step)
                if size > _SETTLED:
                    going.append(i)
            if not (live := going):
                break
        gaps = problem.goal.relative(figures[1], figures[0])
        if not (count := int(np.append((sizes <= _SETTLED) & (gaps <= problem.tol), False).argmin())):
            return None
        table = np.zeros((count, len(self._last)))
        table[:, used] = coefs[:count]
        self._last = table[-1]
        return Solutions(self._coordinates, table, figures[0, :count], gaps[:count])

    def _newton(self, support: Array) -> Solutions:
        loss, goal, penalty = (
            self._loss,
            self._problem.goal,
            ElasticNetSolver(self._terms.compress(support, axis=1)),
        )
        loss.focus(self._coordinates[support])
        starts = np.clip(np.array([self._last[support], self._null[support]]), *penalty.terms[2:])
        start = loss.best_of(starts)
        block = self._finite(support, penalty, start)
        self._is_infinite = block is None
        if block is None:
            loss = self._ridge_loss
            loss.focus(self._coordinates[support])
            point = loss.evaluate(start[None])
            block = solve_block(loss, penalty, self._ridge, point, loss.quadratic(start), goal)
        self._last = np.zeros(len(support))
        self._last[support] = block.coefs[0]
        return Solutions(self._coordinates, self._last[None], block.losses, block.gaps)

    @cached_property
    def _ridge_loss(self) -> Loss:
        """The other has been asked for exact Hessians, and would go on making them at any size."""
        return self._problem.loss()

    @cached_property
    def _separates_alone(self) -> Array:
        """Marks sparse columns with an infinite fit of their own, such as a level that has only one class."""
        problem, rows = self._problem, self._problem.data
        is_free = problem.bounds is None and problem.has_intercept and problem.n_outputs == 1
        if not (isinstance(rows, Rows) and rows.is_sparse and is_free and problem.family.is_likelihood):
            return np.zeros(len(self._columns), bool)
        with np.errstate(divide="ignore"):
            best = problem.family.link(rows.y)
        signs = rows.X.map_values(lambda values, _: np.sign(values))
        votes, counts = (
            signs.raw_moments(np.sign(best) * np.isinf(best))[0],
            signs.raw_moments(np.ones(len(rows)))[1],
        )
        return np.asarray(np.append(np.abs(votes) == counts, False)[self._columns])

    def _finite(self, support: Array, penalty: ElasticNetSolver, start: Array) -> SolvedBlock | None:
        """The unpenalized fit, unless it lies at infinity."""
        is_known = self._separating is not None and support[self._separating].all()
        if is_known or support[self._separates_alone].any():
            return None
        terms = penalty.terms.copy()
        terms[1] = 0.0
        try:
            block = solve_unpenalized(self._loss, ElasticNetSolver(terms), start, self._problem.goal)
        except SeparationError:
            self._separating = support
            return None
        loss, goal = self._loss, self._problem.goal
        if (
            not (loss.is_quadratic or block.gaps[0] <= goal.tol)
            and loss.predictor_range(block.coefs[0]) > _FAR
        ):
            return None  # on its way to infinity, where the Hessian underflows before that can be proven
        if self._problem.bounds is None and isinstance(block.model, GramQuadratic):
            smallest = PivotedCholesky(block.model.hessian, _DEPENDENT).smallest(block.coefs[0])[None]
            # Rows that are fitted all but perfectly vanish from the Hessian, which only mimics dependence.
            if loss.evaluate(smallest).losses[0] <= block.losses[0] + goal.slack(block.model):
                return block._replace(coefs=smallest)
        return block

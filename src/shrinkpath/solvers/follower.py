"""Any problem, by following its path with warm starts (Friedman, Hastie and Tibshirani 2010).

Where they take one lambda at a time, a block of lambdas is solved on one working set, and one pass over X
then checks all columns for the whole block.
"""

import math
from collections.abc import Iterator
from contextlib import nullcontext

import numpy as np

from shrinkpath.arrays import EPS, Array
from shrinkpath.runtime.threads import serial_blas
from shrinkpath.solvers import thresholds
from shrinkpath.solvers.inner.base import InnerSolver, Points
from shrinkpath.solvers.intermediate import default_steps, halvings, merged
from shrinkpath.solvers.loss import Loss, has_sound_digits
from shrinkpath.solvers.newton import solve_block, solve_in_turn
from shrinkpath.solvers.orthogonal import OrthogonalSolver
from shrinkpath.solvers.problem import Problem
from shrinkpath.solvers.screening import Screen
from shrinkpath.solvers.solutions import Solutions, count_leading
from shrinkpath.solvers.solver import Solver

_INTERMEDIATE_TOL = 1e-2  # a lambda that only breaks a jump need not be solved well
# A block's span is log(first lambda / last). These are the first spans, with and without screening.
_SCREENED_SPAN, _WHOLE_SPAN = 0.45, 0.9
_WIDEST_GROUP_SPAN = 0.6  # many groups lie near entering, and a wider block would have to carry them all
# Newton steps in a block: its model serves the next too; the span doubles, grows, or shrinks.
_MODEL_STILL_GOOD, _VERY_EASY, _EASY, _HARD = 2, 4, 6, 9
_GROWTH = 1.25
_FURTHEST_EXTRAPOLATION = 1.5  # strides


class PathFollower(Solver):
    takes_start = True

    def __init__(self, problem: Problem, inner: InnerSolver | None = None) -> None:
        super().__init__(problem)
        self._inner = inner or problem.net
        self._first_lambda: float | None = None

    @staticmethod
    def supports(problem: Problem) -> bool:
        return True

    def lambda_range(self) -> tuple[float, float]:
        """From where the first penalized coefficient moves."""
        if self.problem.l1_ratio == 0:
            return super().lambda_range()
        if self._first_lambda is None:
            self._start_entry = self._entry(self.problem.loss(), self.problem.start)
            self._first_lambda = float(self._start_entry.max())
        return self._first_lambda, self._first_lambda * self.problem.depth

    def _entry(self, loss: Loss, point: Solutions) -> Array:
        if point is self.problem.start and self._first_lambda is not None:
            return self._start_entry
        gradients = self.problem.null_gradients if point is self.problem.null else None
        if gradients is None:
            loss.focus(point.coordinates)
            gradients = loss.full_gradients(point.coefs)
        return np.asarray(self._inner.entry(gradients)[0])

    def solve(self, lambdas: Array, start: Solutions | None = None) -> Iterator[Solutions]:
        problem, is_net = self.problem, self._inner is self.problem.net
        is_exact = is_net and problem.moments is not None
        if (
            self._first_lambda is not None
            and lambdas[0] >= self._first_lambda * (1 - 4 * EPS)
            and not is_exact
        ):
            yield problem.start  # exactly at rest, where a Newton step might leave dust
            if not len(lambdas := lambdas[1:]):
                return
        with serial_blas() if problem.data.n_stored > thresholds.SERIAL_BLAS else nullcontext():
            if is_net and OrthogonalSolver.supports(problem):
                yield from self._while_precise(lambdas, start or problem.start)
            else:
                yield from self._follow(lambdas, start)

    def _while_precise(self, lambdas: Array, start: Solutions) -> Iterator[Solutions]:
        """Where the Gram matrix's digits are in doubt, refine its solutions; if that fails, do without it."""
        problem, precise = self.problem, OrthogonalSolver(self.problem)
        for solved in self._follow(lambdas, start):
            sizes = np.abs(solved.coefs) @ problem.scaling.sizes[solved.coordinates // problem.n_outputs]
            is_sound = (solved.gaps <= problem.tol) & has_sound_digits(sizes, problem.goal.null_objective)
            count, rest = count_leading(is_sound), len(lambdas) - len(is_sound)
            if count:
                start, lambdas = solved.first(count), lambdas[count:]
                yield start
            if count < len(is_sound):
                refined = precise.refined(solved.take(slice(count, None)), lambdas[: len(is_sound) - count])
                if len(refined.gaps):
                    start, lambdas = refined, lambdas[len(refined.gaps) :]
                    yield start
                if len(lambdas) > rest:
                    break
        if len(lambdas):
            yield from precise.solve(lambdas, start.last())

    def _follow(self, lambdas: Array, start: Solutions | None) -> Iterator[Solutions]:
        problem, inner, loss = self.problem, self._inner, self.problem.loss()
        inner.prepare(loss)
        extra, screen = np.empty(0), None
        if not inner.is_convex:  # which minimum is found depends on the way there, so it is always the same
            extra = default_steps(self.lambda_range()[0], problem.depth, lambdas, start is not None)
        start = start or problem.start
        if loss.is_worth_screening(len(lambdas)) and inner.gradient_per_lambda < np.inf:
            screen = Screen(loss, inner, self._entry(loss, start), lambdas[0])
            if inner.is_convex and not loss.is_tall:
                extra = halvings(lambdas, screen.lam)
        lambdas, is_wanted = merged(lambdas, extra)

        trail, spans = _Trail(start), _Spans(loss, inner, screen is not None)
        coordinates, block, count = np.arange(loss.n_coordinates), None, 0
        solve = solve_block if inner.is_convex or loss.is_quadratic else solve_in_turn
        while len(lambdas):
            batch = lambdas[: spans.length(lambdas)]
            if screen:
                coordinates = screen.working_set(trail.last, batch[-1])
                block = None  # its memory is wanted for the next working set
            if block is None:
                loss.focus(coordinates)
                point = loss.evaluate(trail.last.on(coordinates))
            else:
                last = slice(count - 1, count)
                point = Points(
                    block.coefs[last], block.losses[last], block.gradients[last], block.losses[last]
                )
            if block is None or block.steps > _MODEL_STILL_GOOD:
                model = loss.quadratic(point.coefs[0] + trail.change(batch[len(batch) // 2], coordinates))
            else:
                model = block.model
            goal = problem.goal
            if len(extra) and inner.is_convex and not is_wanted[: len(batch)].any():
                goal = goal._replace(tol=max(goal.tol, _INTERMEDIATE_TOL), has_spare_steps=False)
            block = solve(loss, inner.restricted(coordinates) if screen else inner, batch, point, model, goal)
            del model
            solutions = Solutions(coordinates, block.coefs, block.losses, block.gaps)
            if not (solved := count_leading(block.gaps <= goal.tol)):
                yield solutions.first(1)
                return
            # With no violator outside, the gap on the working set is the gap over all columns.
            if count := screen.check(block, coordinates, batch[:solved]) if screen else solved:
                done = solutions.first(count)
                if is_wanted[:count].any():
                    yield done.take(is_wanted[:count]) if len(extra) else done
                if count == len(lambdas):
                    return
                trail.extend(done, batch[:count])
                lambdas, is_wanted = lambdas[count:], is_wanted[count:]
            spans.adapt(block.steps, count == len(batch))


class _Spans:
    """How many lambdas go into a block: more while blocks prove easy, and fewer after a hard one."""

    def __init__(self, loss: Loss, inner: InnerSolver, screens: bool) -> None:
        self._loss, self._screens = loss, screens
        self._span = _SCREENED_SPAN if screens else math.inf if loss.is_quadratic else _WHOLE_SPAN
        has_groups = screens and loss.is_quadratic and inner.strong_rule_margin < 1
        self._widest = _WIDEST_GROUP_SPAN if has_groups else math.inf

    def length(self, lambdas: Array) -> int:
        """The lambdas within the span, and a few more if they ride along for free."""
        within = int(np.count_nonzero(lambdas >= lambdas[0] * math.exp(-self._span)))
        if spare := -within % self._loss.lambdas_at_once:
            within = min(
                within + spare, int(np.count_nonzero(lambdas >= lambdas[0] * math.exp(-2 * self._span)))
            )
        return min(within, self._loss.most_lambdas)

    def adapt(self, steps: int, was_whole: bool) -> None:
        if steps >= _HARD or not was_whole:
            self._span /= _GROWTH
        elif steps <= _EASY:
            growth = 2 if steps <= _VERY_EASY and not self._screens else _GROWTH
            self._span = min(self._span * growth, self._widest)


class _Trail:
    """The last solution, and the direction in which the path was heading there."""

    def __init__(self, start: Solutions) -> None:
        self.last, self._lam = start, math.nan
        self._heading: tuple[Solutions, float] | None = None

    def extend(self, solutions: Solutions, lambdas: Array) -> None:
        self.last, self._lam, back = solutions.last(), lambdas[-1], (len(lambdas) - 1) // 2
        self._heading = None
        if lambdas[back] > self._lam:
            moved = (self.last.coefs - solutions.coefs[back]) * (self.last.coefs != 0)
            self._heading = self.last._replace(coefs=moved), lambdas[back] - self._lam

    def change(self, lam: float, coordinates: Array) -> Array | float:
        """How the coefficients should move on the way to `lam`; a Hessian there serves a block best."""
        if self._heading is None:
            return 0.0
        moved, stride = self._heading
        return np.asarray(moved.on(coordinates)[0] * min((self._lam - lam) / stride, _FURTHEST_EXTRAPOLATION))

"""Proximal Newton (Lee, Sun and Saunders 2014) on the working set, for a block of lambdas at once.

The block shares one Hessian, and each pass over the rows is one matrix product for all of it. For
least squares the first step is exact, and any further ones only mend rounding.
"""

import math
from typing import NamedTuple

import numpy as np

from shrinkpath import kernels
from shrinkpath.arrays import Array
from shrinkpath.errors import SeparationError
from shrinkpath.runtime.threads import checkpoint
from shrinkpath.solvers.inner.base import ROUNDING, InnerSolver, Points, Quadratic
from shrinkpath.solvers.inner.elastic_net import ElasticNetSolver
from shrinkpath.solvers.loss import FULL_EFFORT, Loss
from shrinkpath.solvers.quadratics import GramQuadratic

_MOST_STEPS = 400
_HISTORY = 3  # steps that correct the Hessian
LEAST_OBJECTIVE = 1e-6  # of the null model's: a gap is relative to no less
_OBJECTIVE_ROUNDING = 1e-13  # of the null model's
_SPARE_STEPS, _SPARE_DIGITS = 12, 1e-5
_MOST_HESSIANS = 3  # after these, the block is too wide for one to serve it
_STALLED = 0.9  # a step that leaves this share of the gap needs a new Hessian
_LEAST_DAMPING = 1e-30
# How finely an iterative inner solver works: in a first step, in later ones, and on an exact model.
_FIRST_PRECISION, _COARSEST, _FINEST, _FINEST_IF_EXACT = 1e-2, 0.3, 0.05, 1e-9

# Without a penalty. Gains are shares of the null objective, and lengths are in the linear predictor.
_FULL_PRECISION = 1e-10
_LONGEST_STEP = 20.0  # a far longer one would lose the gradient of a log link to underflow
_SMALL_GAIN, _LONG_STEP = 1e-6, 0.1  # together they hint at separation
_NO_GAIN, _NO_STEP, _MOST_IDLE_STEPS = 1e-12, 1e-7, 6
_LONG_WAY, _LEAP = 10, 50  # after such a way, a leap of this length tests for separation
_FREE_LEAP = 1e-10  # what it may cost, and still count as free


def relative_gaps(gaps: Array, objectives: Array, null_objective: Array | float) -> Array:
    return np.asarray(
        gaps / np.minimum(np.maximum(objectives, LEAST_OBJECTIVE * null_objective + 1e-300), 1e300)
    )


class Goal(NamedTuple):
    tol: float
    null_objective: float
    has_spare_steps: bool = False  # to get far below `tol`, where steps cost next to nothing
    level: float = 0.0  # the size of the intercept, whose last digit blurs every residual
    takes_estimate: bool = False  # of the excess, from the next Newton step, in place of the gap

    def slack(self, model: Quadratic) -> float:
        """The rounding of the objective. Near the solution it exceeds what a step gains."""
        blur = ROUNDING * model.residual_size * (model.residual_size + self.level)
        return _OBJECTIVE_ROUNDING * self.null_objective + blur

    def aim(self, step: int) -> float:
        return self.tol * _SPARE_DIGITS if self.has_spare_steps and step < _SPARE_STEPS else self.tol

    def relative(self, gaps: Array, objectives: Array) -> Array:
        return relative_gaps(gaps, objectives, self.null_objective)


class SolvedBlock(NamedTuple):
    """A solution per lambda. Those with a gap over `tol` were given up."""

    coefs: Array
    gradients: Array
    losses: Array
    gaps: Array
    model: Quadratic
    steps: int = 0


def solve_block(
    loss: Loss, inner: InnerSolver, lambdas: Array, start: Points, model: Quadratic, goal: Goal
) -> SolvedBlock:
    """Solve falling `lambdas` from one `start` point, with a `model` made near them."""
    count = len(lambdas)
    coefs, gradients = start.coefs.repeat(count, axis=0), start.gradients.repeat(count, axis=0)
    precision = np.full(count, goal.tol if loss.is_quadratic else _FIRST_PRECISION)
    trials, expected = inner.minimize(model, coefs, gradients, lambdas, precision, chain=True)
    points = loss.evaluate(trials)
    figures = _figures(inner, model, points, lambdas, goal)
    if figures[1].max() <= goal.aim(0):
        return SolvedBlock(trials, points.gradients, points.losses, figures[1], model)

    iterates = _Iterates(coefs, gradients, start.losses + inner.values(coefs, lambdas), start.losses)
    iterates.accept(np.arange(count), points, expected, figures, goal.slack(model))
    iterates.forget()
    hessians = age = step = 0
    for step in range(1, _MOST_STEPS):
        checkpoint()
        live = np.flatnonzero(iterates.gaps > goal.aim(step))
        if hessians > _MOST_HESSIANS:  # settle its first lambda and hand back the rest
            live = live[live == 0]
        if len(live) == 0 or iterates.damping[live[0]] < _LEAST_DAMPING:
            break
        if model.gave_up or iterates.needs_hessian(live, age, goal.aim(step)):
            model = loss.quadratic(iterates.coefs[live[len(live) // 2]], hessians)
            hessians, age = hessians + 1, 0
            iterates.forget()

        coefs, live_lambdas = iterates.coefs[live], lambdas[live]
        finest = _FINEST_IF_EXACT if loss.is_quadratic else _FINEST
        precision = np.clip(_COARSEST * goal.tol / iterates.gaps[live], finest, _COARSEST)
        trials, expected = inner.minimize(
            model, coefs, iterates.given[live], live_lambdas, precision, chain=False
        )
        if iterates.damping.min() < 1:
            damping = iterates.damping[live, None]
            trials = np.where(damping < 1, coefs + damping * (trials - coefs), trials)
            expected[damping[:, 0] < 1] = np.nan
        if goal.takes_estimate:
            is_direct = isinstance(model, GramQuadratic) and isinstance(inner, ElasticNetSolver)
            saved = inner.values(coefs, live_lambdas) - inner.values(trials, live_lambdas)
            going = ~iterates.settle(
                live, trials, expected, saved, goal, np.inf if is_direct else goal.tol**0.5
            )
            if not going.any():
                continue
            live, trials, expected, live_lambdas = (
                live[going],
                trials[going],
                expected[going],
                live_lambdas[going],
            )
        points = loss.evaluate(trials)
        iterates.accept(
            live, points, expected, _figures(inner, model, points, live_lambdas, goal), goal.slack(model)
        )
        age += 1
    return SolvedBlock(iterates.coefs, iterates.gradients, iterates.losses, iterates.gaps, model, step)


def solve_in_turn(
    loss: Loss, inner: InnerSolver, lambdas: Array, start: Points, model: Quadratic, goal: Goal
) -> SolvedBlock:
    """As `solve_block`, but each lambda begins at the solution before it. It ends at one that fails."""
    blocks: list[SolvedBlock] = []
    for lam in lambdas[:, None]:
        blocks.append(block := solve_block(loss, inner, lam, start, model, goal))
        if not block.gaps[0] <= goal.tol:
            break
        start, model = Points(block.coefs, block.losses, block.gradients, block.losses), block.model
    coefs, gradients, losses, gaps = (np.concatenate(part) for part in list(zip(*blocks, strict=True))[:4])
    return SolvedBlock(coefs, gradients, losses, gaps, model, block.steps)


def _figures(inner: InnerSolver, model: Quadratic, points: Points, lambdas: Array, goal: Goal) -> Array:
    """Each point's objective, relative gap and loss."""
    objectives, gaps = inner.certify(model, points, lambdas)
    return np.array([objectives, goal.relative(gaps, objectives), points.losses])


class _Iterates:
    """The best point so far for each lambda, with the steps that led there; see `kernels.secants`."""

    def __init__(self, coefs: Array, gradients: Array, objectives: Array, loss: Array) -> None:
        count, m = coefs.shape
        self._vectors, self._figures = np.empty((4, count, m)), np.empty((3, count))
        self.coefs, self.gradients, residuals, self.given = self._vectors
        _, self.gaps, self.losses = self._figures
        self.coefs[:], self.gradients[:], self.given[:], residuals[:] = coefs, gradients, gradients, np.nan
        self._figures[0], self.gaps[:], self.losses[:] = objectives, np.inf, loss
        self._history, self._counts = np.empty((count, _HISTORY, 3, m)), np.zeros(count, np.int64)
        self.damping, self._rate = np.ones(count), 0.0

    def accept(self, live: Array, points: Points, expected: Array, figures: Array, slack: float) -> None:
        trial = points.coefs, points.gradients, expected, figures, slack
        self._rate = kernels.secants.accept(
            live, *trial, self._vectors, self._figures, self._history, self._counts, self.damping
        )

    def settle(
        self, live: Array, trials: Array, expected: Array, saved: Array, goal: Goal, most_gap: float
    ) -> Array:
        """Take the steps that promise less than `tol` as the last, unchecked; and mark them.

        The gap falls with the gradient and the excess with its square, so this spares half of the steps.
        `saved` is the fall of the penalty. Sweeps promise too little, so they need a small gap too.
        """
        changes = np.vecdot(trials - self.coefs[live], self.gradients[live] + expected) / 2
        promised = goal.relative(np.abs(saved - changes), self._figures[0, live])
        is_last = (promised <= goal.tol) & (self.gaps[live] < most_gap)
        rows = live[is_last]
        self.coefs[rows], self.gradients[rows], self.gaps[rows] = (
            trials[is_last],
            expected[is_last],
            promised[is_last],
        )
        self.losses[rows] += changes[is_last]
        return np.asarray(is_last)

    def forget(self) -> None:
        self._counts[:], self.given[:] = 0, self.gradients

    def needs_hessian(self, live: Array, age: int, aim: float) -> bool:
        """Whether a new Hessian costs less than the steps it would save, both in passes for one lambda."""
        if age < min(len(live), 2):
            return False
        if self._rate >= _STALLED:
            return True
        steps_left = math.log(aim / min(self.gaps[live].max(), 1e9)) / math.log(self._rate + 1e-9)
        steps_saved, step_cost = steps_left - min(len(live) + 1, 4), len(live) + 3
        return bool(steps_saved * step_cost > self.coefs.shape[1] / 10 + 4)


def solve_unpenalized(
    loss: Loss, inner: ElasticNetSolver, start: Array, goal: Goal | None = None
) -> SolvedBlock:
    """Plain Newton to full precision, for a penalty that is only bounds."""
    zero, precision = np.zeros(1), np.full(1, _FULL_PRECISION)
    point = loss.evaluate(start[None])
    goal, idle, longest = goal or Goal(0.0, float(point.losses[0])), 0, _LONGEST_STEP
    for _ in range(_MOST_STEPS):
        checkpoint()
        model = loss.quadratic(point.coefs[0], FULL_EFFORT)
        trial, _ = inner.minimize(model, point.coefs, point.gradients, zero, precision, chain=False)
        direction = trial - point.coefs
        length = 0.0 if loss.is_quadratic else loss.predictor_range(direction[0])
        gain = -np.vdot(direction, point.gradients) / max(goal.null_objective, 1e-300)
        if gain < _SMALL_GAIN and length > _LONG_STEP:
            _refuse_separation(loss, inner, point, direction[0], goal)
        idle += gain < _NO_GAIN
        if idle > _MOST_IDLE_STEPS or not direction.any():
            break
        share = first_share = min(1.0, longest / (length + 1e-300))
        while share * length > _LEAST_DAMPING or share == 1:
            new = loss.evaluate(point.coefs + share * direction if share < 1 else trial)
            if new.losses[0] <= point.losses[0] + goal.slack(model):
                point = new
                break
            share /= 2
        longest = 4 * longest if share == first_share < 1 else _LONGEST_STEP  # eta may be in large units
        if idle and length < _NO_STEP:
            break
    for travelled in () if loss.is_quadratic else (point.coefs[0] - start, point.coefs[0]):
        if loss.predictor_range(travelled) > _LONG_WAY:
            _refuse_separation(loss, inner, point, travelled, goal)
    objectives, gaps = inner.certify(model, point, zero)
    return SolvedBlock(point.coefs, point.gradients, point.losses, goal.relative(gaps, objectives), model)


def _refuse_separation(
    loss: Loss, inner: ElasticNetSolver, point: Points, direction: Array, goal: Goal
) -> None:
    """Raise if the best fit lies at infinity in this direction, which a gap alone would not show.

    Then a leap that way costs nothing, while a leap back does: the direction is not merely idle.
    """
    direction = inner.unbounded_part(direction)
    length = loss.predictor_range(direction)
    if length > 0:
        leap = direction * (_LEAP + 2 * loss.predictor_range(point.coefs[0])) / length
        ahead, behind = loss.evaluate(point.coefs + np.array([leap, -leap])).losses - point.losses[0]
        if ahead <= _FREE_LEAP * goal.null_objective and not behind <= _SMALL_GAIN * goal.null_objective:
            raise SeparationError("The best coefficients are infinite.")

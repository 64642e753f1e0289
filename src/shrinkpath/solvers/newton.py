"""Proximal Newton on the working set, for a block of lambdas at once.

The block shares one Hessian, and each pass over the rows is one matrix product for all of it. For
least squares the first step is exact, and any further ones only mend rounding.
"""

import math
from typing import NamedTuple

import numpy as np

from shrinkpath import kernels
from shrinkpath.arrays import Array
from shrinkpath.errors import SeparationError
from shrinkpath.penalties import ElasticNet
from shrinkpath.penalties.penalty import ROUNDING, Penalty, Points, Quadratic
from shrinkpath.runtime.threads import checkpoint
from shrinkpath.solvers.loss import FULL_EFFORT, Loss

_MOST_STEPS = 400
_HISTORY = 3


def relative_gaps(gaps: Array, objectives: Array, null_objective: Array | float) -> Array:
    """A gap is relative to the objective, but to no less than a millionth of the null model's."""
    return np.asarray(gaps / np.minimum(np.maximum(objectives, 1e-6 * null_objective + 1e-300), 1e300))


class Goal(NamedTuple):
    tol: float
    null_objective: float
    spare_steps: int = 0  # may be spent on getting far below `tol`, where steps cost next to nothing

    def slack(self, model: Quadratic) -> float:
        """The rounding of the objective. Near the solution it exceeds what a step gains."""
        return 1e-13 * self.null_objective + ROUNDING * model.residual_size**2

    def aim(self, step: int) -> float:
        return self.tol * (1e-5 if step < self.spare_steps else 1.0)

    def relative(self, gaps: Array, objectives: Array) -> Array:
        return relative_gaps(gaps, objectives, self.null_objective)


class Block(NamedTuple):
    """A solution per lambda. Those with a gap over `tol` were given up."""

    coefs: Array
    gradients: Array
    losses: Array
    gaps: Array
    model: Quadratic
    steps: int = 0


def solve_block(
    loss: Loss, penalty: Penalty, lambdas: Array, start: Points, model: Quadratic, goal: Goal
) -> Block:
    """Solve falling `lambdas` from one `start` point, with a `model` made near them."""
    count = len(lambdas)
    coefs, gradients = start.coefs.repeat(count, axis=0), start.gradients.repeat(count, axis=0)
    precision = np.full(count, goal.tol if loss.is_quadratic else 1e-2)
    trials, expected = penalty.minimize(model, coefs, gradients, lambdas, precision, chain=True)
    points = loss.evaluate(trials)
    figures = _figures(penalty, model, points, lambdas, goal)
    if figures[1].max() <= goal.aim(0):
        return Block(trials, points.gradients, points.losses, figures[1], model)

    iterates = _Iterates(coefs, gradients, start.losses + penalty.values(coefs, lambdas), start.losses)
    iterates.accept(np.arange(count), points, expected, figures, goal.slack(model))
    iterates.forget()
    hessians = age = step = 0
    for step in range(1, _MOST_STEPS):
        checkpoint()
        live = np.flatnonzero(iterates.gaps > goal.aim(step))
        if hessians > 3:  # too wide a block for one Hessian: settle its first lambda and hand back the rest
            live = live[live == 0]
        if len(live) == 0 or iterates.damping[live[0]] < 1e-30:
            break
        if model.gave_up or iterates.needs_hessian(live, age, goal.aim(step)):
            model = loss.quadratic(iterates.coefs[live[len(live) // 2]], hessians)
            hessians, age = hessians + 1, 0
            iterates.forget()

        coefs, live_lambdas = iterates.coefs[live], lambdas[live]
        precision = np.clip(0.3 * goal.tol / iterates.gaps[live], 1e-9 if loss.is_quadratic else 0.05, 0.3)
        trials, expected = penalty.minimize(
            model, coefs, iterates.given[live], live_lambdas, precision, chain=False
        )
        if iterates.damping.min() < 1:
            damping = iterates.damping[live, None]
            trials = np.where(damping < 1, coefs + damping * (trials - coefs), trials)
            expected[damping[:, 0] < 1] = np.nan
        points = loss.evaluate(trials)
        iterates.accept(
            live, points, expected, _figures(penalty, model, points, live_lambdas, goal), goal.slack(model)
        )
        age += 1
    return Block(iterates.coefs, iterates.gradients, iterates.losses, iterates.gaps, model, step)


def solve_in_turn(
    loss: Loss, penalty: Penalty, lambdas: Array, start: Points, model: Quadratic, goal: Goal
) -> Block:
    """As `solve_block`, but each lambda begins at the solution before it. It ends at one that fails."""
    blocks: list[Block] = []
    for lam in lambdas[:, None]:
        blocks.append(block := solve_block(loss, penalty, lam, start, model, goal))
        if not block.gaps[0] <= goal.tol:
            break
        start, model = Points(block.coefs, block.losses, block.gradients, block.losses), block.model
    coefs, gradients, losses, gaps = (np.concatenate(part) for part in list(zip(*blocks, strict=True))[:4])
    return Block(coefs, gradients, losses, gaps, model, block.steps)


def _figures(penalty: Penalty, model: Quadratic, points: Points, lambdas: Array, goal: Goal) -> Array:
    """Each point's objective, relative gap and loss."""
    objectives, gaps = penalty.certify(model, points, lambdas)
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

    def forget(self) -> None:
        self._counts[:], self.given[:] = 0, self.gradients

    def needs_hessian(self, live: Array, age: int, aim: float) -> bool:
        """Whether a new Hessian costs less than the steps it would save, both in passes for one lambda."""
        if age < min(len(live), 2):
            return False
        if self._rate >= 0.9:
            return True
        steps_left = math.log(aim / min(self.gaps[live].max(), 1e9)) / math.log(self._rate + 1e-9)
        return bool((steps_left - min(len(live) + 1, 4)) * (len(live) + 3) > self.coefs.shape[1] / 10 + 4)


def solve_unpenalized(loss: Loss, penalty: ElasticNet, start: Array, goal: Goal | None = None) -> Block:
    """Plain Newton to full precision, for a penalty that is only bounds."""
    zero, precision = np.zeros(1), np.full(1, 1e-10)
    point = loss.evaluate(start[None])
    goal, idle = goal or Goal(0.0, float(point.losses[0])), 0
    for _ in range(_MOST_STEPS):
        checkpoint()
        model = loss.quadratic(point.coefs[0], FULL_EFFORT)
        trial, _ = penalty.minimize(model, point.coefs, point.gradients, zero, precision, chain=False)
        direction = trial - point.coefs
        length = 0.0 if loss.is_quadratic else loss.predictor_range(direction[0])
        gain = -np.vdot(direction, point.gradients) / max(goal.null_objective, 1e-300)
        if gain < 1e-6 and length > 0.1:
            _refuse_separation(loss, penalty, point, direction[0], goal)
        idle += gain < 1e-12
        if idle > 6 or not direction.any():
            break
        share = min(1.0, 20 / (length + 1e-300))  # a far longer step would lose the gradient to underflow
        while share * length > 1e-30 or share == 1:
            new = loss.evaluate(point.coefs + share * direction if share < 1 else trial)
            if new.losses[0] <= point.losses[0] + goal.slack(model):
                point = new
                break
            share /= 2
        if idle and length < 1e-7:
            break
    for travelled in () if loss.is_quadratic else (point.coefs[0] - start, point.coefs[0]):
        if loss.predictor_range(travelled) > 10:
            _refuse_separation(loss, penalty, point, travelled, goal)
    objectives, gaps = penalty.certify(model, point, zero)
    return Block(point.coefs, point.gradients, point.losses, goal.relative(gaps, objectives), model)


def _refuse_separation(loss: Loss, penalty: ElasticNet, point: Points, direction: Array, goal: Goal) -> None:
    """Raise if the best fit lies at infinity in this direction, which a gap alone would not show.

    Then a leap that way costs nothing, while a leap back does: the direction is not merely idle.
    """
    direction = penalty.unbounded_part(direction)
    length = loss.predictor_range(direction)
    if length > 0:
        leap = direction * (50 + 2 * loss.predictor_range(point.coefs[0])) / length
        ahead, behind = loss.evaluate(point.coefs + np.array([leap, -leap])).losses - point.losses[0]
        if ahead <= 1e-10 * goal.null_objective and not behind <= 1e-6 * goal.null_objective:
            raise SeparationError

"""Proximal Newton on the working set, for a block of lambdas at once.

The block shares one Hessian, and each pass over the rows is one matrix product for all of it. For
least squares the first step is exact, and any further ones only mend rounding.
"""

from typing import NamedTuple

import numpy as np

from shrinkpath import kernels
from shrinkpath.arrays import Array
from shrinkpath.errors import SeparationError
from shrinkpath.penalties.penalty import Penalty, Points, Quadratic
from shrinkpath.runtime.threads import checkpoint
from shrinkpath.solvers.loss import Loss

_MOST_STEPS = 400
_HISTORY = 3
_HESSIAN_LIFE = 9  # steps; a step that does not halve the gaps counts as three


class Goal(NamedTuple):
    """A gap is relative to the objective, but to no less than a millionth of the null model's."""

    tol: float
    null_objective: float

    def relative(self, gaps: Array, objectives: Array) -> Array:
        return np.asarray(gaps / np.maximum(objectives, max(1e-6 * self.null_objective, 1e-300)))


class Block(NamedTuple):
    """A point per lambda. Those with a gap over `tol` were given up."""

    points: Points
    gaps: Array
    steps: int
    model: Quadratic


def solve_block(
    loss: Loss, penalty: Penalty, lambdas: Array, start: Points, model: Quadratic, goal: Goal
) -> Block:
    """Solve falling `lambdas` from one `start` point, near which `model` was made."""
    count = len(lambdas)
    origin = Points(*(part.repeat(count, axis=0) for part in start))
    precision = np.full(count, goal.tol if loss.is_quadratic else 1e-2)
    coefs, expected = penalty.minimize(model, origin.coefs, origin.gradients, lambdas, precision, chain=True)
    points = loss.evaluate(coefs)
    objectives, gaps = penalty.certify(model, points, lambdas)
    gaps = goal.relative(gaps, objectives)
    if gaps.max() <= goal.tol:
        return Block(points, gaps, 0, model)

    residuals = points.gradients - expected
    worse = ~(objectives <= origin.losses + penalty.values(origin.coefs, lambdas)) & ~(gaps <= goal.tol)
    if worse.any():
        for part, original in zip(points, origin, strict=True):
            part[worse] = original[worse]
        residuals[worse] = np.nan
        objectives, gaps = penalty.certify(model, points, lambdas)
        gaps = goal.relative(gaps, objectives)
    return _refine(loss, penalty, lambdas, Block(points, gaps, 0, model), objectives, residuals, goal)


def _refine(
    loss: Loss,
    penalty: Penalty,
    lambdas: Array,
    block: Block,
    objectives: Array,
    residuals: Array,
    goal: Goal,
) -> Block:
    """Step until every gap is met. `residuals` are gradient plus subgradient, NaN where not known."""
    points, gaps, _, model = block
    count, m = points.coefs.shape
    history, known_steps = np.empty((count, _HISTORY, 3, m)), np.zeros(count, np.int64)
    damping = np.ones(count)
    age, hessians, step = _HESSIAN_LIFE, 0, 0
    for step in range(_MOST_STEPS):
        checkpoint()
        live = np.flatnonzero(~(gaps <= goal.tol))
        if len(live) == 0 or damping[live[0]] < 1e-30:
            break
        if hessians > 3:  # the block is too wide for one Hessian: settle its first lambda, hand back the rest
            if live[0] > 0:
                break
            live = live[:1]
        if age >= (_HESSIAN_LIFE if len(live) > 1 else 3):
            model = loss.quadratic(points.coefs[live[len(live) // 2]], insist=hessians > 5)
            age, hessians, known_steps[:] = 0, hessians + 1, 0

        coefs, gradients = points.coefs[live], points.gradients[live]
        given = np.empty(coefs.shape)
        kernels.secants.corrected_gradients(
            history[live], known_steps[live], residuals[live], gradients, given
        )
        precision = np.maximum(0.3 * goal.tol / gaps[live], 0.0 if loss.is_quadratic else 0.03)
        trial, expected = penalty.minimize(model, coefs, given, lambdas[live], precision, chain=False)
        damped = damping[live] < 1
        if damped.any():
            trial[damped] += (1 - damping[live][damped, None]) * (coefs - trial)[damped]
            expected[damped] = np.nan
        new = loss.evaluate(trial)
        new_objectives, new_gaps = penalty.certify(model, new, lambdas[live])
        new_gaps = goal.relative(new_gaps, new_objectives)

        # Near the solution a step's gain is below the rounding of the objective, hence the slack.
        accepted = new_objectives <= objectives[live] * (1 + 1e-10) + 1e-13 * goal.null_objective
        new_residuals = new.gradients - expected
        slots = known_steps[live] % _HISTORY
        history[live, slots, 0] = trial - coefs
        history[live, slots, 1] = new_residuals - residuals[live]
        history[live, slots, 2] = new_residuals + given - gradients
        age += 1 if (accepted & (new_gaps < 0.5 * gaps[live])).all() else 3
        if not accepted.all():
            rejected = live[~accepted]
            damping[rejected[known_steps[rejected] == 0]] /= 4
            known_steps[rejected] = 0
            live, new = live[accepted], Points(*(part[accepted] for part in new))
            new_objectives, new_gaps, new_residuals = (
                new_objectives[accepted],
                new_gaps[accepted],
                new_residuals[accepted],
            )
        points.coefs[live], points.losses[live], points.gradients[live] = new
        objectives[live], gaps[live], residuals[live] = new_objectives, new_gaps, new_residuals
        known_steps[live] += 1
        damping[live] = np.minimum(2 * damping[live], 1.0)
    return Block(points, gaps, step, model)


def solve_unpenalized(loss: Loss, penalty: Penalty, start: Array) -> Block:
    """Plain Newton to full precision, for a penalty that is only bounds.

    Where the best fit lies at infinity the gap alone would pass a finite point. What gives it away
    is that Newton's steps stay long while they no longer gain anything.
    """
    zero, precision = np.zeros(1), np.full(1, 1e-10)
    point = loss.evaluate(start[None])
    goal, idle, step = Goal(0.0, float(point.losses[0])), 0, 0
    for step in range(_MOST_STEPS):
        checkpoint()
        model = loss.quadratic(point.coefs[0], insist=True)
        trial, _ = penalty.minimize(model, point.coefs, point.gradients, zero, precision, chain=False)
        direction = trial - point.coefs
        if not direction.any():
            break
        length = 0.0 if loss.is_quadratic else loss.predictor_range(direction[0])
        if -np.vdot(direction, point.gradients) <= 1e-10 * goal.null_objective:
            idle += 1
        if idle > 2 and length > 0.3:
            raise SeparationError
        for halvings in range(200):
            new = loss.evaluate(point.coefs + direction * 0.5**halvings if halvings else trial)
            if new.losses[0] <= point.losses[0] + 1e-13 * goal.null_objective:
                point = new
                break
        if idle > 3 or (idle and length < 1e-7):
            break
    objectives, gaps = penalty.certify(model, point, zero)
    return Block(point, goal.relative(gaps, objectives), step, model)

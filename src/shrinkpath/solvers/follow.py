"""Following the path: solve a block of lambdas on a working set, then check all columns in one pass."""

from collections.abc import Iterator

import numpy as np

from shrinkpath.arrays import Array
from shrinkpath.penalties.penalty import ROUNDING, Penalty, Points
from shrinkpath.solvers.loss import Loss
from shrinkpath.solvers.newton import Block, Goal, solve_block
from shrinkpath.solvers.solutions import Solutions

_MARGIN = 0.002  # the checking pass may be this far off, as a share of lambda
_NEAR = 0.8  # a coordinate joins the working set if it is expected to come this near to entering


def follow(loss: Loss, penalty: Penalty, lambdas: Array, start: Solutions, goal: Goal) -> Iterator[Solutions]:
    """Yield the solutions at falling `lambdas`, a few at a time. One that misses `tol` is the last."""
    if not loss.is_worth_screening or penalty.gradient_per_lambda == np.inf:
        return _follow_everything(loss, penalty, lambdas, start, goal)
    return _follow_working_sets(loss, penalty, lambdas, start, goal)


class _Pace:
    """How many lambdas to take at once: as many as one Hessian and one working set can serve."""

    def __init__(self, loss: Loss, span: float) -> None:
        self.span, self._most = span, loss.most_lambdas  # the span is the log of first over last

    def count(self, lambdas: Array) -> int:
        return min(int(np.count_nonzero(lambdas >= lambdas[0] * np.exp(-self.span))), self._most)

    def adapt(self, block: Block, foreseen: bool = True) -> None:
        if block.steps > 9 or not foreseen:
            self.span *= 0.75
        elif block.steps < 7:
            self.span *= 1.25


def _leading(passed: Array) -> int:
    return len(passed) if passed.all() else int(passed.argmin())


def _solutions(coordinates: Array, block: Block, count: int) -> Solutions:
    return Solutions(coordinates, block.points.coefs[:count], block.points.losses[:count], block.gaps[:count])


def _follow_everything(
    loss: Loss, penalty: Penalty, lambdas: Array, start: Solutions, goal: Goal
) -> Iterator[Solutions]:
    coordinates = np.arange(loss.n_coordinates)
    loss.focus(coordinates)
    point = loss.evaluate(start.on(coordinates))
    model = loss.quadratic(point.coefs[0])
    pace = _Pace(loss, np.inf if loss.is_quadratic else 0.8)
    while len(lambdas):
        block = solve_block(loss, penalty, lambdas[: pace.count(lambdas)], point, model, goal)
        count = _leading(block.gaps <= goal.tol)
        yield _solutions(coordinates, block, max(count, 1))
        if count == 0:
            return
        lambdas, model = lambdas[count:], block.model
        point = Points(*(part[count - 1 : count] for part in block.points))
        pace.adapt(block)


def _follow_working_sets(
    loss: Loss, penalty: Penalty, lambdas: Array, last: Solutions, goal: Goal
) -> Iterator[Solutions]:
    loss.focus(last.coordinates)
    entry = penalty.entry(loss.full_gradients(last.coefs))[0]
    last_lambda = max(entry.max(), lambdas[0])  # active coordinates sit exactly at the start's lambda
    lambdas, is_wanted = _with_stepping_stones(lambdas, last_lambda)
    drift = np.zeros(len(entry))  # how each entry changes per unit of lambda
    required = penalty.is_forced.copy()
    pace, room = _Pace(loss, 0.4), 64
    while len(lambdas):
        block_lambdas = lambdas[: pace.count(lambdas)]
        chosen = required.copy()
        chosen[last.coordinates[last.coefs[0] != 0]] = True
        outlook = np.maximum(
            entry + drift * (block_lambdas[-1] - last_lambda), entry * block_lambdas[-1] / last_lambda
        )
        _choose(chosen, outlook, _NEAR * block_lambdas[-1], room + np.count_nonzero(chosen))
        coordinates = np.flatnonzero(chosen)

        loss.focus(coordinates)
        point = loss.evaluate(last.on(coordinates))
        model = loss.quadratic(point.coefs[0])
        block = solve_block(loss, penalty.restricted(coordinates), block_lambdas, point, model, goal)
        solved = _leading(block.gaps <= goal.tol)
        if solved == 0:
            yield _solutions(coordinates, block, 1)
            return

        # With no violator outside, the gap on the working set is the gap over all columns.
        coefs, block_lambdas = block.points.coefs[:solved], block_lambdas[:solved]
        accuracy = _MARGIN * block_lambdas[-1] * penalty.gradient_per_lambda
        entries = penalty.entry(loss.full_gradients(coefs, accuracy))
        noise = ROUNDING * model.norms.max(initial=0) * (model.residual_size + np.abs(coefs) @ model.norms)
        limits = np.maximum((1 - _MARGIN) * block_lambdas, noise / penalty.gradient_per_lambda)
        violates = entries > limits[:, None]
        violates[:, coordinates] = False
        count = _leading(~violates.any(axis=1))

        if count:
            done = _solutions(coordinates, block, count)
            if is_wanted[:count].any():
                yield done.take(is_wanted[:count])
            earlier, earlier_lambda = (
                (entries[count // 2 - 1], lambdas[count // 2 - 1]) if count > 1 else (entry, last_lambda)
            )
            last, last_lambda, entry = done.take(slice(-1, None)), lambdas[count - 1], entries[count - 1]
            if earlier_lambda > last_lambda:
                drift = (earlier - entry) / (earlier_lambda - last_lambda)
            lambdas, is_wanted, required = lambdas[count:], is_wanted[count:], penalty.is_forced.copy()
        else:
            required[coordinates] = True  # the set only grows until a lambda passes, so this ends
        if count < solved:
            excess = np.where(violates[count:], entries[count:] / limits[count:, None], 0.0).max(axis=0)
            _choose(required, excess, 1.0, room + len(coordinates))
        pace.adapt(block, count == solved)


def _choose(chosen: Array, scores: Array, threshold: float, most: int) -> None:
    """Mark the best `most` of the unmarked scores that reach the threshold, and those that tie with them."""
    candidates = np.flatnonzero((scores >= threshold) & ~chosen)
    if len(candidates) > most:
        best = scores[candidates]
        candidates = candidates[best >= np.partition(best, -most)[-most]]
    chosen[candidates] = True


def _with_stepping_stones(lambdas: Array, start: float) -> tuple[Array, Array]:
    """Break long jumps in lambda, over which the working set cannot be foreseen; mark the given ones."""
    before = np.append(start, lambdas[:-1])
    stones = [
        high * 0.5 ** np.arange(1, min(np.log2(high / low) - 0.5, 12))
        for high, low in zip(before[before > 3 * lambdas], lambdas[before > 3 * lambdas], strict=True)
    ]
    together = np.concatenate([lambdas, *stones])
    order = np.argsort(-together, kind="stable")
    return together[order], order < len(lambdas)

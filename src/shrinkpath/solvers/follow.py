"""Following the path: solve a block of lambdas on a working set, then check all columns in one pass."""

import math
from collections.abc import Iterator

import numpy as np

from shrinkpath.arrays import Array
from shrinkpath.penalties.penalty import ROUNDING, Penalty, Points
from shrinkpath.solvers.loss import Loss
from shrinkpath.solvers.newton import Block, Goal, solve_block, solve_in_turn
from shrinkpath.solvers.solutions import Solutions

_STEPS = 99  # of the default grid
_STONE_TOL = 1e-2  # a lambda that only breaks a jump need not be solved well


def follow(
    loss: Loss,
    penalty: Penalty,
    lambdas: Array,
    start: Solutions,
    goal: Goal,
    entry: Array | None,
    stones: Array | None,
) -> Iterator[Solutions]:
    """Yield the solutions at falling `lambdas`, a few at a time. One that misses `tol` is the last.

    With `entry`, the penalty's at the start, it works on few coordinates at a time. `stones` are more
    lambdas to solve on the way; by default they only break long jumps.
    """
    screen = None if entry is None else _Screen(loss, penalty, entry, lambdas[0])
    if screen and stones is None and not loss.is_tall:
        stones = _halvings(lambdas, screen.lam)
    lambdas, is_wanted = (lambdas, None) if stones is None or not len(stones) else _merged(lambdas, stones)
    trail = _Trail(start)
    span = 0.45 if screen else math.inf if loss.is_quadratic else 0.9  # of a block: log(first / last)
    coordinates, block, count = np.arange(loss.n_coordinates), None, 0
    # Many groups lie near entering, and a wider block would have to carry them all.
    widest = 0.6 if screen and loss.is_quadratic and penalty.wander < 1 else math.inf
    solve = solve_block if penalty.is_convex or loss.is_quadratic else solve_in_turn

    while len(lambdas):
        batch = lambdas[: _block_length(loss, lambdas, span)]
        if screen:
            coordinates = screen.working_set(trail.last, batch[-1])
            block = None  # its memory is wanted for the next working set
        if block is None:
            loss.focus(coordinates)
            point = loss.evaluate(trail.last.on(coordinates))
        else:
            last = slice(count - 1, count)
            point = Points(block.coefs[last], block.losses[last], block.gradients[last], block.losses[last])
        if block is None or block.steps > 2:
            model = loss.quadratic(point.coefs[0] + trail.change(batch[len(batch) // 2], coordinates))
        else:
            model = block.model
        is_on_the_way = penalty.is_convex and is_wanted is not None and not is_wanted[: len(batch)].any()
        aim = goal._replace(tol=max(goal.tol, _STONE_TOL), spare_steps=0) if is_on_the_way else goal
        block = solve(loss, penalty.restricted(coordinates) if screen else penalty, batch, point, model, aim)
        solutions = Solutions(coordinates, block.coefs, block.losses, block.gaps)
        del model

        solved = _leading(block.gaps <= aim.tol)
        if solved == 0:
            yield solutions.take(slice(1))
            return
        # With no violator outside, the gap on the working set is the gap over all columns.
        count = screen.check(block, coordinates, batch[:solved]) if screen else solved
        if count:
            done = solutions if count == len(batch) else solutions.take(slice(count))
            if is_wanted is None:
                yield done
            elif is_wanted[:count].any():
                yield done.take(is_wanted[:count])
            if count == len(lambdas):
                return
            trail.extend(done, batch[:count])
            lambdas, is_wanted = lambdas[count:], None if is_wanted is None else is_wanted[count:]
        if block.steps > 8 or count < len(batch):
            span *= 0.8
        elif block.steps < 7:
            span = min(span * (2 if block.steps < 5 and not screen else 1.25), widest)


def _block_length(loss: Loss, lambdas: Array, span: float) -> int:
    """The lambdas within the span, and a few more if they ride along for free."""
    within = int(np.count_nonzero(lambdas >= lambdas[0] * math.exp(-span)))
    if spare := -within % loss.lambdas_at_once:
        within = min(within + spare, int(np.count_nonzero(lambdas >= lambdas[0] * math.exp(-2 * span))))
    return min(within, loss.most_lambdas)


def _leading(passed: Array) -> int:
    return len(passed) if passed.all() else int(passed.argmin())


class _Trail:
    """The last solution, and the direction in which the path was heading there."""

    def __init__(self, start: Solutions) -> None:
        self.last, self._lam = start, math.nan
        self._heading: tuple[Solutions, float] | None = None

    def extend(self, solutions: Solutions, lambdas: Array) -> None:
        self.last, self._lam, back = solutions.take(slice(-1, None)), lambdas[-1], (len(lambdas) - 1) // 2
        self._heading = None
        if lambdas[back] > self._lam:
            moved = (self.last.coefs - solutions.coefs[back]) * (self.last.coefs != 0)
            self._heading = self.last._replace(coefs=moved), lambdas[back] - self._lam

    def change(self, lam: float, coordinates: Array) -> Array | float:
        """How the coefficients should move on the way to `lam`; a Hessian there serves a block best."""
        if self._heading is None:
            return 0.0
        moved, stride = self._heading
        return np.asarray(moved.on(coordinates)[0] * min((self._lam - lam) / stride, 1.5))


class _Screen:
    """Foresees which coordinates a block of lambdas will need, and checks afterwards that it was right."""

    def __init__(self, loss: Loss, penalty: Penalty, entry: Array, first_lambda: float) -> None:
        self._loss, self._penalty, self._entry = loss, penalty, entry
        self.lam = max(self._entry.max(), first_lambda)  # active coordinates sit at the start's lambda
        self._drift = np.zeros(len(self._entry))  # of each entry, per unit of lambda
        self._required = penalty.is_forced.copy()

    def working_set(self, last: Solutions, lam: float) -> Array:
        """The active and required coordinates, and those expected to come near entering by `lam`."""
        chosen = self._required.copy()
        chosen[last.coordinates[last.coefs[0] != 0]] = True
        outlook = np.maximum(self._entry + self._drift * (lam - self.lam), self._entry * (lam / self.lam))
        near = max((lam / self.lam) ** 0.4, 0.7) ** self._penalty.wander
        # A young path grows fast, a long one must keep its Gram matrix small, and a retry knows its needs.
        active = int(np.count_nonzero(last.coefs))
        most = self._loss.room + active + self._loss.is_quadratic * min(active, 150)
        if self._loss.is_tall:  # it takes no stones, so a long jump needs room for all that it brings in
            most *= int(min(max(self.lam / (5 * lam), 1), 100))
        _choose(chosen, outlook, near * lam, max(most + active - int(chosen.sum()), 1))
        self._penalty.complete(chosen)
        return np.flatnonzero(chosen)

    def check(self, block: Block, coordinates: Array, lambdas: Array) -> int:
        """How many of the block's leading solutions are optimal over all coordinates."""
        coefs, norms = block.coefs[: len(lambdas)], block.model.norms
        entries = self._penalty.entry(self._loss.full_gradients(coefs))
        noise = ROUNDING * norms.min(initial=1) * (block.model.residual_size + np.abs(coefs) @ norms)
        limits = np.maximum(lambdas, noise / self._penalty.gradient_per_lambda)
        violates = entries > limits[:, None]
        violates[:, coordinates] = False
        count = _leading(~violates.any(axis=1))

        if count:
            back = count // 2 - 1
            earlier, earlier_lambda = (entries[back], lambdas[back]) if back >= 0 else (self._entry, self.lam)
            self._entry, self.lam = entries[count - 1].copy(), lambdas[count - 1]
            if earlier_lambda > self.lam:
                self._drift = (earlier - self._entry) / (earlier_lambda - self.lam)
            self._required = self._penalty.is_forced.copy()
        else:
            self._required[coordinates] = True  # the set only grows until a lambda passes, so this ends
        if count < len(lambdas):
            excess = (entries[count:] / limits[count:, None]).max(axis=0) * violates[count:].any(axis=0)
            _choose(self._required, excess, 1.0, self._loss.room + len(coordinates))
        return count


def _choose(chosen: Array, scores: Array, threshold: float, most: int) -> None:
    """Mark the best `most` of the unmarked scores that reach the threshold, and those that tie with them."""
    candidates = np.flatnonzero((scores >= threshold) & ~chosen)
    if len(candidates) > most:
        best = scores[candidates]
        candidates = candidates[best >= np.partition(best, -most)[-most]]
    chosen[candidates] = True


def _halvings(lambdas: Array, start: float) -> Array:
    """Lambdas that break long jumps, over which the working set cannot be foreseen."""
    before = np.append(start, lambdas[:-1])
    jumps = before > 3 * lambdas
    stones = [
        high * 0.5 ** np.arange(1, min(np.log2(high / low) - 0.5, 12))
        for high, low in zip(before[jumps], lambdas[jumps], strict=True)
    ]
    return np.concatenate([np.empty(0), *stones])


def is_one_step(high: Array | float, low: Array | float, depth: float) -> Array:
    """Whether two lambdas are about as near as those of the default grid, which falls by `depth` in all."""
    return np.asarray(low >= high * depth ** (1.5 / _STEPS))


def stepping_stones(first: float, depth: float, lambdas: Array, starts_near: bool) -> Array:
    """The default grid, carried on as far again, wherever falling `lambdas` take longer steps than it."""
    grid = first * depth ** (np.arange(1, 2 * _STEPS) / _STEPS)
    grid = grid[grid > lambdas[-1]]
    following = np.searchsorted(-lambdas, -grid)
    before = np.append(lambdas[0] if starts_near else first, lambdas)[following]
    return np.asarray(grid[~is_one_step(before, lambdas[following], depth)])


def _merged(lambdas: Array, stones: Array) -> tuple[Array, Array]:
    """All in falling order, and which of them are the given lambdas."""
    together = np.concatenate([lambdas, stones])
    order = np.argsort(-together, kind="stable")
    return together[order], order < len(lambdas)

"""Working sets: which coordinates a block of lambdas will need, and whether that was right.

It is the sequential strong rule (Tibshirani et al. 2012), made tighter by following the trend of each
coordinate's *entry*, the lambda at which its gradient would move it. Every guess is checked.
"""

import numpy as np

from shrinkpath.arrays import Array
from shrinkpath.solvers.inner.base import ROUNDING, InnerSolver
from shrinkpath.solvers.loss import Loss
from shrinkpath.solvers.newton import SolvedBlock
from shrinkpath.solvers.solutions import Solutions, count_leading

# An entry may stray from its trend by the fall in lambda to this power, but by no more than this factor.
_MARGIN_POWER, _WIDEST_MARGIN = 0.4, 0.7
_MOST_GROWTH = 150  # least squares may add as many more coordinates as are active, up to this
_LONG_JUMP, _MOST_ROOM = 5, 100  # lambda falls by more than this; the room grows with it, up to this factor
_NEARLY_ALL = 0.6  # of the coordinates; the rest then cost less than the blocks that are redone for them


class Screen:
    def __init__(self, loss: Loss, inner: InnerSolver, entry: Array, first_lambda: float) -> None:
        self._loss, self._inner, self._entry = loss, inner, entry
        self.lam = max(entry.max(), first_lambda)  # active coordinates sit at the start's lambda
        self._drift = np.zeros(len(entry))  # of each entry, per unit of lambda
        self._required = inner.is_forced.copy()

    def working_set(self, last: Solutions, lam: float) -> Array:
        """The active and required coordinates, and those expected to come near entering by `lam`."""
        chosen = self._required.copy()
        chosen[last.coordinates[last.coefs[0] != 0]] = True
        outlook = np.maximum(self._entry + self._drift * (lam - self.lam), self._entry * (lam / self.lam))
        margin = max((lam / self.lam) ** _MARGIN_POWER, _WIDEST_MARGIN) ** self._inner.strong_rule_margin
        # A young path grows fast, a long one must keep its Gram matrix small, and a retry knows its needs.
        active = int(np.count_nonzero(last.coefs))
        most = self._loss.room + active + (min(active, _MOST_GROWTH) if self._loss.is_quadratic else 0)
        if self._loss.is_tall:  # it takes no intermediate lambdas, so a jump needs room for all it brings in
            most *= int(min(max(self.lam / (_LONG_JUMP * lam), 1), _MOST_ROOM))
        _choose(chosen, outlook, margin * lam, max(most + active - int(chosen.sum()), 1))
        if self._loss.is_tall and not self._loss.is_quadratic and chosen.mean() > _NEARLY_ALL:
            chosen[:] = True
        self._inner.complete(chosen)
        return np.flatnonzero(chosen)

    def check(self, block: SolvedBlock, coordinates: Array, lambdas: Array) -> int:
        """How many of the block's leading solutions are optimal over all coordinates."""
        coefs, norms = block.coefs[: len(lambdas)], block.model.norms
        entries = self._inner.entry(self._loss.full_gradients(coefs))
        noise = ROUNDING * norms.min(initial=1) * (block.model.residual_size + np.abs(coefs) @ norms)
        limits = np.maximum(lambdas, noise / self._inner.gradient_per_lambda)
        violates = entries > limits[:, None]
        violates[:, coordinates] = False
        count = count_leading(~violates.any(axis=1))
        if count:
            back = count // 2 - 1
            earlier, earlier_lambda = (entries[back], lambdas[back]) if back >= 0 else (self._entry, self.lam)
            self._entry, self.lam = entries[count - 1].copy(), lambdas[count - 1]
            if earlier_lambda > self.lam:
                self._drift = (earlier - self._entry) / (earlier_lambda - self.lam)
            self._required = self._inner.is_forced.copy()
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

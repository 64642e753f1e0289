"""The group lasso on a Gram matrix, where block descent would crawl.

Since lam |c| is the least of (|c|^2 / s + lam^2 s) / 2 over a slack s >= 0, it is a ridge problem with the
best slack for each group. That problem's minimum is smooth and convex in the slacks, with derivatives
(lam^2 - |r|^2) / 2 for a group's gradient r. Newton's method on the slacks finds it, and the zeros with it.
"""

from typing import NamedTuple

import numpy as np

from shrinkpath import kernels
from shrinkpath.arrays import EPS, Array
from shrinkpath.runtime.threads import checkpoint

_MOST_STEPS = 200


class _Ridge(NamedTuple):
    slacks: Array
    coefs: Array
    pulls: Array  # the gradient, from whichever formula has more digits
    value: float
    live: Array  # the columns that may be nonzero
    charges: Array  # 1 / slack, for each column
    factor: Array


class GroupNewton:
    def __init__(self, hessian: Array, edges: Array, is_penalized: Array, lam: float, noise: Array) -> None:
        """Group i has the columns from `edges[i]` to `edges[i + 1]`. `noise` is the gradient's rounding."""
        self._hessian, self._firsts, self._is_penalized, self._lam = hessian, edges[:-1], is_penalized, lam
        self._groups = np.repeat(np.arange(len(self._firsts)), np.diff(edges))
        self._noise, self._jitter = self._norms(noise), 1e-15

    def _norms(self, table: Array) -> Array:
        return np.sqrt(np.add.reduceat((table**2).sum(axis=1), self._firsts))

    def solve(self, coefs: Array, gradients: Array) -> Array:
        """The best coefficients, (columns, K), from any others and the quadratic's gradient there."""
        self._start, self._gradients, lam = coefs, gradients, self._lam
        point, best, idle = self._ridge(self._norms(coefs) / lam * self._is_penalized), np.inf, 0
        for _ in range(_MOST_STEPS):
            checkpoint()
            pulls = self._norms(point.pulls)
            excess = np.where(point.slacks > 0, np.abs(pulls - lam), pulls - lam - self._noise)
            excess *= self._is_penalized
            idle, best = idle + 1 if best / 2 < excess.max() < 1e-4 * lam else 0, min(best, excess.max())
            if excess.max() <= 1e-13 * lam or idle > 3:
                break
            moving = np.flatnonzero((point.slacks > 0) | (excess > 0))
            slopes, step = (lam**2 - pulls**2) / 2, np.zeros(len(pulls))
            step[moving] = self._step(point, moving, slopes[moving])
            for share in 0.25 ** np.arange(20):
                trial = self._ridge(np.maximum(point.slacks + share * step, 0))
                slope = (lam**2 - self._norms(trial.pulls) ** 2) @ step / 2
                # Near the end, values drown in rounding while slopes do not.
                if trial.value < point.value or slope <= -0.5 * (slopes @ step) * (excess.max() < 1e-2 * lam):
                    break
            else:
                break
            point = trial
        return point.coefs

    def _ridge(self, slacks: Array) -> _Ridge:
        from scipy import linalg

        H, own = self._hessian, slacks[self._groups]
        charges = 1 / np.where(own > 1e-200, own, np.inf)
        is_live = (charges > 0) | ~self._is_penalized[self._groups]
        live, move = np.flatnonzero(is_live), -self._start * ~is_live[:, None]
        system = H[np.ix_(live, live)]
        while True:
            diagonal = H.diagonal()[live] * self._jitter + charges[live] + 1e-290
            factor, failed = linalg.lapack.dpotrf(system + np.diag(diagonal), lower=True)
            if not failed or self._jitter > 1:
                break
            self._jitter *= 30
        for _ in range(2 * (len(live) > 0)):  # the second round mends rounding
            residual = self._gradients + H @ move + charges[:, None] * (self._start + move)
            move[live] -= linalg.lapack.dpotrs(factor, residual[live], lower=True)[0]
        coefs, gradients = self._start + move, self._gradients + H @ move
        value = np.vdot(move, self._gradients + gradients) + charges @ (coefs**2).sum(axis=1)
        pulls = np.where(self._is_loose(charges)[:, None], -charges[:, None] * coefs, gradients)
        return _Ridge(slacks, coefs, pulls, (value + self._lam**2 * slacks.sum()) / 2, live, charges, factor)

    def _is_loose(self, charges: Array) -> Array:
        return np.asarray((charges > 0) & (charges < self._hessian.diagonal()))

    def _step(self, point: _Ridge, moving: Array, slopes: Array) -> Array:
        """Newton's step for these groups' slacks, which stay at 0 or above.

        The Hessian sums r_i r_j M_ij over pairs of groups, for M = H - H (H + D)^-1 H with the charges D.
        For a column with a small charge that would cancel, and -D stands in for H.
        """
        from scipy import linalg

        columns = np.flatnonzero(np.isin(self._groups, moving))
        is_loose, charges = self._is_loose(point.charges)[columns], point.charges[columns]
        links = np.where(
            is_loose, -charges * (point.live[:, None] == columns), self._hessian[point.live][:, columns]
        )
        if len(point.live):
            links = linalg.solve_triangular(point.factor, links, lower=True, check_finite=False)
        M = self._hessian[np.ix_(columns, columns)] * np.outer(~is_loose, ~is_loose) + np.diag(
            charges * is_loose
        )
        M = (M - links.T @ links) * (point.pulls[columns] @ point.pulls[columns].T)
        firsts = np.searchsorted(self._groups[columns], moving)
        hessian = np.add.reduceat(np.add.reduceat(M, firsts), firsts, axis=1)

        return _not_negative(hessian, point.slacks[moving], slopes) - point.slacks[moving]


def _not_negative(hessian: Array, start: Array, slopes: Array) -> Array:
    """The minimum over x >= 0 of the quadratic with these slopes at `start`."""
    m, blur = len(start), 1e-11
    diagonal = np.maximum(np.abs(hessian.diagonal()), 1e-290) * (1 + blur)
    np.fill_diagonal(hessian, diagonal)
    terms, best = np.zeros((4, m)), np.array([start])
    terms[3] = np.inf
    factor = np.empty((m, m)), np.empty(m, np.int64), np.zeros(2)
    problem = best, np.array([slopes]), np.zeros((1, 2)), terms, np.sqrt(diagonal), EPS, 0.0, blur, False
    for _ in range(_MOST_STEPS):  # the kernel hands back control every so often
        if kernels.active_set.solve(np.ascontiguousarray(hessian), *factor, *problem, 0):
            break
        checkpoint()
    return np.asarray(best[0])

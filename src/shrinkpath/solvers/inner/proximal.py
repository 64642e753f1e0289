"""Any norm, from its value, proximal map and dual norm alone.

It is accelerated proximal gradient (FISTA; Beck and Teboulle 2009) with restarts (O'Donoghue and Candes
2015), on the coordinates that a step would move. Correlated columns slow that down, so now and then it
takes Newton steps, with the proximal map's derivative found by differences.
"""

from typing import Self

import numpy as np

from shrinkpath.arrays import Array
from shrinkpath.penalties import Penalty
from shrinkpath.runtime import memory
from shrinkpath.runtime.threads import checkpoint
from shrinkpath.solvers.inner.base import MOST_NOISE, ROUNDING, InnerSolver, Points, Quadratic
from shrinkpath.solvers.inner.elastic_net import ElasticNetSolver

_SAFETY = 0.3  # a violation of this share of tol x lambda leaves a gap under tol
_LEAST_GROWTH = 50  # coordinates that a working set may gain at once; or as many as it has
_STEPS_PER_CHECK, _MOST_CHECKS = 5, 2000  # a check costs about a step; the outer loop may ask again
_MOST_NEWTON = 1000  # coordinates; beyond, its decompositions cost more than they save
_DIFFERENCE = 1e-8  # of the largest coefficient: the root of float64's precision
_ROUGH = 1e-5  # eigenvalues found by such differences, if this near to 0 or 1, are that but for rounding
_PAST_KINK = 100  # such differences, so that the next derivative sees the kink clearly
_SPARE_PROBES = 5  # that find nothing new, before a derivative counts as known
_TINY = 1e-300  # in place of a divisor of 0


class ProximalGradient(InnerSolver):
    """The penalty sees every feature: those that are unpenalized, excluded or not at work, as 0."""

    gradient_per_lambda = np.inf  # a norm need not tell coordinates apart, so it finds its own working sets

    def __init__(
        self, net: ElasticNetSolver, penalty: Penalty, shape: tuple[int, int], places: Array
    ) -> None:
        """`shape` is (features, outputs), and `places` says where in it each coordinate lies."""
        self.net, self._penalty, self._shape, self._places = net, penalty, shape, places
        self.rest, self.is_unpenalized, self.is_forced = net.rest, net.is_unpenalized, net.is_forced
        self._penalized = np.flatnonzero(net.terms[0])
        self._seen, self._weights = places[self._penalized], net.terms[0, self._penalized]

    def restricted(self, coordinates: Array) -> Self:
        return type(self)(
            self.net.restricted(coordinates), self._penalty, self._shape, self._places[coordinates]
        )

    def _as_coef(self, vector: Array) -> Array:
        table = np.zeros(self._shape)
        table.ravel()[self._seen] = vector[self._penalized]
        return table[:, 0] if self._shape[1] == 1 else table.T

    # These three take coordinates that are scaled by their penalty factors.

    def norm(self, point: Array) -> float:
        return float(self._penalty.value(self._as_coef(point)))

    def dual_norm(self, gradient: Array) -> float:
        return float(self._penalty.dual_norm(self._as_coef(gradient)))

    def prox(self, point: Array, step: float) -> Array:
        moved = point.copy()
        moved[self._penalized] = self._penalty.prox(self._as_coef(point), step).T.ravel()[self._seen]
        return moved

    def _units(self, others: Array | float = 1.0) -> Array:
        return np.where(self.net.terms[0] > 0, self.net.terms[0], others)

    def entry(self, gradients: Array) -> Array:
        return np.outer([self.dual_norm(row) for row in gradients / self._units()], self.net.terms[0] > 0)

    def values(self, coefs: Array, lambdas: Array) -> Array:
        norms = np.array([self.norm(row) for row in coefs * self._units()])
        return np.asarray(lambdas * (norms + coefs**2 @ self.net.terms[1] / 2))

    def certify(self, model: Quadratic, points: Points, lambdas: Array) -> tuple[Array, Array]:
        """The gap of `kernels.certificate`, with the dual norm in place of the largest gradient."""
        objectives, gaps = np.full((2, len(lambdas)), np.inf)
        with np.errstate(all="ignore"):  # a trial step may have overflowed
            for i in np.flatnonzero(np.isfinite(points.losses + points.gradients.sum(axis=1))):
                b, lam, free = points.coefs[i], lambdas[i], self.is_unpenalized
                ridge, kinked = lam * b**2 @ self.net.terms[1] / 2, lam * self.norm(b * self._units())
                objectives[i] = points.losses[i] + ridge + kinked
                noise = min(model.residual_size + np.abs(b) @ model.norms, MOST_NOISE * model.residual_size)
                g = points.gradients[i] + lam * self.net.terms[1] * b
                g -= np.clip(g, -ROUNDING * noise * model.norms, ROUNDING * noise * model.norms)
                excess = 1 - lam / max(self.dual_norm(g / self._units()), lam)
                reach = np.abs(b[free]) + np.sqrt(2 * abs(objectives[i])) / model.norms[free]
                gaps[i] = max(kinked + (1 - excess) * g[~free] @ b[~free], 0) + np.abs(g[free]) @ reach
                if excess > 0:
                    gaps[i] += excess * min(points.losses[i] + ridge, excess * (points.pearson[i] + ridge))
        return objectives, gaps

    def minimize(
        self, model: Quadratic, coefs: Array, gradients: Array, lambdas: Array, precision: Array, chain: bool
    ) -> tuple[Array, Array]:
        coefs, gradients = coefs.copy(), gradients.copy()
        # Unpenalized coordinates get the units in which they curve as much as the others.
        units = self._units(
            model.norms / ((model.norms[self._penalized] / self._weights).max(initial=0) or 1)
        )
        for row, lam in enumerate(lambdas):
            if chain and row:
                coefs[row], gradients[row] = coefs[row - 1], gradients[row - 1]
            self._solve(model, coefs[row], gradients[row], units, lam, precision[row], chain)
        return coefs, gradients

    def _solve(
        self,
        model: Quadratic,
        b: Array,
        g: Array,
        units: Array,
        lam: float,
        precision: float,
        is_absolute: bool,
    ) -> None:
        """In place, on a working set that grows until no step would leave it."""
        ridges, is_out = lam * self.net.terms[1], self.net.terms[2] == self.net.terms[3]
        step = 1 / max(((model.norms**2 + ridges) / units**2)[~is_out].max(initial=0), _TINY)
        target = _SAFETY * precision * lam if is_absolute else None
        is_working, is_solved = (b != 0) | self.is_unpenalized, False
        while True:
            moved = np.abs(self.prox(b * units - step * (g + ridges * b) / units, step * lam))
            wanted = np.flatnonzero((moved > 0) & ~is_working & ~is_out)
            if is_solved and not len(wanted):
                return
            is_working[wanted[np.argsort(-moved[wanted])[: max(is_working.sum(), _LEAST_GROWTH)]]] = True
            if not len(own := np.flatnonzero(is_working)):
                return
            memory.require(
                3 * len(own) ** 2, f"The Hessian of {len(own):,} coefficients", "Use a larger lambda."
            )
            hessian = (model.among(own) + np.diag(ridges[own])) / units[own] / units[own, None]
            descent = _Descent(
                self.restricted(own), hessian, (b * units)[own], ((g + ridges * b) / units)[own], lam
            )
            target = precision * descent.violation() if target is None else target
            noise = (
                ROUNDING * (model.residual_size + np.abs(b) @ model.norms) * (model.norms / units)[own].max()
            )
            change = np.zeros(len(b))
            change[own] = descent.run(max(target, noise)) / units[own] - b[own]
            b += change
            g += model.times(change)
            is_solved = True


class _Descent:
    """Minimizes a quadratic with this Hessian, and this gradient at `start`, plus lambda times the norm."""

    def __init__(
        self, norm: ProximalGradient, hessian: Array, start: Array, gradient: Array, lam: float
    ) -> None:
        self._norm, self._hessian, self._lam = norm, hessian, lam
        self._step = 1 / max(hessian.diagonal().max(), _TINY)
        self._rank = 0  # of the proximal map's derivative, when it was last taken
        self._advance(start, gradient)

    def _advance(self, origin: Array, gradient: Array) -> None:
        """One proximal gradient step, whose length is halved until the quadratic allows it."""
        while True:
            self._point = self._norm.prox(origin - self._step * gradient, self._step * self._lam)
            move = self._point - origin
            bend = self._hessian @ move
            if not self._step * (move @ bend) > (1 + _ROUGH) * (move @ move):
                break
            self._step /= 2
        self._gradient, self._slope = gradient + bend, bend - move / self._step  # a subgradient of the whole

    def violation(self) -> float:
        free = np.abs(self._slope[self._norm.is_unpenalized])
        return max(self._norm.dual_norm(self._slope), float(free.max(initial=0)))

    def run(self, target: float) -> Array:
        before, momentum, patience = (self._point, self._gradient), 0, _STEPS_PER_CHECK
        for _ in range(_MOST_CHECKS):
            checkpoint()
            if not self.violation() > target:
                break
            size, patience = int(np.count_nonzero(self._point)), patience - 1
            if patience <= 0 and 0 < size <= _MOST_NEWTON:
                for _ in range(size):  # a gradient step in between would leave the kink just reached
                    if not self._newton_step():
                        break
                self._advance(self._point, self._gradient)
                before, momentum = (self._point, self._gradient), 0
                patience = 1 + size // _STEPS_PER_CHECK  # steps for as long as that took
                continue
            for _ in range(_STEPS_PER_CHECK):
                now, share = (self._point, self._gradient), momentum / (momentum + 3)
                origin, gradient = (new + share * (new - old) for new, old in zip(now, before, strict=True))
                self._advance(origin, gradient)
                is_uphill = (origin - self._point) @ (self._point - now[0]) > 0
                before, momentum = now, 0 if is_uphill else momentum + 1
        return self._point

    def _newton_step(self) -> bool:
        """Along the directions in which the norm is smooth; says if it ended on a new kink.

        For a subgradient s at b, the proximal map with any step t takes b + t s to b. Its derivative there
        is 0 across a kink and 1 / (1 + t curvature) elsewhere. With a long step, it also puts a move that
        would cross a kink back on it.
        """
        if not len(own := np.flatnonzero(self._point)):
            return False
        subgradient, size = (self._slope - self._gradient) / self._lam, np.abs(self._point).max()
        step = size / (np.abs(subgradient).max() or 1.0)
        aim, nudge = self._point + step * subgradient, _DIFFERENCE * size
        kept, basis = self._prox_derivative(aim, step, nudge, own)
        curvatures = self._lam * np.where(kept > 1 - _ROUGH, 0, 1 / kept - 1) / step
        system = basis.T @ self._hessian[np.ix_(own, own)] @ basis
        system += np.diag(curvatures + ROUNDING * len(own) / self._step)
        lengths = -np.linalg.solve(system, self._slope[own] @ basis)
        direction, push = np.zeros((2, len(aim)))  # pushing the aim moves the point in the direction
        direction[own], push[own] = basis @ lengths, basis @ (lengths / kept)
        if not direction.any():
            return False

        share, best, least = self._best_share(direction), None, self._cost(self._point)
        trial = share + _PAST_KINK * nudge / np.abs(direction).max()
        while trial < 1:  # going further may reach many kinks at once
            point = self._norm.prox(aim + trial * push, step)
            if not (cost := self._cost(point)) < least:
                break
            best, least, trial = (point, (aim + trial * push - point) / step), cost, 2 * trial
        point, subgradient = best or (self._point + share * direction, subgradient)
        self._gradient = self._gradient + self._hessian @ (point - self._point)
        self._point, self._slope = point, self._gradient + self._lam * subgradient
        return best is not None

    def _prox_derivative(self, aim: Array, step: float, nudge: float, own: Array) -> tuple[Array, Array]:
        """Its eigenvalues above 0 and their vectors, from a few more random probes than it has of them."""
        centre, rng = self._norm.prox(aim, step), np.random.default_rng(0)
        while True:
            count = min(self._rank + 2 * _SPARE_PROBES, len(own))
            probes = np.zeros((count, len(aim)))
            probes[:, own] = np.linalg.qr(rng.normal(size=(len(own), count)))[0].T
            slopes = np.array([self._norm.prox(aim + nudge * probe, step) - centre for probe in probes])
            _, sizes, span = np.linalg.svd(slopes[:, own] / nudge, full_matrices=False)
            span = span[sizes > _ROUGH].T
            if count == len(own) or span.shape[1] + _SPARE_PROBES <= count:
                break
            self._rank = 2 * count
        self._rank = span.shape[1]
        derivative = np.linalg.lstsq(probes[:, own] @ span, slopes[:, own] @ span / nudge)[0]
        kept, basis = np.linalg.eigh((derivative + derivative.T) / 2)
        return kept[kept > _ROUGH], span @ basis[:, kept > _ROUGH]

    def _cost(self, point: Array) -> float:
        """The objective, less the quadratic's value at the present point."""
        move = point - self._point
        return float(move @ (self._gradient + self._hessian @ move / 2)) + self._lam * self._norm.norm(point)

    def _best_share(self, direction: Array) -> float:
        """Along a near dependence the step is huge, and a kink stops it early: hence the log scale."""
        from scipy.optimize import minimize_scalar

        def cost(log_share: float) -> float:
            return self._cost(self._point + np.exp(log_share) * direction)

        best = minimize_scalar(cost, bounds=(np.log(ROUNDING), 0), options={"xatol": _DIFFERENCE})
        return 1.0 if cost(0) <= best.fun + ROUNDING * abs(best.fun) else float(np.exp(best.x))

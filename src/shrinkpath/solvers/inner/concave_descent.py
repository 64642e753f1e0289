"""MCP and SCAD by coordinate descent (Breheny and Huang 2011).

Where it crawls or points uphill, the lasso that touches the penalty takes over (Zou and Li 2008).

The objective is not convex. In place of a duality gap, a point is judged by its stationarity residual: the
largest slope downhill along one coordinate, over that coordinate's norm and the root of twice the objective.
"""

from typing import Self

import numpy as np

from shrinkpath.arrays import Array
from shrinkpath.penalties import Concave
from shrinkpath.solvers.inner.base import MOST_NOISE, ROUNDING, DescentModel, Points, Quadratic
from shrinkpath.solvers.inner.block_descent import BlockDescent, Blocks
from shrinkpath.solvers.inner.elastic_net import ElasticNetSolver

_TANGENT_STEPS, _TANGENT_PRECISION = 3, 0.03  # in one rescue
# Small slopes can hide much on dependent columns, so more is asked of few columns, where sweeps cost little.
_FEW_COLUMNS, _STRICT, _LENIENT = 100, 1e-5, 0.03


class ConcaveDescent(BlockDescent):
    is_convex = False
    most_rescues = 12
    ties_outputs = False

    def __init__(self, net: ElasticNetSolver, penalty: Concave, diagonal: Array | None) -> None:
        """`net` is the lasso with the same slope at zero. `diagonal` is the Hessian's, if that is constant.

        Then each coefficient takes its best value given the others, even if a hill lies between.
        """
        super().__init__(net)
        self._penalty, self._diagonal = penalty, diagonal

    def restricted(self, coordinates: Array) -> Self:
        diagonal = None if self._diagonal is None else self._diagonal[coordinates]
        return type(self)(self.net.restricted(coordinates), self._penalty, diagonal)

    def entry(self, gradients: Array) -> Array:
        entry = self.net.entry(gradients)
        if self._diagonal is not None:  # a leap gains g^2 / (2 h), and costs the penalty's whole height
            entry /= np.sqrt(np.clip(self._diagonal * sum(self._penalty.shape), 1e-300, 1))
        return entry

    @property
    def gradient_per_lambda(self) -> float:
        return self.net.gradient_per_lambda

    def values(self, coefs: Array, lambdas: Array) -> Array:
        return np.asarray(
            self._penalty.charges(np.abs(coefs), np.outer(lambdas, self.net.terms[0])).sum(axis=1)
        )

    def _slopes(self, coefs: Array, lambdas: Array | float) -> Array:
        return self._penalty.slopes(np.abs(coefs), np.multiply.outer(lambdas, self.net.terms[0]))

    def certify(self, model: Quadratic, points: Points, lambdas: Array) -> tuple[Array, Array]:
        b, (lower, upper) = points.coefs, self.net.terms[2:]
        with np.errstate(all="ignore"):  # a trial step may have overflowed
            objectives, slopes = points.losses + self.values(b, lambdas), self._slopes(b, lambdas)
            pulls = points.gradients + slopes * np.sign(b)
            excess = (np.abs(pulls) - slopes * (b == 0)) * (b != np.where(pulls < 0, upper, lower))
            noise = np.minimum(
                model.residual_size + np.abs(b) @ model.norms, MOST_NOISE * model.residual_size
            )
            worst = ((excess - 2 * ROUNDING * slopes) / model.norms).max(axis=1, initial=0) - ROUNDING * noise
            gaps = np.maximum(worst, 0) * np.sqrt(np.abs(objectives) / 2)
            # Separated rows run away where the penalty is level, and leave next to nothing to gain.
            gaps = np.minimum(gaps, np.abs(points.losses) + np.vecdot(slopes, np.abs(b)))
        is_finite = np.isfinite(objectives + gaps)
        return np.where(is_finite, objectives, np.inf), np.where(is_finite, gaps, np.inf)

    def minimize(
        self, model: Quadratic, coefs: Array, gradients: Array, lambdas: Array, precision: Array, chain: bool
    ) -> tuple[Array, Array]:
        # Flat directions hold no penalty to steady them, so rough steps would crawl.
        precision = precision if model.is_exact else precision**2 / 10
        trials, expected = super().minimize(model, coefs, gradients, lambdas, precision, chain)
        if model.is_exact:
            return trials, expected
        # A step that proves too long is shortened, so it has to set out downhill.
        steps = trials - coefs
        outward = np.where(coefs == 0, np.abs(steps), steps * np.sign(coefs))
        for row in np.flatnonzero(
            (gradients * steps + self._slopes(coefs, lambdas) * outward).sum(axis=1) > 0
        ):
            trials[row], expected[row] = self._tangent_step(model, coefs[row], gradients[row], lambdas[row])
        return trials, expected

    def _tangent_step(
        self, model: Quadratic, coefs: Array, gradients: Array, lam: float
    ) -> tuple[Array, Array]:
        """Minimize with the lasso that touches the penalty at this point, and lies above it elsewhere."""
        tangent = ElasticNetSolver(np.vstack([self._slopes(coefs, lam), self.net.terms[1:]]))
        new = tangent.minimize(
            model, coefs[None], gradients[None], np.ones(1), np.full(1, _TANGENT_PRECISION), chain=False
        )
        return new[0][0], new[1][0]

    def _rescue(
        self, model: Quadratic, curvature: DescentModel, coefs: Array, gradients: Array, lam: float
    ) -> None:
        for _ in range(_TANGENT_STEPS):
            coefs[:], gradients[:] = self._tangent_step(model, coefs, gradients, lam)

    def _violation_scale(self, model: Quadratic, lambdas: Array) -> float:
        return model.residual_size * (
            _STRICT if model.is_exact and len(model.norms) <= _FEW_COLUMNS else _LENIENT
        )

    def _blocks(self, curvature: DescentModel) -> Blocks:
        norms = curvature.norms
        weights, ridges, lower, upper = self.net.terms[:, : len(norms)]
        members = np.flatnonzero(lower < upper)
        terms = np.array([np.ones(len(norms)), ridges, norms, weights, lower, upper, norms**2])
        shape = np.array([*self._penalty.shape, self._diagonal is not None])
        edges = np.arange(len(members) + 1)
        return Blocks(members, edges, terms.take(members, axis=1), np.empty((0, 8)), 0 * edges, shape)

"""MCP and SCAD: penalties that begin as the lasso's, and level off so that large coefficients are not shrunk.

With t = lam v_j, the slope in |b_j| is t up to `knee * t`, and falls in a straight line to 0 at
`concavity * t`. MCP's knee is 0 and SCAD's is 1.

The objective is not convex. In place of a duality gap, a point is judged by its stationarity residual: the
largest slope downhill along one coordinate, over that coordinate's norm and the root of twice the objective.
"""

from typing import Self

import numpy as np

from shrinkpath.arrays import Array
from shrinkpath.penalties.descent import Blocks, DescentPenalty
from shrinkpath.penalties.elastic_net import ElasticNet
from shrinkpath.penalties.penalty import ROUNDING, Curvature, Points, Quadratic

KNEES = {"mcp": 0.0, "scad": 1.0}


class Concave(DescentPenalty):
    is_convex = False
    most_rescues = 12

    def __init__(self, net: ElasticNet, concavity: float, knee: float, bends: Array | None) -> None:
        """`net` is the lasso with the same slope at zero. `bends` is the Hessian's diagonal, if constant.

        Then each coefficient takes its best value given the others, even if a hill lies between.
        """
        super().__init__(net)
        self.concavity, self.knee, self._bends = concavity, knee, bends

    def restricted(self, coordinates: Array) -> Self:
        bends = None if self._bends is None else self._bends[coordinates]
        return type(self)(self.net.restricted(coordinates), self.concavity, self.knee, bends)

    def entry(self, gradients: Array) -> Array:
        entry = self.net.entry(gradients)
        if self._bends is not None:  # a leap gains g^2 / (2 bend), and costs the penalty's whole height
            entry /= np.sqrt(np.clip(self._bends * (self.concavity + self.knee), 1e-300, 1))
        return entry

    @property
    def gradient_per_lambda(self) -> float:
        return self.net.gradient_per_lambda

    def values(self, coefs: Array, lambdas: Array) -> Array:
        start, sizes, span = np.outer(lambdas, self.net.terms[0]), np.abs(coefs), self.concavity - self.knee
        straight = np.minimum(sizes, self.knee * start)
        bent = np.minimum(sizes - straight, span * start)
        return np.asarray((start * (straight + bent) - bent**2 / (2 * span)).sum(axis=1))

    def _slopes(self, coefs: Array, lambdas: Array | float) -> Array:
        start = np.multiply.outer(lambdas, self.net.terms[0])
        return np.asarray(
            np.clip((self.concavity * start - np.abs(coefs)) / (self.concavity - self.knee), 0, start)
        )

    def certify(self, model: Quadratic, points: Points, lambdas: Array) -> tuple[Array, Array]:
        b, (lower, upper) = points.coefs, self.net.terms[2:]
        with np.errstate(all="ignore"):  # a trial step may have overflowed
            objectives, slopes = points.losses + self.values(b, lambdas), self._slopes(b, lambdas)
            pulls = points.gradients + slopes * np.sign(b)
            excess = (np.abs(pulls) - slopes * (b == 0)) * (b != np.where(pulls < 0, upper, lower))
            noise = np.minimum(model.residual_size + np.abs(b) @ model.norms, 1e8 * model.residual_size)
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
        tangent = ElasticNet(np.vstack([self._slopes(coefs, lam), self.net.terms[1:]]))
        new = tangent.minimize(model, coefs[None], gradients[None], np.ones(1), np.full(1, 0.03), chain=False)
        return new[0][0], new[1][0]

    def _rescue(
        self, model: Quadratic, curvature: Curvature, coefs: Array, gradients: Array, lam: float
    ) -> None:
        for _ in range(3):
            coefs[:], gradients[:] = self._tangent_step(model, coefs, gradients, lam)

    def _violation_scale(self, model: Quadratic, lambdas: Array) -> float:
        # Small slopes can hide much on dependent columns, so more is asked where sweeps cost little.
        return model.residual_size * (1e-5 if model.is_exact and len(model.norms) <= 100 else 0.03)

    def _blocks(self, curvature: Curvature) -> Blocks:
        norms = curvature.norms
        weights, ridges, lower, upper = self.net.terms[:, : len(norms)]
        members = np.flatnonzero(lower < upper)
        terms = np.array([np.ones(len(norms)), ridges, norms, weights, lower, upper, norms**2])
        shape = np.array([self.concavity, self.knee, self._bends is not None])
        return Blocks(
            members, np.arange(len(members) + 1), terms.take(members, axis=1), np.empty((0, 8)), shape
        )

"""Penalties that begin as the lasso's and level off, so that large coefficients are not shrunk.

With a threshold t = lam v_j, the slope in |b_j| is t up to `knee * t`, and falls in a straight line to 0
at `concavity * t`. Lambda thus sets the shape too; `value` and `prox` are for t = 1.
"""

from dataclasses import dataclass, replace
from typing import ClassVar, Self

import numpy as np

from shrinkpath import checks
from shrinkpath.arrays import Array
from shrinkpath.errors import InputError
from shrinkpath.penalties.l1 import L1
from shrinkpath.penalties.penalty import Penalty


@dataclass(frozen=True)
class Concave(Penalty):
    concavity: float | None = None
    curvature: float | None = None  # of the loss; it divides the concavity and the knee

    is_convex = False
    takes_bounds = True
    usual_concavity: ClassVar[float]  # these two are for least squares
    usual_knee: ClassVar[float]

    def __post_init__(self) -> None:
        least = self.usual_knee + 1  # up to here, least squares has several minima in one coefficient
        if self.concavity is not None and checks.number(self.concavity, "concavity", least) == least:
            raise InputError(
                "{concavity} must be above {least:g} for {penalty:{name!r}}.", least=least, name=self.name
            )

    def for_curvature(self, curvature: float) -> Self:
        """The default bends by the same share of any loss's curvature; sharper, it makes the path jump."""
        is_settled = self.concavity is not None or self.curvature is not None
        return self if is_settled else replace(self, curvature=curvature)

    @property
    def shape(self) -> tuple[float, float]:
        """The concavity and the knee that are in force."""
        curvature = self.curvature or 1.0
        return (self.concavity or self.usual_concavity) / curvature, self.usual_knee / curvature

    @property
    def title(self) -> str:
        return f"{self.name.upper()} (concavity {self.shape[0]:.3g})"

    def charges(self, sizes: Array, thresholds: Array | float) -> Array:
        """The penalty on each |b_j|."""
        concavity, knee = self.shape
        straight = np.minimum(sizes, knee * thresholds)
        bent = np.minimum(sizes - straight, (concavity - knee) * thresholds)
        return np.asarray(thresholds * (straight + bent) - bent**2 / (2 * (concavity - knee)))

    def slopes(self, sizes: Array, thresholds: Array | float) -> Array:
        concavity, knee = self.shape
        return np.asarray(np.clip((concavity * thresholds - sizes) / (concavity - knee), 0, thresholds))

    def value(self, b: Array) -> float:
        return float(self.charges(np.abs(b), 1.0).sum())

    def prox(self, b: Array, step: float) -> Array:
        """Firm thresholding, for a step under concavity - knee."""
        (concavity, knee), sizes = self.shape, np.abs(b)
        bent = (sizes * (concavity - knee) - concavity * step) / (concavity - knee - step)
        return np.asarray(np.sign(b) * np.clip(bent, np.maximum(sizes - step, 0), sizes))

    def dual_norm(self, g: Array) -> float:
        return L1().dual_norm(g)


@dataclass(frozen=True)
class MCP(Concave):
    """The minimax concave penalty (Zhang 2010)."""

    name = "mcp"
    usual_concavity, usual_knee = 3.0, 0.0


@dataclass(frozen=True)
class SCAD(Concave):
    """The smoothly clipped absolute deviation (Fan and Li 2001)."""

    name = "scad"
    usual_concavity, usual_knee = 3.7, 1.0

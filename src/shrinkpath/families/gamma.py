"""Gamma regression with the log link: loss y / mu - log(y / mu) - 1."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from shrinkpath import checks
from shrinkpath.arrays import Array
from shrinkpath.families.family import LogLinkFamily, LossTerms, Target


@dataclass(frozen=True)
class Gamma(LogLinkFamily):
    name = "gamma"

    def encode(self, y: Any) -> tuple[Array, None]:
        y = super().encode(y)[0]
        why = "The gamma family takes positive values only; {Tweedie:1.5} also takes zeros."
        checks.refuse(y <= 0, y, "y", why)
        return y, None

    def target(self, y: Array, weights: Array, strata: Array | None = None) -> Target:
        return Target(np.log(y), weights)

    def evaluate(self, eta: Array, target: Target) -> LossTerms:
        log_ratio = np.subtract(target.y, eta, out=eta)
        excess = np.expm1(log_ratio)
        return LossTerms((excess - log_ratio)[:, 0] @ target.weights, excess * -target.weights)

    def curvature(self, eta: Array, target: Target) -> Array:
        curvature: Array = target.weights * np.exp(target.y - eta)
        return curvature

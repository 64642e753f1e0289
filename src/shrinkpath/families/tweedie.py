"""Tweedie regression with the log link, for amounts that are often exactly zero."""

from dataclasses import dataclass

import numpy as np

from shrinkpath import checks
from shrinkpath.arrays import Array
from shrinkpath.families.family import CountFamily, LossTerms, Target


@dataclass(frozen=True)
class Tweedie(CountFamily):
    """The family whose variance is `mean ** power`, from 1 (Poisson) to 2 (gamma), where it is convex.

    With a = 2 - power, b = 1 - power and d = log(mu / y), the loss is
    y^a (expm1(a d) / a - expm1(b d) / b), and mu^a / a where y is 0.
    """

    power: float = 1.5
    name = "tweedie"

    def __post_init__(self) -> None:
        object.__setattr__(self, "power", checks.number(self.power, "Tweedie's power", 1, 2))

    def _terms(self, eta: Array, y: Array) -> tuple[Array, Array, Array]:
        """y^a, and mu^a and y mu^b as its multiples less 1; a zero y stands in as 1 in the first."""
        positive = y > 0
        base = np.where(positive, y, 1.0)
        distance = eta - np.log(base)
        rising = np.expm1((2 - self.power) * distance)
        falling = np.expm1((1 - self.power) * distance * positive)
        if not positive.all():
            rising[..., ~positive] = np.exp((2 - self.power) * eta[..., ~positive])
        return base ** (2 - self.power), rising, falling

    def evaluate(self, eta: Array, target: Target) -> LossTerms:
        size, rising, falling = self._terms(eta, target.y)
        weights = target.weights * size
        loss = rising[:, 0] @ weights / (2 - self.power) - falling[:, 0] @ weights / (1 - self.power)
        return LossTerms(loss, (rising - falling) * weights)

    def curvature(self, eta: Array, target: Target) -> Array:
        a, b = 2 - self.power, 1 - self.power
        curvature: Array = target.weights * (a * np.exp(a * eta) - b * target.y * np.exp(b * eta))
        return curvature

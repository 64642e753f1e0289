"""Huber's (1964) robust regression: r^2 / 2 for a residual r up to `delta`, and a straight line beyond."""

from dataclasses import dataclass

import numpy as np

from shrinkpath import checks
from shrinkpath.arrays import Array
from shrinkpath.families.family import Family

# The straight part has no curvature. A share of its bound delta / |r| keeps the Hessian regular.
_BOUND_KEPT = 0.02


@dataclass(frozen=True)
class Huber(Family):
    """For `family=`. `delta` is in the units of y; 1.345 standard deviations of the noise is usual."""

    delta: float

    name = "huber"
    eta_words = "the prediction"

    def __post_init__(self) -> None:
        object.__setattr__(self, "delta", checks.number(self.delta, "Huber's delta", 1e-300))

    def loss(self, y: Array, eta: Array) -> Array:
        sizes = np.abs(eta - y)
        inner = np.minimum(sizes, self.delta)
        return np.asarray(inner * (sizes - inner / 2))

    def derivatives(self, y: Array, eta: Array) -> tuple[Array, Array]:
        sizes = np.abs(eta - y)
        second = np.where(sizes <= self.delta, 1.0, _BOUND_KEPT * self.delta / np.maximum(sizes, self.delta))
        return np.clip(eta - y, -self.delta, self.delta), second

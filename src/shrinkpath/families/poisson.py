"""Poisson regression with the log link: loss mu - y - y log(mu / y)."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from shrinkpath.arrays import Array
from shrinkpath.families.family import CountFamily


class _Target(NamedTuple):
    y: Array
    weights: Array
    log_y: Array


@dataclass(frozen=True)
class Poisson(CountFamily):
    name = "poisson"

    def target(self, y: Array, weights: Array, strata: Array | None = None) -> _Target:
        return _Target(y, weights, np.log(np.where(y > 0, y, 1)))

    def evaluate(self, eta: Array, target: _Target) -> tuple[Array, Array]:
        gradient = np.exp(eta)
        gradient -= target.y
        eta -= target.log_y  # row by row, so that large counts do not cancel in the sum
        loss = gradient[:, 0] @ target.weights - eta[:, 0] @ (target.weights * target.y)
        gradient *= target.weights
        return loss, gradient

    def pearson(self, losses: Array, gradient: Array, target: _Target) -> Array:
        rates = gradient[:, 0] + (target.weights * target.y + 1e-300)
        return np.asarray(
            np.vecdot(np.abs(np.divide(gradient[:, 0], rates, out=rates), out=rates), np.abs(gradient[:, 0]))
        )

    def curvature(self, eta: Array, target: _Target) -> Array:
        curvature: Array = target.weights * np.exp(eta)
        return curvature

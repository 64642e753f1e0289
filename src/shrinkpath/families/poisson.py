"""Poisson regression with the log link: loss mu - y - y log(mu / y)."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from shrinkpath.arrays import Array
from shrinkpath.families.family import CountFamily, LossTerms


class _Target(NamedTuple):
    y: Array
    weights: Array
    log_y: Array


@dataclass(frozen=True)
class Poisson(CountFamily):
    name = "poisson"
    has_dispersion = False
    ratio_words = "rate ratio"

    def target(self, y: Array, weights: Array, strata: Array | None = None) -> _Target:
        return _Target(y, weights, np.log(np.where(y > 0, y, 1)))

    def evaluate(self, eta: Array, target: _Target) -> LossTerms:
        rates = np.exp(eta)
        eta -= target.log_y  # row by row, so that large counts do not cancel in the sum
        pull = eta[:, 0] @ (target.weights * target.y)
        gradient = np.subtract(rates, target.y, out=eta)
        loss = gradient[:, 0] @ target.weights - pull
        rates += 1e-300
        np.divide(gradient, rates, out=rates)
        gradient *= target.weights
        return LossTerms(loss, gradient, np.vecdot(gradient[:, 0], rates[:, 0]))

    def curvature(self, eta: Array, target: _Target) -> Array:
        curvature: Array = target.weights * np.exp(eta)
        return curvature

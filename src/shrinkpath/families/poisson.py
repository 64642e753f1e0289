"""Poisson regression with the log link: loss mu - y - y log(mu / y)."""

from dataclasses import dataclass

import numpy as np

from shrinkpath import kernels
from shrinkpath.arrays import Array
from shrinkpath.families.family import CompiledLoss, CountFamily


@dataclass(frozen=True)
class Poisson(CountFamily):
    name = "poisson"
    is_compiled = True
    has_dispersion = False
    ratio_words = "rate ratio"

    def target(self, y: Array, weights: Array, strata: Array | None = None) -> CompiledLoss:
        return CompiledLoss(kernels.losses.poisson, np.array([weights, y, np.log(np.where(y > 0, y, 1))]))

    def curvature(self, eta: Array, target: CompiledLoss) -> Array:
        curvature: Array = target.table[0] * np.exp(eta)
        return curvature

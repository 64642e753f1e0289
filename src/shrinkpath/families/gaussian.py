"""Least squares: loss (y - eta)^2 / 2, summed over the targets if there are several."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from shrinkpath import checks, kernels
from shrinkpath.arrays import Array
from shrinkpath.families.family import CompiledLoss, Family, LossTerms, Target


@dataclass(frozen=True)
class Gaussian(Family):
    name = "gaussian"
    is_compiled = True
    is_least_squares = is_likelihood = True
    title = "linear"
    eta_words = "the prediction"

    def encode(self, y: Any) -> tuple[Array, None]:
        y = checks.finite_floats(y, "y")
        return (y if y.ndim == 2 and y.shape[1] > 1 else checks.one_per_row(y, "y")), None

    def compiled(self, target: Target) -> CompiledLoss:
        return CompiledLoss(kernels.losses.gaussian, np.vstack([target.weights, target.y]))

    def evaluate(self, eta: Array, target: Target) -> LossTerms:
        """Without the kernel, so that a ridge fit need not load the compiler."""
        eta -= target.y
        gradient = eta * target.weights
        losses = np.einsum("lkn,lkn->l", eta, gradient) / 2
        return LossTerms(losses, gradient, losses.copy())

    def curvature(self, eta: Array, target: Target) -> Array:
        return np.broadcast_to(target.weights, eta.shape)

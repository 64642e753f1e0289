"""Multinomial regression with one linear predictor per class: loss log(sum exp(eta)) - eta[y]."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from shrinkpath import checks
from shrinkpath.arrays import Array
from shrinkpath.design import Matrix
from shrinkpath.families.family import ClassFamily, Target

_MOST_CLASSES = 1000


@dataclass(frozen=True)
class Multinomial(ClassFamily):
    name = "multinomial"
    is_coupled = True

    def encode(self, y: Any) -> tuple[Array, Array]:
        classes, codes = checks.labels(y, "y")
        if len(classes) > _MOST_CLASSES:
            raise ValueError(
                f"y has {len(classes)} distinct values, and the limit is {_MOST_CLASSES} classes. "
                'If y is a quantity, use family="gaussian".'
            )
        return np.eye(len(classes))[codes], classes

    def codes(self, y: Array) -> Array:
        return np.asarray(y.argmax(axis=-1))

    classify = codes

    def evaluate(self, eta: Array, target: Target) -> tuple[Array, Array]:
        eta -= eta.max(axis=1, keepdims=True)
        own = np.einsum("lkn,kn->ln", eta, target.y)
        odds = np.exp(eta, out=eta)
        total = odds.sum(axis=1)
        odds /= total[:, None]
        odds -= target.y
        odds *= target.weights
        return (np.log(total) - own) @ target.weights, odds

    def curvature(self, eta: Array, target: Target) -> Array:
        chances = self.mean(eta.T).T
        curvature: Array = target.weights * chances * (1 - chances)
        return curvature

    def hessian(self, eta: Array, target: Target, X: Matrix, columns: Array, outputs: Array) -> Array:
        # Between classes k and l it is -X' diag(w p_k p_l) X, so one product gives all those blocks.
        chances = self.mean(eta.T).T
        picked = np.ascontiguousarray(X.toarray().T)[columns]
        scaled = picked * (chances * np.sqrt(target.weights))[outputs]
        hessian: Array = -(scaled @ scaled.T)
        for output, root in enumerate(np.sqrt(self.curvature(eta, target))):
            own = np.flatnonzero(outputs == output)
            scaled = picked[own] * root
            hessian[own[:, None], own] = scaled @ scaled.T
        return hessian

    def link(self, mean: Array) -> Array:
        return np.log(mean)

    def mean(self, eta: Array) -> Array:
        odds = np.exp(eta - eta.max(axis=-1, keepdims=True))
        chances: Array = odds / odds.sum(axis=-1, keepdims=True)
        return chances

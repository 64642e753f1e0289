"""Multinomial regression with one linear predictor per class: loss log(sum exp(eta)) - eta[y]."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from shrinkpath import checks, kernels
from shrinkpath.arrays import Array
from shrinkpath.data import Matrix
from shrinkpath.data.multiply import line_products
from shrinkpath.errors import InputError
from shrinkpath.families.family import ClassFamily, CompiledLoss

_MOST_CLASSES = 1000
_LEAST_ROOT = 1e-10  # of the largest; smaller ones would give subnormal products in float32, which are slow


def _variances(chances: Array) -> Array:
    """p (1 - p) for chances (K, n). Near 1, the sum of the others has the digits that 1 - p has lost."""
    is_most = chances > 0.5
    return np.asarray(chances * np.where(is_most, (chances * ~is_most).sum(axis=0), 1 - chances))


@dataclass(frozen=True)
class Multinomial(ClassFamily):
    name = "multinomial"
    is_shift_invariant = True
    is_compiled = True
    title = "multinomial logistic"
    eta_words = "a class's log odds against the others"

    def encode(self, y: Any) -> tuple[Array, Array]:
        classes, codes = checks.labels(y, "y")
        if len(classes) > _MOST_CLASSES:
            raise InputError(
                "{y} has {n_classes} distinct values, and the limit is {most} classes.",
                'If {y} is a quantity, use {family:"gaussian"}.',
                argument="y",
                n_classes=len(classes),
                most=_MOST_CLASSES,
            )
        return np.eye(len(classes))[codes], classes

    def codes(self, y: Array) -> Array:
        return np.asarray(y.argmax(axis=-1))

    def classify(self, eta: Array) -> Array:
        return self.codes(eta)

    def target(self, y: Array, weights: Array, strata: Array | None = None) -> CompiledLoss:
        return CompiledLoss(kernels.losses.multinomial, np.array([weights]), self.codes(y))

    def curvature(self, eta: Array, target: CompiledLoss) -> Array:
        return np.asarray(_variances(self.mean(eta.T).T) * target.table)

    def hessian(
        self, eta: Array, target: CompiledLoss, X: Matrix, columns: Array, outputs: Array, dtype: Any
    ) -> Array:
        # Between classes k and l it is -X' diag(w p_k p_l) X, so one product gives all those blocks.
        lines, chances = X.toarray().T.astype(dtype, copy=False), self.mean(eta.T).T
        roots, own_roots = chances * np.sqrt(target.table), np.sqrt(_variances(chances) * target.table)
        roots = np.where(roots > _LEAST_ROOT * roots.max(), roots, 0.0).astype(dtype)
        scaled, blocks = np.empty((len(columns), X.shape[0]), dtype), []
        for output in range(len(eta)):
            own = np.flatnonzero(outputs == output)
            own_lines = lines[columns[own]]
            blocks.append((own, line_products(own_lines, own_roots[output], dtype)))
            scaled[own] = np.multiply(own_lines, roots[output], out=own_lines)
        hessian = -line_products(scaled, None, dtype)
        for own, block in blocks:
            hessian[own[:, None], own] = block
        return hessian

    def link(self, mean: Array) -> Array:
        return np.log(mean)

    def mean(self, eta: Array) -> Array:
        odds = np.exp(eta - eta.max(axis=-1, keepdims=True))
        chances: Array = odds / odds.sum(axis=-1, keepdims=True)
        return chances

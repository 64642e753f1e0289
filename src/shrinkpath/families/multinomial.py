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


@dataclass(frozen=True)
class Multinomial(ClassFamily):
    name = "multinomial"
    is_shift_invariant = True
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
        chances = self.mean(eta.T).T
        small = chances * (chances <= 0.5)
        return np.asarray(target.table[0] * chances * np.where(chances > 0.5, small.sum(axis=0), 1 - chances))

    def hessian(
        self, eta: Array, target: CompiledLoss, X: Matrix, columns: Array, outputs: Array, dtype: Any
    ) -> Array:
        # Between classes k and l it is -X' diag(w p_k p_l) X, so one product gives all those blocks.
        lines = X.toarray().T
        roots = np.ascontiguousarray(self.mean(eta.T).T * np.sqrt(target.table[0]))
        owns = [np.flatnonzero(outputs == output) for output in range(len(eta))]
        scaled = np.empty((len(columns), X.shape[0]), dtype)
        for own, root in zip(owns, roots, strict=True):
            scaled[own] = lines[columns[own]] * np.where(root > 1e-10 * roots.max(), root, 0.0)
        hessian = -line_products(scaled, None, dtype)
        for own, curvature in zip(owns, self.curvature(eta, target), strict=True):
            hessian[own[:, None], own] = line_products(lines[columns[own]], np.sqrt(curvature), dtype)
        return hessian

    def link(self, mean: Array) -> Array:
        return np.log(mean)

    def mean(self, eta: Array) -> Array:
        odds = np.exp(eta - eta.max(axis=-1, keepdims=True))
        chances: Array = odds / odds.sum(axis=-1, keepdims=True)
        return chances

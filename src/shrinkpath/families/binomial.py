"""Logistic regression: loss log(1 + exp(m)), where m is eta for the first class and -eta for the second."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from shrinkpath import checks, kernels
from shrinkpath.arrays import Array
from shrinkpath.errors import InputError
from shrinkpath.families.family import ClassFamily, CompiledLoss


@dataclass(frozen=True)
class Binomial(ClassFamily):
    name = "binomial"
    is_compiled = True
    title = "logistic"
    eta_words = "the log odds"
    ratio_words = "odds ratio"

    def encode(self, y: Any) -> tuple[Array, Array]:
        classes, codes = checks.labels(y, "y")
        if len(classes) > 2:
            raise InputError(
                "{y} has {n_classes} distinct values, and the binomial family takes two classes.",
                'For more classes use {family:"multinomial"}.',
                argument="y",
                n_classes=len(classes),
            )
        return codes.astype(np.float64), classes

    def codes(self, y: Array) -> Array:
        return y.astype(np.intp)

    def classify(self, eta: Array) -> Array:
        return (eta > 0).astype(np.intp)

    def target(self, y: Array, weights: Array, strata: Array | None = None) -> CompiledLoss:
        return CompiledLoss(kernels.losses.binomial, np.array([weights, 1 - 2 * y]))

    def curvature(self, eta: Array, target: CompiledLoss) -> Array:
        odds = np.exp(-np.abs(eta))
        curvature: Array = target.table[0] * odds / (1 + odds) ** 2
        return curvature

    def link(self, mean: Array) -> Array:
        return np.asarray(np.log(mean / (1 - mean)))

    def mean(self, eta: Array) -> Array:
        return np.exp(-np.logaddexp(0, -eta))

"""Logistic regression: loss log(1 + exp(m)), where m is eta for the first class and -eta for the second."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from shrinkpath import checks
from shrinkpath.arrays import Array
from shrinkpath.errors import InputError
from shrinkpath.families.family import ClassFamily, LossTerms

_LARGEST_EXPONENT = 700.0


class _Target(NamedTuple):
    signs: Array
    weights: Array
    signed_weights: Array


@dataclass(frozen=True)
class Binomial(ClassFamily):
    name = "binomial"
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

    def target(self, y: Array, weights: Array, strata: Array | None = None) -> _Target:
        signs = 1 - 2 * y
        return _Target(signs, weights, signs * weights)

    def evaluate(self, eta: Array, target: _Target) -> LossTerms:
        eta *= target.signs
        beyond: Array | float = 0.0
        if eta.max() > _LARGEST_EXPONENT:
            beyond = np.maximum(eta[:, 0] - _LARGEST_EXPONENT, 0) @ target.weights
            np.minimum(eta, _LARGEST_EXPONENT, out=eta)
        odds = np.exp(eta, out=eta)
        scratch = np.log1p(odds)
        loss, pearson = scratch[:, 0] @ target.weights + beyond, odds[:, 0] @ target.weights
        odds /= np.add(odds, 1, out=scratch)
        odds *= target.signed_weights
        return LossTerms(loss, odds, pearson)

    def curvature(self, eta: Array, target: _Target) -> Array:
        odds = np.exp(-np.abs(eta))
        curvature: Array = target.weights * odds / (1 + odds) ** 2
        return curvature

    def link(self, mean: Array) -> Array:
        return np.asarray(np.log(mean / (1 - mean)))

    def mean(self, eta: Array) -> Array:
        return np.exp(-np.logaddexp(0, -eta))

"""The elastic net, lam * sum_j v_j (a |b_j| + (1 - a) b_j^2 / 2), with bounds on each b_j.

The model solves it: a Gram matrix by `kernels.active_set`, and columns by `kernels.coordinate_descent`.
"""

from functools import cached_property
from typing import Self

import numpy as np

from shrinkpath import kernels
from shrinkpath.arrays import Array
from shrinkpath.solvers.inner.base import ROUNDING, InnerSolver, Points, Quadratic


class ElasticNetSolver(InnerSolver):
    def __init__(self, terms: Array) -> None:
        """`terms` has four rows: a v, (1 - a) v, the lower bounds and the upper bounds."""
        self.terms = terms

    @cached_property
    def rest(self) -> Array:  # type: ignore[override]
        return np.asarray(np.minimum(np.maximum(self.terms[2], 0.0), self.terms[3]))

    @cached_property
    def is_unpenalized(self) -> Array:  # type: ignore[override]
        l1, l2, lower, upper = self.terms
        return np.asarray((l1 + l2 == 0) & (lower < upper))

    @cached_property
    def is_forced(self) -> Array:  # type: ignore[override]
        l1, _, lower, upper = self.terms
        return np.asarray(((l1 == 0) & (lower < upper)) | (self.rest != 0))

    def restricted(self, coordinates: Array) -> Self:
        return type(self)(self.terms.take(coordinates, axis=1))

    def pinned(self) -> "ElasticNetSolver":
        """The limit at an infinite lambda: only unpenalized coordinates can move."""
        terms = np.zeros(self.terms.shape)
        terms[2:] = np.where(self.is_unpenalized, self.terms[2:], self.rest)
        return ElasticNetSolver(terms)

    def unbounded_part(self, direction: Array) -> Array:
        """The coordinates of a direction that no bound would ever stop."""
        return np.where(np.isinf(np.where(direction > 0, self.terms[3], self.terms[2])), direction, 0.0)

    @cached_property
    def _rates(self) -> tuple[Array, Array | None]:
        """Lambda per unit of gradient, for moving up and, if that differs, for moving down."""
        l1, l2, lower, upper = self.terms
        rate = 1 / np.where(l1 > 0, l1 + l2 * np.abs(self.rest), np.inf)
        can_rise, can_fall = upper > self.rest, lower < self.rest
        return rate * can_rise, rate * can_fall if (can_rise != can_fall).any() else None

    def entry(self, gradients: Array) -> Array:
        up, down = self._rates
        if down is not None:
            return np.asarray(np.maximum(gradients * -up, gradients * down))
        entry = np.abs(gradients)
        entry *= up
        return entry

    @cached_property
    def gradient_per_lambda(self) -> float:
        return float(self.terms[0].min(where=self.terms[0] > 0, initial=np.inf))

    def values(self, coefs: Array, lambdas: Array) -> Array:
        return np.asarray(lambdas * (np.abs(coefs) @ self.terms[0] + coefs**2 @ self.terms[1] / 2))

    def strengths(self, lambdas: Array) -> Array:
        """What the kernels multiply the l1 and the l2 terms by, for each lambda."""
        strengths = np.empty((len(lambdas), 2))
        strengths[:, 0] = lambdas
        strengths[:, 1] = lambdas if self._has_ridge else 0.0
        return strengths

    @cached_property
    def _has_ridge(self) -> bool:
        return bool(np.count_nonzero(self.terms[1]))

    def minimize(
        self, model: Quadratic, coefs: Array, gradients: Array, lambdas: Array, precision: Array, chain: bool
    ) -> tuple[Array, Array]:
        coefs, gradients, strengths = coefs.copy(), gradients.copy(), self.strengths(lambdas)
        targets = np.zeros((len(lambdas), 2))
        if chain and self.gradient_per_lambda < np.inf:
            targets[:, 0] = precision * lambdas * self.gradient_per_lambda
        else:
            targets[:, 1] = precision
        if chain or model.is_exact or not self._has_ridge:
            model.minimize(coefs, gradients, strengths, self.terms, targets, chain)
            return coefs, gradients
        # The Hessian is approximate anyway, so one ridge term, and one factorization, serves all rows.
        strengths[:, 1] = lambdas[len(lambdas) // 2]
        missing = np.outer(lambdas - strengths[:, 1], self.terms[1])
        gradients += missing * coefs
        model.minimize(coefs, gradients, strengths, self.terms, targets, chain)
        return coefs, gradients - missing * coefs

    def certify(self, model: Quadratic, points: Points, lambdas: Array) -> tuple[Array, Array]:
        result = np.empty((2, len(lambdas)))
        kernels.certificate.elastic_net_gaps(
            points.coefs,
            points.gradients,
            points.losses,
            points.pearson,
            self.strengths(lambdas),
            self.terms,
            model.norms,
            ROUNDING,
            model.residual_size,
            result,
        )
        return result[0], result[1]

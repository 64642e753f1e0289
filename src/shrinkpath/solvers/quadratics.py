"""Second-order models of the loss: as a Gram matrix when that is small, else as the columns."""

from collections.abc import Callable
from functools import partial

import numpy as np

from shrinkpath import kernels
from shrinkpath.arrays import Array
from shrinkpath.design import Matrix
from shrinkpath.penalties.penalty import ROUNDING
from shrinkpath.runtime.threads import checkpoint

_MOST_CALLS_PER_ROW = 2000


def _run(solve: Callable[[int], int], n_rows: int) -> None:
    """Call a kernel, which hands back control every so often, until it has done every row."""
    row = calls = 0
    while row < n_rows:
        checkpoint()
        reached = solve(row)
        calls = calls + 1 if reached == row else 0
        row = reached
        if calls > _MOST_CALLS_PER_ROW:
            return  # the duality gap will show that the remaining rows are not solved


class GramQuadratic:
    """Holds the Hessian, and keeps the factor of its active part from one solve to the next."""

    gave_up = False

    def __init__(self, hessian: Array, residual_size: float, is_exact: bool, blur: float = 0.0) -> None:
        """`blur` is the Hessian's relative error, if it was computed in less than full precision."""
        self._blur = blur
        if blur:  # rounding must not make it indefinite
            np.einsum("ii->i", hessian)[:] *= 1 + blur / 4
        self.hessian, self.residual_size, self.is_exact = hessian, residual_size, is_exact
        self.norms = np.sqrt(np.maximum(hessian.diagonal(), 1e-290))
        m = len(hessian)
        # An odd number of cache lines per row keeps a column's entries out of each other's cache sets.
        self._factor = np.empty((m, m // 16 * 16 + 24)), np.empty(m, np.int64), np.zeros(2)

    def minimize(
        self, coefs: Array, gradients: Array, strengths: Array, terms: Array, targets: Array, chain: bool
    ) -> None:
        problem = (
            coefs,
            gradients,
            strengths,
            terms,
            self.norms,
            ROUNDING,
            self.residual_size,
            self._blur,
            chain,
        )
        _run(partial(kernels.active_set.solve, self.hessian, *self._factor, *problem), len(coefs))


class ColumnQuadratic:
    """The model X' diag(curvature) X, never formed.

    With `centred`, each column loses its mean under the curvature. That solves for an intercept
    exactly (the last column, if `has_intercept`) while sparse columns stay sparse.
    """

    def __init__(
        self,
        X: Matrix,
        curvature: Array,
        centred: bool,
        has_intercept: bool,
        residual_size: float,
        is_exact: bool,
    ) -> None:
        self.residual_size, self.is_exact = residual_size, is_exact
        self.gave_up = False
        self._n, self._has_intercept = X.shape[0], has_intercept
        self._total = max(float(curvature.sum()), 1e-290)
        self._columns, shift = X.packed(np.sqrt(curvature))
        sums, squares = X.raw_moments(curvature)
        stored_means = sums / self._total * centred
        self._means = stored_means - shift
        diagonal = np.maximum(squares - sums * stored_means, 1e-12 * squares + 1e-290)
        self.norms = np.sqrt(diagonal + self._total * self._means**2)
        m = X.shape[1] - has_intercept
        self._rank_one, self._diagonal = stored_means[:m] * np.sqrt(self._total), diagonal[:m]
        self._order = np.argsort(
            np.diff(self._columns.starts)[:m], kind="stable"
        )  # like lengths branch alike

    def minimize(
        self, coefs: Array, gradients: Array, strengths: Array, terms: Array, targets: Array, chain: bool
    ) -> None:
        if self._has_intercept:
            mean_before = coefs @ self._means - gradients[:, -1] / self._total
            gradients -= np.outer(gradients[:, -1], self._means)
        # Sweeps get about the time that factoring the Hessian would take.
        patience = np.array(
            [max(200, min(len(self._order) ** 3 // (30 * len(self._columns.values) + 1), 5000))]
        )
        model = *self._columns, self._rank_one, self._diagonal, self._order, self._n, patience
        problem = coefs, gradients, strengths, terms, targets.copy(), chain
        _run(partial(kernels.coordinate_descent.solve, *model, *problem), len(coefs))
        self.gave_up |= not patience[0]
        if self._has_intercept:
            coefs[:, -1] += mean_before - coefs @ self._means


class SeparateQuadratics:
    """One model per output, which ignores how the outputs act on each other."""

    def __init__(self, models: list[ColumnQuadratic], outputs: Array) -> None:
        self.residual_size, self.is_exact = models[0].residual_size, models[0].is_exact
        self.gave_up = False
        self._parts = [(model, np.flatnonzero(outputs == output)) for output, model in enumerate(models)]
        self.norms = np.empty(len(outputs))
        for model, own in self._parts:
            self.norms[own] = model.norms

    def minimize(
        self, coefs: Array, gradients: Array, strengths: Array, terms: Array, targets: Array, chain: bool
    ) -> None:
        for model, own in self._parts:
            own_coefs, own_gradients = coefs.take(own, axis=1), gradients.take(own, axis=1)
            model.minimize(own_coefs, own_gradients, strengths, terms.take(own, axis=1), targets, chain)
            coefs[:, own], gradients[:, own] = own_coefs, own_gradients
            self.gave_up |= model.gave_up

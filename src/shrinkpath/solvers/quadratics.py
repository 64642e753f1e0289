"""Second-order models of the loss: as a Gram matrix when that is small, else as the columns."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property, partial

import numpy as np

from shrinkpath import kernels
from shrinkpath.arrays import Array
from shrinkpath.data import Matrix
from shrinkpath.data.matrix import Columns
from shrinkpath.runtime.threads import checkpoint, chunks, thread_map
from shrinkpath.solvers.inner.base import MOST_CALLS_PER_ROW, ROUNDING, Descent, DescentModel, Quadratic

_LEAST_PATIENCE, _MOST_PATIENCE = 200, 5000  # sweeps over the columns
_SWEEP_COST = 30  # of one stored value, in the multiplications of a factorization
_SAME_MARK, _SAME_PULL = 1e-11, 1e-9  # relative differences that rounding alone makes between duplicates


def _run(solve: Callable[[int], int], n_rows: int) -> None:
    """Call a kernel, which hands back control every so often, until it has done every row."""
    row = calls = 0
    while row < n_rows:
        checkpoint()
        reached = solve(row)
        calls = calls + 1 if reached == row else 0
        row = reached
        if calls > MOST_CALLS_PER_ROW:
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

    def times(self, step: Array) -> Array:
        return np.asarray(self.hessian @ step)

    def among(self, coordinates: Array) -> Array:
        return np.asarray(self.hessian[np.ix_(coordinates, coordinates)])

    @cached_property
    def _curvature(self) -> DescentModel:
        m = len(self.hessian)
        columns = Columns(np.arange(m + 1, dtype=np.uint64) * m, np.empty(0, np.uint32), self.hessian.ravel())
        patience = (1_000_000 + m**3) // (
            m * m + 2000
        )  # a factorization over a sweep, each with its overhead
        return DescentModel(columns, np.zeros(m), m, True, self.norms, patience, [])

    def descend(self, solve: Descent, coefs: Array, gradients: Array, n_outputs: int = 1) -> None:
        solve(self._curvature._replace(n_outputs=n_outputs), None, coefs, gradients)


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
        self._X, self._roots = X, np.sqrt(curvature)
        self._stored: Columns | None
        self._stored, shift = X.packed(self._roots) if X.is_sparse else (None, 0.0)
        sums, squares = X.raw_moments(curvature)
        stored_means = sums / self._total * centred
        self._means = stored_means - shift
        diagonal = np.maximum(squares - sums * stored_means, 1e-12 * squares + 1e-290)
        self.norms = np.sqrt(diagonal + self._total * self._means**2)
        m = X.shape[1] - has_intercept
        self._rank_one, self._diagonal = stored_means[:m] * np.sqrt(self._total), diagonal[:m]
        self._squares = squares[:m]
        # Sweeps get about the time that factoring the Hessian would take.
        self._patience = max(_LEAST_PATIENCE, min(m**3 // (_SWEEP_COST * X.n_stored + 1), _MOST_PATIENCE))

    @cached_property
    def _columns(self) -> Columns:
        return self._stored or self._X.packed(self._roots)[0]

    @cached_property
    def _by_length(self) -> tuple[Array, Columns]:
        """Sparse columns of like lengths branch alike, so they are laid out in that order."""
        order = np.argsort(np.diff(self._columns.starts)[: len(self._diagonal)], kind="stable")
        return order, self._columns.take(order) if self._X.is_sparse else self._columns

    @cached_property
    def _twins(self) -> tuple[Array, Array]:
        """The columns that equal an earlier one up to sign, and for each the first that it equals."""
        marks = np.abs(self._X.correlate(np.sin(np.arange(self._n) ** 1.5)[None])[0, : len(self._diagonal)])
        order = marks.argsort()
        is_new = np.diff(marks[order], prepend=-1) > _SAME_MARK * marks[order]
        first = np.minimum.reduceat(order, np.flatnonzero(is_new))[is_new.cumsum() - 1]
        return order[order != first], first[order != first]

    def _without_spares(self, coefs: Array, gradients: Array, terms: Array) -> Array:
        """Terms that pin idle duplicates at zero. Sweeps would share a lasso coefficient out among them."""
        twins, first = self._twins
        own, pull = terms.take(twins, axis=1), np.abs(gradients[0])
        is_spare = np.abs(pull[twins] - pull[first]) <= _SAME_PULL * pull[first]
        is_spare &= (own == terms.take(first, axis=1)).all(axis=0) & ~coefs.take(twins, axis=1).any(axis=0)
        terms = terms.copy()
        terms[2:, twins[is_spare & (own[1] == 0) & np.isinf(own[2]) & np.isinf(own[3])]] = 0.0
        return terms

    def minimize(
        self, coefs: Array, gradients: Array, strengths: Array, terms: Array, targets: Array, chain: bool
    ) -> None:
        terms = self._without_spares(coefs, gradients, terms)
        (order, columns), patience = self._by_length, np.array([self._patience])
        model = *columns, self._rank_one[order], self._diagonal[order], self._n, patience
        with self._without_intercept(coefs, gradients, 1):
            b, g, terms = (table.take(order, axis=1) for table in (coefs, gradients, terms))
            problem = b, g, strengths, terms, targets.copy(), chain
            _run(partial(kernels.coordinate_descent.solve, *model, *problem), len(coefs))
            for line, new in zip((*coefs, *gradients), (*b, *g), strict=True):
                line[order] = new
        self.gave_up |= not patience[0]

    def times(self, step: Array) -> Array:
        return np.asarray(self._X.correlate(self._X.times(step[None]) * self._roots**2)[0])

    def among(self, coordinates: Array) -> Array:
        return self._X.only(coordinates).gram(self._roots**2)

    @cached_property
    def _curvature(self) -> DescentModel:
        norms, squares = np.sqrt(self._diagonal), self._squares
        # float32 needs sizes well within its range, and means that do not dwarf the spread.
        is_tame = (squares == 0) | ((norms > 1e-6) & (norms < 1e6) & (squares < 10 * self._diagonal))
        if not self._X.is_sparse and is_tame.all() and 1e-9 < self.residual_size < 1e9:
            columns, n = _in_single_precision(self._X.toarray().T, self._roots)
        else:
            columns, n = self._columns, self._n
        return DescentModel(columns, self._rank_one, n, False, norms, 2 * self._patience, [])

    def descend(self, solve: Descent, coefs: Array, gradients: Array, n_outputs: int = 1) -> None:
        with self._without_intercept(coefs, gradients, n_outputs):
            self.gave_up |= not solve(self._curvature._replace(n_outputs=n_outputs), None, coefs, gradients)

    @contextmanager
    def _without_intercept(self, coefs: Array, gradients: Array, n_outputs: int) -> Iterator[None]:
        """Take the intercept out of the gradients, and afterwards give it its best value."""
        if not self._has_intercept:
            yield
            return
        b, g = (table.reshape(len(table), -1, n_outputs) for table in (coefs, gradients))
        mean_before = self._means @ b - g[:, -1] / self._total
        g -= g[:, -1:] * self._means[:, None]
        yield
        b[:, -1] += mean_before - self._means @ b


def _in_single_precision(lines: Array, scale: Array) -> tuple[Columns, int]:
    """`lines * scale`, and their length once zeros have padded them to whole, aligned vectors."""
    m, n = len(lines), -(-len(scale) // 64) * 64
    buffer = np.empty(m * n + 16, np.float32)
    values = buffer[-buffer.ctypes.data % 64 // 4 :][: m * n]
    table = values.reshape(m, n)
    table[:, len(scale) :] = 0
    scale = np.where(scale > 1e-10 * scale.max(), scale, 0.0)  # subnormal products would be slow
    thread_map(
        lambda part: np.multiply(lines[part], scale, out=table[part, : len(scale)]), chunks(m, 2**19 // n + 1)
    )
    return Columns(np.arange(m + 1, dtype=np.uint64) * n, np.empty(0, np.uint32), values), n


class SeparateQuadratics:
    """One model per output, which ignores how the outputs act on each other."""

    def __init__(self, models: list[GramQuadratic | ColumnQuadratic], outputs: Array) -> None:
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

    def times(self, step: Array) -> Array:
        product = np.empty(len(step))
        for model, own in self._parts:
            product[own] = model.times(step[own])
        return product

    def among(self, coordinates: Array) -> Array:
        hessian = np.zeros((len(coordinates), len(coordinates)))
        for model, own in self._parts:
            _, places, inner = np.intersect1d(coordinates, own, return_indices=True)
            if len(places):
                hessian[np.ix_(places, places)] = model.among(inner)
        return hessian

    def descend(self, solve: Descent, coefs: Array, gradients: Array) -> None:
        for model, own in self._parts:
            own_coefs, own_gradients = coefs.take(own, axis=1), gradients.take(own, axis=1)
            model.descend(partial(_on_coordinates, solve, own), own_coefs, own_gradients)
            coefs[:, own], gradients[:, own] = own_coefs, own_gradients
            self.gave_up |= model.gave_up


def _on_coordinates(
    solve: Descent, own: Array, curvature: DescentModel, _: Array | None, *point: Array
) -> bool:
    return solve(curvature, own, *point)


class SharedQuadratic(SeparateQuadratics):
    """The same model of the columns for each output, so that a penalty may tie the outputs together."""

    def __init__(self, model: GramQuadratic | ColumnQuadratic, n_outputs: int) -> None:
        super().__init__([model] * n_outputs, np.tile(np.arange(n_outputs), len(model.norms)))

    def descend(self, solve: Descent, coefs: Array, gradients: Array) -> None:
        model = self._parts[0][0]
        model.descend(solve, coefs, gradients, len(self._parts))
        self.gave_up |= model.gave_up


def for_each_output(model: GramQuadratic | ColumnQuadratic, n_outputs: int) -> Quadratic:
    return model if n_outputs == 1 else SharedQuadratic(model, n_outputs)

"""Second-order models of the loss: as a Gram matrix when that is small, else as the columns."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property, partial

import numpy as np

from shrinkpath import kernels
from shrinkpath.arrays import Array
from shrinkpath.data import Matrix, Sparse
from shrinkpath.data.matrix import Columns
from shrinkpath.data.multiply import aligned
from shrinkpath.runtime.threads import checkpoint, chunks, split, thread_map
from shrinkpath.solvers.inner.base import MOST_CALLS_PER_ROW, ROUNDING, Descent, DescentModel, Quadratic

_LEAST_PATIENCE, _MOST_PATIENCE = 200, 5000  # sweeps over the columns
LANES = 8  # lambdas that one sweep over the columns serves
_SWEEP_COST = 120  # of one stored value, in the multiplications of a factorization
_PAIRS_PER_VALUE = 6  # a sweep spends as long on a value as a sparse Hessian on half this many pairs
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


def sweeps_per_hessian(X: Matrix) -> int:
    """How many sweeps over these columns take as long as forming their Hessian and factoring it."""
    n, m = X.shape
    return m**3 // (_SWEEP_COST * X.n_stored + 1) + X.is_sparse * X.n_stored // (_PAIRS_PER_VALUE * n)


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
        origin: Array | None = None,
        curvatures_at: Callable[[Array], Array] | None = None,
    ) -> None:
        """`origin` is where it was made. With `curvatures_at`, each lambda gets a curvature of its own."""
        self.residual_size, self.is_exact = residual_size, is_exact
        self.gave_up = False
        self._n, self._has_intercept, self._centred = X.shape[0], has_intercept, centred
        self._total = max(float(curvature.sum()), 1e-290)
        self._X, self._weights, self._origin, self._curvatures_at = X, curvature, origin, curvatures_at
        self._shift = X.shift if isinstance(X, Sparse) else np.zeros(X.shape[1])
        sums, squares = X.raw_moments(curvature)
        stored_means, diagonal = self._centring(sums, squares, self._total)
        self._means = stored_means - self._shift
        self.norms = np.sqrt(diagonal + self._total * self._means**2)
        m = X.shape[1] - has_intercept
        self._rank_one, self._diagonal = stored_means[:m] * np.sqrt(self._total), diagonal[:m]
        self._squares = squares[:m]
        # Sweeps get about the time that factoring the Hessian would take.
        self._patience = max(_LEAST_PATIENCE, min(sweeps_per_hessian(X), _MOST_PATIENCE))

    def _centring(self, sums: Array, squares: Array, total: Array | float) -> tuple[Array, Array]:
        """The stored columns' means, and their sums of squares about those."""
        means = sums * (self._centred / total)
        return means, np.maximum(squares - sums * means, 1e-12 * squares + 1e-290)

    @cached_property
    def _by_length(self) -> tuple[Array, Columns]:
        """Sparse columns of like lengths branch alike, so they are laid out in that order."""
        if not isinstance(self._X, Sparse):
            return np.arange(len(self._diagonal)), self._X.packed(np.ones(self._n))
        order = np.argsort(np.diff(self._X.columns.starts)[: len(self._diagonal)], kind="stable")
        return order, self._X.columns.take(order)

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
        terms, guesses = terms.take(self._by_length[0], axis=1), coefs
        if chain and self._origin is not None:
            # The origin is the forecast for the middle lambda, and the path is straight between its kinks.
            ahead = np.arange(1, len(coefs) + 1)[:, None] / (len(coefs) // 2 + 1)
            guesses = coefs + ahead * (self._origin - coefs)
            guesses *= guesses * coefs > 0
        settings = np.hstack([strengths, targets])

        def solve(rows: slice) -> int:
            weights = self._weights[None]
            if self._curvatures_at is not None:
                weights = self._curvatures_at((coefs[rows] + guesses[rows]) / 2)
            return self._sweep(coefs[rows], gradients[rows], guesses[rows], weights, settings[rows], terms)

        self._patience = min(thread_map(solve, split(len(coefs), -(-len(coefs) // LANES))))
        self.gave_up |= self._patience < 0

    def _sweep(
        self, coefs: Array, gradients: Array, guesses: Array, weights: Array, settings: Array, terms: Array
    ) -> int:
        """Solve a row in each lane, in place. Returns the patience that is left."""
        (order, columns), count, patience = self._by_length, len(coefs), np.array([self._patience])
        totals, weights = np.maximum(weights.sum(axis=1), 1e-290), _in_lanes(weights)
        totals = _in_lanes(totals[:, None])
        sums, squares = aligned(len(order), LANES), aligned(len(order), LANES)
        kernels.columns.moments(*columns, weights, sums, squares)
        means, diagonal = self._centring(sums, squares, totals)
        squares[:] = diagonal
        np.multiply(means, np.sqrt(totals), out=sums)
        b, g, first = (_in_lanes(table.take(order, axis=1)) for table in (coefs, gradients, guesses))
        np.clip(first, terms[2, :, None], terms[3, :, None], out=first)
        if self._has_intercept:
            means -= self._shift[order, None]
            pull = _in_lanes(gradients[:, -1:])
            level = np.einsum("jl,jl->l", means, b) - pull / totals
            g -= pull * means
        settings = _in_lanes(settings)
        model = *columns, weights, sums, squares, terms, settings
        depth, is_over = kernels.coordinate_descent.DEPTH, False
        moves = aligned(depth * len(b), LANES // 2).view(np.float32).reshape(depth, *b.shape)
        while not is_over:
            checkpoint()
            moves[:] = 0
            is_over = kernels.coordinate_descent.solve(*model, b, g, first, moves, patience)
            first[:] = b
        coefs[:, order], gradients[:, order] = b.T[:count], g.T[:count]
        if self._has_intercept:
            coefs[:, -1] += (level - np.einsum("jl,jl->l", means, b))[0, :count]
            gradients[:, -1] = 0.0
        return int(patience[0])

    def times(self, step: Array) -> Array:
        return np.asarray(self._X.correlate(self._X.times(step[None]) * self._weights)[0])

    def among(self, coordinates: Array) -> Array:
        return self._X.only(coordinates).gram(self._weights)

    @cached_property
    def _curvature(self) -> DescentModel:
        norms, squares = np.sqrt(self._diagonal), self._squares
        # float32 needs sizes well within its range, and means that do not dwarf the spread.
        is_tame = (squares == 0) | ((norms > 1e-6) & (norms < 1e6) & (squares < 10 * self._diagonal))
        if not self._X.is_sparse and is_tame.all() and 1e-9 < self.residual_size < 1e9:
            columns, n = _in_single_precision(self._X.toarray().T, np.sqrt(self._weights))
        else:
            columns, n = self._X.packed(np.sqrt(self._weights)), self._n
        return DescentModel(columns, self._rank_one, n, False, norms, 4 * self._patience, [])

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


def _in_lanes(table: Array) -> Array:
    """Each row in a lane; the last also fills those that are left."""
    lanes = aligned(table.shape[1], LANES)
    lanes[:, : len(table)], lanes[:, len(table) :] = table.T, table[-1][:, None]
    return lanes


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

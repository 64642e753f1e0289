"""Any family's loss, from rows in memory."""

import operator
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

from shrinkpath.arrays import Array
from shrinkpath.data import Matrix, Rows, Scaling
from shrinkpath.data.block import working_columns
from shrinkpath.data.multiply import screening_product
from shrinkpath.families import Family
from shrinkpath.runtime import memory
from shrinkpath.runtime.threads import chunks, thread_map, thread_reduce, workers
from shrinkpath.solvers import thresholds
from shrinkpath.solvers.class_blocks import ClassBlocks
from shrinkpath.solvers.inner.base import Points, Quadratic
from shrinkpath.solvers.loss import FULL_EFFORT, Loss
from shrinkpath.solvers.quadratics import (
    LANES,
    ColumnQuadratic,
    GramQuadratic,
    SeparateQuadratics,
    for_each_output,
    sweeps_per_hessian,
)

R = TypeVar("R")

_PART_ROWS = 8192  # that stay in cache with their working columns
_WORTH_PARTS, _FEWEST_ROWS = 2**19, 2000  # values and rows, under which X is one part
_BLOCK_VALUES, _MOST_LAMBDAS = 2**21, 100  # linear predictors that a block holds at once; its lambdas
_SPARSE_ROOM, _ROOM_VALUES, _LEAST_ROOM = 2000, 150_000, 80  # see `Loss.room`
_WORTH_THREADS = 4e6  # multiplications
_WORTH_SYMMETRY = 5e7  # multiplications, from which half a Gram matrix is quicker than its new rows
_SECOND_RETRY, _THIRD_RETRY = 2, 3  # efforts
_FLOAT32_SIZES = 1e6  # columns within this factor of 1 have products that float32 can hold
_FLOAT32_ERROR, FLOAT64_ERROR = 4e-6, 4e-13  # of a Hessian
_LEAST_COX_NORM = 0.03  # of a column's size


def _add_each(first: tuple[Array, ...], second: tuple[Array, ...]) -> tuple[Array, ...]:
    with np.errstate(all="ignore"):
        return tuple(map(operator.add, first, second))


class _Part:
    """A run of rows, with its standardized working columns if there is room to keep them."""

    def __init__(self, rows: Rows, target: Any) -> None:
        self.X, self.target = rows.X, target
        self.offset = None if rows.offset is None else np.ascontiguousarray(rows.offset.T)
        self.block: Matrix | None = None


class RowLoss(Loss):
    def __init__(
        self, rows: Rows, scaling: Scaling, family: Family, centred: bool, has_intercept: bool
    ) -> None:
        """`has_intercept` adds a column of ones. Least squares needs none, since its y comes centred."""
        self._rows, self._scaling, self._family = rows, scaling, family
        self._centred, self._has_intercept = centred, has_intercept
        n, p = rows.X.shape
        self._n_outputs = family.n_outputs(rows.y)
        self.n_coordinates = (p + has_intercept) * self._n_outputs
        self.is_quadratic = family.is_least_squares
        runs = [slice(0, n)]
        if family.is_separable and not rows.X.is_sparse and n * p > _WORTH_PARTS and n > _FEWEST_ROWS:
            runs = chunks(n, min(_PART_ROWS, (n + 1) // 2))
        self._parts = []
        for run in runs:
            part = rows if len(runs) == 1 else rows.subset(run)
            self._parts.append(_Part(part, family.target(part.y, rows.shares[run], part.strata)))
        self._lambdas_per_pass = max(1, _BLOCK_VALUES // (runs[0].stop * self._n_outputs))
        self.most_lambdas = max(1, min(_MOST_LAMBDAS, _BLOCK_VALUES // (p * self._n_outputs)))
        if rows.X.is_sparse:
            self.lambdas_at_once = LANES
            self._lambdas_per_pass = max(self._lambdas_per_pass, LANES // self._n_outputs)
            self.most_lambdas = min(self.most_lambdas, self._lambdas_per_pass, LANES)
        self.is_tall = n >= thresholds.TALL * p
        self.room = _SPARSE_ROOM if rows.X.is_sparse else min(max(_ROOM_VALUES // n, _LEAST_ROOM), self.room)
        self._residual_size = float(np.sqrt(rows.shares @ rows.y**2).sum()) if self.is_quadratic else 0.0
        self._eta_unit = 1.0 if self.is_quadratic else family.eta_unit(rows.y)
        self._has_large_means = scaling.has_large_means
        self._known_gram = np.empty(0, np.intp), np.empty((0, 0))
        self._model: Quadratic | None = None
        self._ties_outputs = self.is_quadratic
        self._takes_class_blocks, self._class_blocks_were_slow = family.is_shift_invariant, False
        # Larger working sets go to coordinate descent, unless that proves slow.
        dense = max(thresholds.HESSIAN_DENSE, thresholds.HESSIAN_PER_ROW * n * self._n_outputs)
        self._largest_gram = thresholds.HESSIAN_SPARSE if rows.X.is_sparse else dense
        if not self.is_quadratic:
            self._largest_gram = min(self._largest_gram, thresholds.HESSIAN_RENEWED)
        self._takes_cheap_gram = rows.X.is_sparse and family.is_separable and self._n_outputs == 1

    def prepare_for_descent(self, ties_outputs: bool) -> None:
        self._ties_outputs = self._ties_outputs or ties_outputs
        self._takes_cheap_gram = self._takes_class_blocks = False
        lines = len(self._rows) if self.is_quadratic else len(self._rows) * self._n_outputs
        self._largest_gram = min(self._largest_gram, max(thresholds.HESSIAN_FOR_DESCENT, lines))

    def is_worth_screening(self, n_lambdas: int) -> bool:
        ends_up_full = self.is_tall and n_lambdas > thresholds.SHORT_PATH and not self._rows.X.is_sparse
        return self.n_coordinates > (thresholds.SCREENING_FULL_PATH if ends_up_full else thresholds.SCREENING)

    def focus(self, coordinates: Array) -> None:
        self._outputs, self._model = coordinates % self._n_outputs, None
        self._columns, self._places = coordinates, np.arange(len(coordinates))
        if self._n_outputs > 1:
            self._columns, self._places = np.unique(coordinates // self._n_outputs, return_inverse=True)
        X = self._rows.X
        keep = (
            len(self._parts) == 1
            or X.n_stored < thresholds.SMALL_X
            or len(self._columns) < thresholds.WORKING_COLUMNS_SHARE * X.shape[1]
        )

        def prepare(part: _Part) -> None:
            part.block = self._standardized(part.X, part.block) if keep else None

        thread_map(prepare, self._parts)

    def _standardized(self, X: Matrix, before: Matrix | None = None) -> Matrix:
        columns, (centre, scale, _) = self._columns[: len(self._columns) - self._has_intercept], self._scaling
        return working_columns(X, columns, centre[columns], scale[columns], self._has_intercept, before)

    def _block(self, part: _Part) -> Matrix:
        return part.block or self._standardized(part.X)

    def _by_output(self, coefs: Array) -> Array:
        """(L, coordinates) as (L * K, columns)."""
        if self._n_outputs == 1:
            return coefs
        table = np.zeros((len(coefs), self._n_outputs, len(self._columns)))
        table[:, self._outputs, self._places] = coefs
        return table.reshape(len(coefs) * self._n_outputs, -1)

    def _predict(self, part: _Part, block: Matrix, table: Array) -> Array:
        eta = block.times(table).reshape(-1, self._n_outputs, block.shape[0])
        if part.offset is not None:
            eta += part.offset
        return eta

    def _over_parts(self, function: Callable[[_Part, Matrix], R], merge: Callable[[R, R], R]) -> R:
        def guarded(part: _Part) -> R:
            with np.errstate(all="ignore"):  # a trial step may overflow; it is then rejected
                return function(part, self._block(part))

        return thread_reduce(guarded, merge, self._parts)

    def _shares(self, coefs: Array) -> list[Array]:
        """As many lambdas as fit in memory. Threads share costly ones too, if they cannot the rows."""
        is_costly = self._n_outputs > 1 or not self._family.is_separable
        is_large = is_costly and len(self._parts) == 1 and coefs.size * len(self._rows) > _WORTH_THREADS
        count = max(-(-len(coefs) // self._lambdas_per_pass), min(workers(), len(coefs)) if is_large else 1)
        return np.array_split(coefs, count) if count > 1 else [coefs]

    def evaluate(self, coefs: Array) -> Points:
        if len(shares := self._shares(coefs)) == 1:
            return self._evaluate(coefs)
        return Points(*map(np.concatenate, zip(*thread_map(self._evaluate, shares), strict=True)))

    def full_gradients(self, coefs: Array) -> Array:
        if len(shares := self._shares(coefs)) == 1:
            return self._full_gradients(coefs)
        return np.concatenate(thread_map(self._full_gradients, shares))

    def _evaluate(self, coefs: Array) -> Points:
        table = self._by_output(coefs)

        def evaluate(part: _Part, block: Matrix) -> tuple[Array, ...]:
            losses, residuals, pearson = self._family.evaluate(self._predict(part, block, table), part.target)
            gradients = block.correlate(residuals.reshape(len(table), -1))
            return losses, gradients, np.full(len(losses), np.inf) if pearson is None else pearson

        losses, gradients, pearson = self._over_parts(evaluate, _add_each)
        if self._n_outputs > 1:
            flat = self._outputs * len(self._columns) + self._places
            gradients = gradients.reshape(len(coefs), -1).take(flat, axis=1)
        return Points(coefs, losses, gradients, pearson)

    def _full_gradients(self, coefs: Array) -> Array:
        table, (centre, scale, _) = self._by_output(coefs), self._scaling

        def correlate(part: _Part, block: Matrix) -> tuple[Array, ...]:
            residuals = self._family.evaluate(self._predict(part, block, table), part.target).gradients
            residuals = residuals.reshape(len(table), -1)
            sums = residuals.sum(axis=1, keepdims=True)
            if self._has_large_means:
                return part.X.correlate(residuals, centre), sums
            if len(self._parts) == 1:  # centring the residuals centres the columns, and is cheaper
                return screening_product(part.X, residuals - sums * self._rows.shares * self._centred), sums
            return screening_product(part.X, residuals) - sums * centre, sums

        products, sums = self._over_parts(correlate, _add_each)
        gradients = np.empty((len(coefs), self.n_coordinates // self._n_outputs, self._n_outputs))
        by_output = gradients.transpose(0, 2, 1)
        np.multiply(
            products.reshape(len(coefs), self._n_outputs, -1), 1 / scale, out=by_output[..., : len(scale)]
        )
        by_output[..., len(scale) :] = sums.reshape(len(coefs), -1, 1)
        return gradients.reshape(len(coefs), -1)

    def predictor_range(self, step: Array) -> float:
        table = self._by_output(step[None])
        return self._over_parts(lambda _, block: float(np.abs(block.times(table)).max()), max)

    def quadratic(self, coefs: Array, effort: int = 0) -> Quadratic:
        m = len(self._columns if self.is_quadratic else coefs)
        if effort >= FULL_EFFORT:
            self._largest_gram = max(self._largest_gram, thresholds.HESSIAN_MOST)
        elif self._model is not None and self._model.gave_up:  # at twice the size, sweeps get another try
            self._largest_gram = max(self._largest_gram, min(2 * m, thresholds.HESSIAN_MOST))
        elif effort >= _SECOND_RETRY:
            self._largest_gram = max(self._largest_gram, thresholds.HESSIAN_AFTER_RETRIES)
        if self.is_quadratic and isinstance(self._model, GramQuadratic):
            return self._model
        table = self._by_output(coefs[None])
        if self._takes_class_blocks and ClassBlocks.suits(len(self._rows), len(self._columns), len(table), m):
            self._class_blocks_were_slow |= effort >= _SECOND_RETRY
            if not self._class_blocks_were_slow or m > self._largest_gram:
                self._model = self._class_blocks(table)
                return self._model
        model = self._gram_model(table, m, effort) if self._suits_gram(m) else self._column_model(table)
        if not self._family.is_separable:  # rounding follows the terms that cancel, not what is left of them
            model.norms = np.maximum(model.norms, _LEAST_COX_NORM * self._column_sizes())
        self._model = model
        return model

    def _suits_gram(self, m: int) -> bool:
        if m <= self._largest_gram or not self._takes_cheap_gram:
            return m <= self._largest_gram
        return sweeps_per_hessian(self._block(self._parts[0])) < thresholds.HESSIAN_SWEEPS

    def _gram_model(self, table: Array, m: int, effort: int) -> Quadratic:
        memory.require(
            3 * m * m, f"The Hessian of {m:,} coefficients", "Use a larger lambda or fewer columns."
        )
        if self.is_quadratic:
            return for_each_output(GramQuadratic(self._gram(), self._residual_size, True), self._n_outputs)
        # A Hessian only steers, so float32 will do until steps prove slow.
        is_rough = (
            effort < _THIRD_RETRY
            and len(self._rows) * m * m > thresholds.SINGLE_PRECISION
            and not self._rows.X.is_sparse
        )
        if is_rough:
            sizes = self._column_sizes()
            is_rough = bool((((sizes > 1 / _FLOAT32_SIZES) | (sizes == 0)) & (sizes < _FLOAT32_SIZES)).all())
        hessian = self._hessian(table, np.float32 if is_rough else np.float64)
        residual_size = self._size_of_residuals(np.sqrt(np.abs(hessian.diagonal())))
        return GramQuadratic(hessian, residual_size, False, _FLOAT32_ERROR if is_rough else FLOAT64_ERROR)

    def _class_blocks(self, table: Array) -> Quadratic:
        def grams(part: _Part, block: Matrix) -> Array:
            curvatures = self._family.curvature(self._predict(part, block, table)[0], part.target)
            return np.array([block.gram(curvature) for curvature in curvatures])

        blocks = self._over_parts(grams, operator.add)
        norms = np.sqrt(blocks[self._outputs, self._places, self._places])
        return ClassBlocks(blocks, self._places, self._outputs, self._size_of_residuals(norms))

    def _column_sizes(self) -> Array:
        columns = self._columns[: len(self._columns) - self._has_intercept]
        return np.asarray(self._scaling.spread[columns] / self._scaling.scale[columns])

    def _size_of_residuals(self, norms: Array) -> float:
        """The scale of rounding in the residuals when all coefficients are zero: the curvature's root."""
        if not self._family.is_separable:
            return 1.0
        sizes = np.append(self._column_sizes(), 1.0)[self._places]
        root = float((norms / np.where(sizes > 0, sizes, np.inf)).max(initial=1e-150))
        return 2 * root * self._eta_unit

    def _hessian(self, table: Array, dtype: Any) -> Array:
        def hessian(part: _Part, block: Matrix) -> Array:
            eta = self._predict(part, block, table)[0]
            return self._family.hessian(eta, part.target, block, self._places, self._outputs, dtype)

        return self._over_parts(hessian, operator.add)

    def _gram(self) -> Array:
        """The Gram matrix of the working columns; only its new rows are computed."""
        known, old = self._known_gram
        places = np.minimum(np.searchsorted(known, self._columns), len(known) - 1)
        new = np.flatnonzero(known[places] != self._columns) if len(known) else np.arange(len(self._columns))
        if 2 * len(new) >= len(self._columns) and len(new) ** 2 * len(self._rows) > _WORTH_SYMMETRY:
            gram = self._over_parts(lambda part, block: block.gram(part.target.weights), operator.add)
        else:
            gram = np.empty((len(places), len(places)))
            for strip in chunks(len(places), 64) if len(known) else ():
                old.take(places[strip], axis=0).take(places, axis=1, out=gram[strip], mode="clip")
            gram[new] = self._over_parts(
                lambda part, block: block.gram(part.target.weights, new), operator.add
            )
            gram[:, new] = gram[new].T
        self._known_gram = self._columns, gram
        return np.asarray(gram)

    def _curvatures(self, table: Array) -> Array:
        """Of each row's loss, (L * K, n)."""

        def curvatures(part: _Part, block: Matrix) -> list[Array]:
            etas = self._predict(part, block, table)
            return [np.concatenate([self._family.curvature(eta, part.target) for eta in etas])]

        return np.hstack(self._over_parts(curvatures, operator.add))

    def _column_model(self, table: Array) -> Quadratic:
        curvatures = self._curvatures(table)
        X = self._block(self._parts[0]) if len(self._parts) == 1 else self._standardized(self._rows.X)
        options = (
            self._centred,
            self._has_intercept,
            self._residual_size or 2 * float(curvatures.sum(axis=1).max()) ** 0.5 * self._eta_unit,
            self.is_quadratic,
        )
        if self._n_outputs == 1:
            own = None if self.is_quadratic else self._curvatures
            return ColumnQuadratic(X, curvatures[0], *options, table[0], own)
        if self._ties_outputs:
            return for_each_output(ColumnQuadratic(X, curvatures.max(axis=0), *options), self._n_outputs)
        models: list[GramQuadratic | ColumnQuadratic] = []
        for output, own_curvature in enumerate(curvatures):
            columns = X.only(self._places[self._outputs == output])
            models.append(ColumnQuadratic(columns, own_curvature, *options))
        return SeparateQuadratics(models, self._outputs)

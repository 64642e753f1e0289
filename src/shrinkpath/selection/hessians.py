"""The objective's Hessian along a path, in the coefficients that are free: neither 0 nor at a bound.

With H from the loss and P from the ridge part of the penalty, the effective degrees of freedom are
the trace of (H + P)^-1 H. For the lasso that is their count (Zou, Hastie and Tibshirani 2007).
"""

import operator
from collections.abc import Callable
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from shrinkpath.arrays import Array
from shrinkpath.data import Dense, Matrix, Rows
from shrinkpath.path import PathFitter
from shrinkpath.results import Path
from shrinkpath.runtime import memory
from shrinkpath.runtime.threads import chunks, thread_map, thread_reduce
from shrinkpath.selection.inverses import invert_subsets
from shrinkpath.selection.sizes import by_output

_SHARED_SPAN = 0.5  # on large tall data, one Hessian serves while the log of the curvature moves this far
_SAMPLE = 1000  # rows, to measure that
_WORTH_SHARING = 2e7  # multiplications in one Hessian, under which each lambda can afford its own
_ROWS_PER_COEFFICIENT = 10  # with fewer, leverages are too high to take from another lambda
_COX_HASTE = 4  # Cox shares the rows' gradients too, so its runs are this many times shorter
_PART_VALUES, _FEWEST_ROWS = 2**19, 512  # a part of the rows stays in cache, yet is tall enough for BLAS
_WORTH_COMPRESSING = 1.5  # coefficients per row, from which the rows' products are the cheaper route
_COLUMNS_AT_ONCE = 2048  # that are made dense for those products
_RANK_CUT = 1e-13  # of their largest eigenvalue; smaller ones are rounding

Design = Callable[[slice], Matrix]  # the standardized columns, at some rows


class Hessian(NamedTuple):
    """At the middle of a run of lambdas. Coordinate c joins column `places[c]` to `outputs[c]`."""

    design: Design
    places: Array
    outputs: Array
    free: Array  # (lambdas, coordinates)
    factors: Array  # of the penalty
    strengths: Array  # of the ridge part, at each lambda
    loss: Array
    coefs: Array | None = None  # on the penalty's scale; 0 where no l1 penalty applies

    def with_penalty(self, position: int) -> Array:
        return np.asarray(self.loss + np.diag(self.strengths[position] * self.factors))

    def trace(self, position: int) -> float:
        directions = invert_subsets(self.with_penalty(position), self.free[position][None]).directions
        return float(len(directions) - self.strengths[position] * (directions**2).sum(axis=0) @ self.factors)


class Hessians:
    """For a path of falling lambdas. Least squares takes its targets one at a time, through `outputs`."""

    def __init__(self, fitter: PathFitter, path: Path) -> None:
        self.fitter, self.path = fitter, path
        self._family, problem = fitter.options.family, fitter.problem
        self.has_intercept = problem.centred and self._family.has_intercept
        values, factors = by_output(path), problem.factors[path.columns]
        free = (values != 0) & (factors < np.inf)
        if (bounds := fitter.options.bounds) is not None:
            free &= (values != bounds[0, path.columns]) & (values != bounds[1, path.columns])
        self.free = np.concatenate([free, np.full((*free.shape[:2], 1), self.has_intercept)], axis=2)
        self._factors = np.append(factors, 0.0)
        self._strengths = path.lambdas * fitter.lam_scale * (1 - problem.l1_ratio)
        K = problem.n_outputs
        self.output_sets = (
            [slice(k, k + 1) for k in range(K)] if problem.family.is_least_squares else [slice(0, K)]
        )
        if K > 1 and not problem.family.is_least_squares:  # a shift of all classes changes nothing
            has_ridge = (self._strengths > 0)[:, None] & (self._factors > 0)
            self.free[:, -1] &= has_ridge | ~self.free.all(axis=1)
        n, width = len(self.fitter.data), len(path.columns) + 1
        is_one_piece = not self._family.is_separable or n < 2 * width
        self.parts = (
            [slice(0, n)] if is_one_piece else chunks(n, max(_PART_VALUES // (width * K), _FEWEST_ROWS))
        )
        self._row_root = lru_cache(2 * K)(self._row_root_of)

    @property
    def rows(self) -> Rows:
        """Least squares and the lasso have their degrees of freedom without them, and so can stream."""
        rows = self.fitter.problem.data  # which may be the nonzeros of a dense X
        return rows if isinstance(rows, Rows) else self.fitter.rows

    def linear(self, run: slice, rows: Rows) -> Array:
        return self.path.take(run).linear(rows)

    def runs(self) -> list[slice]:
        """Stretches of lambdas that share a Hessian."""
        problem, n, L = self.fitter.problem, len(self.fitter.data), len(self.path)
        counts = self.free[:, self.output_sets[0]].sum(axis=(1, 2))
        is_alone, distance = self.path.lambdas == 0, np.zeros(L)
        if not (problem.family.is_least_squares and problem.l1_ratio == 1):
            is_large = n >= _SAMPLE and n * int(counts.max()) ** 2 > _WORTH_SHARING
            is_crowded = _ROWS_PER_COEFFICIENT * counts > n * self.output_sets[0].stop
            is_alone = is_alone | is_crowded | (not is_large)
        if not is_alone.all() and not problem.family.is_least_squares:
            steps = np.diff(self.linear(slice(L), self.rows.subset(slice(0, n, n // _SAMPLE))), axis=0)
            distance[1:] = np.sqrt((steps**2).mean(axis=(1, 2))).cumsum()
            if not self._family.is_separable:
                distance *= _COX_HASTE
        if not is_alone.all() and problem.l1_ratio < 1 and len(curvatures := problem.ridge_curvatures()):
            distance -= np.log1p(self._strengths / np.median(curvatures))
        stretches = (distance[-1] - distance) // _SHARED_SPAN
        is_cut = is_alone[1:] | is_alone[:-1] | (np.diff(stretches) != 0)
        return [slice(*ends) for ends in pairwise([0, *(np.flatnonzero(is_cut) + 1).tolist(), L])]

    def of(self, run: slice, outputs: slice) -> Hessian:
        free, n = self.free[run, outputs], len(self.fitter.data)
        n_penalized = np.count_nonzero(free[0] & (self._factors > 0))
        if len(free) == 1 and n_penalized > _WORTH_COMPRESSING * n * free.shape[1]:
            return self._compressed(run, free[0])
        used = np.flatnonzero(free.any(axis=(0, 1)))
        free, columns = free[..., used], self.path.columns[used[: len(used) - self.has_intercept]]
        own, places = np.nonzero(free.any(axis=0))

        @lru_cache(1)
        def block(start: int, stop: int) -> Matrix:
            X = self.rows.X if stop - start == n else self.rows.X.take(slice(start, stop))
            return self.fitter.problem.scaling.apply(X, columns, self.has_intercept)

        def design(part: slice) -> Matrix:
            return block(part.start, part.stop)

        loss = self._of_loss(run, columns, design, places, own)
        factors = self._factors[used[places]]
        coefs = np.zeros(free.shape)
        values = by_output(self.path)[run, outputs][..., used[: len(columns)]]
        coefs[..., : len(columns)] = values * self.fitter.problem.scaling.scale[columns]
        free = free[:, own, places]
        coefs = coefs[:, own, places] * free * (factors > 0) * (self.path.lambdas[run, None] > 0)
        return Hessian(design, places, own, free, factors, self._strengths[run], loss, coefs)

    def _of_loss(self, run: slice, columns: Array, design: Design, places: Array, own: Array) -> Array:
        if (moments := self.fitter.problem.moments) is None:
            return self._from_rows(run, design, places, own)
        gram, m = np.eye(len(columns) + self.has_intercept), len(columns)
        gram[:m, :m] = moments.scaled(self.fitter.problem.scaling.scale, self.has_intercept, columns)[0]
        return gram

    def _from_rows(self, run: slice, design: Design, places: Array, own: Array) -> Array:
        if not len(places):
            return np.empty((0, 0))
        memory.require(
            5 * len(places) ** 2, f"The Hessian of {len(places):,} coefficients", 'Use {lam:"cv"}.'
        )
        middle = (run.start + run.stop) // 2

        def hessian(part: slice) -> Array:
            if self.fitter.problem.family.is_least_squares:
                return design(part).gram(self.rows.shares[part])
            rows = self.rows.subset(part)
            target = self._family.target(rows.y, self.rows.shares[part], rows.strata)
            eta = self.linear(slice(middle, middle + 1), rows)[0]
            return self._family.hessian(eta, target, design(part), places, own, np.float64)

        # A sparse part's few products would cost less than the dense matrix that holds them.
        is_whole = self.rows.is_sparse and self.fitter.problem.n_outputs == 1
        return thread_reduce(hessian, operator.add, [slice(0, len(self.rows))] if is_whole else self.parts)

    def _compressed(self, run: slice, free: Array) -> Hessian:
        """With more coefficients than rows, n columns with the same row products stand in for them."""
        blocks, factors, own = [], [], []
        for output, mask in enumerate(free):
            root = self._row_root((mask & (self._factors > 0)).tobytes())
            columns = self.path.columns[(mask & (self._factors == 0))[:-1]]
            rest = self.fitter.problem.scaling.apply(self.rows.X, columns, bool(mask[-1])).toarray()
            blocks += [root, rest]
            factors += [1.0] * root.shape[1] + [0.0] * rest.shape[1]
            own += [output] * (root.shape[1] + rest.shape[1])
        X, places, outputs = Dense(np.hstack(blocks)), np.arange(len(own)), np.array(own)
        loss = self._from_rows(run, X.take, places, outputs)
        everything = np.ones((1, len(own)), bool)
        return Hessian(X.take, places, outputs, everything, np.array(factors), self._strengths[run], loss)

    def _row_root_of(self, mask: bytes) -> Array:
        used, (centre, scale, _) = np.flatnonzero(np.frombuffer(mask, bool)), self.fitter.problem.scaling

        def products(part: slice) -> Array:
            columns = self.path.columns[used[part]]
            units = scale[columns] * np.sqrt(self._factors[used[part]])
            block = self.rows.X.standardized(columns, centre[columns], units).toarray()
            return np.asarray(block @ block.T)

        memory.require(5 * len(self.fitter.data) ** 2, "The products of the rows", 'Use {lam:"cv"}.')
        parts = chunks(len(used), _COLUMNS_AT_ONCE)
        values, vectors = np.linalg.eigh(thread_reduce(products, operator.add, parts))
        kept = values > _RANK_CUT * values[-1]
        return np.asarray(vectors[:, kept] * np.sqrt(values[kept]))

    def degrees_of_freedom(self) -> Array:
        """Summed over the outputs, with the intercepts."""
        counts, is_lasso = self.free.sum(axis=(1, 2)).astype(float), self.fitter.problem.l1_ratio == 1
        if is_lasso and self.path.lambdas.all():
            return np.asarray(counts)

        def of_run(run: slice) -> Array:
            if is_lasso and self.path.lambdas[run.start] > 0:
                return np.asarray(counts[run])
            hessians = (self.of(run, outputs) for outputs in self.output_sets)
            traces = [thread_map(hessian.trace, range(run.stop - run.start)) for hessian in hessians]
            return np.asarray(np.sum(traces, axis=0))

        return np.concatenate(thread_map(of_run, self.runs()))

"""Ridge and least squares: one decomposition, on the smaller side of X, serves every lambda.

It gives an orthonormal basis of the weighted, standardized columns in which the penalty is diagonal:
a fit with coordinates c costs lam * sum(costs * c^2) / 2. Unpenalized directions cost 0. Ridge then
keeps the share 1 / (1 + lam * cost) of each coordinate of the least-squares fit.

Eigenvalues of a Gram matrix are quick but square the condition number, so QR and the SVD take over
when a lambda is small enough for that to show.
"""

import operator
from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import reduce
from typing import Any

import numpy as np

from shrinkpath.arrays import EPS, Array
from shrinkpath.data import Dataset, Rows, Scaling
from shrinkpath.runtime import memory
from shrinkpath.runtime.threads import chunks, release_blas, thread_reduce
from shrinkpath.solvers.factored import Factored, low_rank
from shrinkpath.solvers.solutions import Solutions, coordinates_of

MANY_TARGETS = 16  # from here a path is kept as factors, which are then far smaller
_WORTH_THREADS = 700  # rows of a matrix to decompose
RANK_CUT = 1e-13  # relative to columns of unit uncentred norm
_SMALL = 3e7  # multiplications, under which QR costs too little to save on
_CONDITION, _SMALL_CONDITION = 1e-8, 1e-5  # the Gram route's relative error is EPS over this
_WIDE_ROOT = 4e6  # values; a larger wide X is reduced to n x n before its SVD
_VERY_WIDE, _WORTH_LOW_RANK = 8, 2e6  # columns per row, and values, from which passes over X rule the time
_GRADED = 1e3  # columns whose norms differ by more need Jacobi's SVD (Drmac and Veselic 2008)


class Spectrum(ABC):
    columns: Array  # those that take part
    costs: Array  # (r,)
    projections: Array  # (K, r): the coordinates of the least-squares fit
    unexplained: Array  # (K,): its mean squared residual
    smallest_lambda: float  # below this the decomposition is too coarse

    @abstractmethod
    def _refit(self, coordinates: Array) -> Array:
        """To coefficients, to fitted values and back: the identity, but for the decomposition's error."""

    @abstractmethod
    def coefs(self, coordinates: Array) -> Array:
        """The coefficients of `columns`, on the penalty's scale, for each row of coordinates."""

    @abstractmethod
    def basis(self, rows: Rows, part: slice) -> Array:
        """The basis at some of the training rows, orthonormal under the rows' shares."""

    def kept(self, lambdas: Array) -> Array:
        """The share of each coordinate that survives each lambda: (L, r)."""
        return np.asarray(1 / (1 + lambdas[:, None] * self.costs))

    def solve(self, lambdas: Array) -> Solutions:
        """The ridge path. Gaps are absolute: half the squared Newton decrement, or a bound on it."""
        (K, r), L = self.projections.shape, len(lambdas)
        kept, sizes = self.kept(lambdas), np.einsum("kr,kr->r", self.projections, self.projections)
        losses = (self.unexplained.sum() + (lambdas[:, None] * self.costs * kept) ** 2 @ sizes) / 2
        if K >= MANY_TARGETS and L > 1 and r:
            errors = np.sqrt(kept @ (self._refit(np.eye(r)) - np.eye(r)).T ** 2)  # of each basis vector
            gaps = ((kept * errors) @ np.sqrt(sizes)) ** 2 / 2
            coefs: Any = Factored(kept, self.projections, self.coefs(np.eye(r)))
        else:
            memory.require(
                3 * L * K * len(self.columns), "The coefficients of this path", "Use fewer lambdas."
            )
            coordinates = (kept[:, None] * self.projections).reshape(L * K, r)
            slopes = (self._refit(coordinates) - coordinates).reshape(L, K, r)
            gaps = np.einsum("lkr,lkr,lr->l", slopes, slopes, kept) / 2
            coefs = self._path_coefs(lambdas, coordinates).reshape(L, K, -1).transpose(0, 2, 1).reshape(L, -1)
        return Solutions(coordinates_of(self.columns, K), coefs, losses, gaps, kept.sum(axis=1))

    def _path_coefs(self, lambdas: Array, coordinates: Array) -> Array:
        """A pass over wide X is dear, and a few combinations of the solutions give all the others."""
        if (
            len(self.columns) < _VERY_WIDE * len(self.costs)
            or len(self.columns) * len(self.costs) < _WORTH_LOW_RANK
        ):
            return self.coefs(coordinates)
        mix, few = low_rank(self.kept(lambdas))
        coefs = self.coefs((few[:, None] * self.projections).reshape(-1, len(self.costs)))
        return np.asarray(mix @ coefs.reshape(len(few), -1))


def decompose(
    rows: Dataset, scaling: Scaling, factors: Array, centred: bool, smallest_lambda: float
) -> Spectrum:
    """A decomposition that is accurate down to `smallest_lambda`; infinite factors leave columns out."""
    n, p = rows.shape
    memory.require(
        6 * min(n, p) ** 2, "The decomposition of X", "Use a penalty with an l1 part, or less data."
    )
    columns = np.flatnonzero(factors < np.inf)
    arguments = rows, scaling, columns, factors[columns], centred
    is_wide, is_small = p > n and 2 * np.count_nonzero(factors == 0) < n, n * p * min(n, p) < _SMALL
    threshold = _SMALL_CONDITION if is_small else _CONDITION
    if len(columns) and (is_wide or factors.all()):
        quick: Spectrum = (_RowSpectrum if is_wide else _GramSpectrum)(*arguments, threshold)
        if quick.smallest_lambda <= smallest_lambda:
            return quick
    return _RowSpectrum(*arguments, None) if is_wide and n * p > _WIDE_ROOT else _RootSpectrum(*arguments)


def root_of(rows: Dataset, scaling: Scaling, columns: Array, centred: bool) -> tuple[Array, Array]:
    """A and Y with as few rows as QR leaves, such that |Y - A b|^2 is the mean squared residual."""
    total, target_mean = rows.total_weight, rows.target_mean * centred

    def root(part: Rows) -> Array:
        # The column of ones comes first, so that QR removes what rounding left of the means.
        table = np.column_stack(
            [
                np.ones((len(part), int(centred))),
                scaling.apply(part.X, columns).toarray(),
                part.targets - target_mean,
            ]
        )
        return _triangle(table * np.sqrt(part.shares * (part.total_weight / total))[:, None])

    triangle = rows.reduce(root, _merge_roots)[int(centred) :, int(centred) :]
    return triangle[:, : len(columns)], triangle[:, len(columns) :]


def _eigh(matrix: Array) -> tuple[Array, Array]:
    if len(matrix) > _WORTH_THREADS:
        release_blas()
    return np.linalg.eigh(matrix)


def _triangle(matrix: Array) -> Array:
    return np.asarray(np.linalg.qr(matrix, mode="r"))


def _merge_roots(first: Array, second: Array) -> Array:
    return _triangle(np.vstack([first, second]))


def _uncentred_norms(scaling: Scaling, columns: Array) -> Array:
    return np.asarray((np.hypot(scaling.spread, scaling.centre) / scaling.scale)[columns])


def _smallest_safe_lambda(eigenvalues: Array, threshold: float) -> float:
    return float(threshold * eigenvalues[-1] - eigenvalues[0])


def _ranked_svd(matrix: Array) -> tuple[Array, Array, Array]:
    """The SVD of columns of unit uncentred norm, less the directions that are only rounding."""
    if min(matrix.shape) > _WORTH_THREADS:
        release_blas()
    left, values, right = np.linalg.svd(matrix, full_matrices=False)
    keep = values > RANK_CUT
    return left[:, keep], values[keep], right[keep]


def _graded_svd(matrix: Array, grades: Array) -> tuple[Array, Array, Array]:
    """The SVD of `matrix * grades`, which has full row rank, accurate however the grades differ."""
    if not matrix.size or grades.max() < _GRADED * grades.min():
        return np.linalg.svd(matrix * grades, full_matrices=False)
    from scipy.linalg.lapack import dgejsv

    values, right, left, work, _, _ = dgejsv((matrix * grades).T, joba=2, jobr=0, jobp=1)
    return left, values * (work[0] / work[1]), right.T


class _ColumnSpectrum(Spectrum):
    """Holds the coefficients of each basis vector."""

    _directions: Array  # (r, columns)
    _round_trip: list[Array]
    _scaling: Scaling

    def _refit(self, coordinates: Array) -> Array:
        return reduce(operator.matmul, self._round_trip, coordinates)

    def coefs(self, coordinates: Array) -> Array:
        return coordinates @ self._directions

    def basis(self, rows: Rows, part: slice) -> Array:
        return self._scaling.apply(rows.X.take(part), self.columns).times(self._directions).T


class _GramSpectrum(_ColumnSpectrum):
    def __init__(
        self, rows: Dataset, scaling: Scaling, columns: Array, factors: Array, centred: bool, threshold: float
    ) -> None:
        self.columns, self._scaling = columns, scaling
        units = scaling.scale.copy()
        units[columns] *= np.sqrt(factors)
        gram, cross, squares = rows.moments().scaled(units, centred, columns)
        eigenvalues, vectors = _eigh(gram)
        self.costs = 1 / np.maximum(eigenvalues, EPS * eigenvalues[-1])
        vectors *= np.sqrt(self.costs)
        self.projections = cross @ vectors
        self.unexplained = squares - (self.projections**2).sum(axis=1)
        self._directions, self._round_trip = vectors.T / np.sqrt(factors), [vectors.T, gram, vectors]
        # A near-perfect fit leaves no digits in the residual either.
        cancels = (self.unexplained < threshold * squares).any()
        self.smallest_lambda = _smallest_safe_lambda(eigenvalues, threshold) + (
            eigenvalues[-1] if cancels else 0
        )


class _RootSpectrum(_ColumnSpectrum):
    def __init__(
        self, rows: Dataset, scaling: Scaling, columns: Array, factors: Array, centred: bool
    ) -> None:
        self.columns, self._scaling, self.smallest_lambda = columns, scaling, 0.0
        root, targets = root_of(rows, scaling, columns, centred)
        norms, free = _uncentred_norms(scaling, columns), factors == 0
        left, values, right = _ranked_svd(root[:, free] / norms[free])
        turn, values, right = _graded_svd(values[:, None] * right, norms[free])
        free_basis, free_directions = left @ turn, right / values[:, None]

        overlap = free_basis.T @ root[:, ~free]
        left, values, right = _ranked_svd((root[:, ~free] - free_basis @ overlap) / norms[~free])
        turn, values, right = _graded_svd(values[:, None] * right, norms[~free] / np.sqrt(factors[~free]))
        directions = right / values[:, None] / np.sqrt(factors[~free])

        q, basis = len(free_directions), np.hstack([free_basis, left @ turn])
        self._directions = np.zeros((basis.shape[1], len(columns)))
        self._directions[:q, free], self._directions[q:, ~free] = free_directions, directions
        self._directions[q:, free] = -directions @ overlap.T @ free_directions
        self.costs, self.projections = np.append(np.zeros(q), values**-2.0), targets.T @ basis
        self.unexplained = ((targets.T - self.projections @ basis.T) ** 2).sum(axis=1)
        self._round_trip = [self._directions, root.T, basis]


class _RowSpectrum(Spectrum):
    """For wide X: holds the basis itself, from the n x n products of rows, or their QR if no `threshold`."""

    def __init__(
        self,
        data: Dataset,
        scaling: Scaling,
        columns: Array,
        factors: Array,
        centred: bool,
        threshold: float | None,
    ) -> None:
        rows = data.in_memory("Ridge or a lambda of 0 with more columns than rows")
        self.columns, self._rows, self._scaling, self._factors = columns, rows, scaling, factors
        self._roots, free = np.sqrt(rows.shares)[:, None], factors == 0
        norms = _uncentred_norms(scaling, columns)
        self._free = scaling.apply(rows.X, columns[free]).toarray() * self._roots
        free_basis = _ranked_svd(self._free / norms[free])[0]
        fixed = np.hstack([self._roots[:, : int(centred)], free_basis])

        if threshold is None:
            root = self._over_columns(lambda block: _triangle(block.T), _merge_roots) * self._roots.T
            root -= root @ fixed @ fixed.T
            _, values, right = np.linalg.svd(root, full_matrices=False)
            keep = values > RANK_CUT * np.sqrt((norms[~free] ** 2 / factors[~free]).max(initial=0))
            keep[len(rows) - fixed.shape[1] :] = False
            eigenvalues, vectors, products = values[keep] ** 2, right[keep].T, [root.T, root]
            self.smallest_lambda = 0.0
        else:
            kernel = self._over_columns(lambda block: block @ block.T, operator.add) * (
                self._roots * self._roots.T
            )
            kernel -= fixed @ (fixed.T @ kernel)
            # The fixed directions get a negative eigenvalue, which tells them from the null space.
            kernel -= (kernel @ fixed + fixed * kernel.trace() / len(rows)) @ fixed.T
            eigenvalues, vectors = (part[..., fixed.shape[1] :] for part in _eigh(kernel))
            self.smallest_lambda = (
                _smallest_safe_lambda(eigenvalues, threshold) if eigenvalues[-1] > 0 else np.inf
            )
            eigenvalues, products = np.maximum(eigenvalues, EPS * abs(eigenvalues[-1]) + 1e-300), [kernel]

        self._basis = np.hstack([free_basis, vectors])
        self.costs = np.append(np.zeros(free_basis.shape[1]), 1 / eigenvalues)
        targets = ((rows.targets - rows.target_mean * centred) * self._roots).T
        self.projections = targets @ self._basis
        self.unexplained = ((targets - self.projections @ self._basis.T) ** 2).sum(axis=1)
        self._products = products

    def _refit(self, coordinates: Array) -> Array:
        fitted = reduce(operator.matmul, self._products, coordinates * self.costs @ self._basis.T)
        return np.where(self.costs > 0, fitted @ self._basis, coordinates)

    def _over_columns(
        self, function: Callable[[Array], Array], merge: Callable[[Array, Array], Array]
    ) -> Array:
        n, penalized = len(self._rows), self._factors > 0
        columns = self.columns[penalized]
        centre, scale, spread = (part[columns] for part in self._scaling)
        units, X = scale * np.sqrt(self._factors[penalized]), self._rows.X
        # The means are projected out later, so columns that are near centred and to scale need no copy.
        in_place = len(columns) == X.shape[1] and (units == 1).all() and (np.abs(centre) <= spread).all()

        def block(part: slice) -> Array:
            if in_place:
                return X.toarray(part)
            return X.standardized(columns[part], centre[part], units[part]).toarray()

        parts = chunks(len(columns), max(2**20 // n, min(2 * n, 2048)))
        return thread_reduce(lambda part: function(block(part)), merge, parts)

    def coefs(self, coordinates: Array) -> Array:
        centre, scale, _ = self._scaling
        free, X = self._factors == 0, self._rows.X
        duals = coordinates * self.costs @ (self._basis * self._roots).T
        coefs = X.correlate(duals, centre if self._scaling.has_large_means else None)  # the duals sum to 0
        if len(self.columns) < len(centre):
            coefs = coefs.take(self.columns, axis=1)
        coefs *= 1 / (scale[self.columns] * np.where(free, np.inf, self._factors))
        if free.any():
            raw = coefs / scale[self.columns]
            fitted = (X.times(raw, self.columns) - raw @ centre[self.columns, None]) * self._roots.T
            norms = np.linalg.norm(self._free, axis=0)
            rest = self._basis @ coordinates.T - fitted.T
            coefs[:, free] = np.linalg.lstsq(self._free / norms, rest, RANK_CUT)[0].T / norms
        return coefs

    def basis(self, rows: Rows, part: slice) -> Array:
        return np.asarray(self._basis[part] / self._roots[part])

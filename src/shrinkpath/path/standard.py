"""Which solver each lambda goes to."""

from collections.abc import Iterator
from contextlib import nullcontext

import numpy as np

from shrinkpath.arrays import EPS, Array
from shrinkpath.data import Rows, Scaling
from shrinkpath.path.form import StandardForm
from shrinkpath.runtime.threads import serial_blas
from shrinkpath.solvers import orthogonal
from shrinkpath.solvers.follow import follow, stepping_stones
from shrinkpath.solvers.loss import Loss
from shrinkpath.solvers.solutions import Solutions, coordinates_of
from shrinkpath.solvers.spectrum import Spectrum, decompose, root_of

_CANCELLATION = 300  # coefficients this many times the size of y mean columns near dependence


def has_sound_digits(sizes: Array, null_objective: Array | float) -> Array:
    """Whether a Gram matrix is precise enough for coefficients whose effects add up to these sizes."""
    return sizes**2 <= _CANCELLATION**2 * 2 * null_objective


class StandardProblem(StandardForm):
    _spectrum: Spectrum | None = None

    @property
    def is_decomposed(self) -> bool:
        """Whether positive lambdas are solved from the spectrum."""
        n, p = self.rows.X.shape
        if (
            self.l1_ratio > 0
            or self.bounds is not None
            or not (self.is_gaussian or (p > n and not self.rows.is_streamed))
        ):
            return False
        return not self.rows.X.is_sparse or self.rows.known_moments is not None or n * p * min(n, p) < 2e10

    def spectrum(self, smallest_lambda: float) -> Spectrum:
        if self._spectrum is None or self._spectrum.smallest_lambda > smallest_lambda:
            rows = self.rows
            if not (self.is_gaussian or rows.is_streamed):  # only the basis is wanted, so any target will do
                rows = Rows(rows.X, np.zeros(len(rows)), rows.weights)
            self._spectrum = decompose(rows, self.scaling, self.factors, self.centred, smallest_lambda)
        return self._spectrum

    def solve(self, lambdas: Array, start: Solutions | None = None) -> Iterator[Solutions]:
        """Yield the solutions at falling `lambdas`, a few at a time. One that misses `tol` is the last."""
        if self.is_decomposed and self.is_gaussian:
            yield self._ridge(lambdas)
            return
        is_exact = self.is_gaussian and self.penalty is self.net and self.rows.known_moments is not None
        if lambdas[0] >= self._first_lambda * (1 - 4 * EPS) and lambdas[0] > 0 and not is_exact:
            yield self.start  # exactly at rest, where a Newton step might leave dust
            if not len(lambdas := lambdas[1:]):
                return
        positive = lambdas[lambdas > 0] if lambdas[-1] == 0 else lambdas
        if len(positive):
            with serial_blas() if self.rows.X.n_stored > 50_000 else nullcontext():
                if self.is_decomposed:
                    yield from self._on_basis(positive)
                elif self.penalty is self.net:
                    yield from self._follow(positive, start or self.start)
                else:
                    yield from self._descend(positive, start)
        if len(positive) < len(lambdas):
            yield self._at_zero().take(np.zeros(len(lambdas) - len(positive), np.intp))

    def _ridge(self, lambdas: Array) -> Solutions:
        spectrum = self.spectrum(lambdas[-1])
        ridge = spectrum.solve(lambdas)
        charges = lambdas * (
            spectrum.kept(lambdas) ** 2 @ (spectrum.costs * (spectrum.projections**2).sum(axis=0))
        )
        return ridge._replace(gaps=self.goal.relative(ridge.gaps, ridge.losses + charges / 2))

    def _walk(
        self, loss: Loss, lambdas: Array, start: Solutions, stones: Array | None = None
    ) -> Iterator[Solutions]:
        screens = loss.is_worth_screening(len(lambdas)) and self.penalty.gradient_per_lambda < np.inf
        entry = self._entry(loss, start) if screens else None
        return follow(loss, self.penalty, lambdas, start, self.goal, entry, stones)

    def _follow(self, lambdas: Array, start: Solutions) -> Iterator[Solutions]:
        for solved in self._walk(self.loss(), lambdas, start):
            count = self._count_trusted(solved) if self.is_gaussian else len(solved.gaps)
            if count:
                start = solved if count == len(solved.gaps) else solved.take(slice(count))
                yield start
                lambdas = lambdas[count:]
            if count < len(solved.gaps):
                yield from self._orthogonally(lambdas, start.take(slice(-1, None)))
                return

    def _descend(self, lambdas: Array, start: Solutions | None) -> Iterator[Solutions]:
        loss, stones = self.loss(), None
        loss.prepare_for_descent(self.is_grouped)
        if self.is_concave:  # which minimum is found depends on the way there, so it is always the same one
            first = self._first_lambda if self._first_lambda < np.inf else self.first_lambda()
            stones = stepping_stones(first, self.depth, lambdas, start is not None)
        return self._walk(loss, lambdas, start or self.start, stones)

    def _count_trusted(self, solved: Solutions) -> int:
        """How many leading solutions met `tol` with no reason to doubt the Gram matrix's digits."""
        columns = solved.coordinates // self.n_outputs
        sizes = np.abs(solved.coefs) @ (self.scaling.spread / self.scaling.scale)[columns]
        trusted = (solved.gaps <= self.tol) & has_sound_digits(sizes, self.goal.null_objective)
        return len(trusted) if trusted.all() else int(trusted.argmin())

    def _orthogonally(self, lambdas: Array, start: Solutions) -> Iterator[Solutions]:
        n, p = self.rows.X.shape
        if min(n, p) * p > 3e7:  # too large for the last resort, so the quick solver's word stands
            yield from self._walk(self.loss(), lambdas, start)
            return
        columns = np.arange(p)
        root, targets = root_of(self.rows, self.scaling, columns, self.centred)
        K = self.n_outputs
        coordinates, terms = coordinates_of(columns, K), self.net.terms[:, ::K]
        table = start.on(coordinates).reshape(p, K)
        for lam in lambdas[:, None]:
            solved = [orthogonal.solve(root, targets[:, k], terms, lam[0], table[:, k]) for k in range(K)]
            table, gap = np.column_stack([coefs for coefs, _ in solved]), sum(gap for _, gap in solved)
            coefs, losses = table.reshape(1, -1), np.array([((targets - root @ table) ** 2).sum() / 2])
            gaps = self.goal.relative(np.array([gap]), losses + self.net.values(coefs, lam))
            yield Solutions(coordinates, coefs, losses, gaps)

    def _at_zero(self) -> Solutions:
        """The unpenalized fit; where that is not unique, the limit of ridge."""
        zero = np.zeros(1)
        if self.bounds is None:
            return self._ridge(zero) if self.is_gaussian else next(self._on_basis(zero))
        ridge = StandardProblem(
            self.rows, self.family, self.scaling, self.centred, self.factors, 0.0, self.bounds, self.tol
        )
        size = self.curvatures().min(initial=1.0)
        *_, near = ridge.solve(size * np.array([1.0, 1e-2, 1e-4, 1e-6, 1e-8]))
        near = near.take(slice(-1, None))
        if self.is_gaussian:
            return next(self._orthogonally(zero, near))
        coordinates = np.arange(len(self.penalty.rest))
        return self._unpenalized(self.net, coordinates, near.on(coordinates)[0], self.goal)

    def _on_basis(self, lambdas: Array) -> Iterator[Solutions]:
        """A smooth problem in the orthonormal basis: at most n columns, of full rank, and minimal in norm."""
        spectrum = self.spectrum(lambdas[-1] / max(1.0, float(np.abs(self.rows.outcomes).mean())))
        r, K = len(spectrum.costs), self.n_outputs
        rows = self.rows.with_design(lambda part: spectrum.basis(part, slice(None)), r)
        unit = Scaling(np.zeros(r), np.ones(r), np.ones(r))
        costs = spectrum.costs * (lambdas[0] > 0)
        reduced = StandardProblem(rows, self.family, unit, self.centred, costs, 0.0, None, self.tol)
        columns = np.append(spectrum.columns, [len(self.factors)] * self.has_intercept).astype(np.intp)
        everything = np.arange((r + self.has_intercept) * K)
        for solved in reduced._follow(lambdas, reduced.start) if lambdas[0] > 0 else [reduced.start]:
            L = len(solved.gaps)
            table = solved.on(everything).reshape(L, -1, K).transpose(0, 2, 1).reshape(L * K, -1)
            table = np.hstack([spectrum.coefs(table[:, :r]), table[:, r:]])
            coefs = table.reshape(L, K, -1).transpose(0, 2, 1).reshape(L, -1)
            yield Solutions(coordinates_of(columns, K), coefs, solved.losses, solved.gaps)

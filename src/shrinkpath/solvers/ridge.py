"""Ridge, and its limit at lambda 0, from one decomposition of X (Golub, Heath and Wahba 1979)."""

from collections.abc import Iterator

import numpy as np

from shrinkpath.arrays import Array
from shrinkpath.data import Rows, Scaling
from shrinkpath.solvers.follower import PathFollower
from shrinkpath.solvers.orthogonal import OrthogonalSolver
from shrinkpath.solvers.problem import Problem
from shrinkpath.solvers.solutions import Solutions, coordinates_of
from shrinkpath.solvers.solver import Solver
from shrinkpath.solvers.spectrum import Spectrum, decompose

_MARGIN = 1e3  # of the grid beyond the spectrum's ends, where a thousandth of any direction is kept or lost
_GRAM_RANGE = 1e-13  # of the spectrum that the quick decomposition sees
_EVEN = 1e4  # columns whose curvatures differ by more use that range up
_TOWARDS_ZERO = np.array([1.0, 1e-2, 1e-4, 1e-6, 1e-8])  # lambdas, over the smallest curvature


class _Decomposing(Solver):
    _spectrum: Spectrum | None = None

    def spectrum(self, smallest_lambda: float) -> Spectrum:
        if self._spectrum is None or self._spectrum.smallest_lambda > smallest_lambda:
            problem, data = self.problem, self.problem.data
            if isinstance(data, Rows) and not problem.family.is_least_squares:  # only the basis is wanted
                data = Rows(data.X, np.zeros(len(data)), data.weights)
            self._spectrum = decompose(
                data, problem.scaling, problem.factors, problem.centred, smallest_lambda
            )
        return self._spectrum


class RidgeSolver(_Decomposing):
    """Least squares, where each lambda only shrinks the coordinates of one fit."""

    takes_zero = True

    @staticmethod
    def supports(problem: Problem) -> bool:
        return problem.family.is_least_squares and problem.l1_ratio == 0 and problem.bounds is None

    def solve(self, lambdas: Array, start: Solutions | None = None) -> Iterator[Solutions]:
        spectrum = self.spectrum(lambdas[-1])
        ridge = spectrum.solve(lambdas)
        sizes = spectrum.kept(lambdas) ** 2 @ (spectrum.costs * (spectrum.projections**2).sum(axis=0))
        yield ridge._replace(gaps=self.problem.goal.relative(ridge.gaps, ridge.losses + lambdas * sizes / 2))

    def lambda_range(self) -> tuple[float, float]:
        if not len(curvatures := self.problem.ridge_curvatures()):
            return 0.0, 0.0
        is_even = curvatures.max() < _EVEN * curvatures.min()
        costs = self.spectrum(np.inf if is_even else 0.0).costs
        if not len(eigenvalues := 1 / costs[costs > 0]):
            return 0.0, 0.0
        if is_even:
            eigenvalues = eigenvalues[eigenvalues > _GRAM_RANGE * eigenvalues.max()]
        return _MARGIN * eigenvalues.max(), eigenvalues.min() / _MARGIN


class BasisSolver(_Decomposing):
    """Other families, in an orthonormal basis of at most n columns (Hastie and Tibshirani 2004)."""

    @staticmethod
    def supports(problem: Problem) -> bool:
        return problem.l1_ratio == 0 and problem.bounds is None

    def solve(self, lambdas: Array, start: Solutions | None = None) -> Iterator[Solutions]:
        full, is_zero = self.problem, lambdas[0] == 0
        spectrum = self.spectrum(lambdas[-1] / max(1.0, float(np.abs(full.data.outcomes).mean())))
        rank, K = len(spectrum.costs), full.n_outputs
        data = full.data.with_design(lambda rows: spectrum.basis(rows, slice(None)), rank)
        unit = Scaling(np.zeros(rank), np.ones(rank), np.ones(rank))
        costs = np.zeros(rank) if is_zero else spectrum.costs
        reduced = Problem(
            data,
            full.family,
            full.penalty,
            0.0,
            unit,
            full.centred,
            costs,
            None,
            full.tol,
            full.is_scored_only,
        )
        columns = np.append(spectrum.columns, len(full.factors)) if full.has_intercept else spectrum.columns
        everything = np.arange((rank + full.has_intercept) * K)
        for solved in [reduced.start] if is_zero else PathFollower(reduced).solve(lambdas):
            L = len(solved.gaps)
            table = solved.on(everything).reshape(L, -1, K).transpose(0, 2, 1).reshape(L * K, -1)
            table = np.hstack([spectrum.coefs(table[:, :rank]), table[:, rank:]])
            coefs = table.reshape(L, K, -1).transpose(0, 2, 1).reshape(L, -1)
            yield Solutions(coordinates_of(columns, K), coefs, solved.losses, solved.gaps)


class BoundedLimit(Solver):
    """Lambda 0 within bounds, reached along ridge's path so that it is that path's limit."""

    @staticmethod
    def supports(problem: Problem) -> bool:
        return problem.l1_ratio == 0

    def solve(self, lambdas: Array, start: Solutions | None = None) -> Iterator[Solutions]:
        problem = self.problem
        *_, near = PathFollower(problem).solve(problem.ridge_curvatures().min(initial=1.0) * _TOWARDS_ZERO)
        if problem.family.is_least_squares:
            kind = OrthogonalSolver if OrthogonalSolver.supports(problem) else PathFollower
            yield from kind(problem).solve(lambdas, near.last())
        else:
            coordinates = np.arange(len(problem.net.rest))
            yield problem.unpenalized(problem.net, coordinates, near.last().on(coordinates), problem.goal)

"""One training set with its options, solved at any lambdas in the user's units."""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from shrinkpath.arrays import Array
from shrinkpath.data import Dataset, Rows
from shrinkpath.errors import ConvergenceError, SeparationError
from shrinkpath.families import CoxFamily
from shrinkpath.options import Options
from shrinkpath.path import endings
from shrinkpath.path.adaptive import adaptive_factors
from shrinkpath.path.relaxed import ends_above_noise, refitted
from shrinkpath.path.standardize import standardized
from shrinkpath.path.units import in_user_units, nearest_solution
from shrinkpath.results import Fit, Path, Schema
from shrinkpath.results.hazard import BaselineHazard
from shrinkpath.runtime.threads import jobs
from shrinkpath.solvers.choice import choose_solver, suits_one_kernel
from shrinkpath.solvers.problem import Problem
from shrinkpath.solvers.ridge import RidgeSolver
from shrinkpath.solvers.solutions import Solutions, count_leading
from shrinkpath.solvers.spectrum import Spectrum

Advance = Callable[[int], None] | None  # is told how many more lambdas are solved

_IDLE_RANGE = 1.0, 1e-4  # of the grid, where no lambda changes anything
# Shares of the automatic grid in its first stretch, before which few curves have turned, and in each later
# one. Where a lambda costs little beside a stretch's set-up, they are longer.
_STRETCHES, _LONG_STRETCHES = (0.45, 0.15), (0.6, 0.2)
_EXTENSION, _MOST_EXTENSIONS = 0.25, 12  # the share in each stretch beyond the grid, and how many


def _means(problem: Problem) -> Array:
    if problem.centred:
        return problem.scaling.centre
    data = problem.data
    return data.moments().mean[: data.shape[1]] if data.has_moments else data.present_means()


class PathFitter:
    """The full data and every fold go through one of these."""

    def __init__(
        self,
        data: Dataset,
        options: Options,
        schema: Schema,
        total_weight: float | None = None,
        is_scored_only: bool = False,
    ) -> None:
        """`total_weight` is that of the full data when `data` is a fold, which keeps the per-row penalty."""
        if options.missing == "impute":
            fill = data.present_means()
            schema, data = replace(schema, features=replace(schema.features, fill=fill)), data.filled(fill)
        self.data, self.schema, self.total_weight = data, schema, total_weight or data.total_weight
        self.lam_scale, l1_ratio = options.as_mean_objective(self.total_weight)
        problem = standardized(data, options, schema, l1_ratio, is_scored_only)
        if schema.features.fills and schema.features.stand_ins is None and total_weight is None:
            self.schema = replace(schema, features=replace(schema.features, means=_means(problem)))
        # Folds are given these options, so that lambda means the same in each.
        self.options = (
            options if problem.penalty is options.penalty else replace(options, penalty=problem.penalty)
        )
        self._adaptive_factors, self._adaptive_range = None, 1.0
        if options.adaptive:
            with endings.explaining_separation(schema):
                factors, units = adaptive_factors(problem)
            self._adaptive_factors, self._adaptive_range = factors * units, float(factors.max())
            problem = replace(problem, factors=problem.factors * self._adaptive_factors)
        self.problem, self.solver = problem, choose_solver(problem)
        self._shrunk: Path | None = None  # a relaxed path is no start for the solver, so this one is kept

    @property
    def rows(self) -> Rows:
        """For what a stream cannot give."""
        return self.data.in_memory("This rule, with this family and penalty,")

    @property
    def stretch(self) -> int:
        """The lambdas in each of `extensions`."""
        return math.ceil(_EXTENSION * self.options.n_lambdas)

    @property
    def is_decomposed(self) -> bool:
        return isinstance(self.solver, RidgeSolver) and bool((self.problem.factors < np.inf).any())

    @property
    def has_compiled_folds(self) -> bool:
        return suits_one_kernel(self.problem, is_fold=True)

    def spectrum(self, lambdas: Array) -> Spectrum:
        """The decomposition that solves least-squares ridge at these lambdas."""
        assert isinstance(self.solver, RidgeSolver)
        return self.solver.spectrum(lambdas.min() * self.lam_scale)

    def grid(self) -> Array:
        """The user's lambdas, or the automatic ones."""
        if self.options.lambdas is not None:
            return self.options.lambdas
        first, last = self.lambda_range()
        last /= self._adaptive_range  # so that even the most penalized feature gets its turn
        count = self.options.n_lambdas
        return np.asarray(first * (last / first) ** (np.arange(count) / max(count - 1, 1)))

    def lambda_range(self) -> tuple[float, float]:
        with endings.explaining_separation(self.schema):
            first, last = self.solver.lambda_range()
        first, last = (first, last) if first > 0 else _IDLE_RANGE
        return first / self.lam_scale, last / self.lam_scale

    def whole_path(self, advance: Advance = None) -> Path:
        """The path on `grid`."""
        path = self.solve(self.grid(), may_stop=self.options.lambdas is None, advance=advance)
        extensions = self.extensions(path, advance)
        while self.ends_above_noise(path) and (more := next(extensions, None)) is not None:
            path = path.followed_by(more)
        return path

    def first_stretch(self, advance: Advance = None) -> Path:
        """The start of the automatic grid, which `extensions` carries on."""
        return self.solve(self.grid()[: self._stretches()[0]], may_stop=True, advance=advance)

    def _stretches(self) -> list[int]:
        n, p = self.data.shape
        shares = _LONG_STRETCHES if self.has_compiled_folds and n > p else _STRETCHES
        return [max(math.ceil(share * self.options.n_lambdas), 2) for share in shares]

    def ends_above_noise(self, path: Path) -> bool:
        """Whether this is a relaxed path that must go on, whatever its scores."""
        return self.options.relax and ends_above_noise(self.problem, path, path.lambdas[-1] * self.lam_scale)

    def extensions(self, path: Path, advance: Advance = None) -> Iterator[Path]:
        """The rest of an automatic grid in stretches; then more, while there is anything to learn."""
        if self.options.lambdas is not None or len(path) < 2:
            return
        rest = self.grid()[len(path) :] if len(path) < self.options.n_lambdas else np.empty(0)
        falls = (path.lambdas[1] / path.lambdas[0]) ** np.arange(1, self.stretch + 1)
        step, beyond = self._stretches()[1], 0
        while not path.stop_reason:
            if len(rest):
                lambdas, rest = np.split(rest, [step])
            elif (beyond := beyond + 1) <= _MOST_EXTENSIONS and not endings.is_saturated(self.problem, path):
                lambdas = path.lambdas[-1] * falls
            else:
                return
            try:
                path = self.solve(lambdas, path, may_stop=True, advance=advance)
            except (ConvergenceError, SeparationError):  # at the stretch's very first lambda
                if not self.may_end_at(lambdas[0]) and self.problem.penalty.is_convex:
                    raise
                return
            yield path

    def solve(
        self,
        lambdas: Array,
        start: Path | None = None,
        *,
        may_stop: bool = False,
        may_fail: bool = False,
        advance: Advance = None,
    ) -> Path:
        """The path at `lambdas`, kept in their order, begun from the nearest solution of `start`.

        Falling lambdas of an automatic grid end early: with `may_stop` for any reason in `endings`, and
        with `may_fail` only where the next cannot be solved.
        """
        is_falling = len(lambdas) < 2 or bool((lambdas[1:] <= lambdas[:-1]).all())
        order: Any = slice(None) if is_falling else np.argsort(-lambdas, kind="stable")
        falling, is_relaxed = lambdas[order], self.options.relax
        start = self._shrunk if is_relaxed and start else start
        solutions, ending = self._until_ending(falling, start, may_stop, None if is_relaxed else advance)
        if is_relaxed and len(solutions.gaps):
            solutions = refitted(self.problem, self._kept_shrunk(falling, solutions), advance)
            if (count := count_leading(solutions.gaps <= self.options.tol)) < len(solutions.gaps):
                solutions, ending = (
                    solutions.first(count),
                    endings.failure(self.problem, count, falling, solutions.gaps),
                )
        count = len(solutions.gaps)
        if (
            ending
            and ending.error
            and not (
                count
                and (may_stop or may_fail)
                and (isinstance(ending.error, SeparationError) or self.may_end_at(falling[count]))
            )
        ):
            raise ending.error
        solutions = solutions if is_falling else solutions.take(np.argsort(order))
        return self._path(
            lambdas[:count], solutions, ending.reason if ending and count < len(lambdas) else None
        )

    def may_end_at(self, lam: float) -> bool:
        """Whether a grid may end where it fails. In its upper half that would hide models that matter."""
        first, last = self.lambda_range()
        return bool(lam < np.sqrt(first * last))

    def _kept_shrunk(self, lambdas: Array, solutions: Solutions) -> Path:
        shrunk = replace(self._path(lambdas[: len(solutions.gaps)], solutions, None), _source=None)
        if self._shrunk is None or len(shrunk) > 1:
            self._shrunk = shrunk if self._shrunk is None else self._shrunk.followed_by(shrunk)
        return shrunk

    def _until_ending(
        self, lambdas: Array, start: Path | None, may_stop: bool, advance: Advance
    ) -> tuple[Solutions, endings.Ending | None]:
        parts, ending = [], None
        with endings.explaining_separation(self.schema):
            for solved in self._solutions(lambdas, start):
                ending = endings.within(self.problem, solved, lambdas, may_stop)
                parts.append(solved.first(ending.n_kept) if ending else solved)
                if ending:
                    break
                lambdas = lambdas[len(solved.gaps) :]
                if advance:
                    advance(len(solved.gaps))
        return Solutions.join(parts), ending

    def _solutions(self, lambdas: Array, start: Path | None) -> Iterator[Solutions]:
        """At falling lambdas, a few at a time."""
        problem, solver = self.problem, self.solver
        if not (problem.factors < np.inf).any():
            yield problem.null.take(np.zeros(len(lambdas), np.intp))
            return
        positive = lambdas if lambdas[-1] > 0 or solver.takes_zero else lambdas[lambdas > 0]
        if len(positive):
            warm = nearest_solution(problem, start, lambdas[0]) if start and solver.takes_start else None
            yield from solver.solve(positive * self.lam_scale, warm)
        if zeros := len(lambdas) - len(positive):
            [solved] = choose_solver(problem, at_zero=True).solve(np.zeros(1))
            yield solved.take(np.zeros(zeros, np.intp))

    def fit_at(self, lam: float, path: Path) -> Fit:
        """The fit at one lambda, on the path's grid or off it."""
        own = path
        if lam not in path.lambdas:
            with jobs(self.options.n_jobs):
                own = self.solve(np.array([lam]), start=path)
        i = int(np.argmax(own.lambdas == lam))
        intercept = own.intercepts[i].copy() if own.intercepts.ndim > 1 else float(own.intercepts[i])
        figures = float(own.gaps[i]), float(own.df[i]), float(own.deviances[i])
        fit = Fit(float(lam), own.widened(own.values[i]), intercept, *figures, path)
        fit.centres = self.problem.scaling.centre[np.atleast_2d(fit.coef).any(axis=0)]
        if isinstance(family := self.options.family, CoxFamily):
            eta = own.take(slice(i, i + 1)).linear(self.rows)[0, 0]
            fit.baseline = BaselineHazard.estimate(family, self.rows, eta, self.schema.strata)
        return fit

    def _path(self, lambdas: Array, solutions: Solutions, stop_reason: str | None) -> Path:
        problem = self.problem
        columns, values, intercepts = in_user_units(problem, self.options.bounds, lambdas, solutions)
        df = (values != 0).reshape(len(lambdas), -1).sum(axis=1) if solutions.df is None else solutions.df
        if problem.n_outputs == 1:
            values, intercepts = values[:, 0], intercepts[:, 0]
        return Path(
            lambdas=lambdas,
            intercepts=intercepts,
            gaps=solutions.gaps,
            df=df,
            deviances=2 * solutions.losses,
            columns=columns,
            values=values,
            spreads=problem.scaling.spread,
            null_intercept=problem.null_intercept,
            null_deviance=2 * problem.goal.null_objective,
            n_rows=len(self.data),
            options=self.options,
            schema=self.schema,
            stop_reason=stop_reason,
            adaptive_factors=self._adaptive_factors,
            _source=self,
        )

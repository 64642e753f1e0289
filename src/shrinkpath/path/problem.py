"""One training set with its options. Everything that is learned from data is learned here."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from shrinkpath.arrays import Array
from shrinkpath.data import Rows, Scaling
from shrinkpath.data.products import first_pass
from shrinkpath.errors import ConvergenceError, SeparationError
from shrinkpath.families import Cox, Gaussian
from shrinkpath.options import Options
from shrinkpath.path.grid import automatic_grid
from shrinkpath.path.standard import StandardProblem
from shrinkpath.path.units import in_user_units, nearest_solution
from shrinkpath.results import Fit, Path, Schema
from shrinkpath.results.hazard import BaselineHazard
from shrinkpath.runtime import memory
from shrinkpath.runtime.threads import jobs
from shrinkpath.solvers.solutions import Solutions

_SATURATED = 0.999  # share of the null deviance explained


def suits_moments(rows: Rows, options: Options) -> bool:
    """Whether one Gram matrix of all columns is the cheapest way to the whole path."""
    n, p = rows.X.shape
    if not isinstance(options.family, Gaussian):
        return False
    if options.l1_ratio == 0 and options.bounds is None:
        return p <= n and (p <= 3000 or not rows.X.is_sparse)
    if rows.X.is_sparse:
        return p <= min(n, 300)
    if options.lambdas is not None and len(options.lambdas) < 3:
        return p <= 100 or p <= min(n, 200)
    return p <= 100 or p <= min(n, 1000) or p <= min(n / 4, 2500)


def _linear(fit: Fit, rows: Rows) -> Array:
    coef = np.atleast_2d(fit.coef)
    used = np.flatnonzero(coef.any(axis=0))
    eta = rows.X.times(coef[:, used], used) + np.reshape(fit.intercept, (-1, 1))
    return eta if rows.offset is None else eta + rows.offset.T


class Problem:
    """Solves at any lambdas, in the user's units and on the user's scale of lambda."""

    def __init__(
        self, rows: Rows, options: Options, schema: Schema, total_weight: float | None = None
    ) -> None:
        """`total_weight` is that of the full data when `rows` are a fold, which keeps the per-row penalty."""
        if options.missing == "impute":
            fill = rows.present_means()
            schema, rows = replace(schema, fill=fill), rows.filled(fill)
        self.rows, self.options, self.schema = rows, options, schema
        self.total_weight = total_weight or rows.total_weight
        self.lam_scale, l1_ratio = options.as_mean_objective(self.total_weight)
        options.family.check_fittable(rows.outcomes, schema.classes)
        self.scaling, cross = self._learn_scaling()

        factors = 1.0 if options.penalty_factor is None else options.penalty_factor
        factors = np.where(self.scaling.spread > 0, factors, np.inf)
        bounds = None if options.bounds is None else options.bounds * self.scaling.scale
        fixed = rows, options.family, self.scaling, options.centred
        self.standard = StandardProblem(*fixed, factors, l1_ratio, bounds, options.tol, options)
        if cross is not None and not self.scaling.has_large_means:
            self.standard.null_gradients = -cross[None] / self.scaling.scale
        self._is_flat = self._has_constant_target() and not self.standard.penalty.rest.any()
        if self._is_flat:
            self.standard = StandardProblem(*fixed, factors + np.inf, l1_ratio, bounds, options.tol)

    def _learn_scaling(self) -> tuple[Scaling, Array | None]:
        """Also least squares' mean product of each column with y, if that saves a pass over X."""
        rows, p, cross = self.rows, self.schema.n_features, None
        may_compile = self.options.l1_ratio > 0  # ridge promises to need no compilation
        memory.require(16 * p, f"A model of {p:,} columns", "Drop the columns that are empty.")
        if rows.known_moments is not None or suits_moments(rows, self.options):
            memory.require(4 * p * p, f"The Gram matrix of {p:,} columns", "Use fewer columns.")
            if rows.known_moments is None:
                [rows.known_moments] = rows.moments_by_set([np.arange(len(rows))], may_compile)
            weight, mean, scatter = rows.known_moments
            mean, variance = mean[:p], scatter.diagonal()[:p] / weight
        else:
            raw, cross = self._first_pass() if may_compile else (None, None)
            mean, variance = rows.X.column_moments(rows.shares, raw)
        if not variance.sum() < 1e300:
            if not rows.is_streamed:  # a stream checks its values as it reads them
                self.schema.refuse_not_finite(rows.X)
            raise ValueError(f"Column {np.argmin(variance < 1e300)} of X is too large to square. Rescale it.")
        return Scaling.of(mean, variance, self.options.centred, self.options.standardize), cross

    def _first_pass(self) -> tuple[tuple[Array, Array], Array | None]:
        rows, y = self.rows, None
        with np.errstate(over="ignore", invalid="ignore"):
            if isinstance(self.options.family, Gaussian) and rows.y.ndim == 1:
                y = rows.targets[:, 0] - rows.target_mean * self.options.centred
            return first_pass(rows.X, rows.shares, y)

    def _has_constant_target(self) -> bool:
        standard, rows = self.standard, self.rows
        if standard.is_gaussian:
            if not standard.goal.null_objective < 1e300:
                raise ValueError("y is too large to square. Rescale it.")
            return bool(2 * standard.goal.null_objective <= 1e-28 * (rows.target_mean @ rows.target_mean))
        y = rows.outcomes
        return bool(standard.has_intercept and not rows.has_offset and np.ptp(y) <= 1e-14 * y.max())

    def grid(self) -> Array:
        """The user's lambdas, or the automatic ones."""
        if self.options.lambdas is not None:
            return self.options.lambdas
        try:
            return automatic_grid(self.standard, self.options.n_lambdas) / self.lam_scale
        except SeparationError:
            raise self._separation_error() from None

    def solve(
        self,
        lambdas: Array,
        start: Path | None = None,
        may_stop: bool = False,
        advance: Callable[[int], None] | None = None,
    ) -> Path:
        """The path at `lambdas`, kept in their order, begun from the nearest solution of `start`.

        With `may_stop`, falling lambdas may end once the model is saturated.
        """
        is_falling = len(lambdas) < 2 or bool((lambdas[1:] <= lambdas[:-1]).all())
        order: Any = slice(None) if is_falling else np.argsort(-lambdas, kind="stable")
        falling, stop_reason = lambdas[order], None
        try:
            parts, missed = self._solve_falling(
                falling, start, may_stop and not self.standard.is_gaussian, advance
            )
        except SeparationError:
            raise self._separation_error() from None
        count = sum(len(part.gaps) for part in parts)
        if missed is not None:
            if not self._is_running_away(missed):
                raise self._convergence_error(falling[count:], missed.gaps)
            if not (may_stop and count):
                raise self._runaway_error(falling[count])
            stop_reason = "the model is saturated: at the next lambda it separates the classes"
        elif count < len(lambdas):
            stop_reason = f"the model is saturated: it explains {_SATURATED:.1%} of the deviance"
        solutions = Solutions.join(parts)
        if not is_falling:
            solutions = solutions.take(np.argsort(order))
        return self._path(lambdas[: len(solutions.gaps)], solutions, stop_reason)

    def _solve_falling(
        self, lambdas: Array, start: Path | None, may_stop: bool, advance: Callable[[int], None] | None
    ) -> tuple[list[Solutions], Solutions | None]:
        """The solutions in order, and those that missed `tol`, if that is what ended them."""
        if self._is_flat:
            return [self.standard.null.take(np.zeros(len(lambdas), np.intp))], None
        parts: list[Solutions] = []
        warm = None if start is None else nearest_solution(self.standard, start, lambdas[0])
        for solved in self.standard.solve(lambdas * self.lam_scale, warm):
            if not solved.gaps.max() <= self.options.tol:
                return parts, solved
            if advance:
                advance(len(solved.gaps))
            if may_stop and (last := self._first_saturated(solved)):
                return [*parts, solved.take(slice(last))], None
            parts.append(solved)
        return parts, None

    def _first_saturated(self, solved: Solutions) -> int:
        """How many solutions lead up to the first saturated one, with it; 0 if there is none."""
        saturated = solved.losses <= (1 - _SATURATED) * self.standard.goal.null_objective
        # Large counts are explained that well long before the model has all that matters.
        if self.schema.classes is None and not isinstance(self.options.family, Cox):
            saturated &= np.count_nonzero(solved.coefs, axis=1) > len(self.rows) / 2
        return int(saturated.argmax()) + 1 if saturated.any() else 0

    def is_saturated(self, path: Path) -> bool:
        """Whether the path's last model leaves a smaller lambda nothing more to learn."""
        if self._is_flat or path.stop_reason:
            return True
        if self.schema.classes is not None:
            return self._separates(self.fit_at(path.lambdas[-1], path))
        explains_all = path.deviances[-1] <= (1 - _SATURATED) * path.null_deviance
        return bool(explains_all and path.df[-1] >= 0.8 * (len(self.rows) - 1))

    def _separates(self, fit: Fit) -> bool:
        family = self.options.family
        return not self.rows.average(lambda part: np.array(not family.separates(_linear(fit, part), part.y)))

    def refuse_runaway(self, fit: Fit) -> None:
        """A concave penalty levels off, so it does not hold back features that separate the classes."""
        if self.schema.classes is None or self.options.bounds is not None or self.options.relax:
            return
        if fit.deviance <= (1 - _SATURATED) * fit.path.null_deviance and self._separates(fit):
            raise self._runaway_error(fit.lam)

    def _is_running_away(self, solved: Solutions) -> bool:
        levels_off = self.standard.is_concave and self.options.bounds is None
        return levels_off and self.schema.classes is not None and bool(self._first_saturated(solved))

    def _runaway_error(self, lam: float) -> SeparationError:
        return SeparationError(
            f"Separation: at lam={lam:g} the chosen features separate the classes, and "
            f"{self.options.penalty} does not hold them back, so their coefficients are infinite. "
            "Use a larger lambda, or the lasso."
        )

    def linear(self, fit: Fit) -> Array:
        """A fit's linear predictor on the training rows, with the offset: (K, n)."""
        return _linear(fit, self.rows)

    def fit_at(self, lam: float, path: Path) -> Fit:
        own = path
        if lam not in path.lambdas:
            with jobs(self.options.n_jobs):
                own = self.solve(np.array([lam]), start=path)
        i = int(np.argmax(own.lambdas == lam))
        intercept = own.intercepts[i].copy() if own.intercepts.ndim > 1 else float(own.intercepts[i])
        figures = float(own.gaps[i]), float(own.df[i]), float(own.deviances[i])
        fit = Fit(float(lam), own.widened(own.values[i]), intercept, *figures, path)
        if isinstance(family := self.options.family, Cox):
            fit.baseline = BaselineHazard.estimate(family, self.rows, self.linear(fit)[0], self.schema.strata)
        return fit

    def _convergence_error(self, lambdas: Array, gaps: Array) -> ConvergenceError:
        i = int(np.argmin(gaps <= self.options.tol))
        measure = "stationarity residual" if self.options.concave else "duality gap"
        return ConvergenceError(
            f"The fit at lambda {lambdas[i]:.6g} stopped at a {measure} of {gaps[i]:.1e}, above "
            f"tol={self.options.tol:g}. Try a larger lambda or tol. On a well-posed problem this is a bug."
        )

    def _separation_error(self) -> SeparationError:
        what = (
            "the classes"
            if self.schema.classes is not None
            else "the rows with events or counts from the others"
        )
        return SeparationError(
            f"Separation: unpenalized columns separate {what}, wholly or in part, so the best coefficients "
            "are infinite. Use a lambda above 0, and a penalty_factor above 0 for those columns."
        )

    def _path(self, lambdas: Array, solutions: Solutions, stop_reason: str | None) -> Path:
        columns, values, intercepts = in_user_units(self.standard, self.options.bounds, lambdas, solutions)
        df = solutions.df
        if df is None:
            df = (values != 0).reshape(len(lambdas), -1).sum(axis=1)
        standard = self.standard
        if standard.n_outputs == 1:
            values, intercepts = values[:, 0], intercepts[:, 0]
        return Path(
            lambdas=lambdas,
            intercepts=intercepts,
            gaps=solutions.gaps,
            df=df,
            deviances=2 * solutions.losses,
            columns=columns,
            values=values,
            spreads=self.scaling.spread,
            null_intercept=standard.null_intercept,
            null_deviance=2 * standard.goal.null_objective,
            n_rows=len(self.rows),
            options=self.options,
            schema=self.schema,
            stop_reason=stop_reason,
            _source=self,
        )

"""The adaptive penalty (Zou 2006): features that a pilot fit finds large are penalized less.

The pilot is the same penalty on standardized columns, with its lambda set by the size of its own
residuals, as in the scaled lasso (Sun and Zhang 2012). That works for any number of columns and needs
no folds, so it cannot depend on a seed or on the order of the rows.
"""

from dataclasses import replace

import numpy as np

from shrinkpath.arrays import Array
from shrinkpath.data import Rows
from shrinkpath.options import Options
from shrinkpath.path.problem import Problem
from shrinkpath.results import Fit, Path, Schema
from shrinkpath.solvers.solutions import Solutions

_PILOT_TOL = 1e-9  # fixed, so that `tol` does not change the problem that it applies to
_SETTLED = 0.9  # the pilot's lambda is final once the next would be above this share of it
_DEEPEST = 1e-3  # of the pilot's first lambda; where y has no noise, the search ends here


class AdaptiveProblem(Problem):
    def __init__(
        self, rows: Rows, options: Options, schema: Schema, total_weight: float | None = None
    ) -> None:
        plain = replace(options, standardize=True, tol=_PILOT_TOL, lambdas=None, n_lambdas=1)
        pilot = Problem(rows, plain, schema, total_weight)
        groups = options.group_weights(schema.n_features)[0]
        self._factors = _adaptive_factors(pilot, groups)
        self._range = float(self._factors.max())
        if not options.standardize:  # the pilot's sizes are per standard deviation
            spreads = _root_mean_squares(pilot.scaling.spread**2, groups)
            self._factors *= np.where(spreads > 0, spreads, 1.0)
        factors = self._factors * (1.0 if options.penalty_factor is None else options.penalty_factor)
        weighted = replace(options, penalty_factor=factors, missing="error")
        super().__init__(pilot.rows, weighted, pilot.schema, total_weight)
        self.options = options  # folds are given these, and must not inherit what all rows have taught

    def grid(self) -> Array:
        """The automatic grid goes deeper, so that even the most penalized feature gets its turn."""
        grid = super().grid()
        if self.options.lambdas is not None:
            return grid
        return np.asarray(grid / self._range ** np.linspace(0, 1, len(grid)))

    def _path(self, lambdas: Array, solutions: Solutions, stop_reason: str | None) -> Path:
        return replace(super()._path(lambdas, solutions, stop_reason), adaptive_factors=self._factors)


def effective_rows(rows: Rows) -> float:
    """How many rows of equal weight would give a mean the same precision."""
    squares = rows.average(lambda part: np.asarray(part.total_weight * (part.shares @ part.shares)))
    return rows.total_weight / float(squares)


def _adaptive_factors(pilot: Problem, groups: Array) -> Array:
    """1 / (size + standard error) for each column, scaled so that the smallest is 1."""
    factors = pilot.standard.factors
    penalized = (factors > 0) & (factors < np.inf)
    if not penalized.any():
        return np.ones(len(groups))
    fit, error = _pilot_fit(pilot, groups[penalized], float(np.median(factors[penalized])))
    sizes = _root_mean_squares((np.atleast_2d(fit.coef_std) ** 2).mean(axis=0) * penalized, groups)
    # The error keeps a feature that the pilot dropped within reach.
    sizes += max(error, 1e-6 * sizes.max(), 1e-300)
    return np.asarray(sizes.max() / sizes)


def _pilot_fit(pilot: Problem, groups: Array, factor: float) -> tuple[Fit, float]:
    """The fit whose lambda matches its own noise, and the standard error of one of its coefficients."""
    from scipy.special import chdtri

    standard, count = pilot.standard, np.count_nonzero(np.bincount(groups))
    shared = standard.n_outputs if standard.is_gaussian else 1  # targets that enter together
    width = shared * len(groups) / count
    # A useless feature's gradient passes this many standard deviations with a chance of count^(-2/3).
    margin = np.sqrt(shared * chdtri(width, min(count ** (-2 / 3), 0.5)) / width)
    per_noise = margin / (standard.l1_ratio * factor * pilot.lam_scale)

    top = float(pilot.grid()[0])
    lam, path = top, None
    while True:
        path = pilot.solve(np.array([lam]), path)
        fit = pilot.fit_at(lam, path)
        noise, curvature = _noise(pilot, fit)
        following = max(per_noise * noise, _DEEPEST * top)
        if following > _SETTLED * lam:
            return fit, noise / curvature
        lam = following


def _noise(pilot: Problem, fit: Fit) -> tuple[float, float]:
    """Along a useless standardized column: the gradient's standard deviation, and the loss's curvature."""
    rows, family, K = pilot.rows, pilot.options.family, pilot.standard.n_outputs
    if pilot.standard.is_gaussian:
        return float(np.sqrt(fit.deviance / (K * effective_rows(rows)))), 1.0

    def measure(part: Rows) -> Array:
        eta = fit.path.linear(part.X) + (0.0 if part.offset is None else part.offset.T)
        target = family.target(part.y, part.shares, part.strata)
        curvature = family.curvature(eta[0], target).sum()
        return np.array([part.total_weight * (family.evaluate(eta, target).gradients ** 2).sum(), curvature])

    squares, curvature = rows.average(measure) / K
    return float(np.sqrt(squares / rows.total_weight)), max(float(curvature), 1e-300)


def _root_mean_squares(squares: Array, groups: Array) -> Array:
    """For each column, over its group."""
    return np.asarray(np.sqrt(np.bincount(groups, squares)[groups] / np.bincount(groups)[groups]))

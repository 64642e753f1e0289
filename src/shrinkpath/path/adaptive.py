"""The adaptive penalty (Zou 2006): features that a pilot fit finds large are penalized less.

The pilot is the same penalty on standardized columns, with its lambda set by the size of its own
residuals, as in the scaled lasso (Sun and Zhang 2012). That works for any number of columns and needs
no folds, so it cannot depend on a seed or on the order of the rows.
"""

from dataclasses import replace

import numpy as np

from shrinkpath.arrays import Array
from shrinkpath.data import Rows
from shrinkpath.solvers.choice import choose_solver
from shrinkpath.solvers.problem import Problem
from shrinkpath.solvers.solutions import Solutions

_PILOT_TOL = 1e-9  # fixed, so that `tol` does not change the problem that it applies to
_SETTLED = 0.9  # the pilot's lambda is final once the next would be above this share of it
_DEEPEST = 1e-3  # of the pilot's first lambda; where y has no noise, the search ends here
_WIDEST_RANGE = 1e6  # of the factors


def adaptive_factors(problem: Problem) -> tuple[Array, Array]:
    """For each column: 1 / (size + standard error), scaled so that the smallest is 1; and its unit.

    The sizes are per standard deviation, and the unit takes them to the problem's own scale.
    """
    groups, penalized = problem.penalty.groups(len(problem.factors)), problem.is_penalized
    if not penalized.any():
        return np.ones(len(groups)), np.ones(len(groups))
    units = np.where(problem.scaling.sizes > 0, problem.scaling.sizes, 1.0)
    pilot = replace(
        problem,
        scaling=problem.scaling._replace(scale=problem.scaling.scale * units),
        bounds=None if problem.bounds is None else problem.bounds * units,
        tol=_PILOT_TOL,
        is_scored_only=False,
        null_gradients=None if problem.null_gradients is None else problem.null_gradients / units,
    )
    coefs, error = _pilot_fit(pilot, groups[penalized], float(np.median(problem.factors[penalized])))
    sizes = _root_mean_squares((coefs[:, : len(groups)] ** 2).mean(axis=0) * penalized, groups)
    # The error keeps a feature that the pilot dropped within reach.
    sizes += max(error, sizes.max() / _WIDEST_RANGE, 1e-300)
    if (units != 1).any():
        units = _root_mean_squares(problem.scaling.sizes**2, groups)
    return sizes.max() / sizes, np.where(units > 0, units, 1.0)


def _pilot_fit(pilot: Problem, groups: Array, factor: float) -> tuple[Array, float]:
    """The coefficients, (K, columns), whose lambda matches their own noise; and the standard error of one."""
    from scipy.special import chdtri

    count = np.count_nonzero(np.bincount(groups))
    shared = pilot.n_outputs if pilot.family.is_least_squares else 1  # targets that enter together
    width = shared * len(groups) / count
    # A useless feature's gradient passes this many standard deviations with a chance of count^(-2/3).
    margin = np.sqrt(shared * chdtri(width, min(count ** (-2 / 3), 0.5)) / width)
    solver, solution = choose_solver(pilot), None
    lam = top = solver.lambda_range()[0] or 1.0
    while True:
        [solution] = solver.solve(np.array([lam]), solution)
        coefs = solution.on(np.arange(len(pilot.net.rest))).reshape(-1, pilot.n_outputs).T
        noise, curvature = _noise(pilot, solution, coefs)
        following = max(margin * noise / (pilot.l1_ratio * factor), _DEEPEST * top)
        if following > _SETTLED * lam:
            return coefs, noise / curvature
        lam = following


def _noise(pilot: Problem, solution: Solutions, coefs: Array) -> tuple[float, float]:
    """Along a useless standardized column: the gradient's standard deviation, and the loss's curvature."""
    data, family, scaling, K = pilot.data, pilot.family, pilot.scaling, pilot.n_outputs
    if family.is_least_squares:
        return float(np.sqrt(2 * solution.losses[0] / (K * data.effective_rows()))), 1.0
    columns = np.flatnonzero(coefs[:, : len(pilot.factors)].any(axis=0))
    slopes = coefs[:, columns] / scaling.scale[columns]
    intercepts = (coefs[:, -1] if pilot.has_intercept else 0.0) - slopes @ scaling.centre[columns]

    def measure(rows: Rows) -> Array:
        eta = rows.with_offset((rows.X.times(slopes, columns) + intercepts[:, None])[None])
        target = family.target(rows.y, rows.shares, rows.strata)
        curvature = family.curvature(eta[0], target).sum()
        return np.array([rows.total_weight * (family.evaluate(eta, target).gradients ** 2).sum(), curvature])

    squares, curvature = data.average(measure) / K
    return float(np.sqrt(squares / data.total_weight)), max(float(curvature), 1e-300)


def _root_mean_squares(squares: Array, groups: Array) -> Array:
    """For each column, over its group."""
    return np.asarray(np.sqrt(np.bincount(groups, squares)[groups] / np.bincount(groups)[groups]))

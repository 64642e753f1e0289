"""From training rows and options to a problem on the penalty's scale."""

from dataclasses import replace

import numpy as np

from shrinkpath.arrays import Array
from shrinkpath.data import Dataset, Rows, Scaling
from shrinkpath.data.multiply import first_pass
from shrinkpath.errors import InputError
from shrinkpath.options import Options
from shrinkpath.results import Schema
from shrinkpath.runtime import memory
from shrinkpath.solvers import thresholds
from shrinkpath.solvers.choice import suits_moments
from shrinkpath.solvers.problem import Problem

_LARGEST_SQUARE = 1e300
_ROUNDING = 1e-14  # a y that varies by less than this share of its size is constant
# Rows that a fit puts in the right order lose curvature, so a good fit has about this share of the null's.
_CURVATURE_KEPT = 0.55


def uses_moments(data: Dataset, options: Options, n_lambdas: float) -> bool:
    """Whether least squares is best solved from the moments of all columns."""
    is_ridge = options.l1_ratio == 0 and options.bounds is None
    return options.family.is_least_squares and suits_moments(data, is_ridge, n_lambdas)


def _takes_moments(data: Dataset, options: Options) -> bool:
    n_lambdas = np.inf if options.lambdas is None else len(options.lambdas)
    return data.has_moments or uses_moments(data, options, n_lambdas)


def standardized(
    data: Dataset, options: Options, schema: Schema, l1_ratio: float, is_scored_only: bool
) -> Problem:
    """`l1_ratio` is that of the mean objective."""
    family = options.family
    family.check_fittable(data.outcomes, schema.classes)
    if isinstance(data, Rows) and l1_ratio > 0 and not _takes_moments(data, options):
        has_one_output = family.n_outputs(data.outcomes) == 1
        data = data.compressed(thresholds.SPARSE_DENSITY if has_one_output else thresholds.OUTPUTS_DENSITY)
    scaling, cross = _learn_scaling(data, options, schema)
    factors = 1.0 if options.penalty_factor is None else options.penalty_factor
    problem = Problem(
        data=data,
        family=family,
        penalty=options.penalty_for(family.n_outputs(data.outcomes)),
        l1_ratio=l1_ratio,
        scaling=scaling,
        centred=options.centred,
        factors=np.where(scaling.spread > 0, factors, np.inf),
        bounds=None if options.bounds is None else options.bounds * scaling.scale,
        tol=options.tol,
        is_scored_only=is_scored_only,
        moments=data.moments() if family.is_least_squares and data.has_moments else None,
        null_gradients=None if cross is None or scaling.has_large_means else -cross[None] / scaling.scale,
    )
    if _has_constant_target(problem) and not problem.net.rest.any():
        return replace(problem, factors=problem.factors + np.inf)
    if not problem.penalty.is_convex:
        curvature = problem.null_curvature() * (_CURVATURE_KEPT if family.is_ordinal else 1)
        return replace(problem, penalty=problem.penalty.for_curvature(curvature))
    return problem


def _learn_scaling(data: Dataset, options: Options, schema: Schema) -> tuple[Scaling, Array | None]:
    """Also least squares' mean product of each column with y, if that saves a pass over X."""
    p, cross = schema.n_features, None
    may_compile = options.l1_ratio > 0  # ridge promises to need no compilation
    memory.require(16 * p, f"A model of {p:,} columns", "Drop the columns that are empty.")
    if _takes_moments(data, options):
        memory.require(4 * p * p, f"The Gram matrix of {p:,} columns", "Use fewer columns.")
        weight, mean, scatter = data.moments(may_compile)
        mean, variance = mean[:p], scatter.diagonal()[:p] / weight
    else:
        rows, raw, y = data.in_memory("This fit"), None, None
        with np.errstate(over="ignore", invalid="ignore"):
            if may_compile and options.family.is_least_squares and rows.y.ndim == 1:
                y = rows.targets[:, 0] - rows.target_mean * options.centred
            if may_compile:
                raw, cross = first_pass(rows.X, rows.shares, y)
        mean, variance = rows.X.column_moments(rows.shares, raw)
    if not variance.sum() < _LARGEST_SQUARE:
        if not data.is_streamed:  # a stream checks its values as it reads them
            schema.refuse_not_finite(data.in_memory("This check").X)
        column = int(np.argmin(variance < _LARGEST_SQUARE))
        raise InputError("Column {column} of {X} is too large to square.", "Rescale it.", column=column)
    return Scaling.of(
        mean, variance, options.centred, options.standardize, schema.features.fixed_scales
    ), cross


def _has_constant_target(problem: Problem) -> bool:
    data = problem.data
    if problem.family.is_least_squares:
        if not problem.goal.null_objective < _LARGEST_SQUARE:
            raise InputError("{y} is too large to square.", "Rescale it.")
        return bool(2 * problem.goal.null_objective <= _ROUNDING**2 * (data.target_mean @ data.target_mean))
    y = data.outcomes
    return bool(problem.has_intercept and not data.has_offset and np.ptp(y) <= _ROUNDING * np.abs(y).max())

"""What a penalty trades: the bias and the variance of a fit, when the truth is known."""

from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from shrinkpath.arrays import Array
from shrinkpath.errors import InputError
from shrinkpath.path import PathFitter
from shrinkpath.results import BiasVariance
from shrinkpath.runtime import memory
from shrinkpath.runtime.progress import Progress
from shrinkpath.solvers.spectrum import Spectrum, decompose


def decompose_error(
    fitter: PathFitter, coef: Array, sigma: float, at: Any, n_simulations: int, random: np.random.Generator
) -> BiasVariance:
    """For the fitter's X and options; its y plays no part."""
    truth, options = _Truth(fitter, coef, sigma, at), fitter.options
    grid = truth.draw(random).grid()
    if options.l1_ratio == 0 and options.bounds is None:
        n_simulations, errors = 0, _closed_form(truth, grid)
    else:
        errors = _simulate(truth, grid, n_simulations, random)
    of = "coefficients" if at is None else "predictions"
    return BiasVariance(grid, *errors, _theobald_bound(truth), options.penalty_title, of, n_simulations)


class _Truth:
    """The model that makes the data. Its intercept is 0: a fitted one absorbs any other alike."""

    def __init__(self, fitter: PathFitter, coef: Array, sigma: float, at: Any) -> None:
        self.coef, self.sigma = coef, sigma
        self.noiseless = _with_target(fitter, fitter.rows.X.times(coef[None])[0])
        factors = fitter.options.penalty_factor
        self.factors = np.where(
            fitter.problem.scaling.spread > 0, 1.0 if factors is None else factors, np.inf
        )
        self.points = None if at is None else fitter.schema.matrix(at)
        if self.points is not None and (not self.points.shape[0] or self.points.first_not_finite()):
            raise InputError("{at} must have at least one row, and only finite values.")

    @cached_property
    def spectrum(self) -> Spectrum:
        fitter = self.noiseless
        return decompose(fitter.rows, fitter.problem.scaling, self.factors, fitter.options.centred, 0.0)

    def draw(self, random: np.random.Generator) -> PathFitter:
        rows = self.noiseless.rows
        noise = self.sigma * random.standard_normal(len(rows)) / np.sqrt(rows.shares * rows.total_weight)
        return _with_target(self.noiseless, rows.y + noise)

    def judged(self, coefs: Array, intercepts: Array) -> Array:
        """For each row of coefficients, the vector whose squared norm is wanted."""
        if self.points is None:
            return coefs
        return np.asarray((self.points.times(coefs) + intercepts[:, None]) / np.sqrt(self.points.shape[0]))


def _with_target(fitter: PathFitter, y: Array) -> PathFitter:
    return PathFitter(replace(fitter.rows, y=y), fitter.options, fitter.schema)


def _simulate(truth: _Truth, lambdas: Array, count: int, random: np.random.Generator) -> tuple[Array, Array]:
    """Welford's running mean and scatter, which hold one draw at a time."""
    mean: Any = 0.0
    scatter = np.zeros(len(lambdas))
    with Progress("Simulating", count, truth.noiseless.options.progress) as progress:
        for done in range(1, count + 1):
            path = truth.draw(random).solve(lambdas)
            step = truth.judged(path.coefs - truth.coef, path.intercepts) - mean
            mean = mean + step / done
            scatter += (step**2).sum(axis=1) * (1 - 1 / done)
            progress.advance(1)
    return (mean**2).sum(axis=1), scatter / count


def _closed_form(truth: _Truth, lambdas: Array) -> tuple[Array, Array]:
    """Ridge shrinks each of y's coordinates in an orthonormal basis; their noises are independent."""
    fitter, spectrum = truth.noiseless, truth.spectrum
    rank, p = len(spectrum.costs), len(truth.coef)
    memory.require(3.0 * (rank + len(lambdas)) * p, "The directions of X", "Use fewer rows or columns.")
    directions = np.zeros((rank, p))  # row k: the coefficients that fit basis vector k exactly
    directions[:, spectrum.columns] = (
        spectrum.coefs(np.eye(rank)) / fitter.problem.scaling.scale[spectrum.columns]
    )
    centre, has_intercept = fitter.problem.scaling.centre, fitter.options.fit_intercept
    kept = spectrum.kept(lambdas * fitter.lam_scale)
    expected = kept * spectrum.projections[0] @ directions
    bias = truth.judged(expected - truth.coef, (truth.coef - expected) @ centre)
    effects = (truth.judged(directions, -directions @ centre) ** 2).sum(axis=1)
    of_mean = has_intercept and truth.points is not None  # a prediction also carries the noise of y's mean
    return (bias**2).sum(axis=1), truth.sigma**2 / fitter.total_weight * (kept**2 @ effects + of_mean)


def _theobald_bound(truth: _Truth) -> float | None:
    fitter, options = truth.noiseless, truth.noiseless.options
    used = truth.factors < np.inf
    if options.bounds is not None or truth.coef[~used].any() or used.sum() > len(fitter.rows):
        return None
    if len(truth.spectrum.costs) < used.sum():
        return None
    size = truth.factors[used] @ (truth.coef * fitter.problem.scaling.scale)[used] ** 2
    per_row = fitter.total_weight if options.objective == "mean" else 1
    return float(2 * truth.sigma**2 / size / per_row) if size else np.inf

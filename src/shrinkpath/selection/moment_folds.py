"""Least-squares folds from the held-out sets' moments alone."""

import numpy as np

from shrinkpath.arrays import Array
from shrinkpath.data import Moments, Rows, Scaling
from shrinkpath.path import Problem
from shrinkpath.path.standard import has_sound_digits
from shrinkpath.results import Path
from shrinkpath.solvers.newton import relative_gaps
from shrinkpath.solvers.stacked import solve_stacked

_MOST_WORK = 5e7  # folds x lambdas x columns squared; beyond it the Python around a fold is negligible


def _errors(values: Array, intercepts: Array, moments: Moments) -> Array | None:
    """The mean squared error of each line of coefficients, or None where they would cancel to rounding."""
    weight, mean, scatter = np.asarray(moments.weight)[..., None], moments.mean[..., None], moments.scatter
    lines = np.empty((*intercepts.shape, scatter.shape[-1]))
    lines[..., :-1], lines[..., -1] = values, -1.0
    errors = np.vecdot(lines @ scatter, lines) / weight + ((lines @ mean)[..., 0] + intercepts) ** 2
    spreads = np.sqrt(np.abs(scatter.diagonal(0, -2, -1)) / weight)
    sizes = (np.abs(lines, out=lines) @ spreads[..., None])[..., 0]
    return errors if (errors >= 1e-8 * sizes**2).all() else None


def path_errors(path: Path, moments: Moments) -> Array | None:
    """The null model's and the path's mean squared errors, if the moments can give them."""
    if len(path.null_intercept) > 1:
        return None
    values = np.zeros((1 + len(path), path.schema.n_features))
    values[1:, path.columns] = path.values
    return _errors(values, np.append(path.null_intercept, path.intercepts), moments)


def _suits_stacking(full: Problem, path: Path, n_folds: int) -> bool:
    standard, lambdas = full.standard, path.lambdas
    return bool(
        type(full) is Problem
        and standard.n_outputs == 1
        and standard.penalty is standard.net
        and standard.l1_ratio > 0
        and standard.bounds is None
        and not full.rows.is_streamed
        and n_folds * max(len(lambdas), n_folds) * len(standard.factors) ** 2 < _MOST_WORK
        and n_folds <= 100
        and standard.factors.all()
        and lambdas[-1] > 0
        and (lambdas[1:] <= lambdas[:-1]).all()
    )


def stacked_folds(full: Problem, path: Path, held_out: list[Rows]) -> tuple[list[Path], Array] | None:
    """Each fold's path at the lambdas of `path`, and its errors with the null model's first.

    This is a shortcut for solving a `Problem` per fold, where that is mostly Python's overhead.
    At any doubt it gives None.
    """
    if not _suits_stacking(full, path, len(held_out)):
        return None
    options, p, L = full.options, len(full.standard.factors), len(path)
    tests = Moments(*map(np.array, zip(*(test.moments for test in held_out), strict=True)))
    trains = tests.of_the_others()
    variance = trains.scatter.diagonal(0, 1, 2) / trains.weight[:, None]
    scaling = Scaling.of(trains.mean[:, :p], variance[:, :p], options.centred, options.standardize)
    if not (variance[:, p] > 1e-20 * trains.mean[:, p] ** 2).all():
        return None

    second, scale = trains.second(options.centred), np.ones(variance.shape)
    scale[:, :p] = scaling.scale
    second /= scale[:, :, None] * scale[:, None]
    coefs, losses, objectives, gaps = solve_stacked(
        second, full.standard.net, scaling.spread > 0, path.lambdas * full.lam_scale
    )
    null = second[:, p, p:] / 2
    gaps = relative_gaps(gaps, objectives, null)
    values = np.zeros((len(held_out), 1 + L, p))
    np.multiply(coefs, 1 / scaling.scale[:, None], out=values[:, 1:])
    sizes = (np.abs(values) @ scaling.spread[:, :, None])[:, 1:, 0]
    if not ((gaps <= options.tol) & has_sound_digits(sizes, null)).all():
        return None

    intercepts = trains.mean[:, p:] * options.centred - (values @ scaling.centre[:, :, None])[..., 0]
    if (errors := _errors(values, intercepts, tests)) is None:
        return None
    df, deviances = (coefs != 0).sum(axis=2), 2 * losses
    paths = [
        Path(
            lambdas=path.lambdas,
            intercepts=intercepts[i, 1:],
            gaps=gaps[i],
            df=df[i],
            deviances=deviances[i],
            columns=np.arange(p),
            values=values[i, 1:],
            spreads=scaling.spread[i],
            null_intercept=intercepts[i, :1],
            null_deviance=2 * null[i, 0],
            n_rows=path.n_rows - len(test),
            options=options,
            schema=path.schema,
        )
        for i, test in enumerate(held_out)
    ]
    return paths, errors

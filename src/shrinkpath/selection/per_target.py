"""Ridge with a lambda of its own for each target, all from the one decomposition."""

import operator
from dataclasses import replace
from typing import Any

import numpy as np

from shrinkpath.arrays import Array
from shrinkpath.path import PathFitter
from shrinkpath.results import Fit, Selection
from shrinkpath.results.fit import solved_at
from shrinkpath.runtime.threads import thread_map, thread_reduce
from shrinkpath.selection.guards import best_errors
from shrinkpath.selection.ridge_loo import RidgeLeftOut
from shrinkpath.solvers.factored import Factored


def fit_per_target(fitter: PathFitter, shared: Selection) -> Fit:
    """Give each target the lambda with its own least leave-one-out error, which `shared` has summed."""
    path, rows, K = shared.path, fitter.rows, fitter.problem.n_outputs
    lam: Any
    if not len(path.columns):
        lam = np.full(K, shared.lam)
        return replace(solved_at(path, shared.lam), lam=lam, selection=shared)
    left_out = RidgeLeftOut(fitter, path)

    def errors(run: slice) -> Array:
        predict = left_out.predictor(run)

        def of(part: slice) -> Array:
            misses = predict(part)
            misses -= rows.y[part].T
            return np.asarray(np.square(misses, out=misses) @ rows.shares[part])

        return thread_reduce(of, operator.add, left_out.parts)

    scores = np.vstack(thread_map(errors, left_out.runs()))
    best = best_errors(shared, scores)

    def held_out(_: int) -> Array:
        predictions = np.empty(rows.y.shape)
        for i in np.unique(best):
            predict = left_out.predictor(slice(i, i + 1))
            predictions[:, best == i] = np.hstack([predict(part)[0] for part in left_out.parts])[best == i].T
        return predictions

    spectrum, targets = fitter.spectrum(path.lambdas), np.arange(K)
    lost = (1 - spectrum.kept(path.lambdas[best] * fitter.lam_scale)) * spectrum.projections
    lam = path.lambdas[best]
    stored: object = path.values
    coef = path.widened(stored.one_each(best) if isinstance(stored, Factored) else path.values[best, targets])
    return Fit(
        lam=lam,
        coef=coef,
        centres=fitter.problem.scaling.centre[coef.any(axis=0)],
        intercept=path.intercepts[best, targets],
        gap=float(path.gaps[best].max()),
        df=float(path.df[best].mean()),
        deviance=float(spectrum.unexplained.sum() + (lost**2).sum()),
        path=path,
        selection=replace(shared, target_scores=scores, target_best=best, _held_out=held_out),
    )

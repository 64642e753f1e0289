"""Nested cross-validation: everything, the choice of lambda included, is redone in each fold."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from shrinkpath.arrays import Array
from shrinkpath.results import Fit, Path
from shrinkpath.results.assessment import Assessment
from shrinkpath.runtime.progress import Progress
from shrinkpath.selection.held_out import FoldFit, HeldOut
from shrinkpath.selection.resampling import resample
from shrinkpath.selection.sizes import feature_counts


def assess_procedure(outer: HeldOut, fit_on: Callable[[Array], Fit], show: bool | None) -> Assessment:
    """`fit_on` is the procedure, for some row numbers."""
    with Progress("Assessing", len(outer.folds), show) as progress:

        def run(fold: int) -> tuple[Path, Array, Array, float]:
            train = outer.folds.train(fold)
            fit = fit_on(train)
            path = _as_path(fit)
            progress.advance()
            return path, outer.score(path, outer.data.subset(train), fold), np.array(fit.lam), _tuned(fit)

        results = resample(outer.data, run, len(outer.folds), "outer fold")

    paths = [result[0] for result in results]
    scores, lams, inner = (np.array([result[i] for result in results]) for i in (1, 2, 3))
    scored = outer.selection("cv", paths[0], [FoldFit(path) for path in paths], scores)
    return Assessment(
        scoring=scored.scoring,
        greater_is_better=scored.greater_is_better,
        score=float(scored.mean[0]),
        se=float(scored.se[0]),
        null_score=np.nan if scored.null_score is None else scored.null_score,
        gain_se=np.nan if scored.gain_se is None else scored.gain_se,
        inner_score=None if np.isnan(inner).any() else float(inner.mean()),
        fold_scores=scores[:, 1],
        lams=lams,
        n_selected=np.concatenate([feature_counts(path) for path in paths]).astype(np.intp),
        predictions=scored.predictions,
        classes=outer.schema.classes,
    )


def _tuned(fit: Fit) -> float:
    """The held-out score that chose the fit's lambda; NaN if none did."""
    selection = fit.selection
    return selection.chosen_score if selection is not None and selection.is_validated else np.nan


def _as_path(fit: Fit) -> Path:
    """The fit as a path of one lambda, which lets its training data go."""
    columns = np.flatnonzero(np.atleast_2d(fit.coef).any(axis=0))
    values, intercepts = fit.coef[None][..., columns], np.array([fit.intercept])
    return replace(
        fit.path.take(slice(1)), columns=columns, values=values, intercepts=intercepts, _source=None
    )

"""Nested cross-validation: everything, the choice of lambda included, is redone in each fold."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from shrinkpath.arrays import Array
from shrinkpath.errors import ConvergenceError
from shrinkpath.results import Fit, Path
from shrinkpath.results.assessment import Assessment
from shrinkpath.runtime.progress import Progress
from shrinkpath.runtime.threads import thread_map
from shrinkpath.selection.cross_validation import CrossValidation, FoldFit
from shrinkpath.selection.sizes import feature_counts


class NestedValidation(CrossValidation):
    def assess(self, fit_on: Callable[[Array], Fit], show: bool | None) -> Assessment:
        """`fit_on` is the procedure, for some row numbers."""
        self._check_training_sets()
        with Progress("Assessing", len(self._folds), show) as progress:

            def run(fold: int) -> tuple[Path, Array, Array, float]:
                train = self._folds.train(fold)
                try:
                    fit = fit_on(train)
                except (ConvergenceError, ValueError) as error:
                    raise type(error)(f"In outer fold {fold}: {error}") from None
                path = _as_path(fit)
                progress.advance()
                return path, self._score(path, self._rows.take(train), fold), np.array(fit.lam), _tuned(fit)

            results = thread_map(run, range(len(self._folds)), self._threads)

        paths = [result[0] for result in results]
        scores, lams, inner = (np.array([result[i] for result in results]) for i in (1, 2, 3))
        outer = self._summarize("cv", paths[0], [FoldFit(path) for path in paths], scores)
        return Assessment(
            scoring=outer.scoring,
            greater_is_better=outer.greater_is_better,
            score=float(outer.mean[0]),
            se=float(outer.se[0]),
            null_score=np.nan if outer.null_score is None else outer.null_score,
            gain_se=np.nan if outer.gain_se is None else outer.gain_se,
            inner_score=None if np.isnan(inner).any() else float(inner.mean()),
            fold_scores=scores[:, 1],
            lams=lams,
            n_selected=np.concatenate([feature_counts(path) for path in paths]).astype(np.intp),
            predictions=outer.predictions,
            classes=self._schema.classes,
        )


def _tuned(fit: Fit) -> float:
    """The held-out score that chose the fit's lambda; NaN if none did."""
    selection = fit.selection
    if selection is None or selection.rule not in ("cv", "1se", "loo"):
        return np.nan
    return selection.chosen_score


def _as_path(fit: Fit) -> Path:
    """The fit as a path of one lambda, which lets its training data go."""
    columns = np.flatnonzero(np.atleast_2d(fit.coef).any(axis=0))
    values, intercepts = fit.coef[None][..., columns], np.array([fit.intercept])
    return replace(
        fit.path.take(slice(1)), columns=columns, values=values, intercepts=intercepts, _source=None
    )

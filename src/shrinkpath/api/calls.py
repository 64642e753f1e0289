"""fit_path, cross_validate and fit."""

from dataclasses import replace
from typing import Any

import numpy as np

from shrinkpath import checks
from shrinkpath.api.inputs import Inputs, read_inputs
from shrinkpath.driver import Problem
from shrinkpath.errors import suggest
from shrinkpath.results import Fit, Path, Selection
from shrinkpath.runtime.progress import Progress
from shrinkpath.runtime.threads import jobs
from shrinkpath.selection.cross_validation import CrossValidation
from shrinkpath.selection.scoring import as_scorer

_CV_ARGUMENTS = ("cv", "groups", "scoring", "random_state")


def fit_path(X: Any, y: Any, **options: Any) -> Path:
    """Solve, for each lambda and with weights w that sum to 1,

        minimize  sum_i w_i loss_i  +  lam * sum_j v_j (a |b_j| + (1 - a) / 2 * b_j^2)

    where the loss is half the unit deviance: (y - eta)^2 / 2 for least squares.

    Options, shared with `cross_validate` and `fit`:
        family: "gaussian", "binomial", "multinomial", "poisson", "gamma", "cox" or `Tweedie(power)`.
        penalty: "lasso" (the default), "ridge" or "enet". Or give `l1_ratio`, the a above.
        lambdas: solved whole and kept in their order. By default `n_lambdas` = 100 are chosen.
        objective: "mean" as above, or "sum": deviance + lam * sum_j v_j (a |b_j| + (1 - a) b_j^2).
        standardize: put the penalty on columns of unit standard deviation. Default True.
        fit_intercept: default True. The intercept is never penalized.
        sample_weight, offset: one value per row.
        penalty_factor: v, one per column; 0 is unpenalized and inf is excluded.
        bounds: (lower, upper) on the coefficients, each a number, one per column, or None.
        missing: "error", or "impute" to fill in missing numbers with their column's mean.
        strata, ties: for Cox, a label per row; and "efron" (the default) or "breslow".
        tol: the largest duality gap, relative to the objective. Default 1e-6.
        n_jobs: threads; -1, the default, is all cores.
        progress: a bar on standard error. By default only for long work on a terminal.
    """
    inputs = read_inputs(X, y, options)
    with jobs(inputs.options.n_jobs):
        return _path(inputs)


def cross_validate(
    X: Any,
    y: Any,
    *,
    cv: Any = 10,
    groups: Any = None,
    scoring: Any = None,
    random_state: Any = 0,
    **options: Any,
) -> Selection:
    """Score each lambda on held-out rows. Takes the options of `fit_path`, and:

    cv: a count of shuffled folds; a share of the rows, or a boolean array, for one validation set;
        `RandomSplits`; "forward", which validates on later rows only; a scikit-learn splitter; or
        (train, test) index pairs.
    groups: a label per row. No group lies on both sides of a split. With "forward" they are the times.
    scoring: "deviance" (the default), "squared_error", "absolute_error", "misclassification", "auc",
        "concordance", or a function of (y, predictions).
    """
    inputs = read_inputs(X, y, options, groups, _CV_ARGUMENTS)
    with jobs(inputs.options.n_jobs):
        return _cross_validate(inputs, "cv", cv, scoring, random_state)


def fit(
    X: Any,
    y: Any,
    lam: Any = "cv",
    *,
    cv: Any = 10,
    groups: Any = None,
    scoring: Any = None,
    random_state: Any = 0,
    **options: Any,
) -> Fit:
    """Fit one model. Takes the options of `fit_path` and `cross_validate`, and:

    lam: a number; "cv" for the best cross-validated score; or "1se" for the largest lambda within
        one standard error of that.
    """
    inputs = read_inputs(X, y, options, groups, ("lam", *_CV_ARGUMENTS))
    with jobs(inputs.options.n_jobs):
        if not isinstance(lam, str):
            lam = checks.number(lam, "lam")
            if inputs.options.lambdas is None:
                inputs.options = replace(inputs.options, lambdas=np.array([lam]))
            return _path(inputs).at(lam)
        if lam not in ("cv", "1se"):
            raise ValueError(f"lam={lam!r} is not a number or a known rule. {suggest(lam, ['cv', '1se'])}")
        selection = _cross_validate(inputs, lam, cv, scoring, random_state)
        return replace(selection.path.at(selection.lam), selection=selection)


def _path(inputs: Inputs) -> Path:
    problem = Problem(inputs.rows, inputs.options, inputs.schema)
    grid = problem.grid()
    with Progress("Fitting", len(grid), inputs.options.progress) as progress:
        return problem.solve(grid, may_stop=inputs.options.lambdas is None, advance=progress.advance)


def _cross_validate(inputs: Inputs, rule: str, cv: Any, scoring: Any, random_state: Any) -> Selection:
    folds = inputs.folds(cv, random_state)
    scorer = as_scorer(scoring, inputs.rows, inputs.schema)
    return CrossValidation(inputs.rows, inputs.schema, folds, scorer).run(inputs.options, rule)

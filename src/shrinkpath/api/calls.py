"""fit_path, cross_validate and fit."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from shrinkpath.api.gaps import restarting_on_gaps, seeking_gaps
from shrinkpath.api.inputs import Inputs, read_inputs
from shrinkpath.api.public import Fit, Path, Publisher, Selection
from shrinkpath.api.unchanged import Watch, with_own_vectors
from shrinkpath.arrays import Array
from shrinkpath.data.dataset import is_streamed
from shrinkpath.errors import InputError
from shrinkpath.options import Options
from shrinkpath.runtime.threads import jobs
from shrinkpath.selection.rule import Task
from shrinkpath.selection.rules import FoldRule, as_rule, require_use

_CV_ARGUMENTS = ("cv", "groups", "scoring", "random_state")
FIT_ARGUMENTS = ("lam", "per_target", *_CV_ARGUMENTS)


@restarting_on_gaps
def fit_path(X: Any, y: Any, **options: Any) -> Path:
    """Solve, for each lambda and with weights w that sum to 1,

        minimize  sum_i w_i loss_i  +  lam * sum_j v_j (a |b_j| + (1 - a) / 2 * b_j^2)

    where the loss is half the unit deviance: (y - eta)^2 / 2 for least squares.

    Options, shared with `cross_validate` and `fit`:
        family: "gaussian", "binomial", "multinomial", "poisson", "gamma", "cox" or `Tweedie(power)`.
            By default "gaussian"; but a table's target of text, booleans or categories is a set of classes.
        positive: of two classes, the one whose probability is modelled. By default the later in sort order.
        penalty: "lasso" (the default), "ridge" or "enet". Or give `l1_ratio`, the a above.
            "mcp" and "scad" level off at `concavity` times lambda; their `gap` is a stationarity residual.
        feature_groups: a label per column, or "columns" for a table's own. A group is selected as a whole.
        adaptive: penalize less what a pilot fit finds large. Default False.
        relax: refit the selected features without the penalty. Default False.
        lambdas: solved whole and kept in their order. By default `n_lambdas` = 100 are chosen.
        objective: "mean" as above, or "sum": deviance + lam * sum_j v_j (a |b_j| + (1 - a) b_j^2).
        standardize: put the penalty on columns of unit standard deviation, or of unit root mean
            square with fit_intercept=False. Default True.
        fit_intercept: default True. The intercept is never penalized.
        sample_weight, offset: one value per row.
        exposure: the time or number at risk in each row, so that the model is of a rate. Implies "poisson".
        penalty_factor: v, one per column; 0 is unpenalized and inf is excluded.
        bounds: (lower, upper) on the coefficients, each a number, one per column, or None.
        missing: "impute" fills in missing numbers with their column's mean; "indicate", a table's default,
            also adds a feature that marks them; "error", an array's default, refuses them.
        drop, keep: columns to leave out; and columns to use although they look like identifiers.
        date_format: for text dates that are ambiguous or unusual, such as "%d/%m/%Y"; or a mapping by column.
        reference: by column, the level that `Fit.coefficients` measures the others from.
        strata, ties: for Cox, a label per row; and "efron" (the default) or "breslow".
        tol: the largest duality gap, relative to the objective. Default 1e-6.
        n_jobs: threads; -1, the default, is all cores.
        progress: a bar on standard error. By default only for long work on a terminal.
    """
    if _is_list(options.get("l1_ratio")):
        raise InputError(
            "A path has one {l1_ratio}.", "To compare a list of them, use cross_validate or fit."
        )
    inputs = read_inputs(X, y, options)
    inputs.rows = with_own_vectors(inputs.rows)
    with jobs(inputs.options.n_jobs):
        return Publisher(Watch(inputs.rows)).path(
            as_task(inputs, [], None, None, None).solved(inputs.options)[1]
        )


@restarting_on_gaps
def cross_validate(
    X: Any,
    y: Any,
    *,
    cv: Any = None,
    groups: Any = None,
    scoring: Any = None,
    random_state: Any = 0,
    **options: Any,
) -> Selection:
    """Score each lambda on held-out rows. Takes the options of `fit_path`, and:

    cv: a count of shuffled folds; a share of the rows, or a boolean array, for one validation set;
        a fold number per row; `RandomSplits`; "forward", which validates on later rows only; a
        scikit-learn splitter; or (train, test) index pairs. By default 10 shuffled folds; or 10
        contiguous blocks if the errors follow the order of the rows or of a date.
    groups: a label per row. No group lies on both sides of a split. With "forward" they are the times.
    scoring: "deviance" (the default), "squared_error", "absolute_error", "misclassification", "auc",
        "concordance", a function of (y, predictions), or a scikit-learn scorer or its name.
    l1_ratio: may be a list, compared on the same folds. The result describes the winner, and its
        `candidates` hold them all.
    """
    inputs, variants = _read(X, y, options, groups, _CV_ARGUMENTS)
    inputs.rows = with_own_vectors(inputs.rows)
    with jobs(inputs.options.n_jobs):
        task = as_task(inputs, variants, cv, scoring, random_state)
        return Publisher(Watch(inputs.rows)).selection(FoldRule("cv", may_turn=False).select(task))


@restarting_on_gaps
def fit(
    X: Any,
    y: Any,
    lam: Any = "cv",
    *,
    cv: Any = None,
    groups: Any = None,
    scoring: Any = None,
    random_state: Any = 0,
    per_target: bool = False,
    **options: Any,
) -> Fit:
    """Fit one model. Takes the options of `fit_path` and `cross_validate`, and:

    lam: a number, or a rule that chooses it; `fit.selection` then shows how.
        "cv": the best cross-validated score. "1se": the largest lambda within one standard error of it.
        "loo": leave-one-out; exact for least-squares ridge, else approximate. It takes `scoring`.
        "gcv", "aic", "bic": the training error with a charge for the effective degrees of freedom.
        "elbow": the corner of the L-curve.
        `MaxPenalty(tau)`, `MaxResidual(epsilon)`, `MaxFeatures(k)`: where that limit is just met.
    per_target: for ridge with lam="loo", a lambda of its own for each column of y; `fit.lam` is then (K,).
    """
    if isinstance(lam, str) and lam == "loo" and is_streamed(X):  # before any of it is read
        raise InputError(
            '{lam:"loo"} needs all rows in memory, and the data is streamed.', 'Use "cv" or "bic".'
        )
    inputs, variants = _read(X, y, options, groups, FIT_ARGUMENTS)
    inputs.rows = with_own_vectors(inputs.rows)
    task = as_task(inputs, variants, cv, scoring, random_state)
    rule = as_rule(lam, per_target, task)
    # `cv` is let pass, so that one call can be repeated over rules. These would mislead if ignored.
    for argument, value in {"groups": groups, "scoring": scoring}.items():
        if isinstance(lam, str) and value is not None:
            require_use(rule, argument)
    with jobs(inputs.options.n_jobs):
        return Publisher(Watch(inputs.rows)).fit(rule.fit(task))


def as_task(inputs: Inputs, variants: list[Options], cv: Any, scoring: Any, random_state: Any) -> Task:
    split = partial(inputs.split, cv, random_state)
    in_blocks = (
        partial(inputs.split, random_state=0)
        if cv is None and inputs.groups is None and inputs.group_table is None
        else None
    )
    return Task(inputs.rows, inputs.schema, inputs.options, variants, split, scoring, in_blocks=in_blocks)


def read_for_resampling(
    call: str, X: Any, y: Any, options: dict[str, Any], groups: Any, also_known: tuple[str, ...]
) -> tuple[Inputs, list[Options]]:
    if is_streamed(X):
        raise InputError(
            "{call} refits on many sets of rows, so it needs them in memory.", "Load a sample.", call=call
        )
    return _read(X, y, seeking_gaps(X, options), groups, also_known)


def row_groups(inputs: Inputs) -> Array | None:
    """The group of each row that is in use."""
    return inputs.groups if inputs.groups is None or inputs.kept is None else inputs.groups[inputs.kept]


def _is_list(l1_ratio: Any) -> bool:
    return isinstance(l1_ratio, list | tuple) or np.ndim(l1_ratio) > 0


def _read(
    X: Any, y: Any, options: dict[str, Any], groups: Any, also_known: tuple[str, ...]
) -> tuple[Inputs, list[Options]]:
    """The inputs, and the options for each l1_ratio if there is a list of them."""
    if not _is_list(options.get("l1_ratio")):
        return read_inputs(X, y, options, groups, also_known), []
    ratios = [
        Options.checked(1, penalty=options.get("penalty"), l1_ratio=a).l1_ratio for a in options["l1_ratio"]
    ]
    if not ratios:
        raise InputError("{l1_ratio} is an empty list.", "Give at least one number from 0 to 1.")
    inputs = read_inputs(X, y, options | {"l1_ratio": ratios[0]}, groups, also_known)
    return inputs, [replace(inputs.options, l1_ratio=ratio) for ratio in ratios]

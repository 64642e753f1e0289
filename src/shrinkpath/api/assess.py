"""assess."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from shrinkpath.api.calls import FIT_ARGUMENTS, checked_rule, fit_by_rule, read_for_resampling, row_groups
from shrinkpath.api.inputs import Inputs, as_seed
from shrinkpath.arrays import Array
from shrinkpath.inference.nested import NestedValidation
from shrinkpath.path import Problem
from shrinkpath.results import Fit
from shrinkpath.results.assessment import Assessment
from shrinkpath.runtime.threads import jobs
from shrinkpath.selection.rules import FOLD_RULES
from shrinkpath.selection.scoring import as_scorer


def assess(
    X: Any,
    y: Any,
    lam: Any = "cv",
    *,
    cv: Any = 10,
    outer_cv: Any = None,
    groups: Any = None,
    scoring: Any = None,
    random_state: Any = 0,
    per_target: bool = False,
    **options: Any,
) -> Assessment:
    """Estimate how well `fit` with these arguments predicts new rows, by nested cross-validation.

    Each outer fold repeats the whole call on its training rows, and is scored on the others.

    outer_cv: the outer folds, in any form that `cv` takes. By default they are made as `cv` says.
    groups, scoring: apply to the outer folds under every rule, and to the inner ones if there are any.
    """
    inputs, variants = read_for_resampling("assess", X, y, options, groups, (*FIT_ARGUMENTS, "outer_cv"))
    rule = checked_rule(lam, inputs, variants)
    cv = list(cv) if isinstance(cv, Iterator) else cv
    names_rows = isinstance(cv, Iterable) and not isinstance(cv, str) and not hasattr(cv, "split")
    if names_rows and rule in FOLD_RULES:
        raise ValueError(
            "cv names rows of the whole data, so it cannot split each fold's training rows. Give those "
            'splits as outer_cv, and cv as a count, a share, "forward" or a splitter.'
        )
    random_state = as_seed(random_state)  # threads must not race for a generator
    rows, labels = inputs.rows, row_groups(inputs)
    quiet, *quiet_variants = (replace(own, progress=False) for own in (inputs.options, *variants))

    def fit_on(train: Array) -> Fit:
        own = Inputs(rows.take(train), quiet, inputs.schema, None, None if labels is None else labels[train])
        return fit_by_rule(
            own, quiet_variants, rule, cv, scoring, random_state, per_target, rows.total_weight
        )

    with jobs(quiet.n_jobs):
        Problem(rows, quiet, inputs.schema)  # checks X, by its own rows
        folds = inputs.folds(cv if outer_cv is None else outer_cv, random_state)
        validation = NestedValidation(rows, inputs.schema, folds, as_scorer(scoring, rows, inputs.schema))
        result = validation.assess(fit_on, inputs.options.progress)
    if inputs.kept is None:
        return result
    predictions = np.full((inputs.n_given, *result.predictions.shape[1:]), np.nan)
    predictions[inputs.kept] = result.predictions
    return replace(result, predictions=predictions)

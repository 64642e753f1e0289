"""assess."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from shrinkpath.api.calls import FIT_ARGUMENTS, as_task, read_for_resampling, row_groups
from shrinkpath.api.inputs import Inputs, as_seed
from shrinkpath.api.public import Assessment
from shrinkpath.arrays import Array
from shrinkpath.errors import InputError
from shrinkpath.inference.nested import assess_procedure
from shrinkpath.path import PathFitter
from shrinkpath.results import Fit
from shrinkpath.runtime.threads import jobs
from shrinkpath.selection.folds import Blocks
from shrinkpath.selection.held_out import HeldOut
from shrinkpath.selection.order import find_order
from shrinkpath.selection.rules import FoldRule, as_rule
from shrinkpath.selection.scoring import as_scorer


def assess(
    X: Any,
    y: Any,
    lam: Any = "cv",
    *,
    cv: Any = None,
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
    rule = as_rule(lam, per_target, as_task(inputs, variants, cv, scoring, random_state))
    cv = list(cv) if isinstance(cv, Iterator) else cv
    names_rows = isinstance(cv, Iterable) and not isinstance(cv, str) and not hasattr(cv, "split")
    if names_rows and isinstance(rule, FoldRule):
        raise InputError(
            "{cv} names rows of the whole data, so it cannot split each fold's training rows.",
            'Give those splits as {outer_cv}, and {cv} as a count, a share, "forward" or a splitter.',
        )
    random_state = as_seed(random_state)  # threads must not race for a generator
    rows, labels = inputs.rows, row_groups(inputs)
    quiet, *quiet_variants = (replace(own, progress=False) for own in (inputs.options, *variants))

    def fit_on(train: Array) -> Fit:
        own = Inputs(
            rows.subset(train), quiet, inputs.schema, None, None if labels is None else labels[train]
        )
        task = as_task(own, quiet_variants, cv, scoring, random_state)
        return rule.fit(task if isinstance(lam, str) else replace(task, total_weight=rows.total_weight))

    with jobs(quiet.n_jobs):
        PathFitter(rows, replace(quiet, adaptive=False), inputs.schema)  # checks X, by its own rows
        outer_cv = cv if outer_cv is None else outer_cv
        if outer_cv is None and labels is None:
            pilot = rule.fit(
                replace(as_task(inputs, [], None, scoring, random_state), options=quiet, in_blocks=None)
            )
            if order := find_order(
                rows, pilot.path, int(np.abs(pilot.path.lambdas - np.min(pilot.lam)).argmin())
            ):
                outer_cv = Blocks(order.times)
        data, folds = inputs.split(outer_cv, random_state)
        outer = HeldOut(data, folds, inputs.schema, as_scorer(scoring, rows, inputs.schema))
        result = Assessment(**vars(assess_procedure(outer, fit_on, inputs.options.progress)))
    if inputs.kept is None:
        return result
    predictions = np.full((inputs.n_given, *result.predictions.shape[1:]), np.nan)
    predictions[inputs.kept] = result.predictions
    return replace(result, predictions=predictions)

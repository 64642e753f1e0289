"""stability."""

from dataclasses import replace
from typing import Any

from shrinkpath import checks
from shrinkpath.api.calls import read_for_resampling, row_groups
from shrinkpath.api.public import Stability
from shrinkpath.errors import InputError
from shrinkpath.inference.stability import select_stable
from shrinkpath.path import PathFitter
from shrinkpath.runtime.threads import jobs
from shrinkpath.selection.folds import RandomSplits

_ARGUMENTS = ("n_samples", "threshold", "max_features", "groups", "random_state")
_MOST_SAMPLES = 100_000


def stability(
    X: Any,
    y: Any,
    *,
    n_samples: int = 100,
    threshold: float = 0.75,
    max_features: int | None = None,
    groups: Any = None,
    random_state: Any = 0,
    **options: Any,
) -> Stability:
    """Count how often each feature is among the first to enter the path, over random halves of the rows.

    Takes the options of `fit_path`, and:

    n_samples: how many halves; an even number, as both sides of each split are used.
    threshold: the frequency, above 0.5, from which a feature counts as stable.
    max_features: how many features (or `feature_groups`) one half may select. If `lambdas` are given, it
        is whatever enters at them. With neither, each half follows the adaptive path until shuffled copies
        of the columns enter, which keeps the expected number of false selections at 1 or less.
    groups: a label per row. Groups stay whole. Classes and events are shared evenly.
    """
    if checks.whole_number(n_samples, "n_samples", 2) % 2 or n_samples > _MOST_SAMPLES:
        raise InputError(
            "{n_samples} must be even (halves come in pairs) and at most {most:,}, not {given}.",
            most=_MOST_SAMPLES,
            given=n_samples,
        )
    if not 0.5 < checks.number(threshold, "threshold") <= 1:
        raise InputError(
            "{threshold} must be above 0.5, where the bound holds, and at most 1, not {given}.",
            given=threshold,
        )
    most = None if max_features is None else checks.whole_number(max_features, "max_features", 1)
    inputs, variants = read_for_resampling("stability", X, y, options, groups, _ARGUMENTS)
    if variants or inputs.options.l1_ratio == 0:
        raise InputError("stability needs one {l1_ratio} above 0: ridge keeps every feature.")
    labels = row_groups(inputs)
    if len(inputs.rows) < 4 or (labels is not None and (labels == labels[0]).all()):
        raise InputError("stability halves the data, so it needs at least 4 rows, and 2 groups if any.")
    with jobs(inputs.options.n_jobs):
        rows = inputs.rows.in_memory("stability")
        full = PathFitter(rows, replace(inputs.options, adaptive=False), inputs.schema)
        _, pairs = inputs.split(RandomSplits(n_samples // 2, 0.5), random_state)
        of_halves = replace(full.options, adaptive=inputs.options.adaptive)
        return Stability(**vars(select_stable(full, of_halves, rows, pairs, float(threshold), most, labels)))

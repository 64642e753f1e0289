"""Stability selection: which features enter the path first, on many halves of the rows."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from shrinkpath.arrays import Array
from shrinkpath.data import Rows, Scaling
from shrinkpath.errors import InputError
from shrinkpath.features import Features
from shrinkpath.inference.decoys import with_decoys
from shrinkpath.options import Options
from shrinkpath.path import PathFitter
from shrinkpath.results import Path
from shrinkpath.results.stability import Stability
from shrinkpath.runtime.progress import Progress
from shrinkpath.selection.folds import Folds
from shrinkpath.selection.resampling import resample
from shrinkpath.selection.sizes import by_output

_STRIDE = 12  # lambdas solved before the features are counted
_LAST_DECOY = 5  # ends a half's path; with fewer, the end would vary much from half to half
_NEAR_COPY = 0.95  # correlation from which a lasso tends to take just one of two columns
_RIVAL_SHARE = 0.1  # of the halves; a column that is selected less often takes little from its near-copy
_MOST_RIVALS = 100  # columns that are compared


def select_stable(
    full: PathFitter,
    options: Options,
    rows: Rows,
    pairs: Folds,
    threshold: float,
    most: int | None,
    row_groups: Array | None,
) -> Stability:
    """Both sides of each of `pairs` are half-samples of `rows`, in which nothing is imputed yet.

    `most` limits the features, or groups of them, that one half may select. Without it or `lambdas`, a half
    selects until a few decoys have entered, which limits the chance of a useless feature instead.
    """
    factors, filled = full.problem.factors, full.data.in_memory("stability")
    groups = options.penalty.groups(len(factors))
    is_candidate = full.problem.is_penalized
    is_alone = is_candidate & (np.bincount(groups)[groups] == 1)
    groups = groups[_first_twins(filled, full.problem.scaling, np.flatnonzero(is_alone))]
    n_candidates = len(np.unique(groups[is_candidate]))
    if not n_candidates:
        raise InputError("There is nothing to select: {y} is constant, or no column is penalized and varies.")
    units = np.where(is_candidate, groups, -1)
    options, n_decoys = replace(options, relax=False), 0
    if most is None and options.lambdas is None:
        allowed_chance = math.sqrt((2 * threshold - 1) / n_candidates)  # keeps the bound at 1
        n_decoys, most = math.ceil(_LAST_DECOY / allowed_chance) - 1, len(rows) // 4
        # A plain lasso shrinks real effects, and lets in their correlates, well before any decoy, to make up.
        options = replace(options, adaptive=options.penalty.is_convex)

    with Progress("Resampling", 2 * len(pairs), options.progress) as progress:

        def select(sample: int) -> Array:
            pair, is_other = divmod(sample, 2)
            index = pairs.train(pair) if is_other else pairs.tests[pair]
            half, own_options, own_units = rows.subset(index), options, units
            if n_decoys:
                labels = index if row_groups is None else row_groups[index]
                half, own_options, own_units = with_decoys(half, options, units, n_decoys, labels, sample)
            schema = replace(full.schema, features=Features(len(own_units)))
            fitter = PathFitter(half, own_options, schema, full.total_weight)
            chosen = _first_to_enter(fitter, own_units, units.max() + 1, most or n_candidates)
            progress.advance()
            return chosen

        halves = resample(rows, select, 2 * len(pairs), "half-sample")

    chosen = np.concatenate(halves)
    shares = np.bincount(chosen, minlength=groups.max() + 1)[groups] / (2 * len(pairs))
    undecided = np.flatnonzero(is_alone & (shares >= _RIVAL_SHARE) & (shares < threshold))
    undecided = undecided[np.argsort(-shares[undecided], kind="stable")][:_MOST_RIVALS]
    is_chosen = np.array([np.isin(groups[undecided], half) for half in halves])
    return Stability(
        frequencies=np.where(factors == 0, 1.0, shares * is_candidate),
        feature_names=full.schema.feature_names,
        threshold=threshold,
        n_samples=2 * len(pairs),
        mean_selected=len(chosen) / (2 * len(pairs)),
        n_candidates=n_candidates,
        is_unpenalized=factors == 0,
        is_grouped=bool((is_candidate & ~is_alone).any()),
        decoy_chance=_LAST_DECOY / (n_decoys + 1) if n_decoys else None,
        rivals=[undecided[own] for own in _rivals(filled, undecided, is_chosen, threshold)],
    )


def _rivals(rows: Rows, columns: Array, is_chosen: Array, threshold: float) -> Iterator[Array]:
    """Sets of near-copies among `columns` that split their selections, but are stable taken together."""
    if len(columns) < 2:
        return
    is_near = np.abs(np.corrcoef(rows.X.toarray(columns).T)) >= _NEAR_COPY
    is_left = np.ones(len(columns), bool)
    for near in is_near:
        own = np.flatnonzero(near & is_left)
        if is_chosen[:, own].any(axis=1).mean() >= threshold:
            is_left[own] = False
            yield own


def _first_twins(rows: Rows, scaling: Scaling, columns: Array) -> Array:
    """For each column, itself or the one of `columns` that stands for all its shifted and scaled copies.

    Rounding decides which copy a lasso takes, such as which level of a column that has two. Counted
    apart, they would split their selections. Two random projections tell copies from the rest.
    """
    centre, _, spread = scaling
    probes = np.random.default_rng(0).normal(size=(2, len(rows))) / np.sqrt(len(rows))
    marks = np.abs(rows.X.correlate(probes, centre)[:, columns]) / spread[columns]
    order = marks[0].argsort()
    is_new = (np.abs(np.diff(marks[:, order], prepend=-1.0)) > 1e-10).any(axis=0)
    twins = np.arange(len(centre))
    twins[columns[order]] = columns[order][is_new][is_new.cumsum() - 1]
    return twins


def _first_to_enter(fitter: PathFitter, units: Array, first_decoy: int, most: int) -> Array:
    """The units that have been in the model before they exceed `most`, or the last decoy allowed enters."""
    grid = np.sort(fitter.grid())[::-1]
    path: Path | None = None
    entry = np.full(units.max() + 2, len(grid))  # the last takes the columns that are no candidates
    start, count = 0, _STRIDE
    while start < len(grid):
        path = fitter.solve(grid[start : start + count], path)
        is_used = by_output(path).any(axis=1)
        ever = is_used.any(axis=0)
        np.minimum.at(entry, units[path.columns[ever]], start + is_used.argmax(axis=0)[ever])
        real, decoys = entry[:first_decoy], entry[first_decoy:-1]
        end = min([len(grid), *np.sort(real)[most:][:1], *np.sort(decoys)[_LAST_DECOY - 1 :][:1]])
        if end < len(grid):
            return np.flatnonzero(real < end)
        is_far = 2 * np.count_nonzero(real < end) <= most and not (decoys < end).any()
        start, count = start + count, 2 * count if is_far else count
    return np.flatnonzero(entry[:first_decoy] < len(grid))

"""Stability selection: which features enter the path first, on many halves of the rows."""

import math
from dataclasses import replace

import numpy as np

from shrinkpath.arrays import Array
from shrinkpath.data import Rows
from shrinkpath.errors import ConvergenceError
from shrinkpath.path import Problem, problem_for
from shrinkpath.results import Path
from shrinkpath.results.stability import Stability
from shrinkpath.runtime.progress import Progress
from shrinkpath.runtime.threads import thread_map
from shrinkpath.selection.folds import Folds
from shrinkpath.selection.sizes import by_output

_STRIDE = 12  # lambdas solved before the features are counted
_WORTH_THREADS = 100_000  # stored values


def select_stable(full: Problem, rows: Rows, pairs: Folds, threshold: float, most: int | None) -> Stability:
    """Both sides of each of `pairs` are half-samples of `rows`, in which nothing is imputed yet.

    `most` limits the features, or groups of them, that one half may select.
    """
    options, factors = full.options, full.standard.factors
    groups = options.group_weights(len(factors))[0]
    is_candidate = (factors > 0) & (factors < np.inf)
    is_alone = is_candidate & (np.bincount(groups)[groups] == 1)
    groups = groups[_first_twins(full, np.flatnonzero(is_alone))]
    n_candidates = len(np.unique(groups[is_candidate]))
    if not n_candidates:
        raise ValueError("There is nothing to select: y is constant, or no column is penalized and varies.")
    if most is None and options.lambdas is None:  # the most that keep the bound at 1
        most = max(1, min(math.isqrt(int((2 * threshold - 1) * n_candidates + 1e-9)), len(rows) // 4))
    units = np.where(is_candidate, groups, -1)

    with Progress("Resampling", 2 * len(pairs), options.progress) as progress:

        def select(sample: int) -> Array:
            pair, is_other = divmod(sample, 2)
            half = rows.take(pairs.train(pair) if is_other else pairs.tests[pair])
            try:
                problem = problem_for(half, replace(options, relax=False), full.schema, full.total_weight)
                chosen = _first_to_enter(problem, units, most or n_candidates)
            except (ConvergenceError, ValueError) as error:
                raise type(error)(f"In half-sample {sample}, of {len(half):,} rows: {error}") from None
            progress.advance()
            return chosen

        threads = None if rows.X.n_stored > _WORTH_THREADS else 1
        chosen = np.concatenate(thread_map(select, range(2 * len(pairs)), threads))

    shares = np.bincount(chosen, minlength=groups.max() + 1)[groups] / (2 * len(pairs))
    return Stability(
        frequencies=np.where(factors == 0, 1.0, shares * is_candidate),
        feature_names=full.schema.feature_names,
        threshold=threshold,
        n_samples=2 * len(pairs),
        mean_selected=len(chosen) / (2 * len(pairs)),
        n_candidates=n_candidates,
        is_unpenalized=factors == 0,
        is_grouped=bool((is_candidate & ~is_alone).any()),
    )


def _first_twins(full: Problem, columns: Array) -> Array:
    """For each column, itself or the one of `columns` that stands for all its shifted and scaled copies.

    Rounding decides which copy a lasso takes, such as which level of a column that has two. Counted
    apart, they would split their selections. Two random projections tell copies from the rest.
    """
    centre, _, spread = full.scaling
    probes = np.random.default_rng(0).normal(size=(2, len(full.rows))) / np.sqrt(len(full.rows))
    marks = np.abs(full.rows.X.correlate(probes, centre)[:, columns]) / spread[columns]
    order = marks[0].argsort()
    is_new = (np.abs(np.diff(marks[:, order], prepend=-1.0)) > 1e-10).any(axis=0)
    twins = np.arange(len(centre))
    twins[columns[order]] = columns[order][is_new][is_new.cumsum() - 1]
    return twins


def _first_to_enter(problem: Problem, units: Array, most: int) -> Array:
    """The units that have been in the model, up to the last lambda at which they are at most `most`."""
    grid = np.sort(problem.grid())[::-1]
    path: Path | None = None
    entry = np.full(units.max() + 2, len(grid))  # the last takes the columns that are no candidates
    start, count = 0, _STRIDE
    while start < len(grid):
        path = problem.solve(grid[start : start + count], path)
        is_used = by_output(path).any(axis=1)
        ever = is_used.any(axis=0)
        np.minimum.at(entry, units[path.columns[ever]], start + is_used.argmax(axis=0)[ever])
        entered = np.sort(entry[:-1][entry[:-1] < len(grid)])
        if len(entered) > most:
            return np.flatnonzero(entry[:-1] < entered[most])
        start, count = start + count, 2 * count if 2 * len(entered) <= most else count
    return np.flatnonzero(entry[:-1] < len(grid))

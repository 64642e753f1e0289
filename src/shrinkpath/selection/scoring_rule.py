"""The rules that score each lambda of a path, and take the best."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from shrinkpath.errors import ConvergenceError, InputError, SeparationError
from shrinkpath.path.fitter import Advance, PathFitter
from shrinkpath.results import Fit, Path, Selection
from shrinkpath.results.fit import solved_at
from shrinkpath.selection.rule import Rule, Task
from shrinkpath.selection.turning import turning_point

_LEVEL = 1e-4  # a score or a deviance that changes by less than this share over a stretch has settled
_PERFECT = 1e-12  # of the null deviance


class ScoringRule(Rule):
    @abstractmethod
    def candidates(self, task: Task) -> list[Selection]:
        """One for each of the task's variants, or else for its options. Each has its `best` settled."""

    def select(self, task: Task) -> Selection:
        """The candidate whose best score is best; the first if several tie."""
        candidates = self.candidates(task)
        best = min(candidates, key=lambda one: one.losses[one.best])
        return replace(best, candidates=candidates) if task.variants else best

    def fit(self, task: Task) -> Fit:
        selection = self.select(task)
        return replace(solved_at(selection.path, selection.lam), selection=selection)


def scored_while_improving(
    fitter: PathFitter,
    path: Path,
    score: Callable[[Path], Selection],
    advance: Advance = None,
    may_turn: bool = False,
) -> Selection:
    """Score the path, and carry an automatic grid on while its last lambda is the best and still matters.

    With `may_turn`, the path is the grid's first stretch, and the search ends once the curve has turned.
    """
    selection, extensions, before = score(path), fitter.extensions(path, advance), np.inf
    while True:
        path = selection.path
        if may_turn and (count := turning_point(fitter, selection)) and count < fitter.options.n_lambdas:
            selection = selection.take(np.arange(count))
            selection.path.stop_reason = "the validation score has turned"
            return selection
        is_within_grid = may_turn and len(path) < fitter.options.n_lambdas
        if path.stop_reason or not (
            is_within_grid or fitter.ends_above_noise(path) or _is_improving(fitter, selection, before)
        ):
            return selection
        if (more := next(extensions, None)) is None:
            return selection
        try:
            before, selection = (
                np.inf if is_within_grid else float(selection.mean[-1]),
                selection.followed_by(score(more)),
            )
        except (ConvergenceError, SeparationError):  # a fold cannot go on
            if is_within_grid and not fitter.may_end_at(more.lambdas[0]):
                raise
            return selection


def _is_improving(fitter: PathFitter, selection: Selection, before: float) -> bool:
    """Whether the last lambda is the best, and the fit and its score (once `before`) still change."""
    if selection.lam_min != selection.lambdas[-1]:
        return False
    deviances, last = selection.path.deviances, float(selection.mean[-1])
    change = deviances[max(len(deviances) - 1 - fitter.stretch, 0)] - deviances[-1]
    is_level = change <= _LEVEL * deviances[-1] or abs(last - before) <= _LEVEL * abs(last)
    is_perfect = deviances[-1] <= _PERFECT * selection.path.null_deviance
    return not (is_level or is_perfect)


def scored_on_path(fitter: PathFitter, path: Path, score: Callable[[Path], Selection]) -> Selection:
    """For a `score` that needs falling lambdas, and may not admit any."""
    if (np.diff(path.lambdas) > 0).any():
        order = np.argsort(-path.lambdas)
        selection = score(path.take(order)).take(np.argsort(order))
    else:
        selection = scored_while_improving(fitter, path, score)
    if not np.isfinite(selection.mean).any():
        raise InputError(
            "{lam:{rule!r}} cannot score any of these lambdas: {n} rows are too few for their degrees of "
            "freedom, which the rule limits to a share of the rows or events.",
            'Use larger lambdas, or {lam:"cv"}.',
            rule=selection.rule,
            n=path.n_rows,
        )
    return selection

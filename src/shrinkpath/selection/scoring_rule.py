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
    fitter: PathFitter, path: Path, score: Callable[[Path], Selection], advance: Advance = None
) -> Selection:
    """Score the path, and carry an automatic grid on while its last lambda is the best and still matters."""
    selection, extensions = score(path), fitter.extensions(path, advance)
    while not selection.path.stop_reason and selection.lam_min == selection.lambdas[-1]:
        deviances, before = selection.path.deviances, selection.mean[-1]
        change = deviances[max(len(deviances) - 1 - fitter.stretch, 0)] - deviances[-1]
        if change <= _LEVEL * deviances[-1] or deviances[-1] <= _PERFECT * path.null_deviance:
            break
        try:
            selection = selection.followed_by(score(next(extensions)))
        except (StopIteration, ConvergenceError, SeparationError):  # a fold may be the one that cannot go on
            break
        if abs(selection.mean[-1] - before) <= _LEVEL * abs(before):
            break
    return selection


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

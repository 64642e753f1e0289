"""Which rule applies where, and the rules that score one path."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from shrinkpath import checks
from shrinkpath.errors import suggest
from shrinkpath.families import Gaussian
from shrinkpath.options import Options
from shrinkpath.path import Problem
from shrinkpath.results import Path, Selection
from shrinkpath.selection.budgets import Budget
from shrinkpath.selection.criteria import select_by_criterion
from shrinkpath.selection.leave_one_out import left_out_predictions, select_by_loo
from shrinkpath.selection.scoring import Scorer

FOLD_RULES = ("cv", "1se")
SCORING_RULES = (*FOLD_RULES, "loo", "gcv", "aic", "bic")
_NAMES = (*SCORING_RULES, "elbow")
_BUDGETS = ("MaxPenalty", "MaxResidual", "MaxFeatures")
_LEAST_SQUARES_ONLY = ("gcv", "elbow", "MaxResidual")
_CONTINUOUS_ONLY = ("loo", "gcv", "aic", "elbow", "MaxPenalty", "MaxResidual")
_MOST_EXTENSIONS = 12


def as_rule(lam: Any, options: Options) -> float | str | Budget:
    """The user's `lam`, once it is known to apply to these options."""
    if not isinstance(lam, str | Budget):
        if np.ndim(lam) > 0:
            raise ValueError("lam must be one number or one rule. To choose among several, give lambdas=.")
        return checks.number(lam, "lam")
    if isinstance(lam, str) and lam not in _NAMES:
        raise ValueError(f"lam={lam!r} is not a number or a known rule. {suggest(lam.lower(), _NAMES)}")
    _refuse_unfit(lam, options, 1)
    return lam


def _refuse_unfit(lam: str | Budget, options: Options, n_outputs: int) -> None:
    obstacles = {}
    if not isinstance(options.family, Gaussian):
        obstacles = dict.fromkeys(_LEAST_SQUARES_ONLY, f"the {options.family.name} family")
    if options.l1_ratio == 0:
        obstacles["MaxFeatures"] = "ridge, which keeps every feature"
    if options.is_grouped(n_outputs):
        obstacles["loo"] = (
            "a lasso of several targets" if options.feature_groups is None else "feature_groups"
        )
    if options.concave:
        obstacles |= dict.fromkeys(_CONTINUOUS_ONLY, f"penalty={options.concave!r}, whose fit can jump")
    if options.adaptive or options.relax:  # these formulas take the penalty as fixed before y was seen
        unfit = ("loo", "gcv", "aic", "bic", "elbow", "MaxPenalty") + ("MaxResidual",) * options.relax
        obstacles |= dict.fromkeys(unfit, "relax=True" if options.relax else "adaptive=True")
    if obstacle := obstacles.get(lam if isinstance(lam, str) else type(lam).__name__):
        usable = [
            repr(name) if name in _NAMES else name for name in _NAMES + _BUDGETS if name not in obstacles
        ]
        raise ValueError(f"lam={lam!r} does not apply to {obstacle}. Use a number, {', '.join(usable)}.")


def select_on_path(problem: Problem, path: Path, rule: str, scorer: Scorer) -> Selection:
    """By "loo", "gcv", "aic" or "bic"."""
    _refuse_unfit(rule, problem.options, problem.standard.n_outputs)
    select: Callable[[Path], Selection] = (
        partial(select_by_loo, problem, scorer=scorer)
        if rule == "loo"
        else partial(select_by_criterion, problem, rule=rule)
    )
    if (np.diff(path.lambdas) > 0).any():
        order = np.argsort(-path.lambdas)
        selection = _joined(path, [select(path.take(order))], np.argsort(order))
    else:
        selection = select(path)
    if problem.options.lambdas is None and len(path) > 1:
        selection = _extended(problem, selection, select)
    if not np.isfinite(selection.mean).any():
        raise ValueError(
            f"lam={rule!r} cannot score any of these lambdas: {path.n_rows} rows are too few for their "
            "degrees of freedom, which the rule limits to a share of the rows or events. "
            'Use larger lambdas, or lam="cv".'
        )
    if rule == "loo":
        selection._held_out = partial(left_out_predictions, problem, selection.path)
    return selection


def _extended(problem: Problem, selection: Selection, select: Callable[[Path], Selection]) -> Selection:
    """Carry an automatic grid on while its last lambda is the best, and the fit still changes."""
    count = -(-len(selection.path) // 4)
    steps = (selection.lambdas[1] / selection.lambdas[0]) ** np.arange(1, count + 1)
    for _ in range(_MOST_EXTENSIONS):
        path = selection.path
        is_level = path.deviances[-1 - count] - path.deviances[-1] <= 1e-4 * path.deviances[-1]
        is_perfect = path.deviances[-1] <= 1e-12 * path.null_deviance
        if selection.index < len(path) - 1 or is_level or is_perfect or problem.is_saturated(path):
            break
        more = problem.solve(path.lambdas[-1] * steps, start=path, may_stop=True)
        selection = _joined(path.followed_by(more), [selection, select(more)], slice(None))
    return selection


def _joined(path: Path, parts: list[Selection], order: Any) -> Selection:
    names = [name for name in ("mean", "se", "df", "gain_errors") if getattr(parts[0], name) is not None]
    arrays = {name: np.concatenate([getattr(part, name) for part in parts])[order] for name in names}
    return replace(parts[0], path=path, **arrays)


def best_of(candidates: list[Selection]) -> Selection:
    """The candidate whose best score is best; the first if several tie."""
    best = min(candidates, key=lambda one: one.losses[one.best])
    return replace(best, candidates=candidates)

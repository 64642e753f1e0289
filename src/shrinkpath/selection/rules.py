"""The rules that `lam=` names."""

from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from shrinkpath import checks
from shrinkpath.errors import InputError, suggest
from shrinkpath.options import Options
from shrinkpath.penalties import L1
from shrinkpath.results import Fit, Selection
from shrinkpath.selection import criteria
from shrinkpath.selection.budgets import Budget, MaxFeatures, MaxPenalty, MaxResidual
from shrinkpath.selection.cross_validation import CrossValidation
from shrinkpath.selection.elbow import Elbow
from shrinkpath.selection.folds import Blocks, is_matched
from shrinkpath.selection.guards import guarded
from shrinkpath.selection.leave_one_out import select_by_loo
from shrinkpath.selection.order import find_order
from shrinkpath.selection.per_target import fit_per_target
from shrinkpath.selection.rule import GivenLambda, Rule, Task
from shrinkpath.selection.scoring import as_scorer
from shrinkpath.selection.scoring_rule import ScoringRule, scored_on_path

_FIXED_PENALTY = ("relax", "adaptive")  # formulas take the penalty as fixed before y was seen


class FoldRule(ScoringRule):
    uses = ("groups", "scoring", "l1_ratio")

    def __init__(self, name: str, may_turn: bool = True) -> None:
        self.name, self._may_turn = name, may_turn

    def candidates(self, task: Task) -> list[Selection]:
        scorer = as_scorer(task.scoring, task.data, task.schema)
        validation = CrossValidation(*task.split(), task.schema, scorer)

        def run(validation: CrossValidation, options: Options) -> Selection:
            return guarded(validation.run(options, self.name, self._may_turn))

        first, *others = task.variants or [task.options]
        shuffled = run(validation, first)
        if task.in_blocks and (order := find_order(task.data, shuffled.path, shuffled.index)):
            schema = replace(task.schema, decisions=(*task.schema.decisions, order.decision()))
            # Blocks may fail where shuffled folds did not: one of them may hold all of a class, say.
            with suppress(InputError):
                blocks = CrossValidation(*task.in_blocks(Blocks(order.times)), schema, scorer)
                return [run(blocks, options) for options in (first, *others)]
        return [shuffled, *(run(validation, options) for options in others)]


class LeaveOneOut(ScoringRule):
    name = "loo"
    uses = ("scoring", "l1_ratio")
    needs_continuity = True
    refuses = _FIXED_PENALTY

    def obstacle(self, options: Options) -> str | None:
        other = None if type(options.penalty) is L1 else "the {penalty_title} penalty"
        return super().obstacle(options) or other

    def candidates(self, task: Task) -> list[Selection]:
        rows = task.data.in_memory("Leave-one-out")
        if is_matched(rows.strata):  # a left-out row's partner would still vouch for it
            return FoldRule("cv").candidates(task)
        scorer = as_scorer(task.scoring, rows, task.schema)
        paths = map(task.solved, task.variants or [task.options])
        return [
            guarded(scored_on_path(own, path, partial(select_by_loo, own, scorer=scorer)))
            for own, path in paths
        ]


class PerTarget(LeaveOneOut):
    """Ridge with a lambda of its own for each target."""

    def fit(self, task: Task) -> Fit:
        fitter, path = task.solved(task.options)
        if task.variants or task.scoring is not None or not fitter.is_decomposed:
            raise per_target_error()
        if fitter.problem.n_outputs == 1:
            raise InputError("{per_target:True} needs a y of several columns, and this y has one.")
        score = partial(select_by_loo, fitter, scorer=as_scorer(None, task.data, task.schema))
        return fit_per_target(fitter, scored_on_path(fitter, path, score))


def per_target_error() -> InputError:
    return InputError(
        '{per_target:True} needs least squares with {penalty:"ridge"} and {lam:"loo"}, without bounds, '
        "scoring or a list of l1_ratio.",
        "Otherwise fit each target by itself.",
    )


class Criterion(ScoringRule):
    uses = ("l1_ratio",)
    refuses = _FIXED_PENALTY

    def __init__(self, name: str) -> None:
        self.name, self.needs_least_squares, self.needs_continuity = name, name == "gcv", name != "bic"

    def candidates(self, task: Task) -> list[Selection]:
        selections = [
            scored_on_path(fitter, path, partial(criteria.select_by_criterion, fitter, rule=self.name))
            for fitter, path in map(task.solved, task.variants or [task.options])
        ]
        return list(map(guarded, criteria.allow_for_dispersion(selections)))


_NAMED: list[Rule] = [
    FoldRule("cv"),
    FoldRule("1se"),
    LeaveOneOut(),
    *map(Criterion, ("gcv", "aic", "bic")),
    Elbow(),
]
RULES = {rule.name: rule for rule in _NAMED}
_BUDGETS = MaxPenalty(0), MaxResidual(0), MaxFeatures(0)


def as_rule(lam: Any, per_target: Any, task: Task) -> Rule:
    """The user's `lam`, once it is known to apply."""
    rule = _named(lam)
    # A stream would have to be read to count its targets; its fit checks what depends on that.
    n_outputs = 1 if task.data.is_streamed else task.schema.family.n_outputs(task.data.outcomes)
    for options in task.variants or [task.options]:
        _require_applies(rule, lam, replace(options, penalty=options.penalty_for(n_outputs)))
    if task.variants:
        require_use(rule, "l1_ratio")
    if not isinstance(per_target, bool | np.bool_):
        raise InputError("{per_target} must be True or False, not {value!r}.", value=per_target)
    if per_target and not isinstance(rule, LeaveOneOut):
        raise per_target_error()
    return PerTarget() if per_target else rule


def require_use(rule: Rule, argument: str) -> None:
    """Refuse an argument that the rule would ignore."""
    if argument not in rule.uses:
        users = " or ".join(repr(name) for name, other in RULES.items() if argument in other.uses)
        raise InputError(
            "{lam:{name!r}} makes no use of "
            + ("a list of {argument}." if argument == "l1_ratio" else "{argument}."),
            "Leave it out, or use {lam} {users}.",
            argument=argument,
            name=rule.name,
            users=users,
        )


def _named(lam: Any) -> Rule:
    if isinstance(lam, Budget):
        return lam
    if isinstance(lam, str):
        if lam not in RULES:
            hint = "Use 'aic', which has that correction." if lam.lower() == "aicc" else suggest(lam, RULES)
            raise InputError("{lam:{name!r}} is not a number or a known rule.", "{hint}", name=lam, hint=hint)
        return RULES[lam]
    if np.ndim(lam) > 0:
        raise InputError(
            "{lam} must be one number or one rule.", "To choose among several, give {lambdas:[...]}."
        )
    return GivenLambda(checks.number(lam, "lam"))


def _require_applies(rule: Rule, lam: Any, options: Options) -> None:
    if obstacle := rule.obstacle(options):
        usable = [repr(name) for name, other in RULES.items() if not other.obstacle(options)]
        usable += ["{" + type(budget).__name__ + "}" for budget in _BUDGETS if not budget.obstacle(options)]
        raise InputError(
            "{lam:{given!r}} does not apply to " + obstacle + ".",
            f"Use a number, {', '.join(usable)}.",
            given=lam,
            penalty_title=options.penalty_title,
            family_name=options.family.name,
        )

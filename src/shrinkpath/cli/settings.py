"""From flags to the options of `shrinkpath.fit`. What was not given is left to the library's default."""

from contextlib import suppress
from dataclasses import dataclass, fields
from typing import Any

from shrinkpath import checks
from shrinkpath.cli import flags
from shrinkpath.cli.messages import mistake
from shrinkpath.cli.roles import Roles
from shrinkpath.families import Family, as_family
from shrinkpath.options import penalty_names
from shrinkpath.penalties import Penalty
from shrinkpath.selection.budgets import MaxFeatures, MaxPenalty, MaxResidual
from shrinkpath.selection.rules import RULES, FoldRule


def model_options(
    missing: flags.Missing = None,
    reference: flags.Reference = None,
    family: flags.Family = None,
    power: flags.Power = None,
    ties: flags.Ties = None,
    penalty: flags.Penalty = None,
    l1_ratio: flags.L1Ratio = None,
    concavity: flags.Concavity = None,
    adaptive: flags.Adaptive = False,
    relax: flags.Relax = False,
    objective: flags.Objective = None,
    no_standardize: flags.NoStandardize = False,
    no_intercept: flags.NoIntercept = False,
    tol: flags.Tol = None,
    jobs: flags.Jobs = None,
) -> dict[str, Any]:
    same: dict[str, Any] = {
        "missing": missing,
        "ties": ties,
        "family": _family(family, power),
        "penalty": _penalty(penalty),
        "concavity": concavity,
        "adaptive": adaptive,
        "relax": relax,
        "objective": objective,
        "standardize": not no_standardize,
        "fit_intercept": not no_intercept,
        "tol": tol,
        "n_jobs": jobs,
    }
    if l1_ratio is not None:
        ratios = [to_number(part, "--l1-ratio") for part in l1_ratio.split(",")]
        same["l1_ratio"] = ratios[0] if len(ratios) == 1 else ratios
    return _given(same) | reference_option(reference)


def reference_option(typed: list[str] | None) -> dict[str, Any]:
    """From COL=LEVEL, once for each column. A level may hold = too."""
    for pair in typed or []:
        if "=" not in pair:
            raise mistake(f"--reference takes COL=LEVEL, such as town=Ayr, not {pair!r}.")
    pairs = (pair.partition("=") for pair in typed or [])
    return _given({"reference": {column.strip(): level for column, _, level in pairs} or None})


def _family(typed: str | None, power: float | None) -> Family | None:
    if typed is None and power is None:
        return None
    name, _, values = ("gaussian" if typed is None else typed).partition(":")
    if name not in Family.registry:
        return as_family(name)  # which says what was probably meant
    if power is not None:
        takers = [own for own, kind in Family.registry.items() if "power" in kind.__dataclass_fields__]
        if name not in takers:
            raise mistake(f"--power applies only to --family {' or '.join(takers)}.")
        values += f",power={power}"
    return Family.named(name, **_parameters(Family.registry[name], values))


def _penalty(typed: str | None) -> Penalty | str | None:
    if typed is None or ":" not in typed:
        return typed
    name, _, values = typed.partition(":")
    if checks.choice(name, "penalty", penalty_names()) not in Penalty.registry:
        raise mistake(f"--penalty {name} takes no parameters. The mix of lasso and ridge is --l1-ratio.")
    return Penalty.named(name, **_parameters(Penalty.registry[name], values))


def _parameters(part: Any, typed: str) -> dict[str, Any]:
    """From "1.5" or "q=0.05,...". Values without a key go to the parameters in their order."""
    unnamed, parameters = (field.name for field in fields(part)), {}
    for item in filter(None, typed.split(",")):
        key, _, value = map(str.strip, item.rpartition("="))
        if (key := key or next(unnamed, value)) in parameters:
            raise mistake(f"The parameter {key!r} of {part.name} is given twice. Give it once.")
        parameters[key] = _value(value)
    return parameters


@dataclass(frozen=True)
class Choice:
    """How lambda is chosen."""

    lam: flags.Lam = None
    max_features: flags.MaxFeatures = None
    max_penalty: flags.MaxPenalty = None
    max_residual: flags.MaxResidual = None
    folds: flags.Folds = None
    seed: flags.Seed = None
    scoring: flags.Scoring = None

    def options(self, roles: Roles, always_splits: bool = False) -> dict[str, Any]:
        """A flag that the rule would ignore is refused."""
        rules = {
            "--lam": None if self.lam is None else _value(self.lam),
            "--max-features": None if self.max_features is None else MaxFeatures(self.max_features),
            "--max-penalty": None if self.max_penalty is None else MaxPenalty(self.max_penalty),
            "--max-residual": None if self.max_residual is None else MaxResidual(self.max_residual),
        }
        flag, rule = _at_most_one(rules, "each chooses lambda") or ("--lam", "cv")
        splits = {"--folds": self.folds, "--groups": roles.groups}
        for other, value in splits.items():
            _at_most_one({"--time": roles.time, other: value}, "time alone settles the folds")
        if not isinstance(RULES.get(rule), FoldRule) and not always_splits:
            for unused in _given(splits | {"--time": roles.time}):
                raise mistake(
                    f"{unused} needs cross-validation (--lam cv or 1se), which this {flag} replaces."
                )
        cv = self.folds if roles.time is None else "forward"
        return _given({"lam": rule, "cv": cv, "random_state": self.seed, "scoring": self.scoring})


def to_number(text: str, flag: str) -> float:
    try:
        return float(text)
    except ValueError:
        raise mistake(f"{flag} takes numbers, not {text!r}.") from None


def _value(text: str) -> float | str:
    for kind in (int, float):
        with suppress(ValueError):
            return kind(text)
    return {"true": True, "false": False}.get(text.lower(), text)


def _given(values: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in values.items() if value is not None}


def _at_most_one(values: dict[str, Any], why: str) -> tuple[str, Any] | None:
    given = _given(values)
    if len(given) > 1:
        raise mistake(f"Give only one of {' and '.join(given)}: {why}.")
    return next(iter(given.items()), None)

"""From flags to the options of `shrinkpath.fit`. What was not given is left to the library's default."""

from typing import Any

from shrinkpath.cli.data import Roles
from shrinkpath.errors import suggest
from shrinkpath.families import Tweedie
from shrinkpath.selection.budgets import MaxFeatures, MaxPenalty, MaxResidual
from shrinkpath.selection.rules import FOLD_RULES

_FAMILIES = ("gaussian", "binomial", "multinomial", "poisson", "gamma", "tweedie", "cox")


def model_options(*, family: str, power: float | None, l1_ratio: str | None, **same: Any) -> dict[str, Any]:
    """`same` holds the options that go to the library as they are."""
    if family == "tweedie":
        same["family"] = Tweedie() if power is None else Tweedie(power)
    elif power is not None:
        raise ValueError("--power applies only to --family tweedie.")
    elif family in _FAMILIES:
        same["family"] = family
    else:
        raise ValueError(f"--family {family!r} is not known. {suggest(family, _FAMILIES)}")
    if l1_ratio is not None:
        ratios = [to_number(part, "--l1-ratio") for part in l1_ratio.split(",")]
        same["l1_ratio"] = ratios[0] if len(ratios) == 1 else ratios
    return _given(same)


def choice_options(
    lam: str | None,
    max_features: int | None,
    max_penalty: float | None,
    max_residual: float | None,
    folds: int | None,
    seed: int | None,
    scoring: str | None,
    roles: Roles,
) -> dict[str, Any]:
    """How lambda is chosen. A flag that the rule would ignore is refused."""
    rules = {
        "--lam": None if lam is None else _rule(lam),
        "--max-features": None if max_features is None else MaxFeatures(max_features),
        "--max-penalty": None if max_penalty is None else MaxPenalty(max_penalty),
        "--max-residual": None if max_residual is None else MaxResidual(max_residual),
    }
    flag, rule = _at_most_one(rules, "each chooses lambda") or ("--lam", "cv")
    splits = {"--folds": folds, "--groups": roles.groups}
    for other, value in splits.items():
        _at_most_one({"--time": roles.time, other: value}, "time alone settles the folds")
    if rule not in FOLD_RULES:
        for unused in _given(splits | {"--time": roles.time}):
            raise ValueError(
                f"{unused} needs cross-validation (--lam cv or 1se), which this {flag} replaces."
            )
    cv = folds if roles.time is None else "forward"
    return _given({"lam": rule, "cv": cv, "random_state": seed, "scoring": scoring})


def to_number(text: str, flag: str) -> float:
    try:
        return float(text)
    except ValueError:
        raise ValueError(f"{flag} takes numbers, not {text!r}.") from None


def _rule(lam: str) -> float | str:
    try:
        return float(lam)
    except ValueError:
        return lam


def _given(values: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in values.items() if value is not None}


def _at_most_one(values: dict[str, Any], why: str) -> tuple[str, Any] | None:
    given = _given(values)
    if len(given) > 1:
        raise ValueError(f"Give only one of {' and '.join(given)}: {why}.")
    return next(iter(given.items()), None)

"""The arguments of a call, and the schema and options that they and the rows settle.

Frames, files and streams all come through here, so decisions about columns belong here: those that a name
settles in `Arguments`, and those that need the rows in `settle`.
"""

import inspect
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from shrinkpath import checks
from shrinkpath.api.by_feature import by_feature
from shrinkpath.api.checker import Findings
from shrinkpath.api.peers import unknown_option
from shrinkpath.api.target import first_family, require_repeated, with_positive_last
from shrinkpath.decisions import Decision
from shrinkpath.errors import InputError
from shrinkpath.families import Binomial, CoxFamily, Family, as_family
from shrinkpath.families.family import ClassFamily, LogLinkFamily
from shrinkpath.features import Features
from shrinkpath.features.basis import expanded
from shrinkpath.features.learning import decide
from shrinkpath.features.levels import level_name
from shrinkpath.features.profiles import Profiler, Profiles
from shrinkpath.features.terms import Missing
from shrinkpath.io.frames import as_frame, is_frame
from shrinkpath.options import Options
from shrinkpath.results.coefficients import reference_levels
from shrinkpath.results.schema import Schema

_ROW_ARGUMENTS = ("sample_weight", "offset", "exposure", "strata")
_COLUMN_ARGUMENTS = ("drop", "keep", "date_format")
OPTION_NAMES = frozenset(
    [
        *inspect.signature(Options.checked).parameters,
        *_ROW_ARGUMENTS,
        "ties",
        "categorical",
        "basis",
        *_COLUMN_ARGUMENTS,
    ]
) - {"n_features"} | {"reference", "positive"}


@dataclass(eq=False)
class Arguments:
    """A call's keywords, sorted by what they are about."""

    family: Family
    per_row: dict[str, Any]  # weights, offset, exposure, strata and groups, as values or a column's name
    roles: dict[str, Any]  # those of them that name columns
    categorical: list[str]
    basis: Any
    options: dict[str, Any]  # the rest, for `Options`
    drop: list[str]
    keep: Any  # names, or True
    date_format: Any
    positive: Any
    names_family: bool
    decisions: list[Decision] = field(default_factory=list)  # about the target

    @property
    def missing(self) -> str:
        """How a table's missing numbers are treated."""
        if (given := self.options.get("missing")) is None:
            return "indicate" if self.basis is None else "error"
        return checks.choice(given, "missing", ("indicate", "impute", "error"))

    def profiler(self, table: Any) -> Profiler:
        return Profiler.of(as_frame(table), self.categorical, self.keep, self.date_format)

    @classmethod
    def of(
        cls, given: dict[str, Any], groups: Any, also_known: Iterable[str], has_classes: bool = False
    ) -> Self:
        for name in given.keys() - OPTION_NAMES:
            raise unknown_option(name, [*OPTION_NAMES, *also_known])
        options = dict(given)
        per_row = {name: options.pop(name, None) for name in _ROW_ARGUMENTS} | {"groups": groups}
        if (ties := options.pop("ties", None)) is not None:
            if options.get("family") != "cox":
                raise InputError('{ties} applies only to {family:"cox"}.')
            options["family"] = CoxFamily(ties)
        positive, names_family = options.pop("positive", None), options.get("family") is not None
        if not names_family:
            is_class = positive is not None and not isinstance(positive, bool | np.bool_)
            options["family"] = first_family(per_row, has_classes or is_class)
        family = as_family(options["family"])
        _require_suits(family, positive, per_row["exposure"])
        if per_row["strata"] is not None and not isinstance(family, CoxFamily):
            raise InputError(
                '{strata} applies only to {family:"cox"}.', "To keep rows together in folds, use {groups}."
            )
        roles = {name: value for name, value in per_row.items() if isinstance(value, str)}
        categorical, basis = _as_names(options.pop("categorical", None)), options.pop("basis", None)
        drop, keep, date_format = (options.pop(name, None) for name in _COLUMN_ARGUMENTS)
        keep = keep if keep is True else _as_names(keep or None)
        return cls(
            family,
            per_row,
            roles,
            categorical,
            basis,
            options,
            _as_names(drop),
            keep,
            date_format,
            positive,
            names_family,
        )

    def settle_target(self, found: Findings) -> None:
        """Fix the family and the order of the classes, now that they are known."""
        self.decisions = []  # a stream may be surveyed twice
        if self.per_row["exposure"] is not None and not self.names_family:
            text = "The target has an exposure, so it is taken as a count, with the poisson family."
            self.decisions.append(Decision(text, "For another", "family"))
        if found.classes is None:
            return
        if self.positive is not None:
            found.classes = with_positive_last(found.classes, self.positive)
        if self.names_family:
            return
        if len(found.classes) > 2:
            require_repeated(found.classes, found.n_used)
            text = f"The target is taken as {len(found.classes)} classes, with the multinomial family."
            self.decisions.append(Decision(text, "For another", "family"))
            return
        self.family = self.options["family"] = Binomial()
        if self.positive is None:
            other, modelled = map(level_name, found.classes[[0, -1]].tolist())
            text = f"The target is taken as two classes, and the model gives the probability of {modelled!r}."
            self.decisions.append(Decision(text, "For the other", "positive", repr(other)))


def _require_suits(family: Family, positive: Any, exposure: Any) -> None:
    if positive is not None and not isinstance(family, ClassFamily):
        raise InputError(
            "{positive} names the class to model, and the {name} family has no classes.",
            "For coefficients of at least 0, use {bounds:(0, None)}."
            if positive is True
            else 'Leave it out, or use {family:"binomial"}.',
            argument="positive",
            name=family.name,
        )
    if exposure is not None and not isinstance(family, LogLinkFamily):
        raise InputError(
            "{exposure} multiplies a rate, which the {name} family does not model.",
            'Use {family:"poisson"}, "gamma" or "tweedie"; or {offset} or {sample_weight}.',
            argument="exposure",
            name=family.name,
        )


def settle(
    arguments: Arguments,
    X: Any,
    found: Findings,
    profiled: tuple[Profiler, Profiles] | None = None,
    missing_values: tuple[str, ...] | None = None,
) -> tuple[Schema, Options]:
    """X is the predictors. Of a stream it need only have their shape or types, and they are `profiled`."""
    _require_rows(found)
    features, decisions, columns = _features(arguments, X, profiled)
    options = dict(arguments.options)
    if arguments.missing == "indicate" or options.get("missing") is None:
        # Without gaps, the folds need no filling and can share their moments.
        has_gaps = any(isinstance(term, Missing) for term in features.own_terms or ())
        options["missing"] = "impute" if has_gaps else "error"
    schema = Schema(
        arguments.family,
        features if arguments.basis is None else expanded(arguments.basis, X, features),
        found.classes,
        found.strata,
        has_offset=arguments.per_row["offset"] is not None,
        has_exposure=arguments.per_row["exposure"] is not None,
        targets=found.targets,
        n_without_target=found.n_without_target,
        roles=arguments.roles,
        missing_values=missing_values,
        decisions=(*arguments.decisions, *decisions),
    )
    if schema.n_features == 0:
        raise InputError("{X} has no columns to predict from.")
    schema = replace(schema, reference=reference_levels(options.pop("reference", None), schema.features))
    return schema, Options.checked(schema.n_features, **by_feature(options, schema, columns))


def _features(
    arguments: Arguments, X: Any, profiled: tuple[Profiler, Profiles] | None
) -> tuple[Features, list[Decision], list[str]]:
    """Also the decisions that they took, and the names of all the predictors that were given."""
    if not isinstance(X, np.ndarray) and is_frame(X):
        profiler = profiled[0] if profiled else arguments.profiler(X)
        may_sample = arguments.options.get("missing") != "indicate"
        profiles = profiled[1] if profiled else profiler.profiles(as_frame(X), may_sample)
        return *decide(profiler, profiles, arguments.missing), profiler.columns
    for name in ("categorical", *_COLUMN_ARGUMENTS):
        if (given := getattr(arguments, name)) and given is not True:
            raise InputError(
                "{argument} names columns, but {X} is not a data frame.", "Pass it as one.", argument=name
            )
    if arguments.options.get("missing") == "indicate":
        raise InputError('{missing:"indicate"} needs a data frame.', 'For an array, use "impute".')
    return Features(X.shape[1] if len(X.shape) == 2 else 1), [], []


def _require_rows(found: Findings) -> None:
    if found.n_used:
        return
    if found.n_without_weight:
        raise InputError("{sample_weight} is zero in every row.", "At least one weight must be above 0.")
    if found.n_without_target:
        names = "".join(f" {name!r}" for name in found.targets)
        raise InputError("The target{names} is missing in every row.", names=names)
    raise InputError("{X} has no rows.")


def _as_names(given: Any) -> list[str]:
    return [] if given is None else [str(given)] if np.isscalar(given) else list(map(str, given))

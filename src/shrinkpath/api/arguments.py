"""The arguments of a call, and the schema and options that they and the rows settle.

Frames, files and streams all come through here, so decisions about columns belong here: those that a name
settles in `Arguments`, and those that need the rows in `settle`.
"""

import inspect
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from shrinkpath import checks
from shrinkpath.api.by_feature import by_feature
from shrinkpath.api.checker import Findings
from shrinkpath.api.peers import unknown_option
from shrinkpath.decisions import Decision
from shrinkpath.errors import InputError
from shrinkpath.families import CoxFamily, Family, as_family
from shrinkpath.features import Features
from shrinkpath.features.basis import expanded
from shrinkpath.features.learning import decide
from shrinkpath.features.profiles import Profiler, Profiles
from shrinkpath.features.terms import Missing
from shrinkpath.io.frames import as_frame, is_frame
from shrinkpath.options import Options
from shrinkpath.results.coefficients import reference_levels
from shrinkpath.results.schema import Schema

_ROW_ARGUMENTS = ("sample_weight", "offset", "strata")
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
) - {"n_features"} | {"reference"}


@dataclass(eq=False)
class Arguments:
    """A call's keywords, sorted by what they are about."""

    family: Family
    per_row: dict[str, Any]  # sample_weight, offset, strata and groups, as values or a column's name
    roles: dict[str, Any]  # those of them that name columns
    categorical: list[str]
    basis: Any
    options: dict[str, Any]  # the rest, for `Options`
    drop: list[str]
    keep: Any  # names, or True
    date_format: Any

    @property
    def missing(self) -> str:
        """How a table's missing numbers are treated."""
        if (given := self.options.get("missing")) is None:
            return "indicate" if self.basis is None else "error"
        return checks.choice(given, "missing", ("indicate", "impute", "error"))

    def profiler(self, table: Any) -> Profiler:
        return Profiler.of(as_frame(table), self.categorical, self.keep, self.date_format)

    @classmethod
    def of(cls, given: dict[str, Any], groups: Any, also_known: Iterable[str]) -> Self:
        for name in given.keys() - OPTION_NAMES:
            raise unknown_option(name, [*OPTION_NAMES, *also_known])
        options = dict(given)
        per_row = {name: options.pop(name, None) for name in _ROW_ARGUMENTS} | {"groups": groups}
        if (ties := options.pop("ties", None)) is not None:
            if options.get("family") != "cox":
                raise InputError('{ties} applies only to {family:"cox"}.')
            options["family"] = CoxFamily(ties)
        family = as_family(options.get("family", "gaussian"))
        if per_row["strata"] is not None and not isinstance(family, CoxFamily):
            raise InputError(
                '{strata} applies only to {family:"cox"}.', "To keep rows together in folds, use {groups}."
            )
        roles = {name: value for name, value in per_row.items() if isinstance(value, str)}
        categorical, basis = _as_names(options.pop("categorical", None)), options.pop("basis", None)
        drop, keep, date_format = (options.pop(name, None) for name in _COLUMN_ARGUMENTS)
        keep = keep if keep is True else _as_names(keep or None)
        return cls(family, per_row, roles, categorical, basis, options, _as_names(drop), keep, date_format)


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
    if (
        arguments.missing == "indicate" or options.get("missing") is None
    ):  # without gaps, folds need no filling
        has_gaps = any(isinstance(term, Missing) for term in features.own_terms or ())
        options["missing"] = "impute" if has_gaps else "error"
    schema = Schema(
        arguments.family,
        features if arguments.basis is None else expanded(arguments.basis, X, features),
        found.classes,
        found.strata,
        has_offset=arguments.per_row["offset"] is not None,
        targets=found.targets,
        n_without_target=found.n_without_target,
        roles=arguments.roles,
        missing_values=missing_values,
        decisions=tuple(decisions),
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
        profiles = profiled[1] if profiled else profiler.profiles(as_frame(X))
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

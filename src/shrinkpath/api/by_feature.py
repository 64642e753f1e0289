"""Options that are given by name or by column, with one value for each feature."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from shrinkpath.errors import InputError
from shrinkpath.results.schema import Schema

PER_FEATURE = ("penalty_factor", "bounds", "feature_groups")


def by_feature(options: dict[str, Any], schema: Schema, columns: Sequence[str] = ()) -> dict[str, Any]:
    """`columns` are the predictors as given, with those that were left out."""
    if len(columns) > schema.features.n_columns:
        options = options | {name: _of_used(options.get(name), name, schema, columns) for name in PER_FEATURE}
    if options.get("penalty_factor") is not None or options.get("bounds") is not None:
        options = options | _factors_and_bounds(options, schema)
    if options.get("feature_groups") is not None:
        options = options | {"feature_groups": _group_labels(options["feature_groups"], schema)}
    return options


def _of_used(values: Any, argument: str, schema: Schema, columns: Sequence[str]) -> Any:
    """Without the entries for columns that were left out."""
    left_out = set(columns) - set(schema.features.columns)
    if _is_by_name(values):
        return {name: value for name, value in values.items() if str(name) not in left_out}
    if argument == "bounds" and isinstance(values, tuple | list | np.ndarray):
        return [_of_used(side, "side", schema, columns) for side in values]
    if np.shape(values) == (len(columns),):
        return [value for name, value in zip(columns, values, strict=True) if name not in left_out]
    return values


def _factors_and_bounds(given: dict[str, Any], schema: Schema) -> dict[str, Any]:
    """`penalty_factor` and `bounds` with one value per feature, where they came by name or by column."""
    features = schema.features

    def spread(values: Any, default: float, argument: str) -> Any:
        if _is_by_name(values):
            values = {name: default if value is None else value for name, value in values.items()}
        elif (features.levels or features.trends or features.fills) and np.shape(values) == (
            features.n_columns,
        ) != (schema.n_features,):
            values = dict(zip(features.columns, values, strict=True))
        else:
            return values
        return features.spread(values, default, argument)

    bounds = given.get("bounds")
    if _is_by_name(bounds):
        pairs = dict(given["bounds"].items())
        for name, pair in pairs.items():
            if not isinstance(pair, tuple | list | np.ndarray) or len(pair) != 2:
                raise InputError(
                    "{bounds}[{column!r}] must be a pair (lower, upper), not {pair!r}.",
                    column=name,
                    pair=pair,
                )
        bounds = [{name: pair[side] for name, pair in pairs.items()} for side in (0, 1)]
    if isinstance(bounds, tuple | list | np.ndarray) and len(bounds) == 2:
        bounds = spread(bounds[0], -np.inf, "bounds"), spread(bounds[1], np.inf, "bounds")
    return {"bounds": bounds, "penalty_factor": spread(given.get("penalty_factor"), 1.0, "penalty_factor")}


def _group_labels(given: Any, schema: Schema) -> Any:
    """`feature_groups` with one label per feature, where it is "columns", by name or by column."""
    names, sources = schema.feature_names, list(schema.features.sources)
    columns = list(dict.fromkeys(sources))
    if isinstance(given, str):
        if given != "columns":
            raise InputError(
                "{feature_groups}={given!r} is not known.",
                'Give "columns", or labels by column or by name.',
                given=given,
            )
        return sources
    if not _is_by_name(given):
        if np.shape(given) != (len(columns),) or len(columns) == len(names):
            return given
        given = dict(zip(columns, given, strict=True))
    labels = {str(name): label for name, label in given.items()}
    named = zip(schema.features.named_by(labels, "feature_groups"), sources, strict=True)
    # A column that is not named is a group of its own.
    keys = [("own", source) if name is None else ("label", labels[name]) for name, source in named]
    codes = {key: code for code, key in enumerate(dict.fromkeys(keys))}
    return [codes[key] for key in keys]


def _is_by_name(values: Any) -> bool:
    """Whether it is a mapping, or a pandas Series labelled with text."""
    return isinstance(values, Mapping) or (
        hasattr(values, "iloc") and all(isinstance(label, str) for label in values.index)
    )

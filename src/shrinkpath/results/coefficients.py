"""The coefficients as a table, with levels measured from a reference."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from shrinkpath.arrays import Array
from shrinkpath.errors import InputError
from shrinkpath.features import Features
from shrinkpath.features.levels import LevelIndex, level_name
from shrinkpath.features.terms import Calendar, Levels
from shrinkpath.io.names import listing, require_names
from shrinkpath.results.fit import Fit
from shrinkpath.results.outputs import output_labels, output_word

if TYPE_CHECKING:
    import polars as pl


def reference_levels(given: Any, features: Features) -> dict[str, str]:
    """The user's `reference`, with each level as the model names it."""
    if given is None:
        return {}
    if not isinstance(given, Mapping):
        raise InputError("{reference} must map columns to levels, not be {given!r}.", given=given)
    require_names(map(str, given), features.columns, "the predictors, though {reference} names it")
    found = {}
    for column, level in ((str(key), value) for key, value in given.items()):
        if column not in features.levels:
            raise InputError(
                "{reference} names {column!r}, which has no levels.",
                "To give each of its values a coefficient, name it in {categorical}.",
                column=column,
            )
        levels = features.levels[column].levels
        if (position := LevelIndex(levels).find(level)) < 0:
            raise InputError(
                "{reference} names the level {level!r}, which column {column!r} did not have in training.",
                "It had {known}.",
                column=column,
                level=level_name(level),
                known=listing(levels),
            )
        found[column] = levels[position]
    return found


def from_reference(fit: Fit, reference: Any = None) -> tuple[Array, Array]:
    """Coefficients (K, p) and intercepts (K,) of the same model, in which each reference level has 0."""
    schema, features = fit.path.schema, fit.path.schema.features
    coef, intercepts = np.array(fit.coef, ndmin=2), np.array(fit.intercept, float, ndmin=1)
    if chosen := schema.reference | reference_levels(reference, features):
        for term, own in features.spans():
            if isinstance(term, Levels) and term.column in chosen:
                shift = coef[:, own.start + term.levels.index(chosen[term.column])]
                intercepts += shift
                coef[:, own] = coef[:, own] - shift[:, None]
    return coef, intercepts


def coefficient_table(fit: Fit, reference: Any = None) -> pl.DataFrame:
    import polars as pl

    features, family = fit.path.schema.features, fit.path.schema.family
    coef, intercepts = from_reference(fit, reference)
    levels, counts = _levels_and_rows(features)
    text = {"feature": features.feature_names, "column": features.sources, "level": levels}
    names, rows = pl.DataFrame(text, dict.fromkeys(text, pl.String)), pl.Series(counts, dtype=pl.Int64)
    ratio = pl.col("coef").exp() if family.ratio_words else pl.lit(None, pl.Float64)
    tables = []
    for label, own, intercept in zip(output_labels(fit), coef, intercepts, strict=True):
        table = names.with_columns(coef=own, coef_std=own * fit.path.spreads, rows=rows)
        if family.has_intercept and (fit.path.options.fit_intercept or intercepts.any()):
            first = pl.DataFrame({"feature": ["(intercept)"], "coef": [intercept]})
            table = pl.concat([first, table], how="diagonal").select(table.columns)
        if fit.coef.ndim == 2:
            table = table.select(pl.lit(label).alias(output_word(fit)), pl.all())
        tables.append(table)
    return pl.concat(tables).with_columns(ratio=ratio)


def _levels_and_rows(features: Features) -> tuple[list[Any], list[Any]]:
    """Of each feature that stands for a level, or for a month, weekday or hour; None for the others."""
    levels: list[Any] = [None] * features.n_features
    rows = levels.copy()
    for term, own in () if features.is_plain else features.spans():
        if isinstance(term, Levels):
            levels[own], rows[own] = term.levels, term.rows
        elif isinstance(term, Calendar):
            levels[own], rows[own] = [name.rpartition("=")[2] for name in term.feature_names], term.rows
    return levels, rows

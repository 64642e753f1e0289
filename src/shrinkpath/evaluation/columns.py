"""Which of the user's columns matter, and the rows grouped by one of them."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from shrinkpath.arrays import Array
from shrinkpath.evaluation.curves import N_BINS, equal_bins
from shrinkpath.features.levels import MISSING_LEVEL, factorize, level_name, level_order
from shrinkpath.features.terms import Calendar, Levels, Number
from shrinkpath.results import Fit

if TYPE_CHECKING:
    import polars as pl

_FEW_VALUES = 2 * N_BINS  # each of so few gets a group of its own


class Importance(NamedTuple):
    """How far a column moves the linear predictor: the standard deviation of its part of that."""

    column: str
    size: float
    sign: int  # of its slope; 0 if it has no single one


def importances(fit: Fit) -> list[Importance]:
    """For the columns in the model, largest first. With several outputs, the largest of theirs counts.

    It is exact for a number and for levels. Other features of one column count as if uncorrelated.
    """
    features, coef = fit.path.schema.features, np.atleast_2d(fit.coef)
    standard = np.atleast_2d(fit.coef_std)
    if features.is_plain:  # there may be millions
        used = np.flatnonzero(standard.any(axis=0))
        names = [features.columns[j] for j in used]
        sizes, signs = np.abs(standard[:, used]).max(axis=0).tolist(), np.sign(coef[0, used]).tolist()
    else:
        parts: dict[str, Array] = {}
        slopes = {}
        for term, own in features.spans():
            spreads = np.hypot.reduce(standard[:, own], axis=1, initial=0.0)
            if isinstance(term, Levels | Calendar):
                shares = np.array(term.rows) / sum(term.rows)
                spreads = np.sqrt((coef[:, own] - (coef[:, own] @ shares)[:, None]) ** 2 @ shares)
            elif isinstance(term, Number):
                slopes[term.column] = np.sign(coef[0, own.start])
            parts[term.column] = np.hypot(parts.get(term.column, 0.0), spreads)
        names = [name for name, spreads in parts.items() if spreads.any()]
        sizes, signs = [float(parts[name].max()) for name in names], [slopes.get(name, 0) for name in names]
    found = (
        Importance(name, size, int(sign) if len(coef) == 1 else 0)
        for name, size, sign in zip(names, sizes, signs, strict=True)
    )
    return sorted(found, key=lambda own: -own.size)


def column_groups(column: pl.Series, weights: Array, has_levels: bool) -> tuple[Array, list[str]]:
    """Each row's group, and the groups' names in order: levels, or bins of equal weight."""
    import narwhals as nw

    is_ordered = column.dtype.is_numeric() or column.dtype.is_temporal()
    if has_levels or not is_ordered or column.n_unique() <= _FEW_VALUES:
        codes, names = factorize(nw.from_native(column, series_only=True))
        labels = sorted(set(names), key=level_order)
        positions = {label: position for position, label in enumerate(labels)}
        return np.array([positions[name] for name in names])[codes], labels
    values = (
        column.to_physical().cast(float).to_numpy()
        if column.dtype.is_temporal()
        else column.cast(float).to_numpy()
    )
    known = ~np.isnan(values)
    codes, labels = np.full(len(values), N_BINS), [MISSING_LEVEL] * (N_BINS + 1)
    codes[known] = equal_bins(values[known], weights[known])
    for code in np.unique(codes[known]):
        own = column.filter(codes == code)
        labels[code] = " to ".join(dict.fromkeys(map(_short, (own.min(), own.max()))))
    return codes, labels


def _short(value: object) -> str:
    if not isinstance(value, float):
        return level_name(value)
    return f"{value:.0f}" if 1e3 <= abs(value) < 1e12 else f"{value:.4g}"

"""Coefficient paths."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection

from shrinkpath import checks
from shrinkpath.arrays import Array
from shrinkpath.plots.axes import FAINT, GREY, colour, lambda_axis, point_marker, prepared, span
from shrinkpath.plots.labels import label_ends, room_for_labels
from shrinkpath.plots.per_feature import per_feature
from shrinkpath.results import Path

_AGAINST = ("lambda", "norm", "df")
_MOST_FAINT = 1000  # more lines would only darken a band that is already solid


def path(
    path: Path,
    ax: Axes | None = None,
    *,
    against: str = "lambda",
    standardized: bool = True,
    labels: int = 12,
    lam: float | None = None,
    output: Any = None,
) -> Axes:
    """Draw each coefficient along the path, with the largest in colour and named at their ends.

    against: "lambda", "norm" (of the coefficients drawn: L2 for ridge, else L1) or "df".
    standardized: multiply each coefficient by its column's standard deviation.
    labels: how many features to name, if they fit.
    lam: mark this lambda, and name the features that are largest there.
    output: the class, or the position of the target, to draw. By default, the norm over them.
    """
    checks.choice(against, "against", _AGAINST)
    labels = checks.whole_number(labels, "labels", 0)
    marked = np.array([] if lam is None else [checks.number(lam, "lam")])
    path = path.take(np.argsort(-path.lambdas, kind="stable"))
    values = path.values * path.spreads[path.columns] if standardized else path.values
    values, ylabel = per_feature(values, path, output, standardized)
    x, xlabel = _abscissa(path, values, against)
    ax = prepared(ax, xlabel, ylabel)

    ranked = _by_size(values, path.lambdas, lam)
    named = ranked[: min(labels, room_for_labels(ax))]
    ax.plot([x.min(), x.max()], [0, 0], color=GREY, linewidth=0.6)
    _draw_faintly(ax, x, values[:, _thinned(ranked[len(named) :])])
    for i, column in enumerate(named):
        ax.plot(x, values[:, column], color=colour(i), linewidth=1.6, marker=point_marker(len(x)), ms=4)
    low, high = (values.min(initial=0), values.max(initial=0)) if len(ranked) else (-1, 1)
    caption = _caption(len(ranked), len(named), path.schema.n_features)
    ax.set_ylim(low - 0.05 * (high - low), high + (0.12 if caption else 0.05) * (high - low))
    if caption:
        ax.text(0.02, 0.99, caption, transform=ax.transAxes, va="top", fontsize="small", color=GREY)

    names = path.feature_names
    spare = label_ends(ax, x[-1], values[-1, named], [names[j] for j in path.columns[named]])
    if against == "lambda":
        lambda_axis(ax, np.append(x, marked), spare)
    else:
        span(ax, x.min(), x.max(), spare)
        marked = np.interp(marked, path.lambdas[::-1], x[::-1], left=np.nan, right=np.nan)
    for position in marked[np.isfinite(marked)]:
        ax.axvline(position, color=GREY, linestyle="--", linewidth=1)
    return ax


def _abscissa(path: Path, values: Array, against: str) -> tuple[Array, str]:
    if against == "norm":
        order = 1 if path.l1_ratio else 2
        return np.linalg.norm(values, order, axis=1), f"L{order} norm of the coefficients"
    return (path.df, "degrees of freedom") if against == "df" else (path.lambdas, "λ")


def _by_size(values: Array, lambdas: Array, lam: float | None) -> Array:
    """The columns that are ever nonzero, largest first: at `lam`, and then over the whole path."""
    sizes = np.abs(values)
    keys = [sizes.sum(axis=0)] + ([] if lam is None else [sizes[np.abs(lambdas - lam).argmin()]])
    order = np.lexsort(-np.array(keys))
    return np.asarray(order[keys[0][order] > 0])


def _thinned(ranked: Array) -> Array:
    """The largest, which give the band its outline, and an even sample of the others, which fill it."""
    if len(ranked) <= _MOST_FAINT:
        return ranked
    half = _MOST_FAINT // 2
    return np.append(ranked[:half], ranked[np.linspace(half, len(ranked) - 1, half).astype(int)])


def _draw_faintly(ax: Axes, x: Array, values: Array) -> None:
    is_many = values.shape[1] > 200  # as vectors, they would make a file of megabytes
    if len(x) == 1:
        ax.plot(np.repeat(x, values.size), values[0], ".", color=FAINT, rasterized=is_many)
    elif values.size:
        lines = [np.column_stack([x, line]) for line in values.T]
        ax.add_collection(LineCollection(lines, colors=FAINT, linewidths=0.6, rasterized=is_many, zorder=1))


def _caption(used: int, named: int, n_features: int) -> str:
    if not used:
        return "every coefficient is 0"
    if used == named:
        return ""
    drawn = f"; {named + _MOST_FAINT:,} drawn" if used - named > _MOST_FAINT else ""
    return f"{used:,} of {n_features:,} features used{drawn}"

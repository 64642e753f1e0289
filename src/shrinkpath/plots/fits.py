"""Fits side by side: their coefficients, and their curves."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from shrinkpath import checks
from shrinkpath.arrays import Array
from shrinkpath.errors import InputError
from shrinkpath.evaluation.columns import importances
from shrinkpath.plots.axes import BLUE, GREY, ORANGE, colour, legend, legend_above, prepared, size_in_points
from shrinkpath.plots.escaping import as_text
from shrinkpath.plots.labels import fitted_names
from shrinkpath.plots.per_feature import per_feature
from shrinkpath.results import Fit

_ROW = 11  # the points that a feature's name needs


def coefficients(
    fits: Fit | Mapping[Any, Any] | list[Fit],
    ax: Axes | None = None,
    *,
    standardized: bool = True,
    top: int = 20,
    output: Any = None,
) -> Axes:
    """Draw a bar for each coefficient of each fit, in the order of the features.

    fits: a Fit, a list, or a dict from names to fits. A dict may also hold plain coefficients, such as
        the truth, in the units of `Fit.coef`; they are drawn as black marks.
    top: of more features than this, or than there is room for, draw those that are largest in any fit.
    standardized, output: as for `path`.
    """
    top = checks.whole_number(top, "top", 1)
    models, references = _sorted_out(fits)
    first = next(iter(models.values()))
    names, bars, marks = first.feature_names, {}, {}
    for name, fit in models.items():
        if fit.feature_names != names:
            raise InputError(
                "The fit {name!r} has other features than the first.", "Draw it on its own.", name=name
            )
        coef = fit.coef_std if standardized else fit.coef
        bars[name], xlabel = per_feature(coef, fit.path, output, standardized)
    for name, values in references.items():
        coef = checks.finite_floats(values, repr(name))
        if coef.shape != first.coef.shape:
            raise InputError(
                "{name!r} must have the shape of coef, {wanted}, not {shape}.",
                name=name,
                wanted=first.coef.shape,
                shape=coef.shape,
            )
        coef = coef * first.path.spreads if standardized else coef
        marks[name] = per_feature(coef, first.path, output, standardized)[0]

    ax = prepared(ax, xlabel, "")
    width, height = size_in_points(ax)
    room = max(1, int(height / _ROW))
    shown = _largest(np.abs([*bars.values(), *marks.values()]).max(axis=0), min(top, room))
    if len(shown) < len(names):
        ax.set_ylabel(f"the largest {len(shown)} of {len(names):,} features")
    rows, thickness = np.arange(len(shown)), 0.8 / len(bars)
    for i, (name, coef) in enumerate(bars.items()):
        ax.barh(
            rows - 0.4 + (i + 0.5) * thickness, coef[shown], thickness, color=colour(i), label=as_text(name)
        )
    for i, (name, coef) in enumerate(marks.items()):
        ax.plot(coef[shown], rows, "Dsv^o"[i % 5], color="black", markersize=4, label=as_text(name))
    ax.axvline(0, color=GREY, linewidth=0.6)
    ax.set_yticks(rows, fitted_names([names[j] for j in shown], 0.4 * width)[0], fontsize=9)
    ax.set_ylim(len(shown) - 0.4, -0.6)
    if not isinstance(fits, Fit):
        legend(ax)
    return ax


def importance(fit: Fit, ax: Axes | None = None, *, top: int = 15) -> Axes:
    """Draw how far each of the `top` columns moves the prediction, as a standard deviation."""
    found, words = importances(fit), fit.path.schema.family.eta_words
    ax = prepared(ax, f"Typical effect on {words}", "")
    width, height = size_in_points(ax)
    shown = found[: min(checks.whole_number(top, "top", 1), max(1, int(height / _ROW)))]
    if len(shown) < len(found):
        ax.set_ylabel(f"the largest {len(shown)} of {len(found):,} columns")
    unsigned = "depends on the value" if fit.coef.ndim == 1 else None
    for sign, label, shade in (
        (1, "more raises it", BLUE),
        (-1, "more lowers it", ORANGE),
        (0, unsigned, GREY),
    ):
        if rows := [row for row, own in enumerate(shown) if own.sign == sign]:
            ax.barh(rows, [shown[row].size for row in rows], 0.7, color=shade, label=label)
    if shown:
        ax.set_yticks(
            range(len(shown)), fitted_names([own.column for own in shown], 0.4 * width)[0], fontsize=9
        )
        ax.set_ylim(len(shown) - 0.4, -0.6)
    if shown and unsigned:
        legend_above(ax)
    return ax


def _largest(sizes: Array, count: int) -> Array:
    if len(sizes) > count and sizes.any():
        count = min(count, int(np.count_nonzero(sizes)))
    return np.sort(np.argsort(-sizes, kind="stable")[:count])


def curve(fits: Fit | Mapping[Any, Any] | list[Fit], x: Any, y: Any, ax: Axes | None = None) -> Axes:
    """Draw the data, and over it what each fit predicts from the one variable x.

    fits: as for `coefficients`. A dict may also hold functions of x, such as the truth; they are dashed.
    A curve that swings far beyond the data leaves the picture, so that the data stays readable.
    """
    models, references = _sorted_out(fits)
    xlabel, ylabel = _name(x, "x"), _name(y, "y")
    x = checks.one_per_row(checks.finite_floats(x, "x"), "x")
    path = next(iter(models.values())).path
    if path.intercepts.ndim > 1 or not path.schema.family.has_intercept:
        raise InputError("curve needs a fit that predicts one mean per row: not cox, nor several outputs.")
    if path.classes is not None:
        y, ylabel = np.asarray(y) == path.classes[1], f"probability of {as_text(path.classes[1])}"
    y = checks.one_per_row(checks.finite_floats(y, "y"), "y")
    if len(x) != len(y) or not len(x):
        raise InputError(
            "{x} and {y} must have the same number of rows, not {n} and {m}.", n=len(x), m=len(y)
        )

    grid, lines = np.linspace(x.min(), x.max(), 600), {}
    for name, fit in models.items():
        schema = fit.path.schema
        try:
            lines[name] = schema.family.mean(fit.linear(schema.matrix(grid[:, None])))
        except ValueError as error:
            raise InputError(
                "curve needs fits of x alone, such as fit(x, y, basis=...).", "{reason}", reason=error
            ) from None
    for name, function in references.items():
        if not callable(function):
            raise InputError(
                "{name!r} must be a Fit or a function of x, not {kind}.",
                name=name,
                kind=type(function).__name__,
            )
        lines[name] = np.broadcast_to(function(grid), grid.shape)

    ax = prepared(ax, xlabel, ylabel)
    is_many = len(x) > 1000
    ax.plot(
        x, y, "o", color="#999999" if is_many else "#333333", ms=1.5 if is_many else 4, rasterized=is_many
    )
    for i, (name, line) in enumerate(lines.items()):
        style: dict[str, Any] = (
            {"color": colour(i)} if name in models else {"color": "black", "ls": "--", "lw": 1}
        )
        ax.plot(grid, line, label=as_text(name), **style)
    if reach := 0.4 * np.ptp(y):
        heights = np.concatenate([y, *lines.values()])
        low, high = max(np.nanmin(heights), y.min() - reach), min(np.nanmax(heights), y.max() + reach)
        ax.set_ylim(low - reach / 8, high + reach / 8)
    if not isinstance(fits, Fit):
        legend(ax)
    return ax


def _name(values: Any, default: str) -> str:
    names = list(getattr(values, "columns", [])) or [getattr(values, "name", None)]
    return as_text(names[0] or default, 40)


def _lambda_of(fit: Fit) -> str:
    return "one per target" if np.ndim(fit.lam) else f"{fit.lam:.3g}"


def _sorted_out(fits: Any) -> tuple[dict[Any, Fit], dict[Any, Any]]:
    """The fits by name, and whatever else was given to compare them with."""
    fits = [fits] if isinstance(fits, Fit) else fits
    if isinstance(fits, list | tuple) and all(isinstance(fit, Fit) for fit in fits):
        names = [f"{fit.path.penalty_words}, λ = {_lambda_of(fit)}" for fit in fits]
        if len(set(names)) < len(names):
            names = [f"{i}: {name}" for i, name in enumerate(names)]
        fits = dict(zip(names, fits, strict=True))
    if not isinstance(fits, Mapping) or not any(isinstance(fit, Fit) for fit in fits.values()):
        raise InputError("{fits} must be a Fit, a list of them, or a dict that holds at least one.")
    models = {name: fit for name, fit in fits.items() if isinstance(fit, Fit)}
    return models, {name: other for name, other in fits.items() if name not in models}

"""The report's comparison of predictions with the truth: a plot and the largest errors, by kind of target."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes

from shrinkpath.arrays import Array
from shrinkpath.data import Rows
from shrinkpath.families import CoxFamily
from shrinkpath.families.family import ClassFamily
from shrinkpath.plots.axes import prepared
from shrinkpath.report.images import image
from shrinkpath.report.text import Table, number, printable
from shrinkpath.report.training import fitted_means, held_out_means, residuals
from shrinkpath.results import Fit

_MOST_ERRORS = 10
_MOST_POINTS = 5_000


class Checked(NamedTuple):
    is_held_out: bool
    plot: str
    plot_text: str
    errors: Table
    errors_text: str


class _View(NamedTuple):
    draw: Callable[[Axes], None]
    plot_text: str
    badness: Array  # of each row
    header: list[str]
    cells: Callable[[int], list[str]]
    errors_text: str


def check_predictions(fit: Fit, rows: Rows) -> Checked:
    held_out, family = held_out_means(fit), fit.path.schema.family
    means = fitted_means(fit, rows) if held_out is None else held_out
    scored = np.flatnonzero(~np.isnan(means.reshape(len(rows), -1)).any(axis=1))
    positions = fit.row_numbers[scored]
    rows, means = rows.subset(scored), means[scored]
    if isinstance(family, ClassFamily) and fit.classes is not None:
        view = _classes(rows, means, family.codes(rows.y), fit.classes)
    elif isinstance(family, CoxFamily):
        view = _survival(rows, means, family)
    else:
        view = _quantities(rows.y.reshape(len(rows), -1), means.reshape(len(rows), -1))
    worst = np.argsort(-view.badness, kind="stable")[:_MOST_ERRORS]
    errors = Table(["row", *view.header], [[f"{positions[i] + 1:,}", *view.cells(i)] for i in worst], 0)
    return Checked(held_out is not None, image(view.draw), view.plot_text, errors, view.errors_text)


def _quantities(truth: Array, means: Array) -> _View:
    shown = np.random.default_rng(0).permutation(len(truth))[:_MOST_POINTS]
    errors = truth - means
    worst = np.abs(errors).argmax(axis=1)

    def draw(ax: Axes) -> None:
        for x, y in zip(means[shown].T, truth[shown].T, strict=True):
            ax.scatter(x, y, s=14, alpha=0.6 if len(shown) < 1000 else 0.25, linewidths=0)
        ax.axline((truth.mean(), truth.mean()), slope=1, color="0.4", linestyle="--", linewidth=1)
        prepared(ax, "Predicted", "Actual")

    def cells(i: int) -> list[str]:
        return [number(values[i, worst[i]]) for values in (truth, means, errors)]

    text = "Perfect predictions would lie on the dashed line."
    if len(shown) < len(truth):
        text += f" The plot shows {len(shown):,} rows, drawn at random."
    header = ["actual", "predicted", "error"]
    return _View(
        draw,
        text,
        np.abs(errors).max(axis=1),
        header,
        cells,
        "These rows lie furthest from their predictions.",
    )


def calibration(chances: Array, outcomes: Array, weights: Array) -> tuple[Array, Array, Array]:
    """For each tenth of the scale that has rows: the mean prediction, the share that came true, the rows."""
    bins = np.minimum((chances * 10).astype(np.intp), 9)
    counts, totals, predicted, happened = (
        np.bincount(bins, values) for values in (None, weights, weights * chances, weights * outcomes)
    )
    used = counts > 0
    return predicted[used] / totals[used], happened[used] / totals[used], counts[used]


def _classes(rows: Rows, means: Array, codes: Array, classes: Array) -> _View:
    chances = means if means.ndim == 2 else np.column_stack([1 - means, means])
    own, guesses = chances[np.arange(len(codes)), codes], chances.argmax(axis=1)
    labels = [printable(label) for label in classes.tolist()]

    def draw(ax: Axes) -> None:
        weights = np.repeat(rows.shares, means.size // len(rows))
        x, y, counts = calibration(means.ravel(), rows.y.ravel(), weights)
        ax.plot([0, 1], [0, 1], color="0.4", linestyle="--", linewidth=1)
        ax.plot(x, y, marker="o")
        for *point, count in zip(x, y, counts, strict=True):
            ax.annotate(f"{count:,}", tuple(point), (-4, 6), textcoords="offset points", ha="right", size=8)
        prepared(ax, "Predicted chance", "Share that came true")

    def cells(i: int) -> list[str]:
        return [labels[codes[i]], labels[guesses[i]], f"{own[i]:.1%}"]

    what = f"the class {labels[1]}" if means.ndim == 1 else "each class"
    text = (
        f"The most likely class is right for {rows.shares @ (guesses == codes):.1%} of the rows; always "
        f"naming the commonest class would be for {np.bincount(codes, rows.shares).max():.1%}. The plot "
        f"groups the predicted chances of {what}, and gives each group's size. Chances that can be taken at "
        "face value lie on the dashed line."
    )
    header = ["actual", "predicted", "chance given to the actual class"]
    return _View(draw, text, -own, header, cells, "These rows' own classes were thought least likely.")


def kaplan_meier(y: Array, weights: Array) -> tuple[Array, Array]:
    """The distinct times, and the share that is free of the event after each."""
    times, codes = np.unique(y[:, 0], return_inverse=True)
    at_risk = np.bincount(codes, weights)[::-1].cumsum()[::-1]
    return times, np.cumprod(1 - np.bincount(codes, weights * y[:, 1]) / at_risk)


def _survival(rows: Rows, risks: Array, family: CoxFamily) -> _View:
    martingale, event = residuals(family, rows, risks)[:, 0], rows.y[:, 1]
    expected = np.maximum(event - martingale, 1e-300)
    deviance = -martingale - event * np.log(expected)
    thirds = np.searchsorted(np.quantile(risks, [1 / 3, 2 / 3]), risks)

    def draw(ax: Axes) -> None:
        for third, name in enumerate(("Lowest", "Middle", "Highest")):
            if (own := thirds == third).any():
                times, shares = kaplan_meier(rows.y[own], rows.shares[own])
                label = f"{name} predicted risk ({own.sum():,} rows)"
                ax.step(np.append(0, times), np.append(1, shares), where="post", label=label)
        ax.set_ylim(0, 1.02)
        ax.legend(frameon=False)
        prepared(ax, "Time", "Share without the event")

    def cells(i: int) -> list[str]:
        return [number(rows.y[i, 0]), "event" if event[i] else "censored", number(expected[i])]

    text = (
        "The rows are split into thirds by predicted risk, and each line shows what happened to one third "
        "(Kaplan-Meier). The further apart the lines, the better the model ranks the rows."
    )
    errors_text = (
        "These rows had the event much sooner than predicted (far under 1 expected event by then), or went "
        "without it much longer (far over 1)."
    )
    return _View(draw, text, deviance, ["time", "outcome", "expected events"], cells, errors_text)

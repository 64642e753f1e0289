"""What the plots share: their look, and the axis of lambda."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import LogLocator, MaxNLocator, NullLocator

from shrinkpath.arrays import Array

# Dark enough to be read as text on white.
COLOURS = (
    *("#0b6fb0", "#d55e00", "#008a64", "#b8458f", "#a87b00", "#6a4fb3"),
    *("#c22f3e", "#1596ad", "#7a5230", "#6b8a14", "#23306e", "#555555"),
)
BLUE, ORANGE, GREEN = COLOURS[:3]
GREY, FAINT = "#777777", "#c9c9c9"


def colour(index: int) -> str:
    return COLOURS[index % len(COLOURS)]


def prepared(ax: Axes | None, xlabel: str, ylabel: str) -> Axes:
    """The given axes, or those of a new figure, labelled."""
    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.subplots(figsize=(7, 4.5), layout="constrained")[1]
    ax.spines[["top", "right"]].set_visible(False)
    ax.set(xlabel=xlabel, ylabel=ylabel)
    return ax


def size_in_points(ax: Axes) -> Array:
    return np.asarray(np.multiply(ax.bbox.size, 72 / ax.figure.dpi))


def legend(ax: Axes, place: Any = "best") -> None:
    ax.legend(loc=place, fontsize="small", framealpha=0.85, edgecolor="none")


def legend_above(ax: Axes) -> None:
    ax.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=3, fontsize="small", frameon=False)


def lambda_axis(ax: Axes, lambdas: Array, spare: float = 0.0) -> None:
    """Let lambda fall from left to right on a log scale, which gains a linear end if it reaches 0."""
    positive = lambdas[lambdas > 0]
    if len(positive) == len(lambdas):
        ax.set_xscale("log")
    elif len(positive):
        decades = np.log10(positive.max()) - np.log10(positive.min())
        threshold = 10 ** np.floor(np.log10(positive.min()))
        ax.set_xscale("symlog", linthresh=threshold, linscale=max(0.5, decades / 6))
    ax.set_xlabel("λ (the penalty weakens to the right)")
    span(ax, lambdas.max(), lambdas.min(), spare)


def span(ax: Axes, left: float, right: float, spare: float = 0.0) -> None:
    """Show x from left to right, and leave a further `spare` share of the width free of ticks."""
    scale = ax.xaxis.get_transform()
    start, end = scale.transform(np.array([left, right], dtype=float))
    if abs(end - start) <= 1e-9 * abs(start):
        start, end = start + max(0.5, 1e-3 * abs(start)), end - max(0.5, 1e-3 * abs(start))
    margin = 0.02 * (end - start)
    start, end = start - margin, end + margin
    shown = scale.inverted().transform(np.array([start, end, start + (end - start) / (1 - spare)]))
    ax.set_xlim(shown[0], shown[1])
    ticks = ax.get_xticks()
    low, high = sorted((left, right))
    ticks = ticks[(ticks >= low * (1 - 1e-9)) & (ticks <= high * (1 + 1e-9))]
    if len(ticks) < 2:
        ticks = np.unique([low, high])
        ax.set_xticks(ticks, [f"{tick:.3g}" for tick in ticks])
    else:
        room = max(2, size_in_points(ax)[0] * (1 - spare) // 30)
        ax.set_xticks(ticks[:: int(np.ceil(len(ticks) / room))])
    ax.set_xticks([], minor=True)
    ax.set_xlim(shown[0], shown[2])
    if spare:
        ax.spines["bottom"].set_bounds(shown[0], shown[1])


def point_marker(count: int) -> str:
    """A line through very few points shows them; a line through one would be invisible."""
    return "o" if count < 8 else ""


def log_scale(ax: Axes, which: str, values: Array) -> None:
    """A log scale whose labels do not crowd, as Matplotlib's own do over a decade or two."""
    ax.set(**{f"{which}scale": "log"})
    axis, ratio = getattr(ax, f"{which}axis"), values.max() / values.min()
    if ratio < 100:
        axis.set_major_locator(MaxNLocator(4) if ratio < 8 else LogLocator(subs=(1, 2, 5)))
        axis.set_major_formatter("{x:g}")
        axis.set_minor_locator(NullLocator())

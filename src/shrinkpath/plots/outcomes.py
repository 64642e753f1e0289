"""Predictions against what happened, for each kind of target."""

from typing import TYPE_CHECKING

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter, MaxNLocator, PercentFormatter

from shrinkpath.arrays import Array
from shrinkpath.evaluation import curves
from shrinkpath.evaluation.outcomes import Outcomes
from shrinkpath.evaluation.survival import kaplan_meier
from shrinkpath.plots.axes import BLUE, COLOURS, GREY, ORANGE, colour, legend, legend_above, prepared
from shrinkpath.plots.escaping import as_text, as_texts

if TYPE_CHECKING:
    import polars as pl

MOST_POINTS = 5_000
_MOST_STEPS = 400  # of a line over time
_MOST_COUNTS = _MOST_LEVELS = 25
_PLAIN = FuncFormatter(lambda value, _: f"{value:,.10g}")


def _diagonal(ax: Axes, through: float = 0.0, label: str | None = None) -> None:
    ax.axline((through, through), slope=1, color=GREY, linestyle="--", linewidth=1, label=label)


def _in_percent(ax: Axes) -> None:
    ax.xaxis.set_major_formatter(PercentFormatter(1))
    ax.yaxis.set_major_formatter(PercentFormatter(1))


def _sample(count: int) -> Array:
    return np.random.default_rng(0).choice(count, min(count, MOST_POINTS), replace=False)


def _unit(outcomes: Outcomes) -> str:
    """What a group's mean is."""
    schema = outcomes.schema
    if schema.classes is not None:
        return f"Share of class {as_text(schema.classes[1])}"
    if schema.family.is_survival:
        return "Events per row"
    target = as_text(schema.target or "y")
    return f"{target} per unit of exposure" if outcomes.has_exposure else f"Mean of {target}"


def predictions(outcomes: Outcomes, ax: Axes | None = None) -> Axes:
    ax, shown = prepared(ax, "Predicted", "Actual"), _sample(len(outcomes))
    means, truth = (values[shown].reshape(len(shown), -1).T for values in (outcomes.means, outcomes.y))
    for k, (x, y) in enumerate(zip(means, truth, strict=True)):
        ax.scatter(x, y, s=14, alpha=0.6 if len(shown) < 1000 else 0.25, linewidths=0, color=colour(k))
    if 1 < len(outcomes.schema.targets) <= len(COLOURS):
        ax.legend(as_texts(outcomes.schema.targets), fontsize="small", edgecolor="none")
    _diagonal(ax, truth.mean())
    ax.xaxis.set_major_locator(MaxNLocator(6))
    ax.xaxis.set_major_formatter(_PLAIN)
    ax.yaxis.set_major_formatter(_PLAIN)
    return ax


def calibration(outcomes: Outcomes, ax: Axes | None = None) -> Axes:
    classes = outcomes.schema.classes
    if classes is None:
        groups = curves.calibration(outcomes)
        ax = prepared(ax, "Tenths, from the lowest predictions to the highest", _unit(outcomes))
        ax.set_xticks(groups.codes + 1)
        return _actual_and_expected(ax, outcomes, groups.codes + 1, groups.actual, groups.expected, "-")
    ax = prepared(ax, "Predicted chance", "Share that came true")
    commonest = np.sort(np.argsort(-outcomes.y.sum(axis=0), kind="stable")[: len(COLOURS)]).tolist()
    for i, k in enumerate(commonest if outcomes.y.ndim == 2 else [None]):
        groups = curves.calibration(outcomes, k)
        label = as_text(classes[1 if k is None else k])
        ax.plot(groups.expected, groups.actual, marker="o", markersize=5, color=colour(i), label=label)
    _diagonal(ax)
    _in_percent(ax)
    ax.legend(title="Class", fontsize="small", edgecolor="none")
    return ax


def _actual_and_expected(
    ax: Axes, outcomes: Outcomes, x: Array, actual: Array, expected: Array, line: str
) -> Axes:
    ax.plot(x, actual, "o", color="#333333", linestyle=line, linewidth=0.8, label="Actual")
    ax.plot(x, expected, "D", color=ORANGE, linestyle=line, markersize=5, label="Predicted")
    if outcomes.schema.family.ratio_words:  # rates and chances compare by their ratios
        ax.update_datalim([(x[0], 0)])
    ax.yaxis.set_major_formatter(_PLAIN)
    legend_above(ax)  # inside, its marks would pass for data
    return ax


def by_column(outcomes: Outcomes, name: str, table: "pl.DataFrame", ax: Axes | None = None) -> Axes:
    """`table` is that of `Evaluation.by_column`. Pale bars show each group's rows."""
    labels, rows, actual, expected = (column.to_numpy() for column in table)
    shown = np.sort(np.argsort(-rows, kind="stable")[:_MOST_LEVELS])
    some = f" (the commonest {len(shown)} of {len(rows):,} levels)" if len(shown) < len(rows) else ""
    ax, x = prepared(ax, as_text(name, 40) + some, _unit(outcomes)), np.arange(len(shown))
    texts = as_texts(labels[shown], 24)
    is_crowded = len(texts) * max(map(len, texts)) > 80
    ax.set_xticks(
        x, texts, fontsize=8, rotation=35 if is_crowded else 0, ha="right" if is_crowded else "center"
    )
    ax.set_xlim(-0.5, len(x) - 0.5)
    heights = 0.25 * rows[shown] / rows.max()
    ax.bar(x, heights, transform=ax.get_xaxis_transform(), color="#e3e7ec", label="Rows")
    features = outcomes.schema.features
    is_ordered = name in features.columns and name not in features.levels
    return _actual_and_expected(
        ax, outcomes, x, actual[shown], expected[shown], "-" if is_ordered else "none"
    )


def gains(outcomes: Outcomes, ax: Axes | None = None) -> Axes:
    base = "exposure" if outcomes.has_exposure else "rows"
    target = as_text(outcomes.schema.target or "y")
    ax = prepared(ax, f"Share of the {base}, highest predictions first", f"Share of all {target}")
    x = np.linspace(0, 1, _MOST_STEPS)
    ax.plot(x, np.interp(x, *curves.gains(outcomes)), color=BLUE, label="Model")
    _diagonal(ax, label="Null model")
    _in_percent(ax)
    legend(ax, "lower right")
    return ax


def counts(outcomes: Outcomes, ax: Axes | None = None) -> Axes:
    """How many rows have each count, against what Poisson noise around the predictions would give."""
    from scipy.special import pdtr

    top = np.quantile(outcomes.y, 0.995, method="higher") + 1
    width = int(np.ceil(top / _MOST_COUNTS))
    starts = np.arange(0, top + 1, width).astype(np.intp)
    bins = np.minimum(outcomes.y // width, len(starts) - 1).astype(np.intp)
    below = [outcomes.shares @ pdtr(start - 1, outcomes.means) for start in starts[1:]]
    ax = prepared(ax, as_text(outcomes.schema.target or "Count"), "Share of the rows")
    x = starts + (width - 1) / 2
    ax.bar(x, np.bincount(bins, outcomes.shares, len(starts)), 0.85 * width, color="#b9c3d0", label="Actual")
    ax.plot(x, np.diff([0, *below, 1]), "D-", color=ORANGE, markersize=4, label="Predicted")
    ticks = starts[:: -int(np.ceil(len(starts) / 10))]
    ax.set_xticks(ticks, [f"{ticks[0]:,}+", *(f"{tick:,}" for tick in ticks[1:])])
    ax.yaxis.set_major_formatter(PercentFormatter(1))
    legend(ax)
    return ax


def roc(outcomes: Outcomes, ax: Axes | None = None) -> Axes:
    from sklearn.metrics import roc_curve

    ax = prepared(ax, "False positive rate", "True positive rate")
    false, true, _ = roc_curve(outcomes.y, outcomes.eta, sample_weight=outcomes.weights)
    ax.plot(false, true, color=BLUE, label="Model")
    _diagonal(ax, label="Chance")
    _in_percent(ax)
    legend(ax, "lower right")
    return ax


def precision_recall(outcomes: Outcomes, ax: Axes | None = None) -> Axes:
    """For the rarer of two classes."""
    from sklearn.metrics import precision_recall_curve

    assert outcomes.schema.classes is not None
    rare = int(outcomes.shares @ outcomes.y <= 0.5)
    truth, label = outcomes.y == rare, as_text(outcomes.schema.classes[rare])
    ax = prepared(
        ax, f"Recall: share of class {label} that is found", "Precision: share of those named that are right"
    )
    ranking = outcomes.eta if rare else -outcomes.eta
    precision, recall, _ = precision_recall_curve(truth, ranking, sample_weight=outcomes.weights)
    precision[-1] = precision[-2]  # where no row is named, there is no precision
    ax.step(recall, precision, where="post", color=BLUE, label="Model")
    ax.axhline(outcomes.shares @ truth, color=GREY, linestyle="--", linewidth=1, label="Chance")
    ax.set_ylim(0, 1.02)
    _in_percent(ax)
    legend(ax)
    return ax


def survival(outcomes: Outcomes, ax: Axes | None = None) -> Axes:
    ax = prepared(ax, "Time", "Share without the event")
    thirds = curves.equal_bins(outcomes.eta, outcomes.shares, 3)
    for third, name in enumerate(("Lowest", "Middle", "Highest")):
        if (own := thirds == third).any():
            times, shares = kaplan_meier(outcomes.y[own], outcomes.shares[own])
            label = f"{name} predicted risk ({own.sum():,} rows)"
            ax.step(np.append(0, times), np.append(1, shares), where="post", color=colour(third), label=label)
    ax.set_ylim(0, 1.02)
    ax.yaxis.set_major_formatter(PercentFormatter(1))
    legend(ax)
    return ax


def brier(times: Array, scores: Array, null_scores: Array, ax: Axes | None = None) -> Axes:
    ax = prepared(ax, "Time", "Brier score (lower is better)")
    ax.plot(times, scores, "o-", color=BLUE, markersize=3, label="Model")
    if np.isfinite(null_scores).any():
        ax.plot(times, null_scores, "o--", color=GREY, markersize=2, linewidth=1, label="Null model")
    ax.set_ylim(bottom=0)
    legend(ax)
    return ax


def over_time(outcomes: Outcomes, times: Array, name: str, ax: Axes | None = None) -> Axes:
    """`times` are numbers or NumPy dates. Rows of one time are averaged, as are neighbours among many."""
    from matplotlib.dates import ConciseDateFormatter

    known = ~np.isnan(times)
    codes = np.full(len(times), _MOST_STEPS)
    codes[known] = curves.equal_bins(times[known], np.ones(known.sum()), _MOST_STEPS)
    groups = curves.grouped(outcomes, codes, outcomes.y, outcomes.means)
    x = times[np.unique(codes, return_index=True)[1]]
    is_averaged = len(x) < known.sum() or outcomes.has_exposure
    ax = prepared(
        ax, as_text(name), _unit(outcomes) if is_averaged else as_text(outcomes.schema.target or "y")
    )
    ax.plot(x, groups.actual, color="#333333", linewidth=0.9, label="Actual")
    ax.plot(x, groups.expected, color=ORANGE, linewidth=1.1, label="Predicted")
    if times.dtype.kind == "M":
        ax.xaxis.set_major_formatter(ConciseDateFormatter(ax.xaxis.get_major_locator()))  # type: ignore[no-untyped-call]
    ax.yaxis.set_major_formatter(_PLAIN)
    legend(ax)
    return ax

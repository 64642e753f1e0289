"""The pictures that suit a kind of target, each with how to read it."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes

from shrinkpath.arrays import Array
from shrinkpath.evaluation.outcomes import Outcomes
from shrinkpath.families import Poisson
from shrinkpath.families.family import LogLinkFamily
from shrinkpath.plots import outcomes as plots

_RARE = 0.15  # with a class this rare, a good ROC curve can hide that most alarms are false
_SERIES = 0.5  # the correlation of neighbouring rows' targets from which they are drawn as a series
_FEWEST_IN_SERIES = 30  # rows, so that chance cannot reach that correlation


class Picture(NamedTuple):
    title: str
    text: str
    draw: Callable[[Axes | None], Axes]


def pictures(outcomes: Outcomes, dates: tuple[str, Array] | None = None) -> dict[str, Picture]:
    """By kind, the most telling first. `dates` are a column's name and values, if the rows have any."""
    family, y, found = outcomes.schema.family, outcomes.y, {}

    def add(draw: Callable[..., Axes], title: str, text: str, *arguments: object) -> None:
        found[draw.__name__] = Picture(title, text, partial(draw, outcomes, *arguments))

    if family.is_survival:
        text = (
            "The rows are split into thirds by predicted risk, and each line shows how one third fared "
            "(Kaplan-Meier). The further apart the lines, the better the model ranks the rows."
        )
        add(plots.survival, "Survival by predicted risk", text)
        return found
    if outcomes.schema.classes is not None:
        if y.ndim == 1 and np.ptp(y):
            if not _RARE < outcomes.shares @ y < 1 - _RARE:
                text = "A looser threshold finds more of the rare class, and raises more false alarms."
                add(plots.precision_recall, "Finding the rare class", text)
            text = "Each threshold is a point on the line. The nearer the top left, the better the ranking."
            add(plots.roc, "ROC curve", text)
        text = "Each point is a tenth of the rows. Chances that can be trusted lie on the dashed line."
        add(plots.calibration, "Calibration", text)
        return found

    text = "Perfect predictions would lie on the dashed line."
    if len(y) > plots.MOST_POINTS:
        text += f" The plot shows {plots.MOST_POINTS:,} rows, drawn at random."
    is_mostly_noise = isinstance(family, LogLinkFamily) and np.median(y) == 0  # a scatter would show stripes
    if not is_mostly_noise:
        add(plots.predictions, "Predicted against actual", text)
    if y.ndim == 2:
        return found
    if isinstance(family, LogLinkFamily):
        text = "Steep lines mean that the model tells rows apart, and close ones that its means are right."
        add(plots.calibration, "Lift", text)
        if y.any():
            add(plots.gains, "Gains", "The Gini index is twice the area between the two lines.")
    if isinstance(family, Poisson) and not (y % 1).any():
        text = "Bars above the line at both ends mean that the counts vary more than a Poisson model allows."
        add(plots.counts, "How often each count occurs", text)
    text = "Long stretches on one side of the actual line mean that the model misses something that drifts."
    if dates is not None and not np.isnan(dates[1]).all():
        add(plots.over_time, "Over time", text, dates[1], dates[0])
    elif _is_series(y):
        add(plots.over_time, "In the order of the rows", text, np.arange(1, len(y) + 1), "Row")
    return found


def _is_series(y: Array) -> bool:
    """Rows that are merely sorted by the target are none."""
    steps = np.diff(y)
    if len(y) < _FEWEST_IN_SERIES or (steps >= 0).all() or (steps <= 0).all():
        return False
    return bool(1 - np.mean(steps**2) / (2 * y.var()) > _SERIES)

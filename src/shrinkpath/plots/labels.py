"""Names at the right ends of lines, moved apart as little as keeps them readable."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes

from shrinkpath.arrays import Array
from shrinkpath.plots.axes import colour, size_in_points
from shrinkpath.plots.escaping import as_texts

_SIZE = 9  # points, like the next two
_PITCH = 13
_LEADER = 16
_WIDEST = 0.36  # share of the axes' width


def room_for_labels(ax: Axes) -> int:
    """How many labels fit one above the other."""
    return max(1, int(size_in_points(ax)[1] / _PITCH) - 1)


def label_ends(ax: Axes, x: float, heights: Array, names: Sequence[str]) -> float:
    """Name the lines that end at x. Returns the share of the axes' width that the names need."""
    if not len(names):
        return 0.0
    width, height = size_in_points(ax)
    low, high = ax.get_ylim()
    moved = _spread((heights - low) / (high - low), _PITCH / height)
    texts, widest = fitted_names(names, _WIDEST * width)
    for i, text in enumerate(texts):
        leader = {"arrowstyle": "-", "color": colour(i), "lw": 0.6, "ls": ":", "relpos": (0, 0.5)}
        ax.annotate(
            text,
            (x, heights[i]),
            (_LEADER, low + moved[i] * (high - low)),
            textcoords=("offset points", "data"),
            arrowprops=leader | {"patchA": None},
            color=colour(i),
            fontsize=_SIZE,
            va="center",
        )
    return float(min((widest + _LEADER) / width, 0.6))


def fitted_names(names: Sequence[str], most_points: float) -> tuple[list[str], float]:
    """The names, shortened to about this width, and the width of the widest."""
    for length in range(32, 5, -2):
        texts = as_texts(names, length)
        points = _SIZE * max(sum(map(_ems, text)) for text in texts)
        if points <= most_points:
            break
    return texts, points


def _ems(char: str) -> float:
    """A generous width for a character. Measuring it would take a renderer, and a font that has it."""
    if char in "mwMW@%…" or not char.isascii():
        return 1.0
    return 0.42 if char in "fijlrtI .,:()" else 0.76 if char.isupper() else 0.64


def _spread(wanted: Array, pitch: float) -> Array:
    """The positions within 0 to 1 that are nearest to those wanted, in order and `pitch` apart."""
    from scipy.optimize import isotonic_regression

    order = np.argsort(wanted, kind="stable")
    steps = pitch * np.arange(len(wanted))
    # Less the steps, being apart is merely being in order.
    bases = np.clip(isotonic_regression(wanted[order] - steps).x, pitch / 2, 1 - pitch / 2 - steps[-1])
    return np.asarray((bases + steps)[np.argsort(order)])

"""How often each feature is selected."""

import numpy as np
from matplotlib.axes import Axes

from shrinkpath import checks
from shrinkpath.plots.axes import BLUE, FAINT, GREY, ORANGE, prepared, size_in_points
from shrinkpath.plots.labels import fitted_names, room_for_labels
from shrinkpath.results.stability import Stability


def stability(result: Stability, ax: Axes | None = None, *, top: int = 20) -> Axes:
    """Draw a bar for each of the `top` most frequent features, in colour if it is stable."""
    top = checks.whole_number(top, "top", 1)
    ax = prepared(ax, f"share of {result.n_samples:,} half-samples that select the feature", "")
    shown = result.ranking[: min(top, room_for_labels(ax))]
    rows = np.arange(len(shown))
    if len(shown):
        ax.barh(rows, result.frequencies[shown], 0.7, color=np.where(result.support[shown], BLUE, FAINT))
        names = fitted_names([result.feature_names[j] for j in shown], 0.4 * size_in_points(ax)[0])[0]
        ax.set_yticks(rows, names, fontsize=9)
    else:
        ax.set_yticks([])
        ax.text(0.02, 0, "no feature was ever selected", va="center", color=GREY)
    if len(shown) < len(result.ranking):
        ax.set_ylabel(f"the most frequent {len(shown)} of {len(result.frequencies):,} features")
    ax.axvline(result.threshold, color=ORANGE, linestyle="--", linewidth=1)
    ax.set(xlim=(0, 1), ylim=(max(len(shown), 1) - 0.4, -0.6))
    caption = f"stable from {result.threshold:g}; expected number false ≤ {result.bound:.2g}"
    ax.set_title(caption, loc="right", fontsize="small", color=ORANGE)
    return ax

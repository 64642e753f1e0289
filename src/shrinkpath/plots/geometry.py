"""Why lasso gives zeros and ridge does not, in the plane of two coefficients."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from shrinkpath.arrays import Array
from shrinkpath.errors import InputError
from shrinkpath.path import PathFitter
from shrinkpath.penalties import L1
from shrinkpath.plots.axes import BLUE, GREY, ORANGE, legend, prepared
from shrinkpath.plots.escaping import as_text
from shrinkpath.results import Fit
from shrinkpath.results.fit import solved_at

_STEPS = 200  # across the picture


def contours(fit: Fit, ax: Axes | None = None) -> Axes:
    """Draw the contours of the residual sum of squares, touching the penalty's diamond or circle.

    The fit must be least squares on two features, and still hold its data. The axes are on the
    penalty's scale: standardized, unless the fit was made with `standardize=False`.
    """
    fitter, options = fit.path._source, fit.path.options
    if not options.family.is_least_squares or fit.coef.shape != (2,) or options.bounds is not None:
        raise InputError("contours needs a gaussian fit of one target on two features, without bounds.")
    if options.relax or type(options.penalty) is not L1:
        raise InputError("contours draws lasso, ridge and elastic net; no other penalty, and no relaxed fit.")
    if not isinstance(fitter, PathFitter):
        raise InputError("This fit no longer holds its training data, which contours needs.", "Refit it.")
    factors = fitter.problem.factors
    if not np.isfinite(factors).all():
        raise InputError("contours needs two features in use, and here one, or y, is constant or excluded.")
    scale, l1_ratio = fitter.problem.scaling.scale, fitter.problem.l1_ratio
    gram = fitter.data.moments().scaled(scale, options.centred)[0]
    best, chosen = solved_at(fit.path, 0).coef * scale, fit.coef * scale

    def excess(b: Array) -> Any:
        return np.einsum("...i,ij,...j", b - best, gram, b - best)

    def penalty(b: Array) -> Any:
        return (l1_ratio * np.abs(b) + (1 - l1_ratio) / 2 * b**2) @ factors

    what = "standardized coefficient" if options.standardize else "coefficient"
    xlabel, ylabel = (f"{what} of {as_text(name, 20)}" for name in fit.feature_names)
    ax = prepared(ax, xlabel, ylabel)
    radius = np.linalg.norm(chosen, 1 if l1_ratio else 2)
    around = np.linalg.norm(best - chosen)
    low, high = np.minimum(-radius, best - around), np.maximum(radius, best + around)
    half = 0.58 * (high - low).max() or 1.0
    # With 0 on the grid, the diamond's corners are sharp.
    first, second = (_through_zero(middle - half, middle + half) for middle in (low + high) / 2)
    plane = np.stack(np.meshgrid(first, second), axis=-1)

    if (budget := penalty(chosen)) > 0:
        ax.contourf(first, second, penalty(plane), [-budget, budget], colors=BLUE, alpha=0.2)
        ax.contour(first, second, penalty(plane), [budget], colors=BLUE, linewidths=1.2)
    touching = excess(chosen)
    if touching > 1e-6 * excess(plane).max():
        ax.contour(first, second, excess(plane), [touching], colors=ORANGE, linewidths=1.6)
    else:  # the fit is least squares, and its own contour a point
        touching = excess(plane).max() / 20 or 1.0
    levels = touching * np.array([1 / 3, 2 / 3, 4 / 3, 5 / 3]) ** 2
    ax.contour(first, second, excess(plane), levels, colors=ORANGE, linewidths=0.6, alpha=0.5)
    ax.axhline(0, color=GREY, linewidth=0.6)
    ax.axvline(0, color=GREY, linewidth=0.6)
    ax.plot(*best, "+", color=ORANGE, markersize=9, markeredgewidth=1.6, label="least squares")
    ax.plot(*chosen, "o", color="black", markersize=5, label=f"{options.penalty_title}, λ = {fit.lam:.3g}")
    ax.set_aspect("equal")
    # Matplotlib's own choice ignores contours; they and the region lie along one diagonal.
    legend(ax, "lower right" if best[0] * best[1] >= 0 else "lower left")
    return ax


def _through_zero(low: float, high: float) -> Array:
    return np.union1d(np.linspace(low, high, _STEPS), [0.0])

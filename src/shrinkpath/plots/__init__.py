"""Pictures of fits and of the theory behind them.

Each function draws on `ax` and returns it. Without an `ax` it opens a pyplot figure; with one it
touches neither pyplot nor any global setting.
"""

from shrinkpath.plots.escaping import as_text, as_texts
from shrinkpath.plots.fits import coefficients, curve, importance
from shrinkpath.plots.frequencies import stability
from shrinkpath.plots.geometry import contours
from shrinkpath.plots.paths import path
from shrinkpath.plots.scores import bias_variance, l_curve, selection

__all__ = [
    "as_text",
    "as_texts",
    "bias_variance",
    "coefficients",
    "contours",
    "curve",
    "importance",
    "l_curve",
    "path",
    "selection",
    "stability",
]

"""Pictures of fits and of the theory behind them.

Each function draws on `ax` and returns it. Without an `ax` it opens a pyplot figure; with one it
touches neither pyplot nor any global setting.
"""

from shrinkpath.plots.paths import path
from shrinkpath.plots.scores import selection
from shrinkpath.plots.text import as_text

__all__ = ["as_text", "path", "selection"]

"""Regularized regression: the whole path, lambda chosen well, every fit checked."""

from shrinkpath.api import cross_validate, fit, fit_path
from shrinkpath.errors import ConvergenceError, SeparationError
from shrinkpath.families import Tweedie
from shrinkpath.results import Fit, Path, Selection
from shrinkpath.selection.folds import RandomSplits

__version__ = "0.1.0"

__all__ = [
    "ConvergenceError",
    "Fit",
    "Path",
    "RandomSplits",
    "Selection",
    "SeparationError",
    "Tweedie",
    "cross_validate",
    "fit",
    "fit_path",
]

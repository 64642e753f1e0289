"""Regularized regression: the whole path, lambda chosen well, every fit checked."""

import importlib
from typing import TYPE_CHECKING, Any

from shrinkpath import tables
from shrinkpath.api import cross_validate, fit, fit_path
from shrinkpath.api.assess import assess
from shrinkpath.api.bias_variance import bias_variance
from shrinkpath.api.public import Assessment, BiasVariance, Evaluation, Fit, Path, Selection, Stability, load
from shrinkpath.api.stability import stability
from shrinkpath.errors import ConvergenceError, InputError, SeparationError
from shrinkpath.families import Family, Huber, Tweedie
from shrinkpath.features.basis import Basis
from shrinkpath.io.scan import Scan, scan
from shrinkpath.penalties import Penalty
from shrinkpath.results.schema import ExtrapolationWarning, UnseenLevelWarning
from shrinkpath.selection.budgets import MaxFeatures, MaxPenalty, MaxResidual
from shrinkpath.selection.events import Event
from shrinkpath.selection.folds import RandomSplits
from shrinkpath.version import __version__ as __version__

if TYPE_CHECKING:
    from shrinkpath import plots
    from shrinkpath.estimators import GLM, Cox, ElasticNet, Lasso, Logistic, Ridge

__all__ = [
    "GLM",
    "Assessment",
    "Basis",
    "BiasVariance",
    "ConvergenceError",
    "Cox",
    "ElasticNet",
    "Evaluation",
    "Event",
    "ExtrapolationWarning",
    "Family",
    "Fit",
    "Huber",
    "InputError",
    "Lasso",
    "Logistic",
    "MaxFeatures",
    "MaxPenalty",
    "MaxResidual",
    "Path",
    "Penalty",
    "RandomSplits",
    "Ridge",
    "Scan",
    "Selection",
    "SeparationError",
    "Stability",
    "Tweedie",
    "UnseenLevelWarning",
    "assess",
    "bias_variance",
    "cross_validate",
    "fit",
    "fit_path",
    "load",
    "plots",
    "scan",
    "stability",
    "tables",
]


def __getattr__(name: str) -> Any:
    """The estimators and plots load on first use, since scikit-learn and Matplotlib are slow to import."""
    if name == "plots":
        return importlib.import_module("shrinkpath.plots")
    if name in __all__:
        return getattr(importlib.import_module("shrinkpath.estimators"), name)
    raise AttributeError(f"module 'shrinkpath' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]

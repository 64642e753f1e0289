"""Names for a model's outputs, and labels at a threshold."""

from typing import Any

import numpy as np

from shrinkpath import checks
from shrinkpath.arrays import Array
from shrinkpath.errors import InputError
from shrinkpath.results.fit import Fit


def output_labels(fit: Fit) -> list[str]:
    """A name for each row of `coef`: its class, or its target's name or position."""
    labels = fit.path.schema.targets if fit.classes is None else fit.classes.tolist()
    count = len(np.atleast_2d(fit.coef))
    return [str(label) for label in (labels if len(labels) == count else range(count))]


def output_word(fit: Fit) -> str:
    return "target" if fit.classes is None else "class"


def by_output(fit: Fit, name: str) -> list[str]:
    """The names of a table's columns that hold one figure for each output."""
    return [f"{name}_{label}" for label in output_labels(fit)] if fit.coef.ndim == 2 else [name]


def prediction_names(fit: Fit, is_link: bool) -> list[str]:
    classes = fit.classes
    name = "probability" if classes is not None else "relative_risk" if fit.baseline else "prediction"
    name = "link" if is_link else name
    return [f"{name}_{classes[1]}"] if classes is not None and fit.coef.ndim == 1 else by_output(fit, name)


def checked_threshold(fit: Fit, threshold: Any) -> float:
    if fit.classes is None or fit.coef.ndim == 2:
        raise InputError(
            "{threshold} needs a binomial model, and this one is {name}.",
            "Leave it out.",
            name=fit.path.schema.family.name,
        )
    return checks.number(threshold, "threshold", 0, 1)


def labels_at(fit: Fit, probabilities: Array, threshold: float) -> Array:
    assert fit.classes is not None
    return np.asarray(fit.classes[(probabilities > threshold).astype(np.intp)])

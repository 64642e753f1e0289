"""Exposure: the time or the number at risk in each row. Its log is an offset, so the model is of a rate."""

from typing import Any

import numpy as np

from shrinkpath import checks
from shrinkpath.arrays import Array

_CLEAR_GAIN = 10  # in log likelihood over the dispersion; a likelihood ratio that chance does not give


def log_exposure(values: Any) -> Array:
    exposure = checks.finite_floats(values, "exposure")
    checks.refuse(exposure < 0, exposure, "exposure", "It cannot be negative. If it is a log, use {offset}.")
    with np.errstate(divide="ignore"):
        return np.asarray(np.log(exposure))


def is_unlogged(offset: Array, y: Array, weights: Array | None) -> bool:
    """Whether y is in proportion to the offset itself, and clearly not to its exponential."""
    if offset.min() < 0 or y[offset == 0].any() or not y.any():
        return False
    at_risk = offset > 0
    offset, y = offset[at_risk], y[at_risk]
    weights = np.ones(len(y)) if weights is None else weights[at_risk] / weights[at_risk].mean()

    def likelihood(eta: Array) -> float:
        """Poisson's, with the best intercept."""
        eta = eta - eta.max()
        return float(weights @ (y * eta) - (weights @ y) * np.log(weights @ np.exp(eta)))

    logs, means = np.log(offset), offset * (weights @ y) / (weights @ offset)
    dispersion = np.mean(weights * (y - means) ** 2 / means)
    is_proportional = likelihood(logs) > max(likelihood(0 * logs), likelihood(2 * logs))
    return bool(is_proportional and likelihood(logs) - likelihood(offset) > _CLEAR_GAIN * dispersion)

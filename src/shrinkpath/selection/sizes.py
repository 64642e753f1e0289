"""How large the residual, the penalty and the model are at each of a path's lambdas."""

from collections.abc import Iterator

import numpy as np

from shrinkpath.arrays import Array
from shrinkpath.data.scaling import scale_of
from shrinkpath.results import Path


def by_output(path: Path) -> Array:
    """The coefficients of `path.columns` as (L, K, columns), also where K is 1."""
    return path.values if path.values.ndim == 3 else path.values[:, None]


def on_penalty_scale(path: Path) -> Iterator[tuple[Array, Array]]:
    """At each lambda: the coefficients as the penalty sees them, and the penalty factors."""
    options = path.options
    scale = scale_of(path.spreads, path.schema.features.fixed_scales) if options.standardize else 1
    factors = np.ones(len(path.spreads)) if options.penalty_factor is None else options.penalty_factor
    factors = np.where(factors < np.inf, factors, 0)
    return ((path.widened(path.values[i]) * scale, factors) for i in range(len(path)))


def penalty_sizes(path: Path) -> Array:
    """What lambda multiplies in the objective; for ridge, the plain sum of squares."""
    penalty, a = path.options.penalty, path.l1_ratio
    ridge = (1 - a) / 2 if path.options.objective == "mean" and a > 0 else 1 - a
    return np.array([a * penalty.value(b * v) + ridge * (b**2 @ v).sum() for b, v in on_penalty_scale(path)])


def feature_counts(path: Path) -> Array:
    """A feature counts once, however many classes or targets use it."""
    return np.asarray(by_output(path).any(axis=1).sum(axis=1), np.float64)

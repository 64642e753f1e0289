"""How large the residual, the penalty and the model are at each of a path's lambdas."""

import numpy as np

from shrinkpath.arrays import Array
from shrinkpath.results import Path


def by_output(path: Path) -> Array:
    """The coefficients of `path.columns` as (L, K, columns), also where K is 1."""
    return path.values if path.values.ndim == 3 else path.values[:, None]


def penalty_sizes(path: Path) -> Array:
    """What lambda multiplies in the objective; for ridge, the plain sum of squares."""
    options, a = path.options, path.l1_ratio
    spreads = path.spreads[path.columns]
    sizes = np.abs(by_output(path)) * (np.where(spreads > 0, spreads, 1) if options.standardize else 1)
    half = 0.5 if options.objective == "mean" and a > 0 else 1.0
    factors = (
        np.ones(len(spreads)) if options.penalty_factor is None else options.penalty_factor[path.columns]
    )
    factors, squares = np.where(factors < np.inf, factors, 0), (sizes**2).sum(axis=1)
    norms = sizes.sum(axis=1) @ factors
    if options.is_grouped(sizes.shape[1]):
        groups, weights = (values[path.columns] for values in options.group_weights(len(path.spreads)))
        norms = np.array(
            [np.sqrt(np.bincount(groups, row)).sum() for row in squares * (weights * factors) ** 2]
        )
    return np.asarray(a * norms + (1 - a) * half * squares @ factors)


def feature_counts(path: Path) -> Array:
    """A feature counts once, however many classes or targets use it."""
    return np.asarray(by_output(path).any(axis=1).sum(axis=1), np.float64)

"""The automatic grid of lambdas, on the solvers' scale."""

import numpy as np

from shrinkpath.arrays import Array
from shrinkpath.path.standard import StandardProblem

_RIDGE_MARGIN = 1e3  # beyond the spectrum's ends, where a thousandth of any direction is kept or lost


def automatic_grid(problem: StandardProblem, count: int) -> Array:
    if problem.l1_ratio == 0:
        first, last = _ridge_range(problem)
    else:
        first = problem.first_lambda()
        last = first * problem.depth
    if not first > 0:  # no lambda changes anything
        first, last = 1.0, 1e-4
    return np.asarray(first * (last / first) ** (np.arange(count) / max(count - 1, 1)))


def _ridge_range(problem: StandardProblem) -> tuple[float, float]:
    curvatures = problem.curvatures()
    if not len(curvatures):
        return 0.0, 0.0
    if not (problem.is_decomposed and problem.is_gaussian):  # the trace bounds the largest eigenvalue
        n, p = problem.rows.X.shape
        return 100 * curvatures.sum(), 1e-4 * curvatures.min() * max(1, p / n)
    # The quick decomposition sees 13 orders of the spectrum, which columns of unlike scale use up.
    is_even = curvatures.max() < 1e4 * curvatures.min()
    costs = problem.spectrum(np.inf if is_even else 0.0).costs
    eigenvalues = 1 / costs[costs > 0]
    if not len(eigenvalues):
        return 0.0, 0.0
    smallest = eigenvalues[eigenvalues > 1e-13 * eigenvalues.max() * is_even].min()
    return _RIDGE_MARGIN * eigenvalues.max(), smallest / _RIDGE_MARGIN

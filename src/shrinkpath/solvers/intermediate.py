"""Intermediate lambdas: solved on the way to those that were asked for, and then dropped."""

import numpy as np

from shrinkpath.arrays import Array

_DEFAULT_STEPS = 99  # between the 100 lambdas of the default grid
_ONE_STEP = 1.5  # of those steps; lambdas that are no further apart count as neighbours
_LONG_JUMP = 3  # a fall by a larger factor is too far to foresee the working set
_MOST_HALVINGS = 12


def halvings(lambdas: Array, start: float) -> Array:
    """Lambdas that break long jumps."""
    before = np.append(start, lambdas[:-1])
    is_long = before > _LONG_JUMP * lambdas
    steps = [
        high * 0.5 ** np.arange(1, min(np.log2(high / low) - 0.5, _MOST_HALVINGS))
        for high, low in zip(before[is_long], lambdas[is_long], strict=True)
    ]
    return np.concatenate([np.empty(0), *steps])


def are_neighbours(high: Array | float, low: Array | float, depth: float) -> Array:
    """Whether two lambdas are about as near as those of the default grid, which falls by `depth` in all."""
    return np.asarray(low >= high * depth ** (_ONE_STEP / _DEFAULT_STEPS))


def default_steps(first: float, depth: float, lambdas: Array, starts_near: bool) -> Array:
    """The default grid, carried on as far again, wherever falling `lambdas` take longer steps than it."""
    grid = first * depth ** (np.arange(1, 2 * _DEFAULT_STEPS) / _DEFAULT_STEPS)
    grid = grid[grid > lambdas[-1]]
    following = np.searchsorted(-lambdas, -grid)
    before = np.append(lambdas[0] if starts_near else first, lambdas)[following]
    return np.asarray(grid[~are_neighbours(before, lambdas[following], depth)])


def merged(lambdas: Array, intermediate: Array) -> tuple[Array, Array]:
    """All in falling order, and which of them are the given lambdas."""
    together = np.concatenate([lambdas, intermediate])
    order = np.argsort(-together, kind="stable")
    return together[order], order < len(lambdas)

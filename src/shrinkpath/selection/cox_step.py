"""The Newton step that leaves one row out of a Cox model.

A row's share of the gradient is its score residual, which is no multiple of its features. Its share
of the Hessian is taken as two outer products: one for the risk sets that it outlives, and one for
that of its own event. Woodbury's identity removes both.
"""

import numpy as np

from shrinkpath.arrays import Array
from shrinkpath.families.cox import RiskSets

NOT_QUITE_FULL = 0.999  # the most that a leverage may claim if it is only a bound
_TINY = 1e-10  # in place of a divisor that rounding has taken to 0
_LEAST_SLACK = 0.05  # of 1 - leverage: the two products can overstate the row's share, even beyond 1
_DIFFERENCE = 1e-5  # in eta: the cube root of float64's precision, as suits a central difference


def cox_step(images: Array, signs: Array, eta: Array, target: RiskSets) -> tuple[Array, Array]:
    """Each row's shift (lambdas, 1, rows) and leverage. `images` are the rows along each direction."""
    if not len(images):
        return np.zeros((len(signs), *eta.shape)), np.zeros((len(signs), eta.shape[1]))
    slopes, scores = _derivatives(target, eta, images)
    risk, denominators, expected = (part[0] for part in target.hazards(eta.copy())[:3])
    untied = target.tie_starts[np.diff(target.tie_starts, append=len(target.events)) == 1]
    chances = np.zeros(len(risk))  # that the event, when it came, would be this row's
    chances[target.events[untied]] = risk[target.events[untied]] / denominators[untied]

    distances = slopes - scores  # from the mean of that risk set, times the weight
    outlived = np.maximum(expected - chances * target.weights, _TINY * target.weights)
    first = (slopes - chances * distances) / np.sqrt(outlived)
    second = distances * np.sqrt(chances / target.weights / np.maximum(1 - chances, _TINY))

    def product(left: Array, right: Array) -> Array:
        return np.asarray(signs @ (left * right))

    a, b, c = 1 - product(first, first), product(first, second), 1 - product(second, second)
    slack = (a + c) / 2 - np.hypot((a - c) / 2, b)
    lift = np.maximum(_LEAST_SLACK - slack, 0)
    a, c, u, v = a + lift, c + lift, product(first, scores), product(second, scores)
    extra = product(images, first) * (c * u + b * v) + product(images, second) * (b * u + a * v)
    shifts = product(images, scores) + extra / (a * c - b**2)
    return shifts[:, None], np.minimum(1 - slack, NOT_QUITE_FULL)


def _derivatives(target: RiskSets, eta: Array, changes: Array) -> tuple[Array, Array]:
    """Along each change of eta: of each row's expected events, and of its share of the loss."""
    size = _DIFFERENCE / np.maximum(np.abs(changes).max(axis=1, keepdims=True), 1e-300)
    sides = []
    for moved in (eta + size * changes, eta - size * changes):
        denominators, expected = target.hazards(moved)[1:3]
        own = expected - target.event_weights * moved  # which `hazards` has shifted like the denominators
        own[:, target.events] += target.weights[target.events] * np.log(denominators)
        sides.append(np.array([expected, own]))
    slopes, scores = (sides[0] - sides[1]) / (2 * size)
    return slopes, scores

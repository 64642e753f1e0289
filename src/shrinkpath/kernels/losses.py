"""Losses that are sums over rows, each with its gradient in one pass. See `Family.compiled`."""

import numpy as np

from shrinkpath.arrays import Array
from shrinkpath.kernels.elementary import exp, log_of_sum
from shrinkpath.kernels.jit import formula, kernel, routine, unsigned

_LARGEST_EXPONENT = 700.0
_LEAST_MEAN = 1e-300  # in Pearson's statistic, which divides by it
_RUN = 256  # rows whose predictors for all classes stay in cache


@kernel
def gaussian(eta: Array, table: Array, indices: Array, figures: Array) -> None:
    """`table` holds the weights, then each target."""
    for line in range(len(eta)):
        squares = 0.0
        for k in range(eta.shape[1]):
            values, weights, y = eta[line, k], table[0], table[1 + k]
            for i in range(len(values)):
                residual = values[i] - y[i]
                values[i] = weights[i] * residual
                squares += values[i] * residual
        figures[0, line] = figures[1, line] = squares / 2


@kernel
def binomial(eta: Array, table: Array, indices: Array, figures: Array) -> None:
    """`table` holds the weights, and 1 for the first class or -1 for the second."""
    weights, signs = table[0], table[1]
    for line in range(len(eta)):
        values, loss, pearson = eta[line, 0], 0.0, 0.0
        for i in range(len(values)):
            margin = values[i] * signs[i]
            is_beyond = margin > _LARGEST_EXPONENT
            values[i] = exp(_LARGEST_EXPONENT if is_beyond else margin)
            loss += weights[i] * (margin - _LARGEST_EXPONENT if is_beyond else 0.0)
        for i in range(len(values)):
            odds = values[i]
            loss += weights[i] * log_of_sum(1.0, odds)
            pearson += weights[i] * odds
            values[i] = weights[i] * signs[i] * _chance(odds)
        figures[0, line], figures[1, line] = loss, pearson


@formula
def _chance(odds: float) -> float:
    return odds / (1 + odds)


@formula
def _poisson_row(eta: float, y: float, log_y: float) -> tuple[float, float, float]:
    rate = exp(eta)
    residual = rate - y
    return residual - y * (eta - log_y), residual, residual * (residual / (rate + _LEAST_MEAN))


@kernel
def poisson(eta: Array, table: Array, indices: Array, figures: Array) -> None:
    """`table` holds the weights, y, and log(y) or 0."""
    weights, y, log_y = table[0], table[1], table[2]
    for line in range(len(eta)):
        values, loss, pearson = eta[line, 0], 0.0, 0.0
        for i in range(len(values)):
            own_loss, residual, own_pearson = _poisson_row(values[i], y[i], log_y[i])
            loss += weights[i] * own_loss
            pearson += weights[i] * own_pearson
            values[i] = weights[i] * residual
        figures[0, line], figures[1, line] = loss, pearson


@formula
def _multinomial_row(own: float, others: float) -> tuple[float, float, float]:
    """From its class's predictor and the others' odds: the loss, all the odds, and Pearson's statistic."""
    odds = exp(own)
    excess = others + (odds - 1)
    return log_of_sum(1.0, excess) - own, 1 + excess, others / (odds + _LEAST_MEAN)


@routine
def _multinomial_run(
    eta: Array, weights: Array, classes: Array, start: int, work: Array
) -> tuple[float, float]:
    """One minus a chance is always taken as the sum of the others, which keeps its digits near 0."""
    largest, own, others, scale = work[0], work[1], work[2], work[3]
    count, first, loss, pearson = unsigned(min(_RUN, len(classes) - start)), unsigned(start), 0.0, 0.0
    for i in range(count):
        largest[i], others[i] = -np.inf, 0.0
    for k in range(len(eta)):
        for i in range(count):
            largest[i] = max(largest[i], eta[k, first + i])
    for i in range(count):
        own[i] = eta[unsigned(classes[first + i]), first + i] - largest[i]
    for k in range(len(eta)):
        for i in range(count):
            eta[k, first + i] = odds = exp(eta[k, first + i] - largest[i])
            others[i] += 0.0 if classes[first + i] == k else odds
    for i in range(count):
        own_loss, all_odds, own_pearson = _multinomial_row(own[i], others[i])
        loss += weights[first + i] * own_loss
        pearson += weights[first + i] * own_pearson
        scale[i] = weights[first + i] / all_odds
    for i in range(count):
        eta[unsigned(classes[first + i]), first + i] = -others[i]
    for k in range(len(eta)):
        for i in range(count):
            eta[k, first + i] *= scale[i]
    return loss, pearson


@kernel
def multinomial(eta: Array, table: Array, indices: Array, figures: Array) -> None:
    """`table` holds the weights, and `indices` each row's class."""
    work = np.empty((4, _RUN))
    for line in range(len(eta)):
        figures[0, line] = figures[1, line] = 0.0
        for start in range(0, len(indices), _RUN):
            loss, pearson = _multinomial_run(eta[line], table[0], indices, start, work)
            figures[0, line] += loss
            figures[1, line] += pearson

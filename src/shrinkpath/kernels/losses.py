"""Losses that are sums over rows, each with its gradient in one pass. See `Family.compiled`."""

import numpy as np

from shrinkpath.arrays import Array
from shrinkpath.kernels.elementary import exp, log_of_sum
from shrinkpath.kernels.jit import formula, kernel, unsigned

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


@kernel
def multinomial(eta: Array, table: Array, indices: Array, figures: Array) -> None:
    """`table` holds the weights, and `indices` each row's class.

    One minus a chance is always taken as the sum of the others, which keeps its digits near 0.
    """
    n_lines, n_classes, n = eta.shape
    work = np.empty((4, _RUN))
    largest, own, others, scale = work[0], work[1], work[2], work[3]
    for line in range(n_lines):
        loss = pearson = 0.0
        for start in range(0, n, _RUN):
            run = slice(start, start + _RUN)
            weights, classes = table[0][run], indices[run]
            for i in range(len(classes)):
                largest[i], others[i] = -np.inf, 0.0
            for k in range(n_classes):
                values = eta[line, k][run]
                for i in range(len(values)):
                    largest[i] = values[i] if values[i] > largest[i] else largest[i]
            for i in range(len(classes)):
                own[i] = eta[line, unsigned(classes[i]), unsigned(start + i)] - largest[i]
            for k in range(n_classes):
                values = eta[line, k][run]
                for i in range(len(values)):
                    values[i] = exp(values[i] - largest[i])
                    others[i] += 0.0 if classes[i] == k else values[i]
            for i in range(len(classes)):
                own_loss, odds, own_pearson = _multinomial_row(own[i], others[i])
                loss += weights[i] * own_loss
                pearson += weights[i] * own_pearson
                scale[i] = weights[i] / odds
            for i in range(len(classes)):
                eta[line, unsigned(classes[i]), unsigned(start + i)] = -others[i]
            for k in range(n_classes):
                values = eta[line, k][run]
                for i in range(len(values)):
                    values[i] *= scale[i]
        figures[0, line], figures[1, line] = loss, pearson

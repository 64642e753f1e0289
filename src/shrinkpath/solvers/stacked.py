"""Many small least-squares problems at once, each array with a first axis over the problems."""

import numpy as np

from shrinkpath import kernels
from shrinkpath.arrays import Array
from shrinkpath.penalties import ElasticNet
from shrinkpath.penalties.penalty import ROUNDING
from shrinkpath.runtime.threads import split, thread_map, workers
from shrinkpath.solvers.loss import least_squares_at

_WORTH_THREADS = 80  # columns


def solve_stacked(second: Array, net: ElasticNet, is_used: Array, lambdas: Array) -> tuple[Array, ...]:
    """The coefficients, losses, objectives and absolute gaps at falling `lambdas`.

    `second` holds the mean products of the standardized columns and, last, of the target.
    """
    count, p = is_used.shape
    grams, cross, squares = np.ascontiguousarray(second[:, :p, :p]), second[:, p:, :p], second[:, p, p:]
    terms, strengths = np.where(is_used[:, None], net.terms, 0.0), net.strengths(lambdas)
    norms = np.sqrt(np.maximum(grams.diagonal(0, 1, 2), 1e-290), order="C")
    sizes = np.sqrt(squares[:, 0]).tolist()

    coefs = np.zeros((count, len(lambdas), p))

    def solve(share: slice) -> None:
        factor, slopes = (np.empty((p, p)), np.empty(p, np.int64)), np.empty((len(lambdas), p))
        for i in range(count)[share]:
            slopes[0] = -cross[i]
            problem = coefs[i], slopes, strengths, terms[i], norms[i], ROUNDING, sizes[i], 0.0, True
            kernels.active_set.solve(grams[i], *factor, np.zeros(2), *problem, 0)

    thread_map(solve, split(count, workers() if p >= _WORTH_THREADS else 1))
    losses, gradients = least_squares_at(coefs, coefs @ grams, cross, squares)
    figures = np.empty((count, 2, len(lambdas)))
    for i in range(count):
        points = coefs[i], gradients[i], losses[i], losses[i]
        kernels.certificate.elastic_net_gaps(
            *points, strengths, terms[i], norms[i], ROUNDING, sizes[i], figures[i]
        )
    return coefs, losses, figures[:, 0], figures[:, 1]

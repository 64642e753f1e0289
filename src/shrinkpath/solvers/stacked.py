"""One small least-squares problem on many training sets at once; each array has a first axis over them."""

import numpy as np

from shrinkpath import kernels
from shrinkpath.arrays import Array
from shrinkpath.data import Moments, Scaling
from shrinkpath.penalties import L1
from shrinkpath.runtime.threads import split, thread_map, workers
from shrinkpath.solvers.inner.base import ROUNDING
from shrinkpath.solvers.loss import has_sound_digits, least_squares_at
from shrinkpath.solvers.newton import relative_gaps
from shrinkpath.solvers.problem import Problem

_WORTH_THREADS = 80  # columns
_CONSTANT = 1e-20  # a y whose variance is a smaller share of its squared mean needs care


class StackedSolver:
    """By the same kernels as `PathFollower`, without the Python around each training set."""

    def __init__(self, problem: Problem) -> None:
        self.problem = problem

    @staticmethod
    def supports(problem: Problem) -> bool:
        is_net = type(problem.penalty) is L1 and problem.l1_ratio > 0 and problem.bounds is None
        return (
            is_net and problem.moments is not None and problem.n_outputs == 1 and bool(problem.factors.all())
        )

    def solve(
        self, trains: Moments, lambdas: Array, standardize: bool, fixed_scales: Array | None
    ) -> tuple[Array, Array] | None:
        """Coefficients and intercepts in the user's units: the null model's, then at falling `lambdas`.

        None if any misses `tol`, or if its digits are in doubt.
        """
        problem, p = self.problem, len(self.problem.factors)
        variance = trains.scatter.diagonal(0, 1, 2) / trains.weight[:, None]
        if not (variance[:, p] > _CONSTANT * trains.mean[:, p] ** 2).all():
            return None
        scaling = Scaling.of(trains.mean[:, :p], variance[:, :p], problem.centred, standardize, fixed_scales)
        grams, cross, squares = trains.scaled(scaling.scale, problem.centred)
        coefs, gaps = self._solve(grams, cross, squares, scaling.spread > 0, lambdas)
        values = np.zeros((len(grams), 1 + len(lambdas), p))
        np.multiply(coefs, 1 / scaling.scale[:, None], out=values[:, 1:])
        sizes = (np.abs(values) @ scaling.spread[:, :, None])[:, 1:, 0]
        if not ((gaps <= problem.tol) & has_sound_digits(sizes, squares / 2)).all():
            return None
        return values, trains.mean[:, p:] * problem.centred - (values @ scaling.centre[:, :, None])[..., 0]

    def _solve(
        self, grams: Array, cross: Array, squares: Array, is_used: Array, lambdas: Array
    ) -> tuple[Array, Array]:
        (count, p), net = is_used.shape, self.problem.net
        terms, strengths = np.where(is_used[:, None], net.terms, 0.0), net.strengths(lambdas)
        norms = np.sqrt(np.maximum(grams.diagonal(0, 1, 2), 1e-290), order="C")
        sizes, coefs = np.sqrt(squares[:, 0]).tolist(), np.zeros((count, len(lambdas), p))

        def solve(share: slice) -> None:
            factor, slopes = (np.empty((p, p)), np.empty(p, np.int64)), np.empty((len(lambdas), p))
            for i in range(count)[share]:
                slopes[0] = -cross[i]
                own = coefs[i], slopes, strengths, terms[i], norms[i], ROUNDING, sizes[i], 0.0, True
                kernels.active_set.solve(grams[i], *factor, np.zeros(2), *own, 0)

        thread_map(solve, split(count, workers() if p >= _WORTH_THREADS else 1))
        losses, gradients = least_squares_at(coefs, coefs @ grams, cross, squares)
        figures = np.empty((count, 2, len(lambdas)))
        for i in range(count):
            points = coefs[i], gradients[i], losses[i], losses[i]
            kernels.certificate.elastic_net_gaps(
                *points, strengths, terms[i], norms[i], ROUNDING, sizes[i], figures[i]
            )
        return coefs, relative_gaps(figures[:, 1], figures[:, 0], squares / 2)

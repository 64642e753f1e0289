"""What a solver is given."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from shrinkpath.arrays import Array
from shrinkpath.data import Dataset, Moments, Rows, Scaling
from shrinkpath.families import Family
from shrinkpath.penalties import Penalty
from shrinkpath.runtime.caching import cached_property
from shrinkpath.solvers import thresholds
from shrinkpath.solvers.inner.elastic_net import ElasticNetSolver
from shrinkpath.solvers.loss import Loss, MomentLoss
from shrinkpath.solvers.newton import Goal, solve_unpenalized
from shrinkpath.solvers.row_loss import RowLoss
from shrinkpath.solvers.solutions import Solutions
from shrinkpath.solvers.streamed_loss import StreamedLoss

# The automatic grid's last lambda over its first. Wide data is fitted perfectly much sooner.
_DEPTH, _WIDE_DEPTH = 1e-4, 1e-2


@dataclass(frozen=True, eq=False)
class Problem:
    """Minimize the family's loss on standardized columns plus lambda times the penalty, within bounds."""

    data: Dataset
    family: Family
    penalty: Penalty
    l1_ratio: float
    scaling: Scaling
    centred: bool  # the columns lose their means
    factors: Array  # the penalty factor of each column; infinite for one that stays at 0
    bounds: Array | None  # (2, columns), on the penalty's scale
    tol: float
    is_scored_only: bool = False  # as a fold is: its objective must be within `tol`, but nobody sees a gap
    moments: Moments | None = None  # if given, least squares never reads the rows
    null_gradients: Array | None = None  # in every coordinate, if a pass over X gave them for free

    @cached_property
    def n_outputs(self) -> int:
        return self.family.n_outputs(self.data.outcomes)

    @property
    def has_intercept(self) -> bool:
        """Whether the intercept is a last column. For least squares, centring solves for it instead."""
        return self.centred and self.family.has_intercept and not self.family.is_least_squares

    @property
    def is_penalized(self) -> Array:
        return np.asarray((self.factors > 0) & (self.factors < np.inf))

    @property
    def depth(self) -> float:
        n, p = self.data.shape
        return _DEPTH if n > p else _WIDE_DEPTH

    @cached_property
    def net(self) -> ElasticNetSolver:
        """The elastic net with this problem's `l1_ratio`, factors and bounds, in every coordinate."""
        p, is_out = len(self.factors), self.factors == np.inf
        terms = np.zeros((4, p + self.has_intercept))
        terms[2], terms[3] = -np.inf, np.inf
        if self.bounds is not None:
            terms[2:, :p] = self.bounds
        factors = self.factors
        if is_out.any():
            factors, terms[2:, np.flatnonzero(is_out)] = np.where(is_out, 0.0, factors), 0.0
        terms[0, :p], terms[1, :p] = self.l1_ratio * factors, (1 - self.l1_ratio) * factors
        return ElasticNetSolver(terms if self.n_outputs == 1 else terms.repeat(self.n_outputs, axis=1))

    def loss(self) -> Loss:
        """A new one, so that a finished problem holds no working memory."""
        if self.moments is not None:
            return MomentLoss(self.moments, self.scaling, self.centred)
        model = self.scaling, self.family, self.centred, self.has_intercept
        return StreamedLoss(self.data, *model) if self.data.is_streamed else RowLoss(self.rows(), *model)

    def rows(self) -> Rows:
        """As the loss sees them: for least squares, y has lost its offset and its intercept."""
        rows = self.data.in_memory("This solver")
        if not self.family.is_least_squares:
            return rows
        y = rows.targets - rows.target_mean * self.centred
        return Rows(rows.X, y.reshape(rows.y.shape), rows.weights)

    @cached_property
    def null(self) -> Solutions:
        """The model without features."""
        data, family, K = self.data, self.family, self.n_outputs
        if family.is_least_squares:
            losses = np.array([data.target_square(self.centred) / 2])
            return Solutions(np.empty(0, np.intp), np.empty((1, 0)), losses, np.zeros(1))
        null = Solutions(np.empty(0, np.intp), np.empty((1, 0)), np.zeros(1), np.zeros(1))
        if self.has_intercept:
            coordinates = len(self.factors) * K + np.arange(K)
            guess = np.atleast_1d(family.link(data.average(lambda rows: rows.shares @ rows.y)))
            if data.has_offset:
                guess = guess - data.average(lambda rows: rows.shares @ np.asarray(rows.offset))
            if data.has_offset or not family.is_likelihood:
                return self.unpenalized(self.net, coordinates, np.array([guess, np.zeros(K)]), None)
            null = null._replace(coordinates=coordinates, coefs=guess[None])
        intercepts = null.coefs[0]
        losses = data.average(lambda rows: family.evaluate(*_constant(family, rows, intercepts)).losses)
        return null._replace(losses=np.maximum(losses, 0.0))

    @property
    def null_intercept(self) -> Array:
        if self.has_intercept:
            return np.asarray(self.null.coefs[0])
        is_mean = self.family.is_least_squares and self.centred
        return self.data.target_mean if is_mean else np.zeros(self.n_outputs)

    @cached_property
    def goal(self) -> Goal:
        n, p = self.data.shape
        is_tiny = not self.family.is_least_squares and n * p <= thresholds.TINY
        level = float(np.abs(self.null.coefs).max(initial=0))
        takes_estimate = self.is_scored_only and self.penalty.is_convex and not is_tiny
        return Goal(self.tol, float(self.null.losses[0]), is_tiny, level, takes_estimate)

    @cached_property
    def start(self) -> Solutions:
        """The solution at an infinite lambda."""
        if self.bounds is None and self.factors.all():
            return self.null
        coordinates = np.flatnonzero(self.net.is_unpenalized | (self.net.rest != 0))
        if len(coordinates) == 0:
            return self.null
        start = self.null.on(coordinates) + self.net.rest[coordinates]
        return self.unpenalized(self.net.pinned(), coordinates, start, self.goal)

    def unpenalized(
        self, bounds: ElasticNetSolver, coordinates: Array, starts: Array, goal: Goal | None
    ) -> Solutions:
        """The fit of some coordinates at lambda 0, from the best of `starts`."""
        loss = self.loss()
        loss.focus(coordinates)
        block = solve_unpenalized(loss, bounds.restricted(coordinates), loss.best_of(starts), goal)
        return Solutions(coordinates, block.coefs, block.losses, block.gaps)

    def null_curvature(self) -> float:
        """Of the null model's loss in its linear predictor; the largest, if there are several outputs."""
        if self.family.is_least_squares:
            return 1.0
        family, intercepts = self.family, self.null.coefs[0]

        def curvature(rows: Rows) -> Array:
            eta, target = _constant(family, rows, intercepts)
            return np.asarray(family.curvature(eta[0], target).sum(axis=1))

        return float(self.data.average(curvature).max())

    def ridge_curvatures(self) -> Array:
        """For each penalized column, the null model's curvature along it per unit of ridge penalty."""
        penalized = self.is_penalized
        return np.asarray(
            self.null_curvature() * self.scaling.sizes[penalized] ** 2 / self.factors[penalized]
        )


def _constant(family: Family, rows: Rows, intercepts: Array) -> tuple[Array, Any]:
    """The linear predictor, (1, K, n), of intercepts (if any) and the offset; and the family's target."""
    eta = np.zeros((1, family.n_outputs(rows.y), len(rows)))
    if len(intercepts):
        eta += intercepts[:, None]
    return rows.with_offset(eta), family.target(rows.y, rows.shares, rows.strata)

"""A problem on the penalty's scale: its loss, its penalty, and where its path starts."""

from typing import Any

import numpy as np

from shrinkpath.arrays import Array
from shrinkpath.data import Rows, Scaling
from shrinkpath.families import Family, Gaussian
from shrinkpath.options import Options
from shrinkpath.penalties import Concave, ElasticNet, GroupNet, Penalty
from shrinkpath.penalties.concave import KNEES
from shrinkpath.runtime.caching import cached_property
from shrinkpath.solvers.loss import Loss, MomentLoss
from shrinkpath.solvers.newton import Goal, solve_unpenalized
from shrinkpath.solvers.row_loss import RowLoss
from shrinkpath.solvers.solutions import Solutions
from shrinkpath.solvers.streamed_loss import StreamedLoss


def _without_features(family: Family, rows: Rows, intercepts: Array) -> tuple[Array, Any]:
    """The linear predictor, (1, K, n), of intercepts (if any) and the offset; and the family's target."""
    eta = np.zeros((1, family.n_outputs(rows.y), len(rows)))
    eta += intercepts[:, None] if len(intercepts) else 0.0
    eta += 0.0 if rows.offset is None else rows.offset.T
    return eta, family.target(rows.y, rows.shares, rows.strata)


class StandardForm:
    """Minimize the family's loss on standardized columns plus lambda times the penalty.

    `factors` has a penalty factor per column, infinite for a column that stays at zero. `bounds`
    is (2, columns) or None. `options` give the l1 term its groups or its concavity.
    """

    def __init__(
        self,
        rows: Rows,
        family: Family,
        scaling: Scaling,
        centred: bool,
        factors: Array,
        l1_ratio: float,
        bounds: Array | None,
        tol: float,
        options: Options | None = None,
    ) -> None:
        self.rows, self.family, self.scaling, self.centred = rows, family, scaling, centred
        self.factors, self.l1_ratio, self.bounds, self.tol = factors, l1_ratio, bounds, tol
        self.is_gaussian = isinstance(family, Gaussian)
        self.n_outputs = family.n_outputs(rows.outcomes)
        self._options = options = options or Options(l1_ratio=0.0)
        options.check_penalty(self.n_outputs)
        self.is_grouped, self.is_concave = options.is_grouped(self.n_outputs), bool(options.concave)
        # Centring solves for the intercept of least squares; other families carry it as a last column.
        self.has_intercept = centred and family.has_intercept and not self.is_gaussian
        self._first_lambda = np.inf
        self.null_gradients: Array | None = None  # in every coordinate, once they are known

    @cached_property
    def penalty(self) -> Penalty:
        options, K, extra = self._options, self.n_outputs, int(self.has_intercept)
        if self.is_grouped:
            groups, weights = options.group_weights(len(self.factors))
            terms = self.net.terms.copy()
            terms[0, : len(groups) * K] *= weights.repeat(K)
            groups = np.where(
                self.factors < np.inf, groups, -1
            )  # constant columns count toward the size only
            return GroupNet(ElasticNet(terms), np.append(groups, np.full(extra, -2)).repeat(K))
        if options.concave and options.concavity:
            bends = (self.scaling.spread / self.scaling.scale) ** 2 if self.is_gaussian else None
            return Concave(self.net, options.concavity, KNEES[options.concave], bends)
        return self.net

    @cached_property
    def net(self) -> ElasticNet:
        """The penalty without its groups or concavity. It has the same bounds and unpenalized columns."""
        p, out = len(self.factors), self.factors == np.inf
        terms = np.zeros((4, p + self.has_intercept))
        terms[2], terms[3] = -np.inf, np.inf
        if self.bounds is not None:
            terms[2:, :p] = self.bounds
        factors = self.factors
        if out.any():
            factors, terms[2:, np.flatnonzero(out)] = np.where(out, 0.0, factors), 0.0
        terms[0, :p], terms[1, :p] = self.l1_ratio * factors, (1 - self.l1_ratio) * factors
        return ElasticNet(terms if self.n_outputs == 1 else terms.repeat(self.n_outputs, axis=1))

    def loss(self) -> Loss:
        """A new loss, so that a finished problem holds no working memory."""
        rows = self.rows
        if self.is_gaussian and rows.known_moments is not None:
            return MomentLoss(rows.known_moments, self.scaling, self.centred)
        if self.is_gaussian:
            y = rows.targets - rows.target_mean * self.centred
            rows = Rows(rows.X, y.reshape(rows.y.shape), rows.weights)
        kind = StreamedLoss if rows.is_streamed else RowLoss
        return kind(rows, self.scaling, self.family, self.centred, self.has_intercept)

    @cached_property
    def null(self) -> Solutions:
        """The model without features."""
        rows, K = self.rows, self.n_outputs
        if self.is_gaussian:
            if rows.known_moments is None:
                square = (rows.shares @ (rows.targets - rows.target_mean * self.centred) ** 2).sum()
            else:
                moments = rows.known_moments
                square = moments.scatter[-K:, -K:].trace() / moments.weight
                square += 0 if self.centred else moments.mean[-K:] @ moments.mean[-K:]
            return Solutions(np.empty(0, np.intp), np.empty((1, 0)), np.array([square / 2]), np.zeros(1))
        coordinates = (len(self.factors) * K + np.arange(K))[: K * self.has_intercept]
        start = np.empty(0)
        if self.has_intercept:
            start = np.atleast_1d(self.family.link(rows.average(lambda part: part.shares @ part.y)))
            if rows.has_offset:
                start = start - rows.average(lambda part: np.asarray(part.shares @ np.asarray(part.offset)))
                return self._unpenalized(self.net, coordinates, start, None)
        family = self.family
        losses = rows.average(lambda part: family.evaluate(*_without_features(family, part, start)).losses)
        return Solutions(coordinates, start[None], np.maximum(losses, 0.0), np.zeros(1))

    @property
    def null_intercept(self) -> Array:
        if self.has_intercept:
            return np.asarray(self.null.coefs[0])
        return self.rows.target_mean if self.is_gaussian and self.centred else np.zeros(self.n_outputs)

    @cached_property
    def goal(self) -> Goal:
        is_tiny = not self.is_gaussian and len(self.rows) * len(self.factors) <= 2000
        return Goal(self.tol, float(self.null.losses[0]), 12 * is_tiny)

    @cached_property
    def start(self) -> Solutions:
        """The solution at an infinite lambda."""
        if self.bounds is None and self.factors.all():
            return self.null
        coordinates = np.flatnonzero(self.penalty.is_unpenalized | (self.penalty.rest != 0))
        if len(coordinates) == 0:
            return self.null
        start = self.null.on(coordinates)[0] + self.penalty.rest[coordinates]
        return self._unpenalized(self.net.pinned(), coordinates, start, self.goal)

    def _unpenalized(
        self, penalty: ElasticNet, coordinates: Array, start: Array, goal: Goal | None
    ) -> Solutions:
        loss = self.loss()
        loss.focus(coordinates)
        block = solve_unpenalized(loss, penalty.restricted(coordinates), start, goal)
        return Solutions(coordinates, block.coefs, block.losses, block.gaps)

    def first_lambda(self) -> float:
        """The lambda below which the first penalized coefficient moves."""
        self._first_lambda = float(self._entry(self.loss(), self.start).max())
        return self._first_lambda

    def _entry(self, loss: Loss, point: Solutions) -> Array:
        """The lambda below which each coordinate would move, judged by its gradient at one point."""
        gradients = self.null_gradients if point is self.null else None
        if gradients is None:
            loss.focus(point.coordinates)
            gradients = loss.full_gradients(point.coefs)
        if point is self.null:
            self.null_gradients = gradients
        return np.asarray(self.penalty.entry(gradients)[0])

    @property
    def depth(self) -> float:
        """The automatic grid's last lambda over its first."""
        n, p = self.rows.X.shape
        return 1e-4 if n > p else 1e-2

    def curvatures(self) -> Array:
        """For each penalized column, the null model's curvature along it per unit of ridge penalty."""
        rows, penalized = self.rows, (self.factors > 0) & (self.factors < np.inf)
        scale = 1.0
        if not self.is_gaussian:
            family, intercepts = self.family, self.null.coefs[0]

            def curvature(part: Rows) -> Array:
                eta, target = _without_features(family, part, intercepts)
                return np.asarray(family.curvature(eta[0], target).sum(axis=1))

            scale = rows.average(curvature).max()
        return np.asarray(
            scale * (self.scaling.spread / self.scaling.scale)[penalized] ** 2 / self.factors[penalized]
        )

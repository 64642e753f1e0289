"""A problem on the penalty's scale, and which solver each lambda goes to."""

from collections.abc import Iterator
from contextlib import nullcontext
from typing import Any

import numpy as np

from shrinkpath.arrays import EPS, Array
from shrinkpath.design import Rows, Scaling
from shrinkpath.families import Family, Gaussian
from shrinkpath.options import Options
from shrinkpath.penalties import Concave, ElasticNet, GroupNet, Penalty
from shrinkpath.penalties.concave import KNEES
from shrinkpath.runtime.caching import cached_property
from shrinkpath.runtime.threads import serial_blas
from shrinkpath.solvers import orthogonal
from shrinkpath.solvers.follow import follow, stepping_stones
from shrinkpath.solvers.loss import Loss, MomentLoss
from shrinkpath.solvers.newton import Goal, solve_unpenalized
from shrinkpath.solvers.row_loss import RowLoss
from shrinkpath.solvers.solutions import Solutions, coordinates_of
from shrinkpath.solvers.spectrum import Spectrum, decompose, root_of
from shrinkpath.solvers.streamed_loss import StreamedLoss

_CANCELLATION = 300  # coefficients this many times the size of y mean columns near dependence


def has_sound_digits(sizes: Array, null_objective: Array | float) -> Array:
    """Whether a Gram matrix is precise enough for coefficients whose effects add up to these sizes."""
    return sizes**2 <= _CANCELLATION**2 * 2 * null_objective


def _without_features(family: Family, rows: Rows, intercepts: Array) -> tuple[Array, Any]:
    """The linear predictor, (1, K, n), of intercepts (if any) and the offset; and the family's target."""
    eta = np.zeros((1, family.n_outputs(rows.y), len(rows)))
    eta += intercepts[:, None] if len(intercepts) else 0.0
    eta += 0.0 if rows.offset is None else rows.offset.T
    return eta, family.target(rows.y, rows.shares, rows.strata)


class StandardProblem:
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
        self._spectrum: Spectrum | None = None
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

    def _walk(
        self, loss: Loss, lambdas: Array, start: Solutions, stones: Array | None = None
    ) -> Iterator[Solutions]:
        screens = loss.is_worth_screening(len(lambdas)) and self.penalty.gradient_per_lambda < np.inf
        entry = self._entry(loss, start) if screens else None
        return follow(loss, self.penalty, lambdas, start, self.goal, entry, stones)

    @property
    def is_decomposed(self) -> bool:
        """Whether positive lambdas are solved from the spectrum."""
        n, p = self.rows.X.shape
        if (
            self.l1_ratio > 0
            or self.bounds is not None
            or not (self.is_gaussian or (p > n and not self.rows.is_streamed))
        ):
            return False
        return not self.rows.X.is_sparse or self.rows.known_moments is not None or n * p * min(n, p) < 2e10

    def spectrum(self, smallest_lambda: float) -> Spectrum:
        if self._spectrum is None or self._spectrum.smallest_lambda > smallest_lambda:
            rows = self.rows
            if not (self.is_gaussian or rows.is_streamed):  # only the basis is wanted, so any target will do
                rows = Rows(rows.X, np.zeros(len(rows)), rows.weights)
            self._spectrum = decompose(rows, self.scaling, self.factors, self.centred, smallest_lambda)
        return self._spectrum

    def solve(self, lambdas: Array, start: Solutions | None = None) -> Iterator[Solutions]:
        """Yield the solutions at falling `lambdas`, a few at a time. One that misses `tol` is the last."""
        if self.is_decomposed and self.is_gaussian:
            yield self._ridge(lambdas)
            return
        is_exact = self.is_gaussian and self.penalty is self.net and self.rows.known_moments is not None
        if lambdas[0] >= self._first_lambda * (1 - 4 * EPS) and lambdas[0] > 0 and not is_exact:
            yield self.start  # exactly at rest, where a Newton step might leave dust
            if not len(lambdas := lambdas[1:]):
                return
        positive = lambdas[lambdas > 0] if lambdas[-1] == 0 else lambdas
        if len(positive):
            with serial_blas() if self.rows.X.n_stored > 50_000 else nullcontext():
                if self.is_decomposed:
                    yield from self._on_basis(positive)
                elif self.penalty is self.net:
                    yield from self._follow(positive, start or self.start)
                else:
                    yield from self._descend(positive, start)
        if len(positive) < len(lambdas):
            yield self._at_zero().take(np.zeros(len(lambdas) - len(positive), np.intp))

    def _ridge(self, lambdas: Array) -> Solutions:
        spectrum = self.spectrum(lambdas[-1])
        ridge = spectrum.solve(lambdas)
        charges = lambdas * (
            spectrum.kept(lambdas) ** 2 @ (spectrum.costs * (spectrum.projections**2).sum(axis=0))
        )
        return ridge._replace(gaps=self.goal.relative(ridge.gaps, ridge.losses + charges / 2))

    def _follow(self, lambdas: Array, start: Solutions) -> Iterator[Solutions]:
        for solved in self._walk(self.loss(), lambdas, start):
            count = self._count_trusted(solved) if self.is_gaussian else len(solved.gaps)
            if count:
                start = solved if count == len(solved.gaps) else solved.take(slice(count))
                yield start
                lambdas = lambdas[count:]
            if count < len(solved.gaps):
                yield from self._orthogonally(lambdas, start.take(slice(-1, None)))
                return

    def _descend(self, lambdas: Array, start: Solutions | None) -> Iterator[Solutions]:
        loss, stones = self.loss(), None
        loss.prepare_for_descent(self.is_grouped)
        if self.is_concave:  # which minimum is found depends on the way there, so it is always the same one
            first = self._first_lambda if self._first_lambda < np.inf else self.first_lambda()
            stones = stepping_stones(first, self.depth, lambdas, start is not None)
        return self._walk(loss, lambdas, start or self.start, stones)

    @property
    def depth(self) -> float:
        """The automatic grid's last lambda over its first."""
        n, p = self.rows.X.shape
        return 1e-4 if n > p else 1e-2

    def _count_trusted(self, solved: Solutions) -> int:
        """How many leading solutions met `tol` with no reason to doubt the Gram matrix's digits."""
        columns = solved.coordinates // self.n_outputs
        sizes = np.abs(solved.coefs) @ (self.scaling.spread / self.scaling.scale)[columns]
        trusted = (solved.gaps <= self.tol) & has_sound_digits(sizes, self.goal.null_objective)
        return len(trusted) if trusted.all() else int(trusted.argmin())

    def _orthogonally(self, lambdas: Array, start: Solutions) -> Iterator[Solutions]:
        n, p = self.rows.X.shape
        if min(n, p) * p > 3e7:  # too large for the last resort, so the quick solver's word stands
            yield from self._walk(self.loss(), lambdas, start)
            return
        columns = np.arange(p)
        root, targets = root_of(self.rows, self.scaling, columns, self.centred)
        K = self.n_outputs
        coordinates, terms = coordinates_of(columns, K), self.net.terms[:, ::K]
        table = start.on(coordinates).reshape(p, K)
        for lam in lambdas[:, None]:
            solved = [orthogonal.solve(root, targets[:, k], terms, lam[0], table[:, k]) for k in range(K)]
            table, gap = np.column_stack([coefs for coefs, _ in solved]), sum(gap for _, gap in solved)
            coefs, losses = table.reshape(1, -1), np.array([((targets - root @ table) ** 2).sum() / 2])
            gaps = self.goal.relative(np.array([gap]), losses + self.net.values(coefs, lam))
            yield Solutions(coordinates, coefs, losses, gaps)

    def _at_zero(self) -> Solutions:
        """The unpenalized fit; where that is not unique, the limit of ridge."""
        zero = np.zeros(1)
        if self.bounds is None:
            return self._ridge(zero) if self.is_gaussian else next(self._on_basis(zero))
        ridge = StandardProblem(
            self.rows, self.family, self.scaling, self.centred, self.factors, 0.0, self.bounds, self.tol
        )
        size = self.curvatures().min(initial=1.0)
        *_, near = ridge.solve(size * np.array([1.0, 1e-2, 1e-4, 1e-6, 1e-8]))
        near = near.take(slice(-1, None))
        if self.is_gaussian:
            return next(self._orthogonally(zero, near))
        coordinates = np.arange(len(self.penalty.rest))
        return self._unpenalized(self.net, coordinates, near.on(coordinates)[0], self.goal)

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

    def _on_basis(self, lambdas: Array) -> Iterator[Solutions]:
        """A smooth problem in the orthonormal basis: at most n columns, of full rank, and minimal in norm."""
        spectrum = self.spectrum(lambdas[-1] / max(1.0, float(np.abs(self.rows.outcomes).mean())))
        r, K = len(spectrum.costs), self.n_outputs
        rows = self.rows.with_design(lambda part: spectrum.basis(part, slice(None)), r)
        unit = Scaling(np.zeros(r), np.ones(r), np.ones(r))
        costs = spectrum.costs * (lambdas[0] > 0)
        reduced = StandardProblem(rows, self.family, unit, self.centred, costs, 0.0, None, self.tol)
        columns = np.append(spectrum.columns, [len(self.factors)] * self.has_intercept).astype(np.intp)
        everything = np.arange((r + self.has_intercept) * K)
        for solved in reduced._follow(lambdas, reduced.start) if lambdas[0] > 0 else [reduced.start]:
            L = len(solved.gaps)
            table = solved.on(everything).reshape(L, -1, K).transpose(0, 2, 1).reshape(L * K, -1)
            table = np.hstack([spectrum.coefs(table[:, :r]), table[:, r:]])
            coefs = table.reshape(L, K, -1).transpose(0, 2, 1).reshape(L, -1)
            yield Solutions(coordinates_of(columns, K), coefs, solved.losses, solved.gaps)

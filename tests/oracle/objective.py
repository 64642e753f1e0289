"""A loss and a penalty on some data, and checks that a point minimizes their sum."""

from contextlib import suppress
from copy import copy

import numpy as np
from scipy import optimize, sparse

from oracle.losses import make_loss
from oracle.penalties import Concave, ElasticNet, GroupNet

EPS = np.finfo(float).eps


class Objective:
    """What `fit_path(X, y, **options)` promises to minimize."""

    def __init__(self, X, y, **options):
        X = np.asarray(X.toarray() if sparse.issparse(X) else X, float)
        n, p = X.shape
        get = {name: value for name, value in options.items() if value is not None}.get
        weights = np.asarray(get("sample_weight", np.ones(n)), float)
        kept = weights > 0
        X, self.w, family = X[kept], weights[kept] / weights.sum(), get("family", "gaussian")
        strata = np.asarray(get("strata", np.zeros(n)))[kept]
        self.loss = make_loss(family, np.asarray(y)[kept], self.w, strata, get("ties", "efron"))
        self.offset = np.reshape(get("offset", np.zeros(n)), (n, -1))[kept]
        self.tol = get("tol", 1e-6)

        self.has_intercept = get("fit_intercept", True) and family != "cox"
        self.is_centred = self.has_intercept or family == "cox"
        self.centre = X[0] + self.w @ (X - X[0]) if self.is_centred else np.zeros(p)
        self.spread = np.sqrt(self.w @ (X - self.centre) ** 2)
        self.scale = np.where(self.spread > 0, self.spread, 1) if get("standardize", True) else np.ones(p)
        self.Z = np.column_stack([(X - self.centre) / self.scale, np.ones((len(X), int(self.has_intercept)))])

        factors = np.broadcast_to(get("penalty_factor", 1.0), p)
        self.is_out = (factors == np.inf) | (self.spread == 0)
        self.factors = self._with_intercept(np.where(self.is_out, 0, factors), 0)
        self.bounds = [
            np.broadcast_to(end if side is None else side, p)
            for side, end in zip(get("bounds", (None, None)), (-np.inf, np.inf), strict=True)
        ]
        self.rest = np.clip(0, *self.bounds)
        self.lower, self.upper = (
            self._with_intercept(np.where(self.is_out, self.rest, side) * self.scale, end)[:, None]
            for side, end in zip(self.bounds, (-np.inf, np.inf), strict=True)
        )
        a = get("l1_ratio", {"lasso": 1.0, "ridge": 0.0, "enet": 0.5}.get(get("penalty"), 1.0))
        self.concave = get("penalty") if get("penalty") in ("mcp", "scad") else None
        self.concavity, self.curvature = get("concavity", 3 if self.concave == "mcp" else 3.7), 1.0
        if self.concave and get("concavity") is None:
            is_ordinal = family in ("binomial", "multinomial", "cox")
            self.curvature = self.null_curvature() * (0.55 if is_ordinal else 1)
        self.groups = None
        if a > 0 and (get("feature_groups") is not None or (family == "gaussian" and self.loss.K > 1)):
            labels = enumerate(get("feature_groups", range(p)))
            names = [f"group {label}" if 0 < factors[j] < np.inf else f"alone {j}" for j, label in labels]
            self.groups = np.unique(self._with_intercept(names, "intercept"), return_inverse=True)[1]
        is_sum = get("objective") == "sum"
        self.per_lambda = np.array([a / 2, 1 - a]) / weights.sum() if is_sum else np.array([a, 1 - a])

    def _with_intercept(self, values, last):
        return np.append(values, last) if self.has_intercept else np.asarray(values)

    def penalty(self, lam):
        l1, l2 = np.outer(lam * self.per_lambda, self.factors)
        if self.concave:
            return Concave(self.concave, l1, self.concavity, self.curvature)
        if self.groups is not None:
            return GroupNet(l1 * np.sqrt(np.bincount(self.groups))[self.groups], l2, self.groups)
        return ElasticNet(l1, l2)

    def table(self, coef, intercept):
        coef = np.atleast_2d(coef)
        B = (coef * self.scale).T
        return np.vstack([B, intercept + coef @ self.centre]) if self.has_intercept else B

    def linear(self, B):
        return self.Z @ B + self.offset

    def value(self, lam, B):
        return self.loss.value(self.linear(B)) + self.penalty(lam).value(B)

    def null_linear(self):
        """Exact without an offset, and near enough to set a scale with one."""
        shift = self.loss.null() - self.w @ self.offset if self.has_intercept else 0.0
        return np.zeros((len(self.Z), self.loss.K)) + self.offset + shift

    def null_curvature(self):
        eta = self.null_linear()
        for _ in range(200 if self.has_intercept and self.offset.any() else 0):
            step = self.loss.gradient(eta).sum(axis=0) / self.loss.curvature(eta).sum(axis=0)
            eta = eta - np.clip(step, -2, 2) / min(self.loss.K, 2)
        return self.loss.curvature(eta).sum(axis=0).max()

    def violations(self, lam, B):
        """The smallest subgradient, which is 0 in every coefficient at the minimum."""
        gradient = self.Z.T @ self.loss.gradient(self.linear(B))
        left, right = (gradient + slope for slope in self.penalty(lam).tangent(B, gradient).slopes(B))
        return np.maximum(left, 0) * (self.lower < B) + np.minimum(right, 0) * (self.upper > B)

    def rounding(self, B):
        """How far float64 blurs the objective: in sums, and in an intercept that cancels large means."""
        eta, p = self.linear(B), len(self.scale)
        blur = 32 * EPS * (np.abs(self.Z) @ np.abs(B) + np.abs(self.offset))
        shift = 32 * EPS * np.abs(self.centre / self.scale) @ np.abs(B[:p])
        curvature = self.loss.curvature(eta)
        sums = 0 if getattr(self.loss, "power", None) == 0 else 64 * EPS * (1 + np.abs(eta))
        first_order = np.abs(self.loss.gradient(eta)) * blur + sums * (curvature + self.w[:, None])
        return float((first_order + curvature * (blur + shift) ** 2).sum())

    def excess(self, lam, B, rounds=2):
        """A lower bound on how far B is above the minimum: what steps against the violations gain.

        A concave penalty gives way to the lasso that touches it at B, which B minimizes if it is stationary.
        """
        if self.concave:
            convex, tangent = copy(self), self.penalty(lam).tangent(B)
            convex.concave, convex.penalty = None, lambda _: tangent
            eta = self.linear(B)
            if getattr(self.loss, "power", None) != 0 and np.ptp(eta) > 20:
                # The level part of the penalty lets separated rows run away, so only slopes can be small.
                diagonal = (self.Z**2).T @ self.loss.curvature(eta) + 1e-300
                return float((convex.violations(lam, B) ** 2 / diagonal).max())
            return convex.excess(lam, B, rounds)
        start = best = self.value(lam, B)
        for _ in range(rounds):
            with np.errstate(all="ignore"):  # a wild trial only loses
                trials = [(self.value(lam, trial), trial) for trial in self._trials(lam, B)]
            best, B = min([(best, B), *trials], key=lambda pair: np.nan_to_num(pair[0], nan=np.inf))
            if start - best <= 1e-13 * start:
                break
        return start - best

    def _trials(self, lam, B):
        """Points along the worst coordinate, and along Newton's step with the signs kept."""
        eta, whole, violations = self.linear(B), self.penalty(lam), self.violations(lam, B)
        penalty = whole.tangent(B, self.Z.T @ self.loss.gradient(eta))
        diagonal = (self.Z**2).T @ self.loss.curvature(eta) + penalty.curvature(B) + 1e-300
        gains = violations**2 / diagonal
        if not gains.any():
            return
        left, right = penalty.slopes(B)
        is_free = (left == right) & (self.lower < B) & (self.upper > B)
        worst = gains == gains.max()
        signs = np.sign(np.where(B != 0, B, -violations)) * (penalty.l1 > 0)
        if self.groups is not None:  # a group moves as one, and its coefficients pass through 0 freely
            worst = (self.groups == self.groups[gains.max(axis=1).argmax()])[:, None] & (violations != 0)
            signs = signs * 0
        lower = np.where(signs > 0, np.maximum(self.lower, 0), self.lower)
        upper = np.where(signs < 0, np.minimum(self.upper, 0), self.upper)

        steps = [-violations / diagonal * worst]
        if (moving := is_free | worst).sum() <= 1500:
            columns, outputs = np.nonzero(moving)
            norms = np.sqrt(diagonal[moving])
            hessian = self.loss.hessian(eta, self.Z[:, columns] / norms, outputs)
            hessian += np.diag(penalty.curvature(B)[moving] / norms**2 + 1e-11)
            if self.groups is not None:
                hessian += whole.hessian(B, moving) / norms / norms[:, None]
            steps.append(np.zeros(B.shape))
            with suppress(np.linalg.LinAlgError):
                steps[1][moving] = -np.linalg.solve(hessian, violations[moving] / norms) / norms
        for step in steps:
            reach = np.where(step != 0, (np.where(step > 0, upper, lower) - B) / step, np.inf)
            for length in {1.0, 0.3, 0.03, 1e-3, reach[reach > 0].min(initial=1.0)}:
                yield np.clip(B + length * step, lower, upper)

    def gap_unit(self, lam, B):
        """What a reported gap is a share of."""
        return max(self.value(lam, B), 1e-6 * self.loss.value(self.null_linear()))

    def check(self, lam, coef, intercept, gap):
        """Assert that this is the solution at `lam`."""
        where = f"at lambda {lam:.6g}"
        assert np.isfinite(np.append(coef, intercept)).all(), f"not finite: {where}"
        assert 0 <= gap <= self.tol, f"gap out of range: {gap} {where}"
        assert ((self.bounds[0] <= coef) & (coef <= self.bounds[1])).all(), f"out of bounds: {where}"
        assert (coef == self.rest)[..., self.is_out].all(), f"constant or excluded column moved: {where}"
        assert self.is_centred or not np.any(intercept), f"intercept unasked: {where}"
        B = self.table(coef, intercept)
        unit, excess = self.gap_unit(lam, B), self.excess(lam, B)
        assert np.isfinite(unit), f"objective not finite: {where}"
        allowed = (2 * self.tol if lam else min(self.tol, 1e-10)) * unit + self.rounding(B)
        assert excess <= allowed, (
            f"not optimal{'' if lam else ' at lambda 0'}: "
            f"{excess / max(unit, 1e-300):.1e} too high {where}, with a reported gap of {gap:.1e}"
        )

    def check_fit(self, fit):
        self.check(fit.lam, fit.coef, fit.intercept, fit.gap)

    def check_path(self, path, most=6):
        """Check `most` evenly spread lambdas, the first and the last among them."""
        coefs = path.coefs
        for i in np.unique(np.linspace(0, len(path.lambdas) - 1, most).round().astype(int)):
            self.check(path.lambdas[i], coefs[i], path.intercepts[i], path.gaps[i])

    def is_separated(self, lam):
        """Whether a linear program finds an unpenalized direction along which the loss falls for ever."""
        is_free = ((self.factors == 0) | (lam == 0)) & (self.lower < self.upper)[:, 0]
        if not is_free.any() or getattr(self.loss, "power", None) == 0:
            return False
        Z = self.Z[:, is_free]
        A = self.loss.margins(Z / np.abs(Z).max(axis=0))
        if not A.any():
            return False
        limits = np.where(np.isinf(np.hstack([self.lower, self.upper])[is_free]), [-1e4, 1e4], 0)
        result = optimize.milp(
            -A.sum(axis=0),
            constraints=optimize.LinearConstraint(A, 0, 1),
            bounds=optimize.Bounds(*limits.repeat(self.loss.K, axis=0).T),
        )
        return bool(result.success and -result.fun > 0.5)

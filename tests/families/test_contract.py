"""What every family promises. A family is tested here by being registered."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from parts import FAMILIES
from samples import sample, weights_for
from scipy import optimize

import shrinkpath as shrink
from shrinkpath.data import Dense

N, P = 50, 4
pytestmark = pytest.mark.parametrize("family", FAMILIES.values(), ids=FAMILIES)


class Case:
    """Rows with the first kind of y that the family takes. Tables are (outputs, features and intercept)."""

    def __init__(self, family):
        kinds = (
            ["multinomial", "binomial"]
            if hasattr(family, "classify")
            else ["gaussian", "poisson", "gamma", "cox"]
        )
        for kind in kinds:
            self.X, self.y = sample(kind, N, P)
            try:
                encoded = family.encode(self.y)[0]
                break
            except ValueError:
                continue
        else:
            pytest.fail(f"{family.name} takes none of the sample targets; add its kind here")
        weights = weights_for(N)
        self.family, self.K = family, family.n_outputs(encoded)
        self.target = family.target(encoded, weights / weights.sum())
        self.options = {"family": family, "sample_weight": weights, "standardize": False}
        self.Z = np.column_stack([self.X, np.ones(N)])
        self.eta = np.random.default_rng(0).normal(size=(self.K, N))

    def terms(self, eta):
        losses, gradients, _ = self.family.evaluate(eta[None].copy(), self.target)
        return losses[0], gradients[0]

    def differences(self, which):
        """Of the loss (0) or its gradient (1), along each value of eta."""
        steps = 1e-6 * np.eye(self.eta.size).reshape(-1, *self.eta.shape)
        return (
            np.array([self.terms(self.eta + h)[which] - self.terms(self.eta - h)[which] for h in steps])
            / 2e-6
        )

    def least(self, lam, offset=0.0):
        """The lasso's minimum by L-BFGS-B, on the positive and the negative parts of the table."""
        charges = np.append(np.full(P, lam), 0)

        def objective(parts):
            up, down = parts.reshape(2, self.K, -1)
            loss, gradient = self.terms((up - down) @ self.Z.T + offset)
            slopes = gradient @ self.Z
            return loss + ((up + down) @ charges).sum(), np.ravel([charges + slopes, charges - slopes])

        start, options = np.zeros(2 * self.K * (P + 1)), {"ftol": 0, "gtol": 1e-12}
        return optimize.minimize(objective, start, jac=True, bounds=optimize.Bounds(0), options=options).fun

    def loss_of(self, fit, offset=0.0):
        return self.terms(
            np.column_stack([np.atleast_2d(fit.coef), np.ravel(fit.intercept)]) @ self.Z.T + offset
        )[0]


def test_the_gradient_matches_differences(family):
    case = Case(family)
    loss, gradient = case.terms(case.eta)
    assert loss > 0
    assert_allclose(gradient.ravel(), case.differences(0), rtol=1e-6, atol=1e-8)


def test_a_block_gives_what_each_of_its_lambdas_would(family):
    case = Case(family)
    losses, gradients, _ = family.evaluate(np.array([case.eta, -case.eta]), case.target)
    for loss, gradient, eta in zip(losses, gradients, [case.eta, -case.eta], strict=True):
        assert_allclose(np.append(loss, gradient), np.append(*case.terms(eta)), rtol=1e-12, atol=1e-15)


def test_the_curvature_matches_differences_or_bounds_them(family):
    case = Case(family)
    exact = case.differences(1).reshape(case.eta.size, -1)
    assert np.linalg.eigvalsh(exact).min() > -1e-8, "the loss is not convex"
    curvature, diagonal = family.curvature(case.eta, case.target).ravel(), exact.diagonal()
    assert (curvature > 0).all()
    assert (curvature >= diagonal - 1e-8).all()
    if family.is_separable:  # where the loss is straight, any positive number may stand in
        assert_allclose(curvature[diagonal > 1e-8], diagonal[diagonal > 1e-8], rtol=1e-5)


def test_the_hessian_matches_differences_or_bounds_them(family):
    case = Case(family)
    exact = case.differences(1).reshape(case.eta.size, -1)
    columns, outputs = np.tile(np.arange(P), case.K), np.arange(case.K).repeat(P)
    design = np.kron(np.eye(case.K), case.X)
    excess = (
        family.hessian(case.eta, case.target, Dense(case.X), columns, outputs, np.float64)
        - design.T @ exact @ design
    )
    assert np.linalg.eigvalsh(excess).min() > -1e-7
    if not family.is_separable or (exact.diagonal() > 1e-8).all():
        assert_allclose(excess, 0, atol=1e-7)


def test_the_link_undoes_the_mean(family):
    mean = family.mean(Case(family).eta.T)
    assert_allclose(family.mean(family.link(mean)), mean)


@pytest.mark.parametrize("has_offset", [False, True])
def test_the_null_fit_is_the_best_constant(family, has_offset):
    case = Case(family)
    offset = case.eta * has_offset
    fit = shrink.fit(case.X, case.y, 1e3, offset=offset.T.squeeze() if has_offset else None, **case.options)
    assert not fit.coef.any()
    assert case.loss_of(fit, offset) == pytest.approx(case.least(1e3, offset), rel=1e-9)
    assert fit.path.null_deviance == pytest.approx(2 * case.loss_of(fit, offset), rel=1e-9)


def test_the_gap_bounds_the_excess(family, monkeypatch):
    monkeypatch.setattr("shrinkpath.solvers.thresholds.TINY", 0)  # or steps go on far below tol
    case = Case(family)
    for lam in (0.1, 0.003):
        least = case.least(lam)
        for tol in (0.5, 1e-2, 1e-8):
            fit = shrink.fit(case.X, case.y, lam, tol=tol, **case.options)
            objective = case.loss_of(fit) + lam * np.abs(fit.coef).sum()
            assert objective - least <= (fit.gap + 1e-13) * objective
            assert fit.gap <= tol


def test_a_cross_validated_fit_survives_its_file(family, tmp_path):
    case = Case(family)
    fit = shrink.fit(case.X, case.y, cv=3, n_lambdas=8, **case.options)
    fit.save(tmp_path / "model.json")
    loaded = shrink.load(tmp_path / "model.json")
    assert loaded.path.options.family.parameters == family.parameters
    assert np.array_equal(loaded.predict(case.X), fit.predict(case.X))
    assert str(loaded.summary()) == str(fit.summary())
    assert family.title.lower() in str(fit.summary()).lower()

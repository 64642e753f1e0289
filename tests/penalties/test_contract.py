"""What every penalty promises. A penalty is tested here by being registered."""

import cvxpy as cp
import numpy as np
import pytest
from numpy.testing import assert_allclose
from parts import IN_CVXPY, PENALTIES
from samples import sample
from scipy import optimize

import shrinkpath as shrink
from shrinkpath.solvers.inner.proximal import ProximalGradient

each_penalty = pytest.mark.parametrize("name", PENALTIES)
each_norm = pytest.mark.parametrize("name", [name for name in PENALTIES if PENALTIES[name].is_convex])
each_shape = pytest.mark.parametrize("shape", [(7,), (3, 5)], ids=["one output", "three outputs"])


def points(shape, count=20):
    """With zeros and ties."""
    rng = np.random.default_rng(0)
    return (3 * rng.normal(size=(count, *shape))).round(1) * (rng.random((count, *shape)) < 0.8)


@each_penalty
def test_no_search_improves_on_the_prox(name):
    penalty = PENALTIES[name]
    for b in points((3,), 4):
        b.flags.writeable = False

        def cost(z, b=b):
            return ((z - b) ** 2).sum() / 2 + 0.6 * penalty.value(z)

        z = penalty.prox(b, 0.6)
        assert (
            cost(z)
            <= min(optimize.minimize(cost, start, method="Nelder-Mead").fun for start in (b, z)) + 1e-12
        )


@each_norm
@each_shape
def test_it_is_a_norm_that_ignores_signs(name, shape):
    penalty, some = PENALTIES[name], points(shape)
    assert penalty.value(0 * some[0]) == penalty.dual_norm(0 * some[0]) == 0
    for b, g in zip(some, some[::-1], strict=True):
        assert penalty.value(2.5 * np.abs(b)) == pytest.approx(2.5 * penalty.value(b))
        assert penalty.value(b + g) <= penalty.value(b) + penalty.value(g) + 1e-12
        assert np.abs(b * g).sum() <= penalty.value(b) * penalty.dual_norm(g) + 1e-12


@each_norm
@each_shape
def test_moreaus_conditions(name, shape):
    """What the prox removes is the point of the dual ball that is aligned with what it leaves."""
    penalty = PENALTIES[name]
    for b in points(shape):
        for share in (0.01, 0.4, 0.99):
            step = share * penalty.dual_norm(b)
            z = penalty.prox(b, step)
            assert z.any()
            assert penalty.dual_norm(b - z) == pytest.approx(step, rel=1e-10)
            assert np.vdot(b - z, z) == pytest.approx(step * penalty.value(z), rel=1e-10)
        assert not penalty.prox(b, 1.001 * penalty.dual_norm(b)).any()


@pytest.mark.parametrize("name", IN_CVXPY)
@each_shape
def test_against_cvxpy(name, shape):
    penalty, b = PENALTIES[name], points(shape)[0]
    table = np.atleast_2d(b).T
    Z, norm = cp.Variable(table.shape), IN_CVXPY[name]
    assert penalty.value(b) == pytest.approx(norm(cp.Constant(table)).value)
    largest = cp.Problem(cp.Maximize(cp.sum(cp.multiply(table, Z))), [norm(Z) <= 1]).solve(cp.CLARABEL)
    assert penalty.dual_norm(b) == pytest.approx(largest, rel=1e-6)
    cp.Problem(cp.Minimize(cp.sum_squares(Z - table) / 2 + 0.77 * norm(Z))).solve(
        cp.CLARABEL, tol_gap_rel=1e-11, tol_gap_abs=1e-11
    )
    assert_allclose(np.atleast_2d(penalty.prox(b, 0.77)).T, Z.value, atol=1e-4)


@each_penalty
def test_the_path_starts_at_the_dual_norm(name):
    X, y = sample()
    X = (X - X.mean(axis=0)) / X.std(axis=0)
    path = shrink.fit_path(X, y, penalty=PENALTIES[name], n_lambdas=10)
    assert path.lambdas[0] == pytest.approx(PENALTIES[name].dual_norm(X.T @ y / len(y)))
    assert not path.coefs[0].any()
    assert path.coefs[1].any()


@each_norm
@pytest.mark.parametrize("l1_ratio", [1, 0.6])
def test_the_gap_bounds_the_excess(name, l1_ratio, monkeypatch):
    monkeypatch.setattr("shrinkpath.solvers.thresholds.TINY", 0)  # or steps go on far below tol
    penalty, (X, y), lam = PENALTIES[name], sample("binomial"), 0.02
    options = {"family": "binomial", "penalty": penalty, "l1_ratio": l1_ratio, "standardize": False}

    def objective(b, intercept):
        loss = np.logaddexp(0, (1 - 2 * y) * (X @ b + intercept)).mean()
        return loss + lam * (l1_ratio * penalty.value(b) + (1 - l1_ratio) * b @ b / 2)

    # The reference is plain proximal gradient, with none of the library's solvers.
    Z, best = np.column_stack([X, np.ones(len(y))]), np.zeros(X.shape[1] + 1)
    step = 1 / (np.linalg.norm(Z, 2) ** 2 / (4 * len(y)) + lam)
    for _ in range(3000):
        ridge = lam * (1 - l1_ratio) * np.append(best[:-1], 0)
        best -= step * (Z.T @ (1 / (1 + np.exp(-Z @ best)) - y) / len(y) + ridge)
        best[:-1] = penalty.prox(best[:-1], step * lam * l1_ratio)
    least = objective(best[:-1], best[-1])
    for tol in (0.5, 1e-2, 1e-8):
        fit = shrink.fit(X, y, lam, tol=tol, **options)
        reached = objective(fit.coef, fit.intercept)
        assert reached - least <= (fit.gap + 1e-13) * reached
    assert reached == pytest.approx(least, rel=1e-8)

    # The general solver's gap must also hold at points where no solver would stop.
    problem = fit.path._source.problem
    loss, inner = (
        problem.loss(),
        ProximalGradient(problem.net, penalty, (X.shape[1], 1), np.arange(len(best))),
    )
    loss.focus(np.arange(len(best)))
    centred = np.append(fit.coef, fit.intercept + X.mean(axis=0) @ fit.coef)
    sizes = np.geomspace(1e-6, 0.3, 60)[:, None]
    near = loss.evaluate(centred * (1 + sizes * np.random.default_rng(0).normal(size=(60, len(best)))))
    objectives, gaps = inner.certify(loss.quadratic(centred), near, np.full(60, lam))
    assert (objectives - least <= gaps).all()


@each_penalty
def test_a_cross_validated_fit_survives_its_file(name, tmp_path):
    X, y = sample()
    fit = shrink.fit(X, y, penalty=PENALTIES[name], cv=3, n_lambdas=8)
    fit.save(tmp_path / "model.json")
    loaded = shrink.load(tmp_path / "model.json")
    assert loaded.path.options.penalty.title == fit.path.options.penalty.title
    assert loaded.path.options.penalty.parameters == fit.path.options.penalty.parameters
    assert np.array_equal(loaded.predict(X), fit.predict(X))
    assert str(loaded.summary()) == str(fit.summary())

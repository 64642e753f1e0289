import numpy as np
import pandas as pd
import pytest
from scipy import sparse, stats

import shrinkpath as shrink
from shrinkpath import bias_variance
from shrinkpath.features.basis import Basis

TEXTBOOK = {"objective": "sum", "standardize": False, "fit_intercept": False}
LAMBDAS = np.array([0.1, 10, 0, 1])


def design(n=20, p=4, seed=0):
    rng = np.random.default_rng(seed)
    X = (rng.normal(size=(n, p)) + rng.normal(size=(n, 1)) + 1) * rng.uniform(0.3, 3, p)
    return X, rng.normal(size=p)


def test_ridge_is_the_textbook_formula():
    X, coef = design()
    result = bias_variance(X, coef, 2, LAMBDAS, penalty="ridge", **TEXTBOOK)
    gram = X.T @ X
    s = np.linalg.eigvalsh(gram)
    for lam, bias2, variance in zip(LAMBDAS, result.bias2, result.variance, strict=True):
        W = np.linalg.solve(gram + lam * np.eye(4), gram)
        assert bias2 == pytest.approx(np.sum((W @ coef - coef) ** 2), rel=1e-8, abs=1e-20)
        assert variance == pytest.approx(4 * np.sum(s / (s + lam) ** 2), rel=1e-10)
    np.testing.assert_array_equal(result.mse, result.bias2 + result.variance)
    assert result.theobald_bound == pytest.approx(2 * 4 / (coef @ coef))


@pytest.mark.parametrize("seed", range(24))
def test_ridge_describes_what_fit_path_does(seed):
    """A ridge fit is linear in y, so fits to the unit vectors give its whole distribution."""
    rng = np.random.default_rng(seed)
    n, p = [(12, 4), (6, 9)][seed % 2]
    X, coef = design(n, p, seed)
    X[:, 3] = [X[:, 3], X[:, 0], np.ones(n)][seed % 3]
    weights = rng.uniform(0.5, 3, n)
    options = {
        "penalty": "ridge",
        "lambdas": LAMBDAS,
        "sample_weight": weights,
        "objective": str(rng.choice(["mean", "sum"])),
        "standardize": rng.random() < 0.5,
        "fit_intercept": rng.random() < 0.5,
        "penalty_factor": rng.choice([0, 1, 1, 3, np.inf], p) if seed % 4 > 1 else None,
    }
    paths = [shrink.fit_path(X, unit, **options) for unit in np.eye(n)]
    points = rng.normal(size=(5, p))
    for at, effects, truth, count in [
        (None, np.array([path.coefs for path in paths]), coef, 1),
        (points, np.array([path.predict(points).T for path in paths]), points @ coef, 5),
    ]:
        result = bias_variance(X, coef, 1.5, at=at, **options)
        bias2 = ((np.tensordot(X @ coef, effects, 1) - truth) ** 2).sum(axis=1)
        np.testing.assert_allclose(result.bias2, bias2 / count, rtol=1e-7, atol=1e-14)
        np.testing.assert_allclose(result.variance, 1.5**2 / weights @ (effects**2).sum(axis=2) / count, 1e-7)


@pytest.mark.parametrize("at", [None, np.eye(4)])
def test_the_closed_form_agrees_with_simulation(at):
    X, coef = design()
    options = {"penalty": "ridge", "at": at, "sample_weight": np.arange(20) / 4}
    exact = bias_variance(X, coef, 1, [0.1, 1], **options)
    simulated = bias_variance(X, coef, 1, [0.1, 1], bounds=(-1e3, 1e3), n_simulations=600, **options)
    assert (exact.n_simulations, simulated.n_simulations) == (0, 600)
    np.testing.assert_allclose(simulated.variance, exact.variance, rtol=0.15)  # 2.6 standard errors or more
    np.testing.assert_allclose(simulated.bias2, exact.bias2, rtol=0.15)


def test_lasso_on_orthonormal_columns_is_soft_thresholding():
    coef = np.array([0, 0.5, -1, 3] * 5)
    result = bias_variance(np.eye(20), coef, 1, [2], n_simulations=400, **TEXTBOOK)
    z = coef + stats.norm.ppf((np.arange(20000) + 0.5) / 20000)[:, None]
    shrunk = np.sign(z) * np.maximum(np.abs(z) - 1, 0)
    assert result.bias2[0] == pytest.approx(((shrunk.mean(axis=0) - coef) ** 2).sum(), rel=0.08)
    assert result.variance[0] == pytest.approx(shrunk.var(axis=0).sum(), rel=0.08)


def test_simulations_are_seeded_and_take_any_kind_of_x():
    X, coef = design()
    first, *same = (
        bias_variance(kind(X), coef, 1, n_simulations=3, at=kind(X[:2]), n_lambdas=5)
        for kind in (np.asarray, np.ndarray.tolist, pd.DataFrame, sparse.csr_array)
    )
    for result in same:
        np.testing.assert_allclose(result.mse, first.mse, rtol=1e-5)
    assert (
        bias_variance(X, coef, 1, n_simulations=3, at=X[:2], n_lambdas=5, random_state=1).mse[2]
        != first.mse[2]
    )


@pytest.mark.parametrize("seed", range(12))
def test_ridge_beats_least_squares_up_to_theobalds_bound(seed):
    X, coef = design(seed=seed)
    options = {
        "penalty": "ridge",
        "objective": ["mean", "sum"][seed % 2],
        "standardize": seed % 3 > 0,
        "penalty_factor": [1, 5, 0, 0.2] if seed > 7 else None,
        "sample_weight": np.arange(1, 21) if seed % 4 == 0 else None,
    }
    bound = bias_variance(X, coef, 0.5, [1], **options).theobald_bound
    for at in (None, X[:1] + 3):
        plain, *shrunk = bias_variance(
            X, coef, 0.5, bound * np.array([0, 0.01, 0.5, 1]), at=at, **options
        ).mse
        assert max(shrunk) < plain


def test_theobalds_bound_is_sharp_for_one_precise_coefficient():
    x = np.linspace(0, 5000, 50)
    bound = bias_variance(x, [0.2], 1, [1], penalty="ridge").theobald_bound
    assert bound == pytest.approx(2 / (0.2 * x.std()) ** 2 / 50)
    plain, under, over = bias_variance(x, [0.2], 1, [0, 0.99 * bound, 1.01 * bound], penalty="ridge").mse
    assert under < plain < over


def test_theobalds_bound_at_its_limits():
    X, coef = design()
    assert bias_variance(X, 0 * coef, 1, penalty="ridge").theobald_bound == np.inf
    assert bias_variance(X[:, [0, 1, 2, 2]], coef, 1, penalty="ridge").theobald_bound is None
    assert bias_variance(X[:4], coef, 1, penalty="ridge").theobald_bound is None


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"coef": [1, 2]}, "each of the 4 columns"),
        ({"sigma": -1}, "sigma must be"),
        ({"family": "poisson"}, "gaussian family"),
        ({"at": np.ones((2, 3))}, "3 columns"),
        ({"at": np.full((2, 4), np.nan)}, "at must have"),
        ({"n_simulation": 5}, "Did you mean 'n_simulations'"),
        ({"offset": np.ones(20)}, "offset"),
    ],
)
def test_bad_input(change, message):
    X, coef = design()
    with pytest.raises(ValueError, match=message):
        bias_variance(**{"X": X, "coef": coef, "sigma": 1} | change)


def test_with_a_basis_the_points_are_raw_x():
    x, points, coef = np.linspace(0, 3, 12), np.array([0.5, 2, 4]), [1, -2, 0.5]
    raw = bias_variance(x, coef, 1, LAMBDAS, at=points, basis=Basis("monomial", 2), penalty="ridge")
    powers, at = (np.vander(values, 3, increasing=True) for values in (x, points))
    np.testing.assert_allclose(raw.mse, bias_variance(powers, coef, 1, LAMBDAS, at=at, penalty="ridge").mse)

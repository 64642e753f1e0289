"""A column with hundreds of levels, as sparse indicators."""

import numpy as np
import pytest
from scipy import sparse, special

import shrinkpath as shrink


def with_levels(n, n_levels):
    rng = np.random.default_rng(0)
    levels = np.append(np.arange(n_levels), rng.integers(n_levels, size=n - n_levels))
    numbers = rng.normal(size=(n, 3))
    X = sparse.hstack([numbers, sparse.csc_array((np.ones(n), (np.arange(n), levels)))], format="csc")
    return X, numbers[:, 0] + rng.normal(size=n_levels)[levels] + rng.logistic(size=(2, n))


@pytest.mark.parametrize("l1_ratio", [1.0, 0.6])
@pytest.mark.parametrize("kind", ["gaussian", "binomial", "two targets"])
def test_one_group_of_levels_is_stationary(kind, l1_ratio):
    X, scores = with_levels(1500, 300)
    y = {"gaussian": scores[0], "binomial": scores[0] > 0, "two targets": scores.T}[kind]
    lam, family = 2e-4, "binomial" if kind == "binomial" else "gaussian"
    options = {"feature_groups": np.minimum(np.arange(303), 3), "standardize": False, "tol": 1e-12}
    fit = shrink.fit(X, y, family=family, lam=lam, l1_ratio=l1_ratio, **options)
    eta = X @ fit.coef.T + fit.intercept
    residuals = y - (special.expit(eta) if kind == "binomial" else eta)
    own = fit.coef.T[3:]
    pull = X[:, 3:].T @ residuals / 1500 - lam * (1 - l1_ratio) * own
    expected = lam * l1_ratio * np.sqrt(300) * own / np.linalg.norm(own)
    np.testing.assert_allclose(pull, expected, atol=1e-4 * np.abs(expected).max())


def test_a_logistic_path_by_sweeps_is_stationary():
    X, scores = with_levels(2500, 900)
    y, lambdas = scores[0] > 0, np.geomspace(3e-3, 1e-4, 30)
    path = shrink.fit_path(X, y, family="binomial", lambdas=lambdas, standardize=False, tol=1e-10)
    pulls = (y - special.expit(path.coefs @ X.T + path.intercepts[:, None])) @ X / 2500 / lambdas[:, None]
    assert path.df[-1] > 500
    assert np.abs(pulls).max() < 1 + 1e-6
    np.testing.assert_allclose(pulls[path.coefs != 0], np.sign(path.coefs[path.coefs != 0]), atol=1e-5)


@pytest.mark.parametrize("family", ["binomial", "poisson"])
def test_levels_of_one_outcome_relax_as_in_a_dense_array(family):
    X, scores = with_levels(300, 40)
    y = scores[0] > 0 if family == "binomial" else np.round(np.maximum(scores[0], 0))
    options = {"family": family, "relax": True, "lambdas": np.geomspace(0.1, 0.005, 8), "tol": 1e-12}
    path, dense = shrink.fit_path(X, y, **options), shrink.fit_path(X.toarray(), y, **options)
    assert (path.coefs[-1][X.T @ y == 0] != 0).any()
    np.testing.assert_allclose(path.coefs, dense.coefs, atol=1e-4)

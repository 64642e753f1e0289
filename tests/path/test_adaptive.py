import numpy as np
import pytest
from numpy.testing import assert_allclose
from samples import FAMILIES, sample, weights_for
from scipy import sparse
from scipy.stats import norm
from sklearn.linear_model import Lasso

import shrinkpath as shrink


def lasso(Z, y, lam):
    return Lasso(lam, tol=1e-13, max_iter=100_000).fit(Z, y)


@pytest.mark.parametrize(("n", "p"), [(80, 8), (60, 300)])
def test_against_the_documented_recipe(n, p):
    X, y = sample(n=n, p=p)
    Z = (X - X.mean(axis=0)) / X.std(axis=0)
    lam, margin = np.abs(Z.T @ y).max() / n, norm.isf(p ** (-2 / 3) / 2)
    while True:
        pilot = lasso(Z, y, lam)
        error = np.std(y - pilot.predict(Z)) / np.sqrt(n)
        if margin * error > 0.9 * lam:
            break
        lam = margin * error
    sizes = np.abs(pilot.coef_) + error
    factors = sizes.max() / sizes
    fit = shrink.fit(X, y, 0.03, adaptive=True, tol=1e-12)
    assert factors.max() > 2
    assert_allclose(fit.path.adaptive_factors, factors, rtol=1e-6)
    assert_allclose(fit.coef_std, lasso(Z / factors, y, 0.03).coef_ / factors, atol=1e-6)


@pytest.mark.parametrize("family", FAMILIES)
def test_it_is_the_lasso_with_its_factors_however_x_is_stored(family):
    X, y = sample(family, n=100, p=12)
    given = np.append([1, 2, 1, 0, np.inf], np.ones(7))
    options = {"family": family, "sample_weight": weights_for(100), "tol": 1e-10}
    fit = shrink.fit(sparse.csr_array(X), y, 0.02, adaptive=True, penalty_factor=given, **options)
    factors = shrink.fit(X, y, 0.5, adaptive=True, penalty_factor=given, **options).path.adaptive_factors
    assert factors[0] < 0.7 * factors[-1]
    assert_allclose(
        fit.coef, shrink.fit(X, y, 0.02, penalty_factor=given * factors, **options).coef, atol=1e-3
    )


def test_without_standardizing_units_still_change_nothing():
    X, y = sample()
    fits = [
        shrink.fit(X * unit, y, 0.05, adaptive=True, standardize=False) for unit in (1, np.arange(1, 7) ** 3)
    ]
    assert_allclose(fits[0].coef_std, fits[1].coef_std, atol=1e-6)


def test_a_target_without_noise():
    X, _ = sample(n=40, p=100)
    fit = shrink.fit(X, X[:, 0] - X[:, 1], adaptive=True, cv=3)
    assert_allclose(fit.coef, np.append([1, -1], np.zeros(98)), atol=1e-3)

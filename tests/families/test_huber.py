import cvxpy as cp
import numpy as np
import pytest
from numpy.testing import assert_allclose
from samples import sample

import shrinkpath as shrink

X, y = sample(n=200, p=8)
IS_OUTLIER = np.arange(200) < 8


def fit(y, lam, delta=1.0):
    return shrink.fit(X, y, lam, family=shrink.Huber(delta), standardize=False, n_lambdas=30)


@pytest.mark.parametrize("delta", [0.01, 1])
@pytest.mark.parametrize("lam", [0, 0.02])
def test_against_cvxpy(delta, lam):
    spoilt, b, intercept = y + 50 * IS_OUTLIER, cp.Variable(8), cp.Variable()
    loss = cp.sum(cp.huber(spoilt - X @ b - intercept, delta)) / (2 * len(y) * delta)
    cp.Problem(cp.Minimize(loss + lam * cp.norm1(b))).solve(cp.CLARABEL)
    ours = fit(spoilt, lam * delta, delta)
    assert_allclose(np.append(ours.coef, ours.intercept), np.append(b.value, intercept.value), atol=1e-4)


@pytest.mark.parametrize("lam", [0, 0.02])
def test_units_and_a_shift_do_not_matter(lam):
    plain = fit(y, lam).coef
    for unit in (1e-12, 1e12):
        assert_allclose(fit(y * unit, lam * unit, unit).coef / unit, plain, atol=1e-6)
    assert_allclose(fit(y + 1e7, lam).coef, plain, atol=1e-6)


@pytest.mark.parametrize("lam", [0, 0.02, "cv", "loo", "bic"])
def test_the_size_of_outliers_does_not_matter(lam):
    near, far = (fit(y + size * IS_OUTLIER, lam).coef for size in (100, 1e6))
    assert far[:3].all()
    assert_allclose(far, near, atol=0.1 if lam == "bic" else 1e-5)


def test_a_huge_delta_is_least_squares():
    assert_allclose(fit(y, 0.02, 1e9).coef, shrink.fit(X, y, 0.02, standardize=False).coef, atol=1e-6)

"""The conversions of lambda in docs/choosing-lambda.md."""

import numpy as np
import pytest
from sklearn import linear_model

import shrinkpath as shrink

n = 30
i = np.arange(1, n + 1)
X = np.column_stack([np.sin(i), 10 * np.cos(2 * i) + 3 * np.sin(i), i % 7 / 5])
y = 5 + X @ [4, -0.3, 2] + 3 * np.sin(i * i)


def assert_same(fit, intercept, coef):
    np.testing.assert_allclose([fit.intercept, *fit.coef], np.append(intercept, coef), atol=1e-6)


@pytest.mark.parametrize(
    ("model", "target", "lam", "options"),
    [
        (linear_model.Lasso(0.4), y, 0.4, {}),
        (linear_model.ElasticNet(0.4, l1_ratio=0.3), y, 0.4, {"l1_ratio": 0.3}),
        (linear_model.Ridge(7), y, 7 / n, {"penalty": "ridge"}),
        (linear_model.Ridge(7), y, 7, {"penalty": "ridge", "objective": "sum"}),
        (
            linear_model.LogisticRegression(C=2, solver="newton-cholesky"),
            y > 6,
            1 / (2 * n),
            {"penalty": "ridge", "family": "binomial"},
        ),
        (
            linear_model.PoissonRegressor(alpha=0.4, solver="newton-cholesky"),
            abs(y),
            0.4,
            {"penalty": "ridge", "family": "poisson"},
        ),
    ],
)
def test_scikit_learn(model, target, lam, options):
    model.set_params(tol=1e-12).fit(X, target)
    assert_same(
        shrink.fit(X, target, lam, standardize=False, tol=1e-12, **options), model.intercept_, model.coef_
    )


# The intercepts and coefficients below were printed by glmnet 5.0, run with thresh = 1e-20.
@pytest.mark.parametrize(
    ("alpha", "expected"),
    [
        (1, [5.75125219476, 3.35641588555, -0.342919835978, 0]),
        (0.5, [5.6128766215, 3.53279926913, -0.357604792083, 0.227384057666]),
        (0, [5.30866907356, 3.71986466052, -0.371119243745, 0.741179397865]),
    ],
)
def test_glmnet_least_squares(alpha, expected):
    lam = 0.4 * (alpha + (1 - alpha) / y.std())
    fit = shrink.fit(X, y, lam, l1_ratio=0.4 * alpha / lam)
    assert_same(fit, expected[0], expected[1:])
    a = fit.l1_ratio
    back = lam * (a + (1 - a) * y.std())
    assert [back, lam * a / back] == pytest.approx([0.4, alpha])


def test_glmnet_logistic_and_penalty_factors():
    fit = shrink.fit(X, y > 6, 0.05, family="binomial", l1_ratio=0.5, tol=1e-12)
    assert_same(fit, -0.759077550642, [1.46772773379, -0.233574184939, 0])
    factors = np.array([1, 2, 3])
    fit = shrink.fit(X, y, 0.4, penalty_factor=factors / factors.mean())
    assert_same(fit, 5.74544813508, [3.66187739029, -0.351866577387, 0])


@pytest.mark.parametrize("a", [1, 0.4, 0])
def test_textbook(a):
    textbook = shrink.fit(X, y, 9, l1_ratio=a, objective="sum")
    lam, ratio = 9 * (2 - a) / (2 * n), a / (2 - a)
    assert_same(shrink.fit(X, y, lam, l1_ratio=ratio), textbook.intercept, textbook.coef)
    assert [n * lam * (1 + ratio), 2 * ratio / (1 + ratio)] == pytest.approx([9, a])

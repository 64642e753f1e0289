"""Small inputs with known answers, each a kind of fault that is easy to make."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

import shrinkpath as shrink

# Orthonormal and centred: least squares gives 3 + 2 x1 + x2.
X = np.array([[1.0, 1], [1, -1], [-1, 1], [-1, -1]])
Y = np.array([7.0, 3, 1, 1])
RAW = {"standardize": False}
STORAGES = [np.asarray, sparse.csr_array, sparse.csc_array]


@pytest.mark.parametrize("l1_ratio", [0, 0.3, 1])
@pytest.mark.parametrize("store", STORAGES)
def test_closed_form(l1_ratio, store):
    lambdas = np.array([0.5, 3, 0, 1, 1, 1e-15, 1e-12, 10])
    path = shrink.fit_path(store(X), Y, l1_ratio=l1_ratio, lambdas=lambdas, **RAW)
    lam = lambdas[:, None]
    assert np.array_equal(path.lambdas, lambdas)
    assert_allclose(path.coefs, np.maximum([2, 1] - lam * l1_ratio, 0) / (1 + lam * (1 - l1_ratio)))
    assert_allclose(path.intercepts, 3)


def test_y_is_not_scaled():
    assert_allclose(shrink.fit(X, Y, 1, penalty="ridge", **RAW).coef, [1, 0.5])
    assert_allclose(shrink.fit(X, 10 * Y, 1, penalty="ridge", **RAW).coef, [10, 5])


def test_the_sum_objective_is_the_textbook_one():
    # RSS is 4 |b - (2, 1)|^2 and a constant.
    fit = shrink.fit(X, Y, 4, l1_ratio=0.25, objective="sum", **RAW)
    assert_allclose(fit.coef, (8 * np.array([2, 1]) - 1) / (8 + 6))
    assert (fit.lam, fit.l1_ratio) == (4, 0.25)


@pytest.mark.parametrize("penalty", ["lasso", "ridge", "enet"])
def test_lambda_zero_is_least_squares(penalty):
    near = np.array([[1, 1], [2, 2], [3, 3], [4, 4.01]])
    assert_allclose(shrink.fit(near, near.sum(axis=1), 0, penalty=penalty, **RAW).coef, 1, atol=1e-8)


def test_at_is_not_clamped_to_the_grid():
    path = shrink.fit_path(X, Y, penalty="ridge", lambdas=[1, 0.2], **RAW)
    assert_allclose(path.at(0.01).coef, [1.980198, 0.990099], atol=1e-6)
    assert_allclose(path.at(9).coef, [0.2, 0.1])


def test_at_does_not_interpolate():
    assert_allclose(shrink.fit_path(X, Y, lambdas=[2, 0.5], **RAW).at(1.25).coef, [0.75, 0])


def test_the_grid_heeds_weights():
    weighted = shrink.fit_path(X, Y, sample_weight=[3, 1, 1, 1], **RAW)
    repeated = shrink.fit_path(X[[0, 0, 0, 1, 2, 3]], Y[[0, 0, 0, 1, 2, 3]], **RAW)
    assert weighted.lambdas[0] == pytest.approx(20 / 9, rel=1e-14)
    assert_allclose(weighted.lambdas, repeated.lambdas)
    assert_allclose(weighted.coefs, repeated.coefs)


@pytest.mark.parametrize("store", STORAGES)
@pytest.mark.parametrize("penalty", ["lasso", "ridge"])
def test_a_constant_column_gets_exactly_zero(store, penalty):
    options = {"sample_weight": [0.1, 0.2, 0.3, 0.7], "penalty": penalty, "lambdas": [1, 0.1, 0]}
    coefs = shrink.fit_path(store(np.column_stack([X, np.full(4, 0.1)])), Y, **options).coefs
    assert not coefs[:, 2].any()
    assert_allclose(coefs[:, :2], shrink.fit_path(X, Y, **options).coefs)


def test_without_an_intercept_a_constant_column_is_ordinary():
    assert_allclose(
        shrink.fit(np.column_stack([X, np.ones(4)]), Y, 0.5, fit_intercept=False).coef, [1.5, 0.5, 2.5]
    )


@pytest.mark.parametrize("penalty", ["lasso", "ridge"])
@pytest.mark.parametrize("y", [[5.0] * 4, [0.0] * 4, [0.3, 0.1 + 0.2, 0.3, 0.3]])
def test_a_constant_target_gives_the_null_model(penalty, y):
    path = shrink.fit_path(X, y, penalty=penalty, **RAW)
    assert not path.coefs.any()
    assert not path.gaps.any()
    assert np.isfinite(path.lambdas).all()
    assert_allclose(path.intercepts, y[0])
    assert_allclose(shrink.fit(X, y, cv=2, penalty=penalty).predict(X), y)


def test_duplicate_columns():
    doubled = X[:, [0, 1, 0]]
    lasso = shrink.fit(doubled, Y, 0.5, **RAW).coef
    assert lasso[0] + lasso[2] == pytest.approx(1.5)
    assert ((lasso == 0) | (lasso > 1e-6)).all()
    assert_allclose(shrink.fit(doubled, Y, 0.5, l1_ratio=0.5, **RAW).coef[[0, 2]], 7 / 9)
    assert_allclose(shrink.fit(doubled, Y, 0, **RAW).coef, [1, 1, 1])


@pytest.mark.parametrize("store", STORAGES)
def test_sparse_and_weighted_equals_dense_and_repeated(store):
    dummies, rows = (X > 0).astype(float), [0, 0, 0, 1, 2, 3]
    weighted = shrink.fit(store(dummies), Y, 1, penalty="ridge", sample_weight=[3, 1, 1, 1], **RAW)
    repeated = shrink.fit(dummies[rows], Y[rows], 1, penalty="ridge", **RAW)
    assert_allclose([weighted.intercept, *weighted.coef], [repeated.intercept, *repeated.coef], atol=1e-10)


@pytest.mark.parametrize("store", STORAGES)
@pytest.mark.parametrize("penalty", ["lasso", "ridge"])
def test_float32_is_summed_in_float64(store, penalty):
    ones = (np.arange(20_000)[:, None] % [47, 53] == 0).astype(np.float32)
    single = shrink.fit(store(ones), ones.sum(axis=1), 1e-3, penalty=penalty, **RAW)
    double = shrink.fit(ones.astype(float), ones.sum(axis=1, dtype=float), 1e-3, penalty=penalty, **RAW)
    assert_allclose(single.coef, double.coef, atol=1e-5)


def test_a_coefficient_leaves_its_bound_when_the_penalty_outweighs_its_pull():
    # x1 stands in for x2 until x2 enters. On the way it reaches its bound, and then has to come back.
    rng = np.random.default_rng(0)
    first, second, noise = rng.normal(size=(3, 50))
    columns, y = np.column_stack([first + second + noise / 2, first, second]), first + second
    path = shrink.fit_path(columns, y, bounds=(None, [0.2, np.inf, np.inf]))
    assert path.coefs[:, 0].max() == 0.2
    assert_allclose(path.coefs[-1], shrink.fit(columns, y, path.lambdas[-1]).coef, atol=1e-8)
    for lam, coef in zip(path.lambdas, path.coefs, strict=True):
        if (free := shrink.fit(columns, y, lam).coef)[0] < 0.2:
            assert_allclose(coef, free, atol=1e-8)


@pytest.mark.parametrize("order", [[0, 1, 2, 3, 4], [4, 3, 2, 1, 0], [2, 0, 4, 1, 3]])
@pytest.mark.parametrize("sign", [1, -1])
def test_one_standard_error_goes_toward_the_simpler_model(order, sign):
    path = shrink.fit_path(X, Y, lambdas=np.array([8, 4, 2, 1, 0.5])[order])
    scores = sign * np.array([9, 5.4, 5, 5.1, 5.3])[order]
    selection = shrink.Selection("cv", path, "score", scores, np.full(5, 0.5), greater_is_better=sign < 0)
    assert (selection.lam_min, selection.lam_1se) == (2, 4)

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from reliability import regressions
from samples import FAMILIES, sample, weights_for
from scipy import sparse
from scipy.optimize import lsq_linear
from sklearn.linear_model import LogisticRegression

import shrinkpath as shrink


def least_squares(X, y, support, w=None):
    """The standardized solution of the smallest norm, in the data's units."""
    w = np.ones(len(y)) if w is None else w
    Z = X[:, support] - np.average(X[:, support], 0, w)
    sd, coef = np.sqrt(np.average(Z**2, 0, w)), np.zeros(X.shape[1])
    roots = np.sqrt(w)
    coef[support] = np.linalg.lstsq(Z / sd * roots[:, None], (y - np.average(y, 0, w)) * roots, 1e-10)[0] / sd
    return coef


@pytest.mark.parametrize("store", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize(("n", "p", "l1_ratio"), [(60, 6, 1), (30, 300, 1), (20, 120, 0.1)])
def test_least_squares_on_each_support(store, n, p, l1_ratio):
    (X, y), w = sample(n=n, p=p), weights_for(n)
    options = {"sample_weight": w, "l1_ratio": l1_ratio, "n_lambdas": 25}
    shrunk, relaxed = (shrink.fit_path(store(X), y, relax=relax, **options) for relax in (False, True))
    assert l1_ratio == 1 or shrunk.df.max() > n
    for selected, coef in zip(shrunk.coefs != 0, relaxed.coefs, strict=True):
        assert_allclose(coef, least_squares(X, y, selected, w), atol=1e-7)
    errors = np.average((relaxed.predict(X).T - y) ** 2, 1, w)
    assert_allclose(relaxed.deviances, errors, atol=1e-10)


@pytest.mark.parametrize("store", [np.asarray, sparse.csc_array])
@pytest.mark.parametrize("family", [family for family in FAMILIES if family != "multinomial"])
def test_every_family_is_unpenalized_on_its_support(family, store):
    X, y = sample(family, n=120)
    options = {"family": family, "sample_weight": weights_for(120), "offset": X[:, 5] / 10}
    path = shrink.fit_path(store(X), y, relax=True, n_lambdas=12, **options)
    for lam in (*path.lambdas[1:5], path.lambdas[2] * 0.9):
        selected = shrink.fit(X, y, lam, **options).coef != 0
        direct, fit = shrink.fit(X[:, selected], y, 0, **options), path.at(lam)
        assert_array_equal(fit.coef != 0, selected)
        assert_allclose(fit.coef[selected], direct.coef, atol=1e-5)
        assert_allclose(fit.intercept, direct.intercept, atol=1e-5)
        assert fit.deviance == pytest.approx(direct.deviance)
        assert fit.gap <= 1e-6


def test_multinomial_keeps_its_zeros_and_solves_the_score_equations():
    X, y = sample("multinomial", n=150)
    for lam in (0.1, 0.02, 0.001):
        shrunk, fit = (shrink.fit(X, y, lam, family="multinomial", relax=relax) for relax in (False, True))
        assert_array_equal(fit.coef != 0, shrunk.coef != 0)
        scores = (fit.predict(X) - np.eye(3)[y]).T @ X / 150
        assert np.abs(scores[fit.coef != 0]).max() < 1e-6


def test_separated_classes_get_a_weak_ridge():
    X, y = sample("binomial", n=30, p=200)
    path = shrink.fit_path(X, y, family="binomial", relax=True)
    fit, Z = path.at(path.lambdas[-1]), X / X.std(axis=0)
    direct = LogisticRegression(C=1, solver="newton-cg", tol=1e-10).fit(Z[:, fit.coef != 0], y)
    assert_allclose(fit.coef_std[fit.coef != 0], direct.coef_[0], atol=2e-3)
    assert path.gaps.max() <= 1e-6
    for i in range(5, len(path), 15):  # what came before on the path changes nothing
        alone = shrink.fit(X, y, path.lambdas[i], family="binomial", relax=True)
        assert_allclose(alone.coef, path.coefs[i], atol=5e-3)


@pytest.mark.parametrize("family", FAMILIES[1:])
def test_more_selected_columns_than_rows_stay_finite(family):
    X, y = sample(family, n=24, p=80)
    path = shrink.fit_path(X, y, family=family, l1_ratio=0.2, relax=True, n_lambdas=20)
    assert path.df.max() > 24
    assert np.isfinite(path.predict(X)).all()
    assert path.gaps.max() <= 1e-6


def test_one_class_that_is_separated_from_the_others_gets_the_ridge_too():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(200, 6))
    y = np.where(X[:, 0] + X[:, 1] > 2.6, 3, (X[:, 2:5] + rng.gumbel(size=(200, 3))).argmax(axis=1))
    path = shrink.fit_path(X, y, family="multinomial", relax=True)
    assert np.abs(path.coefs).max() < 10


def test_classes_that_are_separated_only_in_part():
    case = regressions.load("classes-separated-in-part")
    path = shrink.fit_path(case.X, case.y, relax=True, **case.options)
    assert path.gaps.max() <= path.options.tol
    assert np.isfinite(path.values).all()


def test_several_targets_that_select_more_columns_than_there_are_rows():
    X, Y = sample(n=15, p=200)[0], np.random.default_rng(0).normal(size=(15, 4))
    coef = shrink.fit(X, Y, 0.02, relax=True).coef
    assert coef.any(axis=0).sum() > 15
    assert_allclose(coef, [least_squares(X, y, coef.any(axis=0)) for y in Y.T], atol=1e-8)


def test_bounds_hold():
    X, y = sample()
    fit = shrink.fit(X, y, 0.01, bounds=(-0.2, 0.3), relax=True)
    Z = (X - X.mean(axis=0))[:, fit.coef != 0]
    assert_allclose(fit.coef[fit.coef != 0], lsq_linear(Z, y - y.mean(), (-0.2, 0.3), "bvls").x, atol=1e-8)


def test_nearly_dependent_columns_keep_their_digits():
    X, y = sample()
    X[:, 1] = X[:, 0] + 1e-5 * X[:, 1]
    fit = shrink.fit(X, y, 0.01, l1_ratio=0.1, relax=True)
    assert fit.coef[:2].all()
    assert_allclose(fit.coef, least_squares(X, y, fit.coef != 0), rtol=1e-7)


@pytest.mark.parametrize("family", ["gaussian", "binomial"])
def test_all_levels_of_a_column_share_the_smallest_norm(family):
    X, y = sample(family, n=150)
    frame = pd.DataFrame({"x": X[:, 1], "kind": np.digitize(X[:, 0], [0, 1]).astype(str)})
    fit = shrink.fit(frame, y, 1e-3, family=family, l1_ratio=0.01, relax=True)
    assert fit.coef.all()
    assert_allclose(fit.coef, shrink.fit(frame, y, 0, family=family).coef, atol=1e-5)

"""What adaptive and relax must both do."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from samples import FAMILIES, sample
from sklearn.model_selection import KFold

import shrinkpath as shrink

WAYS = [{"adaptive": True}, {"relax": True}, {"adaptive": True, "relax": True}]
each_way = pytest.mark.parametrize("way", WAYS, ids="+".join)


@each_way
@pytest.mark.parametrize("p", [6, 150])
def test_each_fold_starts_from_its_own_rows(way, p):
    X, y = sample(p=p)
    X[::7, 0] = np.nan if p > 6 else 1
    options = {"missing": "impute" if p > 6 else "error", **way}
    cv = shrink.cross_validate(X, y, cv=KFold(3), n_lambdas=15, **options)
    for scores, (train, test) in zip(cv.fold_scores, KFold(3).split(X), strict=True):
        predictions = shrink.fit_path(X[train], y[train], lambdas=cv.lambdas, **options).predict(X[test])
        assert_allclose(scores, ((predictions.T - y[test]) ** 2).mean(axis=1), rtol=1e-5)


@each_way
def test_no_skill_on_noise(way):
    ratios = []
    for seed in range(6):
        rng = np.random.default_rng(seed)
        cv = shrink.cross_validate(
            rng.normal(size=(50, 1000)), rng.normal(size=50), cv=5, n_lambdas=30, **way
        )
        ratios.append([cv.mean.min() / cv.null_score, cv.mean[-1] / cv.null_score])
    best, last = np.mean(ratios, axis=0)
    assert best > 0.9
    assert last > 1.1


@each_way
@pytest.mark.parametrize("family", ["gaussian", "binomial"])
def test_less_bias_and_fewer_false_features_on_a_sparse_truth(way, family):
    truth, figures = np.append(np.ones(4), np.zeros(296)), []
    for seed in range(3):
        rng = np.random.default_rng(seed)
        X = rng.normal(size=(200, 300))
        y = X @ truth + rng.normal(size=200) if family == "gaussian" else X @ truth > rng.logistic(size=200)
        fits = [shrink.fit(X, y, family=family, cv=4, n_lambdas=25, **own) for own in ({}, way)]
        figures.append([[1 - fit.coef[:4].mean(), np.count_nonzero(fit.coef[4:])] for fit in fits])
    plain, ours = np.abs(np.mean(figures, axis=0))
    assert ours[0] < 0.6 * plain[0]
    assert ours[1] < 0.5 * plain[1]


@each_way
@pytest.mark.parametrize("family", FAMILIES)
def test_units_change_no_prediction_and_files_keep_the_model(way, family, tmp_path):
    X, y = sample(family, n=90)
    units = 10.0 ** np.arange(-6, 6, 2)
    fit, other = (shrink.fit(Z, y, family=family, cv=3, n_lambdas=10, **way) for Z in (X, X * units))
    assert_allclose(other.predict(X * units), fit.predict(X), rtol=1e-3, atol=1e-4)
    fit.save(tmp_path / "model.json")
    loaded = shrink.load(tmp_path / "model.json")
    assert_array_equal(loaded.predict(X), fit.predict(X))
    assert str(loaded.summary()) == str(fit.summary())
    assert all(getattr(loaded.path.options, name) for name in way)


@each_way
def test_the_units_of_y_and_the_order_of_lambdas_do_not_matter(way):
    X, y = sample()
    lambdas = np.array([0.01, 0.5, 0, 0.1, 9])
    path = shrink.fit_path(X, 1e6 * y, lambdas=1e6 * lambdas, **way)
    assert_allclose(path.coefs / 1e6, [shrink.fit(X, y, lam, **way).coef for lam in lambdas], atol=1e-8)


@each_way
def test_the_grid_grows_until_it_reaches_the_noise(way):
    X = np.random.default_rng(0).normal(size=(60, 100))
    fit = shrink.fit(X, X[:, :3] @ [1, 1e-2, 1e-4] + 1e-7 * X[:, 50] ** 2, cv=3, n_lambdas=20, **way)
    assert len(fit.path) > 20
    assert fit.coef[2] == pytest.approx(1e-4, rel=0.2)


@each_way
def test_nothing_to_fit(way):
    X, y = sample()
    assert not shrink.fit(X, np.ones(60), **way).coef.any()
    assert not shrink.fit(X * 0, y, **way).coef.any()
    assert shrink.fit(X, y > 2, 50, family="binomial", **way).predict(X) == pytest.approx(np.mean(y > 2))


@each_way
def test_rules_that_would_flatter_are_refused(way):
    X, y = sample()
    for rule in ("loo", "gcv", "aic", "bic", "elbow", shrink.MaxPenalty(1)):
        with pytest.raises(ValueError, match=r"=True\. Use a number, 'cv', '1se'"):
            shrink.fit(X, y, rule, **way)
    with pytest.raises(ValueError, match="ridge keeps every feature"):
        shrink.fit(X, y, penalty="ridge", **way)


@each_way
def test_a_limit_on_features(way):
    X, y = sample()
    fit = shrink.fit(X, y, shrink.MaxFeatures(2), **way)
    assert np.count_nonzero(fit.coef) == 2
    assert_allclose(fit.coef, shrink.fit(X, y, fit.lam * (1 + 1e-9), **way).coef, atol=1e-6)
    assert np.count_nonzero(shrink.fit(X, y, fit.lam * 0.999, **way).coef) == 3

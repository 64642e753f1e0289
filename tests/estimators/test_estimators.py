import gc
import inspect
import pickle
import weakref

import numpy as np
import pandas as pd
import polars as pl
import pytest
import sklearn
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import (
    LogisticRegression,
    MultiTaskElasticNet,
    MultiTaskLasso,
    PoissonRegressor,
    RidgeCV,
)
from sklearn.model_selection import GridSearchCV, GroupKFold, KFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import shrinkpath as shrink
from shrinkpath import GLM, Basis, Cox, ElasticNet, Lasso, Logistic, Ridge
from shrinkpath.api.arguments import OPTION_NAMES

rng = np.random.default_rng(0)
X = rng.normal(size=(90, 4))
y = X @ [1, -1, 0, 0] + rng.normal(size=90)
counts, labels = rng.poisson(np.exp(y / 2)), np.array(["lo", "mid", "hi"])[np.digitize(y, [-1, 1])]
lives = np.column_stack([np.exp(-y), rng.random(90) < 0.8])
weights, groups = rng.uniform(0.5, 2, 90), np.arange(90) // 3

CASES = [
    (Ridge(), y, {"lam": "loo", "penalty": "ridge"}),
    (Ridge(cv=3), y, {"cv": 3, "penalty": "ridge"}),
    (Lasso("1se", cv=3), y, {"lam": "1se", "cv": 3}),
    (ElasticNet(0.1), y, {"lam": 0.1, "penalty": "enet"}),
    (Logistic(cv=3), y > 0, {"family": "binomial", "cv": 3}),
    (Logistic(0.01, penalty="ridge"), labels, {"lam": 0.01, "family": "multinomial", "penalty": "ridge"}),
    (GLM(family=shrink.Tweedie(), cv=3), counts, {"family": shrink.Tweedie(), "cv": 3}),
    (Cox(cv=3), lives, {"family": "cox", "cv": 3}),
    (Lasso(cv=3, adaptive=True, relax=True), y, {"cv": 3, "adaptive": True, "relax": True}),
    (Lasso(0.2, penalty="mcp", concavity=5), y, {"lam": 0.2, "penalty": "mcp", "concavity": 5}),
    (Cox(0.1, penalty="scad"), lives, {"lam": 0.1, "family": "cox", "penalty": "scad"}),
    (Lasso(0.1, feature_groups=[0, 1, 0, 2]), y, {"lam": 0.1, "feature_groups": [0, 1, 0, 2]}),
]
each_case = pytest.mark.parametrize(
    ("estimator", "target", "options"), CASES, ids=[repr(case[0]) for case in CASES]
)


@each_case
def test_an_estimator_is_its_fit_whatever_holds_x(estimator, target, options):
    expected = shrink.fit(X, target, sample_weight=weights, **options)
    for given in (X, sparse.csr_array(X), pd.DataFrame(X), pl.DataFrame(X)):
        model = pickle.loads(pickle.dumps(clone(estimator).fit(given, target, sample_weight=weights)))
        assert model.lam_ == pytest.approx(expected.lam)
        assert_allclose(model.coef_.squeeze(), expected.coef, atol=1e-4)
        assert model.predict(given).shape == (90,)


@each_case
def test_no_training_rows_are_held(estimator, target, options):
    rows, own_target = X.copy(), target.copy()
    model, handles = clone(estimator).fit(rows, own_target), [weakref.ref(rows), weakref.ref(own_target)]
    del rows, own_target
    gc.collect()
    assert [handle() is None for handle in handles] == [True, True]
    assert "lambda" in str(model.fit_.summary()).lower()


@each_case
def test_grid_search_over_a_pipeline(estimator, target, options):
    pipeline = make_pipeline(StandardScaler(), estimator)
    name = f"{pipeline.steps[1][0]}__lam"
    assert GridSearchCV(pipeline, {name: [100.0, 0.01]}, cv=3).fit(X, target).best_params_[name] == 0.01


def test_every_option_of_fit_reaches_an_estimator():
    taken = {*GLM().get_params(), *Cox().get_params(), *inspect.signature(Cox.fit).parameters}
    # scikit-learn has its own `positive` and sorted classes, an offset serves for the exposure, and
    # `reference` is an argument of `fit_.coefficients`.
    assert taken >= OPTION_NAMES - {"positive", "exposure", "reference"}


def test_against_scikit_learn():
    same = {"penalty": "ridge", "standardize": False, "tol": 1e-12}
    for target in (y > 0, labels):
        ours = Logistic(1 / 90, **same).fit(X, target)
        theirs = LogisticRegression(solver="newton-cg", tol=1e-10).fit(X, target)
        assert_array_equal(ours.classes_, theirs.classes_)
        assert_allclose(ours.coef_, theirs.coef_, atol=1e-5, strict=True)
        assert_allclose(ours.predict_proba(X), theirs.predict_proba(X), atol=1e-5)
    ours, theirs = GLM(0.1, family="poisson", **same), PoissonRegressor(alpha=0.1, tol=1e-10)
    assert ours.fit(X, counts).score(X, counts) == pytest.approx(theirs.fit(X, counts).score(X, counts))
    grid = np.geomspace(100, 0.01, 30)
    ours = Ridge(lambdas=grid, objective="sum", standardize=False).fit(X, y)
    assert ours.lam_ == RidgeCV(grid).fit(X, y).alpha_


def test_several_targets_share_their_features():
    Y = np.column_stack([y, X[:, 0] + counts])
    for ours, theirs in ((Lasso, MultiTaskLasso), (ElasticNet, MultiTaskElasticNet)):
        model, peer = ours(0.3, standardize=False, tol=1e-12).fit(X, Y), theirs(0.3, tol=1e-12).fit(X, Y)
        assert_allclose(model.coef_, peer.coef_, atol=1e-6, strict=True)
        assert model.score(X, Y) == pytest.approx(peer.score(X, Y))


@pytest.mark.parametrize("K", [3, 20])
def test_a_lambda_for_each_target(K, tmp_path):
    own = np.random.default_rng(K)
    Y = X @ own.normal(size=(4, K)) + own.normal(size=(90, K)) * np.geomspace(0.3, 10, K)
    grid = np.geomspace(1e3, 0.01, 20)
    options = {"lambdas": grid, "objective": "sum", "standardize": False, "per_target": True}
    ours, theirs = Ridge(**options).fit(X, Y), RidgeCV(grid, alpha_per_target=True).fit(X, Y)
    assert len(set(ours.lam_)) > 2
    assert_allclose(ours.lam_, theirs.alpha_)
    assert_allclose(ours.predict(X), theirs.predict(X))

    fit = shrink.fit(X, Y, "loo", penalty="ridge", **options)
    fit.save(tmp_path / "model.json")
    loaded = shrink.load(tmp_path / "model.json")
    assert_array_equal(loaded.lam, ours.lam_)
    assert_array_equal(loaded.predict(X), fit.predict(X))
    assert f"{-theirs.best_score_.sum():.4g}" in str(loaded.summary())
    assert " to " in repr(loaded)
    fit.report(tmp_path / "report.html")
    assert "Each target has its own lambda" in (tmp_path / "report.html").read_text()
    assert shrink.assess(X, Y, "loo", penalty="ridge", cv=3, **options).lams.shape == (3, K)
    with pytest.raises(ValueError, match="per_target=True needs"):
        shrink.fit(X, Y, per_target=True)


def test_cox_scores_by_concordance():
    model = Cox(0.01).fit(X, lives)
    risk, (time, event) = model.predict(X), lives.T
    comparable = (time[:, None] < time) & (event[:, None] == 1)
    assert model.score(X, lives) == pytest.approx((risk[:, None] > risk)[comparable].mean())


def test_metadata_routing():
    expected = Lasso(cv=GroupKFold(3)).fit(X, y, weights, X[:, 0], groups).predict(X, X[:, 0])
    with sklearn.config_context(enable_metadata_routing=True):
        model = Lasso(cv=GroupKFold(3)).set_fit_request(sample_weight=True, offset=True, groups=True)
        model.set_predict_request(offset=True).set_score_request(sample_weight=True, offset=True)
        per_row = {"sample_weight": weights, "offset": X[:, 0], "groups": groups}
        pipeline = make_pipeline("passthrough", model).fit(X, y, **per_row)
        assert_allclose(pipeline.predict(X, offset=X[:, 0]), expected)
        assert cross_val_score(model, X, y, cv=KFold(3), params=per_row).min() > 0.2


def test_frames_with_text_and_named_columns():
    frame = pd.DataFrame({"a": X[:, 0], "kind": labels, "time": lives[:, 0], "event": lives[:, 1]})
    model = Cox(0.01).fit(frame, ["time", "event"], strata="kind")
    assert (model.feature_names_in_.tolist(), model.n_features_in_) == (["a"], 1)
    assert model.survival(frame, [1, 2]).shape == (90, 2)
    assert model.score(frame, ["time", "event"]) > 0.5
    frame.loc[0, "kind"] = None
    model = Logistic(0.01).fit(frame, "kind")
    assert model.classes_.tolist() == ["hi", "lo", "mid"]
    assert model.score(frame[1:], "kind") == np.mean(model.predict(frame[1:]) == labels[1:])
    model = Lasso(0.01).fit(frame[["a", "kind"]], y)
    assert_array_equal(model.predict(frame[["kind", "a"]]), model.predict(frame))


def test_the_degree_of_a_basis_can_be_searched():
    x = X[:, :1]
    search = GridSearchCV(Ridge(1e-9, basis=Basis("legendre", 1)), {"basis__degree": [1, 3]}).fit(
        x, x[:, 0] ** 3
    )
    assert search.best_params_ == {"basis__degree": 3}
    assert_allclose(search.predict([[0.5]]), 0.125, atol=1e-5)


def test_mistakes():
    with pytest.raises(ValueError, match=r"shrinkpath\.Logistic"):
        GLM(family="binomial").fit(X, y > 0)
    model = Lasso(0.1).fit(X, y)
    with pytest.raises(ValueError, match="89 rows"):
        model.fit(X, y[1:])
    with pytest.raises(NotFittedError):
        model.predict(X)
    with pytest.raises(ValueError, match="another order"):
        model.fit(pd.DataFrame(X), pd.Series(y).sort_values())

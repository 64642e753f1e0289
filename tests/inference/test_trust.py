"""stability and assess."""

import gc
import pickle
import weakref

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose, assert_array_equal
from samples import FAMILIES, public, sample, weights_for
from scipy import sparse
from sklearn.linear_model import Lasso, LassoCV
from sklearn.model_selection import KFold

import shrinkpath as shrink
from shrinkpath.selection.folds import make_folds


def test_frequencies_against_scikit_learn():
    X, y = sample(p=20)
    result = shrink.stability(X, y, lambdas=[0.2], standardize=False, n_samples=10)
    pairs = make_folds(shrink.RandomSplits(5, 0.5), 60, None, None, 0)
    halves = [*pairs.tests, *map(pairs.train, range(5))]
    selected = np.array([Lasso(0.2, tol=1e-12).fit(X[half], y[half]).coef_ != 0 for half in halves])
    assert {len(half) for half in halves} == {30}
    assert_allclose(result.frequencies, selected.mean(axis=0))
    assert result.bound == pytest.approx(selected.sum(axis=1).mean() ** 2 / (0.5 * 20))


def test_the_bound_holds():
    false, found, bounds = [], [], []
    for seed in range(12):
        rng = np.random.default_rng(seed)
        X = rng.normal(size=(100, 200)) + rng.normal(size=(100, 1)) / 2
        result = shrink.stability(X, X[:, :3].sum(axis=1) + rng.normal(size=100), n_samples=20, threshold=0.6)
        false.append(result.support[3:].sum()), found.append(result.support[:3].sum())
        bounds.append(result.bound)
    assert np.mean(false) <= min(bounds)
    assert max(bounds) <= 1
    assert np.mean(found) > 2.9


@pytest.mark.parametrize("family", FAMILIES)
def test_every_family(family):
    X, y = sample(family, n=600, p=20)
    options = {"family": family, "sample_weight": weights_for(600), "n_lambdas": 20}
    result = shrink.stability(sparse.csr_array(X), y, n_samples=6, **options)
    assert "x0" in result.selected
    assert set(result.selected) <= {"x0", "x1", "x2"}
    verdict = shrink.assess(sparse.csr_array(X), y, cv=3, **options)
    assert verdict.gain > 0
    assert np.isfinite(verdict.predictions).all()


def test_halves_keep_groups_whole_and_share_rare_classes():
    X, y = sample(n=20, p=30)
    twins = shrink.stability(X.repeat(3, axis=0), y.repeat(3), groups=np.arange(60) // 3, max_features=3)
    assert_array_equal(twins.frequencies, shrink.stability(X, y, max_features=3).frequencies)
    assert shrink.stability(X, np.arange(20) < 2, family="binomial", n_samples=20).n_samples == 20
    with pytest.raises(ValueError, match=r"half-sample 0: y has one class"):
        shrink.stability(X, np.arange(20) < 1, family="binomial")


def test_only_candidates_count():
    X, y = sample(p=10)
    X[:, 9] = 1
    result = shrink.stability(X, y, penalty_factor=[1] * 7 + [0, np.inf, 1], n_samples=10)
    assert result.n_candidates == 7
    assert result.frequencies[7:].tolist() == [1, 0, 0]
    assert "x7" not in result.selected


def test_the_two_levels_of_a_column_do_not_split_their_selections():
    X, y = sample(n=200)
    frame = pd.DataFrame(X).assign(kind=np.where(np.arange(200) % 2, "u", "v"))
    result = shrink.stability(frame, y + 4 * (np.arange(200) % 2), n_samples=20)
    assert set(result.selected) == {"0", "1", "2", "kind=u", "kind=v"}
    assert result.n_candidates == 7


def test_names_stay_text():
    X, y = sample(n=200)
    frame = pd.DataFrame({"<b>$a$\x1b": X[:, 0], "kind": np.where(X[:, 4] > 0, "u", "v"), "y": y})
    frame.iloc[3, 0] = np.nan
    result = shrink.stability(frame, "y", missing="impute", n_samples=10)
    assert result.selected == ["<b>$a$\x1b"]
    assert "\x1b" not in repr(result)
    assert "<b>" not in result._repr_html_()
    assert result.plot(Figure().subplots()).get_yticklabels()[0].get_text() == r"<b>\$a\$ "


def test_assess_against_scikit_learn():
    X, y = sample(n=80)
    grid, predictions, inner, null = np.geomspace(1, 0.01, 12), np.empty(80), [], np.empty(80)
    for train, test in KFold(4).split(X):
        model = LassoCV(alphas=grid, cv=KFold(3), tol=1e-12).fit(X[train], y[train])
        predictions[test], null[test] = model.predict(X[test]), y[train].mean()
        inner.append(model.mse_path_.mean(axis=1).min())
    result = shrink.assess(X, y, cv=KFold(3), outer_cv=KFold(4), lambdas=grid, standardize=False)
    errors = ((predictions - y) ** 2).reshape(4, 20).mean(axis=1)
    assert_allclose(result.predictions, predictions, atol=1e-7)
    assert_allclose(
        [result.score, result.se, result.inner_score, result.null_score],
        [errors.mean(), errors.std(ddof=1) / 2, np.mean(inner), np.mean((null - y) ** 2)],
    )


@pytest.mark.parametrize("lam", [0.1, "1se", "loo", "bic", shrink.MaxFeatures(2)], ids=str)
def test_assess_repeats_fit_under_any_rule(lam):
    X, y = sample()
    result = shrink.assess(X, y, lam, cv=3, outer_cv=np.arange(60) >= 40)
    assert_allclose(result.predictions[40:], shrink.fit(X[:40], y[:40], lam, cv=3).predict(X[40:]))
    assert np.isnan(result.predictions[:40]).all()
    assert result.se > 0
    assert result.gain_se > 0
    assert (result.inner_score is None) == (lam not in ("1se", "loo"))


def test_no_skill_on_golub_with_shuffled_labels(data):
    X, y = public(data, "golub")
    options = {"family": "binomial", "scoring": "auc", "cv": 4, "n_lambdas": 15}
    results = [shrink.assess(X, np.random.default_rng(seed).permutation(y), **options) for seed in range(5)]
    outer, inner = np.mean([[result.score, result.inner_score] for result in results], axis=0)
    assert abs(outer - 0.5) < 0.07
    assert inner > max(outer, 0.55)  # the truth is 0.5
    assert shrink.assess(X, y, **options).score > 0.9


def test_groups_and_time_do_not_leak():
    rng = np.random.default_rng(0)
    X, y, groups = (
        rng.normal(size=(30, 60)).repeat(3, axis=0),
        rng.normal(size=30).repeat(3),
        np.arange(90) // 3,
    )
    assert "better than the null" in repr(shrink.assess(X, y, cv=5, n_lambdas=20))
    result = shrink.assess(X, y, cv=5, n_lambdas=20, groups=groups)
    assert result.gain <= 2 * result.gain_se
    assert result.inner_score > 0.6 * result.null_score
    before = shrink.assess(X, y, cv="forward", n_lambdas=20).predictions
    after = shrink.assess(X, y + 9 * (groups >= 25), cv="forward", n_lambdas=20).predictions
    assert_allclose(before, after)


def test_predictions_line_up_with_the_rows_as_given():
    X, y = sample()
    frame = pd.DataFrame(X).assign(y=np.where(np.arange(60) == 5, np.nan, y), w=np.arange(60) != 9)
    result, kept = shrink.assess(frame, "y", sample_weight="w", cv=3), np.delete(np.arange(60), [5, 9])
    assert np.isnan(result.predictions[[5, 9]]).all()
    assert_allclose(result.predictions[kept], shrink.assess(X[kept], y[kept], cv=3).predictions)


@pytest.mark.parametrize(
    ("call", "options"), [(shrink.stability, {"n_samples": 4}), (shrink.assess, {"cv": 2})]
)
def test_threads_change_nothing_and_no_rows_are_held(call, options, capsys):
    X, y = sample(n=100, p=1100)
    result, handle = call(X, y, n_jobs=2, progress=True, **options), weakref.ref(X)
    assert "100%" in capsys.readouterr().err
    assert repr(pickle.loads(pickle.dumps(result))) == repr(call(X, y, n_jobs=1, **options))
    del X
    gc.collect()
    assert handle() is None


@pytest.mark.parametrize(
    ("call", "options", "message"),
    [
        (shrink.stability, {"threshold": 0.5}, "above 0.5"),
        (shrink.stability, {"n_samples": 7}, "even"),
        (shrink.stability, {"penalty": "ridge"}, "ridge keeps"),
        (shrink.stability, {"groups": np.zeros(60)}, "2 groups"),
        (shrink.stability, {"treshold": 0.6}, "Did you mean 'threshold'"),
        (shrink.assess, {"cv": list(KFold(3).split(range(60)))}, "outer_cv"),
        (shrink.assess, {"cv": 50, "outer_cv": 2}, "outer fold 0: cv=50"),
    ],
)
def test_mistakes(call, options, message):
    with pytest.raises(ValueError, match=message):
        call(*sample(), **options)

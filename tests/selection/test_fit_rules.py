import pickle

import numpy as np
import pytest
from scipy import sparse
from selection.examples import FAMILIES, sample

import shrinkpath as shrink
from shrinkpath import MaxFeatures, MaxPenalty, MaxResidual

FOR_ALL = ["loo", "aic", "bic", MaxPenalty(0.5), MaxFeatures(2)]


@pytest.mark.parametrize("rule", FOR_ALL, ids=str)
@pytest.mark.parametrize("family", FAMILIES)
def test_storage_order_and_imputation_change_nothing(family, rule):
    X, y = sample(family, 50)
    holes, lambdas = X.copy(), np.geomspace(1, 0.005, 8)
    holes[3, 1], X[3, 1] = np.nan, np.delete(X[:, 1], 3).mean()
    options, order = {"family": family, "l1_ratio": 0.7, "tol": 1e-10}, [3, 7, 0, 5, 1, 6, 2, 4]
    plain = shrink.fit(X, y, rule, lambdas=lambdas, **options)
    other = shrink.fit(sparse.csr_array(holes), y, rule, lambdas=lambdas[order], missing="impute", **options)
    assert other.lam == other.selection.lam == pytest.approx(plain.lam, rel=1e-7)
    np.testing.assert_array_equal(other.selection.lambdas, lambdas[order])
    np.testing.assert_allclose(other.selection.mean, plain.selection.mean[order], rtol=1e-4)
    np.testing.assert_allclose(other.predict(holes), plain.predict(X), rtol=1e-4)
    assert repr(pickle.loads(pickle.dumps(other)).selection) == repr(other.selection)


@pytest.mark.parametrize("rule", [*FOR_ALL, "gcv", MaxResidual(1.0)], ids=str)
@pytest.mark.parametrize("l1_ratio", [1, 1e-3, 0])
def test_a_constant_target(rule, l1_ratio):
    X, _ = sample()
    l1_ratio = l1_ratio or isinstance(rule, MaxFeatures) * 0.5
    fit = shrink.fit(X, np.full(30, 5.0), rule, l1_ratio=l1_ratio)
    assert fit.intercept == pytest.approx(5)
    assert not fit.coef.any()


@pytest.mark.parametrize("rule", ["cv", "1se", "loo", "gcv", "aic", "bic"])
def test_a_list_of_l1_ratios(rule):
    X, y = sample(n=40, p=15)
    ratios = [0, 1, 0.5]
    fit, alone = shrink.fit(X, y, rule, l1_ratio=ratios), [shrink.fit(X, y, rule, l1_ratio=a) for a in ratios]
    for candidate, own in zip(fit.selection.candidates, alone, strict=True):
        np.testing.assert_allclose(candidate.mean, own.selection.mean, rtol=1e-9)
    best = min(alone, key=lambda one: one.selection.mean.min())
    assert [fit.l1_ratio, fit.lam, fit.selection.lam] == pytest.approx([best.l1_ratio, best.lam, best.lam])


def test_candidates_share_folds_that_can_be_drawn_only_once():
    X, y = sample("binomial", 60)
    pairs = ((np.arange(60) % 3 != k, np.arange(60) % 3 == k) for k in range(3))
    cv = shrink.cross_validate(X, y, family="binomial", cv=pairs, scoring="auc", l1_ratio=np.array([1, 0.0]))
    assert cv.mean.max() == max(candidate.mean.max() for candidate in cv.candidates)


@pytest.mark.parametrize("lam", [0.1, "aic", MaxPenalty(1)], ids=str)
def test_one_call_serves_rules_with_and_without_folds(lam):
    X, y = sample()
    np.testing.assert_array_equal(
        shrink.fit(X, y, lam, cv=5, random_state=3).coef, shrink.fit(X, y, lam).coef
    )


def held_out_error(X, y, train, test):
    return np.mean((shrink.fit(X[train], y[train], 0.1).predict(X[test]) - y[test]) ** 2)


def test_a_validation_set():
    (X, y), mask = sample(n=60), np.arange(60) % 4 == 0
    cv = shrink.cross_validate(X, y, cv=mask, lambdas=[0.1])
    assert cv.mean[0] == pytest.approx(held_out_error(X, y, ~mask, mask))
    cv = shrink.cross_validate(X, y, cv=0.25, lambdas=[0.1])
    drawn = ~np.isnan(cv.predictions)
    assert drawn.sum() == 15
    assert cv.mean[0] == pytest.approx(held_out_error(X, y, ~drawn, drawn))


def test_repeated_splits_differ():
    cv = shrink.cross_validate(*sample(n=60), cv=shrink.RandomSplits(repeats=7, share=0.3), lambdas=[0.1])
    assert len(np.unique(cv.fold_scores)) == 7
    assert cv.mean[0] == pytest.approx(cv.fold_scores.mean())


def test_forward_validates_on_later_rows_only():
    X, y = sample(n=60)
    expected = [held_out_error(X, y, slice(start), slice(start, start + 10)) for start in range(10, 60, 10)]
    assert shrink.cross_validate(X, y, cv="forward", lambdas=[0.1]).fold_scores[:, 0] == pytest.approx(
        expected
    )
    times = np.random.default_rng(0).permutation(60)
    shuffled = shrink.cross_validate(X[times], y[times], cv="forward", groups=times, lambdas=[0.1])
    assert shuffled.fold_scores[:, 0] == pytest.approx(expected)


@pytest.mark.parametrize(
    ("lam", "options", "message"),
    [
        ("loo", {"groups": np.arange(30) // 2}, "no use of groups.*'cv' or '1se'"),
        ("gcv", {"scoring": "mae"}, "no use of scoring.*'loo'"),
        (0.1, {"l1_ratio": [0.5, 1]}, "list of l1_ratio"),
        (MaxPenalty(1), {"l1_ratio": [0.5, 1]}, "list of l1_ratio"),
        ("cv", {"l1_ratio": []}, "empty list"),
        ("cv", {"l1_ratio": [0.5, 2]}, "l1_ratio must be"),
        ("cv", {"l1_ratio": [1, 0.5], "penalty": "lasso"}, "only one of them"),
        (
            "gcv",
            {"family": "poisson"},
            "the poisson.*'loo', 'aic', 'bic', MaxPenalty, MaxFeatures",
        ),
        ("elbow", {"family": "poisson"}, "not apply to the poisson"),
        (MaxResidual(1), {"family": "poisson"}, "not apply to the poisson"),
        (MaxFeatures(2), {"penalty": "ridge"}, "not apply to ridge"),
        ("AIC", {}, "Did you mean 'aic'"),
        ([0.1, 1], {}, "lambdas="),
    ],
)
def test_what_would_be_ignored_is_refused(lam, options, message):
    with pytest.raises(ValueError, match=message):
        shrink.fit(*sample("poisson"), lam, **options)

"""The comparison with the null model, and scores that it does not have."""

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import KFold

import shrinkpath as shrink


def pearson(y, predictions):
    with np.errstate(invalid="ignore"):
        return np.corrcoef(y, predictions)[0, 1]


def line(seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(100, 5))
    return X, 2 * X[:, 0] + rng.normal(size=100)


def test_the_gain_is_paired_by_fold():
    X, y = line(0)
    selection = shrink.cross_validate(X, y, cv=KFold(5))
    null = [np.mean((y[test] - y[train].mean()) ** 2) for train, test in KFold(5).split(X)]
    gains = null - selection.fold_scores[:, selection.index]
    assert selection.gain_se == pytest.approx(gains.std(ddof=1) / np.sqrt(5))


@pytest.mark.parametrize("penalty", ["ridge", "lasso"])
def test_the_gain_is_paired_by_row(penalty):
    X, y = line(0)
    selection = shrink.fit(X, y, "loo", penalty=penalty).selection
    gains = (y - (y.sum() - y) / 99) ** 2 - (y - selection.predictions) ** 2
    assert selection.gain_se == pytest.approx(gains.std(ddof=1) / 10)


@pytest.mark.parametrize("rule", ["cv", "1se", "loo", "aic", "bic"])
def test_a_small_effect_in_many_rows_is_signal(rule):
    rng = np.random.default_rng(0)
    x = rng.integers(0, 10, 50000)
    y = rng.poisson(np.exp(-2.5 - 0.07 * x))
    assert shrink.fit(x, y, rule, family="poisson", n_lambdas=10).selection.has_signal is True


@pytest.mark.parametrize("rule", ["cv", "loo", "gcv", "aic", "bic"])
def test_noise_is_no_signal(rule):
    tables = np.random.default_rng(0).normal(size=(40, 100, 11))
    assert sum(shrink.fit(table[:, 1:], table[:, 0], rule).selection.has_signal for table in tables) <= 2


@pytest.mark.parametrize("rule", ["cv", "loo"])
def test_held_out_risks_do_not_depend_on_the_origin(rule):
    X, y = line(0)
    y = np.column_stack([np.exp(y), np.ones(100)])
    near, far = (shrink.fit(X + shift, y, rule, family="cox", lambdas=[0.1]) for shift in (0, 2000))
    np.testing.assert_allclose(far.selection.predictions, near.selection.predictions, rtol=1e-4)


def test_a_correlation_drops_no_fold():
    options = {"penalty": "ridge", "standardize": False, "lambdas": [10, 1, 0.1], "scoring": pearson}
    selection = shrink.cross_validate(*line(21), cv=KFold(4), **options)
    assert selection.mean == pytest.approx([0.8766, 0.8750, 0.8705], abs=5e-5)
    assert selection.null_score is selection.gain_se is selection.has_signal is None


@pytest.mark.parametrize("rule", ["cv", "1se", "loo"])
def test_a_lambda_without_a_score_is_not_admitted(rule):
    fit = shrink.fit(*line(21), rule, lambdas=[100, 1, 0.1], scoring=pearson)
    assert fit.selection.mean[0] < 1e-12  # -inf, or rounding if a constant is not its own mean
    assert fit.selection.mean[1:].min() > 0.8
    assert fit.lam < 100


def test_leave_one_out_does_not_reverse_the_null_model_for_a_ranking():
    X, y = line(0)
    selection = shrink.fit(
        X, y > 0, "loo", family="binomial", scoring=lambda y, p: roc_auc_score(y, p)
    ).selection
    assert selection.null_score == 0.5


def test_tied_rankings_do_not_shrink_a_single_feature():
    X, y = line(0)
    fit, plain = (shrink.fit(X[:, 0], y > 0, lam, family="binomial", scoring="auc") for lam in ("cv", 0))
    assert fit.coef == pytest.approx(plain.coef, rel=0.05)


def test_assess_drops_no_fold():
    X, y = line(21)
    result = shrink.assess(X, y, 0.1, cv=4, scoring=pearson)
    assert result.score == pytest.approx(result.fold_scores.mean())
    top = shrink.fit_path(X, y).lambdas[0]  # here some folds have a feature, and some have none
    with pytest.raises(ValueError, match="predicts a constant"):
        shrink.assess(X, y, top, cv=4, scoring=pearson)

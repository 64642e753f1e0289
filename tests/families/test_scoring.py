"""Each score against scikit-learn's, on the predictions of refits."""

from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_allclose
from samples import TWEEDIE, sample, weights_for
from sklearn import metrics

import shrinkpath as shrink

N = 120
FOLDS = [(np.flatnonzero(np.arange(N) % 3 != k), np.arange(k, N, 3)) for k in range(3)]
LAMBDAS = [5, 0.1, 0.01]  # the first gives the null model, whose predictions all tie


def twice_log_loss(y, chances, sample_weight):
    return 2 * metrics.log_loss(y, chances, sample_weight=sample_weight)


def error_rate(y, chances, sample_weight):
    labels = chances > 0.5 if chances.ndim == 1 else chances.argmax(axis=1)
    return metrics.zero_one_loss(y, labels, sample_weight=sample_weight)


def harrell(y, risks, sample_weight):
    time, event = y.T
    is_first = (time[:, None] < time) | ((time[:, None] == time) & (event == 0))
    pairs = np.outer(sample_weight * event, sample_weight) * is_first
    return np.average((1 + np.sign(risks[:, None] - risks)) / 2, weights=pairs)


@pytest.mark.parametrize(
    ("family", "scoring", "metric", "greater_is_better"),
    [
        ("gaussian", "deviance", metrics.mean_squared_error, False),
        ("gaussian", "absolute_error", metrics.mean_absolute_error, False),
        ("gaussian", metrics.r2_score, metrics.r2_score, True),
        ("gaussian", metrics.mean_absolute_error, metrics.mean_absolute_error, False),
        ("binomial", "deviance", twice_log_loss, False),
        ("binomial", "misclassification", error_rate, False),
        ("binomial", "auc", metrics.roc_auc_score, True),
        ("binomial", "squared_error", metrics.brier_score_loss, False),
        ("binomial", metrics.average_precision_score, metrics.average_precision_score, True),
        ("multinomial", "deviance", twice_log_loss, False),
        ("multinomial", "misclassification", error_rate, False),
        ("multinomial", "squared_error", metrics.brier_score_loss, False),
        ("multinomial", "auc", partial(metrics.roc_auc_score, multi_class="ovr"), True),
        ("multinomial", metrics.log_loss, metrics.log_loss, False),
        ("poisson", "deviance", metrics.mean_poisson_deviance, False),
        ("poisson", "squared_error", metrics.mean_squared_error, False),
        ("gamma", "deviance", metrics.mean_gamma_deviance, False),
        (TWEEDIE, "deviance", partial(metrics.mean_tweedie_deviance, power=1.5), False),
        ("cox", "concordance", harrell, True),
        ("cox", harrell, harrell, True),
    ],
)
def test_score(family, scoring, metric, greater_is_better):
    X, y = sample(family, N)
    w, options = weights_for(N), {"family": family, "lambdas": LAMBDAS, "tol": 1e-12}
    scores = []
    for train, test in FOLDS:
        predictions = shrink.fit_path(X[train], y[train], sample_weight=w[train], **options).predict(X[test])
        scores.append([metric(y[test], predictions[:, i], sample_weight=w[test]) for i in range(3)])
    expected = np.average(scores, axis=0, weights=[w[test].sum() for _, test in FOLDS])
    selection = shrink.cross_validate(X, y, cv=FOLDS, scoring=scoring, sample_weight=w, **options)
    assert_allclose(selection.mean, expected, rtol=1e-5)
    assert selection.lam_min == LAMBDAS[(-expected if greater_is_better else expected).argmin()]


def test_folds_are_stratified_by_class():
    X, y, counts = sample(n=100)[0], np.where(np.arange(100) < 10, "rare", "common"), []

    def count(truth, chances):
        counts.append((len(truth), np.sum(truth == "rare")))
        return metrics.brier_score_loss(truth == "rare", chances)

    shrink.cross_validate(X, y, family="binomial", scoring=count, lambdas=[0.1])
    assert set(counts) - {(100, 10)} == {(10, 1)}

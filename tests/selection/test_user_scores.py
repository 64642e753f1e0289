"""Whatever a scikit-learn user passes as `scoring` works, or is refused by name."""

from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_allclose
from samples import sample, weights_for
from scipy import stats
from sklearn import metrics
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import get_scorer, make_scorer
from sklearn.model_selection import KFold

import shrinkpath as shrink

N, LAMBDAS = 120, [3, 0.03]
FOLDS = list(KFold(3).split(range(N)))
RIDGE = {"penalty": "ridge", "standardize": False, "lambdas": LAMBDAS, "cv": FOLDS, "tol": 1e-12}


def problem(kind):
    """Data, its family, and scikit-learn's model of it for a penalty on the summed loss."""
    family = {"text": "binomial", "1 and 2": "binomial", "targets": "gaussian"}.get(kind, kind)
    X, y = sample(family, N)
    if family == "gaussian":
        return X, np.c_[y, X[:, 0] - y] if kind == "targets" else y, family, Ridge
    labels = {"text": ["no", "yes"], "1 and 2": [1, 2], "binomial": [0, 1], "multinomial": list("abc")}
    y = np.array(labels[kind])[np.unique(y, return_inverse=True)[1]]
    return X, y, family, lambda penalty: LogisticRegression(C=1 / penalty, tol=1e-10, max_iter=1000)


def by_chances(metric, **keywords):
    return make_scorer(metric, response_method="predict_proba", **keywords)


@pytest.mark.parametrize("is_weighted", [False, True])
@pytest.mark.parametrize(
    ("kind", "scoring", "same", "greater_is_better"),
    [
        *[("gaussian", name, None, True) for name in ("r2", "neg_mean_squared_error")],
        *[("binomial", name, None, True) for name in ("roc_auc", "f1", "precision", "neg_brier_score")],
        *[("text", name, None, True) for name in ("accuracy", "neg_log_loss", "matthews_corrcoef")],
        *[("multinomial", name, None, True) for name in ("f1_macro", "neg_log_loss", "roc_auc_ovr_weighted")],
        ("targets", "neg_root_mean_squared_error", None, True),
        ("1 and 2", "recall", None, True),
        ("gaussian", make_scorer(metrics.mean_pinball_loss, alpha=0.9, greater_is_better=False), None, True),
        ("text", make_scorer(metrics.f1_score, pos_label="no"), None, True),
        ("text", get_scorer("roc_auc"), None, True),
        ("text", "f1", make_scorer(metrics.f1_score, pos_label="yes"), True),
        ("text", metrics.f1_score, make_scorer(metrics.f1_score, pos_label="yes"), True),
        ("text", metrics.zero_one_loss, make_scorer(metrics.zero_one_loss), False),
        ("text", metrics.brier_score_loss, by_chances(metrics.brier_score_loss, pos_label="yes"), False),
        ("1 and 2", metrics.average_precision_score, get_scorer("average_precision"), True),
        ("multinomial", metrics.accuracy_score, get_scorer("accuracy"), True),
        ("multinomial", partial(metrics.f1_score, average="macro"), get_scorer("f1_macro"), True),
        ("targets", metrics.r2_score, get_scorer("r2"), True),
    ],
)
def test_scores_are_those_of_scikit_learn(kind, scoring, same, greater_is_better, is_weighted):
    X, y, family, model = problem(kind)
    w, scorer = weights_for(N) if is_weighted else np.ones(N), same or get_scorer(scoring)
    scores = [
        [
            scorer(model(lam * w[a].sum()).fit(X[a], y[a], w[a]), X[b], y[b], sample_weight=w[b])
            for lam in LAMBDAS[1:]
        ]
        for a, b in FOLDS
    ]
    weights = w if is_weighted else None
    selection = shrink.cross_validate(X, y, family=family, scoring=scoring, sample_weight=weights, **RIDGE)
    assert_allclose(selection.mean[1:], np.average(scores, 0, [w[b].sum() for _, b in FOLDS]), rtol=1e-4)
    assert selection.greater_is_better == greater_is_better


@pytest.mark.parametrize(
    "scoring", [stats.pearsonr, lambda y, p: np.corrcoef(y, p)[0, 1], lambda y, p: stats.pearsonr(y, p)[0]]
)
def test_a_correlation_uses_every_fold(scoring):
    rng = np.random.default_rng(21)
    X = rng.normal(size=(100, 5))
    y = 2 * X[:, 0] + rng.normal(size=100)
    options = RIDGE | {"lambdas": [10, 1, 0.1], "cv": KFold(4)}
    selection = shrink.cross_validate(X, y, scoring=scoring, **options)
    assert_allclose(selection.mean, [0.8766, 0.8750, 0.8705], atol=1e-4)
    assert selection.lam == 10


@pytest.mark.parametrize(
    ("kind", "scoring", "same"),
    [
        ("gaussian", lambda model, X, y: -np.mean((model.predict(X) - y) ** 2), "neg_mean_squared_error"),
        ("gaussian", lambda model, X, y: model.score(X, y), "r2"),
        ("text", lambda model, X, y: -metrics.log_loss(y, model.predict_proba(X)), "neg_log_loss"),
        ("text", lambda y, p: np.mean(y == p), "accuracy"),
        ("multinomial", lambda y, p: np.mean(y == p), "accuracy"),
        ("multinomial", metrics.adjusted_rand_score, "adjusted_rand_score"),
        ("text", stats.spearmanr, lambda y, p: stats.spearmanr(y == "yes", p)),
        ("text", stats.pearsonr, lambda y, p: stats.pearsonr(1.0 * (y == "yes"), p)),
    ],
)
def test_two_spellings_agree(kind, scoring, same):
    X, y, family, _ = problem(kind)
    one, other = (shrink.cross_validate(X, y, family=family, scoring=s, **RIDGE) for s in (scoring, same))
    assert_allclose(one.mean, other.mean)
    assert one.greater_is_better


def test_a_scorer_of_risks():
    X, y = sample("cox", N)
    selection = shrink.cross_validate(
        X, y, family="cox", scoring=lambda model, X, y: stats.kendalltau(-y[:, 0], model.predict(X)), **RIDGE
    )
    assert selection.greater_is_better
    assert selection.mean.min() > 0.1


@pytest.mark.parametrize("scoring", [stats.spearmanr, "neg_max_error", lambda y, p: np.abs(y - p).max()])
def test_weights_that_a_score_cannot_take_are_reported(scoring):
    with pytest.warns(UserWarning, match="takes no weights"):
        fit = shrink.fit(*sample(n=N), scoring=scoring, sample_weight=weights_for(N), **RIDGE)
    assert np.isfinite(fit.selection.mean).all()


@pytest.mark.parametrize("lam", ["cv", "loo"])
def test_a_score_that_the_null_model_lacks_is_shown_without_it(lam):
    X, y = sample(n=N)
    fit = shrink.fit(X, y, lam, scoring=stats.pearsonr, n_lambdas=5, cv=3)
    assert fit.coef.any()
    assert (
        "nan"
        not in f"{fit.summary()} {shrink.assess(X, y, lam, scoring=stats.pearsonr, **RIDGE | {'cv': 3})}"
    )


@pytest.mark.parametrize(
    ("family", "scoring", "message"),
    [
        ("gaussian", ["r2", "neg_mean_squared_error"], "not a list"),
        ("gaussian", {"r2": "r2"}, "not a dict"),
        ("gaussian", "accuracy", "'accuracy' cannot score this gaussian"),
        ("gaussian", "roc_auc", "'roc_auc' does not apply"),
        ("gaussian", "mean_absolute_error", "'neg_mean_absolute_error'"),
        ("gaussian", lambda y, p: np.mean(y - p), "direction is unclear"),
        ("poisson", lambda y, p: p.sum() / y.sum(), "direction is unclear"),
        ("gaussian", make_scorer(metrics.mean_squared_error), "greater_is_better=False"),
        ("gaussian", lambda model, X, y: {"r2": model.score(X, y)}, "several numbers"),
        ("gaussian", lambda model, X, y: -np.abs(model.coef_).sum(), "only predicts.*coef_"),
        ("gaussian", lambda model, X, y: model.score(X[::-1], y[::-1]), "only the X"),
        ("multinomial", "f1", "'f1' cannot score.*average"),
        ("cox", "r2", "'r2' cannot score this cox"),
    ],
)
def test_refusals(family, scoring, message):
    with pytest.raises(ValueError, match=message):
        shrink.fit(*sample(family), family=family, scoring=scoring)

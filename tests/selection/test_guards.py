"""Choices that the lowest score alone would get wrong."""

import numpy as np
import polars as pl
import pytest

import shrinkpath as shrink


def noise(seed, n, p):
    rng = np.random.default_rng(seed)
    return rng.normal(size=(n, p)), rng.normal(size=n)


def error_over_null(fit, y):
    """The expected squared error on fresh rows of noise."""
    return (1 + fit.intercept**2 + fit.coef @ fit.coef) / (1 + y.mean() ** 2)


def test_a_relaxed_fit_can_choose_the_null_model():
    X, y = noise(7, 100, 300)
    fit = shrink.fit(X, y, relax=True)
    assert not fit.coef.any()
    assert fit.selection.chosen_score == fit.selection.null_score
    assert not shrink.fit(X, y, "1se", relax=True).coef.any()


def test_a_relaxed_fit_can_choose_the_unpenalized_columns_alone():
    X, y = noise(7, 100, 300)
    y = y + 2 * X[:, 0]
    fit = shrink.fit(X, y, relax=True, penalty_factor=np.arange(300) > 0)
    assert fit.selection.mean[0] == pytest.approx(shrink.cross_validate(X[:, :1], y, lambdas=[0]).mean[0])
    assert np.flatnonzero(fit.coef).tolist() == [0]


@pytest.mark.parametrize("scoring", [None, "auc"])
@pytest.mark.parametrize(
    "options",
    [{"relax": True}, {"adaptive": True}, {"penalty": "mcp"}, {"l1_ratio": [0, 1]}, {"l1_ratio": 0}],
)
def test_no_model_is_preferred_to_a_better_null_model(options, scoring):
    for seed in range(3):
        X, y = noise(seed, 60, 20)
        target = {"y": y > 0, "family": "binomial"} if scoring else {"y": y}
        selection = shrink.cross_validate(X, cv=4, n_lambdas=15, scoring=scoring, **target, **options)
        assert selection.index == 0 or selection.gains()[selection.index] > 0


@pytest.mark.parametrize("penalty", ["lasso", "ridge"])
@pytest.mark.parametrize("rule", ["loo", "gcv", "aic", "bic"])
def test_noise_has_no_cliff(rule, penalty):
    for p in (50, 80, 95, 97, 98, 99, 100, 101, 120, 2000):
        X, y = noise(0, 100, p)
        assert error_over_null(shrink.fit(X, y, rule, penalty=penalty), y) < 1.1, p


@pytest.mark.parametrize("p", [50, 98, 300])
def test_bic_charges_a_concave_penalty_for_its_search(p):
    for seed in range(3):
        X, y = noise(seed, 100, p)
        assert error_over_null(shrink.fit(X, y, "bic", penalty="mcp"), y) < 1.1


@pytest.mark.parametrize("rule", ["cv", "loo", "gcv", "aic", "bic"])
def test_a_dense_model_is_found(rule):
    X, y = noise(0, 200, 120)
    fit = shrink.fit(X, y + X.sum(axis=1), rule)
    assert np.count_nonzero(fit.coef) == 120
    assert ((fit.coef - 1) ** 2).sum() < 3  # least squares has 120 / 79


def test_a_gain_that_a_few_rows_make_is_kept():
    X, y = noise(0, 60, 5)
    X[0, 0] = 100
    fit = shrink.fit(X, y + X[:, 0])
    assert fit.selection.gains().max() < 2 * fit.selection.gain_se
    assert fit.selection.has_signal
    assert fit.coef[0] == pytest.approx(1, abs=0.1)


@pytest.mark.parametrize(("rule", "penalty"), [("loo", "lasso"), ("bic", "scad")])
def test_separated_classes_do_not_pass_for_a_good_fit(rule, penalty):
    for seed in range(4):
        rng = np.random.default_rng(seed)
        X = rng.normal(size=(2100, 95))
        y = rng.logistic(X[:, :3] @ [3, -3, 2]) > 0
        fit = shrink.fit(X[:100], y[:100], rule, family="binomial", penalty=penalty, n_lambdas=30)
        eta = fit.predict(X[100:], kind="link")
        assert 2 * np.mean(np.logaddexp(0, eta) - y[100:] * eta) < 1.0  # the null model has 1.39


def counts(seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(300, 50))
    return rng, X, np.exp(3 + 0.4 * X[:, 0] - 0.3 * X[:, 1])


@pytest.mark.parametrize("l1_ratio", [1, [0.9, 1]])
def test_criteria_allow_for_overdispersion(l1_ratio):
    rng, X, mean = counts(0)
    fit = shrink.fit(X, rng.negative_binomial(2, 2 / (2 + mean)), "bic", family="poisson", l1_ratio=l1_ratio)
    assert fit.coef[:2].all()
    assert np.count_nonzero(fit.coef) <= 4
    assert fit.selection.dispersion == pytest.approx(1 + (mean @ mean) / 2 / mean.sum(), rel=0.3)


@pytest.mark.parametrize("unit", [1e-4, 1e4])
def test_the_unit_of_counts_does_not_matter(unit):
    rng, X, mean = counts(1)
    y = rng.poisson(mean)
    plain, scaled = (shrink.fit(X, target, "bic", family="poisson") for target in (y, y * unit))
    assert plain.selection.dispersion is None
    np.testing.assert_allclose(scaled.coef, plain.coef, atol=0.01)


def test_rates_weighted_by_exposure_show_their_dispersion():
    rng, X, mean = counts(2)
    years = rng.uniform(5, 50, 300)
    y = rng.poisson(rng.gamma(2, mean * years / 2))
    rates = shrink.fit(X, y / years, "bic", family="poisson", sample_weight=years)
    assert 2 <= np.count_nonzero(rates.coef) <= 6


def shaw(n=64):
    t = (np.arange(n) + 0.5) * np.pi / n - np.pi / 2
    kernel = (np.add.outer(np.cos(t), np.cos(t)) * np.sinc(np.add.outer(np.sin(t), np.sin(t)))) ** 2
    return kernel * np.pi / n, 2 * np.exp(-6 * (t - 0.8) ** 2) + np.exp(-2 * (t + 0.5) ** 2)


@pytest.mark.parametrize("rule", ["cv", "loo", "gcv", "aic", "bic", "per_target"])
def test_ill_posed_ridge_passes_over_false_minima(rule):
    X, truth = shaw()
    draws = np.array([X @ truth + 1e-3 * np.random.default_rng(seed).normal(size=64) for seed in range(40)])
    options = {"penalty": "ridge", "fit_intercept": False, "standardize": False}
    if rule == "per_target":
        coefs = shrink.fit(X, draws.T, "loo", per_target=True, **options).coef
    else:
        coefs = np.array([shrink.fit(X, y, rule, **options).coef for y in draws])
    assert np.linalg.norm(coefs - truth, axis=1).max() < np.linalg.norm(truth)


@pytest.mark.parametrize("seed", range(3))
def test_an_outlier_gives_no_effect_to_its_own_level(seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(400, 4))
    y = X @ [3, 2, 1, 0.5] + rng.normal(size=400)
    y[0] -= 30
    table = pl.DataFrame(X).with_columns(roof=np.array(["tile", *rng.choice(["slate", "tin"], 399)]))
    fit = shrink.fit(table, y)
    tile = list(fit.feature_names).index("roof=tile")
    assert fit.path.coefs[fit.selection.mean.argmin(), tile] < -10
    assert fit.coef[tile] == 0
    assert fit.coef[:4] == pytest.approx([3, 2, 1, 0.5], abs=0.45)

import numpy as np
import pytest
from selection.examples import FAMILIES, VARIANTS, sample, scales, variants

import shrinkpath as shrink


def test_gcv_is_not_leave_one_out():
    x, y = [0, 0, 1, 3], [0, 2, 1, 4]
    for penalty in ("ridge", "lasso"):
        scores = [
            shrink.fit(x, y, rule, penalty=penalty, lambdas=[0]).selection.mean[0] for rule in ("gcv", "loo")
        ]
        assert scores == pytest.approx([2.75, 199 / 49])


@pytest.mark.parametrize("variant", [*VARIANTS, "bounds"])
@pytest.mark.parametrize(("l1_ratio", "p"), [(1, 6), (0.5, 6), (0, 6), (0.02, 60)])
def test_df_is_how_far_the_fit_follows_y(l1_ratio, p, variant):
    X, y = sample(n=16, p=p)
    options = {"bounds": (-0.05, None)} if variant == "bounds" else variants(16, p)[variant]
    options |= {"l1_ratio": l1_ratio, "lambdas": [3.0 if p > 6 else 0.1], "tol": 1e-13}
    if variant == "sum":
        options["lambdas"] = [60 * options["lambdas"][0]]
    offset = {"offset": options.get("offset")}
    base = shrink.fit_path(X, y, **options).predict(X, **offset)[:, 0]
    moved = [shrink.fit_path(X, y + step, **options).predict(X, **offset)[:, 0] for step in 1e-5 * np.eye(16)]
    divergence = np.trace(moved - base) / 1e-5 - options.get("fit_intercept", True)
    df = shrink.fit(X, y, "aic", **options | {"lambdas": [*options["lambdas"], 1e6]}).selection.df
    assert df[0] == pytest.approx(divergence, abs=1e-4)


def test_logistic_df_is_a_trace():
    X, y = sample("binomial", 60)
    fit = shrink.fit(X, y, "aic", family="binomial", l1_ratio=0.3, lambdas=[0.1])
    chances, Z = fit.predict(X), np.column_stack([np.ones(60), (X / scales(X, {}))[:, fit.coef != 0]])
    H = (Z.T * chances * (1 - chances)) @ Z / 60
    P = np.diag([0] + [0.1 * 0.7] * (len(H) - 1))
    assert fit.selection.df[0] == pytest.approx(np.trace(np.linalg.solve(H + P, H)) - 1)


@pytest.mark.parametrize("family", FAMILIES)
def test_formulas_without_a_penalty(family):
    X, y = sample(family, 90, 4)
    aic, bic = (shrink.fit(X, y, rule, family=family, lambdas=[0]) for rule in ("aic", "bic"))
    k, n = {"multinomial": (10, 180), "binomial": (5, 90), "poisson": (5, 90)}.get(family, (6, 90))
    cases, misfit = 90, 90 * (np.log(aic.deviance) if family in ("gaussian", "gamma") else aic.deviance)
    if family == "cox":
        k, n, cases = 4, y[:, 1].sum(), y[:, 1].sum()
    assert aic.selection.mean[0] == pytest.approx(misfit + 2 * k + 2 * k * (k + 1) / (n - k - 1))
    assert bic.selection.mean[0] == pytest.approx(misfit + k * np.log(cases))
    assert aic.selection.null_score > aic.selection.mean[0]


def test_weights_count_cases_for_classes():
    X, y = sample("binomial", 40)
    counts = np.arange(40) % 3 + 1
    weighted = shrink.fit(X, y, "bic", family="binomial", sample_weight=counts)
    repeated = shrink.fit(X.repeat(counts, axis=0), y.repeat(counts), "bic", family="binomial")
    np.testing.assert_allclose(weighted.selection.mean[1:], repeated.selection.mean[1:], rtol=1e-5)


@pytest.mark.parametrize("penalty", ["lasso", "enet", "ridge"])
@pytest.mark.parametrize("rule", ["loo", "gcv", "aic", "bic"])
def test_pure_noise_is_left_alone(rule, penalty):
    ratios = []
    for seed in range(10):
        rng = np.random.default_rng(seed)
        X, y = rng.normal(size=(100, 1000)), rng.normal(size=100)
        fit = shrink.fit(X, y, rule, penalty=penalty)
        ratios.append((1 + fit.intercept**2 + fit.coef @ fit.coef) / (1 + y.mean() ** 2))
    assert np.mean(ratios) < 1.1


@pytest.mark.parametrize("rule", ["loo", "gcv", "aic", "bic"])
def test_the_guards_keep_a_real_signal(rule):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(100, 1000))
    assert shrink.fit(X, 2 * X[:, :5].sum(axis=1) + rng.normal(size=100), rule).coef[:5].min() > 1.2


@pytest.mark.parametrize("rule", ["loo", "gcv", "aic", "bic"])
def test_the_grid_goes_on_while_its_end_is_best(rule):
    X, y = sample(n=60)
    fit = shrink.fit(X, y + 1e5 * X[:, 3], rule)
    assert len(fit.path) > 100
    assert fit.coef[:2].all()


def test_too_few_rows():
    with pytest.raises(ValueError, match="3 rows are too few"):
        shrink.fit([1, 2, 4], [1, 3, 2], "aic")


def test_elbow_is_the_point_of_greatest_curvature():
    rng = np.random.default_rng(0)
    t = np.linspace(0, 1, 60)
    X, truth = np.exp(-(((t[:, None] - t[::2]) / 0.1) ** 2)), np.sin(np.pi * t[::2])
    y = X @ truth + 0.01 * rng.normal(size=60)
    lambdas, options = np.geomspace(1e-12, 1e2, 400), {"objective": "sum", "standardize": False}
    fit = shrink.fit(X, y, "elbow", penalty="ridge", fit_intercept=False, lambdas=lambdas, **options)
    U, s, _ = np.linalg.svd(X, full_matrices=False)
    coefs = s * (U.T @ y) / (s**2 + lambdas[:, None])
    u, v = (np.gradient(np.log(np.linalg.norm(A, axis=1))) for A in (y - coefs * s @ U.T, coefs))
    curvature = (u * np.gradient(v) - v * np.gradient(u)) / np.hypot(u, v) ** 3
    assert abs(np.log10(fit.lam / lambdas[curvature.argmax()])) < 1
    assert np.linalg.norm(fit.coef - truth) < 0.2 * np.linalg.norm(truth)


@pytest.mark.parametrize("penalty", ["ridge", "lasso"])
def test_elbow_tames_a_polynomial_and_collinear_columns(penalty):
    rng, x = np.random.default_rng(0), np.linspace(-1, 1, 20)
    y = np.polyval([6, 4, -3, -2, 0.5], x) + 0.25 * rng.normal(size=20)
    assert 1 < np.abs(shrink.fit(np.vander(x, 15), y, "elbow", penalty=penalty).coef).max() < 100
    X = rng.normal(size=(200, 1)) + 0.01 * rng.normal(size=(200, 40))
    y = X[:, 0] + rng.normal(size=200)
    elbow, least = (np.abs(shrink.fit(X, y, lam, penalty=penalty).coef).sum() for lam in ("elbow", 0))
    assert 0.5 < elbow < least / 20


@pytest.mark.parametrize("penalty", ["ridge", "lasso"])
@pytest.mark.parametrize("shape", [(200, 5), (20, 200)])
def test_no_corner(shape, penalty):
    with pytest.raises(ValueError, match="no corner"):
        shrink.fit(*sample("gaussian", *shape), "elbow", penalty=penalty)

"""What holds for every family: optimality against cvxpy, honest gaps, and invariances."""

import convex
import numpy as np
import pytest
from numpy.testing import assert_allclose
from oracle import Objective
from samples import FAMILIES, GLMS, sample, weights_for
from scipy import sparse

import shrinkpath as shrink


def random_options(seed, family, n, p):
    rng = np.random.default_rng(seed)
    factors = rng.uniform(0.3, 3, p)
    factors[[1, 4]] = 0, np.inf
    maybe = {
        "objective": "sum",
        "standardize": False,
        "fit_intercept": False,
        "sample_weight": rng.uniform(0, 3, n) * (rng.random(n) < 0.9),
        "offset": rng.normal(size=(n, 3) if family == "multinomial" else n) / 2,
        "penalty_factor": factors,
        "bounds": (rng.choice([-np.inf, -0.1, 0], p), rng.choice([np.inf, 0.1], p)),
    }
    chosen = {name: value for name, value in maybe.items() if rng.random() < 0.45}
    return {"family": family, "l1_ratio": [1, 0.4, 0][seed % 3], **chosen}


@pytest.mark.parametrize(
    ("family", "seed"),
    [*(("gaussian", s) for s in range(36)), *((f, s) for f in GLMS for s in range(4))],
    ids=str,
)
def test_agrees_with_cvxpy(family, seed):
    n, p = [(50, 8), (30, 110 if family == "gaussian" else 40)][seed % 2]
    X, y = sample(family, n, p, seed)
    options = random_options(seed, family, n, p)
    path = shrink.fit_path(sparse.csr_array(X) if seed % 4 > 1 else X, y, n_lambdas=12, **options)
    objective = Objective(X, y, **options)
    for fit in path.at(path.lambdas[4]), path.at(0.9 * path.lambdas[7]):
        ours = objective.value(fit.lam, objective.table(fit.coef, fit.intercept))
        theirs = objective.value(fit.lam, convex.minimize(objective, fit.lam))
        assert ours == pytest.approx(theirs, rel=1e-6)


@pytest.mark.parametrize("family", FAMILIES, ids=str)
@pytest.mark.parametrize("seed", range(6))
def test_a_gap_bounds_the_distance_to_the_minimum(family, seed):
    # Sparse and wide enough for the solvers that stop early, so that loose answers really are loose.
    n, p = [(150, 260), (80, 12)][seed // 3]
    X, y = sample(family, n, p, seed)
    options = random_options(seed, family, n, p) | {"l1_ratio": [1, 0.5, 0.05][seed % 3]}
    objective = Objective(X, y, **options)
    for tol in (1e-1, 1e-3):
        loose = shrink.fit_path(sparse.csc_array(X), y, n_lambdas=6, tol=tol, **options)
        tight = shrink.fit_path(X, y, lambdas=loose.lambdas, tol=1e-9, **options)
        for i, lam in enumerate(loose.lambdas):
            B, best = (objective.table(path.coefs[i], path.intercepts[i]) for path in (loose, tight))
            excess = (objective.value(lam, B) - objective.value(lam, best)) / objective.gap_unit(lam, B)
            assert excess <= loose.gaps[i] + 1e-12
            assert loose.gaps[i] <= tol


@pytest.mark.parametrize("family", FAMILIES, ids=str)
@pytest.mark.parametrize("seed", range(8))
def test_the_grid_starts_where_the_first_coefficient_enters(family, seed):
    n, p = [(60, 8), (40, 120)][seed % 2]
    X, y = sample(family, n, p, seed)
    options = random_options(seed, family, n, p) | {"l1_ratio": [1, 0.4][seed // 4], "tol": 1e-12}
    path = shrink.fit_path(X, y, n_lambdas=1, **options)
    penalized = options.get("penalty_factor", np.ones(p)) > 0
    assert not path.coefs[0][..., penalized].any()
    assert path.at(path.lambdas[0] * (1 - 1e-4)).coef[..., penalized].any()


@pytest.mark.parametrize("shape", [(60, 6), (20, 80)])
def test_the_ridge_grid_spans_the_spectrum(shape):
    X, y = sample("gaussian", *shape)
    path, least_squares = shrink.fit_path(X, y, penalty="ridge"), shrink.fit(X, y, 0)
    size = np.linalg.norm(least_squares.coef_std)
    assert np.linalg.norm(path.at(path.lambdas[0]).coef_std) < 0.01 * size
    assert np.linalg.norm(path.at(path.lambdas[-1]).coef_std - least_squares.coef_std) < 0.01 * size
    values = np.linalg.svd((X - X.mean(axis=0)) / X.std(axis=0), compute_uv=False) ** 2 / len(X)
    assert_allclose(path.df, (values / (values + path.lambdas[:, None])).sum(axis=1))


@pytest.mark.parametrize("family", FAMILIES, ids=str)
@pytest.mark.parametrize(
    "options", [{}, {"penalty": "ridge"}, {"l1_ratio": 0.5, "objective": "sum"}], ids=str
)
def test_weights_equal_repeated_rows(family, options):
    X, y = sample(family)
    counts = np.random.default_rng(0).integers(4, size=len(X))
    options = {"family": family, "tol": 1e-12, "n_lambdas": 10, **options}
    if family == "cox":  # repeats are ties, and Efron's rule counts tied rows
        options["ties"] = "breslow"
    weighted = shrink.fit_path(X, y, sample_weight=counts, **options)
    repeated = shrink.fit_path(X.repeat(counts, axis=0), y.repeat(counts, axis=0), **options)
    assert_allclose(weighted.lambdas, repeated.lambdas)
    assert_allclose(weighted.predict(X), repeated.predict(X), rtol=1e-5)


@pytest.mark.parametrize("family", FAMILIES, ids=str)
@pytest.mark.parametrize("penalty", ["lasso", "ridge"])
@pytest.mark.parametrize("p", [6, 90])
def test_a_change_of_units_changes_no_prediction(family, penalty, p):
    X, y = sample(family, p=p)
    units = np.geomspace(1e-8, 1e8, p)
    converted = (X + (0 if family == "cox" else 1000)) * units
    options = {"family": family, "penalty": penalty, "tol": 1e-12, "n_lambdas": 6}
    before, after = shrink.fit_path(X, y, **options), shrink.fit_path(converted, y, **options)
    assert_allclose(after.lambdas, before.lambdas)
    assert_allclose(after.predict(converted), before.predict(X), rtol=1e-4, atol=1e-6)


@pytest.mark.parametrize("family", FAMILIES, ids=str)
def test_reported_figures(family):
    X, y = sample(family)
    options = {"family": family, "sample_weight": weights_for(len(X))}
    fit, objective = shrink.fit(X, y, 0.05, **options), Objective(X, y, **options)
    eta = objective.linear(objective.table(fit.coef, fit.intercept))
    assert fit.deviance == pytest.approx(2 * objective.loss.value(eta))
    assert fit.path.null_deviance == pytest.approx(2 * objective.loss.value(objective.null_linear()))
    assert fit.df == np.count_nonzero(fit.coef)
    assert_allclose(fit.coef_std, fit.coef * objective.spread)
    assert fit.selection is None


@pytest.mark.parametrize("shape", [(20, 50), (50, 8)])
@pytest.mark.parametrize("standardize", [True, False])
@pytest.mark.parametrize("store", [np.asarray, sparse.csr_array])
def test_lambda_zero_has_the_smallest_norm(shape, standardize, store):
    X, y = sample("gaussian", *shape)
    X[:, 5] = X[:, 0] - 2 * X[:, 1]
    factors = weights_for(shape[1])
    scale = np.sqrt(factors) * (X.std(axis=0) if standardize else 1)
    expected = np.linalg.pinv((X - X.mean(axis=0)) / scale, 1e-12) @ y / scale
    fit = shrink.fit(store(X), y, 0, standardize=standardize, penalty_factor=factors)
    assert_allclose(fit.coef, expected, atol=1e-10)


@pytest.mark.parametrize("shape", [(200, 20), (40, 40), (30, 300)])
@pytest.mark.parametrize("store", [np.asarray, sparse.csc_array])
@pytest.mark.parametrize("l1_ratio", [1, 0.5, 0])
def test_tiny_lambdas_on_a_near_perfect_fit(shape, store, l1_ratio):
    X, noise = sample("gaussian", *shape)
    X[:, 7] = X[:, 0]
    y = X[:, :3].sum(axis=1)
    y += np.sqrt(5e-7) * y.std() / noise.std() * noise
    path = shrink.fit_path(store(X), y, l1_ratio=l1_ratio, lambdas=np.geomspace(1, 1e-12, 13))
    Objective(X, y, l1_ratio=l1_ratio).check_path(path, most=13)
    if l1_ratio == 1 and shape[1] > shape[0]:
        assert path.df[-1] == shape[0] - 1


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("store", [np.asarray, sparse.csc_array])
def test_the_first_of_duplicate_columns_takes_the_whole_lasso_coefficient(seed, store):
    X, y = sample("gaussian", 150, 400 + seed)
    X[:, 40], X[:, 90] = 3 * X[:, 0], 1 - X[:, 1]
    coefs = shrink.fit_path(store(X), y, n_lambdas=20).coefs
    assert coefs[-1, :2].all()
    assert not coefs[:, [40, 90]].any()

import numpy as np
import pytest
from convex import minimize
from oracle import Objective
from samples import FAMILIES, sample, weights_for
from scipy import sparse
from sklearn.linear_model import MultiTaskElasticNet

import shrinkpath as shrink

LABELS = ["a", "b", "a", "c", "b", "a", "d", "c", "c"]
FACTORS = [1, 2, 0.5, 0, 2, 1, 1, np.inf, 1]


def targets(n=60, p=9, seed=0):
    X, y = sample("gaussian", n, p, seed)
    return X, np.column_stack([y, X[:, 4] - y, X[:, 1]]) + np.random.default_rng(seed + 1).normal(size=(n, 3))


def assert_agrees_with_cvxpy(X, y, lam, **options):
    fit, objective = shrink.fit(X, y, lam, **options), Objective(X, y, **options)
    ours, theirs = objective.table(fit.coef, fit.intercept), minimize(objective, lam)
    assert objective.value(lam, ours) == pytest.approx(objective.value(lam, theirs), rel=1e-6)
    np.testing.assert_allclose(objective.Z[:, :-1] @ ours[:-1], objective.Z[:, :-1] @ theirs[:-1], atol=0.01)


@pytest.mark.parametrize("family", FAMILIES, ids=str)
def test_every_family_agrees_with_cvxpy(family):
    X, y = sample(family, 50, 9)
    assert_agrees_with_cvxpy(X, y, 0.05, family=family, feature_groups=LABELS)
    offset = np.random.default_rng(0).normal(size=(50, 3) if family == "multinomial" else 50) / 3
    options = {"sample_weight": weights_for(50), "offset": offset, "l1_ratio": 0.6, "objective": "sum"}
    factors = np.where(np.array(FACTORS) == 0, family == "multinomial", FACTORS)
    assert_agrees_with_cvxpy(
        sparse.csc_array(X), y, 9, family=family, feature_groups=LABELS, penalty_factor=factors, **options
    )


@pytest.mark.parametrize("options", [{}, {"feature_groups": LABELS, "penalty_factor": FACTORS}])
def test_several_targets_agree_with_cvxpy(options):
    assert_agrees_with_cvxpy(*targets(), 0.2, l1_ratio=0.8, **options)


@pytest.mark.parametrize("shape", [(60, 9), (40, 500)])
def test_several_targets_agree_with_scikit_learn(shape):
    X, y = targets(*shape)
    fit = shrink.fit(X, y, 0.3, l1_ratio=0.9, standardize=False, tol=1e-10)
    peer = MultiTaskElasticNet(0.3, l1_ratio=0.9, tol=1e-12, max_iter=10**5).fit(X, y)
    np.testing.assert_allclose(fit.coef, peer.coef_, atol=1e-6)
    assert (fit.coef.any(axis=0) == fit.coef.all(axis=0)).all()


@pytest.mark.parametrize("lam", [0.1, 0])
def test_ridge_with_bounds_fits_each_target_alone(lam):
    X, y = targets()
    options = {"penalty": "ridge", "bounds": (0, 0.5), "tol": 1e-10}
    alone = [shrink.fit(X, column, lam, **options).coef for column in y.T]
    np.testing.assert_allclose(shrink.fit(X, y, lam, **options).coef, alone, atol=1e-7)


@pytest.mark.parametrize("family", ["gaussian", "binomial", "poisson"])
def test_the_gap_bounds_the_distance_from_the_minimum(family):
    X, y = sample(family, 40, 120)
    options = {"family": family, "feature_groups": np.arange(120) % 40}
    objective, rough = Objective(X, y, **options), shrink.fit_path(X, y, n_lambdas=4, tol=0.1, **options)
    assert rough.gaps.max() > 1e-3
    for lam, coef, intercept, gap in zip(
        rough.lambdas, rough.coefs, rough.intercepts, rough.gaps, strict=True
    ):
        value = objective.value(lam, objective.table(coef, intercept))
        assert value - objective.value(lam, minimize(objective, lam)) <= gap * value + 1e-12


@pytest.mark.parametrize("family", ["gaussian", "multinomial", "cox"])
def test_the_first_lambda_is_where_the_first_group_enters(family):
    X, y = sample(family, 60, 9)
    path = shrink.fit_path(X, y, family=family, feature_groups=LABELS, n_lambdas=3)
    assert not path.coefs[0].any()
    entered = np.atleast_2d(path.at(path.lambdas[0] * (1 - 1e-4)).coef).all(axis=0)
    assert (entered == (np.array(LABELS) == LABELS[entered.argmax()])).all()


def test_a_full_set_of_indicators_gets_coefficients_that_sum_to_zero():
    rng = np.random.default_rng(0)
    levels = rng.integers(12, size=200)
    X = np.column_stack([np.eye(12)[levels], rng.normal(size=200), np.ones(200)])
    y, options = (
        levels % 3 + rng.normal(size=200),
        {"feature_groups": [0] * 12 + [1, 1], "standardize": False},
    )
    path = shrink.fit_path(X, y, lambdas=[0.03, 1e-4, 1e-9, 0], **options)
    Objective(X, y, **options).check_path(path)
    np.testing.assert_allclose(path.coefs[:, :12].sum(axis=1), 0, atol=1e-4)


def test_nearly_equal_columns_in_different_groups():
    X, y = sample("gaussian", 50, 30)
    X = X[:, :1] + 1e-3 * X
    options = {"feature_groups": np.arange(30) // 3, "lambdas": np.geomspace(1, 1e-7, 8), "tol": 1e-9}
    Objective(X, y, **options).check_path(shrink.fit_path(X, y, **options), most=8)


@pytest.mark.parametrize("size", [3, 5, 12])
def test_wide_data_on_any_number_of_threads(size):
    X, y = sample("gaussian", 150, 3000)
    options = {"feature_groups": np.arange(3000) // size}
    one, two = (shrink.fit_path(X, y, n_jobs=n_jobs, **options) for n_jobs in (1, 2))
    Objective(X, y, **options).check_path(two, most=3)
    np.testing.assert_allclose(one.coefs, two.coefs, atol=1e-4)


@pytest.mark.parametrize(("several", "l1_ratio"), [(False, 1), (False, 0.5), (True, 1)])
def test_degrees_of_freedom_are_the_divergence_of_the_fit(several, l1_ratio):
    X, y = targets(25) if several else sample("gaussian", 25, 9)
    options = {"feature_groups": LABELS, "l1_ratio": l1_ratio, "tol": 1e-13, "penalty_factor": FACTORS}
    fit, divergence = shrink.fit(X, y, "bic", lambdas=[0.2], **options), 0
    for cell in np.ndindex(y.shape):
        nudged = y.copy()
        nudged[cell] += 1e-5
        divergence += (shrink.fit(X, nudged, 0.2, **options).predict(X) - fit.predict(X))[cell] / 1e-5
    assert fit.selection.df[0] + y[0].size == pytest.approx(divergence, abs=1e-3)


@pytest.mark.parametrize("family", ["binomial", "multinomial", "cox"])
def test_degrees_of_freedom_rise_to_the_number_of_free_coefficients(family):
    X, y = sample(family, 200, 9)
    df = shrink.fit(
        X, y, "aic", family=family, feature_groups=LABELS, lambdas=[9, 0.03, 1e-7, 0]
    ).selection.df
    full = 18 if family == "multinomial" else 9
    assert 1 < df[1] < full - 1
    np.testing.assert_allclose(df[[0, 2, 3]], [0, full, full], atol=1e-3)


def test_max_penalty_limits_the_sum_of_group_norms():
    fit = shrink.fit(*sample("gaussian", 60, 9), shrink.MaxPenalty(1.5), feature_groups=LABELS)
    members = [fit.coef_std[np.array(LABELS) == label] for label in set(LABELS)]
    assert sum(len(own) ** 0.5 * np.linalg.norm(own) for own in members) == pytest.approx(1.5)


def test_a_group_enters_as_one():
    path = shrink.fit_path(*sample("gaussian", 60, 9), feature_groups=LABELS)
    events = path.events()
    assert sorted(event.column for event in events) == list(range(9))
    for event in events:
        assert (
            path.at(event.lam * 0.999).coef[event.column]
            != 0
            == path.at(event.lam * 1.001).coef[event.column]
        )


@pytest.mark.parametrize("lam", ["cv", "gcv", "bic", shrink.MaxFeatures(4), shrink.MaxResidual(400)], ids=str)
def test_rules_and_model_files_with_several_targets(lam, tmp_path):
    X, y = targets()
    fit = shrink.fit(X, y, lam, feature_groups=LABELS)
    Objective(X, y, feature_groups=LABELS).check_fit(fit)
    fit.save(tmp_path / "model.json")
    loaded = shrink.load(tmp_path / "model.json")
    np.testing.assert_array_equal(loaded.predict(X), fit.predict(X))
    np.testing.assert_array_equal(loaded.path.options.penalty.labels, [0, 1, 0, 2, 1, 0, 3, 2, 2])


@pytest.mark.parametrize(
    ("several", "options", "words"),
    [
        (False, {"feature_groups": [0, 1]}, "feature_groups.* 9 columns"),
        (False, {"feature_groups": [0, 0, np.nan, 1, 1, 1, 2, 2, 2]}, "feature_groups is NaN at column 2"),
        (False, {"feature_groups": LABELS, "bounds": (0, None)}, "bounds do not apply"),
        (True, {"bounds": (0, None)}, "bounds do not apply to the multi-task"),
        (
            False,
            {"feature_groups": LABELS, "lam": "loo"},
            "does not apply to the group lasso penalty. Use .*'cv'",
        ),
        (True, {"lam": "loo"}, "does not apply to the multi-task lasso"),
    ],
)
def test_refusals(several, options, words):
    with pytest.raises(ValueError, match=words):
        shrink.fit(*(targets() if several else sample("gaussian", 60, 9)), **options)


@pytest.mark.parametrize("l1_ratio", [1, 0.7])
@pytest.mark.parametrize(("size", "n_targets"), [(4, 1), (12, 1), (1, 3)])
def test_large_dense_paths_meet_tol_by_a_gap_worked_out_here(size, n_targets, l1_ratio):
    rng, n, p = np.random.default_rng(size), 250, 2400
    X = rng.normal(size=(n, p)) + 0.3
    Y = X[:, :24] @ rng.normal(size=(24, n_targets)) + 3 * rng.normal(size=(n, n_targets))
    options = {"feature_groups": np.arange(p) // size, "l1_ratio": l1_ratio, "standardize": False}
    path = shrink.fit_path(X, Y.squeeze(), n_lambdas=25, **options)
    X, Y = X - X.mean(axis=0), Y - Y.mean(axis=0)

    def norms(table):
        return np.linalg.norm(table.reshape(p // size, -1), axis=1)

    for lam, coef in zip(path.lambdas, path.coefs, strict=True):
        B, strength, ridge = coef.reshape(n_targets, p).T, lam * l1_ratio * size**0.5, lam * (1 - l1_ratio)
        residuals = Y - X @ B
        squares = (residuals**2).sum() / n + ridge * (B**2).sum()
        scale = min(1, strength / norms(X.T @ residuals / n - ridge * B).max())
        primal = squares / 2 + strength * norms(B).sum()
        dual = scale * np.vdot(residuals, Y) / n - scale**2 * squares / 2
        assert -1e-12 < (primal - dual) / primal < 1e-6

"""The general solver, on norms that it knows only by value, prox and dual norm."""

import convex
import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose
from oracle import Objective
from parts import IN_CVXPY, PENALTIES
from samples import GLMS, public, sample, weights_for
from scipy import sparse

import shrinkpath as shrink

each_norm = pytest.mark.parametrize("name", ["euclidean", "largest", "sparse_pairs"])
FACTORS = np.array([0, 1, 2, np.inf, 1, 0.1])
X, y = sample()
CASES = {
    "wide": (*sample(n=15, p=60), {}),
    "sparse": (sparse.csc_array(X), y, {}),
    "targets": (X, np.column_stack([y, X[:, 4] - y]), {}),
    "factors and weights": (X, y, {"penalty_factor": FACTORS, "sample_weight": weights_for(60)}),
    "constant and duplicate": (np.column_stack([X, np.ones(60), X[:, 0]]), y, {}),
    "with ridge": (X, y, {"l1_ratio": 0.3, "penalty_factor": FACTORS}),
    "own units": (X * np.geomspace(1e-2, 1e2, 6), y, {"standardize": False, "fit_intercept": False}),
    **{str(family): (*sample(family, 30), {"family": family}) for family in GLMS},
}


def assert_optimal(name, X, y, options):
    path = shrink.fit_path(X, y, penalty=PENALTIES[name], n_lambdas=5, **options)
    objective, lam, p = Objective(X, y, **options), path.lambdas[2], X.shape[1]

    def value(B):
        net = objective.penalty(lam)
        l1 = lam * objective.per_lambda[0] * objective.factors[:p, None]
        return (
            objective.loss.value(objective.linear(B))
            + (net.l2 * B**2).sum() / 2
            + PENALTIES[name].value((l1 * B[:p]).T)
        )

    objective.groups = None  # several targets would make it the group lasso
    ours, theirs = (
        objective.table(path.coefs[2], path.intercepts[2]),
        convex.minimize(objective, lam, IN_CVXPY[name]),
    )
    assert value(ours) <= value(theirs) * (1 + path.gaps[2] + 1e-12)
    assert value(ours) == pytest.approx(value(theirs), rel=1e-6)
    assert len(path) == 5 or "saturated" in path.stop_reason


@each_norm
@pytest.mark.parametrize("case", CASES)
def test_against_cvxpy(name, case):
    assert_optimal(name, *CASES[case])


@each_norm
def test_strongly_correlated_columns(name, data):
    assert_optimal(name, *public(data, "diabetes64"), {})


@pytest.mark.parametrize("unit", [1e-9, 1e9])
@each_norm
def test_the_units_of_y_do_not_matter(name, unit):
    plain, scaled = (
        shrink.fit(X, y * u, 0.1 * u, penalty=name, penalty_factor=FACTORS, tol=1e-10).coef / u
        for u in (1, unit)
    )
    assert_allclose(scaled, plain, atol=1e-8)


@pytest.mark.parametrize(
    "options",
    [{"lam": "cv"}, {"lam": "bic"}, {"lam": shrink.MaxFeatures(2)}, {"lam": 0.2, "relax": True}, {"lam": 0}],
    ids=str,
)
def test_a_weighted_l1_norm_is_the_lasso_with_factors(options):
    ours = shrink.fit(X, y, penalty="rising", n_lambdas=12, tol=1e-10, **options)
    lasso = shrink.fit(X, y, penalty_factor=np.linspace(1, 3, 6), n_lambdas=12, tol=1e-10, **options)
    assert_allclose(ours.coef, lasso.coef, atol=1e-6)


@pytest.mark.parametrize("family", ["gaussian", "poisson"])
def test_a_stream_gives_what_memory_does(family, tmp_path):
    X, y = sample(family)
    pl.DataFrame(X).with_columns(y=y).write_parquet(tmp_path / "rows.parquet")
    options = {"family": family, "penalty": "sparse_pairs", "tol": 1e-9}
    streamed = shrink.fit(shrink.scan(tmp_path / "rows.parquet"), "y", 0.05, **options)
    assert_allclose(streamed.coef, shrink.fit(X, y, 0.05, **options).coef, atol=1e-6)

"""Stability selection finds many real effects among few columns, and little else."""

import numpy as np
import pytest
from scipy import sparse

import shrinkpath as shrink


def ten_effects(family="gaussian", correlation=0.0):
    rng = np.random.default_rng(0)
    X = np.sqrt(1 - correlation) * rng.normal(size=(1000, 30))
    X += np.sqrt(correlation) * rng.normal(size=(1000, 1))
    eta = X[:, :10].sum(axis=1) / 2
    targets = {
        "gaussian": eta + rng.normal(size=1000),
        "binomial": eta + rng.logistic(size=1000) > 0,
        "multinomial": (np.outer(eta, [-1, 0, 1]) + rng.gumbel(size=(1000, 3))).argmax(axis=1),
        "poisson": rng.poisson(np.exp(eta)),
        "gamma": rng.gamma(2, np.exp(eta)),
        "cox": np.c_[rng.exponential(np.exp(-eta)), rng.random(1000) < 0.8],
    }
    return X, targets[family]


def assert_found(result):
    assert result.support[:10].sum() >= 9
    assert result.support[10:].sum() <= 1
    assert result.bound <= 1


@pytest.mark.parametrize("family", ["gaussian", "binomial", "multinomial", "poisson", "gamma", "cox"])
def test_every_family(family):
    assert_found(shrink.stability(*ten_effects(family), family=family, n_samples=12, n_lambdas=40))


@pytest.mark.parametrize("store", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"feature_groups": np.arange(30) // 2},
        {"penalty": "mcp"},
        {"penalty": "enet"},
        {"bounds": (0, None), "penalty_factor": [1] * 29 + [0]},
    ],
)
def test_correlated_columns(store, options):
    X, y = ten_effects(correlation=0.5)
    assert_found(shrink.stability(store(X), y, n_samples=12, **options))


def test_repeating_rows_within_groups_adds_no_evidence():
    rng = np.random.default_rng(0)
    groups = np.arange(100).repeat(rng.integers(5, 15, 100))
    X, y = rng.normal(size=(100, 30))[groups], rng.normal(size=100)[groups]
    result = shrink.stability(X, y, groups=groups, n_samples=20)
    assert result.support.sum() <= 1
    assert result.mean_selected < 5
    assert "a count, not a share" in repr(result)


def test_near_copies_that_split_their_selections_are_named():
    X, y = ten_effects()
    X[:, 20:] = X[:, :10] + X[:, 20:] / 1000
    result = shrink.stability(X, y, n_samples=20)
    rivals = [sorted(own.tolist()) for own in result.rivals]
    assert all(result.support[[j, j + 20]].any() or [j, j + 20] in rivals for j in range(10))
    assert "too alike" in repr(result)

"""The kernel for whole paths, and the estimate that ends a fold's steps, against the oracle."""

import numpy as np
import pytest
from oracle.objective import Objective
from samples import sample, weights_for
from scipy import sparse

import shrinkpath as shrink
from shrinkpath.path import PathFitter
from shrinkpath.solvers import thresholds
from shrinkpath.solvers.compiled import CompiledFollower

COMPILED = ["binomial", "multinomial", "poisson", "cox"]
VARIANTS = {
    "plain": {},
    "elastic net": {"l1_ratio": 0.3, "sample_weight": weights_for(200), "standardize": False},
    "bounded": {"bounds": (-0.1, None), "penalty_factor": [0, *np.linspace(0.5, 2, 14)]},
}


def worst_excess(path, X, y, **options):
    objective, shares = Objective(X, y, **options), []
    for i in range(3, len(path), 12):
        B = objective.table(path.coefs[i], path.intercepts[i])
        shares.append(objective.excess(path.lambdas[i], B) / objective.value(path.lambdas[i], B))
    return max(shares)


@pytest.mark.parametrize("variant", VARIANTS)
@pytest.mark.parametrize("family", COMPILED)
def test_the_kernel_alone_solves_ordinary_paths(monkeypatch, family, variant):
    monkeypatch.setattr("shrinkpath.solvers.follower.PathFollower._follow", None)
    X, y = sample(family, 200, 15)
    options = {"family": family, **VARIANTS[variant]}
    path = shrink.fit_path(sparse.csc_array(X) if variant == "bounded" else X, y, **options)
    assert isinstance(path._source.solver, CompiledFollower)
    assert worst_excess(path, X, y, **options) <= path.gaps.max() <= 1e-6


@pytest.mark.parametrize("is_compiled", [True, False], ids=["kernel", "blocks"])
@pytest.mark.parametrize(("n", "p"), [(300, 15), (70, 120)], ids=["tall", "wide"])
@pytest.mark.parametrize("family", COMPILED)
def test_a_fold_is_within_the_tolerance(monkeypatch, family, n, p, is_compiled):
    if not is_compiled:
        monkeypatch.setattr(thresholds, "COMPILED_FOLD", 0)
    X, y = sample(family, n, p)
    path = shrink.fit_path(X, y, family=family)
    full = path._source
    fold = PathFitter(full.data, full.options, full.schema, is_scored_only=True)
    assert fold.problem.goal.takes_estimate
    assert worst_excess(fold.solve(path.lambdas), X, y, family=family) <= 1e-6


def test_blocks_take_over_when_the_working_set_is_full(monkeypatch):
    monkeypatch.setattr(thresholds, "COMPILED_WORKING_SET", 6)
    X, y = sample("binomial", 200, 15)
    path = shrink.fit_path(X, y, family="binomial")
    assert path.df[-1] == 15
    assert worst_excess(path, X, y, family="binomial") <= 1e-6

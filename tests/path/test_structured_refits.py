"""adaptive, relax and stability with groups, several targets and concave penalties."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from samples import FAMILIES, sample

import shrinkpath as shrink

GROUPS = np.array([0, 0, 1, 2, 1, 2, 3, 3, 4, 4, 5, 6])
X, y = sample(n=120, p=12)
Y = np.column_stack([y, X[:, 0] - X[:, 1] + np.random.default_rng(1).normal(size=120)])
CASES = {
    "group lasso": (y, {"feature_groups": GROUPS}),
    "multi-task lasso": (Y, {}),
    "MCP (concavity 3)": (y, {"penalty": "mcp"}),
    "SCAD (concavity 5)": (y, {"penalty": "scad", "concavity": 5}),
}


@pytest.mark.parametrize("name", CASES)
def test_relax_refits_what_the_penalty_selects(name):
    target, options = CASES[name]
    shrunk, relaxed = (
        shrink.fit_path(X, target, n_lambdas=15, relax=relax, **options) for relax in (False, True)
    )
    for before, after in zip(shrunk.coefs, relaxed.coefs, strict=True):
        used = np.atleast_2d(before).any(axis=0)
        direct = np.linalg.lstsq(np.column_stack([X[:, used], np.ones(120)]), target)[0][:-1]
        assert_allclose(after[..., used], direct.T, atol=1e-9)
        assert not after[..., ~used].any()


@pytest.mark.parametrize("family", FAMILIES)
def test_an_adaptive_group_has_one_factor(family):
    X, y = sample(family, n=200, p=12)
    options = {"family": family, "feature_groups": GROUPS, "tol": 1e-10}
    fit = shrink.fit(X, y, 0.02, adaptive=True, **options)
    factors = fit.path.adaptive_factors
    assert_array_equal(factors, factors[np.unique(GROUPS, return_index=True)[1]][GROUPS])
    assert factors[0] == 1
    assert factors[-1] > 2
    assert_allclose(fit.coef, shrink.fit(X, y, 0.02, penalty_factor=factors, **options).coef, atol=1e-4)
    relaxed = shrink.fit(X, y, 0.02, adaptive=True, relax=True, **options)
    assert_array_equal(relaxed.coef != 0, fit.coef != 0)
    assert relaxed.deviance < fit.deviance


def test_adaptive_with_several_targets_and_not_with_mcp():
    plain, adaptive = (shrink.fit(X, Y, 0.2, adaptive=adaptive) for adaptive in (False, True))
    assert adaptive.path.adaptive_factors[3:].min() > 4
    assert not adaptive.coef[:, 3:].any()
    assert_allclose(adaptive.coef, shrink.fit(X, Y, 0.2, penalty_factor=adaptive.path.adaptive_factors).coef)
    assert plain.path.adaptive_factors is None
    with pytest.raises(ValueError, match="does not apply to adaptive"):
        shrink.fit(X, y, penalty="mcp", adaptive=True)


@pytest.mark.parametrize("name", CASES)
def test_stability_and_assess(name):
    target, options = CASES[name]
    result = shrink.stability(X, target, n_samples=8, n_lambdas=30, **options)
    assert "x0" in result.selected
    assert result.n_candidates == (7 if "group" in name else 12)
    verdict = shrink.assess(X, target, cv=3, n_lambdas=10, **options)
    assert verdict.gain > 0
    assert verdict.predictions.shape == target.shape


@pytest.mark.parametrize("name", CASES)
def test_files_and_reports_say_what_was_fitted(name, tmp_path):
    target, options = CASES[name]
    adaptive = "penalty" not in options
    fit = shrink.fit(X, target, 0.1, relax=True, adaptive=adaptive, **options)
    fit.save(tmp_path / "model.json")
    loaded = shrink.load(tmp_path / "model.json")
    assert_array_equal(loaded.predict(X), fit.predict(X))
    assert_array_equal(getattr(loaded.path.options.penalty, "labels", None), options.get("feature_groups"))
    assert_array_equal(loaded.path.adaptive_factors, fit.path.adaptive_factors)
    summary = str(loaded.summary())
    assert f"relaxed {'adaptive ' * adaptive}{name} penalty" in summary
    assert ("Duality gap" in summary, "Stationarity" in summary) == (adaptive, not adaptive)
    fit.report(tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text()
    assert "refitted without it" in page
    assert "pulls them toward 0" not in page

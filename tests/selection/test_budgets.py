import dataclasses
import pickle

import cvxpy as cp
import numpy as np
import pytest
from selection.examples import FAMILIES, ORTHOGONAL, VARIANTS, sample, scales, variants
from sklearn.base import clone

import shrinkpath as shrink
from shrinkpath import MaxFeatures, MaxPenalty, MaxResidual


@pytest.mark.parametrize("variant", [*VARIANTS, "bounds"])
@pytest.mark.parametrize(("penalty", "p"), [("lasso", 6), ("ridge", 6), ("lasso", 40)])
def test_agrees_with_cvxpy(penalty, p, variant):
    X, y = sample(n=25, p=p)
    options = {"bounds": (-0.1, 0.4)} if variant == "bounds" else variants(25, p)[variant]
    b, intercept = cp.Variable(p), cp.Variable()
    residuals = y - options.get("offset", 0) - X @ b - intercept * options.get("fit_intercept", True)
    rss = cp.sum_squares(cp.multiply(np.sqrt(options.get("sample_weight", 1)), residuals))
    standard = cp.multiply(scales(X, options), b)
    size = options.get("penalty_factor", np.ones(p)) @ (cp.abs if penalty == "lasso" else cp.square)(standard)
    within = [b >= -0.1, b <= 0.4] * (variant == "bounds")
    epsilon = cp.Problem(cp.Minimize(rss), [size <= 0.3, *within]).solve("CLARABEL")
    expected = b.value.copy()

    for budget, limited in ((MaxPenalty(0.3), size), (MaxResidual(epsilon), rss)):
        fit = shrink.fit(X, y, budget, penalty=penalty, **options)
        np.testing.assert_allclose(fit.coef, expected, atol=2e-4)
        b.value, intercept.value = fit.coef, fit.intercept
        assert limited.value == pytest.approx(budget.limit, rel=1e-9)
        assert [rss.value, size.value] == pytest.approx([epsilon, 0.3], rel=1e-5)


@pytest.mark.parametrize(
    ("budget", "penalty", "lam", "coef"),
    [
        (MaxPenalty(2), "lasso", 0.5, [1.5, 0.5]),
        (MaxPenalty(1.25), "ridge", 1, [1, 0.5]),
        (MaxPenalty(7 / 8), "enet", 4 / 3, [0.8, 0.2]),
        (MaxPenalty(5e-20), "ridge", 1e10 - 1, [2e-10, 1e-10]),
        (MaxPenalty(0), "lasso", 2, [0, 0]),
        (MaxPenalty(99), "lasso", 0, [2, 1]),
        (MaxResidual(6), "lasso", 0.5, [1.5, 0.5]),
        (MaxResidual(99), "lasso", 2, [0, 0]),
        (MaxFeatures(0), "lasso", 2, [0, 0]),
        (MaxFeatures(1), "lasso", 1, [1, 0]),
        (MaxFeatures(2), "lasso", 0, [2, 1]),
    ],
)
@pytest.mark.parametrize("lambdas", [None, [1.2, 1.5]])
def test_closed_forms_whatever_the_grid(budget, penalty, lam, coef, lambdas):
    if penalty == "enet":
        budget = MaxPenalty(0.5 * sum(coef) + 0.25 * sum(np.square(coef)))
    fit = shrink.fit(*ORTHOGONAL, budget, penalty=penalty, lambdas=lambdas)
    assert [fit.lam, *fit.coef] == pytest.approx([lam, *coef], rel=1e-9, abs=1e-18)
    assert fit.selection.lam == fit.lam


def test_ridge_ends_at_the_null_model():
    for budget in (MaxResidual(99), MaxPenalty(0)):
        assert shrink.fit(*ORTHOGONAL, budget, penalty="ridge").coef == pytest.approx([0, 0], abs=1e-14)


@pytest.mark.parametrize(
    ("budget", "options", "smallest"),
    [
        (MaxResidual(3), {}, 4),
        (MaxPenalty(0.1), {"bounds": (0.25, None)}, 0.5),
        (MaxFeatures(0), {"penalty_factor": [0, 1]}, 1),
    ],
)
def test_an_impossible_budget_names_the_smallest(budget, options, smallest):
    with pytest.raises(ValueError, match=rf"smallest possible value is {smallest}\.$"):
        shrink.fit(*ORTHOGONAL, budget, **options)


def test_wide_lasso_ends_at_basis_pursuit():
    X, y = sample(n=12, p=30)
    b = cp.Variable(30)
    least = cp.Problem(cp.Minimize(cp.norm1(b)), [X @ b + cp.Variable() == y]).solve("CLARABEL")
    for budget in (MaxPenalty(1.01 * least), MaxResidual(0)):
        fit = shrink.fit(X, y, budget, standardize=False)
        assert np.abs(fit.coef).sum() == pytest.approx(least, rel=1e-5)


@pytest.mark.parametrize("family", FAMILIES)
def test_every_family(family):
    X, y = sample(family, 60)
    fit = shrink.fit(X, y, MaxPenalty(0.4), family=family)
    assert np.abs(fit.coef_std).sum() == pytest.approx(0.4, rel=1e-8)
    np.testing.assert_allclose(fit.coef, shrink.fit(X, y, fit.lam, family=family, tol=1e-12).coef, atol=1e-7)

    fit = shrink.fit(X, y, MaxFeatures(2), family=family)
    beyond = shrink.fit(X, y, fit.lam * (1 - 1e-7), family=family, tol=1e-12)
    assert [np.atleast_2d(one.coef).any(axis=0).sum() for one in (fit, beyond)] == [2, 3]


def test_separated_classes_meet_the_budget():
    fit = shrink.fit([-2, -1, 1, 2], [0, 0, 1, 1], MaxPenalty(15), family="binomial", standardize=False)
    assert fit.coef == pytest.approx([15], rel=1e-8)


@pytest.mark.parametrize("kind", [MaxPenalty, MaxResidual, MaxFeatures])
def test_budgets_are_checked_values(kind):
    assert kind(3) == pickle.loads(pickle.dumps(kind(3))) == clone(kind(3), safe=False)
    with pytest.raises(dataclasses.FrozenInstanceError):
        setattr(kind(3), dataclasses.fields(kind)[0].name, 4)
    for bad in (-1, np.nan, "3", None, True):
        with pytest.raises(ValueError, match=kind.__name__):
            kind(bad)

"""`fit` ends its search early, and must still choose as the whole curve would."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from samples import FAMILIES, sample

import shrinkpath as shrink

TURNED = "the validation score has turned"


def assert_as_good_as_the_whole_curve(X, y, **options):
    fit, whole = shrink.fit(X, y, **options), shrink.cross_validate(X, y, **options)
    assert_allclose(fit.path.lambdas, whole.lambdas[: len(fit.path)])
    assert whole.mean[fit.selection.index] == pytest.approx(whole.mean[whole.index], rel=1e-3)
    return fit, whole


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("family", FAMILIES, ids=str)
def test_the_search_ends_early_with_the_same_choice(family, seed):
    fit, whole = assert_as_good_as_the_whole_curve(*sample(family, 150, 30, seed), family=family, cv=5)
    assert fit.path.stop_reason == TURNED
    assert len(fit.path) < len(whole.lambdas)


@pytest.mark.parametrize("family", ["gaussian", "binomial"])
def test_a_plateau_is_not_a_turn(family):
    assert_as_good_as_the_whole_curve(*sample(family, 3000, 4), family=family, cv=5)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("family", ["gaussian", "binomial", "poisson"])
def test_a_second_dip_is_found(family, seed):
    rng = np.random.default_rng(seed)
    X, hidden = rng.normal(size=(400, 40)), rng.normal(size=400)
    X[:, 2] = X[:, 1] + 0.002 * hidden
    eta = X[:, 0] + hidden
    draws = {"gaussian": eta + rng.normal(size=400), "binomial": 2 * eta > rng.logistic(size=400)}
    y = draws.get(family, rng.poisson(np.exp(eta / 2)))
    fit, _ = assert_as_good_as_the_whole_curve(X, y, family=family, cv=5)
    assert fit.coef[2] > 100


def test_given_lambdas_stay_whole_and_the_path_solves_past_its_end():
    X, y = sample("binomial", 150, 30)
    fit, grid = shrink.fit(X, y, family="binomial"), shrink.fit_path(X, y, family="binomial").lambdas
    assert len(fit.path) < len(grid) == len(shrink.fit(X, y, family="binomial", lambdas=grid).path)
    deep = fit.path.lambdas[-1] / 3
    assert_allclose(fit.path.at(deep).coef, shrink.fit(X, y, deep, family="binomial").coef, atol=1e-4)

import numpy as np
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from oracle import Objective
from samples import public, sample

import shrinkpath as shrink
from shrinkpath.data import Dense
from shrinkpath.families import CoxFamily


def test_baseline_hazard_and_survival_agree_with_statsmodels(data):
    X, y = public(data, "veteran")
    codes = np.arange(len(y)) % 2
    theirs = sm.PHReg(y[:, 0], X, y[:, 1], strata=codes, ties="breslow").fit()
    fit = shrink.fit(X, y, 0, family="cox", ties="breslow", strata=np.array(["a", "b"])[codes])
    for label, (times, before, _) in zip("ab", theirs.baseline_cumulative_hazard, strict=True):
        # statsmodels gives the hazard just before each time, and so just after the one before.
        own_times, hazard = fit.baseline_hazard(label)
        assert np.array_equal(own_times, times)
        assert_allclose(hazard[:-1], before[1:] * np.exp(X.mean(axis=0) @ theirs.params), rtol=1e-6)
        expected = np.exp(-np.outer(np.exp(X @ theirs.params), before))
        assert_allclose(fit.survival(X, times - 0.5, strata=label), expected, atol=1e-6)


@pytest.mark.parametrize(("ties", "first"), [("efron", 1 / 4 + 1 / 3), ("breslow", 2 / 4)])
def test_the_baseline_follows_the_rule_for_ties(ties, first):
    fit = shrink.fit([0, 1, 0, 2], [[1, 1], [1, 1], [2, 1], [3, 0]], 100, family="cox", ties=ties)
    times, hazard = fit.baseline_hazard()
    assert times.tolist() == [1, 2]
    assert_allclose(hazard, [first, first + 1 / 2])
    assert_allclose(fit.survival([[5]], [0, 1, 1.5, 2, 99])[0], np.exp(-np.append(0, hazard.repeat(2))))


def test_efron_is_the_default():
    X, y = sample("cox")
    default, efron, breslow = (
        shrink.fit(X, y, 0.01, family="cox", ties=ties).coef for ties in (None, "efron", "breslow")
    )
    assert np.array_equal(default, efron)
    assert np.abs(efron - breslow).max() > 1e-3


def test_survival_is_blind_to_large_means_and_to_a_constant_offset():
    X, y = sample("cox")
    options = {"family": "cox", "lam": 0.01, "tol": 1e-12}
    expected = shrink.fit(X, y, **options).survival(X, [1, 5])
    moved = shrink.fit(X + 1e5, y, offset=np.full(60, 900), **options)
    assert_allclose(moved.survival(X + 1e5, [1, 5], offset=900), expected, atol=1e-6)


def test_strata_whose_linear_predictors_lie_far_apart():
    X, y = sample("cox")
    strata = np.arange(60) % 2
    options = {"family": "cox", "lam": 0, "strata": strata}
    moved = X.copy()
    moved[:, 0] += 5000 * strata  # which no risk set can see
    fit, expected = shrink.fit(moved, y, **options), shrink.fit(X, y, **options)
    assert_allclose(fit.coef, expected.coef, rtol=1e-6)
    assert_allclose(
        fit.survival(moved, [3], strata=strata), expected.survival(X, [3], strata=strata), atol=1e-6
    )


def test_a_column_that_orders_the_times_perfectly():
    x = np.arange(300.0)[:, None]
    y = np.column_stack([300 - x, np.ones(300)])
    path = shrink.fit_path(x, y, family="cox", lambdas=[0.1, 1e-3, 1e-4])
    Objective(x, y, family="cox").check_path(path)
    with pytest.raises(shrink.SeparationError):
        shrink.fit(x, y, 0, family="cox")


def test_a_stratum_without_events_has_no_hazard():
    X, y = sample("cox")
    fit = shrink.fit(X, y, 0.05, family="cox", strata=y[:, 1])
    assert (fit.survival(X, [1, 100], strata=0.0) == 1).all()


def test_errors_about_strata_and_hazards():
    X, y = sample("cox")
    fit = shrink.fit(X, y, 0.05, family="cox", strata=["north", "south"] * 30)
    with pytest.raises(ValueError, match="fitted with strata"):
        fit.survival(X, [1])
    with pytest.raises(ValueError, match="no stratum 'east'"):
        fit.survival(X, [1], strata="east")
    with pytest.raises(ValueError, match="without strata"):
        shrink.fit(X, y, 0.05, family="cox").baseline_hazard("north")
    with pytest.raises(ValueError, match="Only the cox family"):
        shrink.fit(X, y[:, 0], 0.05).survival(X, [1])
    with pytest.raises(ValueError, match=r"ties='exact'.*'breslow'"):
        shrink.fit(X, y, family="cox", ties="exact")
    with pytest.raises(ValueError, match="strata has 2 rows"):
        shrink.fit(X, y, family="cox", strata=[0, 1])


def test_risks_are_relative_to_the_mean_training_row():
    x, y = np.array([[2016.0], [2015], [2016], [2015]]), np.column_stack([[1, 2, 3, 4], np.ones(4)])
    fit, centred = shrink.fit(x, y, 0, family="cox"), shrink.fit(x - 2015.5, y, 0, family="cox")
    assert_allclose(fit.predict(x), [1.60, 0.62, 1.60, 0.62], atol=0.005)
    assert_allclose(fit.path.predict(x)[:, 0], fit.predict(x))
    assert_allclose(shrink.Cox(0).fit(x, y).predict(x), fit.predict(x))
    assert_allclose(fit.baseline_hazard(), centred.baseline_hazard())


@pytest.mark.parametrize("options", [{}, {"penalty": "ridge"}, {"relax": True}, {"adaptive": True}])
def test_the_mean_row_takes_in_weights_and_offsets(options):
    X, y = sample("cox")
    rng = np.random.default_rng(0)
    weights, offset = rng.uniform(0.5, 2, 60), rng.normal(900, 0.1, 60)
    given = {"family": "cox", "sample_weight": weights, "offset": offset, "strata": np.arange(60) % 2}
    fit = shrink.fit(X + 2000, y, 0.02, **given, **options)
    assert fit.coef.any()
    assert_allclose(weights @ fit.predict(X + 2000, offset=offset, kind="link"), 0, atol=1e-8)


@pytest.mark.parametrize("spread", [1, 200])
@pytest.mark.parametrize("n_times", [5, 10**6])
def test_the_rough_hessian_bounds_the_exact_one_closely(n_times, spread):
    rng, n, family = np.random.default_rng(0), 2000, CoxFamily()
    X = np.column_stack([rng.normal(size=(n, 3)), rng.random(n) < 0.01])
    y = np.column_stack([rng.integers(1, 1 + n_times, n), rng.random(n) < 0.7])
    target = family.target(y, np.full(n, 1 / n), rng.integers(0, 2, n))
    given = spread * rng.normal(size=(1, n)), target, Dense(X), np.arange(4), np.zeros(4, int)
    exact, rough = family.hessian(*given, np.float64), family.hessian(*given, np.float32)
    excess = np.linalg.eigvalsh(rough - exact)
    assert excess.min() > -1e-6
    assert excess.max() < 0.01 * exact.trace()

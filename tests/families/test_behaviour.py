"""Labels, predictions, saturation, extremes and errors."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from oracle import Objective
from samples import FAMILIES, TWEEDIE, public, sample
from scipy import special

import shrinkpath as shrink


def test_the_first_lambda_of_a_weighted_poisson():
    options = {"family": "poisson", "sample_weight": [1, 2, 3, 4], "standardize": False}
    path = shrink.fit_path([0.1, 0.2, 0.3, 0.7], [0, 1, 1, 3], **options)
    assert path.lambdas[0] == pytest.approx(0.256, rel=1e-13)
    assert path.coefs[0, 0] == 0
    assert path.intercepts[0] == pytest.approx(np.log(1.7), rel=1e-13)


@pytest.mark.parametrize(
    ("family", "labels"),
    [
        ("binomial", ["no", "yes"]),
        ("binomial", [False, True]),
        ("binomial", [-1, 1]),
        ("binomial", [0.5, 2.5]),
        ("multinomial", ["a", "b", "c"]),
        ("multinomial", [-3, 10, 20]),
    ],
)
def test_labels_of_any_type(family, labels):
    X, codes = sample(family)
    fit, coded = (shrink.fit(X, y, 0.02, family=family) for y in ([labels[c] for c in codes], codes))
    assert fit.classes.tolist() == labels
    chances = fit.predict(X)
    assert np.array_equal(chances, coded.predict(X))
    likeliest = chances.argmax(axis=1) if family == "multinomial" else (chances > 0.5).astype(int)
    assert fit.predict(X, kind="label").tolist() == [labels[c] for c in likeliest]


@pytest.mark.parametrize("family", FAMILIES, ids=str)
def test_predictions_are_means_and_need_the_offset(family):
    X, y = sample(family)
    K = (3,) if family == "multinomial" else ()
    offset = np.random.default_rng(0).normal(size=(60, *K))
    path = shrink.fit_path(X, y, family=family, offset=offset, n_lambdas=7)
    fit = path.at(path.lambdas[4])
    assert (path.coefs.shape, path.intercepts.shape, fit.coef.shape) == ((7, *K, 6), (7, *K), (*K, 6))
    eta = X @ fit.coef.T + fit.intercept + offset
    inverse = {
        "gaussian": np.array,
        "binomial": special.expit,
        "multinomial": lambda e: special.softmax(e, 1),
    }
    assert_allclose(fit.predict(X, offset=offset, kind="link"), eta)
    assert_allclose(fit.predict(X, offset=offset), inverse.get(family, np.exp)(eta))
    assert_allclose(path.predict(X, offset=offset)[:, 4], fit.predict(X, offset=offset))
    for model in fit, path:
        with pytest.raises(ValueError, match="fitted with an offset"):
            model.predict(X)


@pytest.mark.parametrize(("power", "family"), [(1, "poisson"), (2, "gamma")])
def test_tweedie_meets_its_neighbours(power, family):
    X, y = sample("gamma")
    expected = shrink.fit(X, y, 0.05, family=family, tol=1e-12).coef
    for near in power, power + 1e-7 * (3 - 2 * power):
        assert_allclose(
            shrink.fit(X, y, 0.05, family=shrink.Tweedie(near), tol=1e-12).coef, expected, atol=1e-5
        )


@pytest.mark.parametrize("family", ["poisson", "gamma", TWEEDIE], ids=str)
@pytest.mark.parametrize("fit_intercept", [True, False])
def test_large_counts(family, fit_intercept):
    X, _ = sample(n=200)
    y = 1.0 + np.random.default_rng(0).poisson(np.exp(20 + 2 * X[:, 0] / X[:, 0].std()))
    options = {"family": family, "fit_intercept": fit_intercept}
    path = shrink.fit_path(X, y, **options)
    assert len(path.lambdas) == 100
    Objective(X, y, **options).check_path(path)


@pytest.mark.parametrize("family", ["binomial", "multinomial"])
@pytest.mark.parametrize("penalty", ["lasso", "ridge"])
def test_separated_classes_are_finite_above_lambda_zero(family, penalty):
    x, y, options = np.array([[-2], [-1], [1], [2]]), [0, 0, 1, 1], {"family": family, "penalty": penalty}
    path = shrink.fit_path(x, y, lambdas=np.geomspace(0.1, 1e-10, 10), **options)
    Objective(x, y, **options).check_path(path, most=10)
    assert np.isfinite(path.predict([[1e6], [-1e6]])).all()


@pytest.mark.parametrize(
    ("family", "x", "y"),
    [
        ("binomial", [-2, -1, 1, 2], [0, 0, 1, 1]),
        ("binomial", [0, 0, 0, 0, 1, 1], [0, 1, 0, 1, 1, 1]),
        ("multinomial", [-2, -1, 1, 2], [0, 0, 1, 1]),
        ("multinomial", [0, 0, 0, 1, 1], [0, 1, 2, 0, 1]),
        ("poisson", [0, 0, 0, 1, 1], [1, 2, 3, 0, 0]),
        (TWEEDIE, [0, 0, 0, 1, 1], [1, 2, 3, 0, 0]),
        ("cox", [1, 1, 0, 0], [[1, 1], [2, 1], [3, 1], [4, 1]]),
    ],
    ids=str,
)
@pytest.mark.parametrize("options", [{"lambdas": [0]}, {"penalty_factor": 0}], ids=str)
def test_separation_along_unpenalized_columns_is_an_error(family, x, y, options):
    with pytest.raises(shrink.SeparationError, match="Separation"):
        shrink.fit_path(x, y, family=family, **options)


def test_a_bound_ends_separation():
    fit = shrink.fit([-2, -1, 1, 2], [0, 0, 1, 1], 0, family="binomial", bounds=(None, 3))
    assert fit.coef.tolist() == [3]


def test_only_an_automatic_grid_ends_at_saturation():
    X, _ = sample(n=100)
    y = X[:, 0] > 0.5
    X[:, 0] += 3 * y
    path = shrink.fit_path(X, y, family="binomial")
    assert len(path.lambdas) < 100
    assert "saturated" in path.stop_reason
    assert path.deviances[-1] <= 1e-3 * path.null_deviance < path.deviances[-2]
    given = shrink.fit_path(X, y, family="binomial", lambdas=path.lambdas[-1] * np.array([1, 0.1, 0.01]))
    assert (len(given.lambdas), given.stop_reason) == (3, None)


def test_the_grid_is_not_extended_once_the_classes_are_separated(data):
    X, y = public(data, "golub")
    selection = shrink.cross_validate(X, y, family="binomial", n_lambdas=20, cv=5)
    assert (selection.path.predict(X, kind="label")[:, -1] == y).all()
    assert len(selection.lambdas) <= 20


def test_a_class_is_held_out_from_two_rows_on():
    x = np.arange(1.0, 11)
    single = shrink.cross_validate(x[:9], [0, 0, 0, 0, 1, 1, 1, 1, 2], family="multinomial", cv=3)
    assert np.isnan(single.predictions).any(axis=1).tolist() == [False] * 8 + [True]
    for family, y in ("multinomial", [0] * 4 + [1] * 4 + [2] * 2), ("binomial", [0, 1] * 2 + [0] * 6):
        for scoring in "deviance", "auc":
            selection = shrink.cross_validate(x, y, family=family, cv=5, scoring=scoring, n_lambdas=8)
            assert np.isfinite([selection.mean, selection.se]).all()


@pytest.mark.parametrize(
    ("family", "y", "message"),
    [
        ("poisson", [1, 2, -1, 3], r"y is -1.0 at row 2.*negative"),
        (TWEEDIE, [1, 2, -1, 3], r"y is -1.0 at row 2.*negative"),
        ("poisson", [0, 0, 0, 0], r"y is 0 in every row"),
        ("gamma", [1, 0, 2, 3], r"y is 0.0 at row 1.*positive.*Tweedie"),
        ("binomial", ["a"] * 4, r"one class only, 'a'"),
        ("multinomial", [7] * 4, r"one class only, 7"),
        ("binomial", [0, 1, 2, 1], r"3 distinct values.*multinomial"),
        ("binomial", [0, 1, np.nan, 1], r"y is NaN at row 2"),
        ("binomial", ["a", None, "b", "a"], r"y is None at row 1"),
        ("cox", [[1, 0], [2, 0], [3, 0], [4, 0]], r"no events"),
        ("cox", [[1, 1], [2, 2], [3, 0], [4, 0]], r"event is 2.0 at row 1"),
        ("cox", [[1, 1], [-2, 1], [3, 0], [4, 0]], r"time is -2.0 at row 1"),
        ("cox", [1, 2, 3, 4], r"two columns, time and event"),
    ],
    ids=str,
)
@pytest.mark.parametrize("lam", [0.1, "cv"])
def test_a_bad_target_is_named(family, y, message, lam):
    with pytest.raises(ValueError, match=message):
        shrink.fit([1, 3, 2, 4], y, lam, family=family, cv=2)


def test_a_class_without_weight_is_no_class():
    with pytest.raises(ValueError, match="one class only"):
        shrink.fit([1, 3, 2, 4], [0, 0, 1, 1], 0.1, family="binomial", sample_weight=[1, 1, 0, 0])


@pytest.mark.parametrize("power", [0.5, 2.5, np.nan, "1.5"])
def test_tweedie_must_be_convex(power):
    with pytest.raises(ValueError, match=r"power must be .* from 1 to 2"):
        shrink.Tweedie(power)

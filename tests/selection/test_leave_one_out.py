import numpy as np
import pytest
from scipy import sparse
from selection.examples import ORTHOGONAL, VARIANTS, sample, scales, variants

import shrinkpath as shrink
from shrinkpath.selection import hessians, single_precision
from shrinkpath.selection.inverses import invert_subsets


def ridge_refits(X, y, lam, options):
    """Each row's prediction by NumPy's least squares on the others, with the penalty as extra rows."""
    n, p = X.shape
    w, offset = options.get("sample_weight", np.ones(n)), options.get("offset", np.zeros(n))
    lam = max(lam, 1e-13)  # at 0 the answer is ridge's limit
    total = lam if options.get("objective") == "sum" else lam * w.sum()
    Z, extra = X / scales(X, options), np.diag(np.sqrt(total * options.get("penalty_factor", np.ones(p))))
    y, predictions = (y.T - offset).T, []
    for i in range(n):
        others = np.where(np.arange(n) == i, 0, w)
        centre, mean = (others @ A / others.sum() * options.get("fit_intercept", True) for A in (Z, y))
        root = np.sqrt(others)
        targets = np.concatenate([((y - mean).T * root).T, np.zeros((p, *y.shape[1:]))])
        coef = np.linalg.lstsq(np.vstack([(Z - centre) * root[:, None], extra]), targets, rcond=1e-11)[0]
        predictions.append(mean + (Z[i] - centre) @ coef + offset[i])
    return np.array(predictions)


def refits(X, y, lam, **options):
    n = len(X)
    fits = (
        shrink.fit(np.delete(X, i, 0), np.delete(y, i, 0), lam * n / (n - 1), **options) for i in range(n)
    )
    return np.array([fit.predict(X[i : i + 1])[0] for i, fit in enumerate(fits)])


@pytest.mark.parametrize("variant", VARIANTS)
@pytest.mark.parametrize("shape", [(30, 6), (15, 40)])
def test_ridge_equals_refitting(shape, variant):
    (X, y), options = sample("gaussian", *shape), variants(*shape)[variant]
    lambdas = [0.1, 30.0, 0.0, 1e-9, 2.0]
    expected = np.array([ridge_refits(X, y, lam, options) for lam in lambdas])
    for matrix in (X, sparse.csr_array(X)):
        chosen = shrink.fit(matrix, y, "loo", penalty="ridge", lambdas=lambdas, **options).selection
        errors = np.average((expected - y) ** 2, axis=1, weights=options.get("sample_weight"))
        np.testing.assert_allclose(chosen.mean, errors, rtol=1e-9)
        np.testing.assert_allclose(chosen.predictions, expected[chosen.index], rtol=1e-9, atol=1e-9)


def test_ridge_on_a_long_grid():
    X, y = sample(n=90, p=60)
    chosen = shrink.fit(X, y, "loo", penalty="ridge").selection
    expected = [np.mean((ridge_refits(X, y, lam, {}) - y) ** 2) for lam in chosen.lambdas[::33]]
    np.testing.assert_allclose(chosen.mean[::33], expected, rtol=1e-9)


def test_a_row_that_holds_up_coefficients_stops_them_at_zero():
    X, y = sample(n=60, p=5)
    X[7, 3:], y[7] = [60, -50], y[7] + 15
    fit = shrink.fit(X, y, "loo", lambdas=[0.5], standardize=False)
    assert fit.coef[3:].any()
    assert fit.selection.predictions[7] == pytest.approx(refits(X, y, 0.5, standardize=False)[7], abs=0.05)


def test_standard_error_and_null_score():
    X, y = sample()
    chosen = shrink.fit(X, y, "loo", penalty="ridge").selection
    assert chosen.se[chosen.index] == pytest.approx(np.std((chosen.predictions - y) ** 2, ddof=1) / 30**0.5)
    assert chosen.null_score == pytest.approx(y.var() * (30 / 29) ** 2)


def test_ridge_shares_lambda_between_targets():
    X, y = sample()
    Y = np.column_stack([y, X[:, 3] - y, y**2])
    chosen = shrink.fit(X, Y, "loo", penalty="ridge").selection
    expected = ridge_refits(X, Y, chosen.lam, {})
    np.testing.assert_allclose(chosen.predictions, expected, rtol=1e-9)
    assert chosen.mean.min() == pytest.approx(((expected - Y) ** 2).sum(axis=1).mean(), rel=1e-9)


@pytest.mark.parametrize("factor", [0.0, 1.0])
@pytest.mark.parametrize("lam", [0.0, 1e-12, 0.3])
def test_ridge_with_a_row_of_leverage_one(lam, factor):
    X, y = sample()
    X[:, 5] = np.arange(30) == 4
    options = {"penalty_factor": np.array([1, 1, 1, 1, 1, factor])}
    fit = shrink.fit(X, y, "loo", penalty="ridge", lambdas=[lam], **options)
    np.testing.assert_allclose(fit.selection.predictions, ridge_refits(X, y, lam, options), rtol=1e-9)


@pytest.mark.parametrize("lam", [0, 1e-15, 1e-12])
def test_near_lambda_zero(lam):
    fit = shrink.fit(*ORTHOGONAL, "loo", penalty="ridge", lambdas=[lam], standardize=False)
    assert [*fit.coef, *fit.selection.mean] == pytest.approx([2, 1, 16])


@pytest.mark.parametrize("bounds", [None, (-0.1, None)])
@pytest.mark.parametrize("l1_ratio", [1, 0.5, 0])
def test_one_step_is_exact_while_the_same_coefficients_are_free(l1_ratio, bounds):
    X, y = sample(n=80, p=3)
    options = {"l1_ratio": l1_ratio, "standardize": False, "bounds": bounds}
    fit = shrink.fit(X, y, "loo", lambdas=[0.02], **options)
    np.testing.assert_allclose(fit.selection.predictions, refits(X, y, 0.02, **options), rtol=1e-6)


@pytest.mark.parametrize(
    ("family", "l1_ratio", "p", "lam"),
    [(family, 0.8, 4, 0.01) for family in ("binomial", "poisson", "gamma", "multinomial", "cox")]
    + [("binomial", 0, 100, 3.0), ("multinomial", 0, 100, 3.0)],
)
def test_one_step_covers_most_of_the_way_to_the_refits(family, l1_ratio, p, lam):
    X, y = sample(family, 50, p)
    X -= X.mean(axis=0)
    options = {"family": family, "l1_ratio": l1_ratio, "standardize": False}
    fit, expected = shrink.fit(X, y, "loo", lambdas=[lam], **options), np.log(refits(X, y, lam, **options))
    if family == "cox":
        expected *= 49 / 50  # each refit is centred on the mean of the other rows
    missed, whole = (np.abs(np.log(p) - expected).mean() for p in (fit.selection.predictions, fit.predict(X)))
    assert missed < (0.25 if family == "cox" else 0.15) * whole


@pytest.mark.parametrize("l1_ratio", [1, 0])
def test_wide_cox_predicts_as_well_as_with_folds(l1_ratio):
    X, y = sample("cox", 1060, 90)
    options = {"family": "cox", "l1_ratio": l1_ratio, "n_lambdas": 30}
    time, event = y[60:].T

    def new_loss(rule):
        eta = shrink.fit(X[:60], y[:60], rule, **options).predict(X[60:], kind="link")
        return event @ (np.log((time >= time[:, None]) @ np.exp(eta)) - eta) / event.sum()

    assert new_loss("loo") < new_loss("cv") + 0.05


@pytest.mark.parametrize("l1_ratio", [1, 0.5])
def test_a_level_seen_once_does_not_spoil_the_lasso(l1_ratio):
    X, y = sample(n=60, p=4)
    X[:, 3], y[7] = np.arange(60) == 7, y[7] + 6
    options = {"l1_ratio": l1_ratio, "standardize": False}
    left_out = shrink.fit(X, y, "loo", lambdas=[0.002], **options).selection.predictions
    assert left_out[7] == pytest.approx(refits(X, y, 0.002, **options)[7], abs=0.05)


def test_lasso_path_scores_equal_those_of_each_lambda_alone():
    X, y = sample(n=40, p=30)
    whole = shrink.fit(X, y, "loo", n_lambdas=30).selection
    alone = [shrink.fit(X, y, "loo", lambdas=[lam]).selection.mean[0] for lam in whole.lambdas[1:]]
    np.testing.assert_allclose(whole.mean[1:], alone, rtol=1e-6)


def test_inverses_follow_entries_exits_and_duplicates():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(60, 45))
    X[:, 1], sets = X[:, 0], rng.random((25, 45)) < 0.8
    directions, signs = invert_subsets(X.T @ X, sets)
    expected = [np.diag(X[:, mask] @ np.linalg.pinv(X[:, mask], rcond=1e-10)) for mask in sets]
    np.testing.assert_allclose(signs @ (directions @ X.T) ** 2, expected, atol=1e-9)


@pytest.mark.parametrize(("family", "l1_ratio"), [("gaussian", 0.5), ("binomial", 1), ("poisson", 0)])
def test_a_shared_hessian_changes_little(monkeypatch, family, l1_ratio):
    X, y = sample(family, 3000, 90)
    options = {"family": family, "l1_ratio": l1_ratio, "lambdas": np.geomspace(0.3, 1e-4, 15)}
    shared = shrink.fit(X, y, "loo", **options)
    monkeypatch.setattr(hessians, "_SAMPLE", 10**6)
    alone = shrink.fit(X, y, "loo", **options)
    optimism = [fit.selection.mean - fit.path.deviances for fit in (shared, alone)]
    assert not np.array_equal(*optimism)
    np.testing.assert_allclose(*optimism, rtol=0.03)


@pytest.mark.parametrize("variant", VARIANTS)
def test_single_precision_changes_little(monkeypatch, variant):
    (X, y), options = sample(n=2000, p=20), variants(2000, 20)[variant]
    double = shrink.fit(X, y, "loo", **options).selection
    monkeypatch.setattr(single_precision, "_WORTH_IT", 1)
    single = shrink.fit(X, y, "loo", **options).selection
    assert not np.array_equal(single.mean, double.mean)
    np.testing.assert_allclose([single.mean, single.se], [double.mean, double.se], rtol=1e-6)


def test_scoring_and_its_direction():
    X, y = sample("binomial", 80)
    wrong = shrink.fit(X, y, "loo", family="binomial", scoring="misclassification").selection
    assert wrong.mean.min() == pytest.approx(np.mean((wrong.predictions > 0.5) != y))
    area = shrink.fit(X, y, "loo", family="binomial", scoring="auc").selection
    assert area.null_score == area.mean[0] == pytest.approx(0.5)
    assert area.mean[area.index] == area.mean.max() > 0.6
    assert area.se[area.index] > 0

    X, y = sample()
    median = shrink.fit(X, y, "loo", penalty="ridge", scoring=lambda y, p: np.median(abs(y - p))).selection
    assert median.mean.min() == pytest.approx(np.median(abs(y - median.predictions)))

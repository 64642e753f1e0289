import numpy as np
import pytest
from oracle import Concave, Objective
from samples import FAMILIES, sample, weights_for
from scipy import sparse

import shrinkpath as shrink
from shrinkpath.tables import read_table

pytestmark = pytest.mark.parametrize("penalty", ["mcp", "scad"])


def orthogonal(p, n=150):
    """Centred, orthogonal columns of unit variance, and a y with known least-squares coefficients."""
    rng = np.random.default_rng(0)
    basis = np.linalg.qr(np.column_stack([np.ones(n), rng.normal(size=(n, p + 1))]))[0][:, 1:] * n**0.5
    z = np.linspace(-2, 2.1, p)
    return basis[:, :p], basis @ np.append(z, 1), z


def test_closed_form_on_orthogonal_columns(penalty):
    X, y, z = orthogonal(30)
    path = shrink.fit_path(X, y, penalty=penalty)
    lam, size = path.lambdas[:, None], np.abs(z)
    soft = np.maximum(size - lam, 0)
    if penalty == "mcp":
        expected = np.where(size > 3 * lam, size, soft / (1 - 1 / 3))
    else:
        expected = np.select(
            [size <= 2 * lam, size <= 3.7 * lam], [soft, (2.7 * size - 3.7 * lam) / 1.7], size
        )
    assert path.lambdas[0] == pytest.approx(2.1)
    np.testing.assert_allclose(path.coefs, expected * np.sign(z), atol=1e-9)


@pytest.mark.parametrize("bounds", [(-np.inf, np.inf), (-1.5, 4)])
def test_orthogonal_columns_of_little_variance_get_their_global_minimum(penalty, bounds):
    X, y, z = orthogonal(12)
    spreads = np.geomspace(0.1, 2, 12)
    path = shrink.fit_path(X * spreads, y, penalty=penalty, concavity=2.5, standardize=False, bounds=bounds)
    assert not path.coefs[0].any()
    assert np.isfinite(bounds[0]) or path.at(path.lambdas[0] * (1 - 1e-6)).coef.any()
    for lam, coefs in zip(path.lambdas[:60:6], path.coefs[:60:6], strict=True):
        charge = Concave(penalty, np.array([lam]), 2.5)
        for spread, best, coef in zip(spreads, z, coefs, strict=True):
            trials = np.append(np.clip(np.linspace(0, best / spread, 50), *bounds), coef)
            values = [(spread * b - best) ** 2 / 2 + charge.value(b) for b in trials]
            assert values[-1] <= min(values) + 1e-12


@pytest.mark.parametrize("family", FAMILIES, ids=str)
def test_every_family_is_stationary(penalty, family):
    X, y = sample(family, 150, 10)
    options = {"family": family, "penalty": penalty, "sample_weight": weights_for(150), "n_lambdas": 8}
    options |= {"standardize": False, "penalty_factor": [1, 0, 2, np.inf] + [1] * 6, "bounds": (-0.5, None)}
    path = shrink.fit_path(sparse.csr_array(X), y, **options)
    Objective(X, y, **options).check_path(path)


def test_the_check_rejects_the_lasso(penalty):
    X, y = sample()
    with pytest.raises(AssertionError, match="not optimal"):
        Objective(X, y, penalty=penalty).check_fit(shrink.fit(X, y, 0.1))


@pytest.mark.parametrize("family", ["gaussian", "poisson"])
def test_one_lambda_reaches_the_same_minimum_as_the_path(penalty, family):
    X, y = sample(family, 60, 200)
    path = shrink.fit_path(X, y, family=family, penalty=penalty)
    coarse = shrink.fit_path(X, y, family=family, penalty=penalty, n_lambdas=3)
    for lam, coef in zip(path.lambdas[20:60:13], path.coefs[20:60:13], strict=True):
        np.testing.assert_allclose(
            shrink.fit(X, y, lam, family=family, penalty=penalty).coef, coef, atol=1e-3
        )
        np.testing.assert_allclose(coarse.at(lam).coef, coef, atol=1e-3)


@pytest.mark.parametrize("lam", ["1se", "bic", shrink.MaxFeatures(3)], ids=str)
def test_rules_find_the_true_features_unshrunk(penalty, lam, tmp_path):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(200, 40))
    y = X[:, :3] @ [3, -3, 3] + rng.normal(size=200)
    shrink.fit(X, y, lam, penalty=penalty).save(tmp_path / "model.json")
    fit = shrink.load(tmp_path / "model.json")
    assert penalty.upper() in fit.summary().title
    assert np.flatnonzero(fit.coef).tolist() == [0, 1, 2]
    if lam != "1se":  # which gives up some fit on purpose
        np.testing.assert_allclose(fit.coef[:3], shrink.fit(X[:, :3], y, 0).coef, atol=1e-5)


def test_cross_validation_goes_on_past_separation(penalty):
    X, y = sample("binomial", 60, 100)
    assert np.isfinite(shrink.cross_validate(X, y, family="binomial", penalty=penalty, cv=3).mean).all()


@pytest.mark.parametrize("seed", range(5))
def test_the_default_concavity_follows_the_curvature_of_the_loss(penalty, seed, data):
    table = read_table(data / "golub.csv.gz").drop("split")
    fit = shrink.fit(table, "cancer", family="binomial", penalty=penalty, random_state=seed)
    assert fit.coef.any()
    assert fit.selection.chosen_score < 0.6


def test_the_units_of_y_do_not_change_the_default_shape(penalty):
    X, y = sample("poisson", 150, 10)
    one, other = (shrink.fit_path(X, y * unit, family="poisson", penalty=penalty) for unit in (1, 1000))
    np.testing.assert_allclose(other.coefs, one.coefs, atol=1e-4)


def test_an_automatic_grid_ends_before_the_classes_separate(penalty):
    X, y = sample("binomial", 60, 100)
    path = shrink.fit_path(X, y, family="binomial", penalty=penalty, concavity=3)
    assert "separates" in path.stop_reason
    assert path.deviances.min() > 1e-3 * path.null_deviance


def test_events_are_those_of_the_grid(penalty):
    path = shrink.fit_path(*sample(), penalty=penalty)
    events = path.events()
    assert len(events) >= 6
    assert all(not event.exact and event.lam in path.lambdas for event in events)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"concavity": 1}, "concavity must be"),
        ({"l1_ratio": 0.5}, "only one of them"),
        ({"feature_groups": [0, 0, 1, 1, 2, 2]}, "does not apply to feature_groups"),
        ({"bounds": (0.1, 1)}, "must allow a coefficient of 0"),
        ({"lam": "loo"}, "Use a number, 'cv', '1se', 'bic', MaxFeatures"),
        ({"lam": shrink.MaxPenalty(1)}, "whose fit can jump"),
    ],
)
def test_refusals(penalty, options, words):
    with pytest.raises(ValueError, match=words):
        shrink.fit(*sample(), penalty=penalty, **options)


def test_one_lambda_at_which_the_classes_separate_is_refused(penalty):
    with pytest.raises(shrink.SeparationError, match="does not hold them back"):
        shrink.fit([-2, -1, 1, 2], [0, 0, 1, 1], 0.01, family="binomial", penalty=penalty)

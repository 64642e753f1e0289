import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

import shrinkpath as shrink

rng = np.random.default_rng(0)
X = rng.normal(size=(60, 3))
USED = np.arange(60) % 6 > 0
WEIGHTS = np.where(USED, rng.uniform(1, 2, 60), 0)
COUNTS = rng.poisson(np.exp(X[:, 0]))


def spoiled(values, value):
    return np.where(USED.reshape(-1, *[1] * (np.ndim(values) - 1)), values, value)


@pytest.mark.parametrize("form", [np.asarray, sparse.csc_array, pd.DataFrame, np.ndarray.tolist])
@pytest.mark.parametrize(
    ("family", "y"),
    [
        ("gaussian", spoiled(X[:, 0] + COUNTS, np.inf)),
        ("poisson", spoiled(COUNTS, -1)),
        ("binomial", spoiled(np.where(COUNTS > 0, "yes", "no"), "unknown")),
        ("cox", spoiled(np.column_stack([COUNTS + 1, X[:, 1] < 1]), -9)),
    ],
)
def test_a_row_of_weight_0_may_hold_anything(form, family, y):
    per_row = {"sample_weight": WEIGHTS, "offset": spoiled(X[:, 2] / 9, -np.inf)}
    per_row["groups"] = spoiled(np.arange(60) // 2, np.nan)
    if family == "cox":
        per_row["strata"] = spoiled(np.arange(60) % 2, np.nan)
    options = {"family": family, "cv": 3, "n_lambdas": 8}
    fit = shrink.fit(form(spoiled(X, [np.nan, np.inf, 0])), y, **options, **per_row)
    expected = shrink.fit(X[USED], y[USED], **options, **{name: v[USED] for name, v in per_row.items()})
    assert_allclose(fit.selection.mean, expected.selection.mean, rtol=1e-4)
    assert fit.row_numbers.tolist() == np.flatnonzero(USED).tolist()


def test_nothing_is_learned_from_a_row_of_weight_0():
    table = pd.DataFrame({"x": X[:, 0], "town": spoiled(np.where(X[:, 1] > 0, "a", "b"), "c"), "w": WEIGHTS})
    table["y"] = spoiled(COUNTS > 0, 7)
    model = shrink.Logistic(0.01).fit(table, "y", sample_weight="w")
    assert model.fit_.feature_names == ["x", "town=a", "town=b"]
    assert model.classes_.tolist() == [0, 1]
    assert model.fit_.path.schema.n_without_target == 0
    basis = shrink.Basis("legendre", 3)
    fit = shrink.fit(spoiled(X[:, 0], 1e6), COUNTS, 0.1, basis=basis, sample_weight=WEIGHTS)
    expected = shrink.fit(X[USED, 0], COUNTS[USED], 0.1, basis=basis, sample_weight=WEIGHTS[USED])
    assert_allclose(fit.coef, expected.coef)


def test_rows_without_exposure_predict_0_and_are_not_scored():
    offset = spoiled(np.zeros(60), -np.inf)
    model = shrink.GLM(0.01, family="poisson").fit(X, COUNTS, WEIGHTS, offset)
    assert not model.predict(X, offset)[~USED].any()
    expected = model.score(X[USED], COUNTS[USED], WEIGHTS[USED], 0)
    assert model.score(spoiled(X, np.nan), COUNTS, WEIGHTS, offset) == expected


def test_errors_count_the_rows_as_given():
    bad = X.copy()
    bad[13, 1] = np.inf
    with pytest.raises(ValueError, match="row 13, column 1"):
        shrink.fit(bad, COUNTS, sample_weight=WEIGHTS)

"""A tall Polars frame is fitted where it lies, with the answer of the same numbers in an array."""

import numpy as np
import polars as pl
import pytest

import shrinkpath as shrink
from shrinkpath.api import checker

STORAGES = {
    "plain": lambda frame: frame,
    "chunks": lambda frame: pl.concat([frame[:777], frame[777:]], rechunk=False),
    "integers": lambda frame: frame.cast({"column_1": pl.Int32, "column_2": pl.Float32}),
}


@pytest.fixture
def tall(monkeypatch):
    monkeypatch.setattr(checker, "_WORTH_DEFERRING", 0)
    rng = np.random.default_rng(0)
    X = rng.normal(size=(30_000, 8))
    X[:, 1:3], X[:, 3] = np.round(9 * X[:, 1:3]), X[:, 3] + 1e6
    return X, X[:, 0] + X[:, 3] + rng.normal(size=len(X))


@pytest.mark.parametrize("storage", STORAGES)
@pytest.mark.parametrize(
    ("options", "is_copied"),
    [({}, False), ({"penalty": "ridge"}, False), ({"lam": 0.1}, False), ({"scoring": "mae"}, True)],
)
def test_least_squares(tall, storage, options, is_copied):
    X, y = tall
    fit = shrink.fit(STORAGES[storage](pl.DataFrame(X)), y, **options)
    assert (fit.path._source.rows.X._loader.whole is not None) == is_copied
    expected = shrink.fit(X, y, **options)
    np.testing.assert_allclose(fit.coef, expected.coef, atol=1e-9)
    assert fit.notes == expected.notes


@pytest.mark.parametrize("storage", STORAGES)
def test_logistic_regression_with_weights(tall, storage):
    X, y = tall
    options = {"family": "binomial", "lam": 0.01, "sample_weight": np.arange(len(y)) % 3, "tol": 1e-11}
    fit = shrink.fit(STORAGES[storage](pl.DataFrame(X)), y > 1e6, **options)
    np.testing.assert_allclose(fit.coef, shrink.fit(X, y > 1e6, **options).coef, atol=1e-5)


def test_a_missing_number_is_found(tall):
    X, y = tall
    X[20_000, 5] = np.nan
    with pytest.raises(ValueError, match="NaN at row 20000, column 'column_5'"):
        shrink.fit(pl.DataFrame(X).fill_nan(None), y, missing="error")

import dask.array as da
import numpy as np
import pandas as pd
import polars as pl
import pytest
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import shrinkpath as shrink
from shrinkpath.errors import InputError


def test_a_reference_level_gives_the_classical_table(rows):
    table = rows.select("x", "town", "count")
    options = {"family": "poisson", "penalty": "ridge", "tol": 1e-10}
    fit = shrink.fit(table, "count", 1e-7, reference={"town": "Crail"}, **options)
    peer = smf.poisson("count ~ x + C(town, Treatment('Crail'))", table.to_pandas()).fit(disp=0).params.values
    found = fit.coefficients()
    assert found.columns == ["feature", "column", "level", "coef", "coef_std", "rows", "ratio"]
    assert found["level"].to_list() == [None, None, "Ayr", "Bo'ness", "Crail"]
    assert found["rows"].to_list() == [None, None, *np.unique(table["town"], return_counts=True)[1]]
    assert_allclose(found["ratio"], np.exp([peer[0], peer[3], peer[1], peer[2], 0]), rtol=1e-4)
    assert_array_equal(fit.predict(rows), shrink.fit(table, "count", 1e-7, **options).predict(rows))
    assert fit.coefficients({"town": "Ayr"})["coef"][2] == 0


def test_the_months_of_a_date_are_levels_in_calendar_order():
    sold = np.arange("2021-01-01", "2025-01-01", dtype="datetime64[D]")
    fit = shrink.fit(pl.DataFrame({"sold": sold}), np.sin(np.arange(len(sold))), 0.1)
    months = fit.coefficients().filter(pl.col("feature").str.contains("month"))
    assert months.select("level", "rows").rows()[:3] == [("Jan", 124), ("Feb", 113), ("Mar", 124)]


def test_the_coefficients_give_the_linear_predictor(model, rows):
    table = model.coefficients()
    assert (table.filter(level="Crail")["coef"] == 0).all()
    assert table["ratio"].has_nulls() == (model.path.schema.family.name in ("gaussian", "multinomial"))
    design = np.column_stack([np.ones(len(rows)), rows["x"], rows["year"], rows["town"].to_dummies()])
    eta = model.predict(rows, offset=0, kind="link").reshape(len(rows), -1)
    if model.baseline:  # which has no intercept
        assert np.ptp(design[:, 1:] @ table["coef"].to_numpy() - eta[:, 0]) < 1e-10
    else:
        assert_allclose(design @ table["coef"].to_numpy().reshape(-1, 6).T, eta, atol=1e-10)


@pytest.mark.parametrize(
    ("reference", "message"),
    [({"twon": "Ayr"}, "'town'"), ({"town": "Air"}, "'Ayr'"), ({"x": 1}, "no levels"), ("Ayr", "must map")],
)
def test_a_wrong_reference_is_named(rows, reference, message):
    with pytest.raises(InputError, match=message):
        shrink.fit(rows.select("x", "town", "amount"), "amount", 0.1, reference=reference)


def test_contributions_sum_to_the_linear_predictor(model, rows):
    table = model.contributions(rows)
    names = ["baseline", "x", "year", "town"]
    if model.coef.ndim == 1:
        assert table.columns == [*names, "offset"]
    else:
        assert table.columns == ["target" if model.classes is None else "class", *names]
    assert_allclose(
        table.select(pl.col(pl.Float64)).sum_horizontal(),
        model.predict(rows, kind="link").ravel(),
        atol=1e-10,
    )
    assert_allclose(table.select("x", "year", "town").mean(), 0, atol=1e-10)
    assert model.contributions(rows.clear()).columns == table.columns


@pytest.mark.parametrize("stored", [np.asarray, np.asfortranarray, sparse.csr_array, sparse.dok_array])
def test_an_arrays_contributions_are_its_centred_products(rows, stored):
    X = rows.select("x", "shift", "year").to_numpy()
    for lam in (0.2, 100):
        fit = shrink.fit(X, rows["amount"], lam)
        table = fit.contributions(stored(X)).to_numpy()
        assert_allclose(table[:, 0], rows["amount"].mean())
        assert_allclose(table[:, 1:], (X - X.mean(axis=0)) * fit.coef, atol=1e-10)


def test_a_basis_contributes_by_column_whatever_its_name(rows):
    table = rows.select("amount", baseline="x")
    fit = shrink.fit(table, "amount", 0.01, basis=shrink.Basis("legendre", 3))
    found = fit.contributions(table)
    assert found.columns == ["(baseline)", "baseline"]
    assert_allclose(found.sum_horizontal(), fit.predict(table))


def test_a_dict_is_one_row_or_columns(model, rows):
    expected = model.predict(rows[:3])
    assert_allclose(model.predict(rows.row(0, named=True)), expected[:1])
    assert_allclose(model.predict(rows[:3].to_pandas().iloc[0].to_dict()), expected[:1])
    for columns in (rows[:3].to_dict(as_series=False), rows[:3].to_dict(), dict(rows[:3].to_pandas())):
        assert_allclose(model.predict(columns), expected)


def test_a_dict_may_mix_types_and_single_values(rows):
    fit = shrink.fit(rows.select("x", "year", "town", "amount"), "amount", 0.01, missing="impute")
    given = {"town": "Ayr", "year": np.int64(2000), "x": [1, 2.5, None, pd.NA, np.float32(1)], "other": {}}
    expected = pl.DataFrame({"town": "Ayr", "year": 2000, "x": [1.0, 2.5, None, None, 1.0]})
    assert_allclose(fit.predict(given), fit.predict(expected))
    with pytest.raises(InputError, match="'x' has length 5, and its 'year' has length 1"):
        fit.predict(given | {"year": [2000]})
    with pytest.raises(InputError, match="no column 'year'"):
        fit.predict({"x": 1, "town": "Ayr"})


def test_an_array_model_matches_a_dict_by_name(rows):
    fit = shrink.fit(rows.select("x", "year").to_numpy(), rows["amount"], 0.01)
    assert_allclose(fit.predict({"x1": 2000, "x0": 1}), fit.predict([[1, 2000]]))
    with pytest.raises(InputError, match="'x0'"):
        fit.predict({"year": 2000, "x": 1})


def test_a_threshold_gives_labels(rows):
    X = rows.select("x", "year").to_numpy()
    fit = shrink.fit(X, rows["outcome"], 0.01, family="binomial")
    expected = np.where(fit.predict(X) > 0.8, "yes", "no")
    assert_array_equal(fit.predict(X, threshold=0.8), expected)
    assert_array_equal(fit.predict(da.from_array(X, 100), threshold=0.8, kind="label").compute(), expected)
    for wrong in ({"threshold": 80}, {"threshold": 0.5, "kind": "link"}):
        with pytest.raises(InputError, match="threshold"):
            fit.predict(X, **wrong)
    with pytest.raises(InputError, match="needs a binomial model"):
        shrink.fit(X, rows["amount"], 0.01).predict(X, threshold=0.5)

"""Published tables, certified values and real data."""

import re

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from oracle import Objective
from samples import public

import shrinkpath as shrink

TEXTBOOK = {"objective": "sum", "fit_intercept": False, "standardize": False}


def test_crime_table(data):
    """Hastie, Tibshirani and Wainwright, Statistical Learning with Sparsity, Table 2.2."""
    X, y = public(data, "crime")
    assert_allclose(shrink.fit(X, y, 0).coef, [10.98, -6.09, 5.48, 0.38, 5.50], atol=0.005)
    lasso = shrink.fit(X, y, 30.1).coef
    assert_allclose(lasso[:3], [8.84, -1.41, 3.12], atol=0.01)
    assert not lasso[3:].any()
    assert_allclose(shrink.fit(X[:, :3], y, 0).coef, [11.29, -4.76, 3.44], atol=0.005)


@pytest.mark.parametrize(
    ("lam", "expected"),
    [
        (1e6, [0, 8.9534, 0, 0, 0]),
        (1e4, [11.2938, 0.1085, 12.3001, 2.9887, 0]),
        (3e3, [10.999, 0, 13.3582, 3.1248, 0]),
        (0.1, [11.2023, -0.1611, 13.7961, 3.6544, -1.4547]),
    ],
)
def test_crime_with_the_textbook_objective(data, lam, expected):
    X, y = public(data, "crime")
    for fit in shrink.fit(X, y, lam, **TEXTBOOK), shrink.fit_path(X, y, **TEXTBOOK).at(lam):
        assert_allclose(fit.coef, expected, atol=5e-5)
        assert np.array_equal(fit.coef == 0, np.equal(expected, 0))
        assert (fit.lam, fit.l1_ratio, fit.intercept) == (lam, 1, 0)


def test_crime_entry_points(data):
    path = shrink.fit_path(*public(data, "crime"), **TEXTBOOK)
    assert path.lambdas[0] == pytest.approx(4_182_720, rel=1e-12)
    assert path.at(786_541.40).coef[0] == 0
    assert path.at(786_541.38).coef[0] > 0


@pytest.mark.parametrize(
    ("lam", "expected", "error"),
    [
        (0, [2.465, 0.680, 0.263, -0.141, 0.210, 0.305, -0.288, -0.021, 0.267], 0.521),
        (0.209, [2.468, 0.533, 0.169, 0, 0.002, 0.094, 0, 0, 0], 0.479),
    ],
)
def test_prostate_table(data, lam, expected, error):
    """Hastie, Tibshirani and Friedman, The Elements of Statistical Learning, Table 3.3."""
    table = pd.read_csv(data / "prostate.csv")
    X, y, train = table.iloc[:, 1:9].to_numpy(), table.lpsa.to_numpy(), (table.train == "T").to_numpy()
    X = (X - X.mean(axis=0)) / X.std(axis=0, ddof=1)
    fit = shrink.fit(X[train], y[train], lam)
    assert_allclose([fit.intercept, *fit.coef], expected, atol=1e-3)
    assert np.mean((fit.predict(X[~train]) - y[~train]) ** 2) == pytest.approx(error, abs=1e-3)


def test_diabetes_order_of_entry(data):
    """Efron, Hastie, Johnstone and Tibshirani, Least Angle Regression."""
    active = shrink.fit_path(*public(data, "diabetes"), n_lambdas=2000).coefs != 0
    changes = np.nonzero(active[1:] != active[:-1])[1] + 1
    assert changes.tolist() == [3, 9, 4, 7, 2, 10, 5, 8, 6, 1, 7, 7]


@pytest.mark.parametrize(
    ("name", "digits"),
    [
        *((name, 8) for name in ["Longley", "Norris", "Pontius", "NoInt1", "NoInt2"]),
        *((f"Wampler{i}", 8) for i in (1, 2, 3)),
        ("Filip", 6),
    ],
)
@pytest.mark.parametrize("options", [{}, {"penalty": "ridge"}, {"standardize": False}], ids=str)
def test_nist_certified_coefficients(data, name, digits, options):
    file = data / "nist" / f"{name}.dat"
    certified = dict(re.findall(r"^\s+B(\d+)\s+(\S+)", file.read_text(), re.MULTILINE))
    table = np.loadtxt(file, skiprows=60)
    X = table[:, 1:] if name == "Longley" else table[:, 1:] ** np.arange(1, max(map(int, certified)) + 1)
    fit = shrink.fit(X, table[:, 0], 0, fit_intercept="0" in certified, **options)
    found = np.append(fit.intercept, fit.coef)[-len(certified) :]
    assert_allclose(found, np.array(list(certified.values()), float), rtol=10.0**-digits)


@pytest.mark.parametrize("name", ["crime", "diabetes64", "gasoline", "riboflavin"])
@pytest.mark.parametrize("penalty", ["lasso", "enet", "ridge"])
def test_real_paths_are_optimal(data, name, penalty):
    X, y = public(data, name)
    path = shrink.fit_path(X, y, penalty=penalty)
    assert len(path.lambdas) == 100
    Objective(X, y, penalty=penalty).check_path(path)


@pytest.mark.parametrize(
    "options", [{}, {"penalty_factor": [0, 1, 1, 1, 1]}, {"bounds": (-1, 9)}, TEXTBOOK], ids=str
)
def test_crime_at_a_tiny_lambda_is_the_unpenalized_fit(data, options):
    X, y = public(data, "crime")
    assert_allclose(shrink.fit(X, y, 1e-10, **options).coef, shrink.fit(X, y, 0, **options).coef, rtol=1e-8)

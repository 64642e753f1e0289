"""Each example runs, saves its picture, and bears out what docs/pictures.md says of it."""

import runpy
import sys
from pathlib import Path
from types import SimpleNamespace

import matplotlib.pyplot as plt
import numpy as np
import pytest

import shrinkpath as shrink

ROOT = Path(__file__).parents[1]


@pytest.fixture
def run(tmp_path, monkeypatch):
    def run(name, *arguments):
        monkeypatch.setattr(sys, "argv", [name, str(tmp_path / "new"), *map(str, arguments)])
        variables = runpy.run_path(str(ROOT / "examples" / f"{name}.py"), run_name="__main__")
        assert plt.imread(tmp_path / "new" / f"{name}.png").std() > 0.05
        return SimpleNamespace(**variables)

    plt.switch_backend("agg")
    yield run
    plt.close("all")


def test_every_example_is_tested_and_shown():
    page = (ROOT / "docs" / "pictures.md").read_text(encoding="utf-8")
    for script in (ROOT / "examples").glob("*.py"):
        assert f"test_{script.stem}" in globals()
        assert f"(images/{script.stem}.png)" in page
        assert (ROOT / "docs" / "images" / f"{script.stem}.png").is_file()


def test_ridge_overfitting(run):
    example = run("ridge_overfitting")
    errors = example.errors
    np.testing.assert_allclose(example.least_squares["degree 20"].predict(example.x), example.y, atol=1e-6)
    assert errors["degree 20"] > 1000
    assert errors["λ = 0.001"] < errors["λ = 1e-06"] < errors["λ = 10"] / 3
    assert max(errors["λ = 0.001"], errors["the elbow"]) < 1.1 * errors["degree 4"]


def test_lasso_recovery(run):
    example = run("lasso_recovery")
    fits = [example.least_squares, *example.penalized.values()]
    plain, ridge, *lassos = (np.linalg.norm(fit.coef - example.true_coef) for fit in fits)
    assert plain > 100 * ridge > 300 * max(lassos)
    assert [np.count_nonzero(fit.coef) for fit in fits] == [20, 20, 8, 5]
    assert fits[-1].coef[:5].all()


@pytest.mark.parametrize("file", ["crime.txt", "ch7_data_crime.txt", "crime.csv"])
def test_crime_paths(run, data, file):
    ridge, lasso = run("crime_paths", data / file).paths.values()
    assert ridge.coefs.all()
    entries = [lasso.lambdas[used].max() for used in (lasso.coefs != 0).T]
    assert [lasso.feature_names[j] for j in np.argsort(entries)[:-3:-1]] == ["hs", "funding"]
    # Found by trying every pattern of signs.
    np.testing.assert_allclose(lasso.at(1e6).coef, [0, 8.9534, 0, 0, 0], atol=1e-4)
    np.testing.assert_allclose(lasso.at(3e3).coef, [10.999, 0, 13.3582, 3.1248, 0], atol=1e-4)
    np.testing.assert_allclose(lasso.coefs[0], [11.2023, -0.1611, 13.7961, 3.6544, -1.4547], atol=1e-4)


def test_bias_variance(run):
    example = run("bias_variance")
    ridge = example.ridge
    assert example.lasso.mse.min() < ridge.mse.min() < example.at_bound < example.plain
    assert (ridge.mse[ridge.lambdas <= ridge.theobald_bound] < example.plain).all()
    assert (np.diff(ridge.bias2) < 0).all()
    assert (np.diff(ridge.variance) > 0).all()


def test_standardize(run):
    changes = run("standardize").changes
    assert changes[False] > 3
    assert changes[True] < 1e-9


def test_geometry(run):
    example = run("geometry")
    assert (example.lasso.coef != 0).tolist() == [False, True]
    assert example.ridge.coef.all()


def test_diabetes(run):
    data = run("diabetes").data
    coefs = shrink.fit_path(data.data, data.target, n_lambdas=1000).coefs
    entries = (coefs != 0).argmax(axis=0)
    assert (np.argsort(entries) + 1).tolist() == [3, 9, 4, 7, 2, 10, 5, 8, 6, 1]  # Efron et al. (2004)
    assert np.abs(np.diff(1 * (coefs != 0), axis=0)).sum(axis=0).tolist() == [1] * 6 + [3] + [1] * 3

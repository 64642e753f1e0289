"""Notes that name gross outliers and codes for missing."""

import numpy as np
import polars as pl
import pytest
from samples import FAMILIES, TWEEDIE, sample
from scipy import sparse
from typer.testing import CliRunner

import shrinkpath as shrink
from shrinkpath.cli.commands import app

ROW = "row 18 (counting from 1; 17 in Python)"


def made(n=200, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, 3))
    return rng, X, X @ [3, -2, 1] + rng.normal(size=n)


def noted(fit, words):
    return " ".join(note for note in fit.notes if words in note)


@pytest.mark.parametrize(("n", "value"), [(200, 999), (200, -100), (40, 999), (30_000, 999)])
def test_an_outlier_is_named_in_place_of_no_signal(n, value):
    _, X, y = made(n)
    y[17] = value
    [note] = shrink.fit(X, y).notes
    assert note.startswith(f"In the target, {ROW} holds {value},")


@pytest.mark.parametrize("family", ["poisson", "gamma", TWEEDIE])
@pytest.mark.parametrize("has_offset", [False, True])
def test_an_outlier_under_a_log_link(family, has_offset):
    X, y = sample(family, 200)
    y[17], offset = 9999, X[:, 5] / 5 if has_offset else None
    assert ROW in noted(shrink.fit(X, y, family=family, offset=offset, cv=3, n_lambdas=10), "outlier")


@pytest.mark.parametrize("family", FAMILIES)
def test_an_outlier_in_a_predictor(family):
    X, y = sample(family, 200)
    assert not noted(shrink.fit(X, y, 0.05, family=family), "outlier")
    X[17, 0] = 999
    assert f"column 'x0', {ROW}" in noted(shrink.fit(sparse.csr_array(X), y, 0.05, family=family), "outlier")


def test_outliers_do_not_mask_each_other_or_hide_outside_the_sample():
    _, X, y = made(30_000)
    X[[150, 160], 1] = 5000, -7000
    assert "rows 151, 161 " in noted(shrink.fit(X, y, 0.1), "outlier")


def test_an_outlier_in_one_of_several_targets():
    _, X, y = made()
    Y = np.c_[y, -y]
    Y[17, 1] = 999
    assert f"target 1, {ROW}" in noted(shrink.fit(X, Y, 0.1), "outlier")


def test_rows_that_were_left_out_still_count(tmp_path):
    _, X, y = made()
    y[[3, 17]] = np.nan, 999
    pl.DataFrame(X).with_columns(y=pl.Series(y).fill_nan(None)).write_csv(tmp_path / "data.csv")
    result = CliRunner().invoke(app, ["fit", str(tmp_path / "data.csv"), "--target", "y"])
    assert f"In the target 'y', {ROW}" in " ".join(result.stderr.split())


def test_heavy_tails_are_no_outliers():
    rng = np.random.default_rng(0)
    fits = [shrink.fit(rng.lognormal(0, 1.5, (200, 5)), rng.lognormal(0, 1.5, 200), 0.1) for _ in range(50)]
    assert sum(bool(noted(fit, "outlier")) for fit in fits) <= 2  # each has a chance of about 1 in 100


@pytest.mark.parametrize("code", [-200, -999, 9999, -1, 999.9])
def test_a_code_is_named_with_its_columns(code):
    rng, X, y = made(500)
    X, y = X + 10, y + 30
    y[rng.random(500) < 0.2], X[rng.random(500) < 0.1, 0], X[5, 2] = code, code, code
    note = noted(shrink.fit(pl.DataFrame(X, ["a", "b", "c"]).with_columns(y=y), "y"), "for missing")
    assert note.startswith(f"The value {code} in the target 'y' and in columns 'a', 'c' looks")
    assert f"missing_values=[{code}]" in note


@pytest.mark.parametrize("family", FAMILIES)
def test_several_codes_in_an_answer(family):
    X, y = sample(family, 200)
    X[:, 1] = np.resize([1, 2, 3, 4, 5, 1, 2, 3, 98, 99], 200)
    assert "values 98, 99 in column 'x1'" in noted(shrink.fit(X, y, 0.1, family=family), "for missing")


def test_floors_ceilings_and_scales_are_no_codes():
    rng, _, y = made(500)
    columns = [
        np.where(rng.random(500) < 0.3, 0, rng.normal(500, 20, 500)),
        np.minimum(rng.lognormal(8, 1, 500).round(), 9999),
        np.minimum(rng.integers(18, 110, 500), 99),
        np.maximum(rng.normal(0, 80, 500), -99),
        *(rng.choice(values, 500) for values in ([-1, 1], [-1, 0, 1], [0, 1, 10, 1000], range(-3, 30))),
    ]
    assert not noted(shrink.fit(np.column_stack(columns), y, 0.1), "for missing")


def test_the_way_out_of_a_code_works(tmp_path):
    _, X, y = made()
    y[::5], X[::7, 0] = -200, -200
    pl.DataFrame(X).with_columns(y=y).write_csv(tmp_path / "data.csv")
    command = ["fit", str(tmp_path / "data.csv"), "--target", "y"]
    assert "code for missing" in " ".join(CliRunner().invoke(app, command).stderr.split())
    result = CliRunner().invoke(app, [*command, "--missing-values", "-200", "--missing", "impute"])
    assert result.exit_code == 0
    assert "Note" not in result.stderr

import io

import duckdb
import numpy as np
import polars as pl
from numpy.testing import assert_allclose

import shrinkpath as shrink


def read(result):
    return pl.read_csv(io.StringIO(result.stdout))


def test_the_coefficients_keep_text_as_text(run, table):
    table.with_columns(pl.col("kind").replace("p", "=1+1")).rename({"a": "@a"}).write_csv("t.csv")
    run("fit t.csv --target y --lam 0.01 --reference kind==1+1 --out m.json")
    found = read(run("export m.json --csv"))
    assert found["feature"][1] == "'@a"
    assert found.filter(level="'=1+1")["coef"].item() == 0
    assert_allclose(found["coef"], shrink.load("m.json").coefficients()["coef"])
    assert read(run("export m.json --csv --reference kind=q")).filter(level="q")["coef"].item() == 0
    assert "--reference names the level 'z'" in run("export m.json --csv --reference kind=z", 1).stderr
    assert "COL=LEVEL" in run("fit t.csv --target y --reference q", 1).stderr


def test_predictions_are_explained_and_labelled_at_a_threshold(run, table):
    table.with_columns(y=np.where(table["y"] > 1, "up", "down")).write_csv("t.csv")
    run("fit t.csv --target y --family binomial --offset w --lam 0.01 --out m.json")
    found = read(run("predict m.json t.csv --explain --threshold 0.9"))
    eta = found.select("^contribution_.*$").sum_horizontal().to_numpy()
    assert_allclose(1 / (1 + np.exp(-eta)), found["probability_up"])
    assert ((found["label"] == "up") == (found["probability_up"] > 0.9)).all()
    assert "--threshold" in run("predict m.json t.csv --threshold 2", 1).stderr


def test_each_class_is_explained(run, table):
    run("fit t.csv --target kind --family multinomial --lam 0.01 --out m.json")
    found = read(run("predict m.json t.csv --explain --link --stream"))
    assert_allclose(found.select("^contribution_.*_q$").sum_horizontal(), found["link_q"], atol=1e-12)


def test_the_query_predicts(run, table, tmp_path):
    run("fit t.csv --target y --family gamma --lam 0.01 --out m.json")
    query = run("export m.json --sql duckdb --table houses").stdout
    run("export m.json --sql duckdb --table houses --out q.sql")
    assert (tmp_path / "q.sql").read_text() == query
    with duckdb.connect() as base:
        base.execute("CREATE TABLE houses AS FROM 't.csv'")
        assert_allclose(base.sql(query).pl()["prediction"], read(run("predict m.json t.csv"))["prediction"])
    assert "--sql" in run("export m.json --sql excel", 1).stderr
    assert "one of --csv" in run("export m.json", 1).stderr
    assert "only to --sql" in run("export m.json --csv --link", 1).stderr

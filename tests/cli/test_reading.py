"""Indexes, partitions, codes for missing, and mistaken arguments."""

import io
import json

import polars as pl
import pytest

STREAMS = pytest.mark.parametrize("stream", ["--stream", "--no-stream"])


def coef(run, line):
    return json.loads(run(f"fit {line} --lam 0.01 --json").stdout)["coef"]


def predictions(run, line):
    return pl.read_csv(io.StringIO(run(f"predict m.json {line}").stdout))


@STREAMS
def test_an_index_is_read_only_where_it_is_named(run, table, stream):
    table.with_row_index("id").to_pandas().set_index(["id", "y", "w"]).to_parquet("t.parquet")
    expected = coef(run, "t.csv --target y --weights w")
    assert coef(run, f"t.parquet --target y --weights w --out m.json {stream}") == pytest.approx(expected)
    assert predictions(run, f"t.parquet --keep id {stream}")["id"].to_list() == list(range(60))


@STREAMS
def test_partitions_are_columns(run, table, stream):
    table.write_parquet("hv", partition_by="kind")
    table.filter(kind="q").write_parquet("new", partition_by="kind")
    expected = coef(run, "t.csv --target y")
    for data in ("hv", "'hv/*/*.parquet'"):
        assert coef(run, f"{data} --target y --out m.json {stream}") == pytest.approx(expected, abs=1e-3)
    own = predictions(run, "t.csv").filter(table["kind"] == "q")["prediction"].to_list()
    assert predictions(run, f"new {stream}")["prediction"].to_list() == pytest.approx(own)


@STREAMS
def test_a_model_remembers_its_codes_for_missing(run, table, stream):
    table = table.with_columns(id=-pl.int_range(180, 240))
    holes = table.with_columns(a=pl.when(pl.col("w") > 1.2).then("a"), y=pl.when(pl.col("b") < 1).then("y"))
    holes.write_csv("holes.csv")
    holes.fill_null(-200).write_csv("coded.csv")
    flags = f"--target y --drop id --missing impute {stream}"
    expected = coef(run, f"holes.csv {flags}")
    assert coef(run, f"coded.csv {flags} --missing-values -200,999 --out m.json") == expected
    found = predictions(run, f"coded.csv --keep id {stream}")
    assert found["prediction"].equals(predictions(run, "holes.csv")["prediction"])
    assert found["id"].equals(table["id"])
    assert "one code or two" in run(f"fit coded.csv {flags} --missing-values -200,0", 1).stderr


def test_mistaken_arguments_are_named(run, table):
    run("fit t.csv --target y --lam 0.1 --out m.json")
    assert "a model, not data" in run("fit m.json --target y", 1).stderr
    assert "a model, not data" in run("predict m.json m.json", 1).stderr
    assert "model comes first" in run("predict t.csv m.json", 1).stderr
    assert "--no-header" in run("fit t.csv --target 3", 1).stderr
    assert "--separator" in run("fit t.csv --target y --separator ';'", 1).stderr
    assert "--l1-ratio" in run("fit t.csv --target y --alpha 0.5", 2).stderr
    assert "--folds" in run("fit t.csv --target y --nfolds=5", 2).stderr


def test_survival_columns(run, table):
    table = table.with_columns(dead=(pl.col("b") < 1).cast(int), big=pl.col("w") > 1.5)
    table.with_columns(both=pl.concat_str("kind", "big")).write_csv("t.csv")
    flags = "t.csv --family cox --target y,dead --drop kind,big,both"
    expected = coef(run, f"{flags} --strata both --out m.json")
    survival = predictions(run, "t.csv --survival-at 1")["survival_1"].to_list()
    assert coef(run, f"{flags} --strata kind,big --out m.json") == pytest.approx(expected)
    assert predictions(run, "t.csv --survival-at 1")["survival_1"].to_list() == pytest.approx(survival)
    assert "Swap" in run("fit t.csv --family cox --target dead,y", 1).stderr

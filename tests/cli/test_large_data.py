"""Patterns, several files, and streaming."""

import io
import json

import numpy as np
import polars as pl
import pytest
from streaming import table, write

from shrinkpath.cli import data_files


def fitted(run, line):
    result = json.loads(run(f"fit {line} --target y --json").stdout)
    return [result["n_rows"], result["lam"], result["score"]["mean"], *result["coef"].values()]


@pytest.mark.parametrize("kind", ["csv", "parquet"])
@pytest.mark.parametrize("flags", ["--weights w --groups shop --drop x3", "--time shop --categorical w"])
def test_files_are_one_table_whether_streamed_or_not(run, tmp_path, kind, flags):
    write(table(), tmp_path, kind)
    getattr(table(), f"write_{kind}")(tmp_path / "whole")
    expected = fitted(run, f"whole {flags}")
    names = " ".join(sorted(file.name for file in tmp_path.glob("part*")))
    for data in (names, "part*", "part* --stream", "whole --stream"):
        assert fitted(run, f"{data} {flags}") == pytest.approx(expected, rel=1e-6, abs=1e-7)


@pytest.mark.parametrize("kind", ["csv", "parquet"])
def test_large_data_streams_by_itself(run, tmp_path, monkeypatch, kind):
    write(table(), tmp_path, kind)
    assert "streamed" not in run("fit part* --target y --lam loo").stderr
    monkeypatch.setattr(data_files, "_LARGE", 1e-9)
    assert "so it is streamed" in run("fit part* --target y --report r.html").stderr
    assert "needs all rows in memory" in run("fit part* --target y --lam loo", 1).stderr
    run("fit part* --target y --lam loo --no-stream")


def test_predict_streams(run, tmp_path):
    frame = table("binomial")
    write(frame, tmp_path, "csv")
    frame[:400].write_csv(tmp_path / "early.csv")
    run("fit early.csv --target y --family binomial --lam 0.01 --missing error --out m.json")
    write(frame, tmp_path, "csv", [0, 0, 1, 4, 130, 500, 550, 600])
    whole, streamed = (run(f"predict m.json part* --keep shop {flag}") for flag in ("", "--stream"))
    expected, found = (pl.read_csv(io.StringIO(result.stdout)) for result in (whole, streamed))
    assert found.height == 600
    assert found.drop("probability_yes").equals(expected.drop("probability_yes"))
    np.testing.assert_allclose(found["probability_yes"], expected["probability_yes"], rtol=1e-7)
    assert streamed.stderr.count("not in the training data") == 1
    run("predict m.json part* --keep shop --stream --out out.csv")
    assert (tmp_path / "out.csv").read_text() == streamed.stdout

    frame[550:].with_columns(x1=None).write_csv(tmp_path / "part06.csv")
    message = run("predict m.json part* --stream --out out.csv", 1).stderr
    assert "In 'part06.csv': the data is NaN at row 1, column 'x1'" in message
    assert (tmp_path / "out.csv").read_text() == streamed.stdout


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("fit part* --target y --out part03.csv", "would overwrite an input"),
        ("fit none*.csv --target y", "No file matches 'none*.csv'"),
        ("fit part* --target town --family gaussian --stream", "--family multinomial"),
        ("fit part* --target y,w --family cox --stream", "--no-stream"),
        ("fit part* --target y --time town --stream", "--no-stream"),
        ("fit - --target y --stream", "Standard input is read whole"),
    ],
)
def test_mistakes(run, tmp_path, line, message):
    write(table().reverse(), tmp_path, "csv", [0, 300, 400, 500, 600])
    assert message in run(line, 1).stderr

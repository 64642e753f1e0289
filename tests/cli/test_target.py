import io

import numpy as np
import polars as pl
import pytest


@pytest.mark.parametrize("how", ["--stream", "--no-stream"])
def test_classes_and_the_positive_one(run, table, how):
    table.with_columns(y=np.where(table["y"] > 1, "high", "low")).write_csv("t.csv")
    assert "For the other: --positive high." in " ".join(run(f"fit t.csv --target y {how}").stdout.split())
    run(f"fit t.csv --target y --positive high --out m.json {how}")
    predicted = pl.read_csv(io.StringIO(run("predict m.json t.csv").stdout))
    assert np.corrcoef(predicted["probability_high"], table["y"] > 1)[0, 1] > 0.6


@pytest.mark.parametrize("how", ["--stream", "--no-stream"])
def test_exposure(run, table, how):
    table = table.with_columns(pl.col("y").round(), twice=2 * table["w"])
    table.write_csv("t.csv")
    run(f"fit t.csv --target y --exposure w --drop twice --out m.json {how}")
    once, twice = (
        pl.read_csv(io.StringIO(run(f"predict m.json t.csv {how} {flag}").stdout))["prediction"].to_numpy()
        for flag in ("", "--exposure twice")
    )
    assert once.sum() == pytest.approx(table["y"].sum(), rel=1e-4)
    assert twice == pytest.approx(2 * once)

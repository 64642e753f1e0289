import io
import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import shrinkpath as shrink
from shrinkpath import load
from shrinkpath.features.basis import Basis
from shrinkpath.tables import read_table


def csv(result):
    return pl.read_csv(io.StringIO(result.stdout))


@pytest.mark.parametrize(
    ("file", "flags", "first"),
    [
        ("hitters.csv", "--target Salary", "prediction"),
        ("credit.csv", "--target Balance --drop ID", "prediction"),
        ("ames.csv.gz", "--target price --drop Order,PID --missing impute --lam 1000", "prediction"),
        ("winequality-red.csv", "--target quality", "prediction"),
        (
            "bikeshare.csv",
            "--target bikers --drop casual,registered --categorical hr --family poisson --lam 1",
            "prediction",
        ),
        ("saheart.csv", "--target chd --drop row.names --family binomial --folds 3", "probability_1"),
        (
            "pbc.csv",
            "--target time,status --event 2 --family cox --missing impute --lam 0.05",
            "relative_risk",
        ),
    ],
)
def test_public_data_goes_from_the_file_to_predictions(run, data, file, flags, first):
    summary = run(f"fit {data / file} {flags} --out m.json").stdout
    assert run("show m.json").stdout == summary
    predicted = csv(run(f"predict m.json {data / file}"))[first]
    np.testing.assert_allclose(predicted, load("m.json").predict(read_table(data / file)))


def test_classes_get_a_probability_each_and_a_label(run, table):
    flags = "--target kind --family multinomial --lam 0.01"
    result = json.loads(run(f"fit t.csv {flags} --out m.json --json").stdout)
    assert list(result["coef"]["a"]) == list(result["intercept"]) == ["p", "q", "r"]
    predicted = csv(run("predict m.json t.csv"))
    assert predicted.columns == ["probability_p", "probability_q", "probability_r", "label"]
    fit = shrink.fit(table, "kind", 0.01, family="multinomial")
    assert predicted["label"].to_list() == fit.predict(table, kind="label").tolist()


def test_the_offset_is_found_by_its_name(run, table):
    run("fit t.csv --target y --family gamma --offset b --lam 0.1 --out m.json")
    expected = shrink.fit(table, "y", 0.1, family="gamma", offset="b").predict(table, kind="link")
    np.testing.assert_allclose(csv(run("predict m.json t.csv --link"))["link"], expected)
    table.rename({"b": "other"}).write_csv("new.csv")
    assert "--offset" in run("predict m.json new.csv", 1).stderr
    np.testing.assert_allclose(csv(run("predict m.json new.csv --link --offset other"))["link"], expected)


def test_survival_with_a_named_event_and_strata(run, table):
    table = table.with_columns(site=(pl.col("b") > 0).cast(int))
    table.write_csv("t.csv")
    run("fit t.csv --target y,kind --event p,q --family cox --strata site --lam 0.1 --out m.json")
    coded = table.with_columns(kind=pl.col("kind") != "r")
    fit = shrink.fit(coded, ["y", "kind"], 0.1, family="cox", strata="site")
    fit.save("python.json")
    for model in ("m.json", "python.json"):
        predicted = csv(run(f"predict {model} t.csv --survival-at 1,2.5"))
        np.testing.assert_allclose(predicted["survival_1", "survival_2.5"], fit.survival(coded, [1, 2.5]))


def test_survival_with_strata_of_two_columns(run, table):
    table = table.with_columns(site=(pl.col("b") > 0).cast(int), died=pl.col("w") > 1.2)
    table.write_csv("t.csv")
    fit = shrink.fit(table, ["y", "died"], 0.1, family="cox", strata=["site", "kind"])
    fit.save("m.json")
    for flag in ("", "--strata site,kind"):
        predicted = csv(run(f"predict m.json t.csv --survival-at 1 {flag}"))
        np.testing.assert_allclose(predicted["survival_1"], fit.survival(table, [1])[:, 0])
    assert "as many columns" in run("predict m.json t.csv --survival-at 1 --strata site", 1).stderr


def test_svmlight_from_standard_input(run):
    rows = "7 1:1 2:1\n3 1:1 2:-1\n1 1:-1 2:1\n1 1:-1 2:-1\n"
    run("fit - --svmlight --lam 0.5 --out m.json", stdin=rows)
    Path("new.svm").write_text("0 1:2\n")
    assert csv(run("predict m.json new.svm"))["prediction"].to_list() == pytest.approx([6])


@pytest.mark.usefixtures("table")
def test_an_unseen_level_is_noted_and_inputs_are_safe(run):
    run("fit t.csv --target y --lam 0.1 --out m.json")
    assert "'kind' has 'new'" in run("predict m.json -", stdin="kind,w,b,a\nnew,1,2,3\n").stderr
    for name in ("m.json", "t.csv"):
        assert "would overwrite an input" in run(f"predict m.json t.csv --out {name}", 1).stderr
    assert "absent.json" in run("show absent.json", 1).stderr
    assert "t.csv" in run("predict t.csv m.json", 1).stderr


def test_names_and_labels_stay_text(run, table):
    labels = np.where(table["a"] > 0, "=1+1", "\x1b[2J[red]")
    table.with_columns(pl.Series("@id", ["-1", "+cmd", "007"] * 20), kind=labels).write_csv("t.csv")
    fitted = run("fit t.csv --target kind --drop @id --family binomial --lam 0.01 --out m.json")
    printed = run("predict m.json t.csv --keep @id")
    assert "[red]" in fitted.stdout
    assert "\x1b" not in fitted.output + printed.output
    run("predict m.json t.csv --keep @id --out p.csv")
    written = pl.read_csv("p.csv")
    assert written["'@id"][:3].to_list() == ["-1", "'+cmd", "007"]
    assert set(written["label"]) == {"'=1+1", "\x1b[2J[red]"}


def test_models_from_python_without_names_or_with_a_basis(run, table):
    X = table.select("a", "b")
    X.write_csv("new.csv")
    for fit in (
        shrink.fit(X.to_numpy(), table["y"], 0.1),
        shrink.fit(X, table["y"], 0.1, basis=Basis("legendre", 3)),
    ):
        fit.save("m.json")
        np.testing.assert_allclose(csv(run("predict m.json new.csv"))["prediction"], fit.predict(X))

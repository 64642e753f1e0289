"""Fits from files read in batches equal those in memory."""

import gzip
import pickle
from collections import Counter

import numpy as np
import polars as pl
import pytest
from streaming import assert_same, table, write

import shrinkpath as shrink
from shrinkpath.io import batches
from shrinkpath.tables import read_table

ROLES = {"sample_weight": "w", "groups": "shop"}


@pytest.fixture(autouse=True)
def small_batches(monkeypatch):
    monkeypatch.setattr(batches, "_BLOCK_BYTES", 9000)
    monkeypatch.setattr(batches, "_HEAD_BYTES", 2000)


@pytest.mark.parametrize("kind", ["parquet", "csv"])
@pytest.mark.parametrize(
    "options",
    [
        {},
        ROLES,
        {"lam": "1se", "sample_weight": "w", "cv": 7, "random_state": 3, "l1_ratio": [0.3, 1]},
        {"penalty": "ridge", "offset": "x3"},
        {"cv": "forward", "scoring": "absolute_error"},
        {"cv": "forward", "groups": "shop"},
        {"lam": 0},
        {"lam": 0.01, "bounds": {"x0": (0, 0.5)}, "penalty_factor": {"town": 0}, "categorical": "w"},
        {"lam": "bic"},
        {"lam": "aic", "l1_ratio": 0.5},
        {"lam": "gcv", "penalty": "ridge", "objective": "sum"},
        {"adaptive": True, "relax": True, "sample_weight": "w", "n_lambdas": 10},
        {"penalty": "mcp", "n_lambdas": 10, "tol": 1e-10},
        {"feature_groups": "columns", "n_lambdas": 10, "tol": 1e-13},
        {"lam": shrink.MaxFeatures(2)},
        {"lam": shrink.MaxPenalty(1.0), "standardize": False},
    ],
    ids=str,
)
def test_least_squares(tmp_path, kind, options):
    frame = table()
    assert_same(
        shrink.fit(shrink.scan(write(frame, tmp_path, kind)), "y", **options),
        shrink.fit(frame, "y", **options),
    )


@pytest.mark.parametrize(
    ("family", "options"),
    [
        ("binomial", {"scoring": "misclassification"}),
        ("binomial", ROLES),
        ("multinomial", {"l1_ratio": 0.5}),
        ("poisson", {"offset": "x1", "penalty": "ridge"}),
        ("gamma", {"lam": 0.01, "missing": "impute"}),
        ("binomial", {"lam": 0}),
        ("poisson", {"lam": "bic"}),
        ("binomial", {"adaptive": True, "relax": True}),
        ("binomial", {"feature_groups": "columns"}),
        ("poisson", {"lam": shrink.MaxFeatures(2)}),
    ],
    ids=str,
)
def test_other_families(tmp_path, family, options):
    frame = table(family)
    options = options | {"family": family, "tol": 1e-11, "n_lambdas": 6, "cv": 3}
    streamed = shrink.fit(shrink.scan(write(frame, tmp_path, cuts=[0, 1, 1, 250, 600])), "y", **options)
    memory = shrink.fit(frame, "y", **options)
    assert_same(streamed, memory, 2e-5)
    np.testing.assert_allclose(streamed.predict(frame), memory.predict(frame), rtol=1e-4)


@pytest.mark.parametrize("kind", ["parquet", "csv"])
def test_true_and_false_as_classes(tmp_path, kind):
    frame, options = table("binomial").with_columns(pl.col("y") == "yes"), {"family": "binomial", "lam": 0.02}
    fit = shrink.fit(shrink.scan(write(frame, tmp_path, kind)), "y", tol=1e-11, **options)
    assert fit.classes.tolist() == [False, True]
    assert_same(fit, shrink.fit(frame, "y", tol=1e-11, **options), 2e-5)


def test_more_columns_than_rows(tmp_path):
    frame = pl.DataFrame(np.random.default_rng(0).normal(size=(30, 50)))
    files = shrink.scan(write(frame, tmp_path, cuts=[0, 7, 30]))
    assert_same(shrink.fit(files, "column_0", cv=3), shrink.fit(frame, "column_0", cv=3))


def test_progress(tmp_path, capsys):
    shrink.fit(shrink.scan(write(table(), tmp_path)), "y", progress=True)
    assert capsys.readouterr().err.count("Reading") == 2


def test_several_targets(tmp_path):
    frame, options = table(), {"penalty": "ridge", "n_lambdas": 8}
    files = shrink.scan(write(frame, tmp_path))
    assert_same(shrink.fit(files, ["y", "x1"], **options), shrink.fit(frame, ["y", "x1"], **options))


@pytest.mark.parametrize("scoring", [None, "absolute_error"])
def test_each_fold_imputes_its_own_means(tmp_path, scoring):
    rng, row = np.random.default_rng(1), pl.int_range(pl.len())
    frame = table().with_columns(
        *(pl.when(pl.Series(rng.random(600) > 0.2)).then(name).alias(name) for name in ("x1", "town", "y")),
        x0=pl.when(row > 140).then("x0"),  # absent from whole files, with a large mean
        x2=pl.when(row == 7).then("x2"),  # absent from one training set
    )
    options = {"missing": "impute", "sample_weight": "w", "scoring": scoring}
    streamed = shrink.fit(shrink.scan(write(frame, tmp_path)), "y", **options)
    memory = shrink.fit(frame, "y", **options)
    assert_same(streamed, memory)
    np.testing.assert_allclose(
        streamed.path.schema.features.fill, memory.path.schema.features.fill, rtol=1e-12
    )
    assert streamed.path.schema.n_without_target == frame["y"].null_count()


@pytest.mark.parametrize("size", [1, 3, 4])
def test_orthogonal_design_by_hand(tmp_path, size):
    """Soft thresholding of the least-squares coefficients 2 and 1."""
    frame = pl.DataFrame({"x1": [1, 1, -1, -1], "x2": [1, -1, 1, -1], "y": [6, 4, 2, 0]})
    fit = shrink.fit(shrink.scan(write(frame, tmp_path, cuts=[*range(0, 4, size), 4])), "y", lam=0.5)
    np.testing.assert_allclose([fit.intercept, *fit.coef], [3, 1.5, 0.5], atol=1e-12)


def test_ill_conditioned_columns_keep_their_digits(tmp_path):
    x = np.linspace(1, 2, 600)
    frame = pl.DataFrame({f"x{k}": x**k for k in range(1, 8)} | {"y": sum(x**k for k in range(8))})
    np.testing.assert_allclose(shrink.fit(shrink.scan(write(frame, tmp_path)), "y", lam=0).coef, 1, rtol=1e-5)
    frame = frame.with_columns(pl.col("y") + np.random.default_rng(0).normal(size=600))
    files, options = shrink.scan(write(frame, tmp_path)), {"lam": "elbow", "penalty": "ridge"}
    assert shrink.fit(files, "y", **options).lam == pytest.approx(shrink.fit(frame, "y", **options).lam, 1e-3)


def test_many_levels(tmp_path):
    frame = table().with_columns(town="no" + (pl.int_range(pl.len()) % 120).cast(pl.String))
    options = {"l1_ratio": 0.5, "n_lambdas": 10, "tol": 1e-10}
    assert_same(
        shrink.fit(shrink.scan(write(frame, tmp_path)), "y", **options), shrink.fit(frame, "y", **options)
    )


def reads_of_each_column(monkeypatch, fit):
    reads, original = Counter(), batches.ParquetRun.batches

    def counted(run, columns):
        reads.update(columns)
        return original(run, columns)

    monkeypatch.setattr(batches.ParquetRun, "batches", counted)
    fit()
    return reads


def test_cross_validation_reads_the_numbers_once(tmp_path, monkeypatch):
    files = shrink.scan(write(table(), tmp_path, cuts=[0, 600]))
    reads = reads_of_each_column(
        monkeypatch,
        lambda: shrink.fit(files, "y", missing="impute", l1_ratio=[0.5, 1], **ROLES).summary().text(),
    )
    assert reads == dict.fromkeys(["x0", "x1", "x2", "x3"], 1) | dict.fromkeys(["y", "town", "w", "shop"], 2)


def test_folds_and_lambdas_share_passes(tmp_path, monkeypatch):
    files = shrink.scan(write(table("binomial"), tmp_path, cuts=[0, 600]))
    reads = reads_of_each_column(monkeypatch, lambda: shrink.fit(files, "y", family="binomial"))
    assert reads["x0"] < 100  # for 11 paths of 100 lambdas


@pytest.mark.parametrize("form", ["quoted", "european", "gzip", "utf-16", "aligned"])
def test_text_files_as_they_are_saved(tmp_path, form):
    frame = table().with_columns(
        flag=pl.when(pl.col("x1") > 0).then(pl.lit("TRUE")).otherwise(pl.lit("False"))
    )
    file, layout = tmp_path / "data", {"encoding": "utf-16"} if form == "utf-16" else {}
    if form == "quoted":
        frame = frame.with_columns(pl.col("town").replace({"a": 'two\n"lines", or\nthree', "b": "NA"}))
    text = {
        "european": "Sales\n\n" + frame.write_csv(separator=";", decimal_comma=True, line_terminator="\r\n"),
        "aligned": frame.write_csv(separator=" "),
    }.get(form, frame.write_csv())
    content = text.encode(layout.get("encoding", "utf-8-sig"))
    file.write_bytes(gzip.compress(content) if form == "gzip" else content)
    assert_same(shrink.fit(shrink.scan(file, **layout), "y"), shrink.fit(read_table(file, **layout), "y"))


def test_a_streamed_fit_predicts_reports_and_saves(tmp_path):
    frame = table("poisson")
    files = shrink.scan(write(frame, tmp_path, "csv"), drop="shop")
    fit = shrink.fit(files, "y", offset="x3")
    assert "shop" not in fit.feature_names
    expected = fit.predict(frame)
    np.testing.assert_allclose(fit.predict(files), expected)
    fit.save(tmp_path / "model.json")
    np.testing.assert_allclose(shrink.load(tmp_path / "model.json").predict(files), expected)
    np.testing.assert_allclose(pickle.loads(pickle.dumps(fit)).predict(frame), expected)
    assert "town=a" in fit.summary().text()
    fit.report(tmp_path / "report.html")
    assert "town=a" in (tmp_path / "report.html").read_text()
    assert_same(fit.path.at(0.123), shrink.fit(frame.drop("shop"), "y", lam=0.123, offset="x3"))


@pytest.mark.parametrize("row_group", [300, 1500, 10**6])
def test_parquet_is_cut_at_its_row_groups(tmp_path, monkeypatch, row_group):
    monkeypatch.setattr(batches, "_BATCH_CELLS", 1)
    monkeypatch.setattr(batches, "_PAGE", 1)
    frame = table(n=10_001)
    frame.write_parquet(tmp_path / "data", row_group_size=row_group)
    files = shrink.scan(tmp_path / "data")
    assert len(files.pieces) > 1
    assert max(map(len, files.batches())) <= 1024
    assert files.collect().equals(frame)
    assert_same(shrink.fit(files, "y", sample_weight="w"), shrink.fit(frame, "y", sample_weight="w"))


def test_a_model_keeps_the_codes_and_index_levels_of_its_scan(tmp_path):
    frame = pl.DataFrame({"x": [1.0, 2, -200, 5], "w": [1.0, 2, 1, 1], "y": [2.0, 4, 5, 10]})
    frame.to_pandas().set_index("w").to_parquet(file := tmp_path / "rows.parquet")
    options = {"lam": 0, "offset": "w", "missing": "impute"}
    fit = shrink.fit(shrink.scan(file, missing_values=-200), "y", **options)
    clean = frame.with_columns(pl.col("x").replace(-200, None))
    np.testing.assert_allclose(
        fit.predict(shrink.scan(file)), shrink.fit(clean, "y", **options).predict(clean)
    )


@pytest.mark.parametrize("kind", ["csv", "parquet"])
def test_a_name_like_a_pattern_is_only_a_name(tmp_path, kind):
    file = tmp_path / f"t.{kind}"
    cells = {"^a$": [1.5, -1.0], "*": [-1.0, 2.5], "^.*$": ["p", "-1"], "a": [3.5, 4.5]}
    getattr(pl.DataFrame(cells), f"write_{kind}")(file)
    for frame in (read_table(file, missing_values=-1), shrink.scan(file, missing_values=-1).collect()):
        assert frame.columns == list(cells)
        assert frame.rows() == [(1.5, None, "p", 3.5), (None, 2.5, None, 4.5)]
    assert shrink.fit(shrink.scan(file, text="^.*$"), "a", lam=0.1).feature_names[:2] == ["^a$", "*"]

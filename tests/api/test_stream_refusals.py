"""What cannot be streamed, and files at fault, get a message that names the cause."""

import numpy as np
import polars as pl
import pytest
from streaming import parts, table, write

import shrinkpath as shrink
from shrinkpath.io import batches


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"family": "cox"}, "cox family .* Streamed data takes every other"),
        ({"lam": "loo"}, "needs all rows in memory"),
        ({"lam": "bic", "family": "poisson", "penalty": "ridge"}, "What streams"),
        ({"scoring": lambda y, guess: 0.0}, "What streams"),
        ({"scoring": "auc", "family": "multinomial"}, "What streams"),
        ({"cv": 0.2}, '"forward" or a count'),
        ({"basis": shrink.Basis("legendre", 2)}, "basis needs all rows"),
        ({"sample_weight": np.ones(600)}, "sample_weight must be the name of a column"),
        ({"sample_weight": 0}, "zero in every row"),
        ({"groups": "shops"}, "Did you mean 'shop'"),
        ({"groups": "town", "cv": 10}, r"more folds than there are groups \(3\)"),
        ({"family": "binomial"}, "takes two classes"),
    ],
    ids=lambda value: ",".join(value) if isinstance(value, dict) else value,
)
def test_options(tmp_path, options, message):
    with pytest.raises(ValueError, match=message):
        shrink.fit(shrink.scan(write(table("multinomial"), tmp_path)), "y", **options)


def spoiled(name, value):
    return lambda part: part.with_columns(
        pl.when(pl.int_range(pl.len()) == 9).then(value).otherwise(name).alias(name)
    )


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda part: part.rename({"x1": "z"}), "part05.parquet' differ .* lacks 'x1' and adds 'z'"),
        (lambda part: part.cast({"x1": pl.String}), "'x1' holds String in .*part05"),
        (spoiled("x1", None), "part05.parquet': X is NaN at row 9, column 'x1'"),
        (spoiled("x2", np.inf), "part05.parquet': X is inf at row 9, column 'x2'"),
        (spoiled("w", -1), "part05.parquet': sample_weight is -1.0 at row 9"),
        (spoiled("shop", None), "part05.parquet': groups is NaN at row 9"),
    ],
)
def test_the_file_at_fault_is_named(tmp_path, change, message):
    frame = table().with_columns(w=1.0, y=pl.when(pl.int_range(pl.len()) != 133).then("y"))
    pattern = write(frame, tmp_path)
    change(parts(frame)[5]).write_parquet(tmp_path / "part05.parquet")
    with pytest.raises(ValueError, match=message):
        shrink.fit(shrink.scan(pattern), "y", sample_weight="w", groups="shop", missing="error")


@pytest.mark.parametrize(
    "damage", [lambda b: b[:-200], lambda b: b"", lambda b: b[:4] + bytes(3000) + b[3004:]], ids=list("abc")
)
def test_damaged_parquet(tmp_path, damage):
    pattern, file = write(table(), tmp_path), tmp_path / "part05.parquet"
    file.write_bytes(damage(file.read_bytes()))
    with pytest.raises(ValueError, match=r"part05.parquet'.* damaged"):
        shrink.fit(shrink.scan(pattern), "y")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("1,2,3", "line 602 has 3 cells"),
        ("1,2,many,4,a,1,1,1", "'x2' holds numbers, but row 600 has 'many'"),
        ("{},0,0,0,Total,0,0,0", "holds the totals"),
    ],
)
def test_a_bad_line_in_a_later_batch(tmp_path, monkeypatch, line, message):
    monkeypatch.setattr(batches, "_BLOCK_BYTES", 5000)
    monkeypatch.setattr(batches, "_HEAD_BYTES", 5000)
    frame = table()
    (tmp_path / "sales.csv").write_text(frame.write_csv() + line.format(frame["x0"].sum()) + "\n")
    with pytest.raises(ValueError, match=f"sales.csv'.*{message}"):
        shrink.fit(shrink.scan(tmp_path / "sales.csv"), "y")


def test_a_third_value_among_true_and_false(tmp_path, monkeypatch):
    monkeypatch.setattr(batches, "_HEAD_BYTES", 50)
    (tmp_path / "a.csv").write_text("open,y\n" + "TRUE,1\nfalse,2\n" * 20 + "maybe,3\n")
    with pytest.raises(ValueError, match="row 40 has 'maybe'"):
        shrink.fit(shrink.scan(tmp_path / "a.csv"), "y")
    assert "open=maybe" in shrink.fit(shrink.scan(tmp_path / "a.csv"), "y", categorical="open").feature_names


def test_limits(tmp_path):
    pl.DataFrame(np.ones((2, 5002))).write_parquet(tmp_path / "wide")
    with pytest.raises(ValueError, match="5,001 features, and the limit for streamed data is 5,000"):
        shrink.fit(shrink.scan(tmp_path / "wide"), "column_0", lam=1)
    pl.DataFrame({"id": [f"n{i}" for i in range(5001)] * 2, "y": 1.0}).write_parquet(tmp_path / "levels")
    with pytest.raises(ValueError, match="'id' has over 5,000 different values"):
        shrink.fit(shrink.scan(tmp_path / "levels"), "y")


def test_names_that_are_no_files(tmp_path):
    with pytest.raises(ValueError, match="No file matches"):
        shrink.scan(tmp_path / "*.csv")
    with pytest.raises(ValueError, match="is a folder"):
        shrink.scan(tmp_path)


def test_a_file_that_changes_between_passes(tmp_path):
    frame = table()
    path = shrink.fit_path(shrink.scan(write(frame, tmp_path, "csv")), "y")
    frame[:20].write_csv(tmp_path / "part05.csv")
    with pytest.raises(ValueError, match=r"part05.csv': The rows have changed"):
        path.at(0)


def test_a_failed_pass_ends_every_fold(tmp_path, monkeypatch):
    files, original, calls = (
        shrink.scan(write(table(), tmp_path, cuts=[0, 600])),
        batches.ParquetRun.batches,
        [],
    )

    def third_time_interrupted(run, columns):
        calls.append(columns)
        if len(calls) == 3:
            raise KeyboardInterrupt
        return original(run, columns)

    monkeypatch.setattr(batches.ParquetRun, "batches", third_time_interrupted)
    with pytest.raises(KeyboardInterrupt):
        shrink.fit(files, "y", scoring="absolute_error")

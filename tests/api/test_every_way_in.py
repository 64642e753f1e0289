"""The same rows give the same fit, or the same refusal, however they come in."""

import datetime as dt
import warnings
from decimal import Decimal
from itertools import pairwise

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse

import shrinkpath as shrink
from shrinkpath.tables import read_table

N = 60
CUTS, OTHER_CUTS = [0, 1, 1, 25, N], [0, 7, 30, 30, N]  # each with an empty part
PER_ROW = ("sample_weight", "offset", "groups")
ROW = np.arange(N)
rng = np.random.default_rng(0)
A, B, NOISE = rng.normal(size=(3, N)).round(3)
CODE = rng.integers(0, 3, N)
Y = (2 * A + CODE + NOISE).round(3)


@pytest.fixture(autouse=True)
def one_thread():
    with dask.config.set({"scheduler": "synchronous", "dataframe.convert-string": False}):
        yield


def rows(**columns):
    return pl.DataFrame({"a": A, "b": B, "y": Y} | columns)


def coded(values, dtype=None):
    return pl.Series([values[code] for code in CODE], dtype=dtype)


def but(values, changes):
    return [changes.get(row, value) for row, value in enumerate(np.asarray(values).tolist())]


def pieces(frame, cuts=CUTS):
    return [frame[start:stop] for start, stop in pairwise(cuts)]


def partitioned(frame, cuts=CUTS):
    """Its row labels start again in each partition, as they do when each is read from a file."""
    parts = [part.reset_index(drop=True) for part in pieces(frame.to_pandas(), cuts)]
    return dd.from_map(
        lambda i: parts[i], range(len(parts)), meta=frame.to_pandas()[:0], enforce_metadata=False
    )


def saved(frame, file):
    getattr(frame, {".csv": "write_csv", ".parquet": "write_parquet", ".xlsx": "write_excel"}[file.suffix])(
        file
    )
    return file


def scanned(frame, folder, suffix):
    return shrink.scan([saved(part, folder / f"{i}{suffix}") for i, part in enumerate(pieces(frame))])


# Each takes a Polars frame and a folder.
TABLES = {
    "pandas": lambda frame, _: frame.to_pandas(),
    "pandas on Arrow": lambda frame, _: frame.to_pandas(use_pyarrow_extension_array=True),
    "pandas objects": lambda frame, _: pd.DataFrame(frame.to_dict(as_series=False), dtype=object),
    "Arrow": lambda frame, _: frame.to_arrow(),
    "CSV": lambda frame, folder: read_table(saved(frame, folder / "all.csv")),
    "Parquet": lambda frame, folder: read_table(saved(frame, folder / "all.parquet")),
    "xlsx": lambda frame, folder: read_table(saved(frame, folder / "all.xlsx")),
    "CSV scan": lambda frame, folder: scanned(frame, folder, ".csv"),
    "Parquet scan": lambda frame, folder: scanned(frame, folder, ".parquet"),
    "Dask frame": lambda frame, _: partitioned(frame),
}
# Each has a way for X, and one for y and the like.
APART = {
    "pandas series": (pl.DataFrame.to_pandas, lambda own: own.to_pandas()),
    "Dask series": (partitioned, lambda own: partitioned(own.to_frame())[own.name]),
    "Dask series cut otherwise": (partitioned, lambda own: partitioned(own.to_frame(), OTHER_CUTS)[own.name]),
    "Dask frame and NumPy": (partitioned, lambda own: own.to_numpy()),
}
ARRAYS = {
    "NumPy": (lambda X: X.to_numpy(), lambda own: own.to_numpy()),
    "SciPy": (lambda X: sparse.csr_array(X.to_numpy()), lambda own: own.to_list()),
    "Dask array": (
        lambda X: da.from_array(X.to_numpy(), (25, 1)),
        lambda own: da.from_array(own.to_numpy(), 7),
    ),
    "Dask array of unknown length": (lambda X: partitioned(X).values, APART["Dask series cut otherwise"][1]),
    "sparse Dask array": (
        lambda X: da.from_array(X.to_numpy(), (25, 1)).map_blocks(sparse.coo_array),
        lambda own: own.to_numpy(),
    ),
}


def ways_in(frame, options, folder, without):
    """Each way's name, X, and the other arguments."""
    for name, make in TABLES.items():
        if not name.startswith(without):
            yield name, make(frame, folder), options | {"y": "y"}
    named = {"y": "y"} | {role: options[role] for role in PER_ROW if role in options}
    X = frame.drop(named.values())
    # An array has no levels, and its rows all need a target.
    is_plain = all(dtype.is_numeric() for dtype in X.dtypes) and "categorical" not in options
    for name, (table, column) in (
        APART | ARRAYS if is_plain and not frame["y"].has_nulls() else APART
    ).items():
        yield name, table(X), options | {role: column(frame[own]) for role, own in named.items()}


COUNTS, HOURS = rng.poisson(np.exp(A / 2)), rng.integers(0, 3, N)
CLASSES = np.where(Y > 1, "yes", "no")
WEIGHTS = but(np.ones(N), {0: 0.0, 30: 0.0})
NOON = dt.datetime(2024, 3, 31, 12, 30)
LEVELS = {"categorical": ["c"]}
# The rows, the options, and the ways that cannot hold them.
FITS = {
    "numbers": (rows(), {}, ()),
    "weights, offset and groups": (
        rows(w=HOURS, o=B / 2, g=ROW // 4),
        {"sample_weight": "w", "offset": "o", "groups": "g"},
        (),
    ),
    "missing numbers": (rows(b=but(B, {0: None, 40: None})), {"missing": "impute"}, ()),
    "missing targets": (rows(y=but(Y, {0: None, 33: None}), g=ROW // 4), {"groups": "g"}, ()),
    "missing classes": (rows(y=but(CLASSES, {0: None, 9: None})), {"family": "binomial"}, ()),
    "a late class": (rows(y=np.where(ROW > 45, 2, CODE % 2)), {"family": "multinomial"}, ()),
    "untidy text": (rows(c=but(coded(["\u00e9", " e\u0301 ", "z"]), {0: None, 59: "late"})), {}, ()),
    "booleans": (rows(c=coded([True, False, None])), {}, ()),
    "categories": (rows(c=coded(["p", "q", None], pl.Enum(["unused", "q", "p"]))), {}, ()),
    "codes and a word": (rows(c=coded(["4", "6", "rotary"])), {}, ("CSV", "xlsx")),
    "decimals": (rows(c=coded([Decimal("1.50"), Decimal("2.00"), Decimal("0.25")])), {}, ()),
    "levels of integers": (rows(c=coded([1, 20, None])), LEVELS, ()),
    "levels of float32": (rows(c=coded([0.1, 1e-7, None], pl.Float32)), LEVELS, ()),
    "levels of decimals": (rows(c=coded([Decimal("1.50"), Decimal("20.00"), None])), LEVELS, ()),
    "levels of dates": (rows(c=coded([NOON.date(), dt.date(1999, 1, 2), None])), LEVELS, ()),
    "levels of datetimes": (
        rows(c=coded([NOON, dt.datetime(2024, 1, 2), None], pl.Datetime("ms"))),
        LEVELS,
        (),
    ),
    "levels in a zone": (
        rows(c=coded([NOON, dt.datetime(2024, 1, 2), None], pl.Datetime("ns", "Europe/Paris"))),
        LEVELS,
        ("xlsx",),
    ),
    "levels of times": (rows(c=coded([NOON.time(), dt.time(1, 2, 3), None])), LEVELS, ("xlsx",)),
    "levels of durations": (
        rows(c=coded([dt.timedelta(1.5), dt.timedelta(0, -1), None])),
        LEVELS,
        ("CSV", "xlsx"),
    ),
    "no hours, no weight": (
        rows(y=COUNTS, w=HOURS, o=np.log(HOURS, where=HOURS > 0, out=np.full(N, -np.inf))),
        {"family": "poisson", "sample_weight": "w", "offset": "o"},
        ("xlsx",),
    ),
    "anything in a row of weight 0": (
        rows(a=but(A, {0: np.nan}), y=but(COUNTS, {30: -1}), w=WEIGHTS),
        {"family": "poisson", "sample_weight": "w"},
        ("xlsx",),
    ),
    "a level and a class of weight 0": (
        rows(c=but(coded("pqr"), {30: "s"}), y=but(CLASSES, {0: "maybe"}), w=WEIGHTS),
        {"family": "binomial", "sample_weight": "w"},
        (),
    ),
}
REFUSALS = {
    "X is NaN at row": (rows(b=but(B, {40: None})), {"missing": "error"}),
    "Weights cannot be negative": (rows(w=but(WEIGHTS, {40: -1.0})), {"sample_weight": "w"}),
    "sample_weight is NaN": (rows(w=but(WEIGHTS, {40: None})), {"sample_weight": "w"}),
    "zero in every row": (rows(w=np.zeros(N)), {"sample_weight": "w"}),
    "offset is NaN": (rows(o=but(B, {40: None})), {"offset": "o"}),
    "groups is (NaN|None)": (rows(g=but(ROW // 4, {40: None})), {"groups": "g"}),
    "y is -1": (rows(y=but(COUNTS, {40: -1})), {"family": "poisson"}),
    "takes two classes": (rows(y=ROW // 25), {"family": "binomial"}),
    "one class": (rows(y=["yes"] * N), {"family": "binomial"}),
    "holds dates": (rows(c=coded(["01/02/1999", "03/04/1999", None])), {}),
    "holds numbers.*'oops'": (rows(c=but(B.astype(str), {40: "oops"})), {}),
}
QUICK = {"lambdas": [0.2, 0.05], "cv": 3, "tol": 1e-10}
ONE_LAMBDA = {"lam": 0.1, "tol": 1e-10}  # beyond least squares, each step of the solver reads a stream again


@pytest.mark.parametrize("case", FITS)
def test_the_same_fit(case, tmp_path):
    frame, options, without = FITS[case]
    options = options | (ONE_LAMBDA if "family" in options else QUICK)
    expected = shrink.fit(frame, "y", **options)
    usable = frame["w"].to_numpy() > 0 if "w" in frame else np.full(N, True)
    assert expected.n_rows == (usable & frame["y"].is_not_null().to_numpy()).sum()
    for way, X, arguments in ways_in(frame, options, tmp_path, without):
        fit = shrink.fit(X, **arguments)
        assert (fit.n_rows, fit.lam) == (expected.n_rows, expected.lam), way
        np.testing.assert_allclose(fit.deviance, expected.deviance, rtol=1e-4, err_msg=way)
        if expected.selection:
            np.testing.assert_allclose(fit.selection.mean, expected.selection.mean, rtol=1e-4, err_msg=way)
        # Text keeps its own spelling of a level, and Python has no float32.
        if way not in ARRAYS and not way.startswith(("CSV", "xlsx", "pandas objects")):
            assert fit.feature_names == expected.feature_names, way
        if not usable.all():
            continue
        # Fitted one way and predicted another, in both directions.
        with warnings.catch_warnings(action="error"):
            back = fit.predict(frame.drop("y").to_numpy() if way in ARRAYS else frame)
            forth = np.asarray(expected.predict(X))
        for predictions in (back, forth):
            np.testing.assert_allclose(predictions, expected.predict(frame), atol=1e-4, err_msg=way)


@pytest.mark.parametrize("message", REFUSALS)
def test_the_same_refusal(message, tmp_path):
    frame, options = REFUSALS[message]
    for way in TABLES:
        with pytest.raises(ValueError, match=message):
            shrink.fit(TABLES[way](frame, tmp_path), "y", **options, **QUICK)
    for _, X, arguments in ways_in(frame, options, tmp_path, without=tuple(TABLES)):
        with pytest.raises(ValueError, match=message):
            shrink.fit(X, **arguments, **QUICK)

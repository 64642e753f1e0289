"""A value is the same number, or the same level, however it is stored."""

import datetime as dt
from decimal import Decimal
from itertools import product

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import shrinkpath as shrink
from shrinkpath.api import checker
from shrinkpath.features import Features
from shrinkpath.features.learning import learn
from shrinkpath.features.terms import Levels
from shrinkpath.io.frames import missing_rows, take_columns

SINGLE = np.array([0.1, 1234567.25], np.float32)
TIMES = [dt.datetime(2024, 1, 2), dt.datetime(2024, 7, 2, 3, 4, 5, 250_000)]
SPANS = [dt.timedelta(seconds=-1), dt.timedelta(days=2)]
IN_UTC = pd.Series(TIMES).dt.tz_localize("UTC")


def frame(column):
    if isinstance(column, pa.Array):
        return pa.table({"c": column})
    return (pl if isinstance(column, pl.Series) else pd).DataFrame({"c": column})


# The levels' names, columns that get those names, and their spellings in text and in version 1 models.
LEVELS = [
    (
        ["0.1", "1234567.2"],
        [SINGLE, pd.array(SINGLE, "Float32"), pd.Categorical(SINGLE), pl.Series(SINGLE), pa.array(SINGLE)],
        [["0.1", "1.2345672e+06"]],
    ),
    (["1e-07", "0.1"], [np.array([1e-7, 0.1], np.float32)], [["1e-7", "0.10000000149011612"]]),
    (
        ["1.5", "20"],
        [[1.5, 20], [Decimal("1.500"), Decimal("2E+1")], pa.array([Decimal("1.50"), Decimal(20)])],
        [["1.50", "20.00"]],
    ),
    (
        ["2024-01-02", "2024-07-02 03:04:05.250000"],
        [TIMES, pd.Categorical(TIMES), *(pl.Series(TIMES).dt.cast_time_unit(unit) for unit in ("ms", "ns"))],
        [["2024-01-02 00:00:00.000000000", "2024-07-02T03:04:05.25"]],
    ),
    (
        ["2024-01-02 00:00:00+00:00", "2024-07-02 03:04:05.250000+00:00"],
        [IN_UTC, IN_UTC.dt.tz_convert("Asia/Tokyo"), pl.Series(IN_UTC).dt.convert_time_zone("Europe/Paris")],
        [["2024-01-02 01:00:00.000+01:00", "2024-07-02T03:04:05.250Z"]],
    ),
    (
        ["-1 days +23:59:59", "2 days 00:00:00"],
        [SPANS, pd.Series(SPANS, dtype=object), pl.Series(SPANS), pa.array(SPANS, pa.duration("s"))],
        [["-1 day, 23:59:59", "2 days"]],
    ),
    (["a", "b"], [[b"a", b"b"], pl.Series([b"a", b"b"]), pd.arrays.SparseArray(["a", "b"])], []),
]


@pytest.mark.parametrize(("names", "columns", "spellings"), LEVELS, ids=[own[0][0] for own in LEVELS])
def test_levels(names, columns, spellings):
    for column in columns:
        assert learn(frame(column), "c").feature_names == tuple(f"c={name}" for name in names)
    for trained, column in product([names, *spellings], [*columns, *spellings]):
        features = Features(1, ("c",), True, (Levels("c", tuple(trained), (1, 1)),))
        assert_array_equal(features.transform(frame(column)), np.eye(2))
        assert features.unseen_levels(frame(column)) == {}


@pytest.mark.parametrize(
    ("names", "column"),
    [
        (["0.10000000149011612", "1234567.25"], SINGLE),
        (["b'a'", "b'b'"], [b"a", b"b"]),
        (["0:00:05", "0:00:06"], pd.Series([dt.timedelta(0, 5), dt.timedelta(0, 6)], dtype=object)),
    ],
)
def test_names_that_version_1_gave(names, column):
    features = Features(1, ("c",), True, (Levels("c", tuple(names), (1, 1)),))
    assert_array_equal(features.transform(frame(column)), np.eye(2))


def test_close_numbers_stay_apart():
    features = learn(frame([123456792, 1234567.25, 0.1]), "c")
    assert len(features.unseen_levels(frame([123456790, 1234567.2, 0.1000000001]))["c"]) == 3


@pytest.mark.parametrize(
    "column",
    [
        pd.arrays.SparseArray([0.0, 2.0]),
        pd.arrays.SparseArray([0, 2], fill_value=2),
        np.array([0, 2], ">f8"),
        np.array([0, 2], np.longdouble),
        pl.Series([0, 2], dtype=pl.Int128),
        pl.Series([0, 2], dtype=pl.Object),
        pa.array([Decimal(0), Decimal(2)], pa.decimal256(50, 2)),
        pc.run_end_encode(pa.array([0, 2])),
    ],
)
def test_numbers(column):
    assert_array_equal(learn(frame(column)).transform(frame(column)), [[0], [2]])
    assert_array_equal(take_columns(frame(column), ["c"])[0][0], [0, 2])


def test_a_gap_in_an_arrow_dictionary_stays_a_gap():
    [labels], _ = take_columns(frame(pa.array([1, None]).dictionary_encode()), ["c"])
    assert missing_rows(labels).tolist() == [False, True]


def test_a_wide_frame_of_sparse_columns_stays_sparse():
    X = sparse.random_array((50, 120), density=0.03, rng=0).toarray()
    table = pd.DataFrame(X).astype(pd.SparseDtype(float, 0))
    assert_array_equal(learn(table).transform(table).toarray(), X)


@pytest.mark.parametrize("types", [(pl.Int128, pl.Int64), (pl.UInt64, pl.Int64)])
def test_a_tall_frame_of_wide_integers(types, monkeypatch):
    monkeypatch.setattr(checker, "_WORTH_DEFERRING", 0)
    X = np.random.default_rng(0).integers(0, 9, (200, 2))
    table = pl.DataFrame(X, dict(zip("ab", types, strict=True)))
    assert_allclose(shrink.fit(table, X @ [2, -1], lam=0).coef, [2, -1])


@pytest.mark.parametrize("column", [[3, 4, 6, 8, "rotary"], pl.Series(["3", "4", "6", "8", "rotary"])])
def test_a_few_codes_beside_a_word_are_categories(column):
    assert learn(frame(column)).feature_names == ("c=3", "c=4", "c=6", "c=8", "c=rotary")

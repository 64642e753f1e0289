import datetime
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal
from sklearn.preprocessing import OneHotEncoder

import shrinkpath as shrink
from shrinkpath.features import Features
from shrinkpath.features.basis import expanded
from shrinkpath.features.learning import decide, learn
from shrinkpath.features.profiles import Profiler
from shrinkpath.io.frames import as_frame, is_frame, missing_rows, take_columns

TABLE = {"x": [1.5, None, 3.0], "sex": [" m", "f", None], "ok": [True, False, True], "hr": [10, 2, 10]}
NAMES = ("x", "sex=f", "sex=m", "sex=(missing)", "ok=false", "ok=true", "hr=2", "hr=10")
MATRIX = [[1.5, 0, 1, 0, 0, 1, 0, 1], [np.nan, 1, 0, 0, 1, 0, 1, 0], [3, 0, 0, 1, 0, 1, 0, 1]]
LIBRARIES = {
    "pandas": pd.DataFrame,
    "objects": lambda columns: pd.DataFrame(columns, dtype=object),
    "nullable": lambda columns: pd.DataFrame(columns).convert_dtypes(),
    "polars": pl.DataFrame,
    "arrow": pa.table,
}


@pytest.fixture(params=LIBRARIES)
def make(request):
    return LIBRARIES[request.param]


@pytest.fixture
def features():
    return learn(pl.DataFrame(TABLE), ["hr"], "impute")


def test_every_library_gives_the_same_features(make, features):
    assert is_frame(make(TABLE))
    assert learn(make(TABLE), ["hr"], "impute") == features
    assert_array_equal(features.transform(make(TABLE)), MATRIX)


def test_names_sources_and_counts(features):
    assert features.feature_names == NAMES
    assert features.sources == ("x", "sex", "sex", "sex", "ok", "ok", "hr", "hr")
    assert features.level_counts == dict(zip(NAMES[1:], [1, 1, 1, 1, 2, 1, 2], strict=True))


@pytest.mark.parametrize("hour", [10, 10.0, "10", "10.0"])
def test_one_row_in_other_types_and_order(make, features, hour):
    row = make({"extra": [[1]], "hr": [hour], "ok": ["TRUE"], "sex": [None], "x": ["3"]})
    assert_array_equal(features.transform(row), MATRIX[2:])
    assert features.unseen_levels(row) == {}


def test_levels_that_a_reader_retyped_are_found(make):
    features = learn(make({"code": ["01", "02"], "flag": ["F", "T"], "region": ["EU", "NA"]}))
    row = make({"code": [2], "flag": [True], "region": [float("nan")]})
    assert_array_equal(features.transform(row), [[0, 1, 0, 1, 0, 1]])
    unclear = learn(make({"code": ["01", "001"]}))
    assert unclear.unseen_levels(make({"code": [1]})) == {"code": {"1": 1}}


def test_unseen_levels_take_the_shares_of_the_others(make, features):
    new = make({"x": [None, None], "sex": ["z", "z"], "ok": [True, None], "hr": [2, 2]})
    assert_array_equal(
        features.transform(new), [[np.nan, *[1 / 3] * 3, *ok, 1, 0] for ok in ([0, 1], [1 / 3, 2 / 3])]
    )
    assert features.unseen_levels(new) == {"sex": {"z": 2}, "ok": {"(missing)": 1}}


def test_new_data_that_does_not_fit(make, features):
    with pytest.raises(ValueError, match=r"no column 'sex'.*Did you mean 'Sex'"):
        features.transform(make({name.replace("sex", "Sex"): cells for name, cells in TABLE.items()}))
    with pytest.raises(ValueError, match="'x' held numbers in training, but now has 'oops'"):
        features.transform(make(TABLE | {"x": ["1", "oops", "2"]}))


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        ([datetime.timedelta(1), datetime.timedelta(2)], "holds dates or times"),
        (["1/2/2024", "3 Feb 2024"] * 9, "holds dates"),
        ([*map(str, range(11)), "oops"] * 9, "holds numbers stored as text, such as 'oops'"),
        (["1.5", "2"] * 9, "holds numbers stored as text, such as '1.5'"),
    ],
)
def test_columns_that_are_not_categories_are_refused_unless_asked_for(make, cells, message):
    with pytest.raises(ValueError, match=f"'c' {message}"):
        learn(make({"c": cells}))
    assert len(learn(make({"c": cells}), ["c"]).feature_names) == len(set(cells))


def test_nested_cells_are_refused(make):
    with pytest.raises(ValueError, match="Column 'c' holds"):
        learn(make({"c": [[1], [2]]}))


def test_categorical_types_and_decimals():
    frame = pd.DataFrame({"c": pd.Categorical([3, None], [9, 3]), "d": [Decimal("0.5"), None]})
    text = pa.Table.from_pandas(frame.assign(c=pd.Categorical(["3", None])))
    for table in (frame, text, pl.from_arrow(text)):
        features = learn(table)
        assert features.feature_names == ("c=3", "c=(missing)", "d", "d is missing")
        assert_array_equal(features.transform(table), [[1, 0, 0.5, 0], [0, 1, np.nan, 1]])


def test_many_levels_are_sparse_and_match_scikit_learn(make):
    rng = np.random.default_rng(0)
    shops, x = [f"shop{i}" for i in rng.integers(300, size=2000)], [None, *rng.normal(size=1999).tolist()]
    frame = make({"shop": shops, "x": x})
    X = learn(frame).transform(frame)
    assert (X.format, X.nnz) == ("csc", 4001)
    expected = OneHotEncoder(sparse_output=False).fit_transform(np.array(shops)[:, None])
    assert_array_equal(X.toarray(), np.column_stack([expected, np.array(x, float), np.arange(2000) == 0]))


def test_numbers_are_matched_by_name_and_become_float64(make):
    features = learn(make({"a": [1], "b": [2]}))
    for b in ([2**40 + 1, None], [0.1, 2.0]):
        X = features.transform(make({"b": b, "z": ["p", "q"], "a": [1, 2]}))
        assert X.dtype == np.float64
        assert_array_equal(X, np.array([[1, 2], b], float).T)


def test_a_pandas_frame_of_floats_is_not_copied_or_renamed():
    frame = pd.DataFrame(np.arange(6.0).reshape(2, 3))
    features = learn(frame)
    assert features.feature_names == ("0", "1", "2")
    assert np.shares_memory(features.transform(frame), frame.to_numpy())
    assert frame.columns.tolist() == [0, 1, 2]
    with pytest.raises(ValueError, match="More than one column is named '1'"):
        learn(frame.set_axis([1, "1", 2], axis=1))


def test_accents_are_one_level_however_they_are_composed(make):
    assert learn(make({"c": ["\u00e9", "e\u0301"]})).level_counts == {"c=\u00e9": 2}


def test_colliding_feature_names():
    features = learn(pl.DataFrame({"a": ["b", "c"], "a=b": [1, 2]}))
    assert features.feature_names == ("a=b (2)", "a=c", "a=b")
    assert features.spread({"a=b": 0}, 1, "penalty_factor").tolist() == [1, 1, 0]


def test_spread(features):
    assert features.spread({"sex=m": 5, "sex": 0}, 1, "bounds").tolist() == [1, 0, 5, 0, 1, 1, 1, 1]
    with pytest.raises(ValueError, match=r"'sexx'.*bounds.*Did you mean 'sex'"):
        features.spread({"sexx": 0}, 1, "bounds")


def test_batches_add_up_to_the_whole(features):
    profiler = Profiler.of(as_frame(pl.DataFrame(TABLE)), ["hr"])
    first, rest = (profiler.profiles(as_frame(part)) for part in pl.DataFrame(TABLE).iter_slices(2))
    assert decide(profiler, profiler.merged(first, rest), "impute")[0] == features


@pytest.mark.parametrize("code", [-200, -99.9])
def test_codes_for_missing_apply_to_new_frames(make, code, tmp_path):
    x, town = [1.0, 2, code, 4, 5, 7], ["a", "b", "a", "refused", "b", "a"]
    pl.DataFrame({"x": x, "town": town, "y": [1, 3, 2, 6, 5, 9]}).write_csv(tmp_path / "t.csv")
    rows = shrink.scan(tmp_path / "t.csv", missing_values=[code, "refused"])
    fit = shrink.fit(rows, "y", 0.01, missing="impute")
    expected = fit.predict(pl.DataFrame({"x": [None, 1.0], "town": ["a", None]}))
    for cells in ([float(code), 1.0], [str(code), "1"], np.float32([code, 1])):
        assert_array_equal(fit.predict(make({"x": cells, "town": ["a", "refused"]})), expected)


def test_a_monomial_named_as_its_column_is_the_first_power_alone():
    features = expanded(shrink.Basis("monomial", 2), [1.0, 2.0], Features(1))
    assert features.spread({"x": 0}, 1, "penalty_factor").tolist() == [1, 0, 1]


def test_taking_columns(make):
    (x, sex, ok, hr), rest = take_columns(make(TABLE | {"z": [1, 2, 3]}), TABLE)
    assert learn(rest).columns == ("z",)
    assert (sex.tolist(), ok.tolist(), hr.tolist()) == (["m", "f", None], TABLE["ok"], TABLE["hr"])
    assert missing_rows(sex).tolist() == [False, False, True]
    assert missing_rows(np.column_stack([x, hr])).tolist() == [False, True, False]
    with pytest.raises(ValueError, match="Did you mean 'sex'"):
        take_columns(make(TABLE), ["SEX"])

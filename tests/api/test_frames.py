import pickle
import warnings

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.model_selection import GroupKFold

import shrinkpath as shrink
from shrinkpath import Basis

LIBRARIES = {"pandas": lambda frame: frame, "polars": pl.from_pandas, "arrow": pa.Table.from_pandas}


@pytest.fixture
def frame():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {"a": rng.normal(size=60), "town": rng.choice(["p", "q", "r"], 60), "b": rng.normal(size=60)}
    )
    return frame.assign(y=2 * frame.a + (frame.town == "q") + rng.normal(size=60))


@pytest.fixture(params=LIBRARIES)
def convert(request):
    return LIBRARIES[request.param]


def by_hand(frame):
    return np.column_stack([frame.a, *(frame.town == level for level in "pqr"), frame.b]).astype(float)


def fit_by_hand(frame, *lam, **options):
    """The levels have the scale 0.5 and the numbers their own."""
    scales = np.array([frame.a.std(ddof=0), 0.5, 0.5, 0.5, frame.b.std(ddof=0)])
    factors = scales * options.pop("penalty_factor", 1)
    return shrink.fit(by_hand(frame), frame.y, *lam, standardize=False, penalty_factor=factors, **options)


def test_a_frame_gives_the_fit_of_its_encoded_array(frame, convert):
    fit, expected = shrink.fit(convert(frame), "y", 0.05, tol=1e-12), fit_by_hand(frame, 0.05, tol=1e-12)
    assert fit.feature_names == ["a", "town=p", "town=q", "town=r", "b"]
    assert fit.path.schema.target == "y"
    assert_allclose(fit.coef, expected.coef, atol=1e-10)
    assert_allclose(fit.predict(convert(frame.iloc[:, ::-1])), expected.predict(by_hand(frame)))


def test_named_columns_are_not_predictors(frame, convert):
    w, exposure, site = np.arange(60) % 4, np.linspace(0, 1, 60), np.arange(60) // 5
    table = convert(frame.assign(w=w, exposure=exposure, site=site))
    fit = shrink.fit(table, "y", sample_weight="w", offset="exposure", groups="site", cv=3)
    expected = shrink.fit(frame, "y", sample_weight=w, offset=exposure, groups=site, cv=3)
    assert_allclose(fit.predict(table), expected.predict(frame, offset=exposure))
    assert_allclose(fit.predict(table, offset=0), fit.predict(table) - exposure, atol=1e-12)
    assert_allclose(fit.path.predict(table)[:, fit.selection.index], fit.predict(table), atol=1e-10)
    with pytest.raises(ValueError, match="no column 'exposure'"):
        fit.predict(convert(frame))


def test_cox_finds_its_strata(frame, convert):
    frame = frame.assign(y=np.exp(frame.y), event=np.arange(60) % 3 > 0)
    fit = shrink.fit(convert(frame), ["y", "event"], 0.01, family="cox", strata="town")
    X, y = frame[["a", "b"]].to_numpy(), frame[["y", "event"]].to_numpy(float)
    expected = shrink.fit(X, y, 0.01, family="cox", strata=frame.town)
    assert_allclose(fit.survival(convert(frame), [1, 2]), expected.survival(X, [1, 2], strata=frame.town))
    assert_allclose(fit.survival(convert(frame), 1, strata="q"), expected.survival(X, 1, strata="q"))


def test_several_targets_and_lists_of_labels(frame):
    named = shrink.fit(frame, ["y", "b"], 0.1, penalty="ridge")
    given = shrink.fit(frame[["a", "town"]], frame[["y", "b"]], 0.1, penalty="ridge")
    assert named.path.schema.targets == given.path.schema.targets == ("y", "b")
    assert_allclose(named.coef, given.coef)
    labels = ["a", "b"] * 30  # also the names of columns
    assert shrink.fit(frame, labels, 0.1, family="binomial").classes.tolist() == ["a", "b"]


def test_rows_without_a_target_are_left_out(frame, convert):
    frame = frame.assign(w=1.0, site=np.arange(60) // 5 * 1.0)
    frame.loc[[0, 7], ["y", "a", "w", "site"]] = np.nan
    frame.loc[0, "town"], frame.loc[3, "w"] = "only here", 0
    options = {"sample_weight": "w", "groups": "site", "cv": 3}
    fit = shrink.fit(convert(frame), "y", **options)
    assert_allclose(fit.coef, shrink.fit(frame.dropna(), "y", **options).coef, atol=1e-12)
    assert (fit.n_rows, fit.path.schema.n_without_target) == (57, 2)
    assert_array_equal(fit.row_numbers, np.delete(np.arange(60), [0, 3, 7]))
    assert shrink.fit(convert(frame), "y", **options | {"cv": GroupKFold(3)}).n_rows == 57
    with pytest.raises(ValueError, match="no longer holds"):
        _ = pickle.loads(pickle.dumps(fit)).row_numbers


@pytest.mark.parametrize("dtype", ["boolean", "string", "category", "Int64"])
def test_missing_labels(frame, dtype):
    y = (frame.pop("y") > 0).astype(dtype).mask(frame.index == 4)
    for fit in (
        shrink.fit(frame, y, 0.1, family="binomial"),
        shrink.fit(frame.assign(y=y), "y", 0.1, family="binomial"),
    ):
        assert (fit.n_rows, len(fit.classes)) == (59, 2)


@pytest.mark.parametrize("y", [[np.nan, "u", "v"] * 20, np.ma.masked_equal(np.arange(60) % 3, 2)])
def test_a_missing_label_never_becomes_a_class(frame, y):
    fit = shrink.fit(frame, y, 0.1, family="multinomial")
    assert (fit.n_rows, len(fit.classes)) == (40, 2)


def test_names_as_pandas_gives_them(frame):
    assert shrink.fit(frame, frame.columns[2:], 0.1, penalty="ridge").path.schema.targets == ("b", "y")
    numbered = frame.set_axis(np.arange(4), axis=1)
    assert shrink.fit(numbered, numbered.columns[-1], 0.1).path.schema.target == "3"


def test_cv_pairs_count_the_users_rows(frame):
    frame.loc[:9, "y"] = np.nan
    fit = shrink.fit(frame, "y", cv=[(np.arange(40), np.arange(40, 60))])
    assert_array_equal(fit.row_numbers[~np.isnan(fit.selection.predictions)], np.arange(40, 60))


@pytest.mark.parametrize(
    ("column", "value"), [("y", -1), ("a", np.inf), ("b", np.nan), ("w", -1), ("o", np.nan), ("g", np.nan)]
)
def test_errors_count_the_users_rows(frame, column, value):
    frame = frame.assign(y=frame.y.abs(), w=1.0, o=0.0, g=np.arange(60.0))
    frame.loc[:4, "y"] = np.nan
    frame.loc[5, column] = value
    with pytest.raises(ValueError, match=r"at row 5\b"):
        shrink.fit(frame, "y", family="poisson", sample_weight="w", offset="o", groups="g", missing="error")


def test_missing_numbers(frame, convert):
    frame.loc[[1, 2], "a"] = frame.loc[9, "b"] = np.nan
    with pytest.raises(ValueError, match=r"'a' \(2 rows\), 'b' \(1 row\).*missing=\"impute\""):
        shrink.fit(convert(frame), "y", missing="error")
    fit = shrink.fit(convert(frame), "y", 0.01, missing="impute")
    filled = frame.fillna(frame[["a", "b"]].mean())
    assert_allclose(fit.predict(convert(frame)), shrink.fit(filled, "y", 0.01).predict(filled))


@pytest.mark.parametrize("argument", ["y", "sample_weight", "offset", "groups"])
def test_a_reordered_index_is_refused(frame, argument):
    arguments = {"y": frame.pop("y"), argument: frame.a.abs().rename(None).sort_values()}
    with pytest.raises(ValueError, match=f"{argument} has the row labels of X in another order"):
        shrink.fit(frame, **arguments)


def test_unrelated_row_labels_pair_by_position(frame):
    expected, y = shrink.fit(frame, "y", 0.1), frame.pop("y")
    assert_allclose(shrink.fit(frame, y.set_axis(np.arange(60)[::-1] * 2), 0.1).coef, expected.coef)


def test_factors_and_bounds_by_name(frame):
    expected = fit_by_hand(
        frame,
        0.1,
        penalty_factor=[1, 0.1, 0.1, 0.1, 0],
        bounds=([-np.inf] * 4 + [0.5], [1] + [np.inf] * 4),
    )
    for factors in ({"town": 0.1, "b": 0}, pd.Series({"b": 0, "town": 0.1}), [1, 0.1, 0]):
        for bounds in ({"a": (None, 1), "b": (0.5, None)}, ({"b": 0.5}, {"a": 1})):
            fit = shrink.fit(frame, "y", 0.1, penalty_factor=factors, bounds=bounds)
            assert_allclose(fit.coef, expected.coef, atol=1e-10)


def test_unseen_levels_warn_once_and_add_the_average(frame, convert):
    fit, new = shrink.fit(frame, "y", 0.01), frame.head(3).assign(town=["s", "s", "t"])
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        predictions = fit.predict(convert(new))
    [warning] = caught
    assert "'town' has 's', 't' (3 rows)" in str(warning.message)
    average = by_hand(frame)[:, 1:4].mean(axis=0) @ fit.coef[1:4]
    assert_allclose(predictions, fit.intercept + average + new[["a", "b"]] @ fit.coef[[0, 4]])


def test_a_series_is_a_row_or_the_only_column(frame):
    fit = shrink.fit(frame, "y", 0.01)
    assert_allclose(fit.predict(frame.iloc[3, ::-1]), fit.predict(frame)[3:4])
    fit = shrink.fit(frame.town, frame.y, 0.01)
    assert_allclose(fit.predict(frame.town), fit.predict(frame))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda f: shrink.fit(f, "Y"), "Did you mean 'y'"),
        (lambda f: shrink.fit(f, ["y", "bb"]), "no column 'bb'"),
        (lambda f: shrink.fit(f, "town", family="gaussian"), r"'town'.*binomial"),
        (lambda f: shrink.fit(f, f.y), "still holds the target"),
        (lambda f: shrink.fit(f, np.ones(5)), "y has 5 rows"),
        (lambda f: shrink.fit(f[["y"]], "y"), "no columns"),
        (lambda f: shrink.fit(f.head(0), "y"), "no rows"),
        (lambda f: shrink.fit(f.assign(y=np.nan), "y"), "'y' is missing in every row"),
        (lambda f: shrink.fit(f, "y", penalty_factor={"twn": 0}), "Did you mean 'town'"),
        (lambda f: shrink.fit(f, "y", bounds={"a": 0}), "must be a pair"),
        (lambda f: shrink.fit(by_hand(f), "y"), "not a data frame"),
        (lambda f: shrink.fit(by_hand(f), f.y, categorical=[0]), "not a data frame"),
        (lambda f: shrink.fit(pl.from_pandas(f).lazy(), "y"), "collect"),
        (lambda f: shrink.fit(f, "y", 0.1).predict(f[["a", "b"]]), "no column 'town'"),
    ],
)
def test_mistakes(frame, call, message):
    with pytest.raises(ValueError, match=message):
        call(frame)


def test_hours_as_categories_explain_bike_rentals(data):
    frame = pl.read_csv(data / "bikeshare.csv").select("hr", "temp", "bikers")
    shares = []
    for categorical in (None, ["hr"]):
        fit = shrink.fit(frame, "bikers", 0.01, family="poisson", categorical=categorical)
        shares.append(1 - fit.deviance / fit.path.null_deviance)
    assert shares[0] < 0.45 < 0.7 < shares[1]


def test_a_basis_lets_a_fit_predict_from_raw_x(frame, convert):
    x, new, basis = frame.a.to_numpy(), np.array([-0.5, 0.3, 4.0]), Basis("legendre", 3)
    expected = np.polyval(np.polyfit(x, frame.y, 3), new)
    assert_allclose(shrink.fit(x, frame.y, 0, basis=basis).predict(new), expected)
    assert not hasattr(basis, "domain_")
    fit = shrink.fit(convert(frame[["y", "a"]].assign(o=1.0)), "y", 0, basis=basis, offset="o")
    assert fit.feature_names == ["1", "P1(a)", "P2(a)", "P3(a)"]
    assert_allclose(fit.predict(convert(pd.DataFrame({"o": 2.0, "a": new}))), expected + 1)
    assert_allclose(fit.predict(new, offset=1), expected)
    with pytest.raises(ValueError, match="'town' holds categories"):
        shrink.fit(frame, "y", basis=basis)

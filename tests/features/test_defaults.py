"""What a fit decides about the columns of a table, whichever way the table comes in."""

import datetime as dt
import warnings

import dask.dataframe as dd
import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose
from sklearn.linear_model import Lasso, Ridge

import shrinkpath as shrink
from shrinkpath.errors import InputError
from shrinkpath.tables import read_table

N = 240
START = dt.datetime(2021, 1, 4)


def messy():
    rng = np.random.default_rng(0)
    age, town = rng.normal(40, 10, N), rng.choice(["Ayr", "Bath", "Cork"], N, p=[0.7, 0.25, 0.05])
    is_missing = (rng.random(N) < 0.3) & (np.arange(N) > N / 2)
    days = rng.permutation(900)[:N]
    return pl.DataFrame(
        {
            "Order": np.arange(N),
            "year": 1700 + rng.permutation(N),
            "name": [f"p{i}" for i in range(N)],
            "comment": [f"it was the best of {i % 150} times" for i in range(N)],
            "empty": pl.Series([None] * N, dtype=pl.Float64),
            "age": pl.Series(np.where(is_missing, np.nan, age), nan_to_null=True),
            "town": town,
            "sold": [START.date() + dt.timedelta(int(day)) for day in days],
            "y": 0.1 * age + 5 * is_missing + 2 * (town == "Bath") + days / 300 + rng.normal(size=N),
        }
    )


def ways_in(table, folder):
    table.write_csv(folder / "t.csv", date_format="%d/%m/%Y")
    for i, part in enumerate(table.iter_slices(100)):
        part.write_parquet(folder / f"{i}.parquet")
    return {
        "pandas": table.to_pandas(),
        "objects": table.to_pandas(date_as_object=True),
        "arrow": table.to_arrow(),
        "csv": shrink.scan(folder / "t.csv"),
        "parquet": shrink.scan(str(folder / "*.parquet")),
        "dask": dd.from_pandas(table.to_pandas(), npartitions=3),
    }


@pytest.mark.parametrize("way", ["pandas", "objects", "arrow", "csv", "parquet", "dask"])
def test_every_way_in_decides_alike(way, tmp_path):
    table = messy().with_columns(junk=pl.col("y"))
    expected = shrink.fit(table.drop("junk"), "y", 0.05, tol=1e-12)
    fit = shrink.fit(ways_in(table, tmp_path)[way], "y", 0.05, drop="junk", tol=1e-12)
    assert fit.feature_names == expected.feature_names
    assert fit.path.schema.features.columns == ("year", "age", "town", "sold")
    new = table.select("sold", "town", "age", "year")
    assert_allclose(fit.predict(new), expected.predict(new), atol=1e-6)


def test_decisions_are_saved_and_printed(tmp_path):
    fit = shrink.fit(table := messy(), "y")
    fit.save(tmp_path / "m.json")
    loaded = shrink.load(tmp_path / "m.json")
    assert loaded.path.schema.decisions == fit.path.schema.decisions
    assert_allclose(loaded.predict(table), fit.predict(table))
    text = " ".join(str(loaded.summary()).split())
    for part in [
        "'Order', 'name', which are identifiers",
        "'comment', which is free",
        "'empty', which is empty",
    ]:
        assert part in text
    assert "month, weekday" in text
    assert 'missing="impute"' in text
    assert "Order" in shrink.fit(table, "y", 0.1, keep="Order").feature_names


def test_the_objective_with_gaps_and_levels():
    table = messy().select("age", "town", "y")
    age, town = table["age"].to_numpy(), table["town"].to_numpy()
    filled = np.where(np.isnan(age), np.nanmean(age), age)
    X = np.column_stack([filled, np.isnan(age), *(town == own for own in ("Ayr", "Bath", "Cork"))])
    X = X / [filled.std(), 0.5, 0.5, 0.5, 0.5]
    for penalty, peer in {"lasso": Lasso(0.05, tol=1e-12), "ridge": Ridge(0.05 * N)}.items():
        fit = shrink.fit(table, "y", 0.05, penalty=penalty, tol=1e-12)
        assert_allclose(fit.predict(table), peer.fit(X, table["y"]).predict(X), atol=1e-6)


@pytest.mark.parametrize("columns", [["age", "town"], ["year", "town"]])
def test_folds_fill_and_scale_by_themselves(columns):
    table, fold = messy().select(*columns, "y"), np.arange(N) % 3
    selection = shrink.cross_validate(table, "y", cv=fold, lambdas=[0.1], tol=1e-12)
    errors = np.empty(N)
    for k in range(3):
        test = table.filter(fold == k)
        errors[fold == k] = shrink.fit(table.filter(fold != k), "y", 0.1, tol=1e-12).predict(test) - test["y"]
    assert_allclose(selection.mean, np.mean(errors**2), rtol=1e-6)


def test_the_other_ways_with_gaps():
    table = messy().select("age", "y")
    assert shrink.fit(table, "y", 0.1, missing="impute").feature_names == ["age"]
    with pytest.raises(InputError, match="'age'"):
        shrink.fit(table, "y", 0.1, missing="error")
    with pytest.raises(InputError, match="NaN"):
        shrink.fit(table[:, :1].to_numpy(), table["y"], 0.1)
    assert not shrink.fit(table, "y", 0.1, penalty_factor={"age": np.inf}).coef.any()


@pytest.mark.parametrize("fit_intercept", [True, False])
def test_a_gap_that_training_did_not_have_takes_the_mean(fit_intercept):
    table = messy().select("age", "y").drop_nulls()
    fit = shrink.fit(table, "y", 0.01, fit_intercept=fit_intercept)
    gap, mean = fit.predict(pl.DataFrame({"age": [None, table["age"].mean()]}))
    assert gap == pytest.approx(mean)


def test_a_gap_and_a_rare_value_that_a_sample_would_miss():
    n = 200_000
    x, flag = np.random.default_rng(0).normal(size=n), np.arange(n) == 700
    table = pl.DataFrame({"x": x, "flag": flag.astype(float), "y": x + 1000 * flag})
    with warnings.catch_warnings(action="error"):
        shrink.fit(table, "y", 0.01).predict(table)
    table[500, "x"] = np.nan
    halves = iter([(np.arange(n // 2), np.arange(n // 2, n))])
    assert shrink.fit(table, "y", cv=halves, n_lambdas=3).feature_names == ["x", "x is missing", "flag"]


def test_options_by_position_count_the_columns_as_given():
    table = messy().select("Order", "age", "year", "y")
    fit = shrink.fit(table, "y", 0.01, penalty_factor=[1, np.inf, 0], bounds=([0, -1, -1], None))
    assert dict(zip(fit.feature_names, fit.coef != 0, strict=True)) == {
        "age": False,
        "age is missing": False,
        "year": True,
    }


@pytest.mark.parametrize(
    "name", ["ID", "Order", "rownames", "", "Unnamed: 0", "customer_id", "PID", "userId"]
)
def test_whole_numbers_need_the_name_and_the_values_of_an_identifier(name):
    table = pl.DataFrame(
        {name: np.arange(30), "dose": np.arange(30), "LIPID": np.arange(30), "y": np.ones(30)}
    )
    assert shrink.fit(table, "y", 0.1).feature_names == ["dose", "LIPID"]
    for values in (np.arange(30) % 3, np.arange(30) / 7):
        assert name in shrink.fit(table.with_columns(pl.Series(name, values)), "y", 0.1).feature_names


def test_more_identifiers_and_dates_than_a_stream_could_count(tmp_path):
    n = 12_000
    times = pl.datetime_range(START, START + dt.timedelta(hours=n - 1), "1h", eager=True)
    table = pl.DataFrame({"who": [f"u{i}" for i in range(n)], "at": times, "y": np.arange(n) % 24})
    for i, part in enumerate(table.iter_slices(3000)):
        part.write_csv(tmp_path / f"{i}.csv")
    for X in (table, table.with_columns(pl.col("at").cast(pl.String)), shrink.scan(tmp_path)):
        assert_allclose(shrink.fit(X, "y", 1e-5).predict(table), table["y"], atol=0.01)


def test_months_and_top_coded_counts_in_a_file(tmp_path):
    rows = [f"2020-{1 + i % 12:02},{['0', '1', '2', '3+'][i % 4]},{i}" for i in range(48)]
    (tmp_path / "t.csv").write_text("\n".join(["month,children,y", *rows]))
    for X in (read_table(tmp_path / "t.csv"), shrink.scan(tmp_path / "t.csv")):
        levels = [f"children={own}" for own in ("0", "1", "2", "3+")]
        assert shrink.fit(X, "y", 0.1).feature_names == ["month (days)", *levels]


def test_all_questions_come_in_one_message():
    table = pl.DataFrame({"a": ["$1", "$2", "$3"], "b": ["01/02/2024", "03/04/2024", None], "y": [1, 2, 3]})
    with pytest.raises(InputError, match=r"'a' holds numbers.*'b' holds dates.*date_format='%d/%m/%Y'"):
        shrink.fit(table, "y", 0.1)
    for date_format in ("%d/%m/%Y", "%m/%d/%Y"):
        features = shrink.fit(table, "y", 0.1, drop="a", date_format=date_format).path.schema.features
        first = dt.datetime.strptime("01/02/2024", date_format)
        assert features.terms[0].origin == (first - dt.datetime(1970, 1, 1)).days


@pytest.mark.parametrize(
    "spelling",
    [
        "%Y-%m-%d",
        "%d%b%Y",
        "%A, %B %d, %Y",
        "%m/%d/%Y",
        "%d.%m.%y",
        "%d-%b-%Y",
        "%B %d, %Y",
        "%Y/%m/%d",
        "%Y-%m-%dT%H:%M:%SZ",
    ],
)
def test_usual_spellings_of_dates(spelling):
    table = messy().select("sold", "y")
    spelled = table.with_columns(sold=pl.Series([day.strftime(spelling) for day in table["sold"]]))
    fit = shrink.fit(spelled, "y", 0.05)
    assert_allclose(fit.predict(spelled), shrink.fit(table, "y", 0.05).predict(table))
    with pytest.raises(InputError, match="held dates in training, but has 'soon' at row 0"):
        fit.predict(pl.DataFrame({"sold": ["soon"]}))


@pytest.mark.parametrize(
    ("step", "days", "parts"),
    [
        ("1y", 9000, []),
        ("1mo", 900, ["month"]),
        ("1w", 200, []),
        ("1d", 60, ["weekday"]),
        ("1h", 5, ["hour"]),
    ],
)
def test_calendar_features_follow_the_span(step, days, parts):
    times = pl.datetime_range(START, START + dt.timedelta(days), step, eager=True)
    table = pl.DataFrame({"t": times, "y": np.arange(len(times))})
    features = shrink.fit(table, "y", 0.1).path.schema.features
    assert [term.part for term in features.terms[1:]] == parts
    for part in parts:
        named = [features.feature_names[1 + j] for j in features.transform(table)[:, 1:].argmax(axis=1)]
        code = {"month": "%b", "weekday": "%a", "hour": "%-H"}[part]
        assert named == ("t " + part + "=" + times.dt.strftime(code)).to_list()


@pytest.mark.parametrize("penalty", ["lasso", "ridge"])
def test_rare_zones_are_shrunk_and_an_unseen_one_is_average(penalty):
    rng = np.random.default_rng(0)
    sizes = 1 / np.arange(1, 301)
    zone = np.append(np.arange(300), rng.choice(300, 8000, p=sizes / sizes.sum()))
    table = pl.DataFrame({"zone": zone, "y": rng.poisson(0.3 * np.exp(rng.normal(0, 0.2, 300))[zone])})
    assert np.sum(np.bincount(zone) < 10) > 100
    fit = shrink.fit(table, "y", family="poisson", categorical="zone", penalty=penalty, cv=5)
    assert 0.05 < np.abs(fit.coef).max() < np.log(2.5)
    with pytest.warns(shrink.UnseenLevelWarning, match="average effect"):
        unseen = fit.predict(pl.DataFrame({"zone": [-1]}), kind="link")
    assert_allclose(unseen, fit.predict(table, kind="link").mean())


def test_values_far_outside_the_training_range(tmp_path):
    table = pl.DataFrame({"x": np.linspace(10, 20, 30), "idle": np.arange(30) % 2, "y": np.arange(30)})
    shrink.fit(table, "y", 1.0).save(tmp_path / "m.json")
    fit = shrink.load(tmp_path / "m.json")
    with warnings.catch_warnings(action="error"):
        fit.predict(pl.DataFrame({"x": [1, 29, None], "idle": 1000}))
    with pytest.warns(shrink.ExtrapolationWarning, match="'x' reaches 1500, against 10 to 20"):
        fit.predict(pl.DataFrame({"x": [None, 1500], "idle": 0}))

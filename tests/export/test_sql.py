"""Each query is run, in SQLite and DuckDB, against predict."""

import sqlite3
from contextlib import closing
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

import duckdb
import numpy as np
import polars as pl
import pytest
import sqlglot
from numpy.testing import assert_allclose

import shrinkpath as shrink
from shrinkpath.errors import InputError
from shrinkpath.features.terms import Number

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")  # about unseen levels and far values


def quoted(name):
    return '"' + name.replace('"', '""') + '"'


@pytest.fixture(params=["sqlite", "duckdb"])
def scored(request):
    """The last columns of a fit's query over these rows."""

    def scored(fit, frame, table="new", **options):
        query = fit.to_sql((table,), dialect=request.param, **options)
        with closing(sqlite3.connect(":memory:") if request.param == "sqlite" else duckdb.connect()) as base:
            if request.param == "sqlite":
                base.execute(f"CREATE TABLE {quoted(table)} ({', '.join(map(quoted, frame.columns))})")
                cells = frame.with_columns(pl.col(pl.Date, pl.Datetime).cast(pl.String)).rows()
                base.executemany(f"INSERT INTO {quoted(table)} VALUES ({','.join('?' * frame.width)})", cells)
            else:
                base.execute("SET TimeZone = 'Asia/Tokyo'")
                base.register("given", frame.to_arrow())
                base.execute(f"CREATE TABLE {quoted(table)} AS FROM given")
            found = base.execute(query).fetchall()
        return np.array([row[-len(fit.coef) :] if fit.coef.ndim == 2 else row[-1] for row in found], float)

    return scored


def noise(n, seed=0):
    return np.random.default_rng(seed).normal(size=n)


def ridge(table, **options):
    return shrink.fit(table, noise(len(table)), 0.01, penalty="ridge", **options)


def test_every_family_even_at_extremes(scored, model, rows):
    far = rows[:6].with_columns(x=np.array([-1e6, -1500, -70, 70, 1500, 1e6]), town=pl.lit("Elgin"))
    new = pl.concat([rows, far]).with_columns(link=1, prediction=2, shrinkpath_link=3)
    with np.errstate(over="ignore"):
        assert_allclose(scored(model, new), model.predict(new), rtol=1e-8, atol=1e-300)
    assert_allclose(scored(model, new, kind="link"), model.predict(new, kind="link"), atol=1e-10)


def test_other_dialects_can_be_parsed(model):
    for dialect in ("postgres", "mysql", "bigquery", "snowflake", "tsql", "spark"):
        query = sqlglot.parse_one(model.to_sql("bank.loans", dialect), dialect)
        assert [(own.db, own.name) for own in query.find_all(sqlglot.exp.Table)] == [("bank", "loans")]


def test_names_and_levels_stay_text(scored):
    levels = [
        "O'Neil",
        'a"b',
        "x'); DROP TABLE t; --",
        "a\\",
        "é",
        "東京",
        "a\nb",
        "%s ? :x {0}",
        "A",
        "a",
        None,
    ]
    names = ['we"ird; --', "select", "größe\n/* x */", "a.b"]
    table = pl.DataFrame(
        dict(zip(names, [levels * 6, noise(66, 1), noise(66, 2), noise(66, 3)], strict=True))
    )
    fit = ridge(table)
    others = ["e\u0301", " a\t", "", "NA", "new"]
    new = pl.concat([table, table[:5].with_columns(pl.Series(names[0], others))])
    assert_allclose(scored(fit, new, 'my "table"; a.b'), fit.predict(new))


@pytest.mark.parametrize("stored", [pl.Int64, pl.Float64, pl.Float32, pl.String])
def test_levels_are_found_however_they_are_stored(scored, stored):
    table = pl.DataFrame({"code": [1, 2, 30] * 9, "flag": [True, True, False] * 8 + [False] * 3})
    fit = ridge(table, categorical=["code"])
    new = pl.DataFrame({"code": [1, 2, 30, 4, None], "flag": [True, False, None, True, False]})
    expected, new = fit.predict(new), new.cast({"code": stored})
    assert_allclose(scored(fit, new), expected)


def test_missing_numbers_and_their_codes(scored):
    x = np.where(noise(60, 1) > 1, np.nan, noise(60, 2))
    fit = ridge(pl.DataFrame({"x": x, "whole": noise(60, 3), "kind": ["a", "b", None] * 20}))
    assert "x is missing" in fit.feature_names
    fit = replace(fit, path=replace(fit.path, schema=replace(fit.path.schema, missing_values=("-200", "?"))))
    new = pl.DataFrame(
        {
            "x": [1.5, None, np.nan, -200],
            "whole": ["NA", "", " 2.5", None],
            "kind": ["?", "-200.0", "a", None],
        }
    )
    assert_allclose(scored(fit, new), fit.predict(new))


@pytest.mark.parametrize("family", ["binomial", "multinomial", "poisson"])
def test_a_row_that_cannot_be_predicted_gets_null(scored, rows, family):
    fit = shrink.fit(rows.select("x", "event"), "event", 1e-4, family=family, missing="error")
    found = scored(fit, pl.DataFrame({"x": [None, 1.0]}))
    assert np.isnan(found[0]).all()
    assert_allclose(found[1:], fit.predict({"x": 1}))


MOMENTS = [datetime(1968, 6, 1) + timedelta(hours=7 * i + 24 * 37 * (i % 50), seconds=i) for i in range(500)]


@pytest.mark.parametrize(
    "spelling",
    [
        None,
        "%Y-%m-%d",
        "%Y-%m",
        "%Y-%m-%dT%H:%M:%S%.3fZ",
        "%Y-%m-%d %H:%M:%S UTC",
        "%Y-%m-%dT%H:%M:%S+0530",
        "%Y-%m-%d %H:%M:%S-08",
        "%Y/%m/%d %H:%M",
        "%-d/%-m/%Y %H:%M:%S",
        "%m/%d/%y %-I:%M %p",
        "%d.%m.%Y",
        "%d%b%Y",
        "%B %-d, %Y",
        "%b %Y",
    ],
)
def test_dates(scored, spelling):
    sold = pl.Series("sold", [*MOMENTS, None, None])
    table = (sold.dt.strftime(spelling) if spelling else sold).to_frame()
    fit = ridge(table, date_format={"%Y-%m": "%Y-%m", "%d%b%Y": "%d%B%Y"}.get(spelling))
    assert {"sold (days)", "sold month=Mar", "sold is missing"} <= set(fit.feature_names)
    for new in (
        table,
        sold.to_frame(),
        sold.dt.date().to_frame(),
        sold.dt.replace_time_zone("UTC").to_frame(),
    ):
        assert_allclose(scored(fit, new), fit.predict(new), atol=1e-8)


def test_a_weekday_that_training_lacked(scored):
    sold = pl.DataFrame({"sold": MOMENTS})
    fit = ridge(sold.filter(pl.col("sold").dt.weekday() < 6))
    assert_allclose(scored(fit, sold), fit.predict(sold), atol=1e-8)


@pytest.mark.parametrize(("basis", "degree"), [("monomial", 7), ("legendre", 25), ("chebyshev", 25)])
def test_bases_of_integers(scored, rows, basis, degree):
    table = rows.select("year")
    fit = ridge(table, basis=shrink.Basis(basis, degree))
    assert_allclose(scored(fit, table), fit.predict(table), atol=1e-9)


def test_more_terms_than_sqlite_can_nest(scored):
    X = np.random.default_rng(0).integers(-(2**62), 2**62, (10, 1100))
    fit = ridge(X)
    assert_allclose(scored(fit, pl.DataFrame(X, fit.feature_names)), fit.predict(X))


def test_thousands_of_levels(scored):
    table = pl.DataFrame({"zone": [f"z{i % 2100}" for i in range(4200)]})
    fit = shrink.fit(table, noise(4200), 1e-4, categorical="zone")
    assert_allclose(scored(fit, table[::100]), fit.predict(table[::100]))


def test_exposures_and_offsets(scored, rows):
    table = rows.select("x", "count", "size")
    fit = shrink.fit(table, "count", 0.01, family="poisson", exposure="size", offset=rows["shift"])
    new = rows.with_columns(size=pl.col("size") * pl.col("event"))
    assert_allclose(scored(fit, new, offset="shift"), fit.predict(new, offset="shift"))
    assert_allclose(scored(fit, new, offset=0, exposure=1), fit.predict(new, offset=0, exposure=1))
    eta = fit.predict(rows, offset=0, kind="link")
    assert_allclose(scored(fit, rows, offset=0, kind="link"), eta)
    assert_allclose(fit.contributions(rows, offset=0).sum_horizontal(), eta)
    with pytest.raises(InputError, match="Name its column in the table with offset"):
        fit.to_sql("new")


def test_a_model_without_features(scored, rows):
    assert_allclose(scored(shrink.fit(rows.select("x", "amount"), "amount", 99), rows), rows["amount"].mean())


def test_an_absent_column_is_an_error(scored, rows):
    with pytest.raises((sqlite3.Error, duckdb.Error), match="year"):
        scored(ridge(rows.select("x", "year")), rows.select("x"))


def test_what_has_no_sql_is_refused(rows):
    fit = ridge(rows.select("x"))
    with pytest.raises(InputError, match="'postgres'"):
        fit.to_sql("t", "postgresql")
    with pytest.raises(InputError, match="must be a name"):
        fit.to_sql("")
    with pytest.raises(InputError, match="cannot tell column 'X' from 'x'"):
        ridge(rows.select("x", X="year")).to_sql("t", "duckdb")

    @dataclass(frozen=True)
    class Other(Number):
        pass

    schema = fit.path.schema
    schema = replace(schema, features=replace(schema.features, own_terms=(Other("x"),)))
    with pytest.raises(InputError, match="no form in SQL"):
        replace(fit, path=replace(fit.path, schema=schema)).to_sql("t")

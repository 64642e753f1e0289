import datetime

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import shrinkpath as shrink
from shrinkpath.api.inputs import read_inputs

rng = np.random.default_rng(0)
X = rng.normal(size=(80, 2))
DAYS = np.ceil(rng.exponential(40 * np.exp(-X[:, 0]))) / 2
EVENT = rng.random(80) < 0.8
Y = np.column_stack([DAYS, EVENT])
SPANS = (DAYS * 24).astype("m8[h]").astype("m8[ns]")
SITE, SEX = rng.choice(["north", "south"], 80), rng.integers(1, 3, 80)
FRAME = pd.DataFrame({"a": X[:, 0], "b": X[:, 1], "time": SPANS, "event": EVENT})
LIBRARIES = [pd.DataFrame, pl.from_pandas, pa.Table.from_pandas]


def cox(X, y, lam=0.01, **options):
    return shrink.fit(X, y, lam, family="cox", **options)


@pytest.mark.parametrize(
    "times",
    [
        [0.3, 0.1 + 0.2, 0.3, 0.5, 0.6],
        [0.3, 2016.4 - 2016.1, 65.3 - 65, 0.5, 0.6],
        [np.float32(0.3), np.nextafter(np.float32(0.3), np.float32(1)), *np.float32([0.3, 0.5, 0.6])],
    ],
)
def test_times_that_differ_by_rounding_are_tied(times):
    x, y = np.array([[1.0], [0], [0], [1], [0]]), np.column_stack([times, np.ones(5)])
    fit, exact = cox(x, y, 0), np.column_stack([[3, 3, 3, 5, 6], np.ones(5)])
    assert_allclose(fit.coef, 0.2415, atol=1e-4)  # as R's coxph has it
    expected = cox(x, exact, 0).survival(x, [3, 3, 3, 5, 6])
    for asked in (times, [0.3, 0.7 - 0.4, 0.3, 0.5, 0.6]):
        assert_allclose(fit.survival(x, asked), expected)
    model = shrink.Cox(0).fit(x, y)
    assert model.score(x, y) == model.score(x, exact)


@pytest.mark.parametrize(
    "times",
    [
        1.7e9 + np.arange(80),
        np.append(0, 1.7e9 + np.arange(79)),
        np.append(0, 1.7e12 + np.arange(79)),
        1.7e9 + np.arange(80) / 1000,
        np.geomspace(1e-30, 1e30, 80),
        np.float32(1e7 + np.arange(80)),
        np.float32(1 + np.arange(80) / 2**23),
    ],
)
def test_times_that_really_differ_stay_apart(times):
    ranks = np.column_stack([np.arange(80), EVENT])
    assert_array_equal(cox(X, (times, EVENT)).coef, cox(X, ranks).coef)


@pytest.mark.parametrize(
    "y",
    [
        (DAYS, EVENT),
        [DAYS.tolist(), EVENT.tolist()],
        (SPANS, EVENT),
        (FRAME["time"], FRAME["event"].astype("boolean")),
        (pl.Series(SPANS), pl.Series(EVENT)),
        (pa.array(SPANS), pa.array(EVENT)),
        [(datetime.timedelta(days), event) for days, event in zip(DAYS, EVENT, strict=True)],
        (FRAME["time"].astype(str), EVENT),
        ([str(datetime.timedelta(days)) for days in DAYS], EVENT),
        np.rec.fromarrays([EVENT, DAYS], names="status,days"),
        np.rec.fromarrays([SPANS, EVENT.astype(int)]),
        *(library(FRAME[["time", "event"]]) for library in LIBRARIES),
    ],
)
def test_each_form_of_y_gives_the_fit_in_days(y):
    expected = shrink.Cox(0.01).fit(X, Y)
    for data in (X, FRAME[["a", "b"]]):
        assert_allclose(cox(data, y).baseline_hazard(), expected.fit_.baseline_hazard())
        assert shrink.Cox(0.01).fit(data, y).score(data, y) == expected.score(X, Y)


@pytest.mark.parametrize("library", LIBRARIES)
def test_a_table_with_durations_and_strata_in_several_columns(library, tmp_path):
    table = library(FRAME.assign(site=pd.Categorical(SITE), sex=SEX))
    joined = np.char.add(SITE, SEX.astype(str))
    expected = shrink.Cox(0.01).fit(X, Y, strata=joined)
    curves = expected.survival(X, [2, 7], strata=joined)
    model = shrink.Cox(0.01).fit(table, ["time", "event"], strata=["site", "sex"])
    assert model.score(table, ["time", "event"]) == expected.score(X, Y, strata=joined)
    model.fit_.save(tmp_path / "model.json")
    fit = shrink.load(tmp_path / "model.json")
    assert_allclose(fit.survival(table, [datetime.timedelta(2), pd.Timedelta(weeks=1)]), curves)
    assert_allclose(fit.baseline_hazard(("north", 2)), expected.fit_.baseline_hazard("north2"))
    columns = library(pd.DataFrame({"site": SITE, "sex": SEX}))
    for strata in ((SITE, SEX), list(zip(SITE, SEX, strict=True)), columns):
        assert_allclose(fit.survival(X, [2, 7], strata=strata), curves)
        assert_allclose(cox(X, Y, strata=strata).coef, fit.coef)


def test_dates_as_strata_match_whatever_holds_them():
    dates = np.datetime64("2020-01-01") + SEX
    fit = cox(X, Y, strata=pd.Series(dates.astype("M8[ns]")))
    expected = cox(X, Y, strata=SEX).survival(X, [5], strata=SEX)
    for strata in (dates, dates.tolist(), pl.Series(dates), dates.astype(str)):
        assert_allclose(fit.survival(X, [5], strata=strata), expected)


@pytest.mark.parametrize(
    ("y", "message"),
    [
        (Y[:, ::-1], "event first"),
        ((EVENT, SPANS), "event first"),
        ((EVENT + 1, DAYS), "event first"),
        ((np.where(EVENT, "dead", "alive"), DAYS), "event first"),
        ((DAYS, EVENT + 1), "R's status"),
        ((DAYS, np.where(EVENT, "dead", "alive")), r"text \('alive', 'dead'\)"),
        ((np.datetime64("2020-01-01") + SPANS, EVENT), "dates. Subtract"),
        ((DAYS, EVENT[1:]), "one length"),
    ],
)
def test_what_is_wrong_with_y_is_named(y, message):
    with pytest.raises(ValueError, match=message):
        cox(X, y)


def test_a_pair_of_columns_must_not_stay_among_the_predictors():
    table = FRAME.assign(time=DAYS)
    with pytest.raises(ValueError, match="still holds the target, 'time'"):
        cox(table, (table["time"], table["event"]))


def matched_pairs(seed):
    rng = np.random.default_rng(seed)
    x, pairs = rng.normal(size=(600, 3)), np.arange(600) // 2
    times = rng.exponential(np.exp(x[:, 0] + rng.normal(size=300)[pairs]))
    return x, (times, np.ones(600)), pairs


@pytest.mark.parametrize("lam", ["cv", "loo"])
def test_matched_pairs_find_their_effect_by_concordance(lam):
    for seed in range(3):
        x, y, pairs = matched_pairs(seed)
        fit = cox(x, y, lam, strata=pairs, scoring="concordance", n_lambdas=20)
        assert 0.65 < fit.selection.mean[fit.selection.index] < 0.8


@pytest.mark.parametrize("cv", [10, 0.2, shrink.RandomSplits(3, 0.5), 600])
@pytest.mark.parametrize("has_groups", [False, True])
def test_small_strata_stay_in_one_fold(cv, has_groups):
    x, y, pairs = matched_pairs(0)
    rows = np.arange(600)
    strata = np.where(rows < 200, 0, pairs)
    groups = (rows + 1) // 7 if has_groups else None
    cv = 20 if cv == 600 and has_groups else cv
    folds = read_inputs(x, y, {"family": "cox", "strata": strata}, groups).split(cv, 0)[1]
    for fold, test in enumerate(folds.tests):
        assert set(strata[test]) & set(strata[folds.train(fold)]) <= {0}
        assert not has_groups or not set(groups[test]) & set(groups[folds.train(fold)])
    assert any(0 < np.count_nonzero(test < 200) < 200 for test in folds.tests)

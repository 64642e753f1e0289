"""A table's target as classes, the class that is modelled, and exposure."""

import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pytest
import statsmodels.api as sm
from sklearn.metrics import get_scorer

import shrinkpath as shrink
from shrinkpath.errors import InputError

rng = np.random.default_rng(0)
x = rng.normal(size=300)
is_late = rng.random(300) < 1 / (1 + np.exp(-2 * x))
status = np.where(is_late, "late", "paid")
years = rng.uniform(0.1, 3, 300)
claims = rng.poisson(years * np.exp(0.5 * x))


@pytest.fixture(params=["pandas", "polars", "scan", "dask"])
def table(request, tmp_path):
    def make(**columns):
        frame = pd.DataFrame({"x": x, **columns})
        if request.param == "scan":
            frame.to_csv(tmp_path / "t.csv", index=False)
            return shrink.scan(tmp_path / "t.csv")
        if request.param == "dask":
            return dd.from_pandas(frame, npartitions=2)
        return pl.from_pandas(frame) if request.param == "polars" else frame

    return make


def test_text_is_two_classes_and_positive_picks_one(table, tmp_path):
    late = sm.Logit(is_late, sm.add_constant(x)).fit(disp=0)
    fit = shrink.fit(table(y=status), "y", 0)
    assert fit.coef == pytest.approx(-late.params[1:], rel=1e-4)
    assert "probability of 'paid'. For the other: positive='late'." in " ".join(fit.summary().text().split())
    shrink.fit(table(y=status), "y", 0, positive="late").save(tmp_path / "m.json")
    fit, new = shrink.load(tmp_path / "m.json"), pd.DataFrame({"x": x})
    assert fit.classes.tolist() == ["paid", "late"]
    assert fit.evaluate(new, status).scores["log_loss"] == pytest.approx(-late.llf / 300, rel=1e-5)
    assert fit.predict(new) == pytest.approx(late.predict(), abs=1e-4)
    assert (fit.predict(new, kind="label") == np.where(late.predict() > 0.5, "late", "paid")).all()


def test_a_class_of_one_row_only_trains_and_a_missing_class_is_left_out(table):
    y = np.array(["lost", None, *status[2:]], object)
    fit = shrink.fit(table(y=y), "y", n_lambdas=10)
    assert (fit.classes.tolist(), fit.n_rows) == (["late", "lost", "paid"], 299)
    assert fit.selection.has_signal


@pytest.mark.parametrize(
    "y",
    [is_late, pd.Categorical(is_late + 1), pd.array([None, *is_late[1:]], "boolean"), status.astype(object)],
)
def test_kinds_of_labels(y):
    frame = pd.DataFrame({"x": x, "y": y})
    for arguments in ((frame, "y"), (frame[["x"]], frame["y"]), (frame[["x"]], frame[["y"]])):
        assert shrink.fit(*arguments, 0.01).path.schema.family.name == "binomial"


def test_numbers_arrays_and_regressors_keep_their_meaning():
    frame = pd.DataFrame({"x": x})
    for fit in (
        shrink.fit(frame, is_late.astype(int), 0.01),
        shrink.fit(frame, years.astype(str), 0.01),
        shrink.fit(frame, is_late, 0.01, family="gaussian"),
        shrink.fit(x[:, None], is_late, 0.01),
        shrink.Lasso(0.01).fit(frame, is_late).fit_,
    ):
        assert fit.classes is None


def test_a_scorer_follows_the_positive_class():
    frame = pd.DataFrame({"x": x, "y": status})
    own, peer = (
        shrink.cross_validate(frame, "y", positive="late", scoring=scoring, lambdas=[0.01]).mean
        for scoring in ("auc", get_scorer("roc_auc"))
    )
    assert own > 0.8
    assert peer == pytest.approx(own)


@pytest.mark.parametrize(
    ("y", "options", "message"),
    [
        ([f"name {i}" for i in range(300)], {}, "neither numbers nor classes"),
        (status, {"positive": "lat"}, "Choose from 'late'"),
        (rng.choice(list("abc"), 300), {"positive": "a"}, "one of two classes"),
        (x, {"positive": True}, r"bounds=\(0, None\)"),
        (claims, {"exposure": years, "family": "gaussian"}, "multiplies a rate"),
        (claims, {"exposure": np.log(years)}, "cannot be negative"),
        (claims + 1, {"exposure": np.append(years[1:], 0)}, "exposure is 0.0 at row 299"),
        (claims, {"offset": 365 * years, "family": "poisson"}, "Give it as exposure"),
    ],
)
def test_refusals(y, options, message):
    with pytest.raises(InputError, match=message):
        shrink.fit(pd.DataFrame({"x": x, "y": y}), "y", **options)


def test_exposure_gives_rates(table, tmp_path):
    time, y = np.append(0, years[1:]), np.append(0, claims[1:])
    peer = sm.GLM(y[1:], sm.add_constant(x[1:]), sm.families.Poisson(), exposure=time[1:]).fit()
    data = table(y=y, years=time)
    shrink.fit(data, "y", 0, exposure="years").save(tmp_path / "m.json")
    fit = shrink.load(tmp_path / "m.json")
    assert fit.evaluate(data).scores["deviance"] == pytest.approx(peer.deviance / 299, rel=1e-5)
    assert np.asarray(fit.predict(data)) == pytest.approx([0, *peer.predict()], rel=1e-4)
    assert np.asarray(fit.predict(data, exposure=1))[1:] == pytest.approx(peer.predict() / time[1:], rel=1e-4)


def test_exposure_as_values_beside_an_offset():
    X = x[:, None]
    fit = shrink.fit(X, claims, 0.01, exposure=years, offset=x / 4)
    same = shrink.fit(X, claims, 0.01, family="poisson", offset=np.log(years) + x / 4)
    assert fit.predict(X, exposure=years, offset=0) == pytest.approx(same.predict(X, offset=np.log(years)))
    for lacking, given in (("exposure", "offset"), ("offset", "exposure")):
        with pytest.raises(InputError, match=f"needs {lacking}"):
            fit.predict(X, **{given: 1})


def test_a_small_unlogged_offset_is_noted():
    def notes(offset):
        return " ".join(shrink.fit(x[:, None], many, 0.01, family="poisson", offset=offset).notes)

    many = np.random.default_rng(1).poisson(20 * years)
    assert "log has not been taken" in notes(years)
    assert "log has not been taken" not in notes(np.log(1000 * years))

"""Scores of new rows, against scikit-learn, statsmodels and sums over every pair."""

import json

import numpy as np
import pandas as pd
import polars as pl
import pytest
from matplotlib.figure import Figure
from sklearn import metrics
from typer.testing import CliRunner

import shrinkpath as shrink
from shrinkpath.cli.commands import app


def table(seed, n=300):
    r = np.random.default_rng(seed)
    x, town, years = r.normal(size=n).round(1), r.choice(["Ayr", "$b$", "<i>"], n), r.uniform(0.2, 3, n)
    eta = 0.8 * x + 0.5 * (town == "Ayr")
    time = np.ceil(10 * r.exponential(np.exp(-eta)))
    end = np.ceil(r.uniform(0, 25, n))
    columns = {"x": x, "town": town, "w": r.integers(1, 4, n), "log_years": np.log(years)}
    columns |= {"price": eta + r.normal(size=n), "claims": r.poisson(years * np.exp(eta))}
    columns |= {"bad": np.where(eta + r.logistic(size=n) > 1, "yes", "no"), "site": r.integers(1, 3, n)}
    columns |= {"grade": np.digitize(eta + r.normal(size=n), [0, 1]), "cost": r.gamma(2, np.exp(eta))}
    return pl.DataFrame(columns | {"time": np.minimum(time, end), "event": (time <= end).astype(int)})


TRAIN, NEW = table(0), table(1)
W = NEW["w"].to_numpy()


def fitted(target, family="gaussian", **roles):
    names = [target] if isinstance(target, str) else target
    return shrink.fit(
        TRAIN.select("x", "town", *names, *roles.values()), target, family=family, lam=0.01, **roles
    )


def run(*words):
    result = CliRunner().invoke(app, list(map(str, words)))
    assert result.exit_code == 0, result.output
    return result.stdout


def test_quantities_beside_the_null_model_of_training(tmp_path):
    fitted("price", sample_weight="w").save(tmp_path / "m.json")
    fit, y = shrink.load(tmp_path / "m.json"), NEW["price"].to_numpy()
    result = fit.evaluate(NEW)
    null = np.average(TRAIN["price"], weights=TRAIN["w"])
    for scores, errors in ((result.scores, y - fit.predict(NEW)), (result.null_scores, y - null)):
        mse = np.average(errors**2, weights=W)
        mae, r2 = np.average(abs(errors), weights=W), 1 - mse / np.cov(y, aweights=W, ddof=0)
        assert scores == pytest.approx({"rmse": mse**0.5, "mae": mae, "r2": r2})
    assert "not weighted, since the data has no column 'w'" in repr(fit.evaluate(NEW.drop("w")))


def test_counts_are_ranked_by_rate_and_counted_by_exposure():
    fit = fitted("claims", "poisson", offset="log_years", sample_weight="w")
    result, y, years = fit.evaluate(NEW), NEW["claims"].to_numpy(), np.exp(NEW["log_years"].to_numpy())
    means, rates = fit.predict(NEW), fit.predict(NEW, offset=0)
    null = years * (TRAIN["w"] @ TRAIN["claims"]) / (TRAIN["w"] @ TRAIN["log_years"].exp())
    assert result.scores["deviance"] == pytest.approx(
        metrics.mean_poisson_deviance(y, means, sample_weight=W)
    )
    assert result.null_scores["deviance"] == pytest.approx(
        metrics.mean_poisson_deviance(y, null, sample_weight=W)
    )
    gini = (W * y) @ np.sign(rates[:, None] - rates) @ (W * years) / (W @ y) / (W @ years)
    assert result.scores["gini"] == pytest.approx(gini)
    assert (result.null_scores["gini"], result.null_scores["lift"]) == pytest.approx((0, 1))
    assert result.scores["actual_to_expected"] == pytest.approx(W @ y / (W @ means))
    for town, rows, actual, expected in result.by_column("town").rows():
        own = W * (NEW["town"] == town).to_numpy()
        assert (rows, actual, expected) == pytest.approx(
            ((own > 0).sum(), own @ y / (own @ years), own @ means / (own @ years))
        )


def test_lift_is_the_top_tenth_against_all():
    r = np.random.default_rng(0)
    x = r.normal(size=(200, 1))
    y = r.gamma(3, np.exp(x[:, 0]))
    fit = shrink.fit(x, y, family="gamma", lam=0.01)
    result = fit.evaluate(x, y)
    assert result.scores["lift"] == pytest.approx(y[x[:, 0].argsort()[-20:]].mean() / y.mean())
    assert result.scores["deviance"] == pytest.approx(metrics.mean_gamma_deviance(y, fit.predict(x)))
    assert result.calibration()["rows"].to_list() == result.by_column("x0")["rows"].to_list() == [20] * 10
    assert result.calibration()["actual"].to_numpy() == pytest.approx(
        y[x[:, 0].argsort()].reshape(10, -1).mean(axis=1)
    )


@pytest.mark.parametrize("weights", [None, W])
def test_two_classes(weights):
    fit = fitted("bad", "binomial")
    result = fit.evaluate(NEW, sample_weight=weights, threshold=0.3)
    y, chances, weighted = NEW["bad"] == "yes", fit.predict(NEW), {"sample_weight": weights}
    expected = {
        "auc": metrics.roc_auc_score(y, chances, **weighted),
        "log_loss": metrics.log_loss(y, chances, **weighted),
    }
    for name in ("accuracy", "precision", "recall"):
        expected[name] = getattr(metrics, f"{name}_score")(y, chances > 0.3, **weighted)
    assert {name: result.scores[name] for name in expected} == pytest.approx(expected)
    assert np.array_equal(result.confusion(), metrics.confusion_matrix(y, chances > 0.3, **weighted))
    null = np.full(len(y), (TRAIN["bad"] == "yes").mean())
    assert result.null_scores["log_loss"] == pytest.approx(metrics.log_loss(y, null, **weighted))
    assert result.null_scores["auc"] == 0.5
    roc = result.roc()
    assert np.trapezoid(roc["true_positive_rate"], roc["false_positive_rate"]) == pytest.approx(
        expected["auc"]
    )


def test_classes_however_they_are_stored_and_whichever_are_present():
    fit = fitted("grade", "multinomial")
    scores, chances = fit.evaluate(NEW).scores, fit.predict(NEW)
    assert scores["auc"] == pytest.approx(metrics.roc_auc_score(NEW["grade"], chances, multi_class="ovr"))
    assert scores["log_loss"] == pytest.approx(metrics.log_loss(NEW["grade"], chances))
    for y in (NEW["grade"].cast(str), NEW["grade"].cast(float).to_numpy(), NEW["grade"].to_list()):
        assert fit.evaluate(NEW, y).scores == scores
    last = (NEW["grade"] == 2).to_numpy()
    alone = fit.evaluate(NEW.filter(last)).scores
    assert np.isnan(alone["auc"])
    assert alone["log_loss"] == pytest.approx(-np.log(chances[last, 2]).mean())
    with pytest.raises(shrink.InputError, match="'7' at row 0, and training had no such class"):
        fit.evaluate(NEW.with_columns(grade=7))


def test_cox_against_every_pair_and_statsmodels():
    from statsmodels.duration.hazard_regression import PHReg

    fit = fitted(["time", "event"], "cox", strata="site")
    scores, eta = fit.evaluate(NEW).scores, fit.predict(NEW, kind="link")
    time, event, site = (NEW[name].to_numpy() for name in ("time", "event", "site"))
    outlasts = (time > time[:, None]) | ((time == time[:, None]) & (event == 0))
    pairs = outlasts & (event[:, None] == 1) & (site == site[:, None])
    assert scores["concordance"] == pytest.approx((np.sign(eta[:, None] - eta)[pairs].mean() + 1) / 2)
    slope = PHReg(time, eta[:, None], event, strata=site, ties="efron").fit().params[0]
    assert scores["calibration_slope"] == pytest.approx(slope)
    elsewhere = fit.evaluate(NEW.with_columns(pl.col("site") + 5)).scores
    assert elsewhere["concordance"] == pytest.approx(scores["concordance"])
    assert np.isnan(elsewhere["brier"])


def test_brier_score_allows_for_censoring(tmp_path):
    fitted(["time", "event"], "cox").save(tmp_path / "m.json")
    fit, times = shrink.load(tmp_path / "m.json"), [3, 7.5, 12]
    time, event = NEW["time"].to_numpy(), NEW["event"].to_numpy()

    def uncensored(t):
        lost = [((time == u) & (event == 0)).sum() for u in range(int(t) + 1)]
        return np.prod([1 - count / ((time > u).sum() + count) for u, count in enumerate(lost) if count])

    def brier(chances, t):
        ended = sum((event * chances**2)[i] / uncensored(time[i] - 1) for i in np.flatnonzero(time <= t))
        return (ended + ((1 - chances[time > t]) ** 2).sum() / uncensored(t)) / len(time)

    null = shrink.fit(TRAIN.select("x", "time", "event"), ["time", "event"], family="cox", lam=100)
    found = fit.evaluate(NEW, times=times).brier()
    for name, model in (("brier", fit), ("null_brier", null)):
        expected = list(map(brier, model.survival(NEW, times).T, times))
        assert found[name].to_list() == pytest.approx(expected)


CASES = [("price", "gaussian"), (["price", "cost"], "gaussian"), ("claims", "poisson"), ("bad", "binomial")]
CASES += [("grade", "multinomial"), (["time", "event"], "cox")]


@pytest.mark.parametrize(("target", "family"), CASES)
def test_every_way_in_gives_the_same_scores(target, family, tmp_path):
    import dask.dataframe as dd

    fit, names = fitted(target, family), [target] if isinstance(target, str) else target
    extra = NEW.head(2).with_columns(
        pl.when(pl.int_range(2) == 0).then(pl.col(names[0])), w=pl.Series([0, 1])
    )
    padded = pl.concat([extra, NEW])
    padded.write_csv(tmp_path / "new.csv")
    fit.save(tmp_path / "m.json")
    expected = fit.evaluate(NEW, NEW.select(names).to_numpy().squeeze(), sample_weight=W)
    for X in (
        padded,
        padded.to_pandas(),
        shrink.scan(tmp_path / "new.csv"),
        dd.from_pandas(padded.to_pandas(), 3),
    ):
        result = fit.evaluate(X, sample_weight="w")
        assert result.scores == pytest.approx(expected.scores)
        assert result.n_left_out == 2
    printed = json.loads(
        run("evaluate", tmp_path / "m.json", tmp_path / "new.csv", "--weights", "w", "--json")
    )
    assert printed["scores"] == pytest.approx(expected.scores)
    if family != "cox":  # Efron's rule tells a weight from a tie
        repeated = fit.evaluate(NEW[np.arange(len(NEW)).repeat(W)])
        assert repeated.scores == pytest.approx(expected.scores)
    assert expected.plot(Figure().add_subplot()).has_data()


def test_the_command_remembers_what_meant_an_event(tmp_path):
    for name, rows in (("train", TRAIN), ("new", NEW)):
        rows.select("x", "town", "site", "time", alive=1 - pl.col("event")).write_csv(
            tmp_path / f"{name}.csv"
        )
    model, page = tmp_path / "m.json", tmp_path / "page.html"
    flags = ["--target", "time,alive", "--event", 0, "--family", "cox", "--strata", "site", "--lam", 0.01]
    run("fit", tmp_path / "train.csv", *flags, "--out", model)
    printed = json.loads(run("evaluate", model, tmp_path / "new.csv", "--json", "--report", page))
    assert printed["scores"] == pytest.approx(
        fitted(["time", "event"], "cox", strata="site").evaluate(NEW).scores
    )
    assert "&lt;i&gt;" in page.read_text()
    assert "<i>" not in page.read_text()


def test_data_that_changes_later_is_noticed():
    X, y = NEW.select("x", "w").to_numpy(writable=True), NEW["price"].to_numpy(writable=True)
    result = shrink.fit(X, y, lam=0.01).evaluate(X, y)
    before = result.calibration()
    X *= 2
    y *= 2
    assert result.calibration().equals(before)
    with pytest.raises(shrink.InputError, match="has changed"):
        result.by_column("x0")


@pytest.mark.parametrize(
    ("X", "arguments", "message"),
    [
        (NEW.drop("price"), {}, "scoring needs the target"),
        (NEW.clear(), {}, "nothing to score"),
        (NEW, {"threshold": 0.2}, "needs a binomial"),
        (NEW, {"strata": "site"}, "without strata"),
        (NEW, {"y": np.ones(5)}, "5 rows"),
        (NEW, {"y": ["price", "cost"]}, "2 columns, but the model predicts 1"),
        (NEW.to_pandas(), {"y": pd.Series(NEW["price"])[::-1]}, "another order"),
    ],
)
def test_mistakes_are_named(X, arguments, message):
    with pytest.raises(shrink.InputError, match=message):
        fitted("price").evaluate(X, **arguments)


def test_dates_are_binned_and_drawn_in_the_order_of_time():
    days = np.random.default_rng(0).permutation(200)
    dates = pd.Timestamp("2020-01-01") + pd.to_timedelta(days, "D")
    frame = pl.DataFrame({"day": list(dates.strftime("%d/%m/%Y")), "y": days * 2.0})
    result = shrink.fit(frame, "y", 0.01).evaluate(frame)
    assert result.by_column("day").row(0)[:3] == ("2020-01-01 to 2020-01-20", 20, pytest.approx(19))
    actual = result.plot(Figure().add_subplot(), kind="over_time").lines[0].get_ydata()
    assert actual == pytest.approx(np.arange(200) * 2)


@pytest.mark.parametrize(
    ("target", "family"), [("price", "gaussian"), ("bad", "binomial"), (["time", "event"], "cox")]
)
def test_a_file_as_r_writes_it(target, family, tmp_path):
    fit, first = fitted(target, family), np.atleast_1d(target).tolist()[0]
    gaps = NEW.head(3).with_columns(pl.lit(None, NEW[first].dtype).alias(first))
    rows = pl.concat([gaps, NEW]).with_columns(pl.col("event").replace_strict({0: "FALSE", 1: "TRUE"}))
    rows.write_csv(tmp_path / "new.csv", null_value="NA")
    fit.save(tmp_path / "m.json")
    printed = json.loads(run("evaluate", tmp_path / "m.json", tmp_path / "new.csv", "--json"))
    for scores in (printed["scores"], fit.evaluate(shrink.scan(tmp_path / "new.csv")).scores):
        assert scores == pytest.approx(fit.evaluate(NEW).scores)

import pickle
from html.parser import HTMLParser

import numpy as np
import polars as pl
import pytest

import shrinkpath as shrink
from shrinkpath.evaluation.columns import importances
from shrinkpath.evaluation.survival import kaplan_meier
from shrinkpath.report import diagnostics, report
from shrinkpath.report.text import number
from shrinkpath.selection.budgets import MaxFeatures, MaxPenalty, MaxResidual

RNG = np.random.default_rng(0)
X = RNG.normal(size=(90, 3))
Y = X[:, 0] + RNG.normal(size=90)
HOSTILE = "<script>$\\x$[red]\x1b[2J"


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.addresses, self.words = [], [], []
        self.feed(html)
        self.text = " ".join(" ".join(self.words).split())

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.addresses += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.words.append(data)


@pytest.fixture
def page(tmp_path):
    def write(fit):
        fit.report(tmp_path / "report.html")
        return Page((tmp_path / "report.html").read_text(encoding="utf-8"))

    return write


@pytest.fixture
def without_pixels(monkeypatch):
    """Plots are built but not rendered, which is most of a report's time."""
    from matplotlib.figure import Figure

    for module in (report, diagnostics):
        monkeypatch.setattr(module, "image", lambda draw, **_: draw(Figure().add_subplot()) or "data:,")


def test_coefficients_are_in_the_users_units_and_ordered_by_effect():
    frame = pl.DataFrame({"a": [1, 1, -1, -1], "b": [1000, -1000, 1000, -1000], "y": [7, 1, 3, 1]})
    lines = [line.split() for line in str(shrink.fit(frame, "y", 0).summary()).splitlines()]
    assert lines[-3:] == [["(intercept)", "3"], ["b", "0.002", "2"], ["a", "1", "1"]]


def test_levels_have_their_row_counts_and_left_out_rows_are_counted():
    frame = pl.DataFrame({"kind": list("aaabbb"), "y": [1, 2, 3, 7, 8, None]})
    text = str(shrink.fit(frame, "y", 0.1, penalty="ridge").summary())
    assert {line.split()[0]: line.split()[-1] for line in text.splitlines()[-2:]} == {
        "kind=a": "3",
        "kind=b": "2",
    }
    assert "5; 1 more left out" in text


def test_the_validation_error_stands_beside_the_null_models():
    fit = shrink.fit(X, Y)
    facts = dict(fit.summary().facts)
    assert f"{fit.selection.mean.min():.4g}" in facts["Validation"]
    assert "used for tuning" in facts["Validation"]
    assert f"{fit.selection.null_score:.4g}" in facts["Null model"]


@pytest.mark.parametrize(
    ("y", "options", "words"),
    [
        (Y, {"lam": 0.1}, "look better than new ones"),
        (Y, {"lam": "1se", "cv": "forward"}, "left it out"),
        (Y, {"lam": "loo", "penalty": "ridge"}, "left it out"),
        (Y, {"lam": "gcv", "penalty": "ridge"}, "GCV"),
        (Y, {"lam": "bic", "sample_weight": np.arange(90.0), "offset": X[:, 1]}, "BIC"),
        (Y, {"lam": MaxFeatures(1)}, "1 of 3 in the model"),
        (Y, {"lam": MaxPenalty(0.5)}, "at most 0.5"),
        (Y, {"lam": MaxResidual(150)}, "at most 150"),
        (np.ones(90), {}, "0 of 3 in the model"),
        (Y > 0, {"family": "binomial"}, "odds ratio"),
        (np.digitize(Y, [-1, 1]), {"family": "multinomial"}, "a tenth of the rows"),
        (np.exp(Y).round(), {"family": "poisson"}, "rate ratio"),
        (np.exp(Y), {"family": "gamma"}, "Gamma regression"),
        (np.exp(Y).round(), {"family": shrink.Tweedie(1.3)}, "power 1.3"),
        (np.c_[np.exp(Y), X[:, 2] > -1], {"family": "cox", "strata": X[:, 1] > 0}, "Kaplan-Meier"),
    ],
)
@pytest.mark.usefixtures("without_pixels")
def test_every_family_and_rule_has_a_report_with_and_without_its_data(page, y, options, words):
    fit = shrink.fit(X, y, n_lambdas=8, **options)
    assert words in page(fit).text
    loaded = pickle.loads(pickle.dumps(fit))
    assert "no longer holds its training rows" in page(loaded).text
    assert str(loaded.summary()) == str(fit.summary())


@pytest.mark.usefixtures("without_pixels")
def test_the_largest_error_has_its_row_number_in_the_users_data(page):
    y = np.where(np.arange(90) < 7, np.nan, Y)
    y[40] = 50
    text = page(shrink.fit(pl.DataFrame({"x": X[:, 0], "y": y}), "y")).text
    assert "row actual predicted error 41 50 " in text


def test_names_stay_text_and_the_page_stands_alone(page):
    frame = pl.DataFrame({HOSTILE: X[:, 0], f"{HOSTILE}y": np.where(Y > 0, HOSTILE, "no")})
    fit = shrink.fit(frame, f"{HOSTILE}y", family="binomial", n_lambdas=8)
    shown, whole = HOSTILE.replace("\x1b", "\\x1b"), page(fit)
    for html in (whole, Page(fit.summary()._repr_html_())):
        assert "script" not in html.tags
        assert shown in html.text
        assert "\x1b" not in html.text
    assert [address[:15] for address in whole.addresses] == ["data:image/png;"] * 5
    assert shown in str(fit.summary())
    assert "\x1b" not in str(fit.summary())


def test_survival_curves_match_a_count_by_hand():
    times, shares = kaplan_meier(np.array([[1, 1], [2, 0], [3, 1], [3, 0.0]]), np.ones(4))
    np.testing.assert_allclose([times, shares], [[1, 2, 3], [0.75, 0.75, 0.375]])


def test_many_targets_do_not_flood_the_summary():
    table = np.random.default_rng(0).normal(size=(20, 103))
    text = str(shrink.fit(table[:, :3], table[:, 3:], 1.0, penalty="ridge").summary())
    assert text.count("(intercept)") == 30
    assert "70 more intercepts not shown." in text


def test_the_summary_leads_with_held_out_scores_that_a_model_file_keeps(tmp_path):
    from sklearn.metrics import roc_auc_score

    fit = shrink.fit(X, 1000 * Y, n_lambdas=8)
    rmse = np.sqrt(np.mean((fit.selection.predictions - 1000 * Y) ** 2))
    assert str(fit.summary()).splitlines()[1].startswith(f"On held-out rows: RMSE {number(rmse)}; ")
    fit = shrink.fit(X, Y > 0, family="binomial", n_lambdas=8)
    fit.save(tmp_path / "model.json")
    auc = roc_auc_score(Y > 0, fit.selection.predictions)
    assert f"On held-out rows: AUC {auc:.3f}; " in str(shrink.load(tmp_path / "model.json").summary())
    assert "On the training rows" in str(shrink.fit(X, Y, 0.1).summary())


def test_a_columns_importance_is_the_spread_of_its_contribution():
    frame = pl.DataFrame({"x": -X[:, 0], "kind": np.digitize(X[:, 1], [-1, 0]).astype(str), "y": Y + X[:, 1]})
    fit = shrink.fit(frame, "y", 0.01, categorical="kind")
    parts = fit.contributions(frame)
    found = {column: (size, sign) for column, size, sign in importances(fit)}
    assert found["x"] == pytest.approx((parts["x"].std(ddof=0), -1))
    assert found["kind"] == pytest.approx((parts["kind"].std(ddof=0), 0))


@pytest.mark.parametrize(
    ("y", "family", "title"),
    [
        (np.exp(Y - 1).round(), "poisson", "How often each count occurs"),
        (np.quantile(Y, 0.87) < Y, "binomial", "Finding the rare class"),
        (Y.cumsum(), "gaussian", "In the order of the rows"),
    ],
)
@pytest.mark.usefixtures("without_pixels")
def test_each_kind_of_target_gets_its_picture_before_the_tables(page, y, family, title):
    text = page(shrink.fit(X, y, 0.01, family=family)).text
    assert text.index("Which columns matter") < text.index(title) < text.index("(intercept)")
    assert title not in page(shrink.fit(X, Y, 0.01)).text

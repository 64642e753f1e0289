"""A user's own family or penalty works in the summary, the report, the plots and the estimators."""

from dataclasses import dataclass

import numpy as np
import pytest
from matplotlib.figure import Figure
from sklearn.metrics import d2_tweedie_score

import shrinkpath as shrink


@dataclass(frozen=True)
class PseudoHuber(shrink.Family):
    name = "pseudo_huber"

    def loss(self, y, eta):
        return np.hypot(1, eta - y) - 1

    def derivatives(self, y, eta):
        return (eta - y) / np.hypot(1, eta - y), np.hypot(1, eta - y) ** -3


@dataclass(frozen=True)
class Length(shrink.Penalty):
    name = "length"

    def value(self, b):
        return float(np.linalg.norm(b))

    def prox(self, b, step):
        return b * max(0, 1 - step / (np.linalg.norm(b) or 1))

    def dual_norm(self, g):
        return float(np.linalg.norm(g))


@pytest.fixture(autouse=True)
def registered(monkeypatch):
    monkeypatch.setitem(shrink.Family.registry, "pseudo_huber", PseudoHuber)
    monkeypatch.setitem(shrink.Penalty.registry, "length", Length)


del shrink.Family.registry["pseudo_huber"], shrink.Penalty.registry["length"]  # other tests go through these

RNG = np.random.default_rng(0)
X = RNG.normal(size=(80, 3))
Y = X[:, 0] + RNG.normal(size=80)


@pytest.mark.parametrize(
    ("options", "title"),
    [
        ({"family": PseudoHuber()}, "Pseudo_huber regression, lasso penalty"),
        ({"penalty": Length()}, "Linear regression, length penalty"),
        ({"penalty": "enet"}, "Linear regression, elastic net (l1_ratio 0.5) penalty"),
    ],
)
def test_it_is_described_in_its_own_words(options, title, tmp_path):
    fit = shrink.fit(X, Y, cv=3, n_lambdas=10, **options)
    assert str(fit.summary()).startswith(title)
    assert fit.notes == []
    fit.report(tmp_path / "report.html")
    assert title in (tmp_path / "report.html").read_text(encoding="utf-8")
    assert shrink.plots.coefficients([fit], Figure().add_subplot()).patches


def test_glm_scores_a_family_by_its_own_deviance():
    family = PseudoHuber()
    model = shrink.GLM(0.05, family=family).fit(X, Y)
    null = min(family.loss(Y, centre).sum() for centre in np.linspace(-1, 1, 4001))
    assert model.score(X, Y) == pytest.approx(1 - family.loss(Y, model.predict(X)).sum() / null, rel=1e-6)


@pytest.mark.parametrize("power", [1, 1.5, 2])
def test_glm_scores_as_scikit_learn_does(power):
    y, weights = np.exp(Y / 2), np.linspace(1, 2, 80)
    model = shrink.GLM(0.05, family=shrink.Tweedie(power)).fit(X, y)
    expected = d2_tweedie_score(y, model.predict(X), sample_weight=weights, power=power)
    assert model.score(X, y, weights) == pytest.approx(expected)


@pytest.mark.parametrize("penalty", ["length", Length()])
@pytest.mark.parametrize(
    ("kind", "y"), [("Lasso", Y), ("GLM", Y), ("Logistic", Y > 0), ("Cox", np.c_[np.exp(Y), Y < 1])]
)
def test_estimators_take_any_penalty(kind, y, penalty):
    model = getattr(shrink, kind)(0.05, penalty=penalty).fit(X, y)
    assert model.fit_.path.options.penalty == Length()
    assert model.coef_.all()

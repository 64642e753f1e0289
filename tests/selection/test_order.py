"""Blocks instead of shuffled folds, where the errors follow an order."""

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter
from sklearn.model_selection import KFold

import shrinkpath as shrink
from shrinkpath.selection.order import clear_correlation


def series(seed, n=300):
    """Slowly changing columns and noise. Two of 30 columns matter."""
    values = lfilter([0.3], [1, -0.95], np.random.default_rng(seed).normal(size=(n + 100, 31)), axis=0)[100:]
    return values[:, 1:], values[:, :3].sum(axis=1)


def in_blocks(fit):
    return any("contiguous blocks" in own.text for own in fit.path.schema.decisions)


def test_blocks_are_contiguous_listed_and_saved(tmp_path):
    X, y = series(0)
    fit = shrink.fit(X, y)
    assert fit.selection.chosen_score == pytest.approx(shrink.cross_validate(X, y, cv=KFold(10)).chosen_score)
    fit.save(tmp_path / "m.json")
    assert "To shuffle: cv=10." in " ".join(shrink.load(tmp_path / "m.json").summary().text().split())
    assert not any("order of the rows" in note for note in fit.notes)
    assert not in_blocks(shrink.fit(X, y, cv=10))
    assert not in_blocks(shrink.fit(X, y, groups=np.arange(300) % 20))


def test_blocks_claim_and_give_better_errors_on_later_rows():
    claimed, later = np.zeros((2, 2))
    for seed in range(10):
        X, y = series(seed, 600)
        for i, cv in enumerate((None, 10)):
            fit = shrink.fit(X[:300], y[:300], cv=cv)
            claimed[i] += fit.selection.chosen_score
            later[i] += np.mean((y[300:] - fit.predict(X[300:])) ** 2)
    assert later[0] < later[1]
    blocks, shuffled = claimed / later
    assert 2 * shuffled < blocks < 1


def test_assess_follows_the_order_too():
    X, y = series(1)
    assert shrink.assess(X, y).score > 2 * shrink.assess(X, y, cv=10).score


@pytest.mark.parametrize("n", [30, 100, 1000])
def test_independent_errors_almost_never_follow_an_order(n):
    rng = np.random.default_rng(n)
    draws = [
        *rng.normal(size=(1000, n)),
        *rng.standard_cauchy((1000, n)),
        *1.0 * (rng.random((1000, n)) < 0.03),
    ]
    assert sum(clear_correlation(errors[:, None]) > 0 for errors in draws) <= 1


@pytest.mark.parametrize("family", ["gaussian", "binomial", "cox"])
def test_rows_sorted_by_the_outcome_stay_shuffled(family):
    rng = np.random.default_rng(0)
    X, latent = rng.normal(size=(400, 3)), np.sort(rng.normal(size=400))
    event = (latent > 0) ^ (rng.random(400) < 0.08)  # as if sorted by a related event
    y = {"gaussian": latent, "binomial": event, "cox": (rng.exponential(size=400), event)}[family]
    assert not in_blocks(shrink.fit(X, y, family=family))


def test_a_growing_series_is_not_taken_for_sorted():
    rng = np.random.default_rng(0)
    assert in_blocks(shrink.fit(rng.normal(size=(200, 3)), rng.normal(2, 1, 200).cumsum()))


def test_a_stream_gets_the_same_blocks(tmp_path):
    X, y = series(2)
    frame = pd.DataFrame(X).add_prefix("x").assign(y=y)
    frame.to_parquet(tmp_path / "t.parquet")
    streamed = shrink.fit(shrink.scan(tmp_path / "t.parquet"), "y")
    assert in_blocks(streamed)
    assert streamed.selection.mean == pytest.approx(shrink.fit(frame, "y").selection.mean)


def test_shuffled_rows_are_cut_by_their_date():
    X, y = series(3)
    days = pd.date_range("2020-01-01", periods=150).repeat(2)
    frame = pd.DataFrame(X).add_prefix("x").assign(y=y, day=days).sample(frac=1, random_state=0)
    fit = shrink.fit(frame, "y")
    assert "follow the order of 'day'" in fit.path.schema.decisions[-1].text
    by_date = shrink.cross_validate(frame, "y", cv=frame.index.to_numpy() // 30)
    assert fit.selection.chosen_score == pytest.approx(by_date.chosen_score)


def test_a_panel_is_cut_within_each_level():
    X, y = series(4)
    shop = np.repeat(np.arange(10), 30)
    frame = pd.DataFrame({"x": X[:, 0], "shop": [f"s{own}" for own in shop], "y": y + 5 * (shop % 3)})
    fit = shrink.fit(frame, "y")
    assert "within each 'shop'" in fit.path.schema.decisions[-1].text
    within = shrink.cross_validate(frame, "y", cv=np.arange(300) % 30 // 3)
    assert fit.selection.chosen_score == pytest.approx(within.chosen_score)
    months = shrink.fit(frame.assign(y=y), "y")  # one series, which its levels only divide
    assert "order of the rows (" in months.path.schema.decisions[-1].text

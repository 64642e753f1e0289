"""A training set's moments, as the whole's less those of the held-out rows."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from shrinkpath.data import Rows, dataset, moments
from shrinkpath.data.dense import Dense

TEST, TRAIN = np.arange(0, 3000, 7), np.flatnonzero(np.arange(3000) % 7)


@pytest.mark.parametrize("trouble", [None, "outlier", "rare level", "far from 0", "heavy rows"])
def test_they_equal_those_of_the_rows_themselves(monkeypatch, trouble):
    monkeypatch.setattr(dataset, "_LARGE", 0)
    monkeypatch.setattr(moments, "_WIDEST_PRODUCT", 30)
    rng = np.random.default_rng(0)
    table, weights = rng.normal(5, 1, size=(3000, 71)), rng.uniform(0.5, 2, 3000)
    if trouble == "outlier":
        table[0, 1] = 1e9
    elif trouble == "rare level":
        table[:, 1] = np.arange(3000) == 0
    elif trouble == "far from 0":
        table[:, 1] += 1e9
    elif trouble == "heavy rows":
        weights[TEST] *= 1e12
    rows = Rows(Dense(table[:, :-1].copy()), table[:, -1], weights)
    whole, test = rows.moments().scatter.copy(), rows.subset(TEST)
    train = rows.without(TRAIN, test)
    assert train.has_moments == (trouble is None)
    assert not test.has_moments
    assert np.array_equal(rows.moments().scatter, whole)
    weight, mean, scatter = train.moments()
    assert_allclose(mean, np.average(table[TRAIN], axis=0, weights=weights[TRAIN]), rtol=1e-13)
    expected = np.cov((table[TRAIN] - table[1]).T, aweights=weights[TRAIN], ddof=0)
    assert_allclose(scatter / weight, expected, atol=1e-12)

import pickle

import numpy as np
import pytest
from selection.examples import FAMILIES, ORTHOGONAL, sample
from sklearn.linear_model import lars_path

import shrinkpath as shrink


def test_crime(data):
    table = np.loadtxt(data / "crime.csv", delimiter=",", skiprows=1)
    path = shrink.fit_path(table[:, 2:], table[:, 0], objective="sum", fit_intercept=False, standardize=False)
    hs, funding, *_ = path.events()
    assert (hs.column, funding.column) == (1, 0)
    assert [hs.lam, funding.lam] == pytest.approx([4_182_720, 786_541.39], abs=0.005)


def test_diabetes(data):
    table = np.loadtxt(data / "diabetes.data", skiprows=1)
    events = shrink.fit_path(table[:, :10], table[:, 10]).events()
    order = [(event.column + 1) * (1 if event.enters else -1) for event in events]
    assert order == [3, 9, 4, 7, 2, 10, 5, 8, 6, 1, -7, 7]


@pytest.mark.parametrize("shape", [(30, 20), (20, 60)])
def test_the_knots_of_least_angle_regression(shape):
    X, y = sample("gaussian", *shape)
    events = shrink.fit_path(X, y, lambdas=[0.003, 0.5], standardize=False).events()
    knots = lars_path(X - X.mean(axis=0), y - y.mean(), method="lasso")[0]
    np.testing.assert_allclose([event.lam for event in events], knots[knots > 0.003], rtol=1e-8)
    assert any(event.kind == "leaves" for event in events)


@pytest.mark.parametrize("family", FAMILIES)
def test_each_event_is_where_its_coefficient_changes(family):
    X, y = sample(family, 60, 4)
    options = {"family": family, "l1_ratio": 0.7, "penalty_factor": [1, 1, 2, 0]}
    events = shrink.fit_path(X, y, **options).events()
    assert {event.column for event in events} == {0, 1, 2}
    for event in events:
        near = shrink.fit_path(X, y, lambdas=event.lam * np.array([1 + 1e-6, 1 - 1e-6]), tol=1e-12, **options)
        signs = np.sign(near.coefs.reshape(2, -1, 4)[:, event.output or 0, event.column])
        assert signs.tolist() == ([0, event.sign] if event.enters else [event.sign, 0])


def test_a_grid_that_ends_at_zero_and_ridge():
    events = shrink.fit_path(*ORTHOGONAL, lambdas=[0]).events()
    assert list(map(str, events)) == ["x0 enters at lambda 2", "x1 enters at lambda 1"]
    assert shrink.fit_path(*ORTHOGONAL, penalty="ridge").events() == []


def test_without_the_data_events_say_that_they_are_from_the_grid():
    path = pickle.loads(pickle.dumps(shrink.fit_path(*ORTHOGONAL, lambdas=[0.5, 3, 1.5])))
    assert list(map(str, path.events())) == ["x0 enters by lambda 1.5", "x1 enters by lambda 0.5"]

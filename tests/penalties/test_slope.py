import cvxpy as cp
import numpy as np
import pytest
from numpy.testing import assert_allclose
from samples import sample
from scipy import stats

import shrinkpath as shrink
from shrinkpath.penalties import Slope


@pytest.mark.parametrize(("n", "p"), [(60, 8), (20, 40)])
def test_against_cvxpy(n, p):
    X, y = sample(n=n, p=p)
    weights = stats.norm.ppf(1 - 0.1 * np.arange(1, p + 1) / (2 * p))
    b, intercept = cp.Variable(p), cp.Variable()
    loss = cp.sum_squares(y - X @ b - intercept) / (2 * n)
    cp.Problem(cp.Minimize(loss + 0.05 * cp.dotsort(cp.abs(b), weights))).solve(cp.CLARABEL)
    fit = shrink.fit(X, y, 0.05, penalty="slope", standardize=False)
    assert_allclose(fit.coef, b.value, atol=1e-4)


def test_near_duplicates_form_one_cluster():
    X, y = sample()
    twin = X[:, 0] + 1e-3 * np.random.default_rng(1).normal(size=len(y))
    fit = shrink.fit(np.column_stack([X, twin]), y, 0.05, penalty="slope")
    assert fit.coef_std[0] == pytest.approx(fit.coef_std[-1], rel=1e-9)
    assert fit.coef[0] > 0


def test_degrees_of_freedom_count_clusters():
    assert Slope().degrees_of_freedom(np.array([2, 0, -2, 1, 0.5, 0.5])) == 3


def test_q_is_checked():
    with pytest.raises(ValueError, match="q"):
        Slope(1.5)

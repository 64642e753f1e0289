"""The vectorized exp and log, and the losses built on them, against exact arithmetic."""

from decimal import Decimal, localcontext

import numba
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from shrinkpath.families import as_family
from shrinkpath.kernels.elementary import exp, log_of_sum

ULP = np.finfo(float).eps


@numba.njit(fastmath={"reassoc", "contract", "nsz", "arcp"}, error_model="numpy")
def elementary(x):
    out = np.empty((3, len(x)))
    for i in range(len(x)):
        out[0, i], out[1, i], out[2, i] = exp(x[i]), log_of_sum(0.0, x[i]), log_of_sum(1.0, x[i])
    return out


def test_exp_and_log_keep_their_digits():
    rng = np.random.default_rng(0)
    x = np.concatenate([rng.uniform(-700, 700, 50_000), rng.normal(size=50_000), np.geomspace(1e-20, 1, 99)])
    assert_allclose(elementary(x)[0], np.exp(x), rtol=2 * ULP)
    x = np.exp(x)
    assert_allclose(elementary(x)[1:], [np.log(x), np.log1p(x)], rtol=3 * ULP)


def test_exp_overflows_underflows_and_passes_nan_on():
    x = np.array([-np.inf, -1e300, -746, 0, 710, 1e300, np.inf, np.nan])
    assert_array_equal(elementary(x)[0], [0, 0, 0, 1, np.inf, np.inf, np.inf, np.nan])
    assert np.isnan(elementary(x)[1:, -1]).all()


@pytest.mark.parametrize("margin", [-5000, -650, -40, -1e-9, 0, 3, 40, 650])
@pytest.mark.parametrize("name", ["binomial", "multinomial"])
def test_a_sure_row_keeps_the_digits_of_its_loss_and_gradient(name, margin):
    family, n = as_family(name), 300
    with localcontext(prec=400):
        odds = Decimal(-margin).exp()
        loss, miss = float((1 + odds).ln()), float(odds / (1 + odds))
    y, eta = (np.ones(n), [margin]) if name == "binomial" else (np.tile([0.0, 1], (n, 1)), [0, margin])
    terms = family.evaluate(np.outer(eta, np.ones(n))[None], family.target(y, np.full(n, 1 / n)))
    assert_allclose(terms.losses, loss, rtol=1e-14)
    assert_allclose(terms.gradients[0, -1], -miss / n, rtol=1e-14)


@pytest.mark.parametrize("row", [0, 17, 40])
@pytest.mark.parametrize("name", ["binomial", "multinomial", "poisson", "cox"])
def test_nan_reaches_the_loss_of_its_own_lambda_only(name, row):
    family, rows = as_family(name), np.arange(41)
    y = family.encode(np.column_stack([rows + 1, rows % 2]) if name == "cox" else rows % 2)[0]
    eta = np.zeros((2, family.n_outputs(y), len(rows)))
    eta[0, 0, row] = np.nan
    losses = family.evaluate(eta, family.target(y, np.full(len(rows), 1 / len(rows)))).losses
    assert np.isnan(losses[0])
    assert np.isfinite(losses[1])

"""The model of the Hessian for many classes."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.linalg import block_diag
from scipy.special import softmax

import shrinkpath as shrink
from shrinkpath.solvers.class_blocks import ClassBlocks


@pytest.mark.parametrize("chain", [False, True])
@pytest.mark.parametrize(("ridge", "bound"), [(0.0, np.inf), (0.5, np.inf), (0.0, 0.1)])
def test_a_solution_is_optimal_for_the_model_written_out(chain, ridge, bound):
    rng, K, p = np.random.default_rng(0), 12, 4
    roots = rng.normal(size=(K, 30, p)) / 5
    blocks = roots.mT @ roots
    stack = blocks.reshape(K * p, p)
    hessian = block_diag(*blocks) - stack @ np.linalg.solve(blocks.sum(axis=0), stack.T)
    columns, outputs = np.nonzero(rng.random((p, K)) < 0.9)
    own, m = outputs * p + columns, len(columns)
    start, lambdas = hessian[own] @ rng.normal(size=K * p), np.array([[0.5], [0.1], [0.01]])
    coefs, gradients = np.zeros((3, m)), np.tile(start, (3, 1))
    terms = np.outer([1, ridge, -bound, bound], np.ones(m))

    model = ClassBlocks(blocks, columns, outputs, 1.0)
    model.minimize(coefs, gradients, lambdas.repeat(2, axis=1), terms, np.full((3, 2), 1e-12), chain)

    assert_allclose(gradients, start + coefs @ hessian[np.ix_(own, own)], atol=1e-7)
    moved = coefs - gradients - lambdas * ridge * coefs
    assert_allclose(coefs, np.clip(moved - np.clip(moved, -lambdas, lambdas), -bound, bound), atol=1e-7)


@pytest.mark.parametrize("options", [{}, {"l1_ratio": 0.5}, {"fit_intercept": False}])
@pytest.mark.parametrize("common", [0.0, 2.0], ids=["independent", "correlated"])
def test_many_classes_are_solved_whether_or_not_the_model_suits_them(common, options, monkeypatch):
    monkeypatch.setattr("shrinkpath.solvers.class_blocks._FEWEST_COEFFICIENTS", 0)
    minimize, used = ClassBlocks.minimize, []
    monkeypatch.setattr(ClassBlocks, "minimize", lambda *given: used.append(minimize(*given)))
    rng, n, K, lam = np.random.default_rng(0), 1000, 20, 1e-3
    X = rng.normal(size=(n, 4)) + common * rng.normal(size=(n, 1))
    y = (X @ rng.normal(size=(4, K)) / 3 + rng.gumbel(size=(n, K))).argmax(axis=1)

    fit = shrink.fit(X, y, lam, family="multinomial", standardize=False, **options)

    l1 = lam * options.get("l1_ratio", 1)
    residuals = softmax(X @ fit.coef.T + fit.intercept, axis=1) - np.eye(K)[y]
    moved = fit.coef - residuals.T @ X / n - (lam - l1) * fit.coef
    assert used
    assert_allclose(fit.coef, moved - np.clip(moved, -l1, l1), atol=1e-6)

"""A dense X that is mostly zeros is solved from its nonzeros, with the same results."""

import numpy as np
import pytest
from scipy import sparse

import shrinkpath as shrink
from shrinkpath.data import Dense, Rows, as_matrix, dataset
from shrinkpath.data.block import working_columns
from shrinkpath.data.convert import nonzeros_of


def mostly_zeros(n=2500, p=420, density=0.02):
    rng = np.random.default_rng(0)
    X = (rng.random((n, p)) < density) * rng.uniform(0.5, 2, (n, p))
    X[:, 0], X[:, 1] = rng.normal(1e4, 1, n), 0
    return X, X[:, 0] - 1e4 + X[:, 2:30] @ rng.normal(size=28) + rng.logistic(size=n)


@pytest.mark.parametrize("dtype", [np.float64, np.float32, np.int16, bool])
@pytest.mark.parametrize("layout", [np.ascontiguousarray, np.asfortranarray, lambda X: X[::-2, ::3]])
def test_every_layout_keeps_its_values(layout, dtype):
    X, rows = layout(mostly_zeros(60, 40, 0.2)[0].astype(dtype)), np.array([7, 3, 20])
    np.testing.assert_array_equal(nonzeros_of(Dense(X)).toarray(), X)
    np.testing.assert_array_equal(nonzeros_of(Dense(X, rows)).toarray(), X[rows])


def test_only_large_and_empty_arrays_are_compressed():
    X, y = mostly_zeros()
    assert Rows(Dense(X), y).compressed(0.1).is_sparse
    assert not Rows(Dense(X + 1), y).compressed(0.1).is_sparse
    assert not Rows(Dense(X[:200]), y[:200]).compressed(0.1).is_sparse


def test_a_subset_keeps_its_own_rows():
    X, y = mostly_zeros(5000)
    index = np.random.default_rng(1).permutation(5000)[:4000]
    part = Rows(Dense(X), y).subset(index).subset(slice(500, None)).compressed(0.1)
    assert part.is_sparse
    np.testing.assert_array_equal(part.X.toarray(), X[index[500:]])


def test_a_sparse_hessian_equals_the_dense_product():
    X, _ = mostly_zeros(200, 37, 0.2)
    weights, columns = np.random.default_rng(1).random(200), np.arange(37)
    block = working_columns(
        as_matrix(sparse.csc_array(X)), columns, X.mean(axis=0), columns + 1.0, True, None
    )
    design = np.column_stack([(X - X.mean(axis=0)) / (columns + 1), np.ones(200)])
    np.testing.assert_allclose(block.gram(weights), design.T * weights @ design, atol=1e-11)


@pytest.mark.parametrize("family", ["gaussian", "binomial", "cox"])
def test_cross_validation_agrees_with_the_dense_route(family, monkeypatch):
    X, eta = mostly_zeros(2800)
    y = {
        "gaussian": eta,
        "binomial": eta > 0,
        "cox": np.column_stack([np.exp(-eta), np.arange(2800) % 3 > 0]),
    }
    options = {"family": family, "lambdas": [0.05, 0.03, 0.02, 0.012], "cv": 10, "tol": 1e-10}
    fit = shrink.fit(X, y[family], **options)
    monkeypatch.setattr(dataset, "_WORTH_COMPRESSING", np.inf)
    dense = shrink.fit(X, y[family], **options)
    np.testing.assert_allclose(fit.path.coefs, dense.path.coefs, atol=1e-7)
    np.testing.assert_allclose(fit.selection.fold_scores, dense.selection.fold_scores, rtol=1e-5)


def test_a_missing_value_is_still_found():
    X, eta = mostly_zeros()
    X[17, 300] = np.nan
    with pytest.raises(ValueError, match="row 17, column 300"):
        shrink.fit_path(X, eta > 0, family="binomial")

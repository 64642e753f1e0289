"""The tiled products against NumPy, at sizes that leave every kind of edge."""

import runpy
from functools import cache
from types import SimpleNamespace
from unittest.mock import patch

import numpy as np
import pytest
from numpy.testing import assert_allclose

from shrinkpath import kernels
from shrinkpath.data import Rows, multiply
from shrinkpath.data.dense import Dense
from shrinkpath.data.multiply import first_pass, line_products, screening_product

LAYOUTS = {
    "C": np.ascontiguousarray,
    "F": np.asfortranarray,
    "float32": lambda X: X.astype(np.float32),
    "F float32": lambda X: X.astype(np.float32, order="F"),
    "some columns": lambda X: np.hstack([X, X])[:, : X.shape[1]],
    "every other row": lambda X: np.asfortranarray(X.repeat(2, axis=0))[::2],
    "reversed": lambda X: X[::-1].copy()[::-1],
    "integers": lambda X: X.astype(np.int16),
}


@pytest.fixture(params=[True, False], ids=["wide registers", "narrow registers"], autouse=True)
def registers(request, monkeypatch):
    monkeypatch.setattr(kernels.jit, "HAS_WIDE_VECTORS", request.param)
    monkeypatch.setattr(multiply, "_WORTH_COMPILING", 0)


def whole_numbers(*shape):
    return np.random.default_rng(shape).integers(-9, 10, shape).astype(float)


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize(("n", "p", "count"), [(1, 32, 1), (17, 33, 5), (35, 9001, 14), (1301, 31, 3)])
def test_passes_over_x(layout, n, p, count):
    X, vectors = whole_numbers(n, p), whole_numbers(count, n)
    stored = Dense(LAYOUTS[layout](X))
    assert np.array_equal(screening_product(stored, vectors), vectors @ X)
    assert not screening_product(stored, 0 * vectors).any()
    (sums, squares), cross = first_pass(stored, vectors[0], vectors[-1])
    assert np.array_equal([sums, squares], [vectors[0] @ X, vectors[0] @ X**2])
    assert cross is None or np.array_equal(cross, vectors[0] * vectors[-1] @ X)


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize(("m", "n"), [(1, 1), (7, 65), (101, 1283), (403, 700)])
def test_products_of_lines(dtype, m, n):
    lines, scale = whole_numbers(m, n), 2.0 ** (np.arange(n) % 3)
    assert np.array_equal(line_products(lines, scale, dtype), lines * scale**2 @ lines.T)


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize(("n", "p", "n_sets"), [(9001, 19, 1), (3001, 101, 7), (45_003, 50, 3)])
def test_moments_of_sets(layout, n, p, n_sets):
    X, rng = whole_numbers(n, p) + 1000 * (np.arange(p) % 5 == 0), np.random.default_rng(0)
    y, weights = rng.normal(size=n), rng.uniform(0.5, 2, n)
    labels = np.where(np.arange(n) < n / 2, rng.integers(n_sets, size=n), 0)  # most sets end early
    sets = [np.flatnonzero(labels == label) for label in range(n_sets)]
    found = Rows(Dense(LAYOUTS[layout](X)), y, weights).moments_by_set(sets, may_compile=True)
    for own, moments in zip(sets, found, strict=True):
        table = np.column_stack([X[own], y[own]])
        assert_allclose(moments.mean, np.average(table, axis=0, weights=weights[own]), atol=1e-11)
        assert_allclose(
            moments.scatter / moments.weight, np.cov(table.T, aweights=weights[own], ddof=0), atol=1e-11
        )


@cache
def other_processors_kernels():
    """Compiled for this processor, with the other size of tile, and kept out of the cache."""
    other = 16 if kernels.jit.REGISTERS == 32 else 32
    with patch.multiple(kernels.jit, REGISTERS=other, enable_caching=lambda _: None):
        return SimpleNamespace(**runpy.run_path(kernels.products.__file__, run_name=__name__))


@pytest.mark.parametrize(("n", "p", "count"), [(17, 33, 5), (35, 4201, 2), (1301, 71, 8)])
def test_the_other_size_of_tile(monkeypatch, n, p, count):
    X, vectors = whole_numbers(n, p), whole_numbers(count, n)
    monkeypatch.setattr(kernels, "products", other_processors_kernels())
    for stored in (X, np.asfortranarray(X)):
        assert np.array_equal(screening_product(Dense(stored), vectors), vectors @ X)
    assert np.array_equal(line_products(X, None, np.float64), X @ X.T)

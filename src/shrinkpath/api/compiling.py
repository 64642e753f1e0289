"""Compiling every kernel ahead of its first use, by small fits that reach them all."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse

from shrinkpath import kernels
from shrinkpath.api.calls import cross_validate, fit_path
from shrinkpath.arrays import Array
from shrinkpath.data import multiply
from shrinkpath.data.block import Block
from shrinkpath.data.dense import Dense
from shrinkpath.errors import InputError
from shrinkpath.solvers.class_blocks import ClassBlocks

_TALL, _WIDE = (3000, 80), (80, 3000)  # large enough that no product is left to NumPy
_FAMILIES = "gaussian", "binomial", "poisson", "multinomial", "cox"
_SHORT: dict[str, Any] = {"n_lambdas": 12, "n_jobs": 1}


def compile_kernels() -> None:
    try:
        kernels.cache.require_writable(kernels.active_set.solve)
    except OSError:
        raise InputError(
            "There is no folder in which to keep compiled code.",
            "Set NUMBA_CACHE_DIR to one that can be written to, now and when fitting.",
        ) from None
    _multiply()
    _solve_many_classes()
    for fit in _fits():
        fit()


def _multiply() -> None:
    """Directly, since only large fits reach some of these."""
    few = np.ones((4, _TALL[0]))
    for dtype in (np.float64, np.float32):
        for order in ("C", "F"):
            X = Dense(np.asarray(np.ones(_TALL), dtype, order))
            multiply.screening_product(X, few)
            multiply.first_pass(X, few[0], None)
            Block(X, np.arange(1), np.zeros(1), np.ones(1), False, None)
        for precision in (np.float64, np.float32):
            multiply.line_products(np.ones(_WIDE, dtype), None, precision)


def _solve_many_classes() -> None:
    model = ClassBlocks(np.ones((2, 1, 1)), np.zeros(2, int), np.arange(2), 1.0)
    coefs, gradients, targets = np.zeros((3, 1, 2))
    model.minimize(coefs, gradients, np.ones((1, 2)), np.ones((4, 2)), targets, False)


def _fits() -> Iterator[Callable[[], object]]:
    """Each kind of X has kernels of its own, and so have each family and each penalty."""
    rng = np.random.default_rng(0)
    tall, wide = rng.normal(size=_TALL), rng.normal(size=_WIDE)
    scattered = sparse.csc_array(wide * (np.abs(wide) > 1.5))
    for X in (tall, wide):
        for dtype in (np.float64, np.float32):
            for order in ("C", "F"):
                yield _path(np.asarray(X, dtype, order), _target(X, "gaussian"))
    for family in _FAMILIES:
        for X in (tall[:, :8], tall):  # with Hessians in float64 and in float32
            yield _path(X, _target(tall, family), family=family, feature_groups=np.arange(X.shape[1]) // 2)
        for X in (tall, scattered):
            yield _path(X, _target(tall if X is tall else wide, family), family=family)
        yield partial(
            cross_validate, tall[:99, :4], _target(tall[:99], family), family=family, cv=2, **_SHORT
        )
    yield partial(cross_validate, wide[:, :200], _target(wide, "gaussian"), cv=2, **_SHORT)
    for X in (wide[:, :60], wide, scattered):
        y, groups = _target(wide, "gaussian"), np.arange(X.shape[1]) // 3
        yield _path(X, y, feature_groups=groups)
        yield _path(X, y, penalty="mcp")
    y = _target(tall[:99], "cox")
    yield partial(cross_validate, tall[:99, :4], y, family="cox", scoring="concordance", cv=2, **_SHORT)


def _path(X: Any, y: Array, **options: Any) -> Callable[[], object]:
    return partial(fit_path, X, y, **_SHORT, **options)


def _target(X: Array, family: str) -> Array:
    signal = X[:, :3].sum(axis=1) + np.random.default_rng(1).normal(size=len(X))
    targets = {
        "gaussian": signal,
        "binomial": signal > 0,
        "poisson": np.floor(np.exp(signal / 2)),
        "multinomial": np.digitize(signal, [-1, 1]),
        "cox": np.column_stack([np.exp(-signal), X[:, 3] < 1]),
    }
    return np.asarray(targets[family])

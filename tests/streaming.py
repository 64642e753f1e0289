"""Data for the tests of streams, and the comparison with a fit in memory."""

from itertools import pairwise

import numpy as np
import polars as pl

CUTS = [0, 1, 1, 4, 130, 131, 377, 600]  # uneven, with an empty part


def table(family="gaussian", n=600, seed=0):
    """Large means, a level that comes late, weights with zeros, and groups."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, 4))
    town = np.where(np.arange(n) > 0.8 * n, "late", rng.choice(["a", "b"], n))
    eta = X[:, 0] - 0.5 * X[:, 1] + 0.7 * (town == "a")
    y = {
        "gaussian": 1e6 + eta + rng.normal(size=n),
        "binomial": np.where(eta + rng.logistic(size=n) > 1, "yes", "no"),
        "multinomial": np.digitize(eta + rng.logistic(size=n), [-1, 1]),
        "poisson": rng.poisson(np.exp(eta / 2)),
        "gamma": rng.gamma(2, np.exp(eta / 2)),
    }[family]
    return pl.DataFrame(
        {
            **{f"x{j}": column for j, column in enumerate((X + np.array([1e7, 0, -3e4, 5])).T)},
            "town": town,
            "w": rng.integers(0, 4, n).astype(float),
            "shop": rng.integers(0, 40, n),
            "y": y,
        }
    )


def parts(frame, cuts=CUTS):
    return [frame[start:stop] for start, stop in pairwise(cuts)]


def write(frame, folder, kind="parquet", cuts=CUTS):
    for i, part in enumerate(parts(frame, cuts)):
        getattr(part, f"write_{kind}")(folder / f"part{i:02}.{kind}")
    return str(folder / f"part*.{kind}")


def assert_same(streamed, memory, tolerance=1e-6):
    assert streamed.feature_names == memory.feature_names
    assert streamed.n_rows == memory.n_rows
    assert streamed.gap <= memory.path.options.tol
    np.testing.assert_allclose(streamed.lam, memory.lam, rtol=1e-7)
    np.testing.assert_allclose(streamed.deviance, memory.deviance, rtol=tolerance)
    np.testing.assert_allclose(streamed.coef_std, memory.coef_std, atol=tolerance)
    if memory.selection is not None:
        np.testing.assert_allclose(streamed.selection.mean, memory.selection.mean, rtol=tolerance)
        if memory.selection.fold_scores is not None:
            np.testing.assert_allclose(
                streamed.selection.fold_scores, memory.selection.fold_scores, tolerance
            )

"""Folds of wide ridge keep held-out predictors in place of their coefficients."""

import numpy as np

import shrinkpath as shrink


def test_held_out_predictions_equal_refits():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(30, 2500)) + 3 * rng.normal(size=(30, 1))
    y = X[:, 0] + rng.normal(size=30)
    pairs = [(np.arange(30) % 3 != fold, np.arange(30) % 3 == fold) for fold in range(3)]

    cv = shrink.cross_validate(X, y, cv=pairs, penalty="ridge")

    for train, test in pairs:
        refit = shrink.fit(X[train], y[train], cv.lam, penalty="ridge")
        np.testing.assert_allclose(cv.predictions[test], refit.predict(X[test]), rtol=1e-8)

"""Lasso recovers a sparse model: 5 of 20 Legendre polynomials, from 20 noisy points.

python examples/lasso_recovery.py FOLDER
"""

import sys
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np

import shrinkpath as shrink
from shrinkpath import plots

folder = Path(sys.argv[1] if len(sys.argv) > 1 else ".")
folder.mkdir(parents=True, exist_ok=True)
basis = shrink.Basis("legendre", 19)
textbook = {"basis": basis, "objective": "sum", "standardize": False, "fit_intercept": False}

true_coef = np.array([1, 0.5, 0.5, 1.5, 1] + [0] * 15)
truth = np.polynomial.Legendre(true_coef)
x = np.linspace(-1, 1, 20)
y = truth(x) + np.random.default_rng(0).normal(0, 0.25, len(x))

least_squares = shrink.fit(x, y, lam=0, **textbook)
penalized = {
    "ridge, λ = 0.5": shrink.fit(x, y, lam=0.5, penalty="ridge", **textbook),
    "lasso, λ = 1": shrink.fit(x, y, lam=1, penalty="lasso", **textbook),
    "lasso, λ = 2": shrink.fit(x, y, lam=2, penalty="lasso", **textbook),
}
for name, fit in ({"least squares": least_squares} | penalized).items():
    distance = np.linalg.norm(fit.coef - true_coef)
    print(f"{name:>14}: {np.count_nonzero(fit.coef):2} terms, {distance:.2f} from the true coefficients")

figure, axes = plt.subplots(2, 2, figsize=(10, 9), height_ratios=[2, 3], layout="constrained")
for fits, (above, below) in zip([{"least squares": least_squares}, penalized], axes.T, strict=True):
    plots.curve(fits | {"truth": truth}, x, y, above)
    plots.coefficients(fits | {"truth": true_coef}, below, standardized=False)
figure.savefig(folder / "lasso_recovery.png")

"""A little bias buys a lot of variance, and Theobald's bound says how much is surely safe.

python examples/bias_variance.py FOLDER
"""

import sys
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np

import shrinkpath as shrink

folder = Path(sys.argv[1] if len(sys.argv) > 1 else ".")
folder.mkdir(parents=True, exist_ok=True)

# Ten features with a common factor, which least squares finds hard to tell apart.
rng = np.random.default_rng(0)
X = rng.normal(size=(30, 10)) + rng.normal(size=(30, 1))
coef, sigma = np.array([2, -1.5, 1, 0, 0, 0, 0, 0, 0, 0]), 3.0

ridge = shrink.bias_variance(X, coef, sigma, np.logspace(2, -3, 60), penalty="ridge")
lasso = shrink.bias_variance(X, coef, sigma, np.logspace(1, -3, 60), penalty="lasso")
plain, at_bound = shrink.bias_variance(X, coef, sigma, [0, ridge.theobald_bound], penalty="ridge").mse
print(f"least squares: mean squared error {plain:.2f}")
print(f"ridge at Theobald's bound, λ = {ridge.theobald_bound:.3f}: {at_bound:.2f}")
print(f"the best ridge: {ridge.mse.min():.2f}; the best lasso: {lasso.mse.min():.2f}")

figure, (left, right) = plt.subplots(1, 2, figsize=(10, 4), sharey=True, layout="constrained")
ridge.plot(left).set_title("Ridge, in closed form")
lasso.plot(right).set_title(f"Lasso, from {lasso.n_simulations} simulations")
figure.savefig(folder / "bias_variance.png")

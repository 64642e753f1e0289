"""Ridge against overfitting: 21 coefficients, fitted to 20 noisy points of a quartic.

python examples/ridge_overfitting.py FOLDER
"""

import sys
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np

import shrinkpath as shrink
from shrinkpath import plots

folder = Path(sys.argv[1] if len(sys.argv) > 1 else ".")
folder.mkdir(parents=True, exist_ok=True)
textbook = {"penalty": "ridge", "objective": "sum", "standardize": False, "fit_intercept": False}

rng = np.random.default_rng(0)
truth = np.polynomial.Polynomial([0.5, -2, -3, 4, 6])
x, x_test = np.linspace(-1, 1, 20), np.linspace(-1, 1, 1000)
y, y_test = (truth(points) + rng.normal(0, 0.25, len(points)) for points in (x, x_test))

quartic, flexible = shrink.Basis("monomial", 4), shrink.Basis("monomial", 20)
least_squares = {
    "degree 4": shrink.fit(x, y, lam=0, basis=quartic, **textbook),
    "degree 20": shrink.fit(x, y, lam=0, basis=flexible, **textbook),
}
path = shrink.fit_path(x, y, lambdas=np.logspace(2, -16, 109), basis=flexible, **textbook)
ridge = {f"λ = {lam:g}": path.at(lam) for lam in (1e-6, 1e-3, 10)}
elbow = shrink.fit(x, y, lam="elbow", lambdas=path.lambdas, basis=flexible, **textbook)

fits = least_squares | ridge | {"the elbow": elbow}
errors = {name: np.mean((fit.predict(x_test) - y_test) ** 2) for name, fit in fits.items()}
for name, error in errors.items():
    print(f"{name:>10}: test error {error:.3g}")

figure, ((plain, shrunk), (test, l_curve)) = plt.subplots(2, 2, figsize=(10, 7), layout="constrained")
plots.curve(least_squares | {"truth": truth}, x, y, plain).set_title("Least squares")
plots.curve(ridge | {"truth": truth}, x, y, shrunk).set_title("Ridge at degree 20")

test_errors = np.mean((path.predict(x_test) - y_test[:, None]) ** 2, axis=0)
test.loglog(path.lambdas, test_errors, label="on new points")
test.axhline(0.25**2, color="grey", linestyle="--", label="the noise alone")
test.set(title="Test error", xlabel="λ", ylabel="mean squared error")
test.invert_xaxis()
test.spines[["top", "right"]].set_visible(False)
test.legend(frameon=False)
plots.l_curve(path, l_curve, lam=elbow.lam).set_title("The L-curve and its corner")
figure.savefig(folder / "ridge_overfitting.png")

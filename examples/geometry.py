"""Why lasso gives zeros: the contours of the error tend to meet its diamond at a corner.

python examples/geometry.py FOLDER
"""

import sys
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np

import shrinkpath as shrink
from shrinkpath import plots

folder = Path(sys.argv[1] if len(sys.argv) > 1 else ".")
folder.mkdir(parents=True, exist_ok=True)

rng = np.random.default_rng(0)
X = rng.multivariate_normal([0, 0], [[1, -0.4], [-0.4, 1]], size=100, method="cholesky")
y = X @ [1, 2.5] + rng.normal(size=100)
lasso, ridge = shrink.fit(X, y, lam=0.8), shrink.fit(X, y, lam=0.6, penalty="ridge")
print("lasso:", lasso.coef.round(2), "ridge:", ridge.coef.round(2))

figure, (left, right) = plt.subplots(1, 2, figsize=(9, 4.4), layout="constrained")
plots.contours(lasso, left).set_title("Lasso")
plots.contours(ridge, right).set_title("Ridge")
figure.savefig(folder / "geometry.png")

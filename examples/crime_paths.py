"""Ridge and lasso paths for the crime rates of 50 US cities.

    python examples/crime_paths.py FOLDER crime.txt

The data is from Thomas (1990), as used in Statistical Learning with Sparsity by Hastie, Tibshirani and
Wainwright (2015). Its first column is the crime rate, and its last five are the predictors.
"""

import sys
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np

import shrinkpath as shrink
from shrinkpath.tables import read_table

if len(sys.argv) != 3:
    sys.exit(__doc__)
folder = Path(sys.argv[1])
folder.mkdir(parents=True, exist_ok=True)
textbook = {"objective": "sum", "standardize": False, "fit_intercept": False}

table = read_table(sys.argv[2])
table.columns = ["crime_rate", "violent_rate", "funding", "hs", "not_hs", "college", "college4"]
X, y = table.drop("crime_rate", "violent_rate"), table["crime_rate"]

figure, axes = plt.subplots(1, 2, figsize=(10, 4), layout="constrained")
paths = {}
for penalty, ax in zip(["ridge", "lasso"], axes, strict=True):
    paths[penalty] = shrink.fit_path(X, y, penalty=penalty, lambdas=np.logspace(-1, 8, 50), **textbook)
    paths[penalty].plot(ax, standardized=False).set_title(penalty.capitalize())
figure.savefig(folder / "crime_paths.png")

for lam in (1e6, 1e4, 0.1):
    fit = paths["lasso"].at(lam)
    used = (f"{name} {b:.2f}" for name, b in zip(fit.feature_names, fit.coef, strict=True) if b)
    print(f"lasso at λ = {lam:g}:", ", ".join(used))

"""The lasso path and its cross-validation, on the diabetes data of Efron et al. (2004).

python examples/diabetes.py FOLDER
"""

import sys
from pathlib import Path

import matplotlib.pyplot as plt
import polars as pl
from sklearn.datasets import load_diabetes

import shrinkpath as shrink

folder = Path(sys.argv[1] if len(sys.argv) > 1 else ".")
folder.mkdir(parents=True, exist_ok=True)

data = load_diabetes(scaled=False)
fit = shrink.fit(pl.DataFrame(data.data, schema=data.feature_names), data.target)
print(fit)

figure, (left, right) = plt.subplots(1, 2, figsize=(10, 4), layout="constrained")
fit.path.plot(left, lam=fit.lam).set_title("Features enter as the penalty weakens")
fit.selection.plot(right).set_title("Cross-validation chooses λ")
figure.savefig(folder / "diabetes.png", dpi=140)

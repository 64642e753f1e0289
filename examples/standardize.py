"""Why standardize: without it, writing a distance in metres instead of kilometres changes the model.

python examples/standardize.py FOLDER
"""

import sys
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import polars as pl

import shrinkpath as shrink
from shrinkpath import plots

folder = Path(sys.argv[1] if len(sys.argv) > 1 else ".")
folder.mkdir(parents=True, exist_ok=True)

# The minutes that a simulated delivery takes.
rng = np.random.default_rng(0)
distance, stops, parcels = rng.uniform(0.2, 2, 200), rng.poisson(4, 200), rng.poisson(20, 200)
minutes = 6 * distance + 1.5 * stops + 0.3 * parcels + rng.normal(0, 2, 200)
km = pl.DataFrame({"distance": distance, "stops": stops, "parcels": parcels})
metres = km.with_columns(distance=1000 * distance)

figure, axes = plt.subplots(1, 2, figsize=(10, 3.2), sharex=True, layout="constrained")
changes = {}
for standardize, ax in zip([False, True], axes, strict=True):
    in_km, in_metres = (shrink.fit(X, minutes, lam=1, standardize=standardize) for X in (km, metres))
    changes[standardize] = np.abs(in_km.predict(km) - in_metres.predict(metres)).max()
    print(f"standardize={standardize}: the unit moves predictions by up to {changes[standardize]:.2f} min")
    plots.coefficients({"in kilometres": in_km, "in metres": in_metres}, ax)
    ax.set_title(f"standardize={standardize}")
figure.savefig(folder / "standardize.png")

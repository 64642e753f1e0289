"""Small made-up data for every family, and the public data sets as (X, y)."""

import numpy as np
import pandas as pd
from scipy import sparse

import shrinkpath as shrink

TWEEDIE = shrink.Tweedie(1.5)
GLMS = ["binomial", "multinomial", "poisson", "gamma", TWEEDIE, "cox"]
FAMILIES = ["gaussian", *GLMS]


def sample(family="gaussian", n=60, p=6, seed=0):
    """Correlated columns of unlike means and scales, about half zeros; the first three matter."""
    rng = np.random.default_rng(seed)
    X = (rng.normal(size=(n, p)) + rng.normal(size=(n, 1)) / 2 + 0.5) * (rng.random((n, p)) < 0.6)
    eta = X[:, :3] @ [0.9, -0.7, 0.4]
    X *= rng.uniform(0.5, 3, p)
    if family == "gaussian":
        return X, 2 + eta + rng.normal(size=n)
    if family == "binomial":
        return X, (eta > rng.logistic(size=n)).astype(int)
    if family == "multinomial":
        return X, (np.outer(eta, [-1, 0, 1]) + rng.gumbel(size=(n, 3))).argmax(axis=1)
    if family == "poisson":
        return X, rng.poisson(2 * np.exp(eta)).astype(float)
    if family == "cox":
        return X, np.column_stack([np.ceil(8 * rng.exponential(np.exp(-eta))), rng.random(n) < 0.75])
    return X, rng.gamma(2, np.exp(eta)) * (family == "gamma" or rng.random(n) < 0.7)


def weights_for(n, seed=0):
    return np.random.default_rng(seed).uniform(0.2, 3, n)


_TABLES = {  # file, target, columns to drop
    "crime": ("crime.csv", "crime_rate", ["violent_rate"]),
    "diabetes": ("diabetes.data", "Y", []),
    "diabetes64": ("diabetes64.csv", "y", []),
    "gasoline": ("gasoline.csv", "octane", []),
    "riboflavin": ("riboflavin.csv.gz", "y", []),
    "saheart": ("saheart.csv", "chd", ["row.names"]),
    "spambase": ("spambase.csv", "spam", ["test"]),
    "golub": ("golub.csv.gz", "cancer", ["split"]),
    "vowel": ("vowel.csv", "y", ["row.names", "is_train"]),
    "bikeshare": ("bikeshare.csv", "bikers", ["casual", "registered"]),
    "veteran": ("veteran.csv", ["time", "status"], []),
    "pbc": ("pbc.csv", ["time", "status"], ["id"]),
}


def public(folder, name):
    if name == "sms":
        return sparse.load_npz(folder / "sms_X.npz"), np.loadtxt(folder / "sms_y.csv", skiprows=1)
    file, target, dropped = _TABLES[name]
    table = pd.read_csv(folder / file, sep="\t" if name == "diabetes" else ",").dropna()
    y = table[target].to_numpy(copy=True)
    if name == "pbc":
        y[:, 1] = y[:, 1] == 2  # death
    X = pd.get_dummies(table.drop(columns=target).drop(columns=dropped), drop_first=True)
    return X.to_numpy(float), y

"""Small seeded data for every family, and every option that a rule must respect."""

import numpy as np

FAMILIES = ["gaussian", "binomial", "poisson", "gamma", "multinomial", "cox"]
ORTHOGONAL = np.array([[1.0, 1], [1, -1], [-1, 1], [-1, -1]]), np.array([7.0, 3, 1, 1])


def sample(family="gaussian", n=30, p=6, seed=0):
    rng = np.random.default_rng(seed)
    Z = rng.normal(size=(n, p)) + 0.5 * rng.normal(size=(n, 1))
    eta = Z[:, 0] - Z[:, 1] + 0.5 * Z[:, 2]
    y = {
        "gaussian": 3 + eta + rng.normal(size=n),
        "binomial": eta + rng.logistic(size=n) > 0,
        "poisson": rng.poisson(np.exp(eta / 2)),
        "gamma": rng.gamma(3, np.exp(eta / 2)),
        "multinomial": np.digitize(eta + rng.logistic(size=n), [-1, 1]),
        "cox": np.column_stack([rng.exponential(np.exp(-eta)), rng.random(n) < 0.8]),
    }[family]
    return Z * rng.uniform(0.5, 3, p) + rng.normal(size=p), y


def variants(n, p):
    rng = np.random.default_rng(1)
    return {
        "plain": {},
        "weights": {"sample_weight": rng.uniform(0.5, 3, n)},
        "offset": {"offset": rng.normal(size=n) / 3},
        "factors": {"penalty_factor": np.append([0, 2], rng.uniform(0.5, 2, p - 2))},
        "no intercept": {"fit_intercept": False},
        "raw": {"standardize": False},
        "sum": {"objective": "sum", "sample_weight": rng.uniform(0.5, 3, n)},
    }


VARIANTS = list(variants(1, 2))


def scales(X, options):
    weights = options.get("sample_weight")
    centre = np.average(X, axis=0, weights=weights) * options.get("fit_intercept", True)
    spread = np.sqrt(np.average((X - centre) ** 2, axis=0, weights=weights))
    return spread if options.get("standardize", True) else np.ones(X.shape[1])

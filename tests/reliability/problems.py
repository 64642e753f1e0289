"""Seeded random problems. Each part has its own random stream, so a new part changes no other."""

import zlib
from dataclasses import dataclass

import numpy as np
from oracle import Objective
from scipy import sparse, special

import shrinkpath as shrink

FAMILIES = {"gaussian": 6, "binomial": 3, "multinomial": 2, "poisson": 2, "gamma": 1, "tweedie": 1, "cox": 2}

# Ranges of rows and columns, and how often each is drawn. The larger ones straddle the sizes at which
# the solvers change: Gram matrix or rows, screening or not, active set or coordinate descent, threads.
SHAPES = {
    ((2, 2), (1, 5)): 4,
    ((3, 8), (1, 10)): 10,
    ((10, 120), (1, 15)): 40,
    ((15, 50), (15, 50)): 12,
    ((8, 60), (60, 140)): 12,
    ((20, 80), (200, 1200)): 8,
    ((150, 400), (80, 130)): 6,
    ((250, 450), (190, 420)): 3,
    ((1500, 9000), (3, 40)): 3,
    ((2001, 4500), (130, 330)): 1,
    ((900, 1200), (850, 1200)): 0.3,
}


@dataclass
class Problem:
    """`call` is "path", "at" (a path, then a lambda off its grid), "fit" (one lambda) or "cv"."""

    X: object
    y: np.ndarray
    options: dict
    call: str
    lam: float  # for "at" and "fit"
    traits: list

    def __str__(self):
        shown = [f"{k}={v}" if np.isscalar(v) or k == "family" else k for k, v in self.options.items()]
        return " ".join([self.call, "{}x{}".format(*self.X.shape), *self.traits, *shown])

    def on_rows(self, rows):
        options = {
            name: value[rows] if name in ("sample_weight", "offset", "strata") else value
            for name, value in self.options.items()
        }
        return Problem(self.X[rows], self.y[rows], options, self.call, self.lam, self.traits)

    def unfittable(self):
        """The words that an error must have if this target has no finite null model, else None."""
        kept = self.options.get("sample_weight", np.ones(len(self.y))) > 0
        family, y = self.options["family"], self.y[kept]
        if not kept.any():
            return "sample_weight"
        if family in ("binomial", "multinomial"):
            return "class" if len(np.unique(y)) < 2 else None
        if family == "cox":
            return None if y[:, 1].any() else "no events"
        return None if family == "gaussian" or y.any() else "0 in every row"


STRUCTURED = 1_000_000  # seeds from here on have groups, several targets or a concave penalty


def problem(seed):
    def stream(part):
        return np.random.default_rng([seed, zlib.crc32(part.encode())])

    rng, traits = stream("shape"), []
    family = _draw(rng, FAMILIES)
    n, p = (int(rng.integers(low, high + 1)) for low, high in _draw(rng, SHAPES))
    n = min(n, 500) if family == "cox" else n  # the oracle's risk sets are n x n
    p = min(p, 300) if family == "multinomial" and n > 200 else p
    is_sparse = rng.random() < 0.35

    X = _columns(stream("columns"), n, p, is_sparse, traits)
    y, options = _target(stream("target"), X, family, traits)
    X, units = _units(stream("units"), X, is_sparse, traits)
    for part in (_rows, _penalty, _constraints):
        options |= part(stream(part.__name__), y, units, family)
    if seed >= STRUCTURED:
        y = _structure(stream("structure"), X, y, options, traits)
    X = _stored(stream("storage"), X, is_sparse, traits)
    case = Problem(X, y, options, _draw(rng, {"path": 10, "at": 3, "fit": 5, "cv": 2 * (n > 8)}), 1.0, traits)
    if not case.unfittable():
        _add_lambdas(stream("lambdas"), case)
    return case


def _draw(rng, odds):
    chances = np.array(list(odds.values()), float)
    return list(odds)[rng.choice(len(odds), p=chances / chances.sum())]


def _happens(rng, chance, name, traits):
    if happens := rng.random() < chance:
        traits.append(name)
    return happens


def _columns(rng, n, p, is_sparse, traits):
    def some():
        return rng.choice(p, rng.integers(1, min(p, 3) + 1), replace=False)

    X = rng.normal(size=(n, p))
    if rho := _draw(rng, {0: 5, 0.5: 2, 0.99: 2, 0.999999: 0.5}):
        X = np.sqrt(1 - rho) * X + np.sqrt(rho) * rng.normal(size=(n, 1))
        traits.append(f"rho={rho}")
    if _happens(rng, 0.1, "heavy-tails", traits):
        X *= np.exp(rng.normal(size=(n, p)))
    if _happens(rng, 0.15, "binary", traits):
        X = (X > 0.3).astype(float)
    if is_sparse:
        X *= rng.random((n, p)) < rng.choice([0.03, 0.2, 0.6])
    if _happens(rng, 0.2, "rare", traits):
        for j in some():
            X[:, j] = np.arange(n) == rng.integers(n)
    if p >= 3 and _happens(rng, 0.1, "one-hot", traits):
        X[:, -3:] = np.eye(3)[rng.integers(3, size=n)]
    if _happens(rng, 0.25, "duplicates", traits):
        for j in some():
            X[:, j] = X[:, rng.integers(p)] * rng.choice([1, 1, -1, 2])
    if _happens(rng, 0.2, "constants", traits):
        for j in some():
            X[:, j] = rng.choice([0, 1, 0.1, -7.3])
    return X


def _units(rng, X, is_sparse, traits):
    p = X.shape[1]
    units = np.ones(p)
    if _happens(rng, 0.15, "large-means", traits):
        X = X + 10 ** rng.uniform(1, 6, p) * (rng.random(p) < (0.1 if is_sparse else 0.7))
    if _happens(rng, 0.2, "mixed-scales", traits):
        units = 10 ** rng.uniform(-8, 8, p)
    elif _happens(rng, 0.1, "one-scale", traits):
        units *= 10 ** rng.uniform(-8, 8)
    return X * units, units


def _stored(rng, X, is_sparse, traits):
    if _happens(rng, 0.1, "float32", traits):
        X = X.astype(np.float32)
    if is_sparse:
        X = (sparse.csr_array, sparse.csc_array)[rng.integers(2)](X)
        traits.append(X.format)
        return X
    return np.asarray(X, order=rng.choice(["C", "F"]))


def _target(rng, X, family, traits):
    n, p = X.shape
    K = rng.integers(2, 6) if family == "multinomial" else 1
    eta = X @ (rng.normal(size=(p, K)) * (rng.random((p, 1)) < max(rng.choice([0.05, 0.5]), 2 / p)))
    eta = (eta - eta.mean(axis=0)) / (eta.std() + 1e-9) * rng.choice([0, 0.5, 1, 1, 3])
    options = {"family": family}
    if family == "multinomial":
        return (eta + rng.normal(size=K) / 2 + rng.gumbel(size=(n, K))).argmax(axis=1), options
    eta = eta[:, 0]
    if family == "binomial":
        y = rng.random(n) < special.expit(eta + rng.choice([0, 0, -3]))
        y[:2] = True, False
        return y.astype(int), options
    if family == "cox":
        time = rng.exponential(np.exp(-eta))
        if _happens(rng, 0.5, "tied", traits):
            time = np.ceil(time.argsort().argsort() / n * rng.choice([2, 5, 20]))
        options["ties"] = str(rng.choice(["efron", "breslow"]))
        if rng.random() < 0.3:
            options["strata"] = rng.integers(rng.choice([2, 5]), size=n)
        return np.column_stack([time, rng.random(n) < rng.choice([0.2, 0.7, 1])]), options
    mean = np.exp(np.clip(eta, -6, 6))
    if family == "poisson":
        return rng.poisson(mean * rng.choice([0.2, 1, 5, 1e6])).astype(float), options
    if family == "gaussian":
        y = (
            eta
            + rng.normal(size=n) * rng.choice([1, 1, 1, 1e-3, 0])
            + rng.choice([0, 3, 1e6], p=[0.5, 0.4, 0.1])
        )
    else:
        y = rng.gamma(2, mean / 2)
    if family == "tweedie":
        y *= rng.random(n) < 0.6
        options["family"] = shrink.Tweedie(float(rng.choice([1.05, 1.5, 1.9])))
    return y * (10 ** rng.uniform(-8, 8) if _happens(rng, 0.2, "scaled-y", traits) else 1), options


def _rows(rng, y, units, family):
    n, options = len(y), {}
    if rng.random() < 0.4:
        weights = rng.lognormal(0, rng.choice([0.5, 3]), n) * rng.choice([1, 1e-6, 1e6], p=[0.8, 0.1, 0.1])
        options["sample_weight"] = weights * (rng.random(n) >= rng.choice([0, 0.2]))
    if rng.random() < 0.2:
        options["offset"] = rng.normal(size=(n, len(np.unique(y))) if family == "multinomial" else n)
    return options


def _penalty(rng, y, units, family):
    options = {"l1_ratio": _draw(rng, {1.0: 10, 0.0: 4, 0.5: 4, 0.01: 1, 0.999: 1})}
    for name, value, chance in [
        ("standardize", False, 0.3),
        ("fit_intercept", False, 0.2),
        ("objective", "sum", 0.15),
        ("tol", 1e-9, 0.15),
    ]:
        if rng.random() < chance:
            options[name] = value
    return options


def _constraints(rng, y, units, family):
    p, options = len(units), {}
    factors = np.ones(p)
    if rng.random() < 0.3:
        factors = options["penalty_factor"] = rng.lognormal(0, rng.choice([0, 1, 3]), p)
        for value in (0, np.inf):
            factors[rng.integers(p, size=rng.integers(3))] = value
    if rng.random() < 0.08:
        options["bounds"] = (0, None)
    elif rng.random() < 0.15:
        lower, upper = rng.choice([-np.inf, -0.3, 0], p), rng.choice([np.inf, 0.2, 0], p, p=[0.5, 0.4, 0.1])
        j = rng.integers(p)
        if rng.random() < 0.3 and factors[j] < np.inf and family == "gaussian":
            lower[j], upper[j] = 0.1, rng.choice([0.1, 0.5, np.inf])
        options["bounds"] = (lower / units, upper / units)
    return options


def _structure(rng, X, y, options, traits):
    """Change the options to one of the other penalties. Returns y, which may gain targets."""
    (n, p), is_gaussian = X.shape, options["family"] == "gaussian"
    kind = _draw(rng, {"groups": 5, "mcp": 2, "scad": 2, "targets": 4 * is_gaussian, "both": is_gaussian})
    if kind in ("mcp", "scad"):
        options |= {"penalty": kind, "l1_ratio": 1.0, "concavity": _draw(rng, {None: 3, 2.1: 1, 30: 1})}
        if "bounds" in options and np.max(options["bounds"][0]) > 0:
            del options["bounds"]
        return y
    if options["l1_ratio"] > 0:
        options.pop("bounds", None)
    if kind != "targets":
        size = rng.choice([1, 2, 3, 5, 20])
        is_scattered = _happens(rng, 0.5, "scattered", traits)
        options["feature_groups"] = (
            rng.integers(-(-p // size), size=p) if is_scattered else np.arange(p)[::-1] // size
        )
    if kind != "groups":
        K = rng.integers(2, 7)
        y = y[:, None] * rng.normal(size=K) + rng.normal(size=(n, K)) * y.std() * rng.choice([0, 1, 1], K)
        traits.append(f"{K}-targets")
        if "offset" in options:
            options["offset"] = rng.normal(size=(n, K))
    return y


def _add_lambdas(rng, case):
    """Lambdas on the scale of the null model's gradient."""
    objective = Objective(case.X, case.y, **case.options)
    gradient = objective.Z.T @ objective.loss.gradient(objective.null_linear())
    top = np.abs(gradient[objective.factors > 0]).max(initial=0) / objective.per_lambda.sum()
    top = top if top > 1e-100 and np.ptp(case.y) else 1.0
    n, p = case.X.shape
    depth = _draw(rng, {2: 6, 4: 3, 10: 1.5 * (n * p < 50_000)})
    zero = rng.random() < (0.2 if n > 3 * p or case.options["family"] == "gaussian" else 0.04)
    case.lam = 0.0 if zero else float(top * 10 ** rng.uniform(-depth, 0.2))
    if case.call == "fit":
        case.traits.append(f"lam={case.lam / top:.0e}*top")
    elif rng.random() < 0.4:
        lambdas = np.append(top * 10 ** rng.uniform(-depth, 0.3, rng.integers(1, 9)), [0.0] * zero)
        case.options["lambdas"] = rng.permutation(lambdas) if rng.random() < 0.5 else np.sort(lambdas)[::-1]
        case.traits.append(f"least={lambdas.min() / top:.0e}*top")
    else:
        case.options["n_lambdas"] = _draw(rng, {100: 2 * (n * p < 50_000), 20: 3, 5: 1})

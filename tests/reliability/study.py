"""Judge chosen models on fresh rows: `python -m reliability.study START STOP`, from tests/.

Each seed draws a family, a shape, a rule, options and a truth. On noise, the chosen model's deviance
on fresh rows is divided by the null model's. With signal, it is divided by the best on the path.
"""

import argparse
from collections import defaultdict
from dataclasses import dataclass

import numpy as np
from scipy.special import softmax, xlogy

import shrinkpath as shrink

FRESH_ROWS = 2000
COARSE = {"n_lambdas": 40, "cv": 5}  # a fifth of the work of the defaults


def _classes(rng, eta):
    return (np.column_stack([eta, -eta, 0 * eta]) + rng.gumbel(size=(len(eta), 3))).argmax(axis=1)


def _survival(rng, eta):
    time, end = rng.exponential(np.exp(-eta)), rng.exponential(4, len(eta))
    return np.column_stack([np.minimum(time, end), time < end])


def _class_deviance(y, eta):
    return -2 * np.log(np.maximum(softmax(eta, axis=2)[np.arange(len(y)), :, y[:, 0]], 1e-300))


def _count_deviance(y, eta):
    return 2 * (xlogy(y, y) - y * eta - y + np.exp(eta))


def _gamma_deviance(y, eta):
    return 2 * (y * np.exp(-eta) - np.log(y) + eta - 1)


def _cox_deviance(y, eta):
    """Each event against the next row to end, which puts the deviance on the scale of two classes."""
    order = np.argsort(y[:, 0, 0])
    events = np.flatnonzero(y[order[:-1], 0, 1])
    later = np.random.default_rng(0).integers(events + 1, len(y))
    return 2 * np.logaddexp(0, eta[order[later]] - eta[order[events]])


# The `family=`, a draw of y from the linear predictor, and the unit deviances, (rows, lambdas).
FAMILIES = {
    "gaussian": ("gaussian", lambda rng, eta: rng.normal(eta), lambda y, eta: (y - eta) ** 2),
    "binomial": (
        "binomial",
        lambda rng, eta: rng.logistic(eta) > 0,
        lambda y, eta: 2 * (np.logaddexp(0, eta) - y * eta),
    ),
    "multinomial": ("multinomial", _classes, _class_deviance),
    "poisson": ("poisson", lambda rng, eta: rng.poisson(np.exp(1 + eta / 3)), _count_deviance),
    "overdispersed": (
        "poisson",
        lambda rng, eta: rng.poisson(rng.gamma(2, np.exp(2 + eta / 3))),
        _count_deviance,
    ),
    "gamma": ("gamma", lambda rng, eta: rng.gamma(3, np.exp(eta / 3)), _gamma_deviance),
    "cox": ("cox", _survival, _cox_deviance),
}
ALL_RULES = ("cv", "1se", "loo", "gcv", "aic", "bic")
# The options, and the rules that they allow.
OPTIONS = {
    "lasso": ({}, ALL_RULES),
    "ridge": ({"penalty": "ridge"}, ALL_RULES),
    "enet": ({"l1_ratio": 0.5}, ALL_RULES),
    "l1_ratio list": ({"l1_ratio": [0, 0.5, 1]}, ALL_RULES),
    "relax": ({"relax": True}, ("cv", "1se")),
    "adaptive": ({"adaptive": True}, ("cv", "1se")),
    "mcp": ({"penalty": "mcp"}, ("cv", "1se", "bic")),
    "scad": ({"penalty": "scad"}, ("cv", "1se", "bic")),
}
COLUMNS_PER_ROW = (0.1, 0.5, 0.8, 0.95, 0.98, 1, 1.2, 3, 20)
TRUTHS = {"noise": [], "sparse": [1.5, -1.5, 1], "weak": [0.5, -0.4]}  # the first coefficients


@dataclass(frozen=True)
class Case:
    seed: int
    family: str
    option: str
    rule: str
    truth: str
    n: int
    p: int

    def rows(self, rng, count):
        X, coef = rng.standard_normal((count, self.p)), TRUTHS[self.truth]
        return X, FAMILIES[self.family][1](rng, X[:, : len(coef)] @ coef)


def case_of(seed):
    rng = np.random.default_rng([seed, 0])
    family, option, truth = (str(rng.choice(list(table))) for table in (FAMILIES, OPTIONS, TRUTHS))
    rules = [rule for rule in OPTIONS[option][1] if rule != "gcv" or family == "gaussian"]
    is_slow = family != "gaussian" and option in ("mcp", "scad")  # near a perfect fit
    shapes = [shape for shape in COLUMNS_PER_ROW if not (is_slow and shape > 0.8)]
    return Case(seed, family, option, str(rng.choice(rules)), truth, 100, round(100 * rng.choice(shapes)))


def fresh_errors(case):
    """The fit, and the mean deviance on fresh rows: the null model's, and that at each lambda."""
    rng, (family, _, deviance) = np.random.default_rng([case.seed, 1]), FAMILIES[case.family]
    fit = shrink.fit(*case.rows(rng, case.n), case.rule, family=family, **COARSE, **OPTIONS[case.option][0])
    X, y = case.rows(rng, FRESH_ROWS)
    eta = fit.path.predict(X, kind="link")
    null = np.broadcast_to(fit.path.null_intercept, eta[:, :1].shape)
    with np.errstate(over="ignore"):
        errors = deviance(y[:, None], np.concatenate([null, eta], axis=1)).mean(axis=0)
    return fit, errors[0], errors[1:]


def ratio(case):
    fit, null, errors = fresh_errors(case)
    return errors[fit.selection.index] / (null if case.truth == "noise" else errors.min())


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("start", type=int)
    parser.add_argument("stop", type=int)
    arguments = parser.parse_args()
    groups = defaultdict(list)
    for case in map(case_of, range(arguments.start, arguments.stop)):
        groups[case.truth, case.rule].append((ratio(case), case))
    print("truth   rule  cases  median     90%   worst")
    for (truth, rule), results in sorted(groups.items()):
        figures = np.quantile([value for value, _ in results], [0.5, 0.9, 1])
        worst = max(results, key=lambda result: result[0])[1]
        print(f"{truth:7} {rule:4} {len(results):6}", *(f"{value:7.2f}" for value in figures), worst)


if __name__ == "__main__":
    main()

from itertools import chain

import numpy as np
import pytest
from oracle import Objective
from reliability.problems import STRUCTURED, problem
from reliability.run import check

import shrinkpath as shrink

HARD = {
    "a coefficient must leave its bound": [346, 474, 1057, 1143],
    "Cox's risks overflow": [664, 1070, 2598, 2751],
    "separation": [497, 739, 845, 2208],
    "a shift of all classes changes nothing": [744, 1035, 1626, 2929],
    "dust at the first lambda": [285, 358, 1116, 1144, 3770],
    "wide with large counts": [2487, 3871],
    "a concave penalty lets separated rows run away": [1_000_169, 1_000_329],
    "a concave penalty on dependent columns": [1_000_152],
}


@pytest.mark.parametrize("seed", [*range(150), *range(STRUCTURED, STRUCTURED + 45), *chain(*HARD.values())])
def test_random_problem(seed):
    check(problem(seed))


@pytest.mark.parametrize("family", ["gaussian", "binomial", "multinomial", "poisson", "gamma", "cox"])
def test_the_check_rejects_the_solution_of_a_nearby_lambda(family):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(60, 5))
    amount = np.exp(X[:, 0] + rng.normal(size=60))
    y = {
        "gaussian": np.log(amount),
        "binomial": amount > 1,
        "multinomial": np.digitize(amount, [0.5, 2]),
        "cox": np.column_stack([amount, rng.random(60) < 0.8]),
    }.get(family, amount)
    fit, objective = shrink.fit(X, y, 0.05, family=family), Objective(X, y, family=family)
    objective.check_fit(fit)
    with pytest.raises(AssertionError, match="not optimal"):
        objective.check(0.053, fit.coef, fit.intercept, fit.gap)

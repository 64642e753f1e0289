import numpy as np
import pytest
from oracle import Objective
from reliability.problems import problem
from reliability.run import check

import shrinkpath as shrink


@pytest.mark.parametrize("seed", range(150))
def test_random_problem(seed):
    check(problem(seed))


@pytest.mark.parametrize("family", ["gaussian", "binomial", "multinomial", "poisson", "gamma", "cox"])
def test_the_check_rejects_the_solution_of_a_nearby_lambda(family):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(60, 5))
    amount = np.exp(X[:, 0] + rng.normal(size=60))
    y = {
        "binomial": amount > 1,
        "multinomial": np.digitize(amount, [0.5, 2]),
        "cox": np.column_stack([amount, rng.random(60) < 0.8]),
    }.get(family, amount)
    fit, objective = shrink.fit(X, y, 0.05, family=family), Objective(X, y, family=family)
    objective.check_fit(fit)
    with pytest.raises(AssertionError, match="not optimal"):
        objective.check(0.053, fit.coef, fit.intercept, fit.gap)

import numpy as np
import pytest
from oracle import Objective
from reliability import regressions
from reliability.problems import STRUCTURED, problem
from reliability.run import check

import shrinkpath as shrink

LARGE = [358, 1070, 1144, 3871]  # wide relatives of the stored cases, too large to store


@pytest.mark.parametrize("name", sorted(file.stem for file in regressions.FOLDER.glob("*.npz")))
def test_a_problem_that_once_failed(name):
    check(regressions.load(name))


@pytest.mark.parametrize("seed", [*range(150), *range(STRUCTURED, STRUCTURED + 45), *LARGE])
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

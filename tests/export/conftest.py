import numpy as np
import polars as pl
import pytest

import shrinkpath as shrink

TARGETS = {
    "gaussian": "amount",
    "binomial": "outcome",
    "multinomial": "grade",
    "poisson": "count",
    "gamma": "size",
    "tweedie": "count",
    "cox": ["size", "event"],
    "two targets": ["amount", "size"],
}
PREDICTORS = ["x", "year", "town"]


@pytest.fixture(scope="session")
def rows():
    rng = np.random.default_rng(0)
    x, year, town = rng.normal(size=300), rng.integers(1990, 2020, 300), rng.integers(0, 3, 300)
    eta = x / 2 + (year - 2005) / 20 + town / 2
    return pl.DataFrame(
        {
            "x": x,
            "year": year,
            "town": np.array(["Ayr", "Bo'ness", "Crail"])[town],
            "shift": rng.normal(size=300) / 10,
            "amount": eta + rng.normal(size=300),
            "outcome": np.where(eta + rng.logistic(size=300) > 0, "yes", "no"),
            "grade": np.array(["a", "b", "c"])[np.digitize(eta + rng.logistic(size=300), [0, 1])],
            "count": rng.poisson(np.exp(eta)),
            "size": rng.exponential(np.exp(eta)),
            "event": rng.binomial(1, 0.8, 300),
        }
    )


@pytest.fixture(params=TARGETS)
def model(request, rows, tmp_path):
    """Of each family, read back from its file. Those of one output have an offset."""
    target = TARGETS[request.param]
    family = {"two targets": "gaussian", "tweedie": shrink.Tweedie(1.5)}.get(request.param, request.param)
    offset = {} if request.param in ("multinomial", "two targets") else {"offset": "shift"}
    table = rows.select(*PREDICTORS, *offset.values(), pl.col(target))
    fit = shrink.fit(table, target, 0.01, family=family, reference={"town": "Crail"}, **offset)
    fit.save(tmp_path / "model.json")
    return shrink.load(tmp_path / "model.json")

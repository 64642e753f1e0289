"""Families and penalties that the command line has never heard of."""

import json
from dataclasses import dataclass

import numpy as np
import pytest

import shrinkpath as shrink
from shrinkpath.families import Family


@pytest.fixture
def stiff(monkeypatch):
    monkeypatch.setitem(Family.registry, "stiff", None)
    del Family.registry["stiff"]

    @dataclass(frozen=True)
    class Stiff(Family):
        scale: float
        name = "stiff"

        def loss(self, y, eta):
            return self.scale * (eta - y) ** 2 / 2

        def derivatives(self, y, eta):
            return self.scale * (eta - y), np.full_like(eta, self.scale)


@pytest.mark.parametrize(
    ("flags", "options"),
    [
        ("--family stiff:2", {"lam": 0.05}),  # twice the loss is half the penalty
        ("--family stiff:scale=0.5", {"lam": 0.2}),
        ("--family tweedie:1.2", {"lam": 0.1, "family": shrink.Tweedie(1.2)}),
        ("--penalty mcp:concavity=4", {"lam": 0.1, "penalty": "mcp", "concavity": 4}),
    ],
)
@pytest.mark.usefixtures("stiff")
def test_parameters_follow_the_name(run, table, flags, options):
    result = json.loads(run(f"fit t.csv --target y --lam 0.1 --json {flags}").stdout)
    assert list(result["coef"].values()) == pytest.approx(shrink.fit(table, "y", **options).coef, abs=1e-4)


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ("--family stiff", "Give it as --family stiff:scale=VALUE."),
        ("--family stiff:scal=1", "Did you mean 'scale'?"),
        ("--family poisson:1", "It takes none."),
        ("--family tweedie:1.2 --power 1.3", "given twice"),
        ("--family tweedie:{x}", "not '{x}'"),
        ("--penalty mpc:3", "--penalty mpc is not known."),
        ("--penalty enet:0.3", "--l1-ratio"),
    ],
)
@pytest.mark.usefixtures("stiff", "table")
def test_a_wrong_parameter_is_named(run, flags, words):
    assert words in run(f"fit t.csv --target y {flags}", 1).stderr

"""Whole fits on the routes with and without AVX-512. Either route runs on any processor."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose
from oracle import Objective
from samples import sample, weights_for

import shrinkpath as shrink
from shrinkpath import kernels


@pytest.mark.parametrize(
    ("family", "shape", "order", "options"),
    [
        ("gaussian", (4001, 37), "C", {}),
        ("gaussian", (4001, 37), "F", {"penalty": "enet"}),
        ("gaussian", (61, 5003), "C", {}),
        ("gaussian", (61, 5003), "F", {}),
        ("binomial", (4001, 37), "C", {}),
        ("poisson", (101, 1501), "F", {"penalty": "enet"}),
        ("multinomial", (2001, 35), "C", {}),
        ("cox", (301, 45), "C", {}),
    ],
    ids=str,
)
def test_both_routes_reach_the_optimum(monkeypatch, family, shape, order, options):
    X, y = sample(family, *shape)
    options = {"family": family, "sample_weight": weights_for(len(X)), **options}
    lambdas, scores = np.geomspace(0.5, 0.03, 12), []
    for is_wide in (True, False):
        monkeypatch.setattr(kernels.jit, "HAS_WIDE_VECTORS", is_wide)
        selection = shrink.cross_validate(np.asarray(X, order=order), y, lambdas=lambdas, cv=3, **options)
        Objective(X, y, **options).check_path(selection.path)
        scores.append(selection.mean)
    assert_allclose(*scores, rtol=1e-4)


@pytest.mark.parametrize(
    ("variables", "expected"),
    [({"NUMBA_CPU_NAME": "generic"}, "False"), ({"NUMBA_CPU_FEATURES": "+avx2,+avx512f"}, "True")],
)
def test_the_route_follows_what_numba_compiles_for(variables, expected):
    script = "from shrinkpath.kernels import jit; print(jit.HAS_WIDE_VECTORS)"
    others = {name: value for name, value in os.environ.items() if not name.startswith("NUMBA_CPU")}
    variables = others | variables | {"PYTHONPATH": str(Path(shrink.__file__).parents[1])}
    assert (
        subprocess.check_output([sys.executable, "-c", script], env=variables, text=True).strip() == expected
    )

"""Sizes past the solvers' last switches, which the random problems are too small to reach."""

import numpy as np
import pytest
from oracle import Objective
from samples import sample, weights_for
from scipy import sparse

import shrinkpath as shrink


@pytest.mark.parametrize(
    ("family", "shape", "is_sparse", "options"),
    [
        ("gaussian", (2800, 3100), True, {"penalty": "ridge", "lambdas": [10, 0.1]}),
        ("binomial", (2800, 3100), True, {"penalty": "ridge", "lambdas": [10, 0.1]}),
        ("gaussian", (2000, 3000), True, {"lambdas": [0.05, 0.005]}),
        ("gaussian", (4400, 1050), False, {"lambdas": [0.1, 0.03, 0.01]}),
        ("gaussian", (90, 46_000), False, {"penalty": "ridge", "lambdas": [100, 1e-9, 0]}),
        ("gaussian", (100, 4000), False, {"l1_ratio": 0.002, "lambdas": [10, 1]}),
        ("binomial", (41_000, 301), False, {"lambdas": [0.01, 0.001]}),
        ("multinomial", (600, 1500), True, {"penalty": "enet", "lambdas": [0.05, 0.005]}),
        ("cox", (500, 1500), True, {"penalty": "enet", "lambdas": [0.1, 0.02]}),
    ],
    ids=str,
)
def test_large_problem(family, shape, is_sparse, options):
    X, y = sample(family, *shape)
    if is_sparse:
        X[:, 3:] *= np.random.default_rng(1).random((shape[0], shape[1] - 3)) < 0.02
    options = {"family": family, "sample_weight": weights_for(len(X)), **options}
    path = shrink.fit_path(sparse.csr_array(X) if is_sparse else X, y, **options)
    Objective(X, y, **options).check_path(path)

"""After `shrinkpath compile`, no fit needs machine code that it has not made."""

import importlib
import os
import pkgutil
import subprocess
import sys
from contextlib import suppress

import numpy as np
from numba.core.dispatcher import Dispatcher
from reliability.problems import problem
from samples import sample, weights_for
from scipy import sparse

import shrinkpath as shrink
from shrinkpath import kernels
from shrinkpath.cli.commands import app


def kernels_that_python_calls():
    names = [module.name for module in pkgutil.walk_packages(kernels.__path__, "shrinkpath.kernels.")]
    values = [value for name in names for value in vars(importlib.import_module(name)).values()]
    compiled = {value for value in values if isinstance(value, Dispatcher)}
    return [f for f in compiled if not f.targetoptions.get("no_cpython_wrapper")]


def fit_every_kind():
    for seed in [*range(60), *range(1_000_000, 1_000_030)]:
        case = problem(seed)
        with suppress(ValueError):  # some cannot be fitted
            shrink.fit_path(case.X, case.y, **case.options)
    layouts = np.asarray, np.asfortranarray, np.float32, lambda X: np.asfortranarray(X, np.float32)
    few = {"n_lambdas": 6, "cv": 2}
    for family in ("gaussian", "binomial", "poisson", "multinomial", "cox"):
        for shape in ((4001, 37), (61, 2503)):
            X, y = sample(family, *shape)
            for layout in (*layouts, lambda X: sparse.csr_array(X * (X > 1), dtype=np.float32)):
                shrink.fit(layout(X), y, family=family, sample_weight=weights_for(len(y)), **few)
            shrink.fit(X, y, family=family, feature_groups=np.arange(shape[1]) // 2, **few)
    X, _ = sample("gaussian", 2000, 30)
    shrink.fit_path(X, np.arange(len(X)) % 30, family="multinomial", n_lambdas=3)
    X, y = sample("gaussian", 300, 700)
    for options in ({"penalty": "scad"}, {"relax": True}, {"lam": "loo"}, {"bounds": (0, 1)}):
        shrink.fit(X, y, n_lambdas=6, **options)


def test_nothing_is_left_to_compile():
    """In a new process, where a kernel has only the signatures that were asked for, whatever is on disk."""
    variables = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    done = subprocess.run([sys.executable, __file__], env=variables, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert done.stdout == ""


if __name__ == "__main__":
    app(["compile"], standalone_mode=False)
    built = {kernel: set(kernel.signatures) for kernel in kernels_that_python_calls()}
    fit_every_kind()
    for kernel, signatures in built.items():
        for signature in set(kernel.signatures) - signatures:
            print("compiled later:", kernel.py_func.__module__, kernel.__name__, signature)

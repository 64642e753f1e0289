"""The peers: how each is installed, which problems it solves, and the options worth trying."""

import os
import shutil
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass

from benchmarks import CACHE, ROOT

CORES = os.cpu_count()
THREADS = sorted({1, CORES})

# Packages from conda-forge, then from pip. adelie needs NumPy 1, and scikit-learn 1.10 needs Python 3.12.
ENVIRONMENTS = {
    "r": (["r-glmnet>=5", "r-jsonlite", "r-doparallel"], []),
    "adelie": (["python=3.11", "pip"], ["adelie==1.1.52"]),
    "sklearn": (["python=3.12", "pip"], ["scikit-learn>=1.10", "skglm", "himalaya"]),
    "dask-ml": (["python=3.11", "pip"], ["dask-ml", "numba", "psutil", "threadpoolctl"]),
}


def install(environment):
    """The folder of programs of an environment, which is installed on first use."""
    prefix = CACHE / environment
    if not (prefix / ".installed").exists():
        if not shutil.which("micromamba"):
            sys.exit(
                "The peers are installed with micromamba, which is not on the PATH. See mamba.readthedocs.io."
            )
        print(f"Installing {prefix}", file=sys.stderr)
        conda, pip = ENVIRONMENTS[environment]
        create = ["micromamba", "create", "--yes", "--quiet", "-p", prefix, "-c", "conda-forge"]
        subprocess.run([*create, *conda], check=True, stdout=sys.stderr)
        if pip:
            subprocess.run([prefix / "bin/python", "-m", "pip", "install", "-q", *pip], check=True)
        (prefix / ".installed").touch()
    return prefix / "bin"


@dataclass(frozen=True)
class Contestant:
    program: str
    environment: str | None = None
    variants: Callable | None = None  # (problem, task) -> the options to try; none if it cannot solve it
    compiles: bool = False  # on its first call

    def command(self):
        if self.environment == "r":
            return [install("r") / "Rscript", ROOT / "benchmarks/contestants" / f"{self.program}.R"]
        python = install(self.environment) / "python" if self.environment else sys.executable
        return [python, "-m", f"benchmarks.contestants.{self.program}"]


# In the variants, "tol" is where the search for a tolerance starts. Direct methods have none.


def _dtypes(problem):
    return dict.fromkeys(["float64", problem.X.dtype.name])


def glmnet_variants(problem, task):
    if problem.mcp or problem.group_size > 1 or task == "loo":
        return []
    n, p = problem.X.shape
    methods = [{}]
    if problem.family == "gaussian" and not problem.is_multitask:
        names = ["covariance", "naive"] if n > p else ["naive", "covariance"] if p <= 5000 else ["naive"]
        methods = [{"type.gaussian": name} for name in names]
    elif problem.family == "binomial":
        methods = [{"type.logistic": name} for name in ["Newton", "modified.Newton"]]
    return [{"tol": 1e-8} | method for method in methods]


def adelie_variants(problem, task):
    # adelie's multinomial penalty groups the classes, which is another problem.
    if problem.mcp or problem.family == "multinomial" or task == "loo":
        return []
    methods = [{"dtype": dtype} for dtype in _dtypes(problem)]
    if problem.family != "gaussian":
        methods = [{"irls_slack": 1000}, {}]
    return [{"tol": 1e-8, "threads": threads} | method for method in methods for threads in THREADS]


def sklearn_variants(problem, task):
    n, p = problem.X.shape
    if problem.mcp or problem.group_size > 1 or problem.bound is not None:
        return []
    if problem.family == "binomial" and n > p:
        return [{"tol": 1e-3, "threads": CORES, "solver": "newton-cd-gram"}]
    if problem.family != "gaussian":
        return []
    if problem.l1_ratio == 0:
        method = {} if task == "loo" else {"solver": "svd"}
        return [{"threads": CORES, "order": order} | method for order in "CF"]
    methods = [{"precompute": False, "threads": 1}]
    if p <= 2 * n and not (problem.is_sparse or problem.is_multitask):
        methods.insert(0, {"precompute": True, "threads": CORES})
    dtypes = _dtypes(problem)
    return [{"tol": 1e-3, "dtype": dtype} | method for method in methods for dtype in dtypes]


def skglm_variants(problem, task):
    return [{"tol": 1e-3, "ws_strategy": name} for name in ["subdiff", "fixpoint"]] if problem.mcp else []


def himalaya_variants(problem, task):
    return [{"dtype": "float32"}, {"dtype": "float64"}] if task == "loo" and problem.is_multitask else []


def cv_variants(peer, options):
    """A peer's options for a path, with each way that it has to spread folds over the cores."""
    if peer == "adelie":
        return [options]
    if peer == "glmnet":
        return [options | {"jobs": jobs} for jobs in reversed(THREADS)]
    if "solver" in options:  # scikit-learn's logistic path is a loop of ours, with no folds around it
        return []
    splits = [{"jobs": jobs, "threads": CORES // jobs} for jobs in THREADS]
    return [options | split | {"order": order} for split in splits for order in "CF"]


OURS = Contestant("run_shrinkpath", compiles=True)
PEERS = {
    "glmnet": Contestant("run_glmnet", "r", glmnet_variants),
    "adelie": Contestant("run_adelie", "adelie", adelie_variants),
    "scikit-learn": Contestant("run_sklearn", "sklearn", sklearn_variants),
    "skglm": Contestant("run_skglm", "sklearn", skglm_variants, compiles=True),
    "himalaya": Contestant("run_himalaya", "sklearn", himalaya_variants),
}

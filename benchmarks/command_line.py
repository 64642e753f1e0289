"""What the command line must stay under: a small file in seconds, and a large one against Polars."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks import ROOT
from benchmarks.process import Crashed

TIME_POLARS = (
    "import sys, time, polars; start = time.perf_counter(); polars.read_csv(sys.argv[1]); "
    "print(time.perf_counter() - start)"
)


def _python(*arguments):
    done = subprocess.run(
        [sys.executable, *map(os.fspath, arguments)], capture_output=True, text=True, cwd=ROOT
    )
    if done.returncode:
        raise Crashed(done.stderr.strip())
    return done.stdout


def write_table(file, n, p, seed):
    """Columns with six decimals, and a target that depends on a fifth of them."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(p, n)).T
    y = X[:, ::5].sum(axis=1) + rng.normal(size=n)
    pl.DataFrame(X, orient="row").with_columns(y=y).write_csv(file, float_precision=6)
    return file


def fit_seconds(file):
    start = time.perf_counter()
    _python("-m", "shrinkpath", "fit", file, "--target", "y")
    return time.perf_counter() - start


def small_file(seed, scale):
    with tempfile.TemporaryDirectory() as folder:
        file = write_table(Path(folder, "small.csv"), 400, 20, seed)
        fit_seconds(file)  # compiles, if nothing has yet
        return statistics.median(fit_seconds(file) for _ in range(3))


def large_file(seed, scale):
    """The command's time, less its time on a small file, over the time that Polars takes to read."""
    start_up = small_file(seed, scale)
    with tempfile.TemporaryDirectory() as folder:
        file = write_table(Path(folder, "large.csv"), max(int(1_000_000 * scale), 1000), 50, seed)
        pairs = [(fit_seconds(file), float(_python("-c", TIME_POLARS, file))) for _ in range(3)]
    ours, reading = map(statistics.median, zip(*pairs, strict=True))
    return (ours - start_up) / reading


# name: (function of seed and scale, limit, unit)
LIMITS = {"command-small": (small_file, 3, "s"), "command-large": (large_file, 1.5, "x Polars")}
GROUPS = {"command-line": LIMITS}

"""What shrinkpath must stay under, with no peer. Each probe runs in a new process."""

import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
import timeit
from dataclasses import replace
from functools import partial
from pathlib import Path

from benchmarks import ROOT, Unavailable, command_line, interfaces, large_data
from benchmarks.process import Crashed
from benchmarks.workloads import ROWS, Row, simulated

TIME_IMPORT = (
    "import time; start = time.perf_counter(); import shrinkpath; print(time.perf_counter() - start)"
)
TENFOLD = {
    "cox": ("rows", *(simulated(n, 20, 1e-3, family="cox") for n in (50_000, 500_000))),
    "multinomial": (
        "classes",
        *(simulated(5000, 20, 1e-3, family="multinomial", outputs=count) for count in (10, 100)),
    ),
}


def _in_new_process(code, **variables):
    command = [sys.executable, "-c", code]
    done = subprocess.run(command, capture_output=True, text=True, cwd=ROOT, env=os.environ | variables)
    if done.returncode:
        raise Crashed(done.stderr.strip())
    return float(done.stdout)


def _probe(function, *arguments, **variables):
    code = f"from benchmarks.limits import *; print({function.__name__}(*{arguments}))"
    return _in_new_process(code, **variables)


def _resident_bytes(field):
    return 1024 * int(re.search(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[1])


def peak_beyond_x(name, task, seed, scale):
    """The rise in resident memory during the call, over the size of X."""
    from benchmarks.contestants.run_shrinkpath import prepare

    problem = ROWS[name].make(seed, scale)
    n, p = (size // 8 for size in problem.X.shape)
    corner = replace(problem, X=problem.X[:n, :p].copy(), y=problem.y[:n], folds=problem.folds[:n])
    prepare(corner, task)[0]()  # loads the code, which is not the job's memory
    solve, _ = prepare(problem, task)
    Path("/proc/self/clear_refs").write_text("5")  # resets the peak
    before = _resident_bytes("VmRSS")
    solve()
    return (_resident_bytes("VmHWM") - before) / problem.X.nbytes


def first_lasso_seconds(seed, scale):
    import shrinkpath as shrink

    problem = ROWS["small"].make(seed, scale)
    start = time.perf_counter()
    shrink.fit(problem.X, problem.y)
    return time.perf_counter() - start


def loo_over_path(name, seed, scale):
    """What approximate leave-one-out adds to the time of the path that it scores, in units of that time."""
    import shrinkpath as shrink

    problem = ROWS[name].make(seed, scale)
    calls = [
        partial(function, problem.X, problem.y, **problem.options())
        for function in (shrink.fit_path, partial(shrink.fit, lam="loo"))
    ]
    _warm_up, *runs = ([timeit.timeit(call, number=1) for call in calls] for _ in range(4))
    return statistics.median(both / path - 1 for path, both in runs)


def _time_ratio(small, large, repeats):
    _warm_up, *runs = ([timeit.timeit(call, number=1) for call in (small, large)] for _ in range(1 + repeats))
    return statistics.median(whole / part for part, whole in runs)


def growth(name, axis, seed, scale):
    """The time of a path, over that on a tenth of its rows (axis 0) or columns (axis 1)."""
    import shrinkpath as shrink

    problem = ROWS[name].make(seed, scale)
    n, p = problem.X.shape
    tenth = (
        (problem.X[: n // 10], problem.y[: n // 10]) if axis == 0 else (problem.X[:, : p // 10], problem.y)
    )
    calls = [
        partial(shrink.fit_path, X.copy(), y, family=problem.family)
        for X, y in (tenth, (problem.X, problem.y))
    ]
    return _time_ratio(*calls, repeats=5)


def fit_growth(name, seed, scale):
    """The time of a 10-fold fit on one core, over that on a tenth of the rows or classes."""
    import shrinkpath as shrink

    problems = (Row(workload).make(seed, scale) for workload in TENFOLD[name][1:])
    calls = [partial(shrink.fit, each.X, each.y, family=each.family, n_jobs=1) for each in problems]
    return _time_ratio(*calls, repeats=1)


def memory(name, task, seed, scale):
    if sys.platform != "linux":
        raise Unavailable("peak memory is read from Linux's /proc")
    if ROWS[name].make(seed, scale).X.nbytes < 100e6:
        raise Unavailable("the limit is for an X over 100 MB")
    return _probe(peak_beyond_x, name, task, seed, scale)


def import_time(seed, scale):
    return statistics.median(_in_new_process(TIME_IMPORT) for _ in range(5))


def first_lasso(seed, scale):
    with tempfile.TemporaryDirectory() as empty:
        return _probe(first_lasso_seconds, seed, scale, NUMBA_CACHE_DIR=empty)


# name: (function of seed and scale, limit, unit)
GROUPS = {
    "memory": {
        f"memory-{task}-{name}": (partial(memory, name, task), 0.75, "x X")
        for task in ["path", "cv"]
        for name in ["tall", "wide"]
    },
    "growth": {
        f"growth-{name}": (partial(_probe, growth, name, axis), 11, f"x for 10x {['rows', 'columns'][axis]}")
        for name, axis in [("tall", 0), ("logit-tall", 0), ("wide", 1), ("logit-wide", 1), ("sparse", 1)]
    }
    | {
        f"growth-{name}": (partial(_probe, fit_growth, name), 11, f"x for 10x {what}")
        for name, (what, *_) in TENFOLD.items()
    },
    "approximate-loo": {
        f"approximate-loo-{name}": (partial(_probe, loo_over_path, name), 3, "paths")
        for name in ["tall", "wide", "wide-enet", "logit-tall", "logit-wide"]
    },
    "start-up": {"import": (import_time, 0.5, "s"), "first-lasso": (first_lasso, 5, "s")},
    "interfaces": interfaces.LIMITS,
    **command_line.GROUPS,
    **large_data.GROUPS,
}
LIMITS = {name: limit for group in GROUPS.values() for name, limit in group.items()}

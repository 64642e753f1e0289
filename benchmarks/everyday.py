"""The everyday job: `shrink.fit` with 10 folds on a real table, against `cv.glmnet` and `LassoCV`.

All get the same matrix and folds, and run at their own defaults. glmnet gets the matrix both dense and
sparse, and `LassoCV` gets it standardized, since it would not do that itself.
"""

import math
import statistics

import numpy as np

from benchmarks import CACHE, Unavailable, tables
from benchmarks.peers import OURS, PEERS
from benchmarks.problem import Problem
from benchmarks.process import Crashed, Process
from benchmarks.race import LONGEST_RUN, TIMING_BUDGET, duration, log

GROUPS = {"everyday": tables.STANDARD, "everyday-further": tables.FURTHER, "everyday-unseen": tables.UNSEEN}
TABLES = {name: table for group in GROUPS.values() for name, table in group.items()}
FLOOR, GOAL = 3, 8  # for each table
MEAN_FLOOR, MEAN_GOAL = 15, 30
SPARSE_SHARE = 0.5  # of the values; a fuller matrix is not tried as a sparse one


def seconds(contestant, folder, limit, **options):
    """The median of the warm runs that fit in the budget; infinite if a run takes over `limit`."""
    request = folder, "everyday", options
    try:
        with Process(contestant) as process:
            [first] = process.run(*request, 1, limit)
            if first > TIMING_BUDGET and not contestant.compiles:
                return first
            [warm] = process.run(*request, 1, 2 * limit)
            runs = min(max(3, round(TIMING_BUDGET / warm)), 500)
            return statistics.median(process.run(*request, runs, runs * limit))
    except (TimeoutError, Crashed) as reason:
        if contestant is OURS:
            raise
        log(f"  {contestant.program} {options}: {reason}")
        return math.inf


def race(name, seed):
    """The cells of the table's line, and the ratio."""
    folder = CACHE / "tables" / f"{name}-{seed}"
    if not (folder / "problem.json").exists():
        TABLES[name].make(seed).save(folder)
    problem = Problem.load(folder)
    entries = [("glmnet", {"sparse": False})]
    if np.count_nonzero(problem.X) < SPARSE_SHARE * problem.X.size:
        entries.insert(0, ("glmnet", {"sparse": True}))
    if problem.family == "gaussian":
        entries.append(("scikit-learn", {}))
    best, winner = LONGEST_RUN, None
    for peer, options in entries:
        if (taken := seconds(PEERS[peer], folder, best + 1, **options)) < best:
            best, winner = taken, peer
    if winner is None:
        raise Unavailable("no peer gave an answer")
    ours = seconds(OURS, folder, LONGEST_RUN)
    shape = "{:,} x {:,}".format(*problem.X.shape)
    return [shape, problem.family, f"{winner} {duration(best)}", duration(ours)], best / ours

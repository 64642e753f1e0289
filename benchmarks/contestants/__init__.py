"""One program for each contestant, run in that contestant's own environment.

A program reads requests from standard input, one JSON object a line, with the problem's `folder`, the `task`,
its `options` and the number of `runs`. It writes the last answer to the folder `out`, as raw float64 arrays,
and replies with the seconds of each run. Loading, changes of layout and unpacking the answer are not timed.
"""

import functools
import json
import sys
import time
from pathlib import Path

import numpy as np

from benchmarks.problem import Problem


def serve(prepare):
    """`prepare(problem, task, **options)` returns the call to time, and a function that unpacks its result
    as lambdas (L,), intercepts (L, K) and coefficients (L, K, p)."""
    load = functools.lru_cache(maxsize=1)(Problem.load)
    replies, sys.stdout = sys.stdout, sys.stderr
    for line in sys.stdin:
        request = json.loads(line)
        solve, unpack = prepare(load(Path(request["folder"])), request["task"], **request["options"])
        print("ready", file=replies, flush=True)
        seconds = []
        for _ in range(request["runs"]):
            start = time.perf_counter()
            result = solve()
            seconds.append(time.perf_counter() - start)
        for name, array in zip(["lambdas", "intercepts", "coefs"], unpack(result), strict=True):
            np.ascontiguousarray(array, float).tofile(Path(request["out"], name))
        print(json.dumps(seconds), file=replies, flush=True)

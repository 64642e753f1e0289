"""Data larger than memory: Parquet files against reading them, and a cluster against dask-ml.

The files take 8 GB in `.peers/`, and are written once.
"""

import json
import subprocess
import sys
import time
from functools import cache, partial

import numpy as np

from benchmarks import CACHE, ROOT, Unavailable, peers
from benchmarks.process import Crashed

COLUMNS = 50
FILES = 20
ROWS_PER_FILE = 1_000_000
CLUSTER_ROWS = 200_000


def simulate(n, seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(COLUMNS, n)).T
    return X, X[:, ::5].sum(axis=1) + rng.normal(size=n)


def files(seed, scale):
    import polars as pl

    n = max(int(ROWS_PER_FILE * scale), 1000)
    folder = CACHE / f"parquet-{n}-{seed}"
    folder.mkdir(parents=True, exist_ok=True)
    names = [folder / f"part{i:02}.parquet" for i in range(FILES)]
    for i, name in enumerate(names):
        if not name.exists():
            X, y = simulate(n, [seed, i])
            pl.DataFrame(X, orient="row").with_columns(y=y).write_parquet(name.with_suffix(".draft"))
            name.with_suffix(".draft").rename(name)
    return list(map(str, names))


def _seconds(function, *arguments, **options):
    start = time.perf_counter()
    function(*arguments, **options)
    return time.perf_counter() - start


def _into_page_cache(names):
    """Whoever reads the files first would otherwise pay for the disk alone."""
    for name in names:
        with open(name, "rb") as file:
            while file.read(2**22):
                pass


def read(names):
    """Polars alone, the quicker of two ways: a file at a time, or in slices that reuse their memory."""
    import polars as pl

    def sliced(name):
        for start in range(0, ROWS_PER_FILE, 250_000):
            pl.scan_parquet(name).slice(start, 250_000).collect()

    _into_page_cache(names)
    quicker = min([pl.read_parquet, sliced], key=lambda way: min(_seconds(way, names[0]) for _ in range(2)))
    return {"seconds": sum(_seconds(quicker, name) for name in names)}


def cross_validate(names):
    import shrinkpath as shrink
    from benchmarks.limits import _resident_bytes

    _into_page_cache(names)
    shrink.fit(shrink.scan(names[0]), "y")  # loads the code
    seconds = _seconds(shrink.fit, shrink.scan(names), "y")
    return {"seconds": seconds, "peak": _resident_bytes("VmHWM")}


def race_on_cluster(n, seed):
    """Our path of 100 lambdas, and dask-ml's fastest solver at one from its middle, on the same workers."""
    import dask.array as da
    from dask_ml.linear_model import LinearRegression
    from distributed import Client, LocalCluster, wait

    import shrinkpath as shrink

    layout = {"n_workers": peers.CORES, "threads_per_worker": 1}
    with LocalCluster(host="127.0.0.1", dashboard_address=None, **layout) as cluster, Client(cluster):
        rng = da.random.default_rng(seed)
        X = rng.normal(size=(n, COLUMNS), chunks=(-(-n // 8), COLUMNS)).persist()
        y = (X[:, ::5].sum(axis=1) + rng.normal(size=n, chunks=X.chunks[:1])).persist()
        wait([X, y])
        lam = shrink.fit_path(X, y).lambdas[50]
        seconds = {"shrinkpath": min(_seconds(shrink.fit_path, X, y) for _ in range(2))}
        for solver in ["admm", "proximal_grad"]:  # those that take an l1 penalty
            # Its loss is the sum of squares. It runs at its own tolerance, whatever accuracy that gives.
            model = partial(LinearRegression, penalty="l1", C=1 / (2 * n * lam), solver=solver)
            model(max_iter=1).fit(X, y)
            seconds[solver] = _seconds(model().fit, X, y)
    return seconds


@cache
def _in_new_process(function, *arguments, python=sys.executable):
    code = (
        "import sys; sys.path.insert(0, 'src'); from benchmarks.large_data import *; "
        f"print(json.dumps({function.__name__}(*{arguments})))"
    )
    done = subprocess.run([python, "-c", code], capture_output=True, text=True, cwd=ROOT)
    if done.returncode:
        raise Crashed(done.stderr.strip())
    figures = json.loads(done.stdout.splitlines()[-1])
    print(f"{function.__name__}: {figures}", file=sys.stderr)
    return figures


def _ours(count, seed, scale):
    if sys.platform != "linux":
        raise Unavailable("peak memory is read from Linux's /proc")
    return _in_new_process(cross_validate, tuple(files(seed, scale)[:count]))


def peak_gigabytes(seed, scale):
    return _ours(FILES, seed, scale)["peak"] / 1e9


def over_reading(seed, scale):
    return _ours(FILES, seed, scale)["seconds"] / _in_new_process(read, tuple(files(seed, scale)))["seconds"]


def growth(figure, seed, scale):
    """With ten times the rows."""
    return _ours(FILES, seed, scale)[figure] / _ours(FILES // 10, seed, scale)[figure]


def over_dask_ml(seed, scale):
    python = peers.install("dask-ml") / "python"
    seconds = dict(
        _in_new_process(race_on_cluster, max(int(CLUSTER_ROWS * scale), 1000), seed, python=python)
    )
    return seconds.pop("shrinkpath") / min(seconds.values())


# name: (function of seed and scale, limit, unit)
LIMITS = {
    "stream-memory": (peak_gigabytes, 1, "GB"),
    "stream-time": (over_reading, 2, "x reading"),
    "stream-time-growth": (partial(growth, "seconds"), 11, "x for 10x rows"),
    "stream-memory-growth": (partial(growth, "peak"), 1.25, "x for 10x rows"),
    "dask-ml": (over_dask_ml, 1, "x dask-ml"),
}
GROUPS = {"large-data": LIMITS}

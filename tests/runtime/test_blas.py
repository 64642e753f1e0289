"""BLAS is held to one thread while ours run, and afterwards the caller's limits are as before."""

import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import SimpleNamespace

import dask.array
import pytest
import scipy.linalg  # noqa: F401  (so that no BLAS loads in the middle of a test)
import threadpoolctl
from samples import sample

import shrinkpath as shrink
from shrinkpath.runtime import blas, quotas, threads


def counts():
    libraries = threadpoolctl.ThreadpoolController().select(user_api="blas").info()
    return {info["num_threads"] for info in libraries if info.get("threading_layer") != "disabled"}


@pytest.fixture
def two_threads():
    """BLAS on two threads, as in a process that has never used threadpoolctl."""
    if not counts():
        pytest.skip("threadpoolctl cannot control this BLAS")
    controller = threadpoolctl.ThreadpoolController()
    limiter = controller.limit(limits=2, user_api="blas")
    with controller.limit(limits=None):  # which lets other threads set limits again
        pass
    yield
    limiter.restore_original_limits()
    with controller.limit(limits=None):
        pass


def overlap(look):
    """Two threads take a limit, and the first to come is the first to go. What each sees after each step."""
    limits = blas.limited(1), blas.limited(1)
    with ThreadPoolExecutor(1) as first, ThreadPoolExecutor(1) as second:
        for pool, limit in zip((first, second), limits, strict=True):
            pool.submit(limit.__enter__).result()
        first.submit(limits[0].__exit__, None, None, None).result()
        meanwhile = second.submit(look).result()
        second.submit(limits[1].__exit__, None, None, None).result()
        return meanwhile, first.submit(look).result(), second.submit(look).result()


def test_the_last_thread_restores_what_the_first_found(two_threads):
    assert overlap(counts) == ({1}, {2}, {2})


def test_a_library_with_a_count_for_each_thread(monkeypatch):
    class MKL(threading.local):
        internal_api, filepath, num_threads = "mkl", "libmkl_rt.so", 8

        def set_num_threads(self, count):
            self.num_threads = count

    library = MKL()
    controller = SimpleNamespace(lib_controllers=[library], limit=threadpoolctl.ThreadpoolController().limit)
    monkeypatch.setattr(blas, "_controller", lambda _: controller)
    assert overlap(lambda: library.num_threads) == (1, 8, 8)


def test_after_dask_the_limits_are_the_callers_to_set(two_threads):
    X, y = sample("gaussian", 4000, 5)
    for _ in range(3):
        shrink.fit(dask.array.from_array(X, (250, 5)), dask.array.from_array(y, 250), 0.1, penalty="ridge")
        assert counts() == {2}
    with threadpoolctl.threadpool_limits(1):
        assert counts() == {1}


def test_a_suspended_generator_holds_nothing_after_the_call(two_threads):
    def solutions():
        with threads.serial_blas():
            yield

    with threads.jobs(-1):
        next(suspended := solutions())
        assert counts() == {1}
    assert counts() == {2}
    suspended.close()
    assert counts() == {2}


def test_another_packages_serial_blas_takes_no_threads_away(two_threads):
    import scs  # noqa: F401  (cvxpy's solver, whose wheel has an OpenBLAS built without threads)

    assert threads.workers() == min(2, quotas.cores())


def test_a_library_that_loads_later_is_held_too():
    script = """
import numpy as np, shrinkpath as shrink, threadpoolctl
from shrinkpath.runtime.threads import serial_blas
counts = lambda: {info["num_threads"] for info in threadpoolctl.threadpool_info()}
before = counts()
shrink.fit_path(np.eye(5), np.arange(5), penalty="ridge", n_jobs=1)
import scipy.linalg
with serial_blas():
    assert counts() <= {1}, counts()
assert counts() == before, counts()
"""
    variables = os.environ | {
        "PYTHONPATH": str(Path(shrink.__file__).parents[1]),
        "OPENBLAS_NUM_THREADS": "2",
    }
    done = subprocess.run([sys.executable, "-c", script], env=variables, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")

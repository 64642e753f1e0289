"""Memory, pickles, imports, interrupts, threads and processes."""

import multiprocessing
import os
import pickle
import platform
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import psutil
import pytest
import threadpoolctl
from numpy.testing import assert_allclose
from samples import FAMILIES, sample, weights_for
from scipy import sparse

import shrinkpath as shrink

ENVIRONMENT = os.environ | {"PYTHONPATH": str(Path(shrink.__file__).parents[1])}


def test_importing_and_ridge_load_nothing_heavy():
    script = """
import sys, numpy as np, shrinkpath as shrink
heavy = {"numba", "sklearn", "matplotlib", "polars", "pandas"}
assert not (heavy | {"scipy"}) & sys.modules.keys()
for shape in (50, 5), (20, 60):
    X = np.random.default_rng(0).normal(size=shape)
    fit = shrink.fit(X, X[:, 0] + X[:, 1] ** 2, penalty="ridge")
    fit.predict(X), fit.path.at(0.123), fit.path.at(0)
assert not heavy & sys.modules.keys(), heavy & sys.modules.keys()
"""
    result = subprocess.run([sys.executable, "-c", script], env=ENVIRONMENT, capture_output=True, text=True)
    assert (result.returncode, result.stdout, result.stderr) == (0, "", "")


def test_progress_goes_to_standard_error_and_only_on_request(capsys):
    X, y = sample()
    shrink.fit(X, y)
    assert capsys.readouterr() == ("", "")
    shrink.fit(X, y, progress=True)
    shown = capsys.readouterr()
    assert not shown.out
    assert shown.err


@pytest.mark.parametrize(
    ("shape", "options"),
    [((3, 5_000_000), {}), ((6000, 6000), {"penalty": "ridge"}), ((3000, 9000), {"penalty": "ridge"})],
)
def test_a_job_that_cannot_fit_in_memory_is_refused(monkeypatch, shape, options):
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(available=10**8))
    X = np.broadcast_to(np.arange(shape[0], dtype=float)[:, None], shape)
    with pytest.raises(ValueError, match=r"would need [\d.]+ GB of memory, and 0.1 GB is free"):
        shrink.fit_path(X, X[:, 0] % 2, **options)


@pytest.mark.parametrize("family", FAMILIES, ids=str)
def test_a_pickle_predicts_alike_and_holds_no_rows(family):
    X, y = sample(family, 3000, 4)
    weights = weights_for(3000)
    fit = shrink.fit(X, y, family=family, sample_weight=weights, n_lambdas=5, cv=3)
    stored = pickle.dumps(fit)
    assert len(stored) < 16_000  # less than a column
    assert not any(value.tobytes() in stored for value in [*X[X != 0][:50], *weights[:50]])
    loaded = pickle.loads(stored)
    assert np.array_equal(loaded.predict(X), fit.predict(X))
    assert loaded.selection.lam_1se == fit.selection.lam_1se
    with pytest.raises(ValueError, match="Refit"):
        loaded.path.at(0.123)
    assert fit.path.at(0.123).lam == 0.123


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
@pytest.mark.parametrize("call", ["fit_path", "cross_validate"])
def test_ctrl_c_stops_a_long_fit(call):
    script = f"""
import numpy as np, shrinkpath as shrink, signal
signal.signal(signal.SIGINT, signal.default_int_handler)
rng = np.random.default_rng(0)
X, y = rng.normal(size=(1500, 1500)), rng.integers(2, size=1500)
shrink.fit_path(X[:40, :200], y[:40], family="binomial")
print(flush=True)
shrink.{call}(X, y, family="binomial", lambdas=np.geomspace(1e-2, 1e-7, 20_000))
"""
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", script], env=ENVIRONMENT, **pipes) as child:
        try:
            child.stdout.readline()
            time.sleep(0.7)
            child.send_signal(signal.SIGINT)
            assert "KeyboardInterrupt" in child.communicate(timeout=10)[1]
        finally:
            child.kill()


@pytest.mark.parametrize(
    ("family", "shape", "store"),
    [
        ("gaussian", (20_000, 40), np.asarray),
        ("gaussian", (100, 3000), np.asarray),
        ("gaussian", (300, 400), sparse.csr_array),
        ("binomial", (9000, 60), np.asarray),
    ],
)
def test_results_do_not_depend_on_n_jobs(family, shape, store):
    X, y = sample(family, *shape)
    options = {"family": family, "n_lambdas": 10, "cv": 4, "tol": 1e-10}
    one, three = (shrink.cross_validate(store(X), y, n_jobs=n_jobs, **options) for n_jobs in (1, 3))
    assert_allclose(three.mean, one.mean, rtol=1e-5)
    assert_allclose(three.path.coefs, one.path.coefs, atol=1e-5)


def threaded_job():
    """A fit that is large enough to use the library's own threads."""
    return partial(shrink.fit, *sample("binomial", 3000, 20), family="binomial", n_lambdas=10, cv=4, n_jobs=2)


def test_fits_in_threads_agree_and_leave_blas_as_it_was():
    job = threaded_job()
    expected, before = job(), threadpoolctl.threadpool_info()
    with ThreadPoolExecutor(4) as pool:
        for future in [pool.submit(job) for _ in range(8)]:
            assert_allclose(future.result().coef, expected.coef, atol=1e-9)
        lambdas = np.geomspace(0.1, 0.001, 12)
        for lam, fit in zip(lambdas, pool.map(expected.path.at, lambdas), strict=True):
            assert_allclose(fit.coef, expected.path.at(lam).coef, atol=1e-9)
    assert threadpoolctl.threadpool_info() == before


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
@pytest.mark.parametrize("method", sorted({"fork", "spawn"} & {*multiprocessing.get_all_start_methods()}))
def test_fits_in_other_processes_agree(method):
    job = threaded_job()
    expected = job()  # first, so that a fork inherits whatever threads this leaves behind
    with multiprocessing.get_context(method).Pool(1) as pool:
        assert_allclose(pool.apply_async(job).get(timeout=120).coef, expected.coef, atol=1e-9)


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="concerns glibc's allocator")
def test_freed_temporaries_are_reused_without_page_faults():
    script = """
import resource, numpy as np, shrinkpath
def step():
    before = resource.getrusage(resource.RUSAGE_SELF).ru_minflt
    [np.ones(2**17) for _ in range(10)]
    return resource.getrusage(resource.RUSAGE_SELF).ru_minflt - before
print([step() for _ in range(4)][-1])
"""
    faults = subprocess.check_output([sys.executable, "-c", script], env=ENVIRONMENT)
    assert int(faults) < 256  # fresh memory would take a fault for each of 2,560 pages

"""Memory and cores under a container's quotas, from mock cgroup files."""

import os
from types import SimpleNamespace

import numpy as np
import psutil
import pytest
import threadpoolctl

import shrinkpath as shrink
from shrinkpath.runtime import quotas, threads

HOST_MEMORY, HOST_CORES = 10**12, 64
NO_LIMIT = 9223372036854771712  # as version 1 writes it


@pytest.fixture
def container(tmp_path, monkeypatch):
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(available=HOST_MEMORY))
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(HOST_CORES), raising=False)
    monkeypatch.setattr(quotas, "_MEMBERSHIP", tmp_path / "membership")
    monkeypatch.setattr(quotas, "_MOUNT", tmp_path)

    def describe(files):
        for name, content in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(f"{content}\n")
        quotas._cpu_quotas.cache_clear()

    yield describe
    quotas._cpu_quotas.cache_clear()


LAYOUTS = {
    "no cgroups": ({}, HOST_MEMORY, HOST_CORES),
    "version 2, no limits": (
        {"membership": "0::/", "memory.max": "max", "memory.current": 5, "cpu.max": "max 100000"},
        HOST_MEMORY,
        HOST_CORES,
    ),
    "version 2, full of cached files": (
        {
            "membership": "0::/",
            "memory.max": 1000,
            "memory.current": 990,
            "memory.stat": "anon 290\nactive_file 200\ninactive_file 500",
            "cpu.max": "150000 100000",
        },
        710,
        2,
    ),
    "version 2, limits above the group": (
        {
            "membership": "0::/job/step",
            "job/step/memory.max": 5000,
            "job/step/memory.current": 100,
            "job/step/cpu.max": "max 100000",
            "job/memory.max": 1000,
            "job/memory.current": 400,
            "job/cpu.max": "20000 100000",
        },
        600,
        1,
    ),
    "version 1, seen from inside": (
        {
            "membership": "4:memory:/docker/abc\n2:cpu,cpuacct:/docker/abc\n1:name=systemd:/\n0::/",
            "memory/memory.limit_in_bytes": 1000,
            "memory/memory.usage_in_bytes": 900,
            "memory/memory.stat": "inactive_file 1\ntotal_inactive_file 300",
            "cpu/cpu.cfs_quota_us": 300000,
            "cpu/cpu.cfs_period_us": 100000,
        },
        400,
        3,
    ),
    "version 1, no limits": (
        {
            "membership": "4:memory:/a\n2:cpu:/a",
            "memory/a/memory.limit_in_bytes": NO_LIMIT,
            "memory/a/memory.usage_in_bytes": 900,
            "cpu/a/cpu.cfs_quota_us": -1,
            "cpu/a/cpu.cfs_period_us": 100000,
        },
        HOST_MEMORY,
        HOST_CORES,
    ),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_quotas_are_read(container, layout):
    files, memory, cores = LAYOUTS[layout]
    container(files)
    assert (quotas.free_memory(), quotas.cores()) == (memory, cores)


def test_the_memory_guard_follows_the_quota(container):
    container({"membership": "0::/", "memory.max": 2 * 10**8, "memory.current": 10**8})
    X = np.broadcast_to(np.arange(6000.0)[:, None], (6000, 6000))
    with pytest.raises(ValueError, match=r"0\.1 GB is free"):
        shrink.fit_path(X, X[:, 0] % 2, penalty="ridge")


def test_threads_follow_the_quota_and_the_affinity(container, monkeypatch):
    container({"membership": "0::/", "cpu.max": "300000 100000"})
    blas = threadpoolctl.ThreadpoolController().select(user_api="blas")
    with blas.limit(limits=4), threads.jobs(-1):
        assert threads.workers() == 3
        assert max((library["num_threads"] for library in blas.info()), default=3) == 3
        monkeypatch.setattr(os, "sched_getaffinity", lambda _: {0, 5})
        assert threads.workers() == 2

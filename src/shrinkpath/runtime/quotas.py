"""The memory and the cores that this process may use, which in a container are fewer than the host's.

Linux sets such quotas on control groups (cgroups), whose files come in two versions.
"""

import math
import os
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path

_MEMBERSHIP = Path("/proc/self/cgroup")
_MOUNT = Path("/sys/fs/cgroup")

# For each version: the file of the limit, that of the usage, and the prefix of the keys in memory.stat.
_MEMORY_FILES = (
    ("memory.max", "memory.current", ""),
    ("memory.limit_in_bytes", "memory.usage_in_bytes", "total_"),
)
# For each version: the files that together hold the CPU time allowed per period, and the period.
_CPU_FILES = ("cpu.max",), ("cpu.cfs_quota_us", "cpu.cfs_period_us")


def free_memory() -> int:
    """The bytes that can still be allocated."""
    import psutil

    free: int = psutil.virtual_memory().available
    for group in _groups("memory"):
        for limit, usage, prefix in _MEMORY_FILES:
            with suppress(OSError, ValueError):  # the other version, or "max" for no limit
                room = int((group / limit).read_text()) - int((group / usage).read_text())
                free = min(free, max(0, room + _cached_files(group, prefix)))
    return free


def cores() -> int:
    """How many threads can run at once."""
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min([allowed, *_cpu_quotas()])


@cache
def _cpu_quotas() -> list[int]:
    quotas = []
    for group in _groups("cpu"):
        for files in _CPU_FILES:
            with suppress(OSError, ValueError):
                time, period = (int(word) for file in files for word in (group / file).read_text().split())
                if time > 0:  # version 1 writes -1 for no limit
                    quotas.append(math.ceil(time / period))
    return quotas


def _cached_files(group: Path, prefix: str) -> int:
    """Bytes that count as used, but that the system gives up on demand."""
    with suppress(OSError):
        sizes = dict(line.split() for line in (group / "memory.stat").read_text().splitlines())
        return sum(int(sizes.get(prefix + key, 0)) for key in ("active_file", "inactive_file"))
    return 0


def _groups(controller: str) -> Iterator[Path]:
    """The folders of this process's group and of those above it, since the quota of each applies.

    A container may see its own group as the top folder, and then the others do not exist.
    """
    with suppress(OSError):  # not Linux
        for line in _MEMBERSHIP.read_text().splitlines():
            _, controllers, name = line.split(":", 2)
            if not controllers or controller in controllers.split(","):  # version 2 names none
                top, group = _MOUNT / controller if controllers else _MOUNT, Path(name.lstrip("/"))
                yield from (top / folder for folder in (group, *group.parents))

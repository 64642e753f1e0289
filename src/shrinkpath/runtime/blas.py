"""Limits on BLAS's threads, which may overlap and end in any order, and leave the caller's as they were."""

import os
import sys
import threading
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from typing import Any

_NO_THREADS = ("disabled", "sequential")  # as OpenBLAS and MKL put it

_lock = threading.RLock()  # the garbage collector may end a generator's limit while this is held
_limits: Counter[tuple[int, int]] = Counter()  # in force, by the thread that asked and the most it allows
_callers_counts: dict[str, int] = {}  # while any is in force: each library's count before, by its file


@contextmanager
def limited(most: int) -> Iterator[None]:
    limit = threading.get_ident(), most
    try:
        with _lock:
            _limits[limit] += 1
            _apply_limits()
        yield
    finally:
        with _lock:
            _limits[limit] -= 1
            if _limits[limit] <= 0:
                del _limits[limit]
                _apply_limits()


def callers_counts() -> list[int]:
    """The threads that each BLAS library has when no limit of ours is in force."""
    with _lock:
        libraries = _controller(len(sys.modules)).lib_controllers
        return [_callers_counts.get(library.filepath) or library.num_threads for library in libraries]


@lru_cache(maxsize=1)
def _controller(n_modules: int) -> Any:
    """Looks for libraries again after any import: SciPy, for one, brings a BLAS of its own."""
    from threadpoolctl import ThreadpoolController

    blas = ThreadpoolController().select(user_api="blas")
    # A build without threads, such as some solvers bring along, says nothing of what the caller allows.
    threaded = [info["filepath"] for info in blas.info() if info.get("threading_layer") not in _NO_THREADS]
    return blas.select(filepath=threaded)


def _apply_limits() -> None:
    controller, this_thread, has_changed = _controller(len(sys.modules)), threading.get_ident(), False
    for library in controller.lib_controllers:
        limits = [most for thread, most in list(_limits) if thread == this_thread or _is_shared(library)]
        count = library.num_threads
        wanted = min([_callers_counts.setdefault(library.filepath, count), *limits])
        if wanted != count:
            library.set_num_threads(wanted)
            has_changed = True
    if not _limits:
        _callers_counts.clear()
    if has_changed:
        # Once a thread has set OpenBLAS's count, threadpoolctl 3.8 ignores all other threads until that one
        # leaves a `limit` block. This one changes nothing, and lets any thread restore the count.
        with controller.limit(limits=None):
            pass


def _is_shared(library: Any) -> bool:
    """Whether one count serves the whole process. MKL and OpenMP keep one for each thread."""
    return bool(library.internal_api != "mkl" and getattr(library, "threading_layer", None) != "openmp")


def _after_fork() -> None:
    global _lock
    _lock = threading.RLock()
    if _limits:
        _limits.clear()
        _apply_limits()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)

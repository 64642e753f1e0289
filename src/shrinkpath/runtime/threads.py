"""Python threads over serial BLAS calls and kernels, which all release the GIL.

Splitting rows or folds over threads scales better than threaded BLAS on the thin products used
here, so BLAS is held to one thread once ours have run: its idle threads would spin on the same cores.
"""

import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import Any, TypeVar

T = TypeVar("T")
R = TypeVar("R")

_CORES = os.cpu_count() or 1


class _ThreadState(threading.local):
    n_jobs = -1
    hold: ExitStack | None = None  # keeps BLAS serial until the enclosing `jobs` ends
    cancelled: threading.Event | None = None


class _Cancelled(BaseException):
    """Unwinds a worker whose result is no longer wanted."""


class _Process:
    """What the threads of one process share. A forked child starts afresh."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.pool = ThreadPoolExecutor(_CORES, "shrinkpath")
        self.holders = 0
        self.blas_threads: list[int] = []


_state = _ThreadState()
_process = _Process()


@cache
def _blas() -> list[Any]:
    from threadpoolctl import ThreadpoolController

    return list(ThreadpoolController().select(user_api="blas").lib_controllers)


def _set_blas_threads(counts: Sequence[int]) -> None:
    for library, count in zip(_blas(), counts, strict=True):
        library.set_num_threads(count)


def _after_fork() -> None:
    global _process
    if _process.holders:
        _set_blas_threads(_process.blas_threads)
    _process = _Process()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)


@contextmanager
def serial_blas() -> Iterator[None]:
    """Hold BLAS to one thread. The setting is process-wide, so the last holder restores it."""
    with _process.lock:
        if not _process.holders:
            _process.blas_threads = [library.get_num_threads() for library in _blas()]
            _set_blas_threads([1] * len(_blas()))
        _process.holders += 1
    try:
        yield
    finally:
        with _process.lock:
            _process.holders -= 1
            if not _process.holders:
                _set_blas_threads(_process.blas_threads)


@contextmanager
def jobs(n_jobs: int) -> Iterator[None]:
    """Let the enclosed work use `n_jobs` threads; -1 is all, -2 all but one."""
    outer = _state.n_jobs, _state.hold
    _state.n_jobs, _state.hold = n_jobs if outer[0] == -1 else outer[0], ExitStack()
    try:
        if n_jobs == 1:
            _state.hold.enter_context(serial_blas())
        yield
    finally:
        _state.hold.close()
        _state.n_jobs, _state.hold = outer


def release_blas() -> None:
    """Give BLAS its threads back, ahead of a decomposition that is long enough to need them."""
    if _state.hold is not None and _state.n_jobs != 1:
        _state.hold.close()


def workers() -> int:
    """How many threads may run here. "All" follows BLAS's limit, which joblib lowers in its workers."""
    if _state.n_jobs > 0:
        return _state.n_jobs
    with _process.lock:
        counts = _process.blas_threads if _process.holders else [lib.get_num_threads() for lib in _blas()]
    return max(1, min(counts, default=_CORES) + 1 + _state.n_jobs)


def checkpoint() -> None:
    """Called between short steps of long work, so that Ctrl-C or a failure stops every thread."""
    if _state.cancelled is not None and _state.cancelled.is_set():
        raise _Cancelled


def thread_map(function: Callable[[T], R], items: Sequence[T], most: int | None = None) -> list[R]:
    """`function` of each item, in order, on at most `most` threads. Nested calls run serially."""
    count = 1 if len(items) < 2 else min(workers(), len(items), most or len(items))
    results: list[Any] = [None] * len(items)
    queue = iter(list(enumerate(items)))

    def drain() -> None:
        for position, item in queue:
            checkpoint()
            results[position] = function(item)

    if count == 1:
        drain()
        return results

    cancelled = threading.Event()

    def work() -> None:
        outer = _state.n_jobs, _state.cancelled
        _state.n_jobs, _state.cancelled = 1, cancelled
        try:
            drain()
        except _Cancelled:
            pass
        except BaseException:
            cancelled.set()
            raise
        finally:
            _state.n_jobs, _state.cancelled = outer

    with ExitStack() as own_hold:
        (_state.hold or own_hold).enter_context(serial_blas())
        helpers = [_process.pool.submit(work) for _ in range(count - 1)]
        try:
            work()
            for helper in helpers:
                if not helper.cancel():
                    helper.result()
        except BaseException:
            cancelled.set()
            wait([helper for helper in helpers if not helper.cancel()])
            raise
    return results


def thread_reduce(function: Callable[[T], R], merge: Callable[[R, R], R], items: Sequence[T]) -> R:
    """Merge `function` of each item, holding one partial result per thread."""
    if len(items) == 1:
        return function(items[0])

    def fold(share: slice) -> R:
        total = function(items[share.start])
        for item in items[share][1:]:
            checkpoint()
            total = merge(total, function(item))
        return total

    total, *others = thread_map(fold, split(len(items), workers()))
    for other in others:
        total = merge(total, other)
    return total


def split(length: int, parts: int) -> list[slice]:
    """`range(length)` as at most `parts` nearly equal slices."""
    parts = max(1, min(parts, length))
    return [slice(length * part // parts, length * (part + 1) // parts) for part in range(parts)]


def chunks(length: int, most: int) -> list[slice]:
    """`range(length)` as slices of at most `most`, in a number that two or four threads share evenly."""
    parts = -(-length // max(most, 1))
    return split(length, parts if parts < 3 else -(-parts // 4) * 4)

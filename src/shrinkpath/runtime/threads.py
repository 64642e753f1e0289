"""Python threads over serial BLAS calls and kernels, which all release the GIL.

Splitting rows or folds over threads scales better than threaded BLAS on the thin products used
here, so BLAS is held to one thread once ours have run: its idle threads would spin on the same cores.
"""

import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import ExitStack, contextmanager
from typing import Any, TypeVar

from shrinkpath.runtime import blas
from shrinkpath.runtime.quotas import cores

T = TypeVar("T")
R = TypeVar("R")


class _ThreadState(threading.local):
    n_jobs = -1
    scope: ExitStack | None = None  # ends with the enclosing `jobs`
    hold: ExitStack | None = None  # keeps BLAS serial until then, or until `release_blas`
    cancelled: threading.Event | None = None


class _Cancelled(BaseException):
    """Unwinds a worker whose result is no longer wanted."""


def _start_pool() -> None:
    global _pool
    _pool = ThreadPoolExecutor(os.cpu_count(), "shrinkpath")  # which starts threads only as they are needed


_state = _ThreadState()
_pool: ThreadPoolExecutor
_start_pool()
if hasattr(os, "register_at_fork"):  # a forked child has none of its parent's threads
    os.register_at_fork(after_in_child=_start_pool)


@contextmanager
def serial_blas() -> Iterator[None]:
    """Hold BLAS to one thread, at most until the enclosing `jobs` ends.

    A generator that an error leaves suspended in this block lives as long as the error's traceback.
    """
    with ExitStack() as block:
        block.enter_context(blas.limited(1))
        if _state.scope is not None:
            _state.scope.callback(block.close)
        yield


@contextmanager
def jobs(n_jobs: int) -> Iterator[None]:
    """Let the enclosed work use `n_jobs` threads; -1 is all, -2 all but one."""
    outer = _state.n_jobs, _state.scope, _state.hold
    try:
        with blas.limited(1 if n_jobs == 1 else cores()), ExitStack() as scope, ExitStack() as hold:
            _state.n_jobs, _state.scope, _state.hold = n_jobs if outer[0] == -1 else outer[0], scope, hold
            yield
    finally:
        _state.n_jobs, _state.scope, _state.hold = outer


def release_blas() -> None:
    """Give BLAS its threads back, ahead of a decomposition that is long enough to need them."""
    if _state.hold is not None and _state.n_jobs != 1:
        _state.hold.close()


def workers() -> int:
    """How many threads may run here. "All" follows BLAS's limit, which joblib lowers in its workers."""
    if _state.n_jobs > 0:
        return _state.n_jobs
    return max(1, min([cores(), *blas.callers_counts()]) + 1 + _state.n_jobs)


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

    def help_out() -> None:
        with blas.limited(1):  # some libraries keep a count for each thread
            work()

    with ExitStack() as own_hold:
        (_state.hold or own_hold).enter_context(blas.limited(1))
        helpers = [_pool.submit(help_out) for _ in range(count - 1)]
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

"""One pass over a source, as checked `Rows` a chunk at a time."""

from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from queue import Empty, SimpleQueue
from typing import Any, NamedTuple, TypeVar

import numpy as np

from shrinkpath.arrays import Array
from shrinkpath.data.dataset import Rows
from shrinkpath.data.pieces import CHANGED, Piece, Pieces
from shrinkpath.errors import InputError, renumbering
from shrinkpath.runtime.threads import checkpoint, jobs

R = TypeVar("R")

_PATIENCE = 1.0  # seconds that a pass waits for the other threads to join it


def visit_batches(piece: Piece, columns: Sequence[str], visit: Callable[[Any], None]) -> None:
    start = piece.first_row
    for batch in piece.batches(columns):
        checkpoint()
        if n := next(iter(batch.values())).shape[0] if isinstance(batch, dict) else len(batch):
            with renumbering(start.__add__, piece.name):
                visit(batch)
        start += n
        del batch  # before the next is read


class Chunk(NamedTuple):
    """The rows of a batch that have a target and a weight."""

    rows: Rows  # `numbers` are their places in the batch
    strata: Array  # each row's class, or 0
    groups: Array | None


# Each row's set, from its chunk and the number of earlier rows in each stratum.
Labeller = Callable[[Chunk, Array], Array]


class Request(NamedTuple):
    """Merge `function(rows, their sets)` over the chunks. It gives None if none of the rows concern it."""

    function: Callable[[Rows, Array], Any]
    merge: Callable[[Any, Any], Any]
    show: bool | None = False  # as for `Progress`


@dataclass(eq=False)
class Passes:
    source: Pieces
    columns: Sequence[str]
    read: Callable[[Any], Chunk | None]
    counts: Array  # (pieces, strata): the rows that the survey found
    label: Labeller | None = None
    _inbox: "SimpleQueue[tuple[Request, Future[Any]] | None] | None" = None

    def ask(self, request: Request) -> Any:
        if self._inbox is None:
            return self._run([request])[0]
        answer: Future[Any] = Future()
        self._inbox.put((request, answer))
        return answer.result()

    def together(self, function: Callable[[int], R], count: int) -> list[R]:
        """`function` of each number below `count`. They keep in step, so that each pass serves them all."""
        inbox: SimpleQueue[tuple[Request, Future[Any]] | None] = SimpleQueue()

        def run(item: int) -> R:
            try:
                with jobs(1):
                    return function(item)
            finally:
                inbox.put(None)

        self._inbox, waiting, live = inbox, [], count
        with ThreadPoolExecutor(count) as pool:
            results = [pool.submit(run, item) for item in range(count)]
            try:
                while live:
                    try:
                        if asked := inbox.get(timeout=_PATIENCE):
                            waiting.append(asked)
                        live -= asked is None
                        if len(waiting) < live:
                            continue
                    except Empty:  # the others may be held up by a lock that one of those waiting has
                        pass
                    for value in self._run([request for request, _ in waiting]) if waiting else ():
                        waiting.pop(0)[1].set_result(value)
            finally:  # after an error or Ctrl-C, end the threads that are waiting or soon will be
                while waiting or not all(result.done() for result in results):
                    if asked := waiting.pop() if waiting else _next_or_none(inbox):
                        asked[1].cancel()
                self._inbox = None
        return [result.result() for result in results]

    def _run(self, requests: list[Request]) -> list[Any]:
        read, label, columns, counts = self.read, self.label, self.columns, self.counts
        starts = counts.cumsum(axis=0) - counts

        def merge(first: list[Any], second: list[Any]) -> list[Any]:
            return [
                b if a is None else a if b is None else request.merge(a, b)
                for request, a, b in zip(requests, first, second, strict=True)
            ]

        def over_piece(piece: Piece, position: int) -> list[Any]:
            totals, seen = [None] * len(requests), np.zeros(counts.shape[1], np.int64)

            def visit(batch: Any) -> None:
                if (chunk := read(batch)) is None:
                    return
                before, rows = starts[position] + seen, chunk.rows
                seen[:] += np.bincount(chunk.strata, minlength=len(seen))
                _require_unchanged((seen <= counts[position]).all())
                sets = np.zeros(len(rows), np.intp) if label is None else label(chunk, before)
                with renumbering(int if rows.numbers is None else rows.numbers.__getitem__):
                    totals[:] = merge(totals, [request.function(rows, sets) for request in requests])

            visit_batches(piece, columns, visit)
            with renumbering(int, piece.name):
                _require_unchanged((seen == counts[position]).all())
            return totals

        return self.source.reduce(over_piece, merge, columns, requests[0].show)


def _next_or_none(inbox: SimpleQueue[Any]) -> Any:
    with suppress(Empty):
        return inbox.get(timeout=0.05)


def _require_unchanged(is_so: Any) -> None:
    if not is_so:
        raise InputError(CHANGED)

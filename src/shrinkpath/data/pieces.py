"""A source is pieces of data in order, and a way to merge a function of each."""

import functools
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from typing import Any, Protocol, TypeVar

from shrinkpath.runtime.progress import Progress
from shrinkpath.runtime.threads import jobs, thread_reduce

R = TypeVar("R")

BATCH_CELLS = 2**22  # 32 MB of numbers, which each thread can afford
CHANGED = (
    "The rows have changed since they were counted. The data is read more than once, "
    "so it must stay as it is; persist() a Dask collection that is random."
)
_FAN_IN = 8  # results that one task merges, and so holds at once


class Piece(Protocol):
    """A run of rows that one thread or worker reads."""

    @property
    def name(self) -> str:
        """For messages: the file or the partition."""

    @property
    def first_row(self) -> int:
        """Where it starts in that."""

    def batches(self, columns: Sequence[str]) -> Iterator[Any]:
        """Frames, or arrays by name, with at least these columns."""


class Pieces(ABC):
    @abstractmethod
    def reduce(
        self,
        function: Callable[[Piece, int], R],
        merge: Callable[[R, R], R],
        columns: Sequence[str],
        show: bool | None = False,
    ) -> R:
        """Merge `function(piece, its position)`, in order. `columns` are the only ones it will read.

        `show` is as for `Progress`. A cluster has its dashboard instead.
        """

    @abstractmethod
    def first(self) -> "Pieces":
        """The first piece alone."""


class FilePieces(Pieces):
    """Read by this machine's threads, or by the workers of a Dask client."""

    def __init__(self, pieces: Sequence[Piece], client: Any = None) -> None:
        self._pieces, self._client = pieces, client

    def first(self) -> Pieces:
        return FilePieces(self._pieces[:1], self._client)

    def reduce(
        self,
        function: Callable[[Piece, int], R],
        merge: Callable[[R, R], R],
        columns: Sequence[str],
        show: bool | None = False,
    ) -> R:
        pieces = self._pieces
        if self._client is not None:
            return reduce_in_tree(function, merge, [_shipped(piece) for piece in pieces], self._client)
        with Progress("Reading", len(pieces), show) as progress:

            def visit(position: int) -> R:
                result = function(pieces[position], position)
                progress.advance()
                return result

            return thread_reduce(visit, merge, range(len(pieces)))


def merge_by_key(merge: Callable[[R, R], R], first: dict[Any, R], second: dict[Any, R]) -> dict[Any, R]:
    return first | second | {key: merge(first[key], second[key]) for key in first.keys() & second.keys()}


def reduce_in_tree(
    function: Callable[[Any, int], R], merge: Callable[[R, R], R], pieces: Sequence[Any], client: Any = None
) -> R:
    """Run on delayed pieces where they lie. Without a client, Dask uses the active one, or its threads."""
    from dask.delayed import delayed

    work = _shipped((function, merge))
    level = [delayed(_visit, pure=False)(work, piece, i) for i, piece in enumerate(pieces)]
    while len(level) > 1:
        starts = range(0, len(level), _FAN_IN)
        level = [delayed(_merge, pure=False)(work, *level[start : start + _FAN_IN]) for start in starts]
    result: R = level[0].compute(scheduler=client)
    return result


def _shipped(value: Any) -> Any:
    """One task that gives the value, so that it is sent once and Dask does not look inside it."""
    from dask.delayed import delayed

    def given() -> Any:
        return value

    return delayed(given, pure=False)()


def _visit(work: Any, piece: Piece, position: int) -> Any:
    with jobs(1):  # Dask has given each core a task
        return work[0](piece, position)


def _merge(work: Any, *results: Any) -> Any:
    return functools.reduce(work[1], results)

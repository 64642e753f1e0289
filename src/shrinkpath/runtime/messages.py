"""Saying where in the user's data an error lies."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from shrinkpath.errors import InputError

_ROW_IN_MESSAGE = re.compile(r"(?<= at row )\d+")


@contextmanager
def renumbering(numbers: Callable[[int], int], place: str | None = None) -> Iterator[None]:
    """Have an error about some of the user's rows name the row as the user counts it, and its file."""
    try:
        yield
    except InputError as error:
        error.row = None if error.row is None else numbers(error.row)
        error.place = error.place if place is None else f"In {place}: {error.place}"
        raise
    except ValueError as error:
        message = _ROW_IN_MESSAGE.sub(lambda row: str(numbers(int(row[0]))), str(error), 1)
        error.args = (message if place is None else f"In {place}: {message}",)
        raise

"""The errors that shrinkpath raises besides a plain ValueError."""

import difflib
from collections.abc import Iterable


class ConvergenceError(RuntimeError):
    """A fit did not reach `tol`. On a well-posed problem this is a bug."""


class SeparationError(ValueError):
    """The best fit lies at infinity, along coefficients that no penalty holds back."""


class UnknownOptionError(ValueError, TypeError):
    """A keyword that is no option. Also a TypeError, as Python's own error for that is."""


class TooLargeError(ValueError, MemoryError):
    """A job that would not fit in this machine's memory."""


def suggest(word: object, choices: Iterable[str]) -> str:
    """The end of a message about an unknown name: the nearest choice, or else all of them."""
    choices = list(choices)
    nearest = difflib.get_close_matches(str(word), choices, n=1)
    return f"Did you mean {nearest[0]!r}?" if nearest else f"Choose from {', '.join(map(repr, choices))}."

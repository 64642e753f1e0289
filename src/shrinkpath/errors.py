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


_TYPING_SLIP = 0.8  # the least likeness; words further apart tend to mean something else


def suggest(word: object, choices: Iterable[str]) -> str:
    """The end of a message about an unknown name: the nearest choice, or else all of them."""
    folded = {choice.casefold(): choice for choice in choices}
    nearest = difflib.get_close_matches(str(word).casefold(), folded, 1, _TYPING_SLIP)
    if nearest:
        return f"Did you mean {folded[nearest[0]]!r}?"
    return f"Choose from {', '.join(map(repr, folded.values()))}."

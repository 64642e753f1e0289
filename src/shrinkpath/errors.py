"""The errors that shrinkpath raises, and how they are worded for Python or for the command line."""

import difflib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass


@dataclass(frozen=True)
class Wording:
    """How an interface spells an argument (with its value as Python source, or ""), and counts rows."""

    argument: Callable[[str, str], str]
    first_row: int


PYTHON = Wording(lambda name, value: f"{name}={value}" if value else name, first_row=0)


class InputError(ValueError):
    """Bad input: what is wrong, where, and the way out.

    `cause` and `way_out` are templates for `str.format`, so users' text goes in `values`, never in them.
    A field that is not among the values is an argument, which each interface spells in its own way:
    "{lam}" gives `lam` or `--lam`, and "{lam:'cv'}" gives `lam='cv'` or `--lam cv`.
    """

    def __init__(
        self,
        cause: str,
        way_out: str = "",
        /,
        *,
        argument: str | None = None,
        row: int | None = None,
        column: object = None,
        **values: object,
    ) -> None:
        super().__init__(cause, way_out)
        self.argument, self.row, self.column, self._values = argument, row, column, values
        self.place = ""  # such as "In fold 3: "

    @property
    def way_out(self) -> str:
        return self._filled(self.args[1], PYTHON)

    def worded(self, wording: Wording) -> str:
        return self.place + self._filled(" ".join(filter(None, self.args)), wording)

    def _filled(self, template: str, wording: Wording) -> str:
        fields = _Fields(wording, self._values | {"column": self.column})
        if self.argument is not None:
            fields["argument"] = fields[self.argument]
        if self.row is not None:
            fields["row"] = self.row + wording.first_row
        return template.format_map(fields)

    def __str__(self) -> str:
        return self.worded(PYTHON)


class _Fields(dict[str, object]):
    def __init__(self, wording: Wording, values: dict[str, object]) -> None:
        super().__init__(values)
        self._wording = wording

    def __missing__(self, name: str) -> object:
        return _Argument(name, self._wording)


@dataclass(frozen=True)
class _Argument:
    name: str
    wording: Wording

    def __format__(self, value: str) -> str:
        return self.wording.argument(self.name, value)


class SeparationError(InputError):
    """The best fit lies at infinity, along coefficients that no penalty holds back."""


class UnknownOptionError(InputError, TypeError):
    """A keyword that is no option. Also a TypeError, as Python's own error for that is."""


class TooLargeError(InputError, MemoryError):
    """A job that would not fit in this machine's memory."""


class ConvergenceError(RuntimeError):
    """A fit did not reach `tol`. On a well-posed problem this is a bug."""


@contextmanager
def located(place: str) -> Iterator[None]:
    """Have an error say where it arose, such as "In fold 3"."""
    try:
        yield
    except InputError as error:
        error.place = f"{place}: {error.place}"
        raise
    except (ConvergenceError, ValueError) as error:
        error.args = (f"{place}: {error}",)
        raise


_TYPING_SLIP = 0.8  # the least likeness; words further apart tend to mean something else


def suggest(word: object, choices: Iterable[str]) -> str:
    """The end of a message about an unknown name: the nearest choice, or else all of them."""
    folded = {choice.casefold(): choice for choice in choices}
    nearest = difflib.get_close_matches(str(word).casefold(), folded, 1, _TYPING_SLIP)
    if nearest:
        return f"Did you mean {folded[nearest[0]]!r}?"
    return f"Choose from {', '.join(map(repr, folded.values()))}."

"""The errors that shrinkpath raises, and how they are worded for Python or for the command line."""

import difflib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass


@dataclass(frozen=True)
class Wording:
    """How an interface spells an argument (with its value as Python source, or ""), and counts rows."""

    argument: Callable[[str, str], str]
    first_row: int


def _in_python(name: str, value: str) -> str:
    if not value:
        return name
    is_class = name[0].isupper() and name != "X"
    return f"{name}({value})" if is_class else f"{name}={'' if value == '...' else value}"


PYTHON = Wording(_in_python, first_row=0)


@dataclass(frozen=True)
class Argument:
    """A value for a template that each interface spells as one of its arguments."""

    name: str
    wording: Wording = PYTHON

    def __format__(self, value: str) -> str:
        return self.wording.argument(self.name, value)


class WordedError(Exception):
    """What is wrong, where, and the way out, which each interface words for itself.

    `cause` and `way_out` are templates for `str.format`, so users' text goes in `values`, never in them.
    A field that is not among the values is an argument: "{lam}" gives `lam` or `--lam`, "{lam:'cv'}" gives
    `lam='cv'` or `--lam cv`, and "{MaxFeatures:3}" gives `MaxFeatures(3)` or `--max-features 3`.
    "{sheet:...}" gives `sheet=` or `--sheet`. A value that is itself such an error is worded too.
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
        return self.place + " ".join(filter(None, (self._filled(part, wording) for part in self.args)))

    def _filled(self, template: str, wording: Wording) -> str:
        fields = _Fields(wording, column=self.column)
        for name, value in self._values.items():
            if isinstance(value, WordedError):
                value = value.worded(wording)
            fields[name] = fields.spelled(value.name) if isinstance(value, Argument) else value
        if self.argument is not None:
            fields["argument"] = fields.spelled(self.argument)
        if self.row is not None:
            fields["row"] = self.row + wording.first_row
        return template.format_map(fields)

    def __str__(self) -> str:
        return self.worded(PYTHON)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({str(self)!r})"


class _Fields(dict[str, object]):
    def __init__(self, wording: Wording, **values: object) -> None:
        super().__init__(values)
        self._wording = wording

    def spelled(self, name: str) -> Argument:
        return Argument(name, self._wording)

    __missing__ = spelled


class InputError(WordedError, ValueError):
    """Bad input. `argument`, `row` (from 0) and `column` say where, if known, and `way_out` what to do."""


class SeparationError(InputError):
    """The best fit lies at infinity, along coefficients that no penalty holds back."""


class UnknownOptionError(InputError, TypeError):
    """A keyword that is no option. Also a TypeError, as Python's own error for that is."""


class TooLargeError(InputError, MemoryError):
    """A job that would not fit in this machine's memory."""


class ConvergenceError(WordedError, RuntimeError):
    """A fit did not reach `tol`. On a well-posed problem this is a bug."""


@contextmanager
def located(place: str) -> Iterator[None]:
    """Have an error say where it arose, such as "In fold 3"."""
    try:
        yield
    except WordedError as error:
        error.place = f"{place}: {error.place}"
        raise
    except ValueError as error:  # from a library, or a user's function
        error.args = (f"{place}: {error}",)
        raise


@contextmanager
def renumbering(numbers: Callable[[int], int], place: str | None = None) -> Iterator[None]:
    """Have an error about some of the user's rows name the row as the user counts it, and its file."""
    try:
        with nullcontext() if place is None else located(f"In {place}"):
            yield
    except InputError as error:
        error.row = None if error.row is None else int(numbers(error.row))
        raise


_TYPING_SLIP = 0.8  # the least likeness; words further apart tend to mean something else


def suggest(word: object, choices: Iterable[str]) -> str:
    """The end of a message about an unknown name: the nearest choice, or else all of them."""
    folded = {choice.casefold(): choice for choice in choices}
    nearest = difflib.get_close_matches(str(word).casefold(), folded, 1, _TYPING_SLIP)
    if nearest:
        return f"Did you mean {folded[nearest[0]]!r}?"
    return f"Choose from {', '.join(map(repr, folded.values()))}."

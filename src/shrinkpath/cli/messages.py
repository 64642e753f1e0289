"""Errors, notes and signs of life on standard error, in the command line's own terms."""

import shlex
import sys
import threading
import warnings
from ast import literal_eval
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache

import typer

from shrinkpath.errors import PYTHON, InputError, WordedError, Wording
from shrinkpath.families import Family
from shrinkpath.penalties import Penalty
from shrinkpath.report.text import printable
from shrinkpath.runtime.progress import on_a_terminal

# The library's arguments whose flag is their own name, and then those that are called otherwise here.
_ALIKE = (
    "lam family penalty scoring ties missing objective tol offset strata groups categorical concavity "
    "threshold l1_ratio feature_groups missing_values max_features adaptive relax standardize drop "
    "reference separator decimal encoding skip_rows header sheet times keep date_format exposure positive"
)
SPELLINGS = {name: f"--{name.replace('_', '-')}" for name in _ALIKE.split()} | {
    "X": "the data",
    "y": "the target",
    "y's time": "the target's time",
    "y's event": "the target's event",
    "dialect": "--sql",
    "table": "--table",
    "cv": "--folds",
    "outer_cv": "--outer-folds",
    "sample_weight": "--weights",
    "random_state": "--seed",
    "n_jobs": "--jobs",
    "n_samples": "--samples",
    "fit_intercept": "--intercept",
    "text": "--categorical or --drop",
    "Tweedie's power": "--power",
    **dict.fromkeys(("MaxFeatures", "MaxFeatures' k"), "--max-features"),
    **dict.fromkeys(("MaxPenalty", "MaxPenalty's tau"), "--max-penalty"),
    **dict.fromkeys(("MaxResidual", "MaxResidual's epsilon"), "--max-residual"),
}


def _as_flag(name: str, value: str) -> str:
    """An argument, and its value as Python source, as they are typed in a shell."""
    if (flag := SPELLINGS.get(name)) is None:
        if (name, value) == ("kind", '"link"'):
            return "--link"
        for flag, kind in (("--family", Family), ("--penalty", Penalty)):
            for part in kind.registry.values():
                if part.__name__ == name:
                    return f"{flag} {part.name}:{value}".rstrip(":")
        return PYTHON.argument(name, value)
    if (name, value.strip("'\"")) == ("cv", "forward"):
        return "--time"
    if value in ("", "...", "True", "False"):
        return flag.replace("--", "--no-") if value == "False" else flag
    with suppress(ValueError, SyntaxError):
        value = shlex.quote(printable(str(literal_eval(value))))
    return f"{flag} {value}"


COMMAND_LINE = Wording(_as_flag, first_row=1)


def mistake(message: str) -> InputError:
    """An error that only the command line raises, so its message names flags as they are."""
    return InputError("{message}", message=message)


def worded(error: Exception) -> str:
    text = error.worded(COMMAND_LINE) if isinstance(error, WordedError) else str(error)
    return "T" + text[1:] if text.startswith("the ") else text


def tell(text: str) -> None:
    print(printable(text), file=sys.stderr)


@contextmanager
def friendly() -> Iterator[None]:
    """End with a message and status 1 on a user's mistake, and show warnings as notes."""
    tell_once = cache(tell)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("always", UserWarning)
            warnings.showwarning = lambda message, *_, **__: tell_once(f"Note: {message}")
            yield
    except BrokenPipeError:  # as after `| head`; Typer ends quietly on it
        raise
    except OSError as error:
        place = f"{error.filename!r}: " if error.filename else ""
        tell(f"Error: {place}{error.strerror or error}")
        raise typer.Exit(1) from None
    except (ValueError, WordedError, MemoryError) as error:
        tell(f"Error: {worded(error) or 'The memory ran out.'}")
        raise typer.Exit(1) from None


@contextmanager
def working(label: str) -> Iterator[None]:
    """A spinner on a terminal, once the work has taken a second."""
    if not on_a_terminal():
        yield
        return
    from rich.console import Console

    status = Console(stderr=True).status(label)
    timer = threading.Timer(1.0, status.start)
    timer.start()
    try:
        yield
    finally:
        timer.cancel()
        timer.join()
        status.stop()

"""Errors, notes and signs of life on standard error, in the command line's own terms."""

import re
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
    "reference separator decimal encoding skip_rows header sheet times"
)
SPELLINGS = {name: f"--{name.replace('_', '-')}" for name in _ALIKE.split()} | {
    "X": "the data",
    "y": "the target",
    "y's time": "the target's time",
    "y's event": "the target's event",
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
        value = shlex.quote(str(literal_eval(value)))
    return f"{flag} {value}"


COMMAND_LINE = Wording(_as_flag, first_row=1)


def mistake(message: str) -> InputError:
    """An error that only the command line raises, so its message names flags as they are."""
    return InputError("{message}", message=message)


def worded(error: Exception) -> str:
    text = error.worded(COMMAND_LINE) if isinstance(error, WordedError) else in_flags(str(error))
    return "T" + text[1:] if text.startswith("the ") else text


_FLAGS = {
    "cv": "--folds",
    "sample_weight": "--weights",
    "random_state": "--seed",
    "n_jobs": "--jobs",
    "l1_ratio": "--l1-ratio",
    **{name: f"--{name}" for name in ("lam", "family", "penalty", "scoring", "ties", "missing", "objective")},
    **{name: f"--{name}" for name in ("tol", "offset", "strata", "groups", "categorical")},
    **{name: f"--{name}" for name in ("concavity", "threshold")},
    "feature_groups": "--feature-groups",
    "missing_values": "--missing-values",
    "max_features": "--max-features",
    "n_samples": "--samples",
}
_PHRASES = {
    "categorical= (--categorical)": "--categorical",
    "X is NaN": "A number is missing",
    "makes no use of scoring": "makes no use of --scoring",
    "a list of l1_ratio": "a list in --l1-ratio",
    "adaptive=True": "--adaptive",
    "relax=True": "--relax",
    "use groups.": "use --groups.",
    "lambda or tol": "lambda or --tol",
    "Drop it,": "Leave it out with --drop,",
    "Give lam as a number": "Give --lam a number",
    "give lam as a number": "give --lam a number",
    "MaxFeatures' k": "--max-features",
    "MaxPenalty's tau": "--max-penalty",
    "MaxResidual's epsilon": "--max-residual",
    "MaxFeatures": "--max-features",
    "MaxPenalty": "--max-penalty",
    "MaxResidual": "--max-residual",
    "Tweedie's power": "--power",
    ", and a penalty_factor above 0 for those columns": "",
}
_KEYWORD = "|".join(_FLAGS)
_TERMS = re.compile(
    rf"(?:lam=(?=Max))?(?P<phrase>{'|'.join(map(re.escape, _PHRASES))})"
    r"(?:\((?:k|tau|epsilon)=(?P<limit>[^)]*)\))?"
    rf"""|(?<![\w-])(?P<keyword>{_KEYWORD})=(?:"(?P<word>\w+)"|(?P<value>(?=[\w'])))?"""
    rf"|(?P<bare>^(?:{_KEYWORD})(?= (?:must|needs|applies|is) )|\b(?:sample_weight|random_state|n_jobs)\b)"
    r"|(?<= at row )(?P<row>\d+)"
    r"|(?<![\w'-])(?P<matrix>[Xy])(?='s | )"
    r"""|(?<!\w)(?:'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")"""  # a user's name or value, which stays as it is
)


def in_flags(message: str) -> str:
    """A message of the library's with flags for its keywords, and with rows counted from 1."""

    def translate(found: re.Match[str]) -> str:
        if found["phrase"]:
            return _PHRASES[found["phrase"]] + (f" {found['limit']}" if found["limit"] else "")
        if found["keyword"]:
            value = found["word"] or found["value"]
            return _FLAGS[found["keyword"]] + ("" if value is None else f" {value}")
        if found["bare"]:
            return _FLAGS[found["bare"]]
        if found["row"]:
            return str(int(found["row"]) + 1)
        if found["matrix"]:
            noun = "the data" if found["matrix"] == "X" else "the target"
            return noun if found.start() else noun.capitalize()
        return found[0]

    return _TERMS.sub(translate, message)


def tell(text: str) -> None:
    print(printable(text), file=sys.stderr)


@contextmanager
def friendly() -> Iterator[None]:
    """End with a message and status 1 on a user's mistake, and show warnings as notes."""
    tell_once = cache(tell)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("always", UserWarning)
            warnings.showwarning = lambda message, *_, **__: tell_once(f"Note: {in_flags(str(message))}")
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

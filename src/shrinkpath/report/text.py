"""Numbers and users' names as text, and tables of them."""

import math
import re
from typing import Any, NamedTuple

import numpy as np

# Control characters, line separators, and the marks that reverse the direction of text.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


class Table(NamedTuple):
    """The first `n_text` columns hold words; the others hold numbers, and are aligned right."""

    header: list[str]
    rows: list[list[str]]
    n_text: int = 1
    footer: str = ""


def printable(value: object) -> str:
    """Text with whatever a terminal would act on spelt out, as in a Python string."""
    return _UNPRINTABLE.sub(lambda found: found[0].encode("unicode_escape").decode(), str(value))


def number(value: float) -> str:
    """Four significant digits, or all of the whole part of a number that is short enough to read."""
    if math.isfinite(value) and 999.95 <= abs(value) < 1e12:
        return f"{value:,.0f}"
    return f"{value + 0.0:.4g}"


def extent(values: Any) -> str:
    """One number, or the range of several."""
    low, high = number(np.min(values)), number(np.max(values))
    return low if low == high else f"{low} to {high}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"

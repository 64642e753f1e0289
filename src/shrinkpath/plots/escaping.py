"""Users' names in a picture."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from itertools import groupby

from matplotlib import rcParams

_UNPRINTABLE = ("Cc", "Cs", "Cn", "Zl", "Zp")
_WORD = re.compile(r"\d+|[A-Z]?[a-z]+|.", re.DOTALL)


def as_text(name: object, width: int = 28) -> str:
    """A string that Matplotlib shows as `name`, on one line of at most `width` characters.

    Dollar signs start no formula, and a leading underscore hides no legend entry. A long name loses
    its middle, because related names tend to differ at one end.
    """
    text = _without_middle(str(name), width)
    text = "".join(" " if unicodedata.category(char) in _UNPRINTABLE else char for char in text)
    if rcParams["text.parse_math"]:
        text = text.replace("$", r"\$")
    return "\N{ZERO WIDTH SPACE}" + text if text.startswith("_") else text


def as_texts(names: Iterable[object], width: int = 28) -> list[str]:
    """As `as_text`, for names that are shown together: those that would look alike keep where they differ."""
    whole = [str(name) for name in names]
    alike = defaultdict(set)
    short: dict[str, str] = {}
    for name in whole:
        alike[_without_middle(name, width)].add(name)
    for group in alike.values():
        if len(group) > 1:
            short |= _differences(group, width)
    return [as_text(short.get(name, name), width) for name in whole]


def _without_middle(text: str, width: int) -> str:
    tail = (width - 1) // 2
    return text if len(text) <= width else f"{text[: width - 1 - tail]}…{text[len(text) - tail :]}"


def _differences(names: set[str], width: int) -> dict[str, str]:
    """Each name without the words that all of them have, except for as much of its start as fits."""
    words = {name: _WORD.findall(name) for name in names}
    shared = set.intersection(*map(set, words.values()))
    short = {}
    for name, own in words.items():
        runs = [(is_shared, "".join(run)) for is_shared, run in groupby(own, shared.__contains__)]
        start = runs.pop(0)[1] if runs[0][0] else ""
        rest = "".join("…" if is_shared else run for is_shared, run in runs)
        room = max(0, width - len(rest) - 1)
        short[name] = (start if len(start) <= room else start[:room] + "…") + rest
    return short

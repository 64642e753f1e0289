"""The levels of a categorical column: naming them, counting them and finding them again in new data."""

from __future__ import annotations

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Hashable, Iterable, Mapping, Sequence
from contextlib import suppress
from datetime import UTC, datetime, time, timedelta
from decimal import Decimal
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from shrinkpath.io.frames import as_frame, distinct_values
from shrinkpath.io.names import require_names
from shrinkpath.io.spelling import MISSING_TEXT, are_numbers, is_number, is_word

if TYPE_CHECKING:
    import narwhals as nw

MISSING_LEVEL = "(missing)"

_WHOLE = re.compile(r"(-?\d+)\.0+")
DECIMAL = re.compile(r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d{1,3})?")
_TRUTH = {"true": 1, "t": 1, "false": 0, "f": 0}
_DAY = re.compile(r"\d{4}-\d\d-\d\d")
_CLOCK = re.compile(r"\d\d:\d\d:\d\d")
_DURATION = re.compile(r"(-?\d+) days?(?:,? \+?(\d\d?):(\d\d):(\d\d(?:\.\d+)?))?")

# Up to this many whole numbers beside a word are codes, like cylinders and "rotary". More are measurements.
_MOST_CODES = 10
# No float32 needs more digits than this, so a longer spelling of one has passed through float64.
_FLOAT32_DIGITS = 9


def level_name(value: object) -> str:
    """One name for a value however it is stored: 3, 3.0 and " 3" are all "3"."""
    name = unicodedata.normalize("NFC", (value if isinstance(value, str) else _spelling(value)).strip())
    if whole := _WHOLE.fullmatch(name):
        return whole[1] if whole[1] != "-0" else "0"
    return name or MISSING_LEVEL


def _spelling(value: Any) -> str:
    """Text that does not depend on the library, or on the precision, time unit or zone that it stores."""
    if value is None:
        return ""
    if isinstance(value, bool | np.bool_):
        return str(value).lower()
    if isinstance(value, float | np.floating):
        return "" if np.isnan(value) else str(float(str(value)))  # a float32's own shortest digits
    if isinstance(value, Decimal):
        return f"{value:f}".rstrip("0").rstrip(".") if "." in f"{value:f}" else f"{value:f}"
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    if isinstance(value, datetime):  # by datetime's own method, which has no nanoseconds in any library
        moment = value.astimezone(UTC) if value.tzinfo else value
        return datetime.isoformat(moment, " ").removesuffix(" 00:00:00")
    if isinstance(value, timedelta):
        clock = datetime.min + timedelta(0, value.seconds, value.microseconds)
        return f"{value.days} days {'+' if value.days < 0 else ''}{clock.time()}"
    return str(value)


def factorize(column: nw.Series[Any]) -> tuple[NDArray[np.intp], list[str]]:
    """Each row's position in a list of level names. Names may repeat, and the last is the missing level."""
    codes, values = distinct_values(column)
    return codes, list(map(level_name, values))


def tally(codes: NDArray[np.intp], names: Sequence[str]) -> Counter[str]:
    counts: Counter[str] = Counter()
    for name, count in zip(names, np.bincount(codes, minlength=len(names)).tolist(), strict=True):
        if count:
            counts[name] += count
    return counts


def count_levels(frame: Any, names: Iterable[str]) -> dict[str, Counter[str]]:
    """The rows of each level in these columns. Counts of several batches add up to those of the whole."""
    table, names = as_frame(frame), list(names)
    require_names(names, table.columns)
    return {name: tally(*factorize(table.get_column(name))) for name in names}


def level_order(level: str) -> tuple[int, Decimal, str]:
    """Numbers by value, then words, then the missing level."""
    if DECIMAL.fullmatch(level):
        return 0, Decimal(level), level
    return 2 if level == MISSING_LEVEL else 1, Decimal(0), level


class LevelIndex:
    """Finds the training level that a value stands for.

    A value with no exact match may have been retyped by whatever read the new data: "01" as 1, "T" as True,
    "NA" as missing, a date as text or a float32 as a float64. It then takes the one training level with the
    same meaning, if there is just one. Spellings of a missing value prefer the missing level.
    """

    def __init__(self, levels: Sequence[str]) -> None:
        self._exact = {level: position for position, level in enumerate(levels)}
        self._alike = _positions(map(_meaning, levels))
        if MISSING_LEVEL in self._exact:
            self._alike[None] = self._exact[MISSING_LEVEL]

    def find(self, value: object) -> int:
        """The level's position, or -1 if it is unseen."""
        name = level_name(value)
        if name in self._exact:
            return self._exact[name]
        if isinstance(value, bytes | datetime | timedelta) and str(value) in self._exact:
            return self._exact[str(value)]  # as version 1 model files name them
        if (meaning := _meaning(name)) in self._alike:
            return self._alike[meaning]
        if isinstance(meaning, Decimal) and (isinstance(value, np.float32) or _is_widened(meaning)):
            return self._as_float32.get(_float32(meaning), -1)
        return -1

    @cached_property
    def _as_float32(self) -> dict[Hashable, int]:
        return _positions(_float32(Decimal(own)) if DECIMAL.fullmatch(own) else own for own in self._exact)


def _positions(keys: Iterable[Hashable]) -> dict[Hashable, int]:
    """Each key's position, or -1 if it has several."""
    positions: dict[Hashable, int] = {}
    for position, key in enumerate(keys):
        positions[key] = -1 if key in positions else position
    return positions


def _float32(number: Decimal) -> float:
    with np.errstate(over="ignore"):
        return float(np.float32(float(number)))


def _is_widened(number: Decimal) -> bool:
    """Whether it is a float32 with the digits of a float64, of which a spreadsheet keeps 15."""
    is_long = len(number.as_tuple().digits) > _FLOAT32_DIGITS and number != number.to_integral_value()
    return is_long and math.isclose(_float32(number), number, rel_tol=1e-14)


def _meaning(level: str) -> Hashable:
    if level in MISSING_TEXT or level in (MISSING_LEVEL, "None", "NaT"):
        return None
    if DECIMAL.fullmatch(level):
        return Decimal(level)
    if duration := _DURATION.fullmatch(level):
        days, hours, minutes, seconds = map(float, duration.groups("0"))
        return ((days * 24 + hours) * 60 + minutes) * 60 + seconds, "seconds"
    with suppress(ValueError):
        if _DAY.match(level):
            return datetime.fromisoformat(level.replace(" UTC", "Z"))
        if _CLOCK.match(level):
            return time.fromisoformat(level)
    return _TRUTH.get(level.lower(), level)


def _are_codes(levels: Collection[str]) -> bool:
    numbers = [level for level in levels if is_number(level)]
    is_whole = all(level.removeprefix("-").isdecimal() for level in numbers)
    return is_whole and 0 < len(numbers) <= _MOST_CODES and any(map(is_word, levels))


def number_as_text(counts: Mapping[str, int]) -> str | None:
    """A telling cell, if the text holds numbers rather than categories."""
    if all(map(str.isdecimal, counts)) or not are_numbers(counts) or _are_codes(counts):
        return None
    return min(counts, key=lambda level: (not is_word(level), level.isdecimal(), level))

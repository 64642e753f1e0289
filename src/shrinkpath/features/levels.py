"""The levels of a categorical column: naming them, counting them and finding them again in new data."""

from __future__ import annotations

import re
import unicodedata
from collections import Counter
from collections.abc import Hashable, Iterable, Mapping, Sequence
from decimal import Decimal
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from shrinkpath.io.frames import as_frame
from shrinkpath.io.names import require_names
from shrinkpath.io.spelling import MISSING_TEXT, are_dates, are_numbers, is_word

if TYPE_CHECKING:
    import narwhals as nw

MISSING_LEVEL = "(missing)"

_WHOLE = re.compile(r"(-?\d+)\.0+")
_DECIMAL = re.compile(r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d{1,3})?")
_TRUTH = {"true": 1, "t": 1, "false": 0, "f": 0}


def level_name(value: object) -> str:
    """One name for a value however it is stored: 3, 3.0 and " 3" are all "3"."""
    if isinstance(value, bool | np.bool_):
        return str(value).lower()
    name = "" if value is None else unicodedata.normalize("NFC", str(value).strip())
    if whole := _WHOLE.fullmatch(name):
        return whole[1] if whole[1] != "-0" else "0"
    return name or MISSING_LEVEL


def factorize(column: nw.Series[Any]) -> tuple[NDArray[np.intp], list[str]]:
    """Each row's position in a list of level names. Names may repeat, and the last is the missing level."""
    if column.implementation.is_pandas():
        try:
            codes, values = column.to_native().factorize()
        except TypeError:
            raise ValueError(f"Column {column.name!r} holds lists or the like. Drop it.") from None
        codes = np.where(codes < 0, len(values), codes)
    else:
        import polars as pl

        series = column.to_polars()
        series = (series.fill_nan(None) if series.dtype.is_float() else series).cast(pl.String)
        values = series.drop_nulls().unique().to_list()
        codes = series.cast(pl.Enum(values)).to_physical().cast(pl.Int64).fill_null(len(values)).to_numpy()
    return codes, [*map(level_name, values), MISSING_LEVEL]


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
    if _DECIMAL.fullmatch(level):
        return 0, Decimal(level), level
    return 2 if level == MISSING_LEVEL else 1, Decimal(0), level


class LevelIndex:
    """Finds the training level that a name stands for.

    A name with no exact match may have been retyped by whatever read the new data: "01" as 1, "T" as True or
    "NA" as missing. It then takes the one training level with the same meaning, if there is just one.
    Spellings of a missing value prefer the missing level.
    """

    def __init__(self, levels: Sequence[str]) -> None:
        self._exact = {level: position for position, level in enumerate(levels)}
        self._alike: dict[Hashable, int] = {}
        for position, meaning in enumerate(map(_meaning, levels)):
            self._alike[meaning] = -1 if meaning in self._alike else position
        if MISSING_LEVEL in self._exact:
            self._alike[None] = self._exact[MISSING_LEVEL]

    def find(self, name: str) -> int:
        """The level's position, or -1 if it is unseen."""
        return self._exact[name] if name in self._exact else self._alike.get(_meaning(name), -1)


def _meaning(level: str) -> Hashable:
    if level in MISSING_TEXT or level in (MISSING_LEVEL, "None"):
        return None
    return Decimal(level) if _DECIMAL.fullmatch(level) else _TRUTH.get(level.lower(), level)


def require_categories(name: str, counts: Mapping[str, int]) -> None:
    """Refuse a text column that holds dates, numbers or identifiers rather than categories."""
    present = {level: count for level, count in counts.items() if level != MISSING_LEVEL}
    if are_dates(present):
        raise dates_error(name)
    rows = sum(present.values())
    if not all(map(str.isdecimal, present)) and are_numbers(present):
        example = min(present, key=lambda level: (not is_word(level), level.isdecimal(), level))
        raise ValueError(
            f"Column {name!r} holds numbers stored as text, such as {example!r}. Convert it to numbers, "
            f"or {_as_categories(name)}."
        )
    if rows >= 10 and len(present) > 0.9 * rows:
        raise ValueError(
            f"Column {name!r} looks like an identifier: {len(present):,} different values in {rows:,} rows. "
            f"Drop it, or {_as_categories(name)}."
        )


def dates_error(name: str) -> ValueError:
    return ValueError(
        f"Column {name!r} holds dates or times. Replace it with what matters about them (days since a start, "
        f"month, weekday), drop it, or {_as_categories(name)}."
    )


def _as_categories(name: str) -> str:
    return f"name it in categorical= (--categorical) to give each value of {name!r} its own coefficient"

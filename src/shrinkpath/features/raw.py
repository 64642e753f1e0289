"""The columns that terms read, however the new rows store them."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from shrinkpath.arrays import Array
from shrinkpath.errors import InputError
from shrinkpath.features import dates
from shrinkpath.features.levels import DECIMAL, MISSING_LEVEL, LevelIndex, level_name, tally
from shrinkpath.io.frames import column_kinds, distinct_values, to_floats
from shrinkpath.io.spelling import MISSING_NUMBER


class RawColumns:
    """A narwhals frame or a dict of float arrays. A cell that holds one of `missing_values` is missing."""

    def __init__(self, table: Any, missing_values: Sequence[str] = ()) -> None:
        self._table, self._missing_values = table, missing_values
        self._kinds = None if isinstance(table, dict) else column_kinds(table)
        self._seconds: dict[str, Array] = {}

    def distinct(self, name: str) -> tuple[Array, list[Any]]:
        """Each row's position in a list of values, where None is missing."""
        positions, values = distinct_values(self._table.get_column(name))
        if self._missing_values:
            codes = LevelIndex(list(dict.fromkeys(map(level_name, self._missing_values))))
            values = [value if codes.find(value) < 0 else None for value in values]
        return positions, values

    def seconds(self, name: str, date_format: str | None) -> Array:
        """A column that held dates in training, as seconds since 1970, with NaN where they are missing."""
        if name not in self._seconds:
            column = self._table.get_column(name)
            if (seconds := dates.typed_seconds(column)) is None:
                cells = dates.as_cells(column, self._missing_values)
                seconds, fault = dates.read(cells, list(dict.fromkeys([date_format, None])))
                if fault is not None:
                    raise InputError(
                        "Column {column!r} held dates in training, but has {cell!r} at row {row}.",
                        "Write it as {spelling}, or leave it missing.",
                        column=name,
                        row=fault,
                        cell=cells[fault],
                        spelling=date_format or "%Y-%m-%d",
                    )
            self._seconds[name] = seconds
        return self._seconds[name]

    def numbers(self, name: str) -> Array:
        """A column that held numbers in training, with NaN where they are missing."""
        if self._kinds is None:
            return codes_as_nan(self._table[name], self._missing_values)
        column = self._table.get_column(name)
        if self._kinds[name] == "number":
            return codes_as_nan(to_floats(column), self._missing_values)
        if self._kinds[name] in ("date", "other"):
            raise _no_longer_numbers(name, f"holds {column.dtype}")
        positions, values = self.distinct(name)
        texts = list(map(level_name, values))
        numbers = {"true": 1.0, "false": 0.0} | dict.fromkeys([MISSING_LEVEL, *MISSING_NUMBER], np.nan)
        for text in tally(positions, texts):
            try:
                numbers[text] = numbers[text] if text in numbers else float(text)
            except ValueError:
                raise _no_longer_numbers(name, f"has {text!r}") from None
        return np.asarray(np.array([numbers.get(text, np.nan) for text in texts])[positions])


def codes_as_nan(values: Array, missing_values: Sequence[str]) -> Array:
    if not missing_values:
        return values
    codes = np.array([float(code) for code in missing_values if DECIMAL.fullmatch(code.strip())])
    with np.errstate(over="ignore"):
        is_code = np.isin(values, [codes, codes.astype(np.float32)])  # -99.9 differs by precision
    return np.where(is_code, np.nan, values)


def _no_longer_numbers(name: str, found: str) -> InputError:
    return InputError(
        "Column {column!r} held numbers in training, but now {found}.",
        "Make that a number, or leave it missing.",
        column=name,
        found=found,
    )

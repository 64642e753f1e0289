"""Dates, typed or as text, as seconds since 1970 in UTC."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from shrinkpath.arrays import Array
from shrinkpath.errors import InputError
from shrinkpath.features.levels import MISSING_LEVEL, factorize
from shrinkpath.io.spelling import MISSING_NUMBER

if TYPE_CHECKING:
    import narwhals as nw
    import polars as pl

HOUR, DAY = 3600, 86400
WEEKDAYS = ("Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun")
MONTHS = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")

_DAYS = [
    *(mark.join((year, "%m", "%d")) for mark in "-/." for year in ("%Y", "%y")),
    *(
        mark.join((*order, year))
        for mark in "-/."
        for order in (("%d", "%m"), ("%m", "%d"))
        for year in ("%Y", "%y")
    ),
    *("%d %B %Y", "%d %B %y", "%d-%B-%Y", "%d-%B-%y", "%B %d, %Y", "%B %d %Y"),
    *("%A, %B %d, %Y", "%A, %d %B %Y"),
]
_CLOCKS = ["", " %H:%M", " %H:%M:%S%.f", " %I:%M %p", " %I:%M:%S %p", "T%H:%M", "T%H:%M:%S%.f"]
_ZONED = ["%Y-%m-%dT%H:%M:%S%.f%#z", "%Y-%m-%d %H:%M:%S%.f%#z", "%Y-%m-%d %H:%M:%S%.f UTC"]
_WHOLE_MONTHS = ["%Y-%m", "%B %Y", "%Y %B", "%B-%Y", "%m/%Y"]
FORMATS = [*(day + clock for day in _DAYS for clock in _CLOCKS), *_ZONED, *_WHOLE_MONTHS]
# One column may mix these, as when midnight is left out. A format of None stands for all of them.
_ISO = [own for own in FORMATS if own.startswith("%Y-%m")]


def parse(cells: pl.Series, date_format: str) -> pl.Series:
    """Null where a cell does not fit the format."""
    import polars as pl

    text, spelling = (
        (cells + " 1", date_format + " %d") if date_format in _WHOLE_MONTHS else (cells, date_format)
    )
    try:
        dates = text.str.to_datetime(spelling, time_unit="us", strict=False)
    except pl.exceptions.PolarsError:
        raise InputError(
            "{given!r} is not a date format.", "Write one like %d/%m/%Y %H:%M.", given=date_format
        ) from None
    return dates.set((dates.dt.year() < 1000).fill_null(False), None)  # %Y would take 24 for the year 24


def formats_of(cell: str) -> list[str | None]:
    """The usual formats that read this cell."""
    import polars as pl

    if re.match(r"\d{4}-\d", cell) and read(pl.Series([cell]), [None])[1] is None:  # the commonest, and quick
        return [None]
    days = [own for own in _DAYS if _begins_with(cell, own)]
    likely = [own for own in FORMATS if own.startswith(tuple(days)) or own in _WHOLE_MONTHS]
    found = [own for own in likely if parse(pl.Series([cell]), own).count()]
    return list(dict.fromkeys(None if own in _ISO else own for own in found))


def _begins_with(cell: str, day_format: str) -> bool:
    """Whether it has the format's marks, which is much quicker to tell than whether it fits."""
    return all(mark in cell for mark in "-/.," if mark in day_format)


def typed_seconds(column: nw.Series[Any]) -> Array | None:
    """None unless the column's type is a date, or a date with a time."""
    import narwhals as nw

    if column.dtype not in (nw.Date, nw.Datetime):
        return None
    if column.implementation.is_pandas():  # Polars would need pyarrow to read it
        moments = column.to_native().to_numpy("datetime64[us]", na_value=np.datetime64("NaT"))
        return np.asarray((moments - np.datetime64(0, "s")) / np.timedelta64(1, "s"))
    return _seconds(column.to_polars())


def as_cells(column: nw.Series[Any], missing_values: Sequence[str] = ()) -> pl.Series:
    """The column as text, with null where it is missing."""
    import narwhals as nw
    import polars as pl

    if column.dtype == nw.String and not column.implementation.is_pandas():
        cells = column.to_polars().alias("").str.strip_chars()
    else:
        codes, names = factorize(column)
        cells = pl.Series(names, dtype=pl.String).gather(codes)
    return cells.set(cells.is_in([*MISSING_NUMBER, MISSING_LEVEL, "NaT", *missing_values]), None)


def read(cells: pl.Series, formats: Sequence[str | None]) -> tuple[Array, int | None]:
    """Seconds by the first format that fits each cell, and the first row that none fits, if there is one."""
    seconds, rows = np.full(len(cells), np.nan), np.flatnonzero(cells.is_not_null().to_numpy())
    for spelling in (own for given in formats for own in (_ISO if given is None else [given])):
        if len(rows):
            seconds[rows] = _seconds(parse(cells.gather(rows), spelling))
            rows = rows[np.isnan(seconds[rows])]
    return seconds, int(rows[0]) if len(rows) else None


def _seconds(dates: pl.Series) -> Array:
    return np.asarray(dates.alias("").dt.epoch("us").to_numpy() / 1e6)


def calendar_part(seconds: Array, part: str) -> Array:
    """The month (1 to 12), weekday (1 to 7, from Monday) or hour (0 to 23) of dates that are not missing."""
    whole = np.floor(seconds).astype(np.int64)
    if part == "hour":
        return whole // HOUR % 24
    if part == "weekday":
        return (whole // DAY + 3) % 7 + 1  # 1970 began on a Thursday
    return (whole // DAY).astype("datetime64[D]").astype("datetime64[M]").astype(np.int64) % 12 + 1

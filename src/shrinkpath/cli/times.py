"""The order of the rows in time, from a column of numbers or dates."""

from __future__ import annotations

from typing import TYPE_CHECKING

from shrinkpath.cli.messages import mistake

if TYPE_CHECKING:
    import polars as pl

_DAYS = [
    *(mark.join(order) for mark in "-/." for order in (("%Y", "%m", "%d"), ("%y", "%m", "%d"))),
    *(
        mark.join((*order, year))
        for mark in "-/."
        for order in (("%d", "%m"), ("%m", "%d"))
        for year in ("%Y", "%y")
    ),
    *("%d %B %Y", "%d-%B-%Y", "%d-%B-%y", "%B %d, %Y", "%B %d %Y"),
]
_CLOCKS = ["", " %H:%M", " %H:%M:%S%.f", " %I:%M %p", " %I:%M:%S %p", "T%H:%M", "T%H:%M:%S%.f"]
_FORMATS = [
    *(day + clock for day in _DAYS for clock in _CLOCKS),
    *("%Y-%m-%dT%H:%M:%S%.f%#z", "%Y-%m-%d %H:%M:%S%.f%#z", "%Y-%m"),
]


def time_order(column: pl.Series, date_format: str | None) -> pl.Series:
    """Each row's rank in time. Dates are refused if two ways of reading them give different orders."""
    import polars as pl

    name = column.name
    column = column.fill_nan(None) if column.dtype.is_float() else column
    if column.null_count():
        raise mistake(f"--time: column {name!r} is empty in row {column.is_null().arg_true()[0] + 1}.")
    if column.dtype.is_temporal() or (column.dtype.is_numeric() and date_format is None):
        return column.rank("dense")
    column = column.cast(pl.String)
    formats = [date_format] if date_format else [f for f in _FORMATS if _parse(column[:1], f).count()]
    dates = {spelling: _parse(column, spelling) for spelling in formats}
    orders = {spelling: parsed.rank("dense") for spelling, parsed in dates.items() if not parsed.null_count()}
    if not orders:
        row = min(dates.values(), key=pl.Series.null_count).is_null().arg_true()[0] if dates else 0
        raise mistake(
            f"--time: cannot read {column[row]!r} in row {row + 1} of column {name!r} as a date. Write every "
            "date like 2024-01-31, or describe them all with --time-format, such as %d/%m/%Y."
        )
    first, order = next(iter(orders.items()))
    for other, other_order in orders.items():
        if not order.equals(other_order):
            raise mistake(
                f"--time: the dates in column {name!r}, such as {column[0]!r}, can be read in more than one "
                f"way. Pass --time-format {first!r} or --time-format {other!r}."
            )
    return order


def _parse(cells: pl.Series, date_format: str) -> pl.Series:
    """Null where a cell does not fit the format."""
    import polars as pl

    try:
        dates = cells.str.to_datetime(date_format, strict=False)
    except pl.exceptions.PolarsError:
        raise mistake(f"--time-format {date_format!r} is not a date format. Try %d/%m/%Y %H:%M.") from None
    return dates.set((dates.dt.year() < 1000).fill_null(False), None)  # %Y would take 24 for the year 24

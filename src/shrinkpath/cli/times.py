"""The order of the rows in time, from a column of numbers or dates."""

from __future__ import annotations

from typing import TYPE_CHECKING

from shrinkpath.cli.messages import mistake
from shrinkpath.features.dates import FORMATS, parse

if TYPE_CHECKING:
    import polars as pl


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
    formats = [date_format] if date_format else [f for f in FORMATS if parse(column[:1], f).count()]
    dates = {spelling: parse(column, spelling) for spelling in formats}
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

"""Tables as CSV, in which users' text stays text."""

from __future__ import annotations

import os
import re
import stat
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from itertools import chain, repeat
from typing import TYPE_CHECKING, TextIO

from shrinkpath.cli.messages import mistake, tell, working
from shrinkpath.io.spelling import is_number
from shrinkpath.report.text import printable
from shrinkpath.runtime.writing import replacing

if TYPE_CHECKING:
    import polars as pl

_ROWS_PER_WRITE = 100_000  # bounds the text that is held in memory


@contextmanager
def csv_writer(file: str | None, what: str) -> Iterator[Callable[[pl.DataFrame], None]]:
    """Appends tables to the file, or to standard output."""
    headers = chain([True], repeat(False))

    def write(table: pl.DataFrame, stream: TextIO, may_be_shown: bool) -> None:
        for part in table.iter_slices(_ROWS_PER_WRITE) if len(table) else [table]:
            part = _with_text(part, _for_terminal if may_be_shown else _no_formula)
            stream.write(part.write_csv(include_header=next(headers)))
        stream.flush()

    if file is None:
        yield lambda table: write(table, sys.stdout, not _is_file(sys.stdout))  # a pipe may end in `head`
        return
    with (
        replacing(os.path.expanduser(file)) as draft,
        draft.open("w", encoding="utf-8", newline="") as stream,
        working(f"Writing the {what}"),
    ):
        yield lambda table: write(table, stream, stream.isatty())
    tell(f"Wrote the {what} to {file}")


def _is_file(stream: TextIO) -> bool:
    with suppress(OSError):
        return stat.S_ISREG(os.fstat(stream.fileno()).st_mode)
    return False


def _for_terminal(cell: str) -> str:
    """Control characters are spelt out, except tabs and line breaks, which do no harm."""
    return re.sub(r"(?:(?!\r\n)[^\t\n])+", lambda run: printable(run[0]), _no_formula(cell))


def _no_formula(cell: str) -> str:
    """An apostrophe keeps a spreadsheet from running text that starts like a formula."""
    return f"'{cell}" if cell.lstrip().startswith(("=", "+", "-", "@")) and not is_number(cell) else cell


def _with_text(table: pl.DataFrame, change: Callable[[str], str]) -> pl.DataFrame:
    import polars as pl

    columns = []
    for column in table:
        if column.dtype.is_nested() or column.dtype == pl.Binary:
            raise mistake(f"--keep cannot copy {column.name!r}: a CSV cannot hold its {column.dtype}.")
        if column.dtype in (pl.String, pl.Categorical, pl.Enum):
            column = column.cast(pl.String)
            cells = column.drop_nulls().unique()
            if changes := {cell: changed for cell in cells if (changed := change(cell)) != cell}:
                column = column.replace(changes)
        columns.append(column.rename(change(column.name)))
    return pl.DataFrame(columns)

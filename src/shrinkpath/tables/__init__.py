"""From files and data frames to the arrays that are fitted. Polars and narwhals load on first use."""

from .encoding import Encoding
from .files import read_svmlight, read_table
from .frames import column_names, is_frame, missing_rows, take_columns, take_rows
from .levels import MISSING_LEVEL, count_levels
from .names import require_names

__all__ = [
    "MISSING_LEVEL",
    "Encoding",
    "column_names",
    "count_levels",
    "is_frame",
    "missing_rows",
    "read_svmlight",
    "read_table",
    "require_names",
    "take_columns",
    "take_rows",
]

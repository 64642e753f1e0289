"""Which procedure turns training rows into paths."""

from shrinkpath.design import Rows
from shrinkpath.driver.problem import Problem
from shrinkpath.options import Options
from shrinkpath.results import Schema


def problem_for(rows: Rows, options: Options, schema: Schema, total_weight: float | None = None) -> Problem:
    """The one function that the full data and every fold go through."""
    return Problem(rows, options, schema, total_weight)

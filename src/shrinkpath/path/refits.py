"""Which procedure turns training rows into paths."""

from shrinkpath.data import Rows
from shrinkpath.options import Options
from shrinkpath.path.adaptive import AdaptiveProblem
from shrinkpath.path.problem import Problem
from shrinkpath.path.relaxed import RelaxedProblem
from shrinkpath.results import Schema


class _RelaxedAdaptiveProblem(RelaxedProblem, AdaptiveProblem):
    """The adaptive penalty selects, and the selected columns are refitted."""


def problem_for(rows: Rows, options: Options, schema: Schema, total_weight: float | None = None) -> Problem:
    """The one function that the full data and every fold go through."""
    if not (options.adaptive or options.relax):
        return Problem(rows, options, schema, total_weight)
    if options.l1_ratio == 0:
        raise ValueError(
            f"{'relax' if options.relax else 'adaptive'}=True builds on a selection, and ridge keeps every "
            "feature. Leave it out, or use an l1_ratio above 0."
        )
    if not options.adaptive:
        return RelaxedProblem(rows, options, schema, total_weight)
    if options.concave:
        raise ValueError(
            f"adaptive=True does not apply to penalty={options.concave!r}, which already spares large "
            "coefficients. Use one or the other."
        )
    kind = _RelaxedAdaptiveProblem if options.relax else AdaptiveProblem
    return kind(rows, options, schema, total_weight)

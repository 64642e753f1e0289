"""Where a path cannot or need not go on: the reason that ends an automatic grid, or else the error."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np

from shrinkpath.arrays import Array
from shrinkpath.errors import ConvergenceError, SeparationError
from shrinkpath.results import Fit, Path, Schema
from shrinkpath.solvers.problem import Problem
from shrinkpath.solvers.solutions import Solutions, count_leading

_SATURATED = 0.999  # share of the null deviance explained
# Large counts are explained that well long before the model has all that matters, so it must be large too.
_LARGE, _FULL = 0.5, 0.8  # degrees of freedom per row: to end a grid, and not to extend it


class Ending(NamedTuple):
    n_kept: int  # of the latest solutions
    reason: str
    error: Exception | None = None  # to raise if the path may not end here


def within(problem: Problem, solved: Solutions, lambdas: Array, may_stop: bool) -> Ending | None:
    """The ending among solutions at the first of these lambdas, if there is one."""
    total, converged = len(solved.gaps), count_leading(solved.gaps <= problem.tol)
    if (may_stop or converged < total) and not problem.family.is_least_squares:
        is_saturated = solved.losses <= (1 - _SATURATED) * problem.goal.null_objective
        if not problem.family.is_ordinal:
            is_saturated &= np.count_nonzero(solved.coefs, axis=1) > _LARGE * len(problem.data)
        count = count_leading(~is_saturated)
        if count < total and count <= converged and _may_run_away(problem):
            reason = "the model is saturated: at the next lambda it separates the outcomes"
            return Ending(count, reason, _runaway_error(problem, lambdas[count]))
        if count < converged and may_stop:
            return Ending(count + 1, f"the model is saturated: it explains {_SATURATED:.1%} of the deviance")
    return None if converged == total else failure(problem, converged, lambdas, solved.gaps)


def failure(problem: Problem, count: int, lambdas: Array, gaps: Array) -> Ending:
    measure = "duality gap" if problem.penalty.is_convex else "stationarity residual"
    error = ConvergenceError(
        "The fit at lambda {at:.6g} stopped at a {measure} of {gap:.1e}, above {tol:{limit:g}}.",
        "Try a larger lambda or {tol}. On a well-posed problem this is a bug.",
        at=lambdas[count],
        measure=measure,
        gap=gaps[count],
        limit=problem.tol,
    )
    return Ending(count, "the next lambda is too small to be solved within the tolerance", error)


def is_saturated(problem: Problem, path: Path) -> bool:
    """Whether the path's last model leaves a smaller lambda nothing more to learn."""
    if path.stop_reason or not problem.is_penalized.any():
        return True
    if path.classes is not None:
        return _separates(problem, path.take(slice(-1, None)))
    explains_all = path.deviances[-1] <= (1 - _SATURATED) * path.null_deviance
    return bool(explains_all and path.df[-1] >= _FULL * (len(problem.data) - 1))


def refuse_runaway(problem: Problem, fit: Fit) -> None:
    """For a fit at a lambda that the user gave."""
    explains_all = fit.deviance <= (1 - _SATURATED) * fit.path.null_deviance
    if _may_run_away(problem) and explains_all and not fit.path.options.relax:
        raise _runaway_error(problem, fit.lam)


def _may_run_away(problem: Problem) -> bool:
    """A concave penalty levels off, so it does not hold back features that put all rows in order."""
    return problem.family.is_ordinal and not problem.penalty.is_convex and problem.bounds is None


def _separates(problem: Problem, one: Path) -> bool:
    family = problem.family
    misses = problem.data.average(lambda rows: np.array(not family.separates(one.linear(rows)[0], rows.y)))
    return not misses


def _runaway_error(problem: Problem, lam: float) -> SeparationError:
    return SeparationError(
        "Separation: at lambda {value:g} the chosen features separate the outcomes, and {name} does not hold "
        "them back, so their coefficients are infinite.",
        "Use a larger lambda, or the lasso.",
        value=lam,
        name=problem.penalty.name,
    )


@contextmanager
def explaining_separation(schema: Schema) -> Iterator[None]:
    try:
        yield
    except SeparationError:
        raise SeparationError(
            "Separation: unpenalized columns separate {what}, wholly or in part, so the best coefficients "
            "are infinite.",
            "Use a lambda above 0, and leave none of those columns unpenalized.",
            what="the rows with events or counts from the others"
            if schema.classes is None
            else "the classes",
        ) from None

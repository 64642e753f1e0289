"""The relaxed fit (Meinshausen 2007): the penalty only selects, and the selection is refitted without it."""

from collections.abc import Callable

import numpy as np

from shrinkpath.arrays import Array
from shrinkpath.results import Path
from shrinkpath.runtime.threads import serial_blas
from shrinkpath.solvers.problem import Problem
from shrinkpath.solvers.refits import Refits
from shrinkpath.solvers.solutions import Solutions, coordinates_of

_EXACT = 1e-13  # of the null deviance: what is left is rounding
_FULL = 0.25  # features per row, from which the residuals no longer show the noise
_NEAR_NOISE = 2  # standard errors of a coefficient: under this threshold, noise begins to enter


def refitted(problem: Problem, shrunk: Path, advance: Callable[[int], None] | None) -> Solutions:
    """One solution for each of the path's lambdas, with the larger of the two fits' gaps."""
    coordinates, selected = _selected(problem, shrunk)
    is_new = np.append(True, (selected[1:] != selected[:-1]).any(axis=1))
    firsts = np.flatnonzero(is_new)
    repeats, parts = np.diff(firsts, append=len(shrunk)), []
    with serial_blas():
        for refits in Refits(problem, coordinates).of(selected[firsts]):
            parts.append(refits)
            if advance:
                advance(int(repeats[: len(refits.gaps)].sum()))
            repeats = repeats[len(refits.gaps) :]
    solutions = Solutions.join(parts).take(is_new.cumsum() - 1)
    return solutions._replace(gaps=np.maximum(solutions.gaps, shrunk.gaps))


def _selected(problem: Problem, shrunk: Path) -> tuple[Array, Array]:
    """The coordinates in use, and for each lambda which of them are selected. Intercepts always are."""
    K = problem.n_outputs
    used = np.flatnonzero(problem.factors[shrunk.columns] < np.inf)
    used = used[np.argsort(shrunk.columns[used])]
    columns = shrunk.columns[used]
    values = shrunk.values.reshape(len(shrunk), K, len(shrunk.columns))[..., used]
    selected = (values != 0).transpose(0, 2, 1)
    if problem.family.is_least_squares:  # targets share their columns
        selected = selected.any(axis=2, keepdims=True).repeat(K, axis=2)
    if problem.has_intercept:
        columns = np.append(columns, len(problem.factors))
        selected = np.hstack([selected, np.ones((len(shrunk), 1, K), bool)])
    return coordinates_of(columns, K), selected.reshape(len(shrunk), len(columns) * K)


def ends_above_noise(problem: Problem, relaxed: Path, lam: float) -> bool:
    """Whether y has so little noise that real features are still to enter below `lam`, the path's last.

    Cross-validation cannot tell: a relaxed score stays flat until the next feature enters.
    """
    factors = problem.factors[problem.factors < np.inf]
    used = np.count_nonzero(relaxed.values[-1]) / problem.n_outputs
    is_exact = relaxed.deviances[-1] <= _EXACT * relaxed.null_deviance
    if (
        not problem.family.is_least_squares
        or is_exact
        or used >= min(len(factors), _FULL * len(problem.data))
    ):
        return False
    noise = np.sqrt(relaxed.deviances[-1] / problem.data.effective_rows())
    return bool(lam * problem.l1_ratio * np.median(factors) >= _NEAR_NOISE * noise)

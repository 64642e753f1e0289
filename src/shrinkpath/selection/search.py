"""Solving off the grid, for the searches that need a lambda to many digits."""

from dataclasses import replace

import numpy as np

from shrinkpath.arrays import Array
from shrinkpath.errors import ConvergenceError
from shrinkpath.path import Problem, problem_for
from shrinkpath.path.grid import automatic_grid
from shrinkpath.results import Path

_TOL = 1e-13
_RIDGE_REACH = 1e13  # times the automatic grid's first lambda leaves only rounding of a coefficient
DEPTH = 1e-10  # of the first lambda: where a search towards 0 gives up


class Search:
    """A problem, solved as finely as rounding allows and never less finely than its `tol`."""

    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        options = replace(problem.options, tol=min(problem.options.tol, _TOL), missing="error")
        self._fine = problem_for(problem.rows, options, problem.schema, problem.total_weight)
        # `first` begins the automatic grid, and from `top` up no lambda changes the fit.
        self.first = float(automatic_grid(problem.standard, 1)[0] / problem.lam_scale)
        self.top = self.first * (1 + 1e-10 if options.l1_ratio else _RIDGE_REACH)

    def solve(self, lambdas: Array | float, start: Path) -> Path:
        try:
            return self._fine.solve(np.atleast_1d(lambdas), start)
        except ConvergenceError:
            return self.problem.solve(np.atleast_1d(lambdas), start)

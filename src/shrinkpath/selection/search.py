"""Solving off the grid, for the searches that need a lambda to many digits."""

from dataclasses import replace

import numpy as np

from shrinkpath.arrays import Array
from shrinkpath.errors import ConvergenceError
from shrinkpath.path import PathFitter
from shrinkpath.results import Path

_TOL = 1e-13
_RIDGE_REACH = 1e13  # times the automatic grid's first lambda leaves only rounding of a coefficient
DEPTH = 1e-10  # of the first lambda: where a search towards 0 gives up


class Search:
    """A fitter, solved as finely as rounding allows and never less finely than its `tol`."""

    def __init__(self, fitter: PathFitter) -> None:
        self.fitter = fitter
        options = replace(fitter.options, tol=min(fitter.options.tol, _TOL), missing="error")
        self._fine = PathFitter(fitter.data, options, fitter.schema, fitter.total_weight)
        # `first` begins the automatic grid, and from `top` up no lambda changes the fit.
        self.first = float(fitter.lambda_range()[0])
        self.top = self.first * (1 + 1e-10 if options.l1_ratio else _RIDGE_REACH)

    def solve(self, lambdas: Array | float, start: Path) -> Path:
        try:
            return self._fine.solve(np.atleast_1d(lambdas), start)
        except ConvergenceError:
            return self.fitter.solve(np.atleast_1d(lambdas), start)

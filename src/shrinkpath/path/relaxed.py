"""The relaxed fit: the penalty only selects, and the selected coefficients are refitted without it."""

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from shrinkpath.arrays import Array
from shrinkpath.errors import ConvergenceError
from shrinkpath.path.adaptive import effective_rows
from shrinkpath.path.problem import Problem
from shrinkpath.path.unpenalized import Refits
from shrinkpath.results import Path
from shrinkpath.runtime.threads import serial_blas
from shrinkpath.solvers.solutions import Solutions, coordinates_of

_EXACT = 1e-13  # of the null deviance: what is left is rounding


class RelaxedProblem(Problem):
    _shrunk: Path | None = None  # a relaxed path is no start for the penalized solver, so this one is kept

    def solve(
        self,
        lambdas: Array,
        start: Path | None = None,
        may_stop: bool = False,
        advance: Callable[[int], None] | None = None,
    ) -> Path:
        path = self._relaxed(
            super().solve(lambdas, None if start is None else self._shrunk, may_stop), advance
        )
        while may_stop and len(further := self._further(path)):
            path = path.followed_by(self._relaxed(super().solve(further, self._shrunk), advance))
        return path

    def _further(self, path: Path) -> Array:
        """The lambdas that carry an automatic grid on, if y has so little noise that it ends too soon.

        Cross-validation cannot tell: a relaxed score stays flat until the next feature enters.
        """
        standard, n = self.standard, len(self.rows)
        factors = standard.factors[standard.factors < np.inf]
        used = np.count_nonzero(path.values[-1]) / standard.n_outputs
        is_exact = path.deviances[-1] <= _EXACT * path.null_deviance
        if not standard.is_gaussian or len(path) < 2 or is_exact or used >= min(len(factors), n / 4):
            return np.empty(0)
        noise = np.sqrt(path.deviances[-1] / effective_rows(self.rows))
        threshold = path.lambdas[-1] * self.lam_scale * standard.l1_ratio * np.median(factors)
        if threshold < 2 * noise:
            return np.empty(0)
        ratio = path.lambdas[-1] / path.lambdas[-2]
        count = np.ceil(np.log(noise / threshold) / np.log(ratio))
        return np.asarray(path.lambdas[-1] * ratio ** np.arange(1, count + 1))

    def _relaxed(self, shrunk: Path, advance: Callable[[int], None] | None) -> Path:
        if self._shrunk is None:
            self._shrunk = replace(shrunk, _source=None)
        elif len(shrunk) > 1:
            self._shrunk = replace(self._shrunk.followed_by(shrunk), _source=None)
        if self._is_flat:
            return shrunk

        coordinates, selected = self._selected(shrunk)
        is_new = np.append(True, (selected[1:] != selected[:-1]).any(axis=1))
        firsts = np.flatnonzero(is_new)
        repeats, parts = np.diff(firsts, append=len(shrunk)), []
        with serial_blas():
            for refits in self._refits(coordinates, selected[firsts]):
                parts.append(refits)
                if advance:
                    advance(int(repeats[: len(refits.gaps)].sum()))
                repeats = repeats[len(refits.gaps) :]
        solutions = Solutions.join(parts).take(is_new.cumsum() - 1)
        if not solutions.gaps.max() <= self.options.tol:
            error = self._convergence_error(shrunk.lambdas, solutions.gaps)
            raise ConvergenceError(f"In the refit of the selected columns: {error}")
        solutions = solutions._replace(gaps=np.maximum(solutions.gaps, shrunk.gaps))
        return self._path(shrunk.lambdas, solutions, shrunk.stop_reason)

    def _selected(self, shrunk: Path) -> tuple[Array, Array]:
        """The coordinates in use, and for each lambda which of them are selected. Intercepts always are."""
        standard, K = self.standard, self.standard.n_outputs
        used = np.flatnonzero(standard.factors[shrunk.columns] < np.inf)
        used = used[np.argsort(shrunk.columns[used])]
        columns = shrunk.columns[used]
        values = shrunk.values.reshape(len(shrunk), K, len(shrunk.columns))[..., used]
        selected = (values != 0).transpose(0, 2, 1)
        if standard.is_gaussian:  # targets share their columns
            selected = selected.any(axis=2, keepdims=True).repeat(K, axis=2)
        if standard.has_intercept:
            columns = np.append(columns, len(standard.factors))
            selected = np.hstack([selected, np.ones((len(shrunk), 1, K), bool)])
        return coordinates_of(columns, K), selected.reshape(len(shrunk), len(columns) * K)

    def _refits(self, coordinates: Array, supports: Array) -> Iterator[Solutions]:
        refits = Refits(self.standard, coordinates, 1 / effective_rows(self.rows), self._least_squares)
        return refits.of(supports)

    def _least_squares(self, columns: Array) -> Solutions:
        """From the rows themselves, for columns too near to dependent for their Gram matrix."""
        factors = np.full(self.schema.n_features, np.inf)
        factors[columns] = 1.0
        options = replace(
            self.options,
            penalty_factor=factors,
            l1_ratio=0.0,
            feature_groups=None,
            concave=None,
            missing="error",
        )
        return next(Problem(self.rows, options, self.schema).standard.solve(np.zeros(1)))

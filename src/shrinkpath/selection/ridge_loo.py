"""Exact leave-one-out for ridge, from the one decomposition: Allen's PRESS statistic.

Row i's left-out residual is its residual over 1 - leverage. Both are built up from least squares by
adding what the penalty takes away, so that neither cancels when lambda is tiny. Where least squares
fits a row exactly, both are then multiples of lambda, and their ratio has a limit at 0.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from shrinkpath.arrays import Array
from shrinkpath.path import PathFitter
from shrinkpath.results import Path
from shrinkpath.runtime.threads import chunks
from shrinkpath.solvers.factored import low_rank

_EXACT = 1e-10  # 1 - leverage under this is rounding
_PART_VALUES, _FEWEST_ROWS = 2**19, 256  # a part of the rows stays in cache, yet is tall enough for BLAS
MOST_PREDICTIONS = 2**22  # held at once, which is 32 MB


class RidgeLeftOut:
    """As if refitted without each row, with the full data's column scales and total penalty."""

    def __init__(self, fitter: PathFitter, path: Path) -> None:
        self._fitter, self._path, self._rows = fitter, path, fitter.rows
        self._lambdas = path.lambdas * fitter.lam_scale
        self._spectrum = fitter.spectrum(path.lambdas)
        width = len(self._spectrum.costs) + len(path) + fitter.problem.n_outputs
        self.parts = chunks(len(self._rows), max(_PART_VALUES // width, _FEWEST_ROWS))
        self._target_mean = fitter.problem.null_intercept[:, None]

    def runs(self) -> list[slice]:
        K, r = self._spectrum.projections.shape
        return chunks(len(self._path), MOST_PREDICTIONS // (K * (r + self.parts[0].stop)))

    def predictor(self, run: slice) -> Callable[[slice], Array]:
        """A function from some rows to their left-out predictions, (lambdas, K, rows)."""
        spectrum, lambdas = self._spectrum, self._lambdas[run]
        (K, r), L = spectrum.projections.shape, len(lambdas)
        rates = spectrum.costs * spectrum.kept(lambdas)  # the share that is lost, per unit of lambda
        mix, rates = low_rank(rates)
        lost = (rates[:, None] * spectrum.projections).reshape(len(rates) * K, r)

        def predict(part: slice) -> Array:
            rows, shares = self._rows.subset(part), self._rows.shares[part]
            basis = spectrum.basis(self._rows, part).T
            least_residuals = rows.targets.T - self._target_mean - spectrum.projections @ basis
            residuals = (mix @ (lost @ basis).reshape(len(rates), -1)).reshape(L, K, len(rows))
            squares = np.square(basis, out=basis)
            least_slack = 1 - shares * (self._fitter.problem.centred + squares.sum(axis=0))
            slack = mix @ (rates @ squares * shares)
            is_exact = least_slack < _EXACT
            strengths = np.where(is_exact, 1.0, lambdas[:, None]) if is_exact.any() else lambdas[:, None]
            residuals *= strengths[:, None]
            residuals += least_residuals * ~is_exact
            slack *= strengths
            slack += least_slack * ~is_exact
            # A row that an unpenalized direction fits exactly leaves no trace of the fit without it.
            lone = np.flatnonzero(is_exact)
            lone = lone[shares[lone] * (squares[:, lone].T @ (spectrum.costs > 0)) < _EXACT]
            slack[:, lone] = 1
            residuals /= slack[:, None]
            predictions: Array = np.subtract(rows.y.T, residuals, out=residuals)
            for row in lone:
                predictions[..., row] = self._refit(part.start + row, run)
            return predictions

        return predict

    def squared_errors(self) -> Callable[[slice], Array | None]:
        """For many targets: from some rows to their squared errors, summed over targets: (lambdas, rows).

        A sum of squares survives a rotation of the targets, after which only r of them depend on
        lambda. The function gives None for rows among which one is fitted exactly.
        """
        spectrum, centred = self._spectrum, self._fitter.problem.centred
        mix, rates = low_rank(spectrum.costs * spectrum.kept(self._lambdas))
        mix = mix * self._lambdas[:, None]
        turn, turned = np.linalg.qr(spectrum.projections)
        lost = (rates[:, None] * turned).reshape(-1, rates.shape[1])

        def errors(part: slice) -> Array | None:
            rows, shares = self._rows.subset(part), self._rows.shares[part]
            basis = spectrum.basis(self._rows, part)
            least_slack = 1 - shares * (centred + (basis**2).sum(axis=1))
            if (least_slack < _EXACT).any():
                return None
            least = rows.targets - self._target_mean.T - basis @ spectrum.projections.T
            added = (basis @ lost.T).reshape(len(rows), len(rates), -1)
            cross, square = added @ (least @ turn)[..., None], added @ added.transpose(0, 2, 1)
            change = np.einsum("iql,lq->li", 2 * cross + square @ mix.T, mix)
            slack = least_slack + mix @ (rates @ basis.T**2 * shares)
            return np.asarray(((least**2).sum(axis=1) + change) / slack**2)

        return errors

    def _refit(self, row: int, run: slice) -> Array:
        fitter, own = self._fitter, self._rows.subset(slice(row, row + 1))
        factors = fitter.problem.factors * fitter.problem.scaling.scale**2
        options = replace(
            fitter.options, objective="mean", standardize=False, penalty_factor=factors, missing="error"
        )
        others = PathFitter(
            self._rows.subset(np.delete(np.arange(len(self._rows)), row)), options, fitter.schema
        )
        return others.solve(self._lambdas[run] / (1 - self._rows.shares[row])).linear(own)[..., 0]

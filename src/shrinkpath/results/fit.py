"""The model at one lambda."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from shrinkpath.arrays import Array
from shrinkpath.data import Matrix
from shrinkpath.errors import InputError
from shrinkpath.results.hazard import BaselineHazard
from shrinkpath.results.path import Path
from shrinkpath.results.selection import Selection


@dataclass(eq=False, repr=False)
class Fit:
    """Coefficients in the user's units: `coef` is (p,), or (K, p) for K classes or targets."""

    lam: float
    coef: Array
    intercept: Any  # a float, or (K,)
    gap: float
    df: float
    deviance: float
    path: Path
    selection: Selection | None = None
    baseline: BaselineHazard | None = None  # Cox only
    centres: Array | None = None  # the training means of the features in use; 0 without an intercept
    _notes: list[str] | None = None
    _held_out_scores: dict[str, float] | None = None  # found with the notes, from the training rows

    def __repr__(self) -> str:
        used = np.count_nonzero(np.atleast_2d(self.coef).any(axis=0))
        lam = f"{np.min(self.lam):.4g} to {np.max(self.lam):.4g}" if np.ndim(self.lam) else f"{self.lam:.4g}"
        return (
            f"Fit({self.path.schema.family.name} {self.path.options.penalty_title}, lam={lam}, "
            f"{used} of {self.coef.shape[-1]} features, gap={self.gap:.1e})"
        )

    @property
    def l1_ratio(self) -> float:
        return self.path.l1_ratio

    @property
    def coef_std(self) -> Array:
        """Each coefficient times its column's standard deviation, which makes them comparable.

        With `fit_intercept=False` nothing is centred, so it is the column's root mean square instead.
        """
        return np.asarray(self.coef * self.path.spreads)

    @property
    def feature_names(self) -> list[str]:
        return self.path.feature_names

    @property
    def classes(self) -> Array | None:
        return self.path.classes

    @property
    def n_rows(self) -> int:
        return self.path.n_rows

    @property
    def row_numbers(self) -> Array:
        """Each training row's position in the data as given, which may have had rows that were left out."""
        if self.path._source is None:
            raise InputError("This fit no longer holds its training data.", "Refit to get its row numbers.")
        numbers = getattr(getattr(self.path._source, "rows", None), "numbers", None)
        return np.arange(self.n_rows) if numbers is None else np.asarray(numbers)

    def linear(self, X: Matrix) -> Array:
        """The linear predictor without the offset: (n, [K])."""
        with np.errstate(invalid="ignore"):
            eta = X.times(np.atleast_2d(self.coef)).T + self.intercept
        if not np.isfinite(eta).all():
            self.path.schema.refuse_not_finite(X)
        return np.asarray(eta if self.coef.ndim == 2 else eta[:, 0])

    def baseline_hazard(self, stratum: Any = None) -> tuple[Array, Array]:
        """Cox only: the event times, and the cumulative hazard at each for the mean training row."""
        baseline = self._require_baseline()
        times, log_hazard = baseline.curve(baseline.stratum_codes(stratum, 1)[0])
        return times, np.exp(log_hazard)

    def _require_baseline(self) -> BaselineHazard:
        if self.baseline is None:
            raise InputError(
                "Only the cox family has a hazard, and this fit is {name}.", name=self.path.schema.family.name
            )
        return self.baseline


def solved_at(path: Path, lam: float) -> Fit:
    """The fit at one lambda, on the path's grid or off it."""
    if path._source is None:
        raise InputError(
            "This path no longer holds its training data.", "Refit, with shrinkpath.fit(X, y, lam=...)."
        )
    if lam not in path.lambdas or not path.schema.family.is_separable:  # a baseline hazard reads the rows
        path.require_unchanged()
    fit: Fit = path._source.fit_at(lam, path)
    return fit

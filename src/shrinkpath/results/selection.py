"""How lambda was chosen."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from shrinkpath.arrays import Array
from shrinkpath.results.path import Path

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# The best of many lambdas beats the null model a little even on noise, so a clear gain must exceed:
_CLEAR_ERRORS = 2  # standard errors, for a held-out score
_CLEAR_DEVIANCE = 8  # units of deviance, for a criterion


@dataclass(eq=False, repr=False)
class Selection:
    """A rule's score at each of the path's lambdas, with its standard error (0 if the rule has none).

    A score is infinite at a lambda that the rule does not admit. Under a budget, `mean` holds the
    quantity that is limited, and `lam` need not be one of the path's lambdas.
    """

    rule: str
    path: Path
    scoring: str  # what `mean` holds
    mean: Array
    se: Array
    greater_is_better: bool = False
    null_score: float | None = None  # the same score for the model without features
    fold_scores: Array | None = None  # (folds, L)
    _held_out: Callable[[int], Array] | None = None  # predictions at a position on the path
    df: Array | None = None  # effective degrees of freedom without the intercept, if the rule uses them
    limit: float | None = None  # a budget's tau, epsilon or k
    chosen: float | None = None  # the lambda that meets the budget
    candidates: list[Selection] = field(default_factory=list)  # one for each l1_ratio, if a list was given
    target_scores: Array | None = None  # (L, K), if each target chose its own lambda; `mean` is their sum
    gain_errors: Array | None = None  # `gain_se` at each lambda
    _tests: list[Array] | None = None  # the rows that each fold held out

    def __repr__(self) -> str:
        if self.limit is not None:
            return f"Selection({self.rule}, lam={self.lam:.4g}, {self.scoring} <= {self.limit:.4g})"
        return (
            f"Selection({self.rule}, lam={self.lam:.4g}, {self.scoring} "
            f"{self.mean[self.index]:.4g} +- {self.se[self.index]:.2g})"
        )

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_held_out": None, "_tests": None}

    @property
    def lambdas(self) -> Array:
        return self.path.lambdas

    @property
    def l1_ratio(self) -> float:
        return self.path.l1_ratio

    def _largest_within(self, errors: int) -> int:
        """The largest lambda whose score is within 0 or 1 standard errors of the best."""
        if self.chosen is not None:
            return int(np.abs(self.lambdas - self.chosen).argmin())
        losses = -self.mean if self.greater_is_better else self.mean
        tied = losses.min() + 1e-11 * abs(losses.min())  # rounding must not choose along a flat stretch
        best = np.where(losses <= tied, self.lambdas, -1).argmax()
        return int(np.where(losses <= tied + (errors and self.se[best]), self.lambdas, -1).argmax())

    def _lam_within(self, errors: int) -> float:
        return float(self.lambdas[self._largest_within(errors)]) if self.chosen is None else self.chosen

    @property
    def lam_min(self) -> float:
        """The lambda with the best score; the largest if several tie."""
        return self._lam_within(0)

    @property
    def lam_1se(self) -> float:
        """The largest lambda whose score is within one standard error of the best."""
        return self._lam_within(1)

    @property
    def index(self) -> int:
        """The position on the path of the lambda that the rule chose, or of the nearest one."""
        return self._largest_within(1 if self.rule == "1se" else 0)

    @property
    def lam(self) -> float:
        return self.lam_1se if self.rule == "1se" else self.lam_min

    @property
    def gain_se(self) -> float | None:
        """The standard error of the gain over the null model at `lam_min`, paired by fold or by row."""
        return None if self.gain_errors is None else float(self.gain_errors[self._largest_within(0)])

    @property
    def has_signal(self) -> bool | None:
        """Whether the best score is clearly better than the null model's; None if that has none."""
        if self.null_score is None or self.limit is not None:
            return None
        best = self._largest_within(0)
        gain = (
            self.mean[best] - self.null_score if self.greater_is_better else self.null_score - self.mean[best]
        )
        if self.rule in ("aic", "bic"):
            margin = float(_CLEAR_DEVIANCE)
        elif self.rule == "gcv":
            margin = _CLEAR_DEVIANCE * self.mean[best] / self.path.n_rows
        else:  # a file of version 1 has no paired errors
            margin = self.se[best] if self.gain_se is None else _CLEAR_ERRORS * self.gain_se
        return bool(gain > margin + 1e-9 * abs(self.null_score))

    @property
    def predictions(self) -> Array:
        """Each training row's prediction at `lam` from a fit that left it out; NaN if none did."""
        if self._held_out is None:
            raise ValueError(
                "There are no held-out predictions: the rule makes none, or the training data is gone. "
                'Refit with lam="cv" or lam="loo".'
            )
        return self._held_out(self.index)

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draw the score against lambda, with its error bars and the choices."""
        from shrinkpath import plots

        return plots.selection(self, ax=ax)

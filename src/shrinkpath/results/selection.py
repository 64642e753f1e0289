"""How lambda was chosen."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from shrinkpath.arrays import Array
from shrinkpath.errors import InputError
from shrinkpath.results.path import Path

# The best of many lambdas beats the null model a little even on noise, so a clear gain must exceed:
_CLEAR_ERRORS = 2.5  # standard errors, for a held-out score
_CLEAR_DEVIANCE = 12  # units of deviance, for a criterion
_CLEAR_FALL = 25  # rows times the log of the ratio of two errors, even if a few rows make all of the gain
_PER_LAMBDA = ("mean", "se", "df", "gain_errors", "fold_scores")  # on their last axis


def lowest(losses: Array, lambdas: Array, margin: float = 0.0) -> Array:
    """Along the first axis, the position of the largest lambda whose loss is within `margin` of the least."""
    least = losses.min(axis=0)
    is_tied = losses <= least + 1e-11 * np.abs(least) + margin  # rounding must not choose on a flat stretch
    return np.asarray(np.where(is_tied.T, lambdas, -1).argmax(axis=-1))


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
    best: int | None = None  # the position of `lam_min`, which a guard may have moved off the best score
    target_best: Array | None = None  # the same for each target, if each chose its own lambda
    dispersion: float | None = None  # what a criterion's misfit was divided by, if the data called for it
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

    def take(self, index: Array) -> Selection:
        """The scores at some of the path's lambdas."""
        arrays: dict[str, Any] = {
            name: own[..., index] for name in _PER_LAMBDA if (own := getattr(self, name)) is not None
        }
        held_out = self._held_out
        return replace(
            self, path=self.path.take(index), _held_out=held_out and (lambda i: held_out(index[i])), **arrays
        )

    def followed_by(self, other: Selection) -> Selection:
        """With the scores of a further stretch of the same path."""
        arrays: dict[str, Any] = {
            name: np.concatenate([own, getattr(other, name)], axis=-1)
            for name in _PER_LAMBDA
            if (own := getattr(self, name)) is not None
        }
        count, first, second = len(self.path), self._held_out, other._held_out
        held_out = first and second and (lambda i: first(i) if i < count else second(i - count))
        return replace(self, path=self.path.followed_by(other.path), _held_out=held_out, **arrays)

    @property
    def lambdas(self) -> Array:
        return self.path.lambdas

    @property
    def l1_ratio(self) -> float:
        return self.path.l1_ratio

    @property
    def is_validated(self) -> bool:
        """Whether the scores are of held-out rows."""
        return self.rule in ("cv", "1se", "loo")

    @property
    def losses(self) -> Array:
        """`mean`, with the sign that makes less better.

        At the largest lambda folds may have features where the full data has none. The model is then the
        null model, and is not charged for them.
        """
        sign, top = -1 if self.greater_is_better else 1, self.lambdas.argmax()
        losses = sign * self.mean
        if self.null_score is not None and self.gain_errors is not None and self.path.df[top] == 0:
            losses[top] = min(losses[top], sign * self.null_score)
        return losses

    def _largest_within(self, errors: int) -> int:
        """The largest lambda whose score is within 0 or 1 standard errors of the best."""
        if self.chosen is not None:
            return int(np.abs(self.lambdas - self.chosen).argmin())
        losses = self.losses
        best = int(lowest(losses, self.lambdas)) if self.best is None else self.best
        return int(lowest(np.maximum(losses, losses[best]), self.lambdas, self.se[best])) if errors else best

    def _lam_within(self, errors: int) -> float:
        return float(self.lambdas[self._largest_within(errors)]) if self.chosen is None else self.chosen

    @property
    def lam_min(self) -> float:
        """The lambda with the best score that the guards let stand; the largest if several tie."""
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
    def chosen_score(self) -> float:
        """The score at `lam`, summed over the targets if each has its own."""
        if self.target_scores is None:
            return float(self.losses[self.index]) * (-1 if self.greater_is_better else 1)
        return float(self.target_scores[self.target_indices, range(self.target_scores.shape[1])].sum())

    @property
    def target_indices(self) -> Array:
        """Each target's position on the path, if each chose its own lambda."""
        assert self.target_scores is not None
        return lowest(self.target_scores, self.lambdas) if self.target_best is None else self.target_best

    def gains(self) -> Array:
        """By how much each lambda beats the null model."""
        assert self.null_score is not None
        return self.mean - self.null_score if self.greater_is_better else self.null_score - self.mean

    def clear_gains(self) -> Array:
        """Whether each lambda beats the null model by more than luck would."""
        assert self.null_score is not None
        gains, n = self.gains() - 1e-9 * abs(self.null_score), self.path.n_rows
        if self.rule in ("aic", "bic"):
            return gains > _CLEAR_DEVIANCE
        if self.rule == "gcv":
            return np.asarray(gains > _CLEAR_DEVIANCE * self.mean / n)
        # A file of version 1 has no paired errors.
        is_clear = gains > (self.se if self.gain_errors is None else _CLEAR_ERRORS * self.gain_errors)
        if self.scoring in ("squared_error", "deviance"):
            is_clear |= self.mean < self.null_score * np.exp(-_CLEAR_FALL / n)
        return np.asarray(is_clear)

    @property
    def has_signal(self) -> bool | None:
        """Whether the best score is clearly better than the null model's; None if that has none."""
        if self.null_score is None or self.limit is not None:
            return None
        return bool(self.clear_gains()[self._largest_within(0)])

    @property
    def predictions(self) -> Array:
        """Each training row's prediction at `lam` from a fit that left it out; NaN if none did."""
        if self._held_out is None:
            raise InputError(
                "There are no held-out predictions: the rule makes none, or the training data is gone.",
                'Refit with {lam:"cv"} or {lam:"loo"}.',
            )
        self.path.require_unchanged()
        return self._held_out(self.index)

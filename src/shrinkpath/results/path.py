"""The solutions at many lambdas."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Protocol

import numpy as np

from shrinkpath.arrays import Array
from shrinkpath.data import Matrix, Rows
from shrinkpath.errors import InputError
from shrinkpath.options import Options
from shrinkpath.results.schema import Schema
from shrinkpath.runtime import memory

_PER_LAMBDA = ("lambdas", "intercepts", "gaps", "df", "deviances")


class Refitter(Protocol):
    """The training data, as far as a path needs it."""

    def fit_at(self, lam: float, path: Path) -> Any: ...


@dataclass(eq=False, repr=False)
class Path:
    """A solution for each lambda, in the user's units. With K classes or targets, shapes gain that axis.

    `df` leaves out the intercept. It is the trace of the hat matrix for Gaussian ridge, and otherwise
    the number of nonzero coefficients. `deviances` are weighted means over the training rows.
    """

    lambdas: Array
    intercepts: Array  # (L, [K])
    gaps: Array
    df: Array
    deviances: Array
    columns: Array  # the features that are ever nonzero
    values: Array  # (L, [K,] columns): their coefficients; `Factored` for ridge with many targets
    spreads: Array  # each feature's standard deviation (root mean square without an intercept)
    null_intercept: Array  # of the model without features
    null_deviance: float
    n_rows: int
    options: Options
    schema: Schema
    stop_reason: str | None = None  # why an automatic grid ended early
    adaptive_factors: Array | None = None  # what adaptive=True multiplied each penalty factor by
    _source: Refitter | None = None
    _has_changed: Callable[[Path], bool] | None = None  # asks that of the caller's data

    def __len__(self) -> int:
        return len(self.lambdas)

    def __repr__(self) -> str:
        return (
            f"Path({self.schema.family.name} {self.options.penalty_title}, {len(self)} lambdas from "
            f"{self.lambdas[0]:.4g} to {self.lambdas[-1]:.4g}, {self.schema.n_features} features)"
        )

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_source": None, "_has_changed": None}

    def forget_data(self) -> None:
        self._source = self._has_changed = None

    def data_has_changed(self) -> bool:
        return self._has_changed is not None and self._has_changed(self)

    def require_unchanged(self) -> None:
        """For whatever reads the training rows again, after the call that fitted them has returned."""
        if self.data_has_changed():
            raise InputError(
                "The training data has changed since the fit, and this needs to read it again.",
                "Fit again, or fit to a copy of {X} if you mean to change it in place.",
            )

    @property
    def coefs(self) -> Array:
        """(L, [K,] p)."""
        return self.widened(self.values)

    def widened(self, values: Array) -> Array:
        """Values for `columns`, on the last axis, spread over all features."""
        shape = (*values.shape[:-1], self.schema.n_features)
        memory.require(
            math.prod(shape), "The coefficients", "Use path.values and path.columns, which omit zeros."
        )
        coefs = np.zeros(shape)
        coefs[..., self.columns] = values
        return coefs

    @property
    def l1_ratio(self) -> float:
        return self.options.l1_ratio

    @property
    def penalty_words(self) -> str:
        """Such as "relaxed adaptive lasso"."""
        options = self.options
        words = {"relaxed": options.relax, "adaptive": options.adaptive, options.penalty_title: True}
        return " ".join(word for word, applies in words.items() if applies)

    @property
    def feature_names(self) -> list[str]:
        return self.schema.feature_names

    @property
    def classes(self) -> Array | None:
        return self.schema.classes

    def take(self, index: Array | slice) -> Path:
        """The path at some of its lambdas."""
        return replace(self, **{name: getattr(self, name)[index] for name in (*_PER_LAMBDA, "values")})

    def followed_by(self, other: Path) -> Path:
        """One path of both, which must solve the same problem."""
        columns = np.union1d(self.columns, other.columns)
        values = np.zeros((len(self) + len(other), *self.values.shape[1:-1], len(columns)))
        values[: len(self), ..., np.searchsorted(columns, self.columns)] = self.values
        values[len(self) :, ..., np.searchsorted(columns, other.columns)] = other.values
        joined: dict[str, Any] = {
            name: np.concatenate([getattr(self, name), getattr(other, name)]) for name in _PER_LAMBDA
        }
        return replace(other, columns=columns, values=values, **joined)

    def linear(self, rows: Rows) -> Array:
        """The linear predictors with the offset, as solvers shape them: (L, K, n)."""
        return rows.with_offset(self._linear(rows.X))

    def _linear(self, X: Matrix) -> Array:
        table = np.asarray(self.values).reshape(self.intercepts.size, -1)
        eta = X.times(table, self.columns).reshape(len(self), -1, X.shape[0])
        eta += self.intercepts.reshape(len(self), -1, 1)
        return eta

    def predict(self, X: Any, *, offset: Any = None, exposure: Any = None, kind: str = "mean") -> Array:
        """As `Fit.predict`, at every lambda: (n, L, [K])."""
        matrix = self.schema.matrix(X)
        if not np.isfinite(matrix.raw_moments(np.ones(matrix.shape[0]))[0]).all():
            self.schema.refuse_not_finite(matrix)
        eta = self._linear(matrix).transpose(2, 0, 1).reshape(matrix.shape[0], *self.intercepts.shape)
        return self.schema.respond(eta, self.schema.offset(X, offset, exposure), kind, is_path=True)

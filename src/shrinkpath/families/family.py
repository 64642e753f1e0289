"""What a family gives the solvers.

The loss is half the weighted mean deviance, so it is never negative. Linear predictors come in
blocks, shaped (L, K, n) for L lambdas, K outputs and n rows.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import numpy as np

from shrinkpath import checks
from shrinkpath.arrays import Array
from shrinkpath.data import Matrix


class Target(NamedTuple):
    y: Array
    weights: Array


class Evaluation(NamedTuple):
    losses: Array  # (L,)
    gradients: Array  # in the linear predictor: (L, K, n)
    pearson: Array | None = None  # c such that scaling the gradient by s adds at most c (1 - s)^2 to the gap


@dataclass(frozen=True)
class Family(ABC):
    name: ClassVar[str]
    is_separable: ClassVar[bool] = True  # the loss is a sum over rows
    is_coupled: ClassVar[bool] = False  # `curvature` is not the whole Hessian in the linear predictor
    has_intercept: ClassVar[bool] = True

    def encode(self, y: Any) -> tuple[Array, Array | None]:
        """The user's y as checked numbers, with its class labels if it has any."""
        return checks.one_per_row(checks.finite_floats(y, "y"), "y"), None

    def check_fittable(self, y: Array, classes: Array | None) -> None:  # noqa: B027
        """Raise if a training set with this y has no finite null model."""

    def n_outputs(self, y: Array) -> int:
        return 1 if y.ndim == 1 else int(y.shape[1])

    def fold_strata(self, y: Array) -> Array | None:
        """Labels that every fold should hold in equal shares."""
        return None

    def target(self, y: Array, weights: Array, strata: Array | None = None) -> Any:
        """Whatever the methods below need of the rows, worked out once."""
        return Target(np.ascontiguousarray(y.T), weights)

    @abstractmethod
    def evaluate(self, eta: Array, target: Any) -> Evaluation:
        """May overwrite `eta`."""

    @abstractmethod
    def curvature(self, eta: Array, target: Any) -> Array:
        """The Hessian's diagonal in one linear predictor, or a bound on it: (K, n)."""

    def hessian(
        self, eta: Array, target: Any, X: Matrix, columns: Array, outputs: Array, dtype: Any
    ) -> Array:
        """The Hessian in the coefficients that join `columns` of X to `outputs`, pair by pair."""
        return X.gram(self.curvature(eta, target)[0], dtype=dtype)

    @abstractmethod
    def link(self, mean: Array) -> Array:
        """The linear predictor that has this mean; outputs lie on the last axis."""

    @abstractmethod
    def mean(self, eta: Array) -> Array:
        """The inverse of `link`."""

    def separates(self, eta: Array, y: Array) -> bool:
        """Whether this linear predictor, (K, n), classifies every row correctly."""
        return False


class LogLinkFamily(Family):
    """A family for positive means."""

    def link(self, mean: Array) -> Array:
        return np.log(mean)

    def mean(self, eta: Array) -> Array:
        return np.exp(eta)


class CountFamily(LogLinkFamily):
    """A family for targets that are positive or zero."""

    def encode(self, y: Any) -> tuple[Array, None]:
        y = super().encode(y)[0]
        checks.refuse(y < 0, y, "y", f"The {self.name} family takes no negative values.")
        return y, None

    def check_fittable(self, y: Array, classes: Array | None) -> None:
        if not y.any():
            raise ValueError(f"y is 0 in every row, so the {self.name} family has no rate to fit.")


class ClassFamily(Family):
    """A family for class labels."""

    @abstractmethod
    def codes(self, y: Array) -> Array:
        """Each row's position in the class labels."""

    @abstractmethod
    def classify(self, eta: Array) -> Array:
        """The most likely class's position; outputs lie on the last axis."""

    def fold_strata(self, y: Array) -> Array:
        return self.codes(y)

    def separates(self, eta: Array, y: Array) -> bool:
        return bool((self.classify(eta.T.reshape(y.shape)) == self.codes(y)).all())

    def check_fittable(self, y: Array, classes: Array | None) -> None:
        assert classes is not None
        present = np.bincount(self.codes(y), minlength=len(classes)) > 0
        if present.sum() == 1:
            raise ValueError(
                f"y has one class only, {classes[present].tolist()[0]!r}; at least two are needed."
            )
        if not present.all():
            raise ValueError(f"y has no row of class {classes[~present].tolist()[0]!r} to train on.")

"""What a family gives the solvers.

The loss is half the weighted mean deviance, so it is never negative. Linear predictors come in
blocks, shaped (L, K, n) for L lambdas, K outputs and n rows.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import numpy as np

from shrinkpath import checks
from shrinkpath.arrays import Array
from shrinkpath.data import Matrix
from shrinkpath.errors import InputError
from shrinkpath.parts import Part


class Target(NamedTuple):
    y: Array
    weights: Array


class LossTerms(NamedTuple):
    losses: Array  # (L,)
    gradients: Array  # in the linear predictor: (L, K, n)
    pearson: Array | None = None  # c such that scaling the gradient by s adds at most c (1 - s)^2 to the gap


class CompiledLoss(NamedTuple):
    """`kernel(eta, table, indices, figures)` turns a block of linear predictors into its gradients in place,
    and writes the losses and the Pearson terms to `figures`, (2, L). All are writable, C-ordered arrays.
    """

    kernel: Callable[[Array, Array, Array, Array], None]
    table: Array  # what it needs of the rows, as lines of floats
    indices: Array = np.empty(0, np.int64)


@dataclass(frozen=True)
class Family(Part):
    """A convex loss of the linear predictor eta, whose lowest value in each row is 0.

    A new family needs a `name`, `loss` and `derivatives`, and `mean` and `link` unless eta is the
    prediction. For speed, or if rows or outputs act on each other, it overrides `evaluate` and `curvature`
    in place of `loss` and `derivatives`.
    """

    registry: ClassVar[dict[str, Any]] = {}

    is_least_squares: ClassVar[bool] = False  # so moments and decompositions can solve it
    is_separable: ClassVar[bool] = True  # the loss is a sum over rows
    is_compiled: ClassVar[bool] = False  # `compiled` gives its loss as a kernel
    is_survival: ClassVar[bool] = False  # y is a time and an event
    has_intercept: ClassVar[bool] = True
    is_likelihood: ClassVar[bool] = False  # of an exponential family, so its null fit is y's mean
    has_dispersion: ClassVar[bool] = True  # the noise has a scale of its own, which the mean does not fix
    is_ordinal: ClassVar[bool] = False  # the loss falls to 0 wherever eta puts the rows in the right order
    is_shift_invariant: ClassVar[bool] = False  # adding the same number to all outputs changes nothing
    scores: ClassVar[tuple[str, ...]] = ("deviance", "squared_error", "absolute_error")  # the default first

    # Words for the summary: what eta is, and what exp(coefficient) is if that means something.
    eta_words: ClassVar[str] = "the linear predictor"
    ratio_words: ClassVar[str | None] = None

    def eta_unit(self, y: Array) -> float:
        """A change of eta that matters, to judge rounding by. It may err on the small side."""
        is_in_units_of_y = type(self).link is Family.link
        return (min(float(y.std()), 1.0) or 1.0) if is_in_units_of_y else 1.0

    def loss(self, y: Array, eta: Array) -> Array:
        """Half the unit deviance, for each value of eta. Rows lie on the last axis."""
        raise NotImplementedError

    def derivatives(self, y: Array, eta: Array) -> tuple[Array, Array]:
        """The first and second derivative of `loss` in eta. The second only steers, so a bound will do."""
        raise NotImplementedError

    def mean(self, eta: Array) -> Array:
        """The prediction; outputs lie on the last axis."""
        return eta

    def link(self, mean: Array) -> Array:
        """The inverse of `mean`."""
        return mean

    def encode(self, y: Any) -> tuple[Array, Array | None]:
        """The user's y as checked numbers, with its class labels if it has any."""
        return checks.one_per_row(checks.finite_floats(y, "y"), "y"), None

    def check_fittable(self, y: Array, classes: Array | None) -> None:
        """Raise if a training set with this y has no finite null model."""

    def n_outputs(self, y: Array) -> int:
        return 1 if y.ndim == 1 else int(y.shape[1])

    def fold_strata(self, y: Array) -> Array | None:
        """Labels that every fold should hold in equal shares."""
        return None

    def events(self, y: Array) -> Array | None:
        """1 for each row that counts toward the size of the sample, if some do not."""
        return None

    def separates(self, eta: Array, y: Array) -> bool:
        """Whether this linear predictor, (K, n), classifies every row correctly."""
        return False

    def target(self, y: Array, weights: Array, strata: Array | None = None) -> Any:
        """Whatever the methods below need of the rows, worked out once."""
        return Target(np.ascontiguousarray(y.T), weights)

    def compiled(self, target: Any) -> CompiledLoss | None:
        """The loss as a kernel, if it has one."""
        return target if isinstance(target, CompiledLoss) else None

    def evaluate(self, eta: Array, target: Any) -> LossTerms:
        """For a block of linear predictors, which it may overwrite."""
        if compiled := self.compiled(target):
            eta, figures = np.ascontiguousarray(eta, np.float64), np.empty((2, len(eta)))
            compiled.kernel(eta, compiled.table, compiled.indices, figures)
            return LossTerms(figures[0], eta, figures[1])
        losses = self.loss(target.y, eta).sum(axis=1) @ target.weights
        return LossTerms(losses, self.derivatives(target.y, eta)[0] * target.weights)

    def curvature(self, eta: Array, target: Any) -> Array:
        """The Hessian's diagonal in one linear predictor, or a bound on it: (K, n)."""
        return np.asarray(np.broadcast_to(self.derivatives(target.y, eta)[1] * target.weights, eta.shape))

    def hessian(
        self, eta: Array, target: Any, X: Matrix, columns: Array, outputs: Array, dtype: Any
    ) -> Array:
        """The Hessian in the coefficients that join `columns` of X to `outputs`, pair by pair."""
        return X.gram(self.curvature(eta, target)[0], dtype=dtype)


class LogLinkFamily(Family):
    """A family for positive means."""

    eta_words = "the log of the prediction"
    ratio_words = "mean ratio"
    is_likelihood = True

    def link(self, mean: Array) -> Array:
        return np.log(mean)

    def mean(self, eta: Array) -> Array:
        return np.exp(eta)


class CountFamily(LogLinkFamily):
    """A family for targets that are positive or zero."""

    def encode(self, y: Any) -> tuple[Array, None]:
        y = super().encode(y)[0]
        checks.refuse(y < 0, y, "y", "The {kind} family takes no negative values.", kind=self.name)
        return y, None

    def check_fittable(self, y: Array, classes: Array | None) -> None:
        if not y.any():
            raise InputError(
                "{y} is 0 in every row, so the {name} family has no rate to fit.", name=self.name
            )


class ClassFamily(Family, ABC):
    """A family for class labels."""

    is_likelihood = True
    has_dispersion = False
    is_ordinal = True
    scores = (*Family.scores, "misclassification", "auc")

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
            raise InputError(
                "{y} has one class only, {label!r}; at least two are needed.",
                label=classes[present].tolist()[0],
            )
        if not present.all():
            raise InputError(
                "{y} has no row of class {label!r} to train on.", label=classes[~present].tolist()[0]
            )

"""What a penalty gives the solvers.

Solvers see the coefficients as one vector of *coordinates*: column j's coefficient for output k is
coordinate `j * K + k`, and a fitted intercept is one more column, the last. Blocks of points have
one row per lambda.
"""

from abc import ABC, abstractmethod
from typing import NamedTuple, Protocol, Self

from shrinkpath.arrays import EPS, Array

# The error allowed in gradient j is ROUNDING * norms[j] * (residual_size + sum norms * |b|).
ROUNDING = 16 * EPS


class Points(NamedTuple):
    """Coefficients, (L, m), with the loss and its gradient at each."""

    coefs: Array
    losses: Array
    gradients: Array
    pearson: Array  # see Family.pearson


class Quadratic(Protocol):
    """A second-order model of the loss on the working set."""

    norms: Array  # square roots of the Hessian's diagonal
    residual_size: float
    is_exact: bool  # the loss is this quadratic
    gave_up: bool  # an iterative solve ran out of patience

    def minimize(
        self, coefs: Array, gradients: Array, strengths: Array, terms: Array, targets: Array, chain: bool
    ) -> None:
        """Add an elastic net and solve in place; `kernels.coordinate_descent.solve` explains the rest."""


class Penalty(ABC):
    rest: Array  # where an infinite lambda puts each coordinate: 0, or the bound nearest to it
    is_unpenalized: Array  # free at every lambda
    is_forced: Array  # may be nonzero at every lambda, so never screened out

    @abstractmethod
    def restricted(self, coordinates: Array) -> Self:
        """The same penalty on some coordinates, in rising order."""

    @abstractmethod
    def entry(self, gradients: Array) -> Array:
        """The lambda below which each gradient would move its coordinate from rest; 0 if it is forced."""

    @property
    @abstractmethod
    def gradient_per_lambda(self) -> float:
        """The smallest change of all gradients that can change an `entry` by 1."""

    @abstractmethod
    def values(self, coefs: Array, lambdas: Array) -> Array:
        """The penalty of each row, lambda included."""

    @abstractmethod
    def minimize(
        self, model: Quadratic, coefs: Array, gradients: Array, lambdas: Array, precision: Array, chain: bool
    ) -> tuple[Array, Array]:
        """Minimize the model, centred on each row, plus the penalty; also return the model's gradients.

        With `chain` all rows are the same point, and each lambda starts from the one before. An
        iterative method may stop once violations are `precision` times lambda (with `chain`) or
        times what they were at the start.
        """

    @abstractmethod
    def certify(self, model: Quadratic, points: Points, lambdas: Array) -> tuple[Array, Array]:
        """The objective and the absolute duality gap of each point."""

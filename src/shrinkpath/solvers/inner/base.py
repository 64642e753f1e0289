"""What an inner solver is given, and what it offers to the Newton steps around it.

Solvers see the coefficients as one vector of *coordinates*: column j's coefficient for output k is
coordinate `j * K + k`, and a fitted intercept is one more column, the last. Blocks of points have
one row per lambda.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, ClassVar, NamedTuple, Protocol, Self

import numpy as np

from shrinkpath import kernels
from shrinkpath.arrays import EPS, Array
from shrinkpath.data.matrix import Columns

# The error allowed in gradient j is ROUNDING * norms[j] * (residual_size + sum norms * |b|).
ROUNDING = 16 * EPS
MOST_NOISE = 1e8  # of that sum over residual_size: runaway coefficients earn no allowance
MOST_CALLS_PER_ROW = 2000  # of a kernel that hands back control about once a second, before it is given up


class Points(NamedTuple):
    """Coefficients, (L, m), with the loss and its gradient at each."""

    coefs: Array
    losses: Array
    gradients: Array
    pearson: Array  # see families.family.LossTerms; inf if there is none


class DescentModel(NamedTuple):
    """A Hessian for block descent: A'A - u u' for `columns` A and `rank_one` u, or else the columns' own."""

    columns: Columns
    rank_one: Array
    n: int  # the length of a column
    is_gram: bool
    norms: Array  # square roots of the diagonal
    patience: int  # sweeps that take about as long as factoring would
    memo: list[Any]  # what the inner solver has worked out from it
    n_outputs: int = 1  # that share it

    @property
    def is_rough(self) -> bool:
        return bool(self.columns.values.dtype == np.float32)

    @property
    def gram(self) -> Array:
        return self.columns.values.reshape(self.n, self.n)

    def among(self, blocks: Array) -> Array:
        """The Hessian among the columns in each row of `blocks`."""
        if self.is_gram:
            return np.asarray(self.gram[blocks[:, :, None], blocks[:, None]])
        grams = np.empty((*blocks.shape, blocks.shape[1]))
        kernels.blocks.block_grams(*self.columns, self.rank_one, self.n, blocks, grams)
        return grams


# Solves in place, and says if it finished. It is given a Hessian, the coordinates that this belongs to
# (None for all), and their coefficients and gradients.
Descent = Callable[[DescentModel, Array | None, Array, Array], bool]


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

    def times(self, step: Array) -> Array:
        """The Hessian times one vector."""

    def among(self, coordinates: Array) -> Array:
        """The Hessian in some coordinates, in rising order."""

    def descend(self, solve: Descent, coefs: Array, gradients: Array) -> None:
        """Let block descent work on the Hessian."""


class Tunable(Protocol):
    def prepare_for_descent(self, ties_outputs: bool) -> None: ...


class InnerSolver(ABC):
    """A penalty laid out over coordinates, with its factors and bounds, and a method that suits it."""

    is_convex: ClassVar[bool] = True  # if not, a solution depends on where the search began
    strong_rule_margin: float = 1.0  # how far an `entry` strays from its trend, against the lasso's
    rest: Array  # where an infinite lambda puts each coordinate: 0, or the bound nearest to it
    is_unpenalized: Array  # free at every lambda
    is_forced: Array  # may be nonzero at every lambda, so never screened out

    @abstractmethod
    def restricted(self, coordinates: Array) -> Self:
        """The same penalty on some coordinates, in rising order."""

    def prepare(self, loss: Tunable) -> None:  # noqa: B027
        """Ask the loss for the form of model that this method works best on."""

    def complete(self, chosen: Array) -> None:  # noqa: B027
        """Mark the coordinates that cannot be left out of a working set with the marked ones."""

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

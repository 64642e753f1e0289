"""The smooth part of the objective, on the penalty's scale, as solvers see it."""

from abc import ABC, abstractmethod

import numpy as np

from shrinkpath.arrays import Array
from shrinkpath.data import Moments, Scaling
from shrinkpath.solvers.inner.base import Points, Quadratic
from shrinkpath.solvers.quadratics import GramQuadratic, for_each_output

FULL_EFFORT = 6  # the `effort` that buys the exact Hessian
_CANCELLATION = 300  # coefficients this many times the size of y mean columns near dependence


class Loss(ABC):
    """A loss over the coordinates of a working set; all others are zero."""

    n_coordinates: int
    is_quadratic: bool
    most_lambdas: int = 1000  # in one block
    lambdas_at_once: int = 1  # that cost its kernels no more than one
    is_tall: bool = False  # rows so outnumber columns that gradients foretell the working set
    room: int = 150  # idle coordinates that a working set can carry at little cost

    def is_worth_screening(self, n_lambdas: int) -> bool:
        """Whether leaving coordinates out of the working set saves more than checking them costs."""
        return False

    def prepare_for_descent(self, ties_outputs: bool) -> None:  # noqa: B027
        """Choose models for a penalty that sweeps, and that may need all outputs of a column at once."""

    @abstractmethod
    def focus(self, coordinates: Array) -> None:
        """Make these coordinates, in rising order, the working set."""

    @abstractmethod
    def evaluate(self, coefs: Array) -> Points:
        """The loss and its gradient at each row of `coefs`."""

    @abstractmethod
    def quadratic(self, coefs: Array, effort: int = 0) -> Quadratic:
        """The model at one point. `effort` counts those that were not enough, and buys a better one."""

    @abstractmethod
    def full_gradients(self, coefs: Array) -> Array:
        """The gradient in every coordinate."""

    def best_of(self, starts: Array) -> Array:
        """The row of coefficients with the lowest loss."""
        losses = np.zeros(1) if len(starts) == 1 else self.evaluate(starts).losses
        return np.asarray(starts[np.nan_to_num(losses, nan=np.inf).argmin()])

    def predictor_range(self, step: Array) -> float:
        """By how much a step in the coefficients moves the linear predictor of the row it moves most."""
        raise NotImplementedError


def has_sound_digits(sizes: Array, null_objective: Array | float) -> Array:
    """Whether a Gram matrix is precise enough for coefficients whose effects add up to these sizes."""
    return sizes**2 <= _CANCELLATION**2 * 2 * null_objective


def least_squares_at(
    coefs: Array, products: Array, cross: Array, square: Array | float
) -> tuple[Array, Array]:
    """The losses and gradients, from the coefficients' `products` with the Gram matrix (overwritten)."""
    products -= cross
    return np.maximum((np.vecdot(coefs, products) - np.vecdot(coefs, cross) + square) / 2, 0.0), products


class MomentLoss(Loss):
    """Least squares from the moments alone: the rows are never read again."""

    is_quadratic = True

    def __init__(self, moments: Moments, scaling: Scaling, centred: bool) -> None:
        self._whole_gram, self._whole_cross, squares = moments.scaled(scaling.scale, centred)
        self._target_square, self._n_outputs = float(squares.sum()), len(squares)
        self.n_coordinates = self._whole_cross.size

    def focus(self, coordinates: Array) -> None:
        self._gram, self._cross = self._whole_gram, self._whole_cross.T.ravel()
        self._columns = coordinates[:: self._n_outputs] // self._n_outputs
        if len(coordinates) < self.n_coordinates:
            self._gram, self._cross = (
                self._gram[np.ix_(self._columns, self._columns)],
                self._cross[coordinates],
            )
        self._model = for_each_output(
            GramQuadratic(self._gram, self._target_square**0.5, True), self._n_outputs
        )

    def _times(self, gram: Array, coefs: Array) -> Array:
        if self._n_outputs == 1:
            return coefs @ gram
        return (gram.T @ coefs.reshape(len(coefs), len(gram), self._n_outputs)).reshape(len(coefs), -1)

    def evaluate(self, coefs: Array) -> Points:
        products = self._times(self._gram, coefs)
        losses, gradients = least_squares_at(coefs, products, self._cross, self._target_square)
        return Points(coefs, losses, gradients, losses.copy())

    def quadratic(self, coefs: Array, effort: int = 0) -> Quadratic:
        return self._model

    def full_gradients(self, coefs: Array) -> Array:
        return self._times(self._whole_gram[self._columns], coefs) - self._whole_cross.T.ravel()

"""Any family's loss, from rows that are read again for each evaluation."""

from collections.abc import Callable

import numpy as np

from shrinkpath.arrays import Array
from shrinkpath.data import Dataset, Rows, Scaling
from shrinkpath.errors import TooLargeError
from shrinkpath.families import Family
from shrinkpath.solvers.inner.base import Points, Quadratic
from shrinkpath.solvers.loss import FULL_EFFORT, Loss
from shrinkpath.solvers.quadratics import GramQuadratic
from shrinkpath.solvers.row_loss import FLOAT64_ERROR, RowLoss
from shrinkpath.solvers.thresholds import HESSIAN_MOST


class StreamedLoss(Loss):
    """The weighted mean of each chunk's own loss. Passes are the cost, so no coordinate is screened out."""

    is_quadratic = False
    most_lambdas = 25

    def __init__(
        self, rows: Dataset, scaling: Scaling, family: Family, centred: bool, has_intercept: bool
    ) -> None:
        self._rows, self._model = rows, (scaling, family, centred, has_intercept)
        self.n_coordinates = (rows.shape[1] + has_intercept) * family.n_outputs(rows.outcomes)
        if self.n_coordinates > HESSIAN_MOST:
            raise TooLargeError(
                f"This model has {self.n_coordinates:,} coefficients, and the limit for streamed data is "
                f"{HESSIAN_MOST:,}.",
                "Use fewer columns or classes.",
            )

    def focus(self, coordinates: Array) -> None:
        self._coordinates = coordinates

    def _on_chunk(self, coordinates: Array, measure: Callable[[RowLoss], Array]) -> Callable[[Rows], Array]:
        model = self._model  # a cluster is sent this, and not the loss with its data

        def function(chunk: Rows) -> Array:
            loss = RowLoss(chunk, *model)
            loss.focus(coordinates)
            return measure(loss)

        return function

    def _evaluate(self, coordinates: Array, coefs: Array) -> Points:
        def figures(loss: RowLoss) -> Array:
            points = loss.evaluate(coefs)
            return np.column_stack([points.losses, points.pearson, points.gradients])

        table = self._rows.average(self._on_chunk(coordinates, figures))
        return Points(coefs, table[:, 0].copy(), table[:, 2:].copy(), table[:, 1].copy())

    def evaluate(self, coefs: Array) -> Points:
        return self._evaluate(self._coordinates, coefs)

    def full_gradients(self, coefs: Array) -> Array:
        everywhere = np.zeros((len(coefs), self.n_coordinates))
        everywhere[:, self._coordinates] = coefs
        return self._evaluate(np.arange(self.n_coordinates), everywhere).gradients

    def quadratic(self, coefs: Array, effort: int = 0) -> Quadratic:
        def figures(loss: RowLoss) -> Array:
            model = loss.quadratic(coefs, FULL_EFFORT)
            assert isinstance(model, GramQuadratic)
            return np.append(model.hessian, model.residual_size**2)

        flat = self._rows.average(self._on_chunk(self._coordinates, figures))
        return GramQuadratic(
            flat[:-1].reshape(len(coefs), len(coefs)), float(flat[-1]) ** 0.5, False, FLOAT64_ERROR
        )

    def predictor_range(self, step: Array) -> float:
        reach = self._on_chunk(self._coordinates, lambda loss: np.array(loss.predictor_range(step)))
        return float(self._rows.reduce(reach, lambda a, b: np.asarray(np.maximum(a, b))))

"""A model of the Hessian for many classes, whose cost grows with their number and not with its square.

Each class keeps its own block B_k of the Hessian. All that is kept of how the classes act on each other is
that a common shift c of their coefficients changes nothing:

    d'Hd  ~  min over c of  sum_k (d_k - c)' B_k (d_k - c).

That is close where each class is confused with many others. Where a few are confused only with each other,
Newton steps are slow, and the loss goes back to the whole Hessian.
"""

import numpy as np

from shrinkpath import kernels
from shrinkpath.arrays import Array
from shrinkpath.runtime.threads import checkpoint
from shrinkpath.solvers.quadratics import GramQuadratic, SeparateQuadratics

_FEWEST_CLASSES, _FEWEST_COEFFICIENTS = (
    20,
    700,
)  # below either, the whole Hessian saves more steps than it costs
_ROWS_PER_COLUMN = 10  # so that a sweep costs far less than a pass over the rows
_MOST_SWEEPS = 100  # the model is rough, so more would cost more than another Newton step
_LEAST_CURVATURE = 1e-290  # steps divide by it


class ClassBlocks(SeparateQuadratics):
    """Only the elastic net sees the common shift. For other penalties the classes stay separate."""

    def __init__(self, blocks: Array, columns: Array, outputs: Array, residual_size: float) -> None:
        """`blocks` is (K, p, p), and coordinate i joins `columns[i]` to `outputs[i]`."""
        n_classes, n_columns, _ = blocks.shape
        self._blocks = blocks + _LEAST_CURVATURE * np.eye(n_columns)
        self._coordinates = np.full((n_columns, n_classes), -1)
        self._coordinates[columns, outputs] = np.arange(len(columns))
        owns = zip(self._blocks, self._coordinates.T >= 0, strict=True)
        super().__init__(
            [GramQuadratic(block[own][:, own], residual_size, False) for block, own in owns], outputs
        )

    @staticmethod
    def suits(n_rows: int, n_columns: int, n_classes: int, n_coefficients: int) -> bool:
        is_large = n_classes >= _FEWEST_CLASSES and n_coefficients >= _FEWEST_COEFFICIENTS
        is_smaller = n_classes * n_columns**2 < n_coefficients**2 / 4
        return is_large and is_smaller and n_rows >= _ROWS_PER_COLUMN * n_columns

    def minimize(
        self, coefs: Array, gradients: Array, strengths: Array, terms: Array, targets: Array, chain: bool
    ) -> None:
        checkpoint()
        problem = coefs, gradients, strengths, terms, targets, chain
        kernels.class_blocks.solve(self._blocks, self._coordinates, *problem, _MOST_SWEEPS)

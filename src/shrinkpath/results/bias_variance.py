"""The errors of a penalized fit when the truth is known."""

from dataclasses import dataclass

import numpy as np

from shrinkpath.arrays import Array


@dataclass(eq=False, repr=False)
class BiasVariance:
    """Expected squared errors at each lambda: summed over coefficients, or averaged over predictions.

    At any lambda between 0 and `theobald_bound`, ridge beats least squares for every linear function
    of the coefficients. It is None where the theorem does not hold: for dependent columns, bounds,
    or an excluded column that matters.
    """

    lambdas: Array
    bias2: Array
    variance: Array
    theobald_bound: float | None
    penalty: str
    of: str  # "coefficients" or "predictions"
    n_simulations: int  # 0 for the closed form

    def __repr__(self) -> str:
        best = self.mse.argmin()
        return (
            f"BiasVariance({self.penalty} {self.of}, smallest mse {self.mse[best]:.4g} "
            f"at lam={self.lambdas[best]:.4g})"
        )

    @property
    def mse(self) -> Array:
        return np.asarray(self.bias2 + self.variance)

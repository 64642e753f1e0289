"""The lasso's penalty (Tibshirani 1996). With a ridge part it is the elastic net (Zou and Hastie 2005)."""

from dataclasses import dataclass

import numpy as np

from shrinkpath.arrays import Array
from shrinkpath.penalties.penalty import Penalty


@dataclass(frozen=True)
class L1(Penalty):
    name = "lasso"
    takes_bounds = True

    def value(self, b: Array) -> float:
        return float(np.abs(b).sum())

    def prox(self, b: Array, step: float) -> Array:
        return np.asarray(b - np.clip(b, -step, step))

    def dual_norm(self, g: Array) -> float:
        return float(np.abs(g).max(initial=0))

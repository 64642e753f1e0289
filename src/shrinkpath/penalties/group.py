"""The group lasso's penalty (Yuan and Lin 2006): the sum over groups of sqrt(size) |b_g|.

A group holds every output of its features, so groups of one feature give the multi-task lasso.
"""

from dataclasses import dataclass

import numpy as np

from shrinkpath.arrays import Array
from shrinkpath.penalties.penalty import Penalty


@dataclass(frozen=True, eq=False)
class GroupNorm(Penalty):
    labels: Array | None = None  # each feature's group, counted from 0; by default each is alone

    name = "group"

    @property
    def title(self) -> str:
        return "multi-task lasso" if self.labels is None else "group lasso"

    @property
    def is_ungrouped(self) -> bool:
        return self.labels is None or len(np.unique(self.labels)) == len(self.labels)

    def groups(self, n_features: int) -> Array:
        return np.arange(n_features) if self.labels is None else np.asarray(self.labels)

    def weights(self, n_features: int) -> Array:
        """For each feature, the root of its group's size."""
        groups = self.groups(n_features)
        return np.sqrt(np.bincount(groups))[groups]

    def _norms(self, b: Array) -> Array:
        """For each feature, the norm of its group."""
        groups = self.groups(b.shape[-1])
        return np.sqrt(np.bincount(groups, (np.atleast_2d(b) ** 2).sum(axis=0)))[groups]

    def value(self, b: Array) -> float:
        return float((self._norms(b) / self.weights(b.shape[-1])).sum())  # each counts 1 / size of its term

    def prox(self, b: Array, step: float) -> Array:
        norms = self._norms(b)
        kept = np.maximum(norms - step * self.weights(b.shape[-1]), 0)
        return np.asarray(b * kept / np.where(norms > 0, norms, 1))

    def dual_norm(self, g: Array) -> float:
        return float((self._norms(g) / self.weights(g.shape[-1])).max(initial=0))

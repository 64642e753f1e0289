"""Checked training data: X with everything else that has one value per row."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import TypeVar

import numpy as np

from shrinkpath.arrays import Array
from shrinkpath.design.matrix import Index, Matrix
from shrinkpath.design.moments import Moments
from shrinkpath.runtime.threads import chunks, thread_reduce

R = TypeVar("R")


@dataclass(eq=False)
class Rows:
    """Rows held in memory. Weights are positive, or None if equal; y is as its family encodes it."""

    X: Matrix
    y: Array
    weights: Array | None = None
    offset: Array | None = None
    strata: Array | None = None
    known_moments: Moments | None = field(default=None, repr=False)
    numbers: Array | None = field(
        default=None, repr=False
    )  # positions in the user's data, if rows were left out

    def __len__(self) -> int:
        return self.X.shape[0]

    def take(self, index: Index) -> "Rows":
        others = (
            None if values is None else values[index] for values in (self.weights, self.offset, self.strata)
        )
        weights, offset, strata = others
        return Rows(self.X.take(index), self.y[index], weights, offset, strata)

    @property
    def total_weight(self) -> float:
        return float(len(self) if self.weights is None else self.weights.sum())

    @cached_property
    def shares(self) -> Array:
        """The weights, scaled to sum to 1."""
        return np.full(len(self), 1 / len(self)) if self.weights is None else self.weights / self.total_weight

    @property
    def targets(self) -> Array:
        """What least squares fits: y less the offset, as (n, K)."""
        return (self.y if self.offset is None else self.y - self.offset).reshape(len(self), -1)

    @cached_property
    def target_mean(self) -> Array:
        if self.known_moments is not None:
            return self.known_moments.mean[self.X.shape[1] :]
        targets = self.targets
        rough = self.shares @ targets
        return np.asarray(rough + self.shares @ (targets - rough))

    def reduce(self, function: Callable[["Rows"], R], merge: Callable[[R, R], R]) -> R:
        """Merge `function` of each chunk of rows; a chunk is small enough to hold as a dense array."""
        p = self.X.shape[1]
        parts = chunks(len(self), max(2**18 // p, min(2 * p, 2048)))
        if len(parts) == 1:
            return function(self)
        return thread_reduce(lambda part: function(self.take(part)), merge, parts)

    @property
    def moments(self) -> Moments:
        if self.known_moments is None and self.X.is_sparse:
            self.known_moments = Moments.of_sparse(self.X, self.targets, self.weights)
        elif self.known_moments is None:
            self.known_moments = self.reduce(
                lambda rows: Moments.of(rows.X.toarray(), rows.targets, rows.weights),
                lambda *parts: Moments.merge(parts),
            )
        return self.known_moments

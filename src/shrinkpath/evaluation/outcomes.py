"""What happened in some rows, beside what a model predicted for them."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from shrinkpath.arrays import Array
from shrinkpath.families.family import LogLinkFamily
from shrinkpath.results import Schema


@dataclass(frozen=True, eq=False)
class Outcomes:
    """As in `Rows`, y is encoded, weights are positive or None, and strata are codes."""

    schema: Schema
    y: Array
    linear: Array  # the linear predictor without the offset: (n, [K])
    weights: Array | None = None
    offset: Array | None = None
    strata: Array | None = None

    def __len__(self) -> int:
        return len(self.y)

    @cached_property
    def shares(self) -> Array:
        """The weights, scaled to sum to 1."""
        return (
            np.full(len(self), 1 / len(self)) if self.weights is None else self.weights / self.weights.sum()
        )

    @cached_property
    def target(self) -> Any:
        """What the family's loss needs of the rows."""
        return self.schema.family.target(self.y, self.shares, self.strata)

    def with_constant(self, intercept: Array) -> Self:
        """The same rows under a model without features."""
        other = replace(self, linear=np.broadcast_to(intercept, self.linear.shape))
        shared = vars(self).keys() & {"shares", "target", "exposures"}  # no prediction changes these
        vars(other).update({name: vars(self)[name] for name in shared})
        return other

    @cached_property
    def eta(self) -> Array:
        return self.linear if self.offset is None else self.linear + self.offset

    @cached_property
    def is_constant(self) -> bool:
        """Whether all rows get the same prediction, as a null model's do."""
        return bool((self.eta == self.eta[0]).all())

    @cached_property
    def means(self) -> Array:
        mean = self.schema.family.mean
        return np.broadcast_to(mean(self.eta[:1]), self.eta.shape) if self.is_constant else mean(self.eta)

    @property
    def has_exposure(self) -> bool:
        """Under a log link, an offset is the log of an exposure, and rows are compared by their rates."""
        family = self.schema.family
        return self.offset is not None and isinstance(family, LogLinkFamily) and not family.is_survival

    @cached_property
    def exposures(self) -> Array:
        """What each row adds to the denominator of a rate or a mean, on the scale of `shares`."""
        return (
            self.shares * np.exp(self.offset)
            if self.offset is not None and self.has_exposure
            else self.shares
        )

    @property
    def ranking(self) -> Array:
        """What puts the rows in order of risk."""
        return self.linear if self.has_exposure else self.eta

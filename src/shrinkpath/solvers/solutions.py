"""What every solver returns."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from shrinkpath.arrays import Array


def coordinates_of(columns: Array, n_outputs: int) -> Array:
    """The coordinates of some columns, for every output."""
    return np.ravel(columns[:, None] * n_outputs + np.arange(n_outputs))


def count_leading(passed: Array) -> int:
    """How many pass before the first that does not."""
    return len(passed) if passed.all() else int(passed.argmin())


class Solutions(NamedTuple):
    """One solution per lambda on the penalty's scale; coordinates that are not listed are zero."""

    coordinates: Array
    coefs: Array  # (L, coordinates)
    losses: Array
    gaps: Array
    df: Array | None = None  # effective degrees of freedom, where they come free

    def take(self, index: Array | slice) -> Self:
        df = None if self.df is None else self.df[index]
        return type(self)(self.coordinates, self.coefs[index], self.losses[index], self.gaps[index], df)

    def first(self, count: int) -> Self:
        return self if count == len(self.gaps) else self.take(slice(count))

    def last(self) -> Self:
        return self.take(slice(-1, None))

    def on(self, coordinates: Array) -> Array:
        """The coefficients of other coordinates, in rising order, which include all that are nonzero."""
        coefs = np.zeros((len(self.coefs), len(coordinates)))
        used = np.flatnonzero(self.coefs.any(axis=0))
        coefs[:, np.searchsorted(coordinates, self.coordinates[used])] = self.coefs[:, used]
        return coefs

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        if len(parts) == 1:
            return parts[0]
        coordinates = parts[0].coordinates
        if all(part.coordinates is coordinates for part in parts):
            coefs = np.vstack([part.coefs for part in parts])
        else:
            used = np.zeros(max(part.coordinates.max(initial=0) for part in parts) + 1, bool)
            for part in parts:
                used[part.coordinates[part.coefs.any(axis=0)]] = True
            coordinates = np.flatnonzero(used)
            coefs = np.vstack([part.on(coordinates) for part in parts])
        losses, gaps = np.hstack([part.losses for part in parts]), np.hstack([part.gaps for part in parts])
        return cls(coordinates, coefs, losses, gaps)

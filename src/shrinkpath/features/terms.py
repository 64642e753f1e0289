"""Terms: each turns a raw column into one or more features."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from shrinkpath import checks
from shrinkpath.arrays import Array
from shrinkpath.errors import InputError
from shrinkpath.features.levels import LevelIndex, level_name, level_order, tally
from shrinkpath.features.raw import RawColumns
from shrinkpath.parts import Part

POLYNOMIAL_NAMES = {"monomial": "{x}^{degree}", "legendre": "P{degree}({x})", "chebyshev": "T{degree}({x})"}


@dataclass(frozen=True)
class Term(Part, ABC):
    """A new kind needs a `name`, `feature_names` and `write`.

    Model files hold its name and fields, so those are numbers, text and tuples of them.
    """

    registry: ClassVar[dict[str, Any]] = {}

    column: str

    @property
    @abstractmethod
    def feature_names(self) -> tuple[str, ...]: ...

    @abstractmethod
    def write(self, raw: RawColumns, out: Array) -> None:
        """Put its features into `out`, (rows, features), which holds zeros."""

    def sparse(self, raw: RawColumns, n_rows: int) -> Any:
        """The same as a SciPy array."""
        from scipy.sparse import csc_array

        out = np.zeros((n_rows, len(self.feature_names)))
        self.write(raw, out)
        return csc_array(out)


@dataclass(frozen=True)
class Number(Term):
    name = "number"

    @property
    def feature_names(self) -> tuple[str, ...]:
        return (self.column,)

    def write(self, raw: RawColumns, out: Array) -> None:
        out[:, 0] = raw.numbers(self.column)


@dataclass(frozen=True)
class Constant(Term):
    """The first feature of a basis. It reads no column."""

    column: str = "(constant)"
    name = "constant"
    feature_names = ("1",)

    def write(self, raw: RawColumns, out: Array) -> None:
        out[:] = 1.0


@dataclass(frozen=True)
class Levels(Term):
    """A 0/1 feature for each level. A level that training did not have is 0 in all of them."""

    levels: tuple[str, ...]
    rows: tuple[int, ...]  # of each level, in training
    name = "levels"

    @cached_property
    def feature_names(self) -> tuple[str, ...]:
        return tuple(f"{self.column}={level}" for level in self.levels)

    def write(self, raw: RawColumns, out: Array) -> None:
        out[self._ones(raw)] = 1.0

    def sparse(self, raw: RawColumns, n_rows: int) -> Any:
        from scipy.sparse import csc_array

        ones = self._ones(raw)
        return csc_array((np.ones(len(ones[0])), ones), (n_rows, len(self.levels)))

    def unseen(self, raw: RawColumns) -> dict[str, int]:
        """The levels that training did not have, with their row counts."""
        codes, values = raw.distinct(self.column)
        is_new = np.array([self._index.find(value) < 0 for value in values])
        counts = tally(codes[is_new[codes]], list(map(level_name, values)))
        return {level: counts[level] for level in sorted(counts, key=level_order)}

    @cached_property
    def _index(self) -> LevelIndex:
        return LevelIndex(self.levels)

    def _ones(self, raw: RawColumns) -> tuple[Array, Array]:
        """The rows whose level is known, and the position of each one's level."""
        codes, values = raw.distinct(self.column)
        positions = np.array([self._index.find(value) for value in values])[codes]
        rows = np.flatnonzero(positions >= 0)
        return rows, positions[rows]


@dataclass(frozen=True)
class Polynomials(Term):
    """Those of degree 1 to `degree`. Legendre's and Chebyshev's map the domain to [-1, 1]."""

    basis: str
    degree: int
    domain: tuple[float, float]
    name = "polynomials"

    @cached_property
    def feature_names(self) -> tuple[str, ...]:
        names = [POLYNOMIAL_NAMES[self.basis].format(x=self.column, degree=d + 1) for d in range(self.degree)]
        return (self.column, *names[1:]) if names and self.basis == "monomial" else tuple(names)

    def write(self, raw: RawColumns, out: Array) -> None:
        from numpy.polynomial import chebyshev, legendre, polynomial

        x = checks.finite_floats(raw.numbers(self.column), f"Column {self.column!r}")
        with np.errstate(over="ignore", invalid="ignore"):
            if self.basis == "monomial":
                values = polynomial.polyvander(x, self.degree)
            else:
                low, high = self.domain[0] / 2, self.domain[1] / 2  # halved first, so the sum is in range
                vandermonde = legendre.legvander if self.basis == "legendre" else chebyshev.chebvander
                values = vandermonde((x - (low + high)) / (high - low or 1.0), self.degree)
        for row in np.flatnonzero(~np.isfinite(values[:, -1])):
            raise InputError(
                "Column {column!r} is {value} at row {row}. Its term of degree {degree} overflows.",
                "Use a lower degree, or rescale the column.",
                row=int(row),
                column=self.column,
                value=x[row],
                degree=self.degree,
            )
        out[:] = values[:, 1:]

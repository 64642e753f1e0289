"""Terms: each turns a raw column into one or more features."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from shrinkpath import checks
from shrinkpath.arrays import Array
from shrinkpath.errors import InputError
from shrinkpath.features.dates import DAY, MONTHS, WEEKDAYS, calendar_part
from shrinkpath.features.levels import LevelIndex, level_name, level_order, tally
from shrinkpath.features.raw import RawColumns
from shrinkpath.parts import Part
from shrinkpath.runtime import memory

POLYNOMIAL_NAMES = {"monomial": "{x}^{degree}", "legendre": "P{degree}({x})", "chebyshev": "T{degree}({x})"}


@dataclass(frozen=True)
class Term(Part, ABC):
    """A new kind needs a `name`, `feature_names` and `write`.

    Model files hold its name and fields, so those are numbers, text and tuples of them.
    """

    registry: ClassVar[dict[str, Any]] = {}
    is_indicator: ClassVar[bool] = False  # its features are 0 or 1, and share one scale in the penalty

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
class Missing(Term):
    """1 where a number or a date is missing."""

    is_date: bool = False
    date_format: str | None = None
    name = "missing"
    is_indicator = True

    @property
    def feature_names(self) -> tuple[str, ...]:
        return (f"{self.column} is missing",)

    def write(self, raw: RawColumns, out: Array) -> None:
        values = raw.seconds(self.column, self.date_format) if self.is_date else raw.numbers(self.column)
        out[:, 0] = np.isnan(values)


@dataclass(frozen=True)
class Trend(Term):
    """A date as the days since `origin`."""

    date_format: str | None  # as for strftime; None for typed and ISO dates, which are always read
    origin: int  # days since 1970
    name = "trend"

    @property
    def feature_names(self) -> tuple[str, ...]:
        return (f"{self.column} (days)",)

    def write(self, raw: RawColumns, out: Array) -> None:
        out[:, 0] = raw.seconds(self.column, self.date_format) / DAY - self.origin


@dataclass(frozen=True)
class Calendar(Term):
    """A 0/1 feature for each month, weekday or hour in training. Another gets their average effect."""

    date_format: str | None
    part: str
    values: tuple[int, ...]  # as `calendar_part` counts them
    rows: tuple[int, ...]
    name = "calendar"
    is_indicator = True

    @cached_property
    def feature_names(self) -> tuple[str, ...]:
        words = {"month": MONTHS, "weekday": WEEKDAYS}.get(self.part)
        return tuple(f"{self.column} {self.part}={words[own - 1] if words else own}" for own in self.values)

    def write(self, raw: RawColumns, out: Array) -> None:
        seconds = raw.seconds(self.column, self.date_format)
        gaps = np.isnan(seconds)
        parts = calendar_part(np.where(gaps, 0, seconds), self.part)
        for position, value in enumerate(self.values):
            out[:, position] = parts == value
        out[~np.isin(parts, self.values)] = np.divide(self.rows, sum(self.rows))
        out[gaps] = np.nan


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
    """A 0/1 feature for each level.

    A level that training did not have takes each level's share of the rows, and so their average effect.
    """

    levels: tuple[str, ...]
    rows: tuple[int, ...]  # of each level, in training
    averages_unseen: bool = False  # otherwise it is 0 in all of them, as in version 1 of the model file
    name = "levels"
    is_indicator = True

    @cached_property
    def feature_names(self) -> tuple[str, ...]:
        return tuple(f"{self.column}={level}" for level in self.levels)

    def write(self, raw: RawColumns, out: Array) -> None:
        ones, unseen = self._ones(raw)
        out[ones] = 1.0
        out[unseen] = np.divide(self.rows, sum(self.rows))

    def sparse(self, raw: RawColumns, n_rows: int) -> Any:
        from scipy.sparse import csc_array

        ones, unseen = self._ones(raw)
        known = csc_array((np.ones(len(ones[0])), ones), (n_rows, len(self.levels)))
        if not len(unseen):
            return known
        memory.require(4 * len(unseen) * len(self.levels), "Unseen levels", "Predict fewer rows at a time.")
        marks = csc_array((np.ones(len(unseen)), (unseen, np.zeros_like(unseen))), (n_rows, 1))
        return known + marks @ csc_array(np.divide([self.rows], sum(self.rows)))

    def unseen(self, raw: RawColumns) -> dict[str, int]:
        """The levels that training did not have, with their row counts."""
        codes, values = raw.distinct(self.column)
        is_new = np.array([self._index.find(value) < 0 for value in values])
        counts = tally(codes[is_new[codes]], list(map(level_name, values)))
        return {level: counts[level] for level in sorted(counts, key=level_order)}

    @cached_property
    def _index(self) -> LevelIndex:
        return LevelIndex(self.levels)

    def _ones(self, raw: RawColumns) -> tuple[tuple[Array, Array], Array]:
        """The rows whose level is known, with its position; and the rows that take the average."""
        codes, values = raw.distinct(self.column)
        positions = np.array([self._index.find(value) for value in values])[codes]
        rows = np.flatnonzero(positions >= 0)
        return (rows, positions[rows]), np.flatnonzero((positions < 0) & self.averages_unseen)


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

"""The map from raw columns to the design."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from shrinkpath import checks
from shrinkpath.arrays import Array
from shrinkpath.errors import InputError
from shrinkpath.features.raw import RawColumns, codes_as_nan
from shrinkpath.features.terms import Calendar, Levels, Missing, Number, Term, Trend
from shrinkpath.io.dicts import frame_of, is_dict
from shrinkpath.io.frames import as_frame, column_names, is_frame, sparse_share, to_matrix
from shrinkpath.io.names import require_names
from shrinkpath.runtime import memory

_FEW_FEATURES = 100  # up to here a dense array is the faster, however many zeros it holds
_SPARSE_DENSITY = 0.1  # below this share of values other than 0, a sparse array is the faster
_INDICATOR_SCALE = 0.5  # the standard deviation of a 0/1 feature that is 1 in half of the rows


@dataclass(frozen=True, repr=False)
class Features:
    """The terms' features, side by side. `Features(p)` is that of an array of p columns."""

    n_columns: int
    names: tuple[str, ...] | None = None  # of the columns, if not x0, x1, ...
    by_name: bool = False  # training had a frame, so the columns of new frames are matched by name
    own_terms: tuple[Term, ...] | None = None  # None for a `Number` per column, which may be millions
    fill: Array | None = field(default=None, compare=False)  # stands in for a missing number, by feature
    fills: bool = False  # whether new rows may have gaps although training had none
    means: Array | None = field(default=None, compare=False)  # which then stand in for them
    ranges: Array | None = field(
        default=None, compare=False
    )  # in training: (2, features), infinite if unknown

    def __repr__(self) -> str:
        return f"Features({self.n_columns} columns, {self.n_features} features)"

    @property
    def is_plain(self) -> bool:
        """Whether the features are the columns as they are."""
        return self.own_terms is None

    @cached_property
    def columns(self) -> tuple[str, ...]:
        return self.names or tuple(f"x{j}" for j in range(self.n_columns))

    @cached_property
    def terms(self) -> tuple[Term, ...]:
        return self.own_terms or tuple(map(Number, self.columns))

    @cached_property
    def levels(self) -> dict[str, Levels]:
        return {term.column: term for term in self.own_terms or () if isinstance(term, Levels)}

    @cached_property
    def trends(self) -> dict[str, int]:
        """For each column of dates, the position of the feature that counts its days."""
        return {term.column: j for j, term in enumerate(self._owners) if isinstance(term, Trend)}

    @cached_property
    def _owners(self) -> list[Term]:
        """The term of each feature; none if they are plain."""
        return [term for term in self.own_terms or () for _ in term.feature_names]

    @property
    def stand_ins(self) -> Array | None:
        """What replaces a missing value in new rows, by feature."""
        return self.means if self.fill is None else self.fill

    @cached_property
    def fixed_scales(self) -> Array | None:
        """Each feature's scale in the penalty; NaN where it is the standard deviation, or None if all are.

        Its own standard deviation would all but free a rare level from the penalty.
        """
        is_indicator = [term.is_indicator for term in self._owners]
        return np.where(is_indicator, _INDICATOR_SCALE, np.nan) if any(is_indicator) else None

    @property
    def number_columns(self) -> tuple[str, ...]:
        return tuple(name for name in self.columns if name not in self.levels and name not in self.trends)

    @cached_property
    def n_features(self) -> int:
        return self.n_columns if self.is_plain else sum(len(term.feature_names) for term in self.terms)

    @cached_property
    def sources(self) -> tuple[str, ...]:
        """The column that each feature comes from."""
        if self.is_plain:
            return self.columns
        return tuple(term.column for term in self.terms for _ in term.feature_names)

    @cached_property
    def feature_names(self) -> tuple[str, ...]:
        """A feature whose name is taken gets a suffix such as " (2)"."""
        if self.is_plain:
            return self.columns
        taken, names = set(self.columns), []
        for term in self.terms:
            for wanted in term.feature_names:
                name, copies = wanted, 1
                while name in taken and isinstance(term, Levels | Missing | Trend | Calendar):
                    copies += 1
                    name = f"{wanted} ({copies})"
                taken.add(name)
                names.append(name)
        return tuple(names)

    def spans(self) -> Iterator[tuple[Term, slice]]:
        """Each term, with the positions of its features."""
        stop = 0
        for term in self.terms:
            start, stop = stop, stop + len(term.feature_names)
            yield term, slice(start, stop)

    @cached_property
    def level_counts(self) -> dict[str, int]:
        """The training rows of each feature that stands for a level."""
        counts = {column: iter(term.rows) for column, term in self.levels.items()}
        features = zip(self.feature_names, self.sources, strict=True)
        return {name: next(counts[source]) for name, source in features if source in counts}

    def as_table(self, X: Any) -> Any:
        """A frame as it is, a dict as a frame, and a Series as one row or one column. Otherwise None."""
        if is_dict(X):
            return frame_of(X, () if self.by_name else self.columns)
        if not isinstance(X, np.ndarray) and is_frame(X):
            return X
        if not (self.by_name and hasattr(X, "to_frame")):
            return None
        if hasattr(X, "iloc") and (self.n_columns > 1 or self.columns[0] in X.index):
            return X.to_frame().T
        return X.to_frame(self.columns[0]) if self.n_columns == 1 else None

    def transform(self, X: Any, missing_values: Sequence[str] = ()) -> Any:
        """The design, with NaN for missing numbers. It may be X itself, or share its memory.

        An array cannot hold levels or dates, so where there are some it is taken for the design already.
        """
        X = self.as_table(X) if is_dict(X) else X
        if (table := self._matched(X)) is not None:
            if self.is_plain and (numbers := to_matrix(table, self.columns)) is not None:
                return codes_as_nan(numbers, missing_values)
            is_sparse = self.n_features > _FEW_FEATURES and self._density(table) < _SPARSE_DENSITY
            return self._design(RawColumns(table, missing_values), len(table), is_sparse)
        if self.levels or self.trends:
            return X
        if self.is_plain:
            has_codes = missing_values and not hasattr(X, "nnz")
            return codes_as_nan(checks.floats(X, "X"), missing_values) if has_codes else X
        values = dense_columns(X, allow_nan=self.fills)
        if self.fills and values.shape == (self.n_columns, 1) and np.ndim(X) == 1:  # one row
            values = values.T
        require_width(values.shape[1], self.n_columns)
        raw = RawColumns(dict(zip(self.columns, values.T, strict=True)), missing_values)
        return self._design(raw, len(values), is_sparse=False)

    def unseen_levels(self, X: Any, missing_values: Sequence[str] = ()) -> dict[str, dict[str, int]]:
        """For each column that has any, the levels that training did not have, with their row counts."""
        if not self.levels or (table := self._matched(X)) is None:
            return {}
        raw = RawColumns(table, missing_values)
        return {column: unseen for column, term in self.levels.items() if (unseen := term.unseen(raw))}

    def named_by(self, names: Collection[str], argument: str) -> list[str | None]:
        """For each feature, which of these names is its own or else its column's; None if neither is."""
        known = dict.fromkeys(self.columns + self.feature_names)
        require_names(names, known, f"the predictors, though {argument} names it")
        columns = set(names) - set(self.feature_names)  # among monomials, "x" is the first power alone
        if argument != "bounds":  # a mark of missing values goes with its column, but has no sign to keep
            columns |= {term.column for term in self._owners if isinstance(term, Missing)} & set(names)
        return [
            name if name in names else source if source in columns else None
            for name, source in zip(self.feature_names, self.sources, strict=True)
        ]

    def spread(self, values: Mapping[Any, float], default: float, argument: str) -> Array:
        """One number for each feature, from `argument`'s mapping by column or feature name."""
        given = {}
        for name, value in values.items():
            try:
                given[str(name)] = float(value)
            except (TypeError, ValueError):
                raise InputError(
                    "{argument}[{column!r}] must be a number, not {value!r}.",
                    argument=argument,
                    column=name,
                    value=value,
                ) from None
        return np.array([default if key is None else given[key] for key in self.named_by(given, argument)])

    def _matched(self, X: Any) -> Any:
        """X in narwhals, if its columns are to be found by name."""
        if (table := self.as_table(X)) is None:
            return None
        if not self.by_name and (self.is_plain or not set(self.columns) <= set(column_names(table))):
            return None
        table = as_frame(table)
        if (columns := tuple(table.columns)) != self.columns:
            require_names(self.columns, columns, "the data, though the model was fitted with it")
        return table

    def _density(self, table: Any) -> float:
        """The share of the design that is not known to be 0."""
        n_zeros = sum(len(term.levels) - 1 for term in self.levels.values())
        n_zeros += sum(len(term.values) - 1 for term in self.own_terms or () if isinstance(term, Calendar))
        stored = 1 - sparse_share(table) if self.is_plain or self.levels or self.fills else 1
        return min(1 - n_zeros / self.n_features, stored)

    def _design(self, raw: RawColumns, n_rows: int, is_sparse: bool) -> Any:
        if is_sparse:
            from scipy import sparse

            return sparse.hstack([term.sparse(raw, n_rows) for term in self.terms], format="csc")
        if not (self.is_plain or self.levels):  # a few columns can make any number of features
            memory.require(
                2 * n_rows * self.n_features, "The expansion", "Use a lower degree or fewer columns."
            )
        design = np.zeros((n_rows, self.n_features), order="F")
        for term, own in self.spans():
            term.write(raw, design[:, own])
        return design


def dense_columns(X: Any, allow_nan: bool = False) -> Array:
    """An array that terms are to expand, as (rows, columns)."""
    if hasattr(X, "nnz"):
        raise InputError("{X} is sparse, and its expansion would be dense.", "Pass X.toarray().")
    if getattr(getattr(X, "dtype", None), "kind", "") == "c":
        raise InputError("Complex data not supported: {X} must hold real numbers.")
    values = checks.floats(X, "X") if allow_nan else checks.finite_floats(X, "X")
    if values.ndim not in (1, 2):
        raise InputError(
            "{X} must be a vector, a matrix or a frame, but its shape is {shape}.", shape=values.shape
        )
    return values if values.ndim == 2 else values[:, None]


def require_width(found: int, expected: int) -> None:
    if found != expected:
        raise InputError(
            "{X} has {found} columns, but the model has {expected}.", found=found, expected=expected
        )

"""The mapping from a frame's columns to the features that are fitted."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from shrinkpath.features.levels import (
    MISSING_LEVEL,
    LevelIndex,
    count_levels,
    dates_error,
    factorize,
    level_name,
    level_order,
    require_categories,
    tally,
)
from shrinkpath.io.frames import (
    Kind,
    as_frame,
    column_kinds,
    distinct_values,
    is_frame,
    sparse_share,
    take_columns,
    to_floats,
    to_matrix,
)
from shrinkpath.io.names import require_distinct, require_names
from shrinkpath.io.spelling import MISSING_NUMBER

if TYPE_CHECKING:
    import narwhals as nw

# Level names with their training row counts.
Levels = tuple[tuple[str, int], ...]

_FEW_FEATURES = 100  # up to here a dense array is the faster, however many zeros it holds


@dataclass(frozen=True, repr=False)
class Encoding:
    """How columns become features, in the columns' order.

    A column of numbers is one feature under its own name. A text, categorical or boolean column gives a 0/1
    feature named `column=level` for every level, and for "(missing)" if training had missing cells. Levels
    are trimmed and sorted. A feature whose name is taken gets a suffix such as " (2)".
    """

    columns: tuple[str, ...]
    levels: tuple[Levels | None, ...]  # for each column; None for numbers

    @classmethod
    def learn(cls, frame: Any, categorical: Iterable[Hashable] | str = ()) -> Encoding:
        """Learn from a pandas, Polars or Arrow frame that holds the predictors only.

        Dates are refused, as is text that holds identifiers (over 90% distinct in 10 or more rows) or
        measurements. Columns named in `categorical` get a feature for each value, whatever they hold.
        """
        table = as_frame(frame)
        if not all(table.shape):
            raise ValueError(f"The data has no {'rows' if table.columns else 'columns to predict from'}.")
        chosen = [categorical] if isinstance(categorical, str) else [str(name) for name in categorical]
        if not (names := categorical_columns(table, chosen)):
            return cls(tuple(table.columns), (None,) * table.shape[1])
        return cls.from_counts(table, chosen, count_levels(table, names))

    @classmethod
    def from_counts(
        cls, table: nw.DataFrame[Any], chosen: Sequence[str], counts: Mapping[str, Mapping[str, int]]
    ) -> Encoding:
        """As `learn`, with the levels of the table's `categorical_columns` counted already."""
        kinds = column_kinds(table)
        for name in counts:
            if kinds[name] == "text" and name not in chosen:
                require_categories(name, counts[name])
        return cls.from_levels(table.columns, counts)

    @classmethod
    def from_levels(cls, columns: Iterable[str], counts: Mapping[str, Mapping[str, int]]) -> Encoding:
        """Build from each categorical column's rows per level, as `count_levels` gives them."""
        columns = tuple(columns)
        require_distinct(columns)
        require_names(counts, columns)
        levels = {
            name: tuple((level, int(rows[level])) for level in sorted(rows, key=level_order))
            for name, rows in counts.items()
        }
        return cls(columns, tuple(levels.get(name) for name in columns))

    def __repr__(self) -> str:
        return f"Encoding({len(self.columns)} columns, {len(self.sources)} features)"

    @cached_property
    def number_columns(self) -> tuple[str, ...]:
        return tuple(name for name in self.columns if name not in self._categories)

    @cached_property
    def sources(self) -> tuple[str, ...]:
        """The column that each feature comes from."""
        return tuple(name for name, _, _ in self._features)

    @cached_property
    def feature_names(self) -> tuple[str, ...]:
        taken = set(self.columns)
        names = []
        for name, level, _ in self._features:
            if level is not None:
                name = wanted = f"{name}={level}"
                copies = 1
                while name in taken:
                    copies += 1
                    name = f"{wanted} ({copies})"
                taken.add(name)
            names.append(name)
        return tuple(names)

    @property
    def level_counts(self) -> dict[str, int]:
        """The training rows of each feature that stands for a level."""
        features = zip(self.feature_names, self._features, strict=True)
        return {name: count for name, (_, level, count) in features if level is not None}

    @property
    def sparse(self) -> bool:
        """Whether `transform` gives a sparse array: over 100 features, and nine in ten entries zero."""
        return len(self.sources) > max(_FEW_FEATURES, 10 * len(self.columns))

    def transform(self, frame: Any) -> Any:
        """The features, as a float64 array or a SciPy CSC array.

        Columns are matched by name, and others are ignored. Missing numbers are NaN. A level that training
        did not have is 0 in all of its column's features; see `unseen_levels`. The array may share the
        frame's memory, so copy it before writing to it.
        """
        table = self._matched(frame)
        if not self._categories and (numbers := to_matrix(table, self.columns)) is not None:
            return numbers
        kinds = column_kinds(table)
        if self.sparse or (len(self.sources) > _FEW_FEATURES and sparse_share(table) > 0.9):
            return self._to_sparse(table, kinds)
        X = np.zeros((len(table), len(self.sources)), order="F")
        start = 0
        for name in self.columns:
            if name in self._categories:
                rows, positions = self._locate(table, name)
                X[rows, start + positions] = 1.0
                start += len(self._categories[name])
            else:
                X[:, start] = _numbers(table.get_column(name), kinds[name])
                start += 1
        return X

    def as_table(self, X: Any) -> Any:
        """A frame as it is, and a Series as a frame of one row or one column. None for anything else."""
        if not isinstance(X, np.ndarray) and is_frame(X):
            return X
        if not hasattr(X, "to_frame"):
            return None
        is_row = hasattr(X, "iloc") and (len(self.columns) > 1 or self.columns[0] in X.index)
        if is_row:
            return X.to_frame().T
        return X.to_frame(self.columns[0]) if len(self.columns) == 1 else None

    @staticmethod
    def column(frame: Any, name: str) -> NDArray[Any] | None:
        """A column that is no predictor, such as the offset; None if the frame lacks it."""
        table = as_frame(frame)
        return take_columns(table, [name])[0][0] if name in table.columns else None

    def unseen_levels(self, frame: Any) -> dict[str, dict[str, int]]:
        """For each column that has any, the levels that training did not have, with their row counts."""
        unseen: dict[str, dict[str, int]] = {}
        if not self._categories:
            return unseen
        table = self._matched(frame)
        for name, index in self._indexes.items():
            codes, values = distinct_values(table.get_column(name))
            is_new = np.array([index.find(value) < 0 for value in values])
            if counts := tally(codes[is_new[codes]], list(map(level_name, values))):
                unseen[name] = {level: counts[level] for level in sorted(counts, key=level_order)}
        return unseen

    def spread(self, values: Mapping[Any, float], default: float, argument: str) -> NDArray[np.float64]:
        """One number for each feature, from a mapping by column or feature name.

        A column's value goes to all of its features, and a feature's own value wins. `argument` names the
        mapping in messages.
        """
        given = {}
        for name, value in values.items():
            try:
                given[str(name)] = float(value)
            except (TypeError, ValueError):
                raise ValueError(f"{argument}[{name!r}] must be a number, not {value!r}.") from None
        known = dict.fromkeys(self.columns + self.feature_names)
        require_names(given, known, f"the predictors, though {argument} names it")
        features = zip(self.feature_names, self.sources, strict=True)
        return np.array([given.get(name, given.get(source, default)) for name, source in features], float)

    def to_dict(self) -> dict[str, Any]:
        """Plain JSON data. Lists hold whatever has an order, so that sorting the keys does no harm."""
        levels = {name: [list(pair) for pair in pairs] for name, pairs in self._categories.items()}
        return {"columns": list(self.columns), "levels": levels}

    @classmethod
    def from_dict(cls, data: Any) -> Encoding:
        """The inverse of `to_dict`. Raises ValueError for anything that it could not have written."""
        match data:
            case {"columns": list(columns), "levels": dict(levels)} if (
                _are_names(columns) and set(levels) <= set(columns) and all(map(_are_levels, levels.values()))
            ):
                known = {name: tuple(map(tuple, pairs)) for name, pairs in levels.items()}
                return cls(tuple(columns), tuple(known.get(name) for name in columns))
        raise ValueError(
            "The saved encoding is damaged: it needs 'columns', a list of distinct names, and 'levels', "
            "distinct [level, row count] pairs for some of them."
        )

    @cached_property
    def _categories(self) -> dict[str, Levels]:
        columns = zip(self.columns, self.levels, strict=True)
        return {name: levels for name, levels in columns if levels is not None}

    @cached_property
    def _features(self) -> list[tuple[str, str | None, int]]:
        columns = zip(self.columns, self.levels, strict=True)
        return [(name, level, rows) for name, levels in columns for level, rows in levels or [(None, 0)]]

    @cached_property
    def _indexes(self) -> dict[str, LevelIndex]:
        return {name: LevelIndex([level for level, _ in pairs]) for name, pairs in self._categories.items()}

    def _matched(self, frame: Any) -> nw.DataFrame[Any]:
        table = as_frame(frame)
        if (columns := tuple(table.columns)) != self.columns:
            require_names(self.columns, columns, "the data, though the model was fitted with it")
        return table

    def _locate(self, table: nw.DataFrame[Any], name: str) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
        """The rows whose level is known, and the position of each one's level."""
        codes, values = distinct_values(table.get_column(name))
        positions = np.array([self._indexes[name].find(value) for value in values])[codes]
        rows = np.flatnonzero(positions >= 0)
        return rows, positions[rows]

    def _to_sparse(self, table: nw.DataFrame[Any], kinds: Mapping[str, Kind]) -> Any:
        from scipy import sparse

        blocks = []
        for name in self.columns:
            if name in self._categories:
                rows, positions = self._locate(table, name)
                shape = (len(table), len(self._categories[name]))
                blocks.append(sparse.csc_array((np.ones(len(rows)), (rows, positions)), shape))
            else:
                blocks.append(sparse.csc_array(_numbers(table.get_column(name), kinds[name])[:, None]))
        return sparse.hstack(blocks, format="csc")


def categorical_columns(table: nw.DataFrame[Any], chosen: Sequence[str]) -> list[str]:
    """The predictors that get a feature for each level: those that are chosen, or hold no numbers."""
    kinds = column_kinds(table)
    if not chosen and set(kinds.values()) == {"number"}:
        return []
    require_names(chosen, kinds, "the predictors, though categorical names it")
    for name, kind in kinds.items():
        if kind == "other":
            raise ValueError(f"Column {name!r} holds neither numbers nor text. Convert or drop it.")
        if kind == "date" and name not in chosen:
            raise dates_error(name)
    return [name for name in kinds if kinds[name] != "number" or name in chosen]


def _numbers(column: nw.Series[Any], kind: Kind) -> NDArray[np.float64]:
    """A column that held numbers in training, however it is stored now."""
    if kind == "number":
        return to_floats(column)
    if kind in ("date", "other"):
        raise ValueError(f"Column {column.name!r} held numbers in training, but now holds {column.dtype}.")
    codes, names = factorize(column)
    spelt = {"true": 1.0, "false": 0.0} | dict.fromkeys([MISSING_LEVEL, *MISSING_NUMBER], np.nan)
    values = {}
    for name in tally(codes, names):
        try:
            values[name] = spelt[name] if name in spelt else float(name)
        except ValueError:
            raise ValueError(
                f"Column {column.name!r} held numbers in training, but now has {name!r}. "
                "Make that a number, or leave it missing."
            ) from None
    return np.array([values.get(name, np.nan) for name in names])[codes]


def _are_names(names: list[Any]) -> bool:
    return all(isinstance(name, str) for name in names) and 0 < len(names) == len(set(names))


def _are_levels(pairs: Any) -> bool:
    return (
        isinstance(pairs, list)
        and all(isinstance(pair, list) and len(pair) == 2 for pair in pairs)
        and all(type(count) is int and count >= 0 for _, count in pairs)
        and _are_names([level for level, _ in pairs])
    )

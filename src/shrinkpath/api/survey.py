"""From a batch of streamed data to checked rows; and the survey that settles levels, classes and groups."""

import operator
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self

import numpy as np

from shrinkpath import checks
from shrinkpath.api import per_row
from shrinkpath.api.table_inputs import Table, as_features, split_frame, weighted_rows
from shrinkpath.arrays import Array
from shrinkpath.data import Rows
from shrinkpath.data.passes import Chunk, visit_batches
from shrinkpath.data.pieces import Piece, merge_by_key
from shrinkpath.data.streamed import MOST_FEATURES
from shrinkpath.errors import TooLargeError
from shrinkpath.families import Family
from shrinkpath.families.family import ClassFamily
from shrinkpath.features.levels import count_levels
from shrinkpath.io.frames import is_frame, missing_rows, take_columns
from shrinkpath.results import Schema
from shrinkpath.runtime.messages import renumbering

_MOST_GROUPS = 10_000_000


class Tally(NamedTuple):
    labels: Array  # sorted
    counts: Array

    @classmethod
    def of(cls, values: Array, name: str) -> Self:
        labels, codes = checks.labels(values, name)
        return cls(labels, np.bincount(codes))

    def __add__(self, other: Any) -> Self:
        labels, codes = checks.labels(np.concatenate([self.labels, other.labels]), "groups")
        if len(labels) > _MOST_GROUPS:
            raise TooLargeError(f"groups has over {_MOST_GROUPS:,} values, the limit for streamed data.")
        return type(self)(labels, np.bincount(codes, np.append(self.counts, other.counts)).astype(np.int64))


@dataclass
class Survey:
    """A stratum is a class's label, or None for a family without classes."""

    counts: list[Counter[Any]]  # for each piece: its rows with a target and a weight, by stratum
    n_without_target: int = 0
    n_without_weight: int = 0
    classes: Array | None = None
    levels: dict[str, Counter[str]] = field(default_factory=dict)
    groups: dict[Any, Tally] = field(default_factory=dict)  # by stratum
    unlike_target: set[str] = field(default_factory=set)  # the namesakes that differ from y in some row

    def merged(self, other: "Survey", family: Family) -> "Survey":
        classes = [own.classes for own in (self, other) if own.classes is not None]
        levels = merge_by_key(operator.add, self.levels, other.levels)
        for name, counts in levels.items():
            if len(counts) > MOST_FEATURES:
                raise TooLargeError(
                    f"Column {{column!r}} has over {MOST_FEATURES:,} different values, the limit for "
                    "streamed data. Drop it, or merge its rare values.",
                    column=name,
                )
        return Survey(
            self.counts + other.counts,
            self.n_without_target + other.n_without_target,
            self.n_without_weight + other.n_without_weight,
            family.encode(np.concatenate(classes))[1] if classes else None,
            levels,
            merge_by_key(operator.add, self.groups, other.groups),
            self.unlike_target | other.unlike_target,
        )

    def table(self) -> Array:
        """The rows in each (piece, stratum)."""
        return np.array([[own[stratum] for stratum in self._strata] for own in self.counts], np.int64)

    def group_table(self) -> tuple[Array, Array] | None:
        """The groups' sorted labels, and the rows in each (group, stratum)."""
        if not self.groups:
            return None
        labels = np.unique(np.concatenate([own.labels for own in self.groups.values()]))
        table = np.zeros((len(labels), len(self._strata)), np.int64)
        for stratum, own in self.groups.items():
            table[np.searchsorted(labels, own.labels), self._strata.index(stratum)] = own.counts
        return labels, table

    @property
    def _strata(self) -> list[Any]:
        return [None] if self.classes is None else list(self.classes.tolist())


@dataclass(frozen=True)
class Reader:
    family: Family
    y: Any  # the names of its columns
    per_row: dict[str, Any]  # each a column's name, one number, or None
    categorical: Sequence[str] = ()
    namesakes: dict[str, int] = field(default_factory=dict)  # predictors named as a column of y, and which

    def survey(self, piece: Piece, columns: Sequence[str]) -> Survey:
        total, counts = Survey([]), Counter[Any]()

        def visit(batch: Any) -> None:
            nonlocal total
            table, own = self._table(batch), Survey([])
            table.per_row["offset"] = None  # its shape depends on the classes, which are not yet known
            if table.present is not None:
                own.n_without_target = table.n_without_target
                own.n_without_weight = int((~table.present).sum()) - table.n_without_target
            if len(table.y):
                y, own.classes, _, _ = self._checked(table, None)
                own.levels = count_levels(table.X, self.categorical) if self.categorical else {}
                strata, groups = self._strata(y), self._groups(table)
                own.unlike_target = self._unlike_target(table)
                for code, stratum in enumerate(own._strata):
                    rows = strata == code
                    counts[stratum] += int(np.count_nonzero(rows))
                    if groups is not None and rows.any():
                        own.groups[stratum] = Tally.of(groups[rows], "groups")
            total = total.merged(own, self.family)

        visit_batches(piece, columns, visit)
        total.counts = [counts]
        return total

    def chunk(self, schema: Schema, batch: Any) -> Chunk | None:
        table = self._table(batch)
        if not len(table.y):
            return None
        y, _, weights, offset = self._checked(table, schema.classes)
        rows = Rows(as_features(table.X, schema.encoder), y, weights, offset)
        if table.present is not None:
            rows.numbers = np.flatnonzero(table.present)
        return Chunk(rows, self._strata(y), self._groups(table))

    def _table(self, batch: Any) -> Table:
        """The batch's rows that have a target and a weight."""
        batch = batch if isinstance(batch, dict) else {"X": batch}
        X, y = batch.get("X"), batch.get("y", self.y)
        given = {name: batch.get(name, value) for name, value in self.per_row.items()}
        return weighted_rows(split_frame(X, y, given) if is_frame(X) else Table(X, y, given))

    def _unlike_target(self, table: Table) -> set[str]:
        y = np.reshape(table.y, (len(table.y), -1))
        return {
            name
            for name, position in self.namesakes.items()
            if not np.array_equal(y[:, position], take_columns(table.X, [name])[0][0])
        }

    def _checked(self, table: Table, classes: Array | None) -> tuple[Array, Array | None, Array | None, Any]:
        """y, its classes, the weights and the offset. A batch may lack some of the given `classes`."""
        weights, offset, n = table.per_row["sample_weight"], table.per_row["offset"], len(table.y)
        with renumbering(table.row_number):
            if classes is None:
                y, classes = per_row.target(table, self.family)
            else:
                y = self.family.encode(classes)[0][np.searchsorted(classes, np.ravel(table.y))]
            if weights is not None:
                weights = per_row.checked_weights(weights, n)
            if offset is not None:
                offset = per_row.checked_offset(offset, n, self.family.n_outputs(y))
        return y, classes, weights, offset

    def _strata(self, y: Array) -> Array:
        return self.family.codes(y) if isinstance(self.family, ClassFamily) else np.zeros(len(y), np.intp)

    def _groups(self, table: Table) -> Array | None:
        if table.per_row["groups"] is None:
            return None
        groups = checks.one_per_row(np.asarray(table.per_row["groups"]), "groups")
        groups = groups if table.present is None else groups[table.present]
        with renumbering(table.row_number):
            checks.refuse(missing_rows(groups), groups, "groups", "Every row needs one.")
        return groups

"""Reading a stream's batches; and the survey, a first pass that settles terms, classes and groups."""

import operator
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self

import numpy as np

from shrinkpath import checks
from shrinkpath.api.checker import CheckedBatch, Findings, check_batch
from shrinkpath.arrays import Array
from shrinkpath.data.passes import Chunk, visit_batches
from shrinkpath.data.pieces import Piece, merge_by_key
from shrinkpath.errors import TooLargeError
from shrinkpath.families import Family
from shrinkpath.families.family import ClassFamily
from shrinkpath.features.profiles import Profiler, Profiles
from shrinkpath.io.frames import take_columns
from shrinkpath.results.schema import Schema

_MOST_GROUPS = 10_000_000  # their labels and counts are held in memory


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
            raise TooLargeError(
                "{groups} has over {most:,} values, the limit for streamed data.", most=_MOST_GROUPS
            )
        return type(self)(labels, np.bincount(codes, np.append(self.counts, other.counts)).astype(np.int64))


@dataclass(eq=False)
class Survey:
    """A stratum is a class's label, or None for a family without classes."""

    found: Findings = field(default_factory=Findings)
    counts: list[Counter[Any]] = field(default_factory=list)  # for each piece: its rows in use, by stratum
    profiles: Profiles = field(default_factory=Profiles)
    groups: dict[Any, Tally] = field(default_factory=dict)  # by stratum
    unlike_target: set[str] = field(default_factory=set)  # the namesakes that differ from y in some row

    def merged(self, other: "Survey", reader: "BatchReader") -> "Survey":
        ours, theirs = self.found, other.found
        classes = [own.classes for own in (ours, theirs) if own.classes is not None]
        found = Findings(
            n_used=ours.n_used + theirs.n_used,
            n_without_target=ours.n_without_target + theirs.n_without_target,
            n_without_weight=ours.n_without_weight + theirs.n_without_weight,
            classes=reader.family.encode(np.concatenate(classes))[1] if classes else None,
        )
        return Survey(
            found,
            self.counts + other.counts,
            reader.profiler.merged(self.profiles, other.profiles) if reader.profiler else self.profiles,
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
        return [None] if self.found.classes is None else list(self.found.classes.tolist())


@dataclass(frozen=True)
class BatchReader:
    family: Family
    y: Any  # the names of its columns
    per_row: dict[str, Any]  # each a column's name, one number, or None
    profiler: Profiler | None = None
    namesakes: dict[str, int] = field(default_factory=dict)  # predictors named as a column of y, and which

    def survey(self, piece: Piece, columns: Sequence[str]) -> Survey:
        total, counts = Survey(), Counter[Any]()

        def visit(batch: Any) -> None:
            nonlocal total
            checked = self._checked(batch, None, has_offset=False)  # its shape depends on the classes
            own = Survey(checked.findings)
            if own.found.n_used:
                if self.profiler is not None:
                    own.profiles = self.profiler.profiles(checked.X)
                own.unlike_target = self._unlike_target(checked, batch)
                strata, groups = self._strata_and_groups(checked)
                for code, stratum in enumerate(own._strata):
                    rows = strata == code
                    counts[stratum] += int(np.count_nonzero(rows))
                    if groups is not None and rows.any():
                        own.groups[stratum] = Tally.of(groups[rows], "groups")
            total = total.merged(own, self)

        visit_batches(piece, columns, visit)
        total.counts = [counts]
        return total

    def chunk(self, schema: Schema, batch: Any) -> Chunk | None:
        checked = self._checked(batch, schema.classes, has_offset=True)
        if not checked.findings.n_used:
            return None
        return Chunk(checked.rows(schema.features), *self._strata_and_groups(checked))

    def _checked(self, batch: Any, classes: Array | None, has_offset: bool) -> CheckedBatch:
        given = {"y": self.y} | self.per_row | (batch if isinstance(batch, dict) else {"X": batch})
        X, y = given.pop("X", None), given.pop("y")
        return check_batch(X, y, given if has_offset else given | {"offset": None}, self.family, classes)

    def _unlike_target(self, checked: CheckedBatch, batch: Any) -> set[str]:
        if not self.namesakes:
            return set()
        y = batch["y"] if checked.kept is None else batch["y"][checked.kept]
        return {
            name
            for name, position in self.namesakes.items()
            if not np.array_equal(y.reshape(len(y), -1)[:, position], take_columns(checked.X, [name])[0][0])
        }

    def _strata_and_groups(self, checked: CheckedBatch) -> tuple[Array, Array | None]:
        y, groups, kept = checked.y, checked.groups, checked.kept
        strata = self.family.codes(y) if isinstance(self.family, ClassFamily) else np.zeros(len(y), np.intp)
        return strata, groups if groups is None or kept is None else groups[kept]

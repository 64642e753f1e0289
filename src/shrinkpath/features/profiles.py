"""What each column holds. The profiles of a stream's batches add up to those of the whole."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from shrinkpath.arrays import Array
from shrinkpath.data.pieces import merge_by_key
from shrinkpath.data.streamed import MOST_FEATURES
from shrinkpath.errors import InputError, TooLargeError
from shrinkpath.features import dates
from shrinkpath.features.levels import MISSING_LEVEL, factorize, tally
from shrinkpath.io.frames import column_kinds, sparse_share, to_floats, to_matrix
from shrinkpath.io.names import require_names
from shrinkpath.io.spelling import are_dates

# Values that differ in more than this share of their rows name the rows, if those are enough to tell.
_IDENTIFIER_SHARE, _IDENTIFIER_ROWS = 0.9, 10
# Text is free if it differs in more than this share of its rows, and has this many words on average.
_FREE_SHARE, _FREE_WORDS = 0.5, 5
_SAMPLE = 1000  # cells that tell what kind of text a column holds
_IN_CACHE = 2**16  # numbers
_LARGE = 200_000  # rows, from which a frame of numbers is judged by this many runs of this many rows
_RUNS, _RUN = 128, 128
_LIGHT_TAILS = 14  # standard deviations; if a sample spans fewer, the rest is unlikely to lie far beyond it
_TALL = 5000  # rows, from which going column by column costs less than copying the frame

_IDENTIFIER_NAME = re.compile(
    r"(?:^|[\W_])(?i:id|key)$|^(?i:id)[\W_]|[a-z]I[dD]$|^(?i:"
    r"(?:[a-z]|row|case|user|customer|client|patient|subject|person|record|order)?id|id(?:no|num|number)"
    r"|order|index|obs|no\.?|#|row[\W_]?(?:names?|no|num|number)?"
    r"|unnamed: \d+|\.\.\.1|__index_level_\d+__|)$"  # what libraries call a column without a name
)
_DATE_LIKE = re.compile(r"(?=.*\d\d)\w+,?[-/. ]\w.{1,35}|\d\d?[A-Za-z]{3}\d{4}")


def are_distinct(n_distinct: float, n_rows: int) -> bool:
    return n_rows >= _IDENTIFIER_ROWS and n_distinct > _IDENTIFIER_SHARE * n_rows


def has_identifier_name(name: str, columns: Sequence[str]) -> bool:
    if name == "column_1":  # which says nothing in a file without a header
        return not all(other.startswith("column_") for other in columns)
    return bool(_IDENTIFIER_NAME.search(name))


def extremes(values: Array) -> Array:
    """Each column's least and greatest value, (2, columns); NaN for a column with a gap."""
    step = len(values) if np.isfortran(values) else max(_IN_CACHE // values.shape[1], 64)
    blocks = (values[start : start + step] for start in range(0, len(values), step))
    found = np.array([(block.min(axis=0), block.max(axis=0)) for block in blocks])
    return np.array([found[:, 0].min(axis=0), found[:, 1].max(axis=0)])


@dataclass(frozen=True)
class NumberProfile:
    """Of several columns, since a frame may have very many."""

    names: Sequence[str]
    low: Array  # NaN for a column without values
    high: Array
    gaps: Array

    @classmethod
    def of(cls, table: Any, names: Sequence[str]) -> Self:
        is_strided = not to_floats(table.get_column(names[0])[:2]).flags.contiguous
        by_column = (len(table) > _TALL and not is_strided) or sparse_share(table)
        matrix = None if by_column else to_matrix(table, names)
        columns = (to_floats(table.get_column(name))[:, None] for name in names)
        return cls(names, *np.hstack(list(map(cls._figures, columns if matrix is None else [matrix]))))

    @classmethod
    def of_sample(cls, table: Any, names: Sequence[str]) -> Self:
        """It may miss rare gaps. A column is read whole if the sample says little about its range."""
        starts = np.linspace(0, len(table) - _RUN, _RUNS).astype(np.intp)
        sample = to_matrix(table[(starts[:, None] + np.arange(_RUN)).ravel()], names)
        if sample is None or not np.isfinite(sample).all():
            return cls.of(table, names)
        figures = cls._figures(sample)
        with np.errstate(over="ignore", invalid="ignore"):
            unsure = np.flatnonzero(~(figures[1] - figures[0] < _LIGHT_TAILS * sample.std(axis=0)))
        if len(unsure):
            whole = cls.of(table, [names[j] for j in unsure.tolist()])
            if whole.gaps.any():
                return cls.of(table, names)
            figures[:2, unsure] = whole.low, whole.high
        return cls(names, *figures)

    @staticmethod
    def _figures(values: Array) -> Array:
        (low, high), gaps = extremes(values), np.zeros(values.shape[1])
        if (has_gaps := np.isnan(low)).any():
            own = values[:, has_gaps]
            low[has_gaps], high[has_gaps] = np.fmin.reduce(own), np.fmax.reduce(own)
            gaps[has_gaps] = np.isnan(own).sum(axis=0)
        return np.array([low, high, gaps])

    def __add__(self, other: Self) -> Self:
        low, high = np.fmin(self.low, other.low), np.fmax(self.high, other.high)
        return type(self)(self.names, low, high, self.gaps + other.gaps)


@dataclass(frozen=True)
class DateProfile:
    """By each format that reads every cell: the distinct hours since 1970, and the rows in each."""

    readings: dict[str | None, tuple[Array, Array]]
    example: str = ""  # a cell; if no format reads them all, one that is at fault

    @classmethod
    def of_seconds(
        cls, readings: Mapping[str | None, Array], rows: Array | None = None, example: str = ""
    ) -> Self:
        """`rows` counts each value, if they are not one to a row."""
        return cls({key: _totals(np.floor(own / dates.HOUR), rows) for key, own in readings.items()}, example)

    @classmethod
    def of_text(cls, column: Any, levels: "LevelProfile", given: str | None) -> Self | None:
        """None if every cell is missing."""
        import narwhals as nw

        rows = None
        if not levels.is_sample:  # each different cell is read once
            column = nw.new_series("", list(levels.counts), nw.String(), backend="polars")
            rows = np.array(list(levels.counts.values()))
        cells = dates.as_cells(column)
        if not cells.count():
            return None
        first = cells[int(cells.is_not_null().arg_max() or 0)]
        if given is not None and (reading := dates.read(cells, [given]))[1] is None:
            return cls.of_seconds({given: reading[0]}, rows, first)
        tried = {own: dates.read(cells, [own]) for own in dates.formats_of(first)}
        readings = {own: seconds for own, (seconds, fault) in tried.items() if fault is None}
        furthest = max((fault or 0 for _, fault in tried.values()), default=None)
        return cls.of_seconds(readings, rows, first if readings or furthest is None else cells[furthest])

    def __add__(self, other: Self) -> Self:
        readings = {}
        for key in filter(other.readings.__contains__, self.readings):
            hours, rows = map(np.concatenate, zip(self.readings[key], other.readings[key], strict=True))
            readings[key] = _totals(hours, rows)
        return type(self)(readings, other.example if self.readings and not readings else self.example)


@dataclass(frozen=True)
class LevelProfile:
    counts: Counter[str]
    is_sample: bool = False  # of identifiers, free text or dates, which are too many to count

    @property
    def present(self) -> dict[str, int]:
        return {level: count for level, count in self.counts.items() if level != MISSING_LEVEL}

    @property
    def are_distinct(self) -> bool:
        return self.is_sample or are_distinct(len(present := self.present), sum(present.values()))

    @property
    def is_free_text(self) -> bool:
        rows = sum((present := self.present).values())
        if rows < _IDENTIFIER_ROWS or len(present) <= _FREE_SHARE * rows:
            return False
        return sum(len(level.split()) for level in present) >= _FREE_WORDS * len(present)

    def __add__(self, other: Self) -> Self:
        if self.is_sample or other.is_sample:
            return self if self.is_sample else other
        return type(self)(self.counts + other.counts)


@dataclass(frozen=True)
class Profiles:
    n_rows: int = 0
    numbers: NumberProfile | None = None
    levels: dict[str, LevelProfile] = field(default_factory=dict)
    dates: dict[str, DateProfile] = field(default_factory=dict)
    distinct: dict[str, int] = field(default_factory=dict)  # whole numbers, in columns named like identifiers


@dataclass(frozen=True)
class Profiler:
    """Which columns to look at, and as what. Their types and the user's options settle that."""

    columns: list[str]
    kinds: dict[str, str]  # as `column_kinds` or "kept text", for the columns that are not numbers
    numbers: list[str]  # those to look at
    suspects: list[str]  # numbers with the name of an identifier
    date_formats: dict[str, str]

    @classmethod
    def of(cls, table: Any, categorical: Sequence[str] = (), keep: Any = (), date_format: Any = None) -> Self:
        """`keep` names columns, or is True for all that hold numbers."""
        kinds: dict[str, str] = dict(column_kinds(table))
        columns = list(kinds)
        if keep is True:
            keep = [name for name in columns if kinds[name] == "number"]
        formats = date_format if isinstance(date_format, Mapping) else {}
        for argument, names in {"categorical": categorical, "keep": keep, "date_format": formats}.items():
            if names:
                require_names(map(str, names), kinds, f"the predictors, though {{{argument}}} names it")
        kinds |= {name: "category" for name in categorical if kinds[name] != "other"}
        kinds |= {str(name): "date" for name in formats if kinds[str(name)] == "number"}
        numbers = [name for name, kind in kinds.items() if kind == "number"]
        kinds = {name: kind for name, kind in kinds.items() if kind != "number"}
        kept = set(keep)
        kinds |= {name: "kept text" for name in kept if kinds.get(name) == "text"}
        if date_format is not None and not isinstance(date_format, Mapping):
            formats = dict.fromkeys(kinds, date_format)
        if not all(isinstance(own, str) for own in formats.values()):
            raise InputError('{date_format} must be like "%d/%m/%Y", or a mapping of such by column.')
        suspects = [name for name in numbers if name not in kept and has_identifier_name(name, columns)]
        return cls(columns, kinds, numbers, suspects, {str(name): own for name, own in formats.items()})

    def profiles(self, table: Any, may_sample: bool = False) -> Profiles:
        is_sampled = may_sample and len(table) >= _LARGE and not self.kinds and not sparse_share(table)
        profile = NumberProfile.of_sample if is_sampled else NumberProfile.of
        found = Profiles(len(table), profile(table, self.numbers) if self.numbers else None)
        for name in self.suspects:
            found.distinct[name] = _n_distinct_whole(to_floats(table.get_column(name)))
        for name, kind in self.kinds.items():
            column, as_dates = table.get_column(name), None
            if kind == "date" and (seconds := dates.typed_seconds(column)) is not None:
                as_dates = DateProfile.of_seconds({None: seconds})
            elif kind != "other":
                found.levels[name] = levels = _level_profile(column, may_sample=kind in ("text", "date"))
                first, given = next(iter(levels.present), ""), self.date_formats.get(name)
                if kind == "date" or (kind != "category" and (given or _may_be_dates(first, levels))):
                    as_dates = DateProfile.of_text(column, levels, given)
            if as_dates is not None:
                found.dates[name] = as_dates
        return found

    def merged(self, ours: Profiles, theirs: Profiles) -> Profiles:
        levels = merge_by_key(LevelProfile.__add__, ours.levels, theirs.levels)
        as_dates = merge_by_key(DateProfile.__add__, ours.dates, theirs.dates)
        for name in ours.dates.keys() ^ theirs.dates.keys():  # so one of the two has other text, or none
            other = (theirs if name in ours.dates else ours).levels.get(name)
            if other and other.present:
                as_dates[name] = DateProfile({}, next(iter(other.present)))
        for name, own in levels.items():
            if len(own.counts) <= MOST_FEATURES or own.is_sample:
                continue
            if self.kinds[name] in ("category", "kept text") or not (
                name in as_dates or own.are_distinct or own.is_free_text
            ):
                raise TooLargeError(
                    "Column {column!r} has over {most:,} different values, the limit for streamed data.",
                    "Drop it, or merge its rare values.",
                    most=MOST_FEATURES,
                    column=name,
                )
            levels[name] = LevelProfile(own.counts, is_sample=True)
        numbers = (
            ours.numbers + theirs.numbers
            if ours.numbers and theirs.numbers
            else ours.numbers or theirs.numbers
        )
        distinct = merge_by_key(int.__add__, ours.distinct, theirs.distinct)
        return Profiles(ours.n_rows + theirs.n_rows, numbers, levels, as_dates, distinct)


def _totals(hours: Array, rows: Array | None) -> tuple[Array, Array]:
    """The distinct hours that are not missing, and the rows in each."""
    is_known = ~np.isnan(hours)
    if rows is None:
        return np.unique(hours[is_known], return_counts=True)
    distinct, codes = np.unique(hours[is_known], return_inverse=True)
    return distinct, np.bincount(codes, rows[is_known]).astype(np.int64)


def _n_distinct_whole(values: Array) -> int:
    """0 unless all are whole."""
    values = np.sort(values[~np.isnan(values)])
    is_whole = len(values) and np.isfinite(values[[0, -1]]).all() and (values == np.rint(values)).all()
    return 1 + int(np.count_nonzero(np.diff(values))) if is_whole else 0


def _level_profile(column: Any, may_sample: bool) -> LevelProfile:
    if may_sample and len(column) > 2 * MOST_FEATURES:
        sample = LevelProfile(tally(*factorize(column[:: len(column) // _SAMPLE])), is_sample=True)
        present = sample.present
        if are_distinct(len(present), sum(present.values())):
            if are_dates(present):
                return sample
            n_distinct = column.n_unique()
            if n_distinct > MOST_FEATURES and are_distinct(n_distinct, len(column) - column.null_count()):
                return sample
    return LevelProfile(tally(*factorize(column)))


def _may_be_dates(first: str, levels: LevelProfile) -> bool:
    return bool(_DATE_LIKE.fullmatch(first)) or are_dates(dict(levels.counts.most_common(_SAMPLE)))

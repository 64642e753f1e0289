"""From what the columns hold to their terms, with the decisions that this takes."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from shrinkpath.arrays import Array
from shrinkpath.decisions import Decision
from shrinkpath.errors import InputError
from shrinkpath.features.dates import DAY, HOUR, calendar_part
from shrinkpath.features.design import Features
from shrinkpath.features.levels import level_order, number_as_text
from shrinkpath.features.profiles import DateProfile, Profiler, Profiles, are_distinct, has_identifier_name
from shrinkpath.features.terms import Calendar, Levels, Missing, Number, Term, Trend
from shrinkpath.io.frames import as_frame
from shrinkpath.io.names import listing
from shrinkpath.io.spelling import are_dates

# The days that dates must span for a cycle to come round again, so that it can be told from the trend.
_LEAST_SPAN = {"month": 540, "weekday": 13, "hour": 1.5}
_DAYS_A_MONTH = 2  # with no more than this, the dates stand for months, and their weekdays mean nothing

# Why a column is left out: the words for one and for several, and the option that keeps it.
_IDENTIFIER = ("an identifier", "identifiers", "keep")
_FREE_TEXT = ("free text", "free text", "keep")
_EMPTY = ("empty", "empty", "")
_AS_LEVELS = "name it in {categorical} for a coefficient per value, or in {drop} to leave it out."


def learn(frame: Any, categorical: Sequence[str] = (), missing: str = "indicate") -> Features:
    """The features of a frame of predictors."""
    table = as_frame(frame)
    profiler = Profiler.of(table, categorical)
    return decide(profiler, profiler.profiles(table), missing)[0]


def decide(profiler: Profiler, found: Profiles, missing: str) -> tuple[Features, list[Decision]]:
    """`missing` is that option's value. Whatever only the user can decide is raised, as one error."""
    choices = _Choices(profiler, found, indicates=missing == "indicate")
    choices.numbers()
    questions = []
    for name, kind in profiler.kinds.items():
        try:
            choices.other(name, kind)
        except InputError as question:
            questions.append(question)
    if questions:
        raise _as_one(questions)
    return choices.features(), list(choices.decisions())


def _as_one(questions: list[InputError]) -> InputError:
    if len(questions) == 1:
        return questions[0]
    parts: dict[str, Any] = {f"question_{i}": question for i, question in enumerate(questions)}
    template = " ".join(f"({i + 1}) {{{key}}}" for i, key in enumerate(parts))
    return InputError(
        f"{len(parts)} columns need a decision. {template}", column=questions[0].column, **parts
    )


class _Choices:
    def __init__(self, profiler: Profiler, found: Profiles, indicates: bool) -> None:
        self._profiler, self._found, self._indicates = profiler, found, indicates
        self._terms: dict[str, list[Term]] = {}  # of the columns that are more than a `Number`
        self._left_out: dict[tuple[str, str, str], list[str]] = defaultdict(list)
        self._gaps: dict[str, int] = {}
        self._ranges: dict[str, tuple[float, float]] = {}
        self._about_dates: list[Decision] = []

    def numbers(self) -> None:
        if (own := self._found.numbers) is None:
            return
        self._ranges = dict(
            zip(own.names, zip(own.low.tolist(), own.high.tolist(), strict=True), strict=True)
        )
        self._ranges = {name: pair for name, pair in self._ranges.items() if not math.isnan(pair[0])}
        gaps = {own.names[j]: int(own.gaps[j]) for j in np.flatnonzero(own.gaps).tolist()}
        for name, n_distinct in self._found.distinct.items():
            low, high = self._ranges.get(name, (0, 0))  # batches may share values, but only within these
            if are_distinct(min(n_distinct, high - low + 1), self._found.n_rows - gaps.get(name, 0)):
                self._left_out[_IDENTIFIER].append(name)
                gaps.pop(name, None)
        for name, count in gaps.items() if self._indicates else ():
            if count == self._found.n_rows:
                self._left_out[_EMPTY].append(name)
            else:
                self._terms[name], self._gaps[name] = [Number(name), Missing(name)], count

    def other(self, name: str, kind: str) -> None:
        if kind == "other":
            raise InputError(
                "Column {column!r} holds neither numbers nor text.",
                "Convert it, or name it in {drop}.",
                column=name,
            )
        levels, dates = self._found.levels.get(name), self._found.dates.get(name)
        if dates and (dates.readings or kind == "date" or (levels and are_dates(levels.present))):
            return self._dates(name, dates)
        if levels is None or not levels.present:
            return self._left_out[_EMPTY].append(name)
        if kind == "text":
            is_named_so = levels.are_distinct and has_identifier_name(name, self._profiler.columns)
            if not is_named_so and (example := number_as_text(levels.present)):
                raise InputError(
                    "Column {column!r} holds numbers stored as text, such as {example!r}.",
                    "Convert it to numbers, or " + _AS_LEVELS,
                    column=name,
                    example=example,
                )
            if levels.is_free_text or levels.are_distinct:
                return self._left_out[_FREE_TEXT if levels.is_free_text else _IDENTIFIER].append(name)
        names = tuple(sorted(levels.counts, key=level_order))
        self._terms[name] = [Levels(name, names, tuple(levels.counts[own] for own in names), True)]

    def _dates(self, name: str, profile: DateProfile) -> None:
        date_format = _one_format(name, profile, self._profiler.date_formats.get(name))
        hours, rows = profile.readings[date_format]
        if not len(hours):
            return self._left_out[_EMPTY].append(name)
        days = hours * HOUR / DAY
        origin, cycles = int(np.floor(days[0])), list(_cycles(name, date_format, hours * HOUR, rows))
        self._terms[name] = [Trend(name, date_format, origin), *cycles]
        self._ranges[name] = 0.0, float(np.floor(days[-1]) + 1 - origin)
        if self._indicates and (gaps := self._found.n_rows - int(rows.sum())):
            self._terms[name].append(Missing(name, is_date=True, date_format=date_format))
            self._gaps[name] = gaps
        parts = ", ".join([f"a trend in days since {np.datetime64(origin, 'D')}", *(c.part for c in cycles)])
        text = f"Read {name!r} as dates{f' ({date_format})' if date_format else ''}: {parts}."
        self._about_dates.append(Decision(text, "For a level per date", "categorical"))

    def features(self) -> Features:
        left_out = {name for names in self._left_out.values() for name in names}
        columns = tuple(name for name in self._profiler.columns if name not in left_out)
        if not columns:
            why = " ".join(decision.text for decision in self.decisions())
            if not why:
                raise InputError("{X} has no columns to predict from.")
            raise InputError("No column is left to predict from. {why}", "Add some, or use {keep}.", why=why)
        terms, unbounded = None, (-np.inf, np.inf)
        ranges = [self._ranges.get(name, unbounded) for name in columns]
        if self._terms:
            terms = tuple(term for name in columns for term in self._terms.get(name) or [Number(name)])
            ranges = [
                self._ranges.get(term.column, unbounded) if isinstance(term, Number | Trend) else unbounded
                for term in terms
                for _ in term.feature_names
            ]
        return Features(len(columns), columns, True, terms, ranges=np.array(ranges).T, fills=self._indicates)

    def decisions(self) -> Iterator[Decision]:
        for (one, several, option), names in self._left_out.items():
            what, them = (f"is {one}", "it") if len(names) == 1 else (f"are {several}", "them")
            yield Decision(f"Left out {listing(names, 20)}, which {what}.", f"To use {them}", option)
        yield from self._about_dates
        if self._gaps:
            total = sum(self._gaps.values())
            text = (
                f"Filled {total:,} missing value{'s' if total > 1 else ''} in {listing(list(self._gaps))} "
                "with the column's mean, and added a feature that marks them."
            )
            yield Decision(text, "For the mean alone", "missing", '"impute"')


def _one_format(name: str, profile: DateProfile, given: str | None) -> str | None:
    if given in profile.readings:
        return given
    if not profile.readings:
        raise InputError(
            "Column {column!r} holds dates or times, but {example!r} cannot be read as a date like the rest.",
            "Convert it to dates or numbers, describe it with {date_format}, or " + _AS_LEVELS,
            column=name,
            example=profile.example,
        )
    # A year of two digits comes first only if nothing else fits.
    first, *others = [own for own in profile.readings if not str(own).startswith("%y")] or profile.readings
    for other in others:
        is_same = all(map(np.array_equal, profile.readings[first], profile.readings[other]))
        if is_same and "%m" not in str(other):  # two spellings of a month's name
            continue
        raise InputError(
            "Column {column!r} holds dates such as {example!r}, where day or month may come first.",
            "Pass {date_format:{first!r}} or {date_format:{other!r}}.",
            column=name,
            example=profile.example,
            first=first,
            other=other,
        )
    return first


def _cycles(name: str, date_format: str | None, seconds: Array, rows: Array) -> Iterator[Calendar]:
    days = np.unique(seconds // DAY).astype(np.int64).astype("datetime64[D]")
    are_months = len(days) <= _DAYS_A_MONTH * len(np.unique(days.astype("datetime64[M]")))
    for part, least in _LEAST_SPAN.items():
        counts = np.bincount(calendar_part(seconds, part), rows).astype(np.int64)
        values = np.flatnonzero(counts)
        if np.ptp(seconds) >= least * DAY and len(values) > 1 and not (part == "weekday" and are_months):
            yield Calendar(name, date_format, part, tuple(values.tolist()), tuple(counts[values].tolist()))

"""From a scan or a Dask collection to streamed rows. A survey of the few columns that need it comes first."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from shrinkpath.api.arguments import Arguments, settle
from shrinkpath.api.by_feature import PER_FEATURE
from shrinkpath.api.survey import BatchReader, Survey
from shrinkpath.api.table_inputs import (
    named_targets,
    own_names,
    own_target_error,
    refuse_column_names,
    require_dropped,
)
from shrinkpath.arrays import Array
from shrinkpath.data import partitions
from shrinkpath.data.pairing import CutOtherwiseError, paired
from shrinkpath.data.passes import Passes
from shrinkpath.data.pieces import FilePieces, Pieces
from shrinkpath.data.streamed import Stream, StreamedRows
from shrinkpath.errors import InputError
from shrinkpath.features.profiles import Profiler
from shrinkpath.io.frames import as_frame, take_columns
from shrinkpath.io.names import require_distinct
from shrinkpath.io.scan import Scan
from shrinkpath.options import Options
from shrinkpath.results.schema import GapsError, Schema
from shrinkpath.runtime.threads import jobs


@dataclass(eq=False)
class _Opened:
    source: Pieces
    reader: BatchReader
    surveyed: list[str]  # the columns that the survey reads
    columns: list[str]  # those that the other passes read
    predictors: Any  # a frame with their names and types, or the Dask array
    targets: tuple[str, ...]

    def survey(self, options: Options) -> Survey:
        reader, columns = self.reader, self.surveyed
        with jobs(options.n_jobs):
            return self.source.reduce(
                lambda piece, _: reader.survey(piece, columns),
                lambda a, b: a.merged(b, reader),
                columns,
                options.progress,
            )


def read_stream(
    X: Any, y: Any, arguments: Arguments
) -> tuple[StreamedRows, Schema, Options, tuple[Array, Array] | None]:
    """The last is the table of groups, as `Survey.group_table`."""
    if not arguments.family.is_separable:
        raise InputError(
            "The cox family and its strata need all rows in memory, in order of time.",
            "Streamed data takes every other family.",
        )
    if arguments.basis is not None:
        raise InputError(
            "{basis} needs all rows in memory.", "To stream, store the expanded columns in the data."
        )
    # Refuse a bad option before any reading.
    early = Options.checked(
        1, **{name: own for name, own in arguments.options.items() if name not in (*PER_FEATURE, "missing")}
    )
    opened = (_open_scan if isinstance(X, Scan) else _open_dask)(X, y, arguments)
    try:
        survey = opened.survey(early)
    except CutOtherwiseError:
        opened = _open_dask(X, y, arguments, may_assume=False)
        survey = opened.survey(early)
    for name in opened.reader.namesakes:
        if survey.found.n_used and name not in survey.unlike_target:
            raise own_target_error(name)
    codes = tuple(X.reading.missing_values) if isinstance(X, Scan) else ()
    arguments.settle_target(survey.found)
    opened.reader = replace(opened.reader, family=arguments.family)
    found = replace(survey.found, targets=opened.targets)
    profiled = (opened.reader.profiler, survey.profiles) if opened.reader.profiler else None
    schema, options = settle(arguments, opened.predictors, found, profiled, codes or None)

    passes = Passes(opened.source, opened.columns, partial(opened.reader.chunk, schema), survey.table())
    imputes = options.missing == "impute"
    refuse = partial(schema.refuse_not_finite, allow_nan=imputes, is_whole=False)
    is_partly_surveyed = profiled and profiled[0] != arguments.profiler(opened.predictors)
    if imputes and is_partly_surveyed and arguments.missing == "indicate":  # other columns may have gaps too
        raise GapsError("Some numbers are missing.", 'Pass {missing:"indicate"}.')
    stream = Stream(passes, schema.n_features, schema.shifts_rows, imputes, refuse, options.progress)
    return StreamedRows(stream), schema, options, survey.group_table()


def _open_scan(X: Scan, y: Any, arguments: Arguments) -> _Opened:
    targets, chosen, per_row = named_targets(y, [], -1), arguments.categorical, arguments.per_row
    for name, value in per_row.items() if targets else [("y", y)]:
        if name == "y" or not _is_one_value(value):
            raise InputError(
                "With a scan, {argument} must be the name of a column in the files.", argument=name
            )
    X = replace(X, text=(*X.text, *chosen)) if set(chosen) - set(X.text) else X
    named = [*targets, *arguments.roles.values()]
    X = X.with_index([*named, *chosen])
    if dropped := [name for name in arguments.drop if name not in (*named, *X.drop)]:
        X = replace(X, drop=(*X.drop, *dropped))
    predictors = _predictors(X.head, named)
    profiler = _scan_profiler(arguments, predictors)
    reader = BatchReader(arguments.family, list(targets), per_row, profiler)
    surveyed = list(dict.fromkeys([*named, *profiler.kinds, *profiler.numbers]))
    return _Opened(FilePieces(X.pieces, X.client), reader, surveyed, X.columns, predictors, targets)


def _open_dask(X: Any, y: Any, arguments: Arguments, may_assume: bool = True) -> _Opened:
    X, is_frame = partitions.whole_rows(X), partitions.is_dask_frame(X)
    if not is_frame:
        refuse_column_names({"y": y, **arguments.per_row})
    targets = named_targets(y, [], -1) if is_frame else ()
    apart = {name: value for name, value in arguments.per_row.items() if not _is_one_value(value)}
    apart = apart if targets else {"y": y} | apart
    per_row = {name: None if name in apart else value for name, value in arguments.per_row.items()}
    names = targets or own_names(getattr(y, "_meta", y))
    reader, predictors, columns = BatchReader(arguments.family, list(targets), per_row), X, ["X", *apart]
    if is_frame:
        require_distinct(map(str, X.columns))
        named = [*targets, *arguments.roles.values()]
        if arguments.drop:
            require_dropped(arguments.drop, list(map(str, X.columns)))
            X = X[[name for name in X.columns if str(name) in named or str(name) not in arguments.drop]]
        predictors = _predictors(partitions.typical_rows(X), named)
        namesakes = {name: at for at, name in enumerate(names) if name in predictors.columns}
        reader = replace(reader, profiler=arguments.profiler(predictors), namesakes=namesakes)
    source = partitions.Partitions(paired(X, apart, may_assume))
    return _Opened(source, reader, columns if is_frame else [*apart], columns, predictors, names)


def _scan_profiler(arguments: Arguments, head: Any) -> Profiler:
    """To survey every number would double the reading, so gaps are sought only if some are known of."""
    profiler = arguments.profiler(head)
    has_gaps = any(head.get_column(name).null_count() for name in profiler.numbers)
    if arguments.options.get("missing") == "indicate" or (has_gaps and arguments.missing == "indicate"):
        return profiler
    return replace(profiler, numbers=profiler.suspects)


def _predictors(head: Any, named: list[str]) -> Any:
    return as_frame(take_columns(head, named)[1])


def _is_one_value(value: Any) -> bool:
    return value is None or np.isscalar(value) or (isinstance(value, np.ndarray) and value.ndim == 0)

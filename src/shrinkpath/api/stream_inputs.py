"""From a scan or a Dask collection to streamed rows. A survey of the few columns that need it comes first."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from shrinkpath.api.inputs import Inputs, as_seed, checked_options
from shrinkpath.api.per_row import ZERO_WEIGHTS
from shrinkpath.api.survey import Reader, Survey
from shrinkpath.api.table_inputs import as_names, named_targets, read_array
from shrinkpath.arrays import Array
from shrinkpath.data import Dataset, partitions
from shrinkpath.data.pairing import CutOtherwiseError, paired
from shrinkpath.data.passes import Passes
from shrinkpath.data.pieces import FilePieces, Pieces
from shrinkpath.data.streamed import Stream, StreamedRows
from shrinkpath.families import Family, as_family
from shrinkpath.features.encoding import Encoding, categorical_columns
from shrinkpath.io.frames import as_frame, take_columns
from shrinkpath.io.names import require_distinct
from shrinkpath.io.scan import Scan
from shrinkpath.options import Options
from shrinkpath.results import Schema
from shrinkpath.runtime.threads import jobs
from shrinkpath.selection.folds import Folds
from shrinkpath.selection.streamed_folds import divide


@dataclass(eq=False)
class StreamInputs(Inputs):
    group_table: tuple[Array, Array] | None = None

    def split(self, cv: Any, random_state: Any) -> tuple[Dataset, Folds]:
        assert isinstance(self.rows, StreamedRows)
        return divide(self.rows, cv, as_seed(random_state), self.group_table)


@dataclass(eq=False)
class _Opened:
    source: Pieces
    reader: Reader
    surveyed: list[str]  # the columns that the survey reads
    columns: list[str]  # those that the other passes read
    predictors: Any = None  # a frame with their names and types; None for an array
    targets: tuple[str, ...] = ()

    def survey(self, options: Options) -> Survey:
        reader, columns = self.reader, self.surveyed
        with jobs(options.n_jobs):
            return self.source.reduce(
                lambda piece, _: reader.survey(piece, columns),
                lambda a, b: a.merged(b, reader.family),
                columns,
                options.progress,
            )


def read_stream(X: Any, y: Any, given: dict[str, Any], per_row: dict[str, Any]) -> StreamInputs:
    family = as_family(given.get("family", "gaussian"))
    if not family.is_separable or per_row["strata"] is not None:
        raise ValueError(
            "The cox family and its strata need all rows in memory, in order of time. Streamed data takes "
            "gaussian, binomial, multinomial, poisson, gamma and Tweedie."
        )
    if given.pop("basis", None) is not None:
        raise ValueError("basis needs all rows in memory. To stream, store the expanded columns in the data.")
    categorical = given.pop("categorical", None)
    by_column = ("penalty_factor", "bounds", "feature_groups")  # the others can be checked before any reading
    early = Options.checked(1, **{name: value for name, value in given.items() if name not in by_column})
    roles = {name: value for name, value in per_row.items() if isinstance(value, str)}
    opened = (_open_scan if isinstance(X, Scan) else _open_dask)(X, y, per_row, categorical, family)
    try:
        survey = opened.survey(early)
    except CutOtherwiseError:
        opened = _open_dask(X, y, per_row, categorical, family, may_assume=False)
        survey = opened.survey(early)
    counts = survey.table()
    if not counts.any():
        raise ValueError(ZERO_WEIGHTS if survey.n_without_weight else "The data has no rows with a target.")
    for name in opened.reader.namesakes:
        if name not in survey.unlike_target:
            raise ValueError(
                f"X still holds the target, {name!r}, which would predict itself. "
                "Drop it from X, or give y as the column's name."
            )
    encoding = None
    if opened.predictors is not None:
        encoding = Encoding.from_counts(opened.predictors, as_names(categorical), survey.levels)
    schema = Schema(
        family,
        len(encoding.sources) if encoding else partitions.whole_rows(X).shape[1],
        encoding,
        survey.classes,
        has_offset=per_row["offset"] is not None,
        targets=opened.targets,
        n_without_target=survey.n_without_target,
        roles=roles,
        missing_values=(tuple(X.reading.missing_values) or None) if isinstance(X, Scan) else None,
    )
    options = checked_options(given, schema)
    passes = Passes(opened.source, opened.columns, partial(opened.reader.chunk, schema), counts)
    imputes = options.missing == "impute"
    refuse = partial(schema.refuse_not_finite, allow_nan=imputes, is_whole=False)
    rows = StreamedRows(
        Stream(passes, schema.n_features, schema.has_offset, imputes, refuse, options.progress)
    )
    return StreamInputs(rows, options, schema, None, None, survey.group_table())


def _open_scan(X: Scan, y: Any, per_row: dict[str, Any], categorical: Any, family: Family) -> _Opened:
    targets, chosen = named_targets(y, [], -1), as_names(categorical)
    for name, value in per_row.items() if targets else [("y", y)]:
        if name == "y" or not _is_one_value(value):
            raise ValueError(f"With a scan, {name} must be the name of a column in the files.")
    X = replace(X, text=(*X.text, *chosen)) if set(chosen) - set(X.text) else X
    named = _named_columns(targets, per_row)
    X = X.with_index([*named, *chosen])
    predictors = _predictors(X.head, named)
    reader = Reader(family, list(targets), per_row, categorical_columns(predictors, chosen))
    surveyed = list(dict.fromkeys([*named, *reader.categorical]))
    return _Opened(FilePieces(X.pieces, X.client), reader, surveyed, X.columns, predictors, targets)


def _open_dask(
    X: Any, y: Any, per_row: dict[str, Any], categorical: Any, family: Family, may_assume: bool = True
) -> _Opened:
    X, is_frame = partitions.whole_rows(X), partitions.is_dask_frame(X)
    if not is_frame:
        read_array(X, y, per_row, categorical)
    targets = named_targets(y, [], -1) if is_frame else ()
    apart = {name: value for name, value in per_row.items() if not _is_one_value(value)}
    apart = apart if targets else {"y": y} | apart
    per_row = {name: None if name in apart else value for name, value in per_row.items()}
    own_names = () if targets else read_array(X, getattr(y, "_meta", y), {}, None).targets
    reader, predictors, columns = Reader(family, list(targets), per_row), None, ["X", *apart]
    if is_frame:
        require_distinct(map(str, X.columns))
        predictors = _predictors(partitions.typical_rows(X), _named_columns(targets, per_row))
        namesakes = {name: at for at, name in enumerate(own_names) if name in predictors.columns}
        categorical = categorical_columns(predictors, as_names(categorical))
        reader = replace(reader, categorical=categorical, namesakes=namesakes)
    source = partitions.Partitions(paired(X, apart, may_assume))
    return _Opened(
        source, reader, columns if is_frame else [*apart], columns, predictors, targets or own_names
    )


def _named_columns(targets: tuple[str, ...], per_row: dict[str, Any]) -> list[str]:
    return [*targets, *(value for value in per_row.values() if isinstance(value, str))]


def _predictors(head: Any, named: list[str]) -> Any:
    predictors = as_frame(take_columns(head, named)[1])
    if not predictors.columns:
        raise ValueError("The data has no columns to predict from.")
    return predictors


def _is_one_value(value: Any) -> bool:
    return value is None or np.isscalar(value) or (isinstance(value, np.ndarray) and value.ndim == 0)

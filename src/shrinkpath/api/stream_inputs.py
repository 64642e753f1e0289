"""From a scan or a Dask collection to streamed rows. A survey of the few columns that need it comes first."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from shrinkpath.api.batches import Reader
from shrinkpath.api.inputs import Inputs, as_seed, checked_options
from shrinkpath.api.per_row import ZERO_WEIGHTS
from shrinkpath.api.table_inputs import as_names, named_targets, read_array
from shrinkpath.arrays import Array
from shrinkpath.families import Family, as_family
from shrinkpath.features.encoding import Encoding, categorical_columns
from shrinkpath.io.frames import as_frame, take_columns
from shrinkpath.options import Options
from shrinkpath.results import Schema
from shrinkpath.runtime.threads import jobs
from shrinkpath.selection.folds import Folds
from shrinkpath.streams import dask
from shrinkpath.streams.folds import divide
from shrinkpath.streams.passes import Passes
from shrinkpath.streams.rows import Stream, StreamedRows
from shrinkpath.streams.scan import Scan
from shrinkpath.streams.source import Files, Source


@dataclass(eq=False)
class StreamInputs(Inputs):
    group_table: tuple[Array, Array] | None = None

    def folds(self, cv: Any, random_state: Any) -> Folds:
        assert isinstance(self.rows, StreamedRows)
        return divide(self.rows, cv, as_seed(random_state), self.group_table)


@dataclass(eq=False)
class _Opened:
    source: Source
    reader: Reader
    surveyed: list[str]  # the columns that the survey reads
    columns: list[str]  # those that the other passes read
    predictors: Any = None  # a frame with their names and types; None for an array
    targets: tuple[str, ...] = ()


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
    if isinstance(X, Scan) or dask.is_dask_frame(X):
        opened = _open_table(X, y, per_row, as_names(categorical), family)
    else:
        read_array(X, y, per_row, categorical)
        opened = _open_array(X, y, per_row, family)

    reader, surveyed = opened.reader, opened.surveyed
    with jobs(early.n_jobs):
        survey = opened.source.reduce(
            lambda piece, _: reader.survey(piece, surveyed),
            lambda a, b: a.merged(b, family),
            surveyed,
            early.progress,
        )
    counts = survey.table()
    if not counts.any():
        has_targets = any(survey.counts[piece].keys() for piece in range(len(counts)))
        raise ValueError(ZERO_WEIGHTS if has_targets else "The data has no rows with a target.")
    encoding = None
    if opened.predictors is not None:
        encoding = Encoding.from_counts(opened.predictors, as_names(categorical), survey.levels)
    schema = Schema(
        family,
        len(encoding.sources) if encoding else dask.whole_rows(X).shape[1],
        encoding,
        survey.classes,
        has_offset=per_row["offset"] is not None,
        targets=opened.targets,
        n_without_target=survey.n_without_target,
        roles=roles,
    )
    options = checked_options(given, schema)
    passes = Passes(opened.source, opened.columns, partial(reader.chunk, schema), counts)
    rows = StreamedRows(Stream(passes, schema, options.missing == "impute", options.progress))
    return StreamInputs(rows, options, schema, None, None, survey.group_table())


def _open_array(X: Any, y: Any, per_row: dict[str, Any], family: Family) -> _Opened:
    arrays = {"y": y} | {name: value for name, value in per_row.items() if not _is_one_value(value)}
    constants = {name: None if name in arrays else value for name, value in per_row.items()}
    return _Opened(dask.array_source(X, arrays), Reader(family, "y", constants), [*arrays], ["X", *arrays])


def _open_table(X: Any, y: Any, per_row: dict[str, Any], chosen: list[str], family: Family) -> _Opened:
    source: Source
    if isinstance(X, Scan):
        for name, value in {"y": None if named_targets(y, [], -1) else y, **per_row}.items():
            if not _is_one_value(value) or (name == "y" and value is not None):
                raise ValueError(f"With a scan, {name} must be the name of a column in the files.")
        X = replace(X, text=(*X.text, *chosen)) if set(chosen) - set(X.text) else X
        source, head, columns = Files(X.pieces, X.client), X.head, X.columns
    else:
        X, y, per_row = _with_columns(X if X.ndim == 2 else X.to_frame(), y, per_row)
        source, head, columns = dask.Partitions(X.to_delayed()), X._meta_nonempty, list(X.columns)
    targets = named_targets(y, [], -1)
    named = [*targets, *(value for value in per_row.values() if isinstance(value, str))]
    predictors = as_frame(take_columns(head, named)[1])
    if not predictors.columns:
        raise ValueError("The data has no columns to predict from.")
    categorical = categorical_columns(predictors, chosen)
    reader = Reader(family, list(targets), per_row, categorical)
    return _Opened(source, reader, list(dict.fromkeys(named + categorical)), columns, predictors, targets)


def _with_columns(frame: Any, y: Any, per_row: dict[str, Any]) -> tuple[Any, Any, dict[str, Any]]:
    """A Dask frame that holds y and the like as columns, and their names."""
    per_row = dict(per_row)
    if not named_targets(y, [], -1):
        name = y.name if dask.is_dask_frame(y) and y.ndim == 1 and isinstance(y.name, str) else "(y)"
        if name in frame.columns:
            raise ValueError(
                f"X still holds the target, {name!r}, which would predict itself. "
                "Drop it from X, or give y as the column's name."
            )
        frame, y = dask.with_column(frame, y, "y", name), name
    for name, values in per_row.items():
        if not _is_one_value(values):
            frame, per_row[name] = dask.with_column(frame, values, name, f"({name})"), f"({name})"
    return frame, y, per_row


def _is_one_value(value: Any) -> bool:
    return value is None or np.isscalar(value)

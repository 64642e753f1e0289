"""From a model and a file to a CSV of predictions."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from shrinkpath.api.public import Fit
from shrinkpath.arrays import Array
from shrinkpath.cli import flags
from shrinkpath.cli.csv_output import csv_writer
from shrinkpath.cli.data_files import DataFiles
from shrinkpath.cli.messages import mistake, tell, working
from shrinkpath.cli.roles import readings, resolve, resolve_one
from shrinkpath.cli.settings import to_number
from shrinkpath.features.levels import level_name
from shrinkpath.io.frames import take_columns
from shrinkpath.io.scan import Scan
from shrinkpath.results.contributions import contributions
from shrinkpath.results.outputs import by_output, checked_threshold, labels_at, prediction_names
from shrinkpath.results.streamed_predictions import predict_batches

if TYPE_CHECKING:
    import polars as pl


class _Roles(NamedTuple):
    """The columns, as typed or as training named them, that hold the offset, exposure and strata."""

    offset: str | None
    exposure: str | None
    strata: str | list[str] | None


@dataclass(frozen=True)
class Predictions:
    """What is wanted for each row."""

    keep: flags.Keep = None
    link: flags.Link = False
    threshold: flags.LabelThreshold = None
    explain: flags.Explain = False
    survival_at: flags.SurvivalAt = None
    offset: flags.Offset = None
    strata: flags.Strata = None
    exposure: flags.Exposure = None

    def write(self, fit: Fit, files: DataFiles, out: str | None) -> None:
        schema, typed = fit.path.schema, self.survival_at or []
        times = {part.strip(): to_number(part, "--survival-at") for t in typed for part in t.split(",")}
        if self.strata is not None and not times:
            raise mistake("--strata matters only for --survival-at.")
        offset = self.offset or schema.roles.get("offset")
        strata = (self.strata or schema.roles.get("strata")) if times else None
        exposure = self.exposure or schema.roles.get("exposure")
        roles = _Roles(offset, exposure, list(strata) if isinstance(strata, tuple) else strata)
        with working("Reading the data"):
            data = _open(fit, files, self.keep, roles)
        with csv_writer(out, "predictions") as write:

            def predict(batch: Any) -> None:
                rows = (batch, [], {}) if files.is_svmlight else _new_rows(fit, batch, self.keep, roles)
                write(_table(fit, *rows, self, times))

            if isinstance(data, Scan):
                predict_batches(data, predict)
            else:
                predict(data)


def _table(
    fit: Fit,
    X: Any,
    kept: list[pl.Series],
    per_row: dict[str, Any],
    wanted: Predictions,
    times: dict[str, float],
) -> pl.DataFrame:
    import polars as pl

    eta = fit.predict(X, offset=per_row.get("offset"), exposure=per_row.get("exposure"), kind="link")
    schema = fit.path.schema
    values = eta if wanted.link else schema.family.mean(eta)
    columns: dict[str, Any] = dict(
        zip(prediction_names(fit, wanted.link), np.atleast_2d(values.T), strict=True)
    )
    if wanted.threshold is not None:
        threshold = checked_threshold(fit, wanted.threshold)
        columns["label"] = labels_at(fit, schema.family.mean(eta), threshold).astype(str).tolist()
    elif fit.classes is not None:
        columns["label"] = schema.respond(eta, 0.0, "label", is_path=False).astype(str).tolist()
    if times:
        chances = fit.survival(X, list(times.values()), **per_row)
        columns |= {f"survival_{time}": values for time, values in zip(times, chances.T, strict=True)}
    if wanted.explain:
        for name, part in contributions(fit, X, per_row.get("offset"), per_row.get("exposure")).items():
            columns |= zip(by_output(fit, f"contribution_{name}"), part, strict=True)
    if clash := [column.name for column in kept if column.name in columns]:
        raise mistake(f"--keep cannot copy {clash[0]!r}: the predictions have a column of that name.")
    return pl.DataFrame([*kept, *(pl.Series(name, values) for name, values in columns.items())])


def _open(fit: Fit, files: DataFiles, keep: list[str] | None, roles: _Roles) -> Any:
    """A frame, a scan, or an svmlight file's matrix."""
    features = fit.path.schema.features
    if files.is_svmlight:
        if features.by_name or not features.is_plain or keep or any(roles):
            raise mistake("An svmlight file has no named columns, which this model or these flags need.")
        return files.read_svmlight(fit.path.schema.n_features)[0]
    if not features.by_name:
        return files.open(text=readings(keep, roles.strata))
    data = files.open(numbers={*features.number_columns, *readings(roles.offset, roles.exposure)})
    if all(name.startswith("column_") for name in data.columns):
        tell("Note: The file has no header, so its columns must stand where they did in training.")
    return data


def _new_rows(
    fit: Fit, frame: pl.DataFrame, keep: list[str] | None, roles: _Roles
) -> tuple[Any, list[pl.Series], dict[str, Any]]:
    """What the model takes as X, the columns to copy, and the values of the offset and strata."""
    import polars as pl

    features = fit.path.schema.features
    typed = {"offset": roles.offset, "exposure": roles.exposure}
    named = {role: resolve_one(own, frame.columns, f"--{role}") for role, own in typed.items() if own}
    strata, kept = resolve(roles.strata, frame.columns, "--strata"), resolve(keep, frame.columns, "--keep")
    per_row: dict[str, Any] = {role: take_columns(frame, [name])[0][0] for role, name in named.items()}
    if strata:
        per_row["strata"] = _as_in_training(take_columns(frame, strata)[0], fit.path.schema.strata)

    X: Any = frame
    if not features.by_name:
        X = frame.drop({*kept, *named.values(), *strata})
        if pl.String in X.dtypes or X.width != features.n_columns:
            raise mistake(
                "This model has no column names, so the data must hold just its columns of numbers, in "
                "order. For an svmlight file, pass --svmlight."
            )
        X = X.to_numpy()
    return X, [frame[name] for name in kept], per_row


def _as_in_training(columns: Sequence[Any], known: Array | None) -> Any:
    """The columns of the strata. The file's cells are text, and training's labels may have been numbers."""
    if known is None:
        return columns[0]  # for `survival` to refuse
    parts = list(
        zip(*(label if isinstance(label, tuple) else (label,) for label in known.tolist()), strict=True)
    )
    if len(parts) != len(columns):
        raise mistake(f"--strata must name as many columns as training had for them: {len(parts)}.")
    matched = []
    for cells, labels in zip(columns, parts, strict=True):
        by_name = {level_name(label): label for label in labels}
        matched.append(np.array([by_name.get(level_name(cell), cell) for cell in cells], object))
    return tuple(matched) if len(matched) > 1 else matched[0]

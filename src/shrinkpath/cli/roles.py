"""From a file, and the flags that name its columns, to the arguments of `shrinkpath.fit`."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Collection
from dataclasses import dataclass, replace
from itertools import product
from typing import TYPE_CHECKING, Any

from shrinkpath.cli import flags
from shrinkpath.cli.data_files import DataFiles
from shrinkpath.cli.messages import mistake, worded
from shrinkpath.cli.times import time_order
from shrinkpath.families import Family, Gaussian
from shrinkpath.families.family import ClassFamily
from shrinkpath.features.levels import MISSING_LEVEL, LevelIndex, count_levels, level_name, level_order
from shrinkpath.io.names import listing, require_names
from shrinkpath.io.scan import Scan

if TYPE_CHECKING:
    import polars as pl


@dataclass(frozen=True)
class Roles:
    """The flags about columns, as typed."""

    target: flags.Target = None
    drop: flags.Drop = None
    categorical: flags.Categorical = None
    keep: flags.KeepColumns = None
    date_format: flags.DateFormat = None
    weights: flags.Weights = None
    offset: flags.Offset = None
    exposure: flags.Exposure = None
    positive: flags.Positive = None
    strata: flags.Strata = None
    event: flags.Event = None
    feature_groups: flags.FeatureGroups = None
    groups: flags.Groups = None
    time: flags.Time = None
    time_format: flags.TimeFormat = None


def readings(*typed: str | list[str] | None) -> set[str]:
    """Every column that these values could name, for use before the file's names are known."""
    values = [value for given in typed if given for value in ([given] if isinstance(given, str) else given)]
    names = {_tidy(part) for value in values for part in (value, *value.split(","))}
    return names | {f"column_{name}" for name in names if name.isdecimal()}


def resolve(typed: str | list[str] | None, columns: Collection[str], flag: str) -> list[str]:
    """The columns that a flag names. Commas separate names, unless one name has them; 3 is column_3."""
    names = []
    for value in map(_tidy, [typed] if isinstance(typed, str) else typed or []):
        for name in [value] if value in columns else filter(None, map(_tidy, value.split(","))):
            names.append(f"column_{name}" if name not in columns and f"column_{name}" in columns else name)
    try:
        require_names(names, columns, f"the data for {flag}")
    except ValueError as error:
        raise mistake(f"{worded(error)} {_misreading(names, columns)}".strip()) from None
    return list(dict.fromkeys(names))


def _misreading(names: list[str], columns: Collection[str]) -> str:
    """The flag for reading that would explain why a name is absent, if one would."""
    absent = next(name for name in names if name not in columns)
    split = "If the columns were split wrongly, pass --separator ('space' for aligned columns)."
    if all(name.startswith("column_") for name in columns):
        return f"The file seems to have no header; pass --header if it has one. {split}"
    is_joined = len(columns) == 1 or any(absent in re.split(r"[\s,;:|]+", name) for name in columns)
    advice = [split] if is_joined else []
    if absent.removeprefix("column_").isdecimal():
        advice.append("Positions name columns only without a header. If row 1 is data, pass --no-header.")
    return " ".join(advice)


def resolve_one(typed: str, columns: Collection[str], flag: str) -> str:
    names = resolve(typed, columns, flag)
    if len(names) != 1:
        raise mistake(f"{flag} takes one column, not {typed!r}.")
    return names[0]


def _tidy(name: str) -> str:
    return unicodedata.normalize("NFC", name.strip())


def training_data(file: DataFiles, roles: Roles, family: Family | None) -> tuple[Any, Any, dict[str, Any]]:
    """X, y, and the options that name columns."""
    if file.is_svmlight:
        for name, value in vars(roles).items():
            if value is not None and name != "positive":
                flag = name.replace("_", "-")
                raise mistake(f"--{flag} does not apply: an svmlight file has no named columns.")
        return *file.read_svmlight(), {"positive": roles.positive}
    if not roles.target:
        raise mistake("Name the column to predict with --target. For an svmlight file, pass --svmlight.")
    if roles.event and not (family and family.is_survival):
        raise mistake("--event applies only to --family cox.")
    if roles.time_format and not roles.time:
        raise mistake("--time-format describes the column that --time names. Give that too.")

    data = file.open(
        text=readings(roles.drop, roles.categorical, roles.groups, roles.strata),
        index=readings(
            roles.keep,
            roles.target,
            roles.weights,
            roles.offset,
            roles.exposure,
            roles.time,
            roles.feature_groups,
        ),
    )
    if isinstance(data, Scan) and family and not family.is_separable:
        raise mistake(f"--family {family.name} needs all rows in memory. Pass --no-stream, or fit a sample.")
    frame = next(filter(len, data.batches()), data.head) if isinstance(data, Scan) else data
    targets = resolve(roles.target, frame.columns, "--target")
    dropped = resolve(roles.drop, frame.columns, "--drop")
    categorical = resolve(roles.categorical, frame.columns, "--categorical")
    named = {
        flag: resolve_one(typed, frame.columns, f"--{flag}")
        for flag in ("weights", "offset", "exposure", "groups", "time")
        if (typed := getattr(roles, flag)) is not None
    }
    strata = resolve(roles.strata, frame.columns, "--strata")
    for flag, name in [*named.items(), *product(["drop"], dropped), *product(["strata"], strata)]:
        if name in targets:
            raise mistake(f"{name!r} is the target, so --{flag} cannot name it too.")
    if family or len(targets) != 1:
        frame = _with_target(frame, targets, family or Gaussian(), roles.event)

    keywords = {"weights": "sample_weight", "time": "groups"}
    columns: dict[str, Any] = {keywords.get(flag, flag): name for flag, name in named.items()}
    columns["positive"] = roles.positive
    if strata:
        columns["strata"] = strata[0] if len(strata) == 1 else strata
    taken = {*targets, *dropped, *strata, *named.values()}
    columns["categorical"] = [name for name in categorical if name not in taken]
    columns["keep"] = [name for name in resolve(roles.keep, frame.columns, "--keep") if name not in taken]
    columns["date_format"] = roles.date_format
    if roles.feature_groups:
        columns["feature_groups"] = _feature_groups(roles.feature_groups, frame.columns)
    unused = [name for name in dropped if name not in {*strata, *named.values()}]
    y = targets[0] if len(targets) == 1 else targets
    if not isinstance(data, Scan):
        if "time" in named:
            frame = frame.with_columns(time_order(frame[named["time"]], roles.time_format))
        return frame.drop(unused), y, columns
    if "time" in named:
        dtype = frame[named["time"]].dtype
        if roles.time_format or not (dtype.is_numeric() or dtype.is_temporal()):
            raise mistake("Streamed, --time takes numbers or Parquet's dates. For text, pass --no-stream.")
    return replace(data, drop=tuple(unused)), y, columns


def _feature_groups(typed: list[str], columns: Collection[str]) -> str | dict[str, int]:
    labels: dict[str, int] = {}
    for label, value in enumerate(typed):
        for name in [] if value == "columns" else resolve(value, columns, "--feature-groups"):
            if labels.setdefault(name, label) != label:
                raise mistake(f"--feature-groups puts {name!r} in two groups, and groups cannot overlap.")
    return labels or "columns"


def _with_target(
    frame: pl.DataFrame, targets: list[str], family: Family, events: list[str] | None
) -> pl.DataFrame:
    """The frame with a target that suits the family, or a message that says which family would."""
    import polars as pl

    flag = f"--family {family.name}"
    if family.is_survival:
        if len(targets) != 2:
            raise mistake(f"{flag} needs two columns, the time and the event: --target TIME,EVENT.")
        if not events and _is_binary(frame, targets[0]) and not _is_binary(frame, targets[1]):
            raise mistake("--target has the event first. Swap the two: --target TIME,EVENT.")
        return frame.with_columns(_events(frame, targets[1], events))
    if len(targets) != 1 and (not family.is_least_squares or not targets):
        raise mistake(f"{flag} takes one column in --target, not {len(targets)}.")
    is_for_classes = isinstance(family, ClassFamily)
    for name in targets:
        if frame[name].dtype in (pl.String, pl.Categorical, pl.Enum) and not is_for_classes:
            labels = _values(frame, name)
            right = "binomial" if len(labels) <= 2 else "multinomial"
            raise mistake(
                f"The target {name!r} holds text ({listing(labels, 4)}), but {flag} needs "
                f"numbers. To predict these classes, pass --family {right}."
            )
    return frame


def _values(frame: pl.DataFrame, name: str) -> list[str]:
    return sorted(count_levels(frame, [name])[name].keys() - {MISSING_LEVEL}, key=level_order)


def _is_binary(frame: pl.DataFrame, name: str) -> bool:
    return set(_values(frame, name)) <= {"0", "1", "false", "true"}


def _events(frame: pl.DataFrame, name: str, typed: list[str] | None) -> pl.Series:
    """1 for an event, 0 if censored, and missing where the column is."""
    import polars as pl

    values = _values(frame, name)
    if not typed and not _is_binary(frame, name):
        coding = " For R's status, pass --event 2." if values == ["1", "2"] else ""
        raise mistake(
            f"The event column {name!r} holds {listing(values)}. Say which of them mean that the event "
            f"happened, with --event; the others count as censored.{coding}"
        )
    index, events = LevelIndex(values), set()
    for event in (level_name(part) for value in typed or ["1"] for part in value.split(",")):
        if (position := index.find(event)) < 0:
            raise mistake(f"No row has the event {event!r}: column {name!r} holds {listing(values)}.")
        events.add(values[position])
    cells = frame[name].cast(pl.String)
    levels = {cell: level_name(cell) for cell in cells.drop_nulls().unique()}
    codes = {cell: int(level in events) if level in values else None for cell, level in levels.items()}
    return cells.replace_strict(codes, return_dtype=pl.Int64)


def diabetes() -> pl.DataFrame:
    """442 patients in the original units, and how far the disease had progressed a year later."""
    import polars as pl
    from sklearn.datasets import load_diabetes

    X, y = load_diabetes(return_X_y=True, scaled=False)
    blood = ["cholesterol", "ldl", "hdl", "cholesterol_hdl_ratio", "log_triglycerides", "glucose"]
    return pl.DataFrame(X, ["age", "sex", "bmi", "blood_pressure", *blood]).with_columns(progression=y)

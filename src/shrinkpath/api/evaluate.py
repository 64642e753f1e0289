"""From new rows, in any form that `predict` takes, to their outcomes."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from shrinkpath import checks
from shrinkpath.api.checker import check_batch, renumbered
from shrinkpath.api.table_inputs import named_targets, survival_target, target_values
from shrinkpath.arrays import Array
from shrinkpath.data import as_matrix, partitions
from shrinkpath.data.dataset import is_lazy, is_streamed
from shrinkpath.data.pairing import paired
from shrinkpath.errors import InputError, renumbering
from shrinkpath.evaluation.outcomes import Outcomes
from shrinkpath.features.levels import MISSING_LEVEL, LevelIndex, level_name
from shrinkpath.features.raw import RawColumns, codes_as_nan
from shrinkpath.features.strata import stratum_labels
from shrinkpath.features.terms import Trend
from shrinkpath.io.frames import as_frame, column_names, is_frame, missing_rows, take_columns
from shrinkpath.io.names import listing, require_names
from shrinkpath.io.scan import Scan
from shrinkpath.results import Fit
from shrinkpath.results.schema import require_same_order
from shrinkpath.results.streamed_predictions import predict_batches

if TYPE_CHECKING:
    import polars as pl

_MISSING, _TRUTHS = LevelIndex([MISSING_LEVEL]), ("false", "true")
_PER_ROW = ("y", "linear", "weights", "offset", "strata")


@dataclass(eq=False)
class NewRows:
    """X, with y and the other arguments that have a value per row. A stream is read a batch at a time."""

    fit: Fit
    X: Any
    given: dict[str, Any]
    _strata: dict[tuple[str, ...], int] = field(default_factory=dict)  # training's codes, then new ones

    def read(self) -> tuple[Outcomes, int]:
        """The outcomes, and how many rows were left out."""
        parts, kept, known = [], [], self.fit.path.schema.strata
        self._strata = (
            {} if known is None else {_key(label): code for code, label in enumerate(stratum_labels(known))}
        )

        def visit(X: Any, given: dict[str, Any]) -> None:
            outcomes, marks = _outcomes(self.fit, X, given, self._strata)
            parts.extend([outcomes] if outcomes else [])
            kept.append(marks)

        self._each_batch(visit)
        if not parts:
            raise InputError(
                "{X} has no row with a target and a weight above 0, so there is nothing to score."
            )
        whole = parts[0]
        if len(parts) > 1:
            present = [name for name in _PER_ROW if getattr(parts[0], name) is not None]
            joined: Any = {name: np.concatenate([getattr(part, name) for part in parts]) for name in present}
            whole = replace(whole, **joined)
        self._linear = whole.linear
        return whole, sum(map(len, kept)) - len(whole)

    def column(self, name: str) -> pl.Series:
        """One column of the rows that were scored. Only tables and pictures need any, so it is read again."""
        import polars as pl

        parts, linear = [], []

        def visit(X: Any, given: dict[str, Any]) -> None:
            outcomes, kept = _outcomes(self.fit, X, given, self._strata)
            if outcomes:
                parts.append(_column(self.fit, X, name).filter(kept).to_frame("values"))
                linear.append(outcomes.linear)

        with warnings.catch_warnings(action="ignore", category=UserWarning):  # they were given the first time
            self._each_batch(visit)
        if not (linear and np.array_equal(np.concatenate(linear), self._linear)):
            raise InputError("{X} has changed since it was evaluated.", "Evaluate it again.")
        return pl.concat(parts, how="vertical_relaxed").to_series()

    def _each_batch(self, visit: Callable[[Any, dict[str, Any]], None]) -> None:
        X, schema = self.X, self.fit.path.schema
        if not is_streamed(X):
            visit(X, {name: own.compute() if is_lazy(own) else own for name, own in self.given.items()})
        elif isinstance(X, Scan):
            for name, own in self.given.items():
                if _has_rows(own):
                    raise InputError("With a scan, {argument} must be a column's name.", argument=name)
            X = X.with_codes(schema.missing_values or ()).with_index(schema.features.columns)
            if X.numbers is None:  # training's types, whichever rows come first
                X = replace(X, numbers=number_columns(self.fit, self.given))
            predict_batches(X, lambda batch: visit(batch, self.given))
        else:
            for i, block in enumerate(self._blocks()):
                with renumbering(int, f"partition {i}"):
                    visit(block.pop("X"), self.given | block)

    def _blocks(self) -> Iterator[dict[str, Any]]:
        from dask.base import compute

        X = self.X if partitions.is_dask_frame(self.X) else partitions.whole_rows(self.X)
        parts = paired(X, {name: own for name, own in self.given.items() if _has_rows(own)})
        for blocks in zip(*parts.values(), strict=True):
            yield dict(zip(parts, compute(*blocks), strict=True))


def number_columns(fit: Fit, given: dict[str, Any]) -> set[str] | None:
    """The columns that a file must hold as numbers. None if its cells must tell: a time may be a duration."""
    schema, y = fit.path.schema, given.get("y") or fit.path.schema.targets
    if schema.family.is_survival or not schema.features.by_name:
        return None
    names = [given.get(role) or schema.roles.get(role) for role in ("sample_weight", "offset", "exposure")]
    if fit.classes is None:
        names += [y] if isinstance(y, str) else y
    return {*schema.features.number_columns, *(name for name in names if isinstance(name, str))}


def _has_rows(values: Any) -> bool:
    """Rather than names of columns, or one number."""
    are_names = isinstance(values, list | tuple) and all(isinstance(name, str) for name in values)
    return not (values is None or np.isscalar(values) or are_names)


def _key(stratum: Any) -> tuple[str, ...]:
    """The same however the label is stored: a file's cells are text, and training's may have been numbers."""
    return tuple(map(level_name, stratum if isinstance(stratum, tuple) else [stratum]))


def _outcomes(
    fit: Fit, X: Any, given: dict[str, Any], strata_codes: dict[tuple[str, ...], int]
) -> tuple[Outcomes | None, Array]:
    """Those of the rows with a target and a weight, if there are any, and the marks of those rows."""
    schema, table = fit.path.schema, fit.path.schema.features.as_table(X)
    X = X if table is None else table
    columns = [] if table is None else column_names(table)
    weights = given["sample_weight"]
    if weights is None and schema.roles.get("sample_weight") in columns:
        weights = schema.roles["sample_weight"]
    schema.offset(X, given["offset"], given["exposure"])  # refuses an exposure that is lacking or unwanted
    offset, exposure = (schema.per_row(X, given[role], role) for role in ("offset", "exposure"))
    if weights is None and exposure is not None:
        weights = 1.0  # in every batch, since one with an exposure of 0 gets weights
    if offset is None and schema.has_offset:
        raise InputError("This model was fitted with an offset, so evaluate needs {offset} too (0 for none).")
    strata = schema.strata_of(X, given["strata"])
    if strata is None and schema.strata is not None:
        raise InputError("This model was fitted with strata, so evaluate needs {strata} too.")
    if strata is not None and schema.strata is None:
        raise InputError("This model was fitted without strata.", "Leave out {strata}.")
    y, targets = _target(fit, X, given["y"])
    if strata is not None:
        strata = stratum_labels(strata)
        strata = strata.repeat(len(y)) if len(strata) == 1 else strata
    per_row = {"sample_weight": weights, "offset": offset, "exposure": exposure, "strata": strata}
    codes = None if fit.classes is None else np.arange(len(fit.classes))
    others = (
        []
        if schema.features.by_name
        else [*targets, *(own for own in given.values() if isinstance(own, str))]
    )
    batch = check_batch(X, y, per_row, schema.family, codes, others)
    kept = np.ones(batch.findings.n_used, bool) if batch.kept is None else batch.kept
    if not batch.findings.n_used:
        return None, kept

    with renumbered(batch.kept):
        linear = fit.linear(schema.matrix(batch.X.to_native() if table is not None else batch.X, fit.coef))
    if (found := schema.family.n_outputs(batch.y)) != (wanted := linear[0].size):
        raise InputError(
            "{y} has {found} columns, but the model predicts {wanted}.", found=found, wanted=wanted
        )
    if (labels := batch.findings.strata) is not None:
        strata = np.array([strata_codes.setdefault(_key(own), len(strata_codes)) for own in labels])[
            batch.strata
        ]
    # Copies, since the caller may change the data before asking for a picture.
    y, weights, offset = (
        None if own is None else own.copy() for own in (batch.y, batch.weights, batch.offset)
    )
    assert y is not None
    return Outcomes(schema, y, linear, weights, offset, strata), kept


def _target(fit: Fit, X: Any, y: Any) -> tuple[Any, tuple[str, ...]]:
    """y's values, with classes as their positions; and the columns of X that they came from."""
    schema, names = fit.path.schema, tuple[str, ...]()
    codes = schema.missing_values or ()
    if y is None and not (is_frame(X) and schema.targets):
        raise InputError(
            "Scoring needs the true values, and no column of {X} is known to hold them.", "Give {y}."
        )
    if is_frame(X):
        names = schema.targets if y is None else named_targets(y, column_names(X), len(X))
        require_names(names, column_names(X), "the data, though scoring needs the target")
    elif isinstance(y, str):
        return y, names  # for the checker to refuse
    if fit.classes is not None:
        if len(names) == 1:
            positions, values = RawColumns(as_frame(X), codes).distinct(names[0])
        else:
            positions, values = _distinct(X, y)
        return _class_codes(fit, positions, values), names
    y = list(names) or y
    if schema.family.is_survival:
        for column in y if checks.holds_columns(y) else []:
            require_same_order(X, column, "y")
        y = survival_target(None, y)  # X may hold the target too
        if len(names) == 2:
            positions, values = RawColumns(as_frame(X), codes).distinct(names[1])
            is_truth = all(_is_missing(own) or level_name(own).lower() in _TRUTHS for own in values)
            if events := schema.roles.get("event", ("true",) if is_truth else ()):
                index = LevelIndex(events)
                status = np.array(
                    [np.nan if _is_missing(own) else index.find(own) >= 0 for own in values], float
                )
                time = checks.in_days(take_columns(X, names[:1])[0][0], "y's time")
                return np.column_stack([time, status[positions]]), names
    truth = target_values(X, y)
    return codes_as_nan(truth, codes) if names and truth.dtype.kind in "fiu" else truth, names


def _distinct(X: Any, y: Any) -> tuple[Array, list[Any]]:
    require_same_order(X, y, "y")
    values = checks.one_per_row(checks.as_values(y), "y")
    if values.dtype.kind in "fiub" and ((is_one := values == 1) | (values == 0)).all():  # spares a sort
        return is_one.astype(np.intp), np.array([0, 1], values.dtype).tolist()
    known = ~missing_rows(values) if is_frame(X) else np.ones(len(values), bool)  # only tables may have gaps
    labels, found = checks.labels(values[known], "y")
    positions = np.full(len(values), len(labels))
    positions[known] = found
    return positions, [*labels, None]


def _is_missing(value: Any) -> bool:
    """However a file spells that."""
    return _MISSING.find(value) >= 0


def _class_codes(fit: Fit, positions: Array, values: list[Any]) -> Array:
    """Each row's position among training's classes, however the labels are stored now; NaN if it has none."""
    assert fit.classes is not None
    classes = list(map(level_name, fit.classes.tolist()))
    index = LevelIndex(classes)
    found = np.array([index.find(value) for value in values], np.float64)
    for i, value in enumerate(values):
        if level_name(value) == MISSING_LEVEL or (found[i] < 0 and _is_missing(value)):
            found[i] = np.nan
    codes: Array = found[positions]
    for row in np.flatnonzero(codes < 0):
        raise InputError(
            "{y} is {label!r} at row {row}, and training had no such class.",
            "It had {classes}. Correct that row, or leave it out.",
            row=int(row),
            label=level_name(values[positions[row]]),
            classes=listing(classes),
        )
    return codes


def _column(fit: Fit, X: Any, name: str) -> pl.Series:
    import polars as pl

    schema = fit.path.schema
    features, table = schema.features, schema.features.as_table(X)
    if table is not None and name in column_names(table):
        raw = RawColumns(as_frame(table), schema.missing_values or ())
        if name in features.trends:
            term = next(own for own in features.terms if isinstance(own, Trend) and own.column == name)
            milliseconds = pl.Series(raw.seconds(name, term.date_format) * 1000, nan_to_null=True)
            return milliseconds.cast(pl.Int64).cast(pl.Datetime("ms"))
        if name in features.number_columns:
            return pl.Series(raw.numbers(name), nan_to_null=True)
        [values], _ = take_columns(table, [name])
        if values.dtype != object and name not in features.levels:
            return pl.Series(values, nan_to_null=True)
        positions, distinct = raw.distinct(name)
        return pl.Series(list(map(level_name, distinct))).gather(positions)
    names = features.feature_names if features.levels else features.columns
    require_names([name], names if table is None or not features.by_name else column_names(table))
    matrix = as_matrix(X if table is None else as_frame(table).to_numpy())
    return pl.Series(matrix.toarray(np.array([names.index(name)]))[:, 0], nan_to_null=True)

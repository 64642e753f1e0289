"""From the arguments of a call to checked rows, options and folds."""

import inspect
from collections.abc import Iterable
from contextlib import nullcontext
from dataclasses import dataclass
from typing import Any

import numpy as np

from shrinkpath import checks
from shrinkpath.api.peers import unknown_option
from shrinkpath.api.per_row import ZERO_WEIGHTS, checked_offset, checked_weights, target, vector
from shrinkpath.api.table_inputs import (
    Table,
    as_features,
    as_names,
    by_feature,
    group_labels,
    read_strata,
    read_table,
    require_length,
    survival_target,
)
from shrinkpath.arrays import Array
from shrinkpath.data import Dataset, Rows
from shrinkpath.data.dataset import is_streamed
from shrinkpath.families import CoxFamily, as_family
from shrinkpath.families.family import ClassFamily
from shrinkpath.features.encoding import Encoding
from shrinkpath.features.expansion import Expansion
from shrinkpath.io.frames import is_frame, missing_rows
from shrinkpath.options import Options
from shrinkpath.results import Schema
from shrinkpath.runtime.messages import renumbering
from shrinkpath.selection.folds import Folds, given_folds, make_folds, numbered_folds

_ROW_ARGUMENTS = ("sample_weight", "offset", "strata")
OPTION_NAMES = frozenset(
    [*inspect.signature(Options.checked).parameters, *_ROW_ARGUMENTS, "ties", "categorical", "basis"]
) - {"n_features"}


@dataclass(eq=False)
class Inputs:
    """`rows` have a target and a weight above 0; `kept` marks them among the user's, if others had not."""

    rows: Dataset
    options: Options
    schema: Schema
    kept: Array | None
    groups: Array | None  # for all of the user's rows

    @property
    def n_given(self) -> int:
        return len(self.rows if self.kept is None else self.kept)

    def split(self, cv: Any, random_state: Any) -> tuple[Dataset, Folds]:
        """The data, ready to give the subsets that the folds name."""
        return self.rows, self._folds(self.rows.in_memory("This cv"), cv, random_state)

    def _folds(self, rows: Rows, cv: Any, random_state: Any) -> Folds:
        groups, strata = self.groups, self.schema.family.fold_strata(rows.y)
        if hasattr(cv, "split") and not isinstance(cv, str):
            y = rows.y if strata is None else strata
            if self.kept is not None:  # a splitter sees every row, so one that was left out borrows a label
                y = y[np.maximum(np.cumsum(self.kept) - 1, 0)]
            cv = cv.split(np.empty((self.n_given, 1)), y, groups)
        elif _is_vector(cv):
            cv = numbered_folds(vector(checks.as_values(cv), "cv", self.n_given), self.kept)
        if isinstance(cv, Iterable) and not isinstance(cv, str):
            folds = given_folds(cv, self.n_given, groups, self.kept)
            folds = folds if self.kept is None else folds.within(self.kept)
            if not len(folds):
                raise ValueError("Every row that cv holds out has a sample_weight of 0, or no target.")
            return folds
        if groups is not None and self.kept is not None:
            groups = groups[self.kept]
        return make_folds(cv, len(rows), groups, strata, as_seed(random_state), rows.strata)


def _is_vector(cv: Any) -> bool:
    """Whether cv holds a value for each row, rather than (train, test) pairs."""
    if not (isinstance(cv, list | tuple) or (hasattr(cv, "__array__") and np.ndim(cv) == 1)):
        return False
    return len(cv) > 0 and not isinstance(next(iter(cv)), tuple | list | np.ndarray)


def as_seed(random_state: Any) -> int:
    if random_state is None or isinstance(random_state, np.random.Generator | np.random.RandomState):
        return int.from_bytes((random_state or np.random.default_rng()).bytes(7))
    return checks.whole_number(random_state, "random_state", 0)


def read_inputs(
    X: Any, y: Any, given: dict[str, Any], groups: Any = None, also_known: Iterable[str] = ()
) -> Inputs:
    """Check everything but X's values, which the first pass over them does for free."""
    for name in given.keys() - OPTION_NAMES:
        raise unknown_option(name, [*OPTION_NAMES, *also_known])
    if y is None:
        raise ValueError("y is None. Give the target, with one value per row of X.")
    given = dict(given)
    per_row = {name: given.pop(name, None) for name in _ROW_ARGUMENTS} | {"groups": groups}
    if (ties := given.pop("ties", None)) is not None:
        if given.get("family") != "cox":
            raise ValueError('ties applies only to family="cox".')
        given["family"] = CoxFamily(ties)

    if is_streamed(X):
        from shrinkpath.api.stream_inputs import read_stream

        return read_stream(X, y, given, per_row)
    y, per_row = _computed(y), {name: _computed(values) for name, values in per_row.items()}
    X = X.to_frame() if hasattr(X, "to_frame") and not is_frame(X) else X
    roles: dict[str, Any] = {name: value for name, value in per_row.items() if isinstance(value, str)}
    strata_columns: tuple[str, ...] = ()
    if isinstance(as_family(given.get("family", "gaussian")), CoxFamily):
        y = survival_target(X, y)
        if per_row["strata"] is not None:
            per_row["strata"], strata_columns = read_strata(X, per_row["strata"])
    if strata_columns:
        roles["strata"] = strata_columns if len(strata_columns) > 1 else strata_columns[0]
    categorical = given.pop("categorical", None)
    table = read_table(X, y, per_row, categorical, strata_columns)
    kept = table.present
    if kept is not None and not kept.any():
        raise ValueError(ZERO_WEIGHTS)
    if is_frame(table.X):
        table.encoding = Encoding.learn(table.X, as_names(categorical))
    # The checks count only the rows in use.
    with nullcontext() if kept is None else renumbering(table.row_number):
        rows, options, schema = _checked(table, given, roles)
    if isinstance(options.family, ClassFamily):
        options.family.check_fittable(rows.y, schema.classes)
    if kept is not None:
        rows.numbers = np.flatnonzero(kept)
    inputs = Inputs(rows, options, schema, kept, None)
    if groups is not None:
        inputs.groups = vector(np.asarray(table.per_row["groups"]), "groups", inputs.n_given)
        if kept is not None:  # folds would name a missing label by its place among the kept rows
            checks.refuse(missing_rows(inputs.groups) & kept, inputs.groups, "groups", "Every row needs one.")
    return inputs


def _computed(values: Any) -> Any:
    """Dask values beside an X in memory get the same checks as any others."""
    return values.compute() if hasattr(type(values), "__dask_graph__") else values


def _checked(table: Table, given: dict[str, Any], roles: dict[str, Any]) -> tuple[Rows, Options, Schema]:
    weights, offset, strata = (table.per_row[name] for name in _ROW_ARGUMENTS)
    encoder: Encoding | Expansion | None = table.encoding
    if (basis := given.pop("basis", None)) is not None:
        encoder = Expansion.learn(basis, table.X, table.encoding)
    matrix = as_features(table.X, encoder)
    n, p = matrix.shape
    if n == 0 or p == 0:
        raise ValueError(f"X has no {'columns' if n else 'rows'}: its shape is {matrix.shape}.")
    family = as_family(given.get("family", "gaussian"))
    y, classes = target(table, family)
    require_length(y, "y", n)

    labels = None
    if strata is not None:
        if not isinstance(family, CoxFamily):
            raise ValueError(
                'strata applies only to family="cox". To keep rows together in folds, use groups.'
            )
        labels, strata = checks.labels(vector(np.asarray(strata), "strata", n), "strata")
    if offset is not None:
        offset = checked_offset(offset, n, family.n_outputs(y))
    if weights is not None:
        weights = checked_weights(weights, n)
    schema = Schema(
        family,
        p,
        encoder,
        classes,
        labels,
        has_offset=offset is not None,
        targets=table.targets,
        n_without_target=table.n_without_target,
        roles=roles,
    )
    options = checked_options(given, schema)
    imputes = options.missing == "impute"
    if imputes or table.present is not None:
        schema.refuse_not_finite(matrix, allow_nan=imputes)
    return Rows(matrix, y, weights, offset, strata), options, schema


def checked_options(given: dict[str, Any], schema: Schema) -> Options:
    if given.get("penalty_factor") is not None or given.get("bounds") is not None:
        given = given | by_feature(given, schema)
    if given.get("feature_groups") is not None:
        given = given | {"feature_groups": group_labels(given["feature_groups"], schema)}
    return Options.checked(schema.n_features, **given)

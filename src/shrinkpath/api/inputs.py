"""From the arguments of a call to checked rows, options and folds."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from shrinkpath import checks
from shrinkpath.api.arguments import Arguments, settle
from shrinkpath.api.checker import check_batch, coded, renumbered, vector
from shrinkpath.api.stream_inputs import read_stream
from shrinkpath.api.table_inputs import read_strata, require_dropped, survival_target
from shrinkpath.api.target import holds_classes
from shrinkpath.arrays import Array
from shrinkpath.data import Dataset, Rows
from shrinkpath.data.dataset import is_lazy, is_streamed
from shrinkpath.data.streamed import StreamedRows
from shrinkpath.errors import InputError
from shrinkpath.families import CoxFamily
from shrinkpath.families.family import ClassFamily
from shrinkpath.io.frames import column_names, is_frame
from shrinkpath.options import Options
from shrinkpath.results.schema import Schema
from shrinkpath.selection.folds import Folds, given_folds, make_folds, numbered_folds
from shrinkpath.selection.streamed_folds import divide


@dataclass(eq=False)
class Inputs:
    """`rows` have a target and a weight above 0; `kept` marks them among the user's, if others had not."""

    rows: Dataset
    options: Options
    schema: Schema
    kept: Array | None = None
    groups: Array | None = None  # for all of the user's rows
    group_table: tuple[Array, Array] | None = None  # a stream's groups, as `divide` takes them

    @property
    def n_given(self) -> int:
        return len(self.rows if self.kept is None else self.kept)

    def split(self, cv: Any, random_state: Any) -> tuple[Dataset, Folds]:
        """The data, ready to give the subsets that the folds name."""
        if isinstance(self.rows, StreamedRows):
            return divide(self.rows, cv, as_seed(random_state), self.group_table)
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
                raise InputError("Every row that {cv} holds out has a {sample_weight} of 0, or no target.")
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
    arguments = Arguments.of(given, groups, also_known, given.get("family") is None and holds_classes(X, y))
    if y is None:
        raise InputError("{y} is None.", "Give the target, with one value per row of {X}.")
    if not is_streamed(X):
        return _read_in_memory(X, y, arguments)
    rows, schema, options, group_table = read_stream(X, y, arguments)
    return Inputs(rows, options, schema, group_table=group_table)


def _read_in_memory(X: Any, y: Any, arguments: Arguments) -> Inputs:
    X = X.to_frame() if hasattr(X, "to_frame") and not is_frame(X) else X
    y, per_row = _computed(y), {name: _computed(values) for name, values in arguments.per_row.items()}
    family = arguments.family
    strata_columns: tuple[str, ...] = ()
    if isinstance(family, CoxFamily):
        y = survival_target(X, y)
    if per_row["strata"] is not None:
        per_row["strata"], strata_columns = read_strata(X, per_row["strata"])
    if strata_columns:
        arguments.roles["strata"] = strata_columns if len(strata_columns) > 1 else strata_columns[0]

    dropped = arguments.drop if arguments.drop and is_frame(X) else []
    if dropped:
        require_dropped(dropped, column_names(X))
    batch = check_batch(X, y, per_row, family, others=(*strata_columns, *dropped))
    as_found = batch.findings.classes
    arguments.settle_target(batch.findings)
    if isinstance(family, ClassFamily) and as_found is not None:
        batch.y = coded(as_found, arguments.family, batch.findings.classes)[family.codes(batch.y)]
    with renumbered(batch.kept):
        schema, options = settle(arguments, batch.X, batch.findings)
    rows, imputes = batch.rows(schema.features), options.missing == "impute"
    if imputes or batch.kept is not None:  # otherwise the fit's first pass finds them, by the right row
        with renumbered(batch.kept):
            schema.refuse_not_finite(rows.X, allow_nan=imputes)
    if isinstance(family, ClassFamily):
        schema.family.check_fittable(rows.y, schema.classes)
    return Inputs(rows, options, schema, batch.kept, batch.groups)


def _computed(values: Any) -> Any:
    """Dask values beside an X in memory get the same checks as any others."""
    return values.compute() if is_lazy(values) else values

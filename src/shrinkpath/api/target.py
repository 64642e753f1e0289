"""What a table's target is, where the call does not say: a quantity, or a set of classes."""

from typing import Any

import numpy as np

from shrinkpath.api.table_inputs import named_targets
from shrinkpath.arrays import Array
from shrinkpath.checks import as_values
from shrinkpath.data import partitions
from shrinkpath.data.dataset import is_lazy
from shrinkpath.errors import InputError
from shrinkpath.features.levels import LevelIndex, level_name
from shrinkpath.io.frames import as_frame, column_names, is_frame, missing_rows
from shrinkpath.io.names import listing
from shrinkpath.io.scan import Scan
from shrinkpath.io.spelling import is_number

_FIRST_ROWS = 1000  # show whether text spells measurements
_MOST_CODES = 10  # numbers spelt as text; more are measurements
_FEWEST_ROWS = 20  # under this, a class for every other row may be meant


def holds_classes(X: Any, y: Any) -> bool:
    """Whether X is a table, and its target one column of text, booleans or categories."""
    if isinstance(X, np.ndarray) or not (isinstance(X, Scan) or partitions.is_dask_frame(X) or is_frame(X)):
        return False
    if isinstance(X, Scan):
        X = X.head
    elif partitions.is_dask_frame(X):
        X = partitions.whole_rows(X)
    columns = list(map(str, X.columns)) if is_lazy(X) else column_names(X)
    if names := named_targets(y, columns, len(as_frame(X)) if is_frame(X) else -1):
        if len(names) > 1 or names[0] not in columns:
            return False
        y = X[X.columns[columns.index(names[0])]] if is_lazy(X) else as_frame(X)[names[0]]
    return _are_labels(y)


def _are_labels(y: Any) -> bool:
    import narwhals as nw

    if partitions.is_dask_frame(y):
        y = partitions.typical_rows(partitions.whole_rows(y))
    elif is_lazy(y):
        return bool(y.dtype.kind in "bU")
    if is_frame(y):
        if len(names := column_names(y)) != 1:
            return False
        y = as_frame(y)[names[0]]
    if isinstance(y := nw.from_native(y, series_only=True, pass_through=True), nw.Series):
        if y.dtype not in (nw.String, nw.Object):
            return y.dtype in (nw.Boolean, nw.Categorical, nw.Enum)
        y = np.array(y.drop_nulls().head(_FIRST_ROWS).to_list(), object)
    values = np.atleast_1d(as_values(y))
    if values.dtype.kind not in "bOU" or values.shape[1:] not in ((), (1,)):
        return False
    cells = values[~missing_rows(values)][:_FIRST_ROWS].ravel().tolist()
    if not all(isinstance(cell, str | bool | np.bool_) for cell in cells):
        return False
    return sum(is_number(cell) for cell in set(map(str, cells))) <= _MOST_CODES


def first_family(per_row: dict[str, Any], has_classes: bool) -> str:
    """For a call that names none. Classes are multinomial until they have been counted."""
    if per_row["exposure"] is not None:
        return "poisson"
    if has_classes:
        return "multinomial" if per_row["offset"] is None else "binomial"  # which decides the offset's shape
    return "gaussian"


def require_repeated(classes: Array, n_rows: int) -> None:
    """Text that is taken for classes unasked must not be names or remarks."""
    if n_rows >= _FEWEST_ROWS and 2 * len(classes) > n_rows:
        raise InputError(
            "The target has {count:,} different values in {n:,} rows ({labels}), so they are neither numbers "
            "nor classes.",
            'Choose another target, or merge its values. If they are classes, use {family:"multinomial"}.',
            argument="y",
            count=len(classes),
            n=n_rows,
            labels=listing(list(map(level_name, classes[:4].tolist())), 3),
        )


def with_positive_last(classes: Array, positive: Any) -> Array:
    """Two classes, in the order that has `positive` modelled."""
    names = list(map(level_name, classes.tolist()))
    if isinstance(positive, bool | np.bool_) and not {"true", "false"} & set(map(str.lower, names)):
        raise InputError(
            "{positive} names the class to model, and the target has no class {given}.",
            "For coefficients of at least 0, use {bounds:(0, None)}.",
            argument="positive",
            given=positive,
        )
    if len(classes) > 2:
        raise InputError(
            "{positive} picks one of two classes, and the target has {count}: {labels}.",
            "Leave it out to model them all, or make a target that says whether a row is {given!r}.",
            argument="positive",
            count=len(classes),
            labels=listing(names),
            given=str(positive),
        )
    if (position := LevelIndex(names).find(level_name(positive))) < 0:
        raise InputError(
            "{positive:{given!r}} is not a class of the target.",
            "Choose from {labels}.",
            argument="positive",
            given=str(positive),
            labels=listing(names),
        )
    return classes[::-1].copy() if position == 0 else classes

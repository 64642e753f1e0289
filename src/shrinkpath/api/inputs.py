"""From the arguments of a call to checked rows, options and folds."""

import inspect
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from shrinkpath import checks
from shrinkpath.arrays import Array
from shrinkpath.design import Rows, as_matrix
from shrinkpath.errors import UnknownOptionError, suggest
from shrinkpath.families import Cox
from shrinkpath.families.family import ClassFamily
from shrinkpath.options import Options
from shrinkpath.results import Schema
from shrinkpath.selection.folds import Folds, given_folds, make_folds

_ROW_ARGUMENTS = ("sample_weight", "offset", "strata")
OPTION_NAMES = frozenset([*inspect.signature(Options.checked).parameters, *_ROW_ARGUMENTS, "ties"]) - {
    "n_features"
}
_PEERS_NAMES = {"alpha": "lam", "alphas": "lambdas", "lambda_": "lam", "weights": "sample_weight"}


@dataclass(eq=False)
class Inputs:
    """`rows` are those with a weight above 0; `kept` marks them among the user's, if any were left out."""

    rows: Rows
    options: Options
    schema: Schema
    kept: Array | None
    groups: Array | None  # for all of the user's rows

    @property
    def n_given(self) -> int:
        return len(self.rows if self.kept is None else self.kept)

    def folds(self, cv: Any, random_state: Any) -> Folds:
        groups, strata = self.groups, self.schema.family.fold_strata(self.rows.y)
        if hasattr(cv, "split") and not isinstance(cv, str):
            y = self.rows.y if strata is None else strata
            if self.kept is not None:  # a splitter sees every row, so one that was left out borrows a label
                y = y[np.maximum(np.cumsum(self.kept) - 1, 0)]
            cv = cv.split(np.empty((self.n_given, 1)), y, groups)
        elif np.ndim(cv if isinstance(cv, np.ndarray) else 0) == 1 and cv.dtype == bool:
            cv = [(~cv, cv)]
        if isinstance(cv, Iterable) and not isinstance(cv, str):
            folds = given_folds(cv, self.n_given, groups)
            folds = folds if self.kept is None else folds.within(self.kept)
            if not len(folds):
                raise ValueError("Every row that cv holds out has a sample_weight of 0.")
            return folds
        if groups is not None and self.kept is not None:
            groups = groups[self.kept]
        return make_folds(cv, len(self.rows), groups, strata, _seed(random_state))


def _seed(random_state: Any) -> int:
    if random_state is None or isinstance(random_state, np.random.Generator | np.random.RandomState):
        return int.from_bytes((random_state or np.random.default_rng()).bytes(7))
    return checks.whole_number(random_state, "random_state", 0)


def read_inputs(
    X: Any, y: Any, given: dict[str, Any], groups: Any = None, also_known: Iterable[str] = ()
) -> Inputs:
    """Check everything but X's values, which the first pass over them does for free."""
    for name in given.keys() - OPTION_NAMES:
        known = sorted([*OPTION_NAMES, *also_known])
        raise UnknownOptionError(
            f"{name!r} is not an option here. {suggest(_PEERS_NAMES.get(name, name), known)}"
        )
    given = dict(given)
    weights, offset, strata = (given.pop(name, None) for name in _ROW_ARGUMENTS)
    if (ties := given.pop("ties", None)) is not None:
        if given.get("family") != "cox":
            raise ValueError('ties applies only to family="cox".')
        given["family"] = Cox(ties)

    matrix = as_matrix(X)
    n, p = matrix.shape
    if n == 0 or p == 0:
        raise ValueError(f"X has no {'columns' if n else 'rows'}: its shape is {matrix.shape}.")
    options = Options.checked(p, **given)
    family = options.family
    if y is None:
        raise ValueError("y is None. Give the target, with one value per row of X.")
    y, classes = family.encode(y)
    _require_length(y, "y", n)

    labels = None
    if strata is not None:
        if not isinstance(family, Cox):
            raise ValueError(
                'strata applies only to family="cox". To keep rows together in folds, use groups.'
            )
        labels, strata = checks.labels(_per_row(np.asarray(strata), "strata", n), "strata")
    if offset is not None:
        offset = _offset(offset, n, family.n_outputs(y))
    schema = Schema(family, p, None, classes, labels, offset is not None)
    rows, kept = Rows(matrix, y, None if weights is None else _weights(weights, n), offset, strata), None
    if options.missing == "impute":
        schema.refuse_not_finite(matrix, allow_nan=True)
    if rows.weights is not None and not rows.weights.all():
        schema.refuse_not_finite(matrix, allow_nan=options.missing == "impute")
        kept = rows.weights > 0
        rows = rows.take(np.flatnonzero(kept))
    if isinstance(family, ClassFamily):
        family.check_fittable(rows.y, classes)
    groups = None if groups is None else _per_row(np.asarray(groups), "groups", n)
    return Inputs(rows, options, schema, kept, groups)


def _require_length(array: Array, name: str, n_rows: int) -> None:
    if len(array) != n_rows:
        raise ValueError(f"{name} has {len(array)} rows, but X has {n_rows}.")


def _per_row(array: Array, name: str, n_rows: int) -> Array:
    array = checks.one_per_row(array, name)
    _require_length(array, name, n_rows)
    return array


def _weights(values: Any, n_rows: int) -> Array:
    weights = checks.finite_floats(values, "sample_weight")
    weights = _per_row(np.full(n_rows, weights) if weights.ndim == 0 else weights, "sample_weight", n_rows)
    checks.refuse(
        weights < 0, weights, "sample_weight", "Weights cannot be negative; use 0 to leave a row out."
    )
    if not weights.any():
        raise ValueError("sample_weight is zero in every row. At least one weight must be above 0.")
    return weights


def _offset(values: Any, n_rows: int, n_outputs: int) -> Array:
    offset = checks.finite_floats(values, "offset")
    if n_outputs == 1:
        return _per_row(np.full(n_rows, offset) if offset.ndim == 0 else offset, "offset", n_rows)
    if offset.shape != (n_rows, n_outputs):
        raise ValueError(
            f"offset must have shape {(n_rows, n_outputs)}, a column per output, not {offset.shape}."
        )
    return offset

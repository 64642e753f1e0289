"""What a model expects of its input, and what its output means."""

import warnings
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from shrinkpath import checks
from shrinkpath.arrays import Array
from shrinkpath.data import Matrix, Sparse, as_matrix
from shrinkpath.data.dataset import is_streamed
from shrinkpath.decisions import Decision
from shrinkpath.errors import InputError, suggest
from shrinkpath.families import Family
from shrinkpath.families.exposure import log_exposure
from shrinkpath.families.family import ClassFamily, CountFamily
from shrinkpath.features.design import Features, require_width
from shrinkpath.features.profiles import extremes
from shrinkpath.features.raw import codes_as_nan
from shrinkpath.io.frames import column_names, take_columns


class GapsError(InputError):
    """Numbers are missing, and nothing stands in for them."""


class UnseenLevelWarning(UserWarning):
    """New rows hold a level that training did not have."""


class ExtrapolationWarning(UserWarning):
    """New rows hold a value further outside the training range than that range is wide."""


@dataclass(frozen=True, eq=False)
class Schema:
    family: Family
    features: Features
    classes: Array | None = None
    strata: Array | None = None  # Cox's distinct labels
    has_offset: bool = False
    targets: tuple[str, ...] = ()  # the names of y's columns, if they had any
    n_without_target: int = 0  # rows of a table that were left out for that reason
    reference: dict[str, str] = field(default_factory=dict)  # by column: the level that is shown as 0
    # The columns named as offset, strata and the like; a tuple if strata has several.
    roles: dict[str, Any] = field(default_factory=dict)
    missing_values: tuple[str, ...] | None = None  # the codes for missing in the training files
    decisions: tuple[Decision, ...] = ()
    has_exposure: bool = False

    @property
    def target(self) -> str | None:
        return ", ".join(self.targets) or None

    @property
    def n_features(self) -> int:
        return self.features.n_features

    @property
    def feature_names(self) -> list[str]:
        return list(self.features.feature_names)

    def matrix(self, X: Any, coef: Array | None = None) -> Matrix:
        """New rows as the model's features. One whose `coef` is 0 may take any value without a warning."""
        if is_streamed(X):
            raise InputError("A path cannot predict streamed data.", "Use path.at(lam).predict.")
        features, codes = self.features, self.missing_values or ()
        design = features.transform(X, codes)
        if unseen := features.unseen_levels(X, codes):
            warnings.warn(_about_unseen(unseen, features), UnseenLevelWarning, stacklevel=3)
        matrix = as_matrix(design)
        if matrix.shape == (self.n_features, 1) and np.ndim(design) == 1:  # one row
            matrix = as_matrix(matrix.toarray().T)
        require_width(matrix.shape[1], self.n_features)
        stand_ins = features.stand_ins
        if features.ranges is None or not matrix.shape[0]:
            return matrix if stand_ins is None else matrix.filled(stand_ins)
        found = _extremes(matrix)
        if stand_ins is not None and np.isnan(found).any():
            found = _extremes(matrix := matrix.filled(stand_ins))
        low, high = features.ranges
        is_far = (found[0] < low - (high - low)) | (found[1] > high + (high - low))
        is_far &= np.isfinite(found).all(axis=0) & (coef is None or np.atleast_2d(coef).any(axis=0))
        if is_far.any():
            warnings.warn(self._about_far(is_far, found, low, high), ExtrapolationWarning, stacklevel=3)
        return matrix

    def _about_far(self, is_far: Array, found: Array, low: Array, high: Array) -> str:
        furthest = np.where(low - found[0] > found[1] - high, found[0], found[1])
        columns = [
            f"{self.features.feature_names[j]!r} reaches {furthest[j]:g}, against {low[j]:g} to {high[j]:g}"
            for j in np.flatnonzero(is_far)
        ]
        return (
            f"Some values lie far outside the training range: {_some(columns, 5)}. "
            "Check their units; the model has no evidence for such rows."
        )

    @property
    def shifts_rows(self) -> bool:
        """Whether the linear predictor has a part without a coefficient."""
        return self.has_offset or self.has_exposure

    def offset(self, X: Any, given: Any, exposure: Any = None) -> Any:
        """All that is added to the linear predictor of new rows: the offset and the log of the exposure."""
        offset = self.per_row(X, given, "offset")
        if not self.has_exposure:
            if exposure is not None:
                raise InputError("This model was fitted without an {exposure}.", "Leave it out.")
            return offset
        if (exposure := self.per_row(X, exposure, "exposure")) is None:
            raise InputError(
                "This model was fitted with an exposure, so predict needs {exposure} too (1 for the rate)."
            )
        logs = log_exposure(exposure)
        if logs.ndim:
            logs = checks.one_per_row(logs, "exposure")
            if hasattr(X, "shape") and len(X.shape) == 2 and len(logs) != X.shape[0]:
                raise InputError("{exposure} has {n} rows, but {X} has {m}.", n=len(logs), m=X.shape[0])
        if offset is None:
            return None if self.has_offset else logs  # None is for `respond` to refuse
        return logs + checks.floats(offset, "offset")

    def per_row(self, X: Any, given: Any, role: str) -> Any:
        """The values given for new rows; else the column that `given` names, or that training used."""
        if given is not None and not isinstance(given, str):
            require_same_order(X, given, role)
            return given
        name = given or self.roles.get(role)
        if name is None or (table := self.features.as_table(X)) is None:
            return given
        if name in column_names(table):
            [values], _ = take_columns(table, [name])
            return (
                codes_as_nan(values, self.missing_values or ()) if role in ("offset", "exposure") else values
            )
        if given and role == "strata":  # text may also be one stratum's label
            return given
        raise InputError(
            "There is no column {column!r} in the data for the {role}.",
            "Add it, or give {argument}.",
            argument=role,
            column=name,
            role=role,
        )

    def strata_of(self, X: Any, given: Any) -> Any:
        """As `per_row`, for strata, which may be several columns."""
        names = self.roles.get("strata") if given is None else given
        table = self.features.as_table(X)
        if table is not None and isinstance(names, list | tuple) and all(isinstance(n, str) for n in names):
            if given is None or set(names) <= set(column_names(table)):
                return tuple(take_columns(table, names)[0])
        elif given is None and isinstance(names, tuple):
            return None
        return self.per_row(X, given, "strata")

    def refuse_not_finite(self, X: Matrix, allow_nan: bool = False, is_whole: bool = True) -> None:
        """Missing numbers are counted if X `is_whole`, rather than one batch of the data."""
        if not (found := X.first_not_finite(allow_nan)):
            return
        row, column, value = found
        is_named = self.features.names is not None
        names = [repr(name) for name in self.feature_names] if is_named else range(X.shape[1])
        fault = "{X} is {value} at row {row}, column {name}."
        place: dict[str, Any] = {"row": int(row), "name": names[column], "value": checks.spelled(value)}
        place["column"] = self.features.sources[column] if is_named else int(column)
        if not np.isnan(value):
            raise InputError(fault, "Drop or fix that row.", **place)
        counts = X.map_values(lambda values, _: np.isnan(values)).raw_moments(np.ones(X.shape[0]))[0]
        gaps = [
            f"{names[j]} ({_rows(int(counts[j]))})" if is_whole else str(names[j])
            for j in counts.nonzero()[0]
        ]
        raise GapsError(
            fault + " Columns with missing numbers: {gaps}.",
            'Drop those rows or columns, or fit with {missing:"impute"} to use each column\'s mean.',
            gaps=_some(gaps, 50),
            **place,
        )

    def respond(self, eta: Array, offset: Any, kind: str, is_path: bool) -> Array:
        """Predictions from linear predictors, (n, [L,] [K]), that still lack the offset."""
        if offset is not None:
            offset = checks.floats(offset, "offset")
            has_no_exposure = np.isneginf(offset) & isinstance(self.family, CountFamily)  # so a mean of 0
            checks.finite_floats(np.where(has_no_exposure, 0, offset), "offset")
            shape = (len(eta), *eta.shape[1 + is_path :])
            if offset.shape not in ((), shape[:1], shape):
                raise InputError(
                    f"{{offset}} must have shape {shape}, one value per row, not {offset.shape}."
                )
            along = (*offset.shape[:1], *[1] * (eta.ndim - offset.ndim), *offset.shape[1:])
            eta = eta + offset.reshape(along)
        elif self.has_offset:
            raise InputError(
                "This model was fitted with an offset, so predict needs {offset} too (0 for none)."
            )
        if kind == "mean":
            return self.family.mean(eta)
        if kind == "link":
            return eta
        if kind != "label":
            hint = suggest(kind, ["mean", "link", "label"])
            raise InputError("{kind:{given!r}} is not known.", "{hint}", given=str(kind), hint=hint)
        if not isinstance(self.family, ClassFamily) or self.classes is None:
            raise InputError(
                '{kind:"label"} needs classes, and the {name} family has none.', name=self.family.name
            )
        return np.asarray(self.classes[self.family.classify(eta)])


def require_same_order(X: Any, values: Any, name: str) -> None:
    """Refuse pandas values that have X's row labels in another order: either pairing could be meant."""
    if not (hasattr(values, "iloc") and hasattr(X, "iloc")) or len(values) != len(X):
        return
    ours, theirs = X.index, values.index
    if ours.equals(theirs) or ours.nlevels != theirs.nlevels:
        return
    if theirs.isin(ours).all() and ours.isin(theirs).all():
        raise InputError(
            "{name} has the row labels of X in another order.",
            "To pair rows by label pass {name}.loc[X.index], and to pair them by position {name}.to_numpy().",
            argument=name,
            name=name,
        )


def _extremes(matrix: Matrix) -> Array:
    if isinstance(matrix, Sparse):
        return np.vstack([matrix.stored.min(axis=0).toarray(), matrix.stored.max(axis=0).toarray()])
    return extremes(matrix.toarray())


def _about_unseen(unseen: dict[str, dict[str, int]], features: Features) -> str:
    columns = [
        f"{name!r} has {_some([repr(level) for level in levels], 5)} ({_rows(sum(levels.values()))})"
        for name, levels in unseen.items()
    ]
    effect = "a coefficient of 0, so its column adds nothing to those rows' predictions"
    if all(term.averages_unseen for term in features.levels.values()):
        effect = "its column's average effect"
    return f"Some levels were not in the training data: {'; '.join(columns)}. Such a level gets {effect}."


def _some(items: list[str], limit: int) -> str:
    return ", ".join(items[:limit]) + (f" and {len(items) - limit:,} more" if len(items) > limit else "")


def _rows(count: int) -> str:
    return f"{count:,} row{'s' * (count != 1)}"

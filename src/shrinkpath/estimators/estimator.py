"""What all estimators share. Each parameter is a dataclass field, passed to `fit` under its own name."""

import copy
import inspect
from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted, column_or_1d, validate_data

from shrinkpath import api
from shrinkpath.api.peers import PEERS_OPTIONS, unknown_option
from shrinkpath.api.public import Fit
from shrinkpath.api.table_inputs import Batch, target_values, weighted_rows
from shrinkpath.arrays import Array
from shrinkpath.checks import as_values
from shrinkpath.data.dataset import is_streamed
from shrinkpath.errors import InputError
from shrinkpath.io.frames import as_frame, is_frame

# The fit and its predictions find what is not finite in a pass that they make anyway.
_AS_IT_IS = {"accept_sparse": True, "ensure_all_finite": False}


@dataclass(eq=False, repr=False)
class Estimator(BaseEstimator):  # type: ignore[misc]
    lam: Any = "cv"
    _: KW_ONLY
    cv: Any = None
    scoring: Any = None
    random_state: Any = 0
    lambdas: Any = None
    n_lambdas: int = 100
    objective: str = "mean"
    standardize: bool = True
    penalty_factor: Any = None
    bounds: Any = None
    categorical: Any = None
    drop: Any = None
    keep: Any = True  # every column of numbers, whatever its name
    date_format: Any = None
    missing: str = "error"
    basis: Any = None
    tol: float = 1e-6
    n_jobs: int | None = -1
    progress: bool | None = None

    def __new__(cls, *_: Any, **parameters: Any) -> Self:
        """Python's own error for a keyword such as alpha would not say what it is called here."""
        for name in parameters.keys() & PEERS_OPTIONS.keys():
            if name not in (known := inspect.signature(cls.__init__).parameters):
                raise unknown_option(name, known)
        return object.__new__(cls)

    def fit(self, X: Any, y: Any, sample_weight: Any = None, offset: Any = None, groups: Any = None) -> Self:
        """With a data frame as X, each of the other arguments may name one of its columns."""
        return self._fit(X, y, sample_weight=sample_weight, offset=offset, groups=groups)

    def _fit(self, X: Any, y: Any, **per_row: Any) -> Self:
        self.__dict__.pop("fit_", None)  # a refit that fails must not leave the old model to predict
        if y is None:
            raise InputError(
                "{name} requires y to be passed, but the target y is None.", name=type(self).__name__
            )
        if not (is_streamed(X) or is_frame(X)):
            X = validate_data(self, X, ensure_2d=self.basis is None, **_AS_IT_IS)
            self.n_features_in_ = X.shape[1] if X.ndim == 2 else 1
            y = self._checked_target(y)
        arguments = self._arguments(self.get_params(deep=False) | per_row, X, y)
        if arguments["cv"] is None:
            del arguments["cv"]
        if not is_streamed(X) and np.shape(X)[0] == 1 and isinstance(self.lam, str):
            raise InputError(
                "Lambda cannot be chosen from 1 sample.", "Give more rows, or {lam} as a number."
            )
        arguments.setdefault("family", "gaussian")  # a regressor never takes y for classes
        fit = api.fit(X, y, **arguments)
        fit.path.forget_data()  # searching the rows for notes would cost more than most fits do
        self.fit_: Fit = copy.deepcopy(fit)  # a copy is made as a pickle is, with no handle on the rows
        self.coef_, self.intercept_, self.lam_ = self.fit_.coef, self.fit_.intercept, self.fit_.lam
        self.l1_ratio_ = self.fit_.l1_ratio
        features = self.fit_.path.schema.features
        if is_streamed(X) and not features.by_name:
            self.n_features_in_ = self.fit_.path.schema.n_features
        elif is_streamed(X) or is_frame(X):
            columns = features.columns
            self.feature_names_in_, self.n_features_in_ = np.array(columns, dtype=object), len(columns)
        return self

    def _checked_target(self, y: Any) -> Any:
        if isinstance(y, str) or hasattr(y, "name") or is_frame(y):  # the fit reads their names
            return y
        y = as_values(y)
        return column_or_1d(y, warn=True) if y.shape[1:] == (1,) else y

    def _arguments(self, arguments: dict[str, Any], X: Any, y: Any) -> dict[str, Any]:
        """The arguments of `shrinkpath.fit`, with whatever this estimator settles itself."""
        return arguments

    def predict(self, X: Any, offset: Any = None) -> Array:
        """The mean for each row."""
        return self._predict(X, offset, "mean")

    def _predict(self, X: Any, offset: Any, kind: str) -> Array:
        X = self._new_rows(X)
        return self.fit_.predict(X, offset=offset, kind=kind)

    def _new_rows(self, X: Any) -> Any:
        if not self.__sklearn_is_fitted__():
            check_is_fitted(self)
        if is_streamed(X):
            return X
        if hasattr(self, "feature_names_in_"):
            if is_frame(X):
                return X
        elif type(X) is np.ndarray and X.shape[1:] == (self.n_features_in_,) and X.dtype.kind == "f":
            return X  # validation takes longer than predicting a row
        return validate_data(self, X, reset=False, ensure_2d=self.basis is None, **_AS_IT_IS)

    def _scored_rows(self, X: Any, y: Any, **per_row: Any) -> tuple[Any, Any, dict[str, Any]]:
        """X, y, and the weights, offset and so on as values, for the rows whose weight is not 0."""
        if is_streamed(X):
            raise InputError(
                "score needs its rows in memory, and {X} is streamed.", "Load the rows to score."
            )
        X = self._new_rows(X)
        for name in ("sample_weight", "offset"):
            if name == "offset" or per_row[name] is not None:
                per_row[name] = self.fit_.path.schema.per_row(X, per_row[name], name)
        table = weighted_rows(Batch(as_frame(X) if is_frame(X) else X, target_values(X, y), per_row))
        return X if table.present is None else table.X, table.y, table.per_row

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "fit_")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        tags.input_tags.sparse = self.basis is None
        tags.input_tags.allow_nan = self.missing == "impute" and self.basis is None
        return tags


@dataclass(eq=False, repr=False, kw_only=True)
class WithIntercept(Estimator):
    fit_intercept: bool = True


@dataclass(eq=False, repr=False, kw_only=True)
class Selecting(Estimator):
    """The options that need a penalty with an l1 part."""

    feature_groups: Any = None
    adaptive: bool = False
    relax: bool = False


@dataclass(eq=False, repr=False, kw_only=True)
class WithAnyPenalty(Selecting):
    penalty: Any = None
    l1_ratio: Any = None
    concavity: float | None = None

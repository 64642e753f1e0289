"""The six estimators."""

from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.metrics import accuracy_score, r2_score
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted

from shrinkpath import api, checks, families
from shrinkpath.api.table_inputs import Batch, require_length, survival_target, target_values, weighted_rows
from shrinkpath.arrays import Array
from shrinkpath.data import Rows, as_matrix
from shrinkpath.data.dataset import is_streamed
from shrinkpath.errors import InputError
from shrinkpath.estimators.estimator import Selecting, WithAnyPenalty, WithIntercept
from shrinkpath.families.family import ClassFamily, LogLinkFamily
from shrinkpath.features.strata import stratum_labels
from shrinkpath.io.frames import is_frame, missing_rows
from shrinkpath.penalties import Penalty
from shrinkpath.selection.scoring import concordance, deviance


class _Regressor(RegressorMixin, WithIntercept):  # type: ignore[misc]
    def _family(self) -> families.Family | None:
        """None if it is not known, which only `fit` may complain of."""
        try:
            return families.as_family(getattr(self, "family", "gaussian"))
        except InputError:
            return None

    def score(self, X: Any, y: Any, sample_weight: Any = None, offset: Any = None) -> float:
        """The share of the deviance explained, which for least squares is R^2."""
        X, y, per_row = self._scored_rows(X, y, sample_weight=sample_weight, offset=offset)
        eta = self.fit_.predict(X, offset=per_row["offset"], kind="link")
        family, weights = self.fit_.path.schema.family, per_row["sample_weight"]
        if family.is_least_squares:
            return float(r2_score(y, eta, sample_weight=weights))
        # The model without features, or an offset, is fitted to the scored rows, as it is for R^2.
        null = api.fit_path(np.zeros((len(eta), 1)), y, family=family, sample_weight=weights, lambdas=[1.0])
        weights = None if weights is None else checks.finite_floats(weights, "sample_weight")
        rows = Rows(as_matrix(eta), family.encode(y)[0], weights)
        return float(1 - deviance(eta[None, None], rows, family)[0] / np.float64(null.null_deviance))

    def _checked_target(self, y: Any) -> Any:
        return y if self._fits_several_targets() else super()._checked_target(y)

    def _fits_several_targets(self) -> bool:
        family, penalty = self._family(), getattr(self, "penalty", None)
        penalty = Penalty.registry.get(penalty) if isinstance(penalty, str) else penalty
        return family is not None and family.is_least_squares and getattr(penalty, "is_convex", True)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = self._fits_several_targets()
        tags.target_tags.positive_only = isinstance(self._family(), LogLinkFamily)
        return tags


@dataclass(eq=False, repr=False)
class Ridge(_Regressor):
    """Least squares with an L2 penalty. Takes the options of `shrinkpath.fit`.

    Lambda is chosen by exact leave-one-out, or by cross-validation once `cv` or `groups` is given.
    """

    lam: Any = "loo"
    per_target: bool = field(default=False, kw_only=True)

    def _arguments(self, arguments: dict[str, Any], X: Any, y: Any) -> dict[str, Any]:
        has_folds = arguments["cv"] is not None or arguments["groups"] is not None or is_streamed(X)
        if has_folds and isinstance(self.lam, str) and self.lam == "loo":
            arguments["lam"] = "cv"
        return arguments | {"penalty": "ridge"}


@dataclass(eq=False, repr=False, kw_only=True)
class Lasso(_Regressor, Selecting):
    """Least squares with an L1 penalty, or another that selects. Takes the options of `shrinkpath.fit`."""

    penalty: Any = "lasso"
    concavity: float | None = None

    def _arguments(self, arguments: dict[str, Any], X: Any, y: Any) -> dict[str, Any]:
        if self.penalty in ("ridge", "enet"):
            raise InputError(
                "Lasso has no ridge part, as {penalty:{name!r}} asks.",
                "Use Ridge or ElasticNet.",
                name=self.penalty,
            )
        return arguments


@dataclass(eq=False, repr=False, kw_only=True)
class ElasticNet(_Regressor, Selecting):
    """Least squares with both penalties, mixed by `l1_ratio`. Takes the options of `shrinkpath.fit`."""

    l1_ratio: Any = 0.5


@dataclass(eq=False, repr=False, kw_only=True)
class GLM(_Regressor, WithAnyPenalty):
    """Any family that predicts a quantity, by name or as an object. Takes the options of `shrinkpath.fit`."""

    family: Any = "gaussian"

    def _arguments(self, arguments: dict[str, Any], X: Any, y: Any) -> dict[str, Any]:
        family = families.as_family(self.family)
        if family.is_ordinal:
            own = "Logistic" if isinstance(family, ClassFamily) else "Cox"
            raise InputError(
                "GLM predicts quantities.",
                "For {family:{name!r}}, use shrinkpath.{own}.",
                name=family.name,
                own=own,
            )
        return arguments


@dataclass(eq=False, repr=False)
class Logistic(ClassifierMixin, WithIntercept, WithAnyPenalty):  # type: ignore[misc]
    """Logistic regression for two classes, or multinomial for more. Takes the options of `shrinkpath.fit`.

    With two classes `coef_` has one row, for `classes_[1]`, as in scikit-learn.
    """

    def _arguments(self, arguments: dict[str, Any], X: Any, y: Any) -> dict[str, Any]:
        if is_streamed(X):
            raise InputError(
                "Logistic counts the classes in memory, and {X} is streamed.",
                'Use shrinkpath.fit with {family:"binomial"} or "multinomial".',
            )
        weights = arguments["sample_weight"]
        weights = target_values(X, weights) if isinstance(weights, str) and is_frame(X) else weights
        table = Batch(None, checks.one_per_row(target_values(X, y), "y"), {"sample_weight": weights})
        labels = weighted_rows(table).y
        labels = labels[~missing_rows(labels)]
        if labels.dtype.kind == "f" and (labels != labels.round()).any():
            check_classification_targets(labels)
        others = labels[labels != labels[:1]]
        return arguments | {"family": "multinomial" if (others != others[:1]).any() else "binomial"}

    def _fit(self, X: Any, y: Any, **per_row: Any) -> Self:
        super()._fit(X, y, **per_row)
        self.classes_ = self.fit_.classes
        self.coef_, self.intercept_ = np.atleast_2d(self.coef_), np.atleast_1d(self.intercept_)
        return self

    def predict(self, X: Any, offset: Any = None) -> Array:
        """The most likely class for each row."""
        return self._predict(X, offset, "label")

    def decision_function(self, X: Any, offset: Any = None) -> Array:
        """The linear predictor: the log odds of `classes_[1]`, or a column for each of more classes."""
        return self._predict(X, offset, "link")

    def predict_proba(self, X: Any, offset: Any = None) -> Array:
        """A column for each class."""
        return np.exp(self.predict_log_proba(X, offset))

    def predict_log_proba(self, X: Any, offset: Any = None) -> Array:
        eta = self.decision_function(X, offset)
        eta = np.column_stack([np.zeros(len(eta)), eta]) if eta.ndim == 1 else eta
        return np.asarray(eta - np.logaddexp.reduce(eta, axis=1, keepdims=True))

    def score(self, X: Any, y: Any, sample_weight: Any = None, offset: Any = None) -> float:
        """The share of rows classified correctly."""
        X, y, per_row = self._scored_rows(X, y, sample_weight=sample_weight, offset=offset)
        predictions = self.fit_.predict(X, offset=per_row["offset"], kind="label")
        return float(accuracy_score(y, predictions, sample_weight=per_row["sample_weight"]))


@dataclass(eq=False, repr=False, kw_only=True)
class Cox(WithAnyPenalty):
    """Proportional hazards, for a y of two columns: time and event. Takes the options of `shrinkpath.fit`.

    `predict` gives the risk relative to the mean training row.
    """

    ties: str = "efron"

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        offset: Any = None,
        groups: Any = None,
        strata: Any = None,
    ) -> Self:
        """With a data frame as X, each of the other arguments may name its columns."""
        y = survival_target(X, y)
        return self._fit(X, y, sample_weight=sample_weight, offset=offset, groups=groups, strata=strata)

    def _arguments(self, arguments: dict[str, Any], X: Any, y: Any) -> dict[str, Any]:
        return arguments | {"family": "cox"}

    def survival(self, X: Any, times: Any, strata: Any = None, offset: Any = None) -> Array:
        """Each row's chance of being free of the event at each time, (n, times)."""
        X = self._new_rows(X)
        return self.fit_.survival(X, times, strata=strata, offset=offset)

    def score(
        self, X: Any, y: Any, sample_weight: Any = None, offset: Any = None, strata: Any = None
    ) -> float:
        """Harrell's concordance, within strata."""
        check_is_fitted(self)
        strata = self.fit_.path.schema.strata_of(X, strata)
        if checks.holds_columns(strata) or is_frame(strata):
            strata = stratum_labels(strata)
        y, family = survival_target(X, y), families.CoxFamily()
        X, y, per_row = self._scored_rows(X, y, sample_weight=sample_weight, offset=offset, strata=strata)
        eta, weights = self.fit_.predict(X, offset=per_row["offset"], kind="link"), per_row["sample_weight"]
        y = family.encode(y)[0]
        require_length(y, "y", len(eta))
        assert self.fit_.baseline is not None
        codes = self.fit_.baseline.stratum_codes(per_row["strata"], len(y))
        weights = None if weights is None else checks.finite_floats(weights, "sample_weight")
        return float(concordance(eta[None, None], Rows(as_matrix(eta), y, weights, None, codes), family)[0])

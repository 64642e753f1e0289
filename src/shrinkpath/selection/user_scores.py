"""Metric functions and scikit-learn's scorers, as scores of linear predictors."""

import inspect
import threading
import warnings
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.metrics import accuracy_score, r2_score
from sklearn.utils import Tags
from sklearn.utils.metaestimators import available_if

from shrinkpath.arrays import Array
from shrinkpath.data import Rows
from shrinkpath.data.sparse import Sparse
from shrinkpath.errors import InputError
from shrinkpath.families import CoxFamily, Family, Gaussian
from shrinkpath.families.family import ClassFamily
from shrinkpath.results import Schema

_ROUNDING = 1e-4  # of the largest change in a score; a smaller change shows no direction
_FILTERS = threading.RLock()  # warning filters belong to the process, and folds run on threads


class HeldOutModel(BaseEstimator):  # type: ignore[misc]
    """What a scorer gets as its estimator: one model's predictions for the rows X."""

    def __init__(self, family: Any, classes_: Any, X: Any, eta: Array) -> None:
        self.family, self.classes_, self.X, self.eta = family, classes_, X, eta

    def _linear(self, X: Any) -> Array:
        if X is not self.X:
            raise InputError("The estimator predicts only the X that the scorer was given, whole")
        return self.eta.copy()

    def _has_classes(self) -> bool:
        return self.classes_ is not None

    def predict(self, X: Any) -> Any:
        eta = self._linear(X)
        return self.classes_[self.family.classify(eta)] if self._has_classes() else self.family.mean(eta)

    @available_if(_has_classes)  # type: ignore[untyped-decorator]
    def decision_function(self, X: Any) -> Array:
        return self._linear(X)

    @available_if(_has_classes)  # type: ignore[untyped-decorator]
    def predict_proba(self, X: Any) -> Any:
        chances = self.family.mean(self._linear(X))
        return chances if chances.ndim == 2 else np.column_stack([1 - chances, chances])

    @available_if(lambda self: isinstance(self.family, Gaussian | ClassFamily))  # type: ignore[untyped-decorator]
    def score(self, X: Any, y: Any, sample_weight: Any = None) -> Any:
        metric = accuracy_score if self._has_classes() else r2_score
        return metric(y, self.predict(X), sample_weight=sample_weight)

    def __sklearn_tags__(self) -> Tags:
        kind = "classifier" if self._has_classes() else "regressor"
        return replace(super().__sklearn_tags__(), estimator_type=kind)


@dataclass(frozen=True)
class UserScore:
    """A user's function, with one way of calling it."""

    name: str
    function: Callable[..., Any]
    parameters: dict[str, inspect.Parameter]
    family: Any
    classes: Any  # the labels that it sees, if the family has any
    takes_labels: bool = False  # as its predictions, in place of probabilities
    takes_weights: bool = True

    @property
    def takes_estimator(self) -> bool:
        """Whether it is `scorer(estimator, X, y)`, and not `metric(y, predictions)`."""
        required = [
            name
            for name, p in self.parameters.items()
            if p.default is p.empty and p.kind <= p.POSITIONAL_OR_KEYWORD and name != "sample_weight"
        ]
        return len(required) == 3 or "estimator" in required[:1]

    def __call__(self, eta: Array, rows: Rows, _: Family) -> Array:
        try:
            return np.array([self.of(own[0] if len(own) == 1 else own.T, rows) for own in eta])
        except ValueError as error:
            if self.classes is None or len(np.unique(self.family.codes(rows.y))) == len(self.classes):
                raise InputError(
                    "{scoring:{name!r}} failed on held-out rows: {reason}",
                    argument="scoring",
                    name=self.name,
                    reason=str(error),
                ) from error
        with _FILTERS:
            message = f"The score {self.name!r} fails on held-out rows that lack a class, so it skips them."
            warnings.warn(message, stacklevel=1)
        return np.full(len(eta), np.nan)

    def of(self, eta: Array, rows: Rows) -> float:
        """The score of one linear predictor, (n, [K])."""
        y = rows.y.copy() if self.classes is None else self.classes[self.family.codes(rows.y)]
        keywords: dict[str, Any] = {}
        weights = self.parameters.get("sample_weight")
        if self.takes_weights and (
            rows.weights is not None or (weights and weights.default is weights.empty)
        ):
            keywords["sample_weight"] = np.ones(len(rows)) if rows.weights is None else rows.weights
        # The null model's predictions are constant, and many metrics warn of that.
        with _FILTERS, warnings.catch_warnings():
            warnings.simplefilter("ignore", RuntimeWarning)
            warnings.filterwarnings("ignore", module=r"sklearn\.metrics")
            if self.takes_estimator:
                X = rows.X.stored if isinstance(rows.X, Sparse) else rows.X.toarray()
                result = self.function(HeldOutModel(self.family, self.classes, X, eta), X, y, **keywords)
            else:
                predictions, about_classes = self._predictions(eta)
                result = self.function(y, predictions, **keywords, **about_classes)
        result = getattr(result, "statistic", result)  # SciPy's correlations come with a p-value
        if np.size(result) != 1 or isinstance(result, dict):
            raise InputError("It returns several numbers, and lambda is chosen by one")
        return float(np.asarray(result).item())

    def _predictions(self, eta: Array) -> tuple[Array, dict[str, Any]]:
        """Also the keywords by which scikit-learn's metrics learn what class a probability is for."""
        keywords = {}
        if self.classes is not None and eta.ndim == 1 and "pos_label" in self.parameters:
            positive = self.parameters["pos_label"].default
            if positive is None or (positive == 1 and 1 not in self.classes.tolist()):
                keywords["pos_label"] = self.classes[1]
            elif positive == self.classes[0] and not self.takes_labels:
                eta = -eta
        if self.takes_labels:
            return self.classes[self.family.classify(eta)], keywords
        if self.classes is not None and "labels" in self.parameters:
            keywords["labels"] = self.classes
        return self.family.mean(eta), keywords


def adapted(function: Callable[..., Any], name: str, rows: Rows, schema: Schema) -> tuple[UserScore, bool]:
    """The first way of calling `function` that tells good predictions from bad, and if higher is better."""
    parameters = dict(inspect.signature(function).parameters)
    classes = schema.classes
    if classes is not None and classes.dtype.kind == "U":
        classes = classes.astype(object)  # stacked beside NumPy's strings, predictions would turn into text
    if classes is not None and classes[0] > classes[-1]:
        classes = np.arange(2)  # scikit-learn takes the greater label as the positive one
    first = UserScore(name, function, parameters, schema.family, classes)
    ways = [first]
    if schema.classes is not None:
        ways = [replace(first, takes_labels=True)] if "labels_pred" in parameters else ways
        ways.append(replace(first, takes_labels=True))
        if len(schema.classes) == 2:  # scores such as "f1" want the classes as 0 and 1
            ways += [replace(way, classes=np.arange(2)) for way in ways]
    trials, errors = _trials(rows, schema.family), []
    for way in ways:
        try:
            way = _with_weights_if_taken(way, trials[0], rows)
            greater_is_better = _direction(way, trials, rows)
        except (ValueError, TypeError, AttributeError, LookupError) as error:
            errors.append(error)
            continue
        if not way.takes_weights and np.ptp(rows.shares) > 0:
            message = f"The score {name!r} takes no weights, so the rows of a fold count equally in it."
            warnings.warn(message, stacklevel=2)
        return way, greater_is_better
    form = (
        "scorer(estimator, X, y), whose estimator only predicts"
        if first.takes_estimator
        else "f(y, predictions)"
    )
    reasons = " ".join(dict.fromkeys(f"{str(error).rstrip('.')}." for error in errors[:2]))
    raise InputError(
        "{scoring:{name!r}} cannot score this {kind} model.",
        "It was called as {form}. {reasons}",
        argument="scoring",
        name=name,
        kind=schema.family.name,
        form=form,
        reasons=reasons,
    ) from errors[0]


def _with_weights_if_taken(way: UserScore, eta: Array, rows: Rows) -> UserScore:
    """A scorer's signature takes weights even if its metric does not, so only a call can tell."""
    try:
        way.of(eta, rows)
    except (TypeError, ValueError) as error:
        if rows.weights is None or "sample_weight" not in str(error):
            raise
        return replace(way, takes_weights=False)
    return way


def _trials(rows: Rows, family: Family) -> list[Array]:
    """Linear predictors that are all but perfect; then shuffled, constant, too high and too low."""
    truth = np.exp(-rows.y[:, 0].argsort().argsort() / len(rows)) if isinstance(family, CoxFamily) else rows.y
    centre = rows.shares @ truth
    good = truth + 1e-7 * (centre - truth)  # keeps the link finite
    order = good.reshape(len(rows), -1)[:, 0].argsort()
    shifted = [0.4 * good + 0.6 * good[row] for row in (order[-1], order[0])]
    shuffled = np.random.default_rng(0).permutation(good)
    return [family.link(means) for means in (good, shuffled, np.zeros_like(good) + centre, *shifted)]


def _direction(way: UserScore, trials: list[Array], rows: Rows) -> bool:
    """Whether higher is better. A scorer promises that it is; a metric must show its direction."""
    best, *others = (way.of(eta, rows) for eta in trials)
    changes = np.array([score - best for score in others if not np.isnan(score - best)])
    rounding = max(_ROUNDING * np.abs(changes[np.isfinite(changes)]).max(initial=0), 1e-12 * abs(best))
    falls, rises = (changes < -rounding).any(), (changes > rounding).any()
    if not (falls or rises):
        raise InputError("It rates the truth no differently from a guess, so it cannot choose lambda")
    if way.takes_estimator and not falls:
        raise InputError(
            "A scorer must be higher for better predictions, and this one is lower.",
            "Negate it, or give make_scorer greater_is_better=False if its metric is a loss, and True if not",
        )
    if falls and rises and not way.takes_estimator:
        raise InputError(
            "It rates some bad predictions above the truth and some below, so its direction is unclear.",
            "State it with sklearn.metrics.make_scorer(f, greater_is_better=...)",
        )
    return bool(falls)

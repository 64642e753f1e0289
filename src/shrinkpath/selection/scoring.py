"""Scores of held-out predictions."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from shrinkpath import kernels
from shrinkpath.arrays import Array
from shrinkpath.data import Rows
from shrinkpath.errors import suggest
from shrinkpath.families import Cox, Family, Gaussian
from shrinkpath.families.family import ClassFamily
from shrinkpath.results import Schema


class Scorer(NamedTuple):
    """`score(eta, rows, family)` turns linear predictors (L, K, n) into (L,) scores; NaN if it cannot."""

    name: str
    score: Callable[[Array, Rows, Any], Array]
    greater_is_better: bool = False


def _by_row(eta: Array) -> Array:
    """(L, K, n) in the shape of predictions: (L, n, [K])."""
    return eta[:, 0] if eta.shape[1] == 1 else eta.transpose(0, 2, 1)


def deviance(eta: Array, rows: Rows, family: Family) -> Array:
    with np.errstate(all="ignore"):
        losses = family.evaluate(eta.copy(), family.target(rows.y, rows.shares, rows.strata)).losses
    return np.where(np.isnan(losses), np.inf, 2 * losses)


def _errors(eta: Array, rows: Rows, family: Family) -> Array:
    with np.errstate(over="ignore"):
        return (family.mean(_by_row(eta)) - rows.y).reshape(len(eta), len(rows), -1)


def squared_error(eta: Array, rows: Rows, family: Family) -> Array:
    return np.asarray((_errors(eta, rows, family) ** 2).sum(axis=2) @ rows.shares)


def absolute_error(eta: Array, rows: Rows, family: Family) -> Array:
    return np.asarray(np.abs(_errors(eta, rows, family)).sum(axis=2) @ rows.shares)


def misclassification(eta: Array, rows: Rows, family: ClassFamily) -> Array:
    wrong = family.classify(_by_row(eta)) != family.codes(rows.y)
    return np.asarray((wrong * rows.shares).sum(axis=1))  # summed alike in each row, so that ties stay ties


def _ordered_pairs(risks: Array, time: Array, event: Array, weights: Array, strata: Array | None) -> Array:
    """Of the pairs in which one row has its event first, the weighted share that rank it as riskier."""
    strata = np.zeros(len(time), np.intp) if strata is None else strata
    agreeing, comparable = np.zeros(len(risks)), 0.0
    for stratum in np.unique(strata):
        order = np.flatnonzero(strata == stratum)
        order = order[np.lexsort((event[order], -time[order]))]
        own = risks[:, order]
        arguments = time[order].astype(np.float64), event[order] > 0, weights[order], agreeing
        comparable += kernels.concordance.count(np.ascontiguousarray(own), own.argsort(axis=1), *arguments)
    return agreeing / comparable if comparable else np.full(len(risks), np.nan)


def auc(eta: Array, rows: Rows, family: ClassFamily) -> Array:
    """With more than two classes, the mean of each class's area against the rest."""
    chances = eta if eta.shape[1] == 1 else family.mean(_by_row(eta)).transpose(0, 2, 1)
    areas = [
        _ordered_pairs(chances[:, k], np.zeros(len(rows)), truth, rows.shares, None)
        for k, truth in enumerate(rows.y.reshape(len(rows), -1).T)
        if 0 < truth.sum() < len(rows)
    ]
    return np.asarray(np.mean(areas, axis=0)) if areas else np.full(len(eta), np.nan)


def concordance(eta: Array, rows: Rows, family: Cox) -> Array:
    """Harrell's C, within strata."""
    return _ordered_pairs(eta[:, 0], rows.y[:, 0], rows.y[:, 1], rows.shares, rows.strata)


_SCORERS = {
    scorer.name: scorer
    for scorer in (
        Scorer("deviance", deviance),
        Scorer("squared_error", squared_error),
        Scorer("absolute_error", absolute_error),
        Scorer("misclassification", misclassification),
        Scorer("auc", auc, True),
        Scorer("concordance", concordance, True),
    )
}
_SHORT_NAMES = {"mse": "squared_error", "mae": "absolute_error"}


def as_scorer(scoring: Any, rows: Rows, schema: Schema) -> Scorer:
    family = schema.family
    if callable(scoring):
        return _from_function(scoring, rows, schema)
    names = [
        "deviance",
        *(["concordance"] if isinstance(family, Cox) else ["squared_error", "absolute_error"]),
    ]
    names += ["misclassification", "auc"] * isinstance(family, ClassFamily)
    name = "deviance" if scoring is None else _SHORT_NAMES.get(str(scoring), str(scoring))
    if name in _SCORERS and name not in names:
        raise ValueError(
            f"scoring={name!r} does not apply to the {family.name} family. Use {', '.join(names)}."
        )
    if name not in names:
        raise ValueError(f"scoring={scoring!r} is not known. {suggest(scoring, names)}")
    return _SCORERS["squared_error" if name == "deviance" and isinstance(family, Gaussian) else name]


def _from_function(function: Callable[..., float], rows: Rows, schema: Schema) -> Scorer:
    """`function(y, predictions[, sample_weight=])`. Its direction shows when it is given the truth."""
    family = schema.family

    def call(part: Rows, predictions: Array) -> float:
        y = part.y
        if isinstance(family, ClassFamily) and schema.classes is not None:
            y = schema.classes[family.codes(y)]
        weights = {} if part.weights is None else {"sample_weight": part.weights}
        return float(function(y, predictions, **weights))

    def score(eta: Array, part: Rows, _: Family) -> Array:
        return np.array([call(part, predictions) for predictions in family.mean(_by_row(eta))])

    if isinstance(family, Cox):
        good = np.exp(-rows.y[:, 0].argsort().argsort() / len(rows))
        bad = 1 / good
    else:
        centre = rows.shares @ rows.y
        good, bad = 0.99 * rows.y + 0.01 * centre, np.broadcast_to(centre, rows.y.shape).copy()
    difference = call(rows, good) - call(rows, bad)
    if not abs(difference) > 0:
        raise ValueError(
            "scoring(y, predictions) rates the truth no differently from a guess, so it cannot choose lambda."
        )
    return Scorer(getattr(function, "__name__", "score"), score, difference > 0)

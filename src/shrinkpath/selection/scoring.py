"""Scores of held-out predictions."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from shrinkpath import kernels
from shrinkpath.arrays import Array
from shrinkpath.data import Dataset, Moments, Rows
from shrinkpath.errors import InputError, suggest
from shrinkpath.families import Family
from shrinkpath.families.family import ClassFamily
from shrinkpath.results import Schema

_HALF_THE_DIGITS = 1e-8


class Scorer(NamedTuple):
    """`score(eta, rows, family)` turns linear predictors (L, K, n) into (L,) scores; NaN if it cannot."""

    name: str
    score: Callable[[Array, Rows, Any], Array]
    greater_is_better: bool = False
    ranks: bool = False  # it compares rows with each other, so it is no mean over them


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


def errors_from_moments(values: Array, intercepts: Array, moments: Moments) -> Array | None:
    """The mean squared error of each line of coefficients, or None where it would cancel to rounding."""
    weight, mean, scatter = np.asarray(moments.weight)[..., None], moments.mean[..., None], moments.scatter
    lines = np.empty((*intercepts.shape, scatter.shape[-1]))
    lines[..., :-1], lines[..., -1] = values, -1.0
    errors = np.vecdot(lines @ scatter, lines) / weight + ((lines @ mean)[..., 0] + intercepts) ** 2
    spreads = np.sqrt(np.abs(scatter.diagonal(0, -2, -1)) / weight)
    sizes = (np.abs(lines, out=lines) @ spreads[..., None])[..., 0]
    return errors if (errors >= _HALF_THE_DIGITS * sizes**2).all() else None


def absolute_error(eta: Array, rows: Rows, family: Family) -> Array:
    return np.asarray(np.abs(_errors(eta, rows, family)).sum(axis=2) @ rows.shares)


def misclassification(eta: Array, rows: Rows, family: ClassFamily) -> Array:
    wrong = family.classify(_by_row(eta)) != family.codes(rows.y)
    return np.asarray((wrong * rows.shares).sum(axis=1))  # summed alike in each row, so that ties stay ties


def ordered_pairs(risks: Array, time: Array, event: Array, weights: Array, strata: Array | None) -> Array:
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
        ordered_pairs(chances[:, k], np.zeros(len(rows)), truth, rows.shares, None)
        for k, truth in enumerate(rows.y.reshape(len(rows), -1).T)
        if 0 < truth.sum() < len(rows)
    ]
    return np.asarray(np.mean(areas, axis=0)) if areas else np.full(len(eta), np.nan)


def concordance(eta: Array, rows: Rows, family: Family) -> Array:
    """Harrell's C, within strata."""
    return ordered_pairs(eta[:, 0], rows.y[:, 0], rows.y[:, 1], rows.shares, rows.strata)


_SCORERS = {
    scorer.name: scorer
    for scorer in (
        Scorer("deviance", deviance),
        Scorer("squared_error", squared_error),
        Scorer("absolute_error", absolute_error),
        Scorer("misclassification", misclassification),
        Scorer("auc", auc, True, ranks=True),
        Scorer("concordance", concordance, True, ranks=True),
    )
}
_OTHER_NAMES = {"mse": "squared_error", "mae": "absolute_error", "roc_auc": "auc", "roc_auc_ovr": "auc"}


def as_scorer(scoring: Any, rows: Dataset, schema: Schema) -> Scorer:
    family = schema.family
    if callable(scoring):
        named = getattr(scoring, "func", scoring)  # a partial has no name of its own
        return _from_function(scoring, getattr(named, "__name__", repr(named)), rows, schema)
    if not isinstance(scoring, str | None):
        raise InputError(
            "{scoring} must be one name, function or scorer, not a {name}: lambda is chosen by one score.",
            "To compare several, call cross_validate with each; the folds stay the same.",
            argument="scoring",
            name=type(scoring).__name__,
        )
    names = family.scores
    if (
        scoring == "neg_log_loss" and schema.classes is not None
    ):  # scikit-learn's fails on a fold that lacks a class
        return Scorer(scoring, lambda *arguments: -deviance(*arguments) / 2, True)
    name = names[0] if scoring is None else _OTHER_NAMES.get(scoring, scoring)
    if name in names:
        return _SCORERS["squared_error" if name == "deviance" and family.is_least_squares else name]
    if name in _SCORERS:
        raise InputError(
            "{scoring:{given!r}} does not apply to the {name} family.",
            "Use {names}.",
            argument="scoring",
            given=scoring,
            name=family.name,
            names=", ".join(names),
        )
    from sklearn.metrics import get_scorer, get_scorer_names

    if name in get_scorer_names():
        return _from_function(get_scorer(name), name, rows, schema)
    if f"neg_{name}" in get_scorer_names():
        raise InputError(
            "{scoring:{name!r}} is not known.", "Did you mean 'neg_{name}'?", argument="scoring", name=name
        )
    raise InputError(
        "{scoring:{name!r}} is not known.",
        "{hint} The names of scikit-learn's scorers work too.",
        argument="scoring",
        name=name,
        hint=suggest(name, names),
    )


def _from_function(function: Callable[..., Any], name: str, rows: Dataset, schema: Schema) -> Scorer:
    from shrinkpath.selection.user_scores import adapted  # scikit-learn is slow to import

    return Scorer(name, *adapted(function, name, rows.in_memory(f"The score {name!r}"), schema))

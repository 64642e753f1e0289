"""The scores that suit each family. One that the rows do not define is NaN."""

import numpy as np

from shrinkpath.arrays import Array
from shrinkpath.evaluation.curves import N_BINS, area_under_roc, gains
from shrinkpath.evaluation.outcomes import Outcomes
from shrinkpath.evaluation.survival import calibration_slope
from shrinkpath.families.family import ClassFamily, LogLinkFamily
from shrinkpath.selection.scoring import ordered_pairs


def scores_of(outcomes: Outcomes, threshold: float = 0.5) -> dict[str, float]:
    family = outcomes.schema.family
    with np.errstate(all="ignore"):
        if family.is_survival:
            scores = _of_survival(outcomes)
        elif isinstance(family, ClassFamily):
            scores = _of_classes(outcomes, threshold)
        elif family.is_least_squares:
            scores = _of_quantities(outcomes)
        else:
            scores = {"deviance": _deviance(outcomes)} | _of_quantities(outcomes)
            if isinstance(family, LogLinkFamily):
                scores |= _of_amounts(outcomes)
    return {name: float(score) for name, score in scores.items()}


def leading_scores(outcomes: Outcomes) -> dict[str, float]:
    """The few that a fit's summary leads with. They load no scikit-learn, whose import outlasts most fits."""
    family, y = outcomes.schema.family, outcomes.y
    with np.errstate(all="ignore"):
        if family.is_survival:
            scores = {"concordance": _concordance(outcomes)}
        elif isinstance(family, ClassFamily):
            scores = _of_classes(outcomes, 0.5)
        else:
            scores = {"rmse": np.sqrt(np.mean(outcomes.shares @ (y - outcomes.means) ** 2))}
            scores |= _of_amounts(outcomes) if isinstance(family, LogLinkFamily) else {}
    return {name: float(scores[name]) for name in ("rmse", "auc", "gini", "concordance") if name in scores}


def _deviance(outcomes: Outcomes) -> float:
    eta = outcomes.eta.reshape(len(outcomes), -1).T.copy()
    return 2 * float(outcomes.schema.family.evaluate(eta[None], outcomes.target).losses[0])


def _of_quantities(outcomes: Outcomes) -> dict[str, float]:
    """With several targets, each score is the mean of theirs."""
    from sklearn import config_context, metrics

    pair, weights = (outcomes.y, outcomes.means), outcomes.weights
    with config_context(assume_finite=True):  # a prediction that overflows is an infinite error
        return {
            "rmse": metrics.root_mean_squared_error(*pair, sample_weight=weights),
            "mae": metrics.mean_absolute_error(*pair, sample_weight=weights),
            "r2": metrics.r2_score(*pair, sample_weight=weights)
            if (outcomes.y != outcomes.y[0]).any()
            else np.nan,
        }


def _of_amounts(outcomes: Outcomes) -> dict[str, float]:
    total = outcomes.shares @ outcomes.y
    exposure, amount = gains(outcomes)
    return {
        "gini": 2 * float(np.trapezoid(amount, exposure)) - 1 if total else np.nan,
        "lift": N_BINS * float(np.interp(1 / N_BINS, exposure, amount)) if total else np.nan,
        "actual_to_expected": total / (outcomes.shares @ outcomes.means),
    }


def _of_classes(outcomes: Outcomes, threshold: float) -> dict[str, float]:
    y, shares, named = outcomes.y, outcomes.shares, predicted_classes(outcomes, threshold)
    log_loss = _deviance(outcomes) / 2
    if y.ndim == 2:
        areas = [
            area_under_roc(chances, truth, outcomes.weights)
            for chances, truth in zip(outcomes.means.T, y.T, strict=True)
            if 0 < truth.sum() < len(truth)
        ]
        auc = float(np.mean(areas)) if areas else np.nan
        return {"auc": auc, "log_loss": log_loss, "accuracy": shares @ (named == y.argmax(axis=1))}
    of_named = shares * named
    found = of_named @ y
    return {
        "auc": area_under_roc(outcomes.eta, y, outcomes.weights),
        "log_loss": log_loss,
        "accuracy": shares @ (named == y),
        "precision": found / of_named.sum(),
        "recall": found / (shares @ y),
    }


def predicted_classes(outcomes: Outcomes, threshold: float) -> Array:
    """The second of two classes where its chance is above the threshold; of more, the most likely."""
    if outcomes.eta.ndim == 2:
        return np.asarray(outcomes.eta.argmax(axis=1))
    return outcomes.means > threshold


def _concordance(outcomes: Outcomes) -> float:
    time, event = outcomes.y.T
    return float(ordered_pairs(outcomes.eta[None], time, event, outcomes.shares, outcomes.strata)[0])


def _of_survival(outcomes: Outcomes) -> dict[str, float]:
    if not outcomes.y[:, 1].any():
        return dict.fromkeys(("concordance", "calibration_slope", "deviance"), np.nan)
    return {
        "concordance": 0.5 if outcomes.is_constant else _concordance(outcomes),
        "calibration_slope": calibration_slope(outcomes),
        "deviance": _deviance(outcomes),
    }

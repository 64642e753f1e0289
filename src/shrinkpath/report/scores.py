"""Scores in words."""

import math
from collections.abc import Mapping

from shrinkpath.report.text import number

# Each score's name for people, and what it means.
WORDS = {
    "rmse": ("RMSE", "the typical error, in the target's units"),
    "mae": ("MAE", "the mean size of an error"),
    "r2": ("R^2", "the share of these rows' variance that is explained"),
    "auc": ("AUC", "how often a row of a class outranks one of another"),
    "log_loss": ("log loss", "the error of the chances; lower is better"),
    "accuracy": ("accuracy", "the share of rows that get the right class"),
    "precision": ("precision", "of the rows named positive, the share that are"),
    "recall": ("recall", "of the positive rows, the share that are named"),
    "concordance": ("concordance", "how often the earlier event has the higher risk"),
    "brier": ("Brier score", "the error of the survival chances; lower is better"),
    "calibration_slope": ("calibration slope", "below 1, effects are too strong; above, too weak"),
    "deviance": ("mean deviance", "the family's own error; lower is better"),
    "deviance_explained": ("deviance explained", "the share of the null model's that is gone"),
    "gini": ("Gini", "how well rows are ranked; 0 is chance"),
    "lift": ("lift", "the top tenth's rate, as a multiple of the average"),
    "actual_to_expected": ("actual / expected", "the true total over the predicted one"),
}


def headline(scores: Mapping[str, float]) -> str:
    """Such as "RMSE 28,012; 88% explained"."""
    known = {name: score for name, score in scores.items() if not math.isnan(score)}
    parts = [f"RMSE {number(known['rmse'])}"] if "rmse" in known else []
    parts += [
        f"{WORDS[name][0]} {known[name]:.3f}" for name in ("auc", "concordance", "gini") if name in known
    ]
    if "concordance" in known:
        return "; ".join(parts)
    if "deviance_explained" in known:
        parts.append(_explained(known["deviance_explained"], " of the deviance"))
    elif "r2" in known:
        parts.append(_explained(known["r2"], ""))
    return "; ".join(parts)


def _explained(share: float, of_what: str) -> str:
    if share <= 0:
        return f"none{of_what or ' of the variance'} explained"
    return f"{_percent(share)}{of_what} explained"


def _percent(share: float) -> str:
    """Only the whole reads as 100%."""
    if 0.9995 <= share < 1:
        return "over 99.9%"
    return f"{share:.0%}" if 0.095 <= share < 0.99 or share == 1 else f"{share:.1%}"

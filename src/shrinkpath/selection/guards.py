"""Which score is the best, when the lowest of many noisy ones may be luck.

Each guard passes over lambdas that are risky unless their score is better by a margin. None changes a score.
"""

from dataclasses import replace

import numpy as np

from shrinkpath.arrays import Array
from shrinkpath.results import Selection
from shrinkpath.results.selection import lowest
from shrinkpath.selection.criteria import fitter_of, residual_degrees_of_freedom

# Shares of the null deviance that a model explains on its training rows:
_NULL_LIKE = 0.02  # ridge never quite reaches the null model
_HARMLESS = 0.2  # even if all of this is noise, it adds about a tenth to the error
# The gain, as a share of the null score, that noise seldom reaches on 100 rows. It falls as 1 / n. On
# fewer rows it stays, as passing over more would cost more than a fit to noise does.
_LUCKY_GAIN = {"cv": 0.15, "1se": 0.15, "loo": 0.22, "gcv": 0.22, "aic": 0.22, "bic": 0.0}
_LEAST_DEVIANCE = {"loo": 1, "bic": 5}  # per coefficient; an unshrunk one needs several rows in doubt
_SATURATION_ERRORS = 6  # near a perfect fit, the scores of noise have long tails
_SINGLE_ROW = 1.5  # rows; between one and two, whatever the rounding
_RANKINGS = ("auc", "concordance")
_ERRORS = ("squared_error", "absolute_error", "deviance", "gcv")  # scores whose ratios have a meaning


def guarded(selection: Selection) -> Selection:
    losses = np.where(_is_supported(selection) & ~_is_nearly_separated(selection), selection.losses, np.inf)
    losses = _without_single_rows(selection, losses)
    if selection.scoring in _ERRORS:
        return replace(selection, best=int(best_errors(selection, losses[:, None])[0]))
    lambdas, df = selection.lambdas, selection.path.df
    best = int(lowest(losses, lambdas))
    if selection.scoring in _RANKINGS and df[best] == 1 and lambdas[best] < lambdas.max():
        # One feature ranks the rows alike at any size, so these ties are no reason to shrink it.
        best = int(lowest(np.where(df == 1, losses, np.inf), lambdas.max() - lambdas))
    return replace(selection, best=best)


def best_errors(selection: Selection, errors: Array) -> Array:
    """The best position for each column of `errors`, (lambdas, columns)."""
    fitter, n, lambdas = fitter_of(selection), selection.path.n_rows, selection.lambdas
    if selection.rule in ("gcv", "loo"):
        left = residual_degrees_of_freedom(fitter, selection.path)
        errors = _without_lucky_saturation(errors, left, n)
    if fitter.problem.family.is_least_squares and selection.l1_ratio == 0:
        errors = _without_false_minima(errors, lambdas, n)
    return lowest(errors, lambdas)


def _is_supported(selection: Selection) -> Array:
    """A model must beat the null model, for which the largest lambda stands; a large one by a margin."""
    path, is_top = selection.path, selection.lambdas == selection.lambdas.max()
    explained = path.null_deviance - path.deviances
    has_null = explained[is_top][0] <= _NULL_LIKE * path.null_deviance
    if selection.null_score is None or not has_null or not np.isfinite(selection.mean[is_top][0]):
        return np.ones(len(path), bool)
    gains, n = selection.gains(), path.n_rows
    room = min(2 * path.schema.n_features / n, 1)  # a few columns leave little to luck
    unit = n if selection.rule in ("aic", "bic") else abs(selection.null_score)
    is_clear = gains > room * _LUCKY_GAIN[selection.rule] * min(100 / n, 1) * unit
    return np.asarray(is_top | is_clear | ((gains > 0) & (explained <= _HARMLESS * path.null_deviance)))


def _is_nearly_separated(selection: Selection) -> Array:
    """Where little deviance is left for each coefficient, the training rows mislead.

    One step of leave-one-out cannot let in the features that a refit would, and BIC sees no harm in
    the huge coefficients of a concave penalty.
    """
    path = selection.path
    is_misled = selection.rule == "loo" or (selection.rule == "bic" and not path.options.penalty.is_convex)
    if not is_misled or path.classes is None or path.l1_ratio == 0:
        return np.zeros(len(path), bool)
    is_thin = path.n_rows * path.deviances < _LEAST_DEVIANCE[selection.rule] * path.df
    return np.asarray(is_thin & (path.lambdas < path.lambdas.max()))


def _without_single_rows(selection: Selection, losses: Array) -> Array:
    """No held-out row can check the effect of a level that only one row has.

    Such an effect even helps the score, by absorbing an outlier. So it must gain a standard error. With an
    offset, one row may stand for much exposure.
    """
    path, scales = selection.path, selection.path.schema.features.fixed_scales
    if scales is None or path.schema.shifts_rows or not np.isfinite(losses).any():
        return losses
    is_single = (~np.isnan(scales) & (path.n_rows * path.spreads**2 < _SINGLE_ROW))[path.columns]
    if not is_single.any():
        return losses
    if path.options.penalty_factor is not None:
        is_single &= path.options.penalty_factor[path.columns] > 0
    has_single = path.values[..., is_single].reshape(len(path), -1).any(axis=1)
    others, best = np.where(has_single, np.inf, losses), losses.argmin()
    return others if others.min() <= losses[best] + selection.se[best] else losses


def _without_lucky_saturation(errors: Array, left: Array, n: int) -> Array:
    """An error estimated from `left` degrees of freedom is unsure by the share sqrt(2 / left).

    A model that leaves fewer than n / 2 must beat those that leave more, by a margin that grows from 0.
    """
    is_safe = left >= n / 2
    if not is_safe.any():
        return errors
    doubt = np.sqrt(2 / np.clip(left, 0.5, n / 2)) - np.sqrt(4 / n)
    is_better = errors * np.exp(_SATURATION_ERRORS * doubt)[:, None] < errors[is_safe].min(axis=0)
    return np.where(is_safe[:, None] | is_better, errors, np.inf)


def _without_false_minima(errors: Array, lambdas: Array, n: int) -> Array:
    """Ill-posed ridge dips wherever a tiny lambda lets in a direction that the noise happens to favour.

    So stop at the first local minimum that is within the scores' own uncertainty of the lowest.
    """
    order = np.argsort(-lambdas)
    curve = errors[order]
    is_minimum = np.zeros(curve.shape, bool)
    is_minimum[1:-1] = (curve[1:-1] < curve[:-2]) & (curve[1:-1] <= curve[2:]) & (curve[2:] < np.inf)
    stops = is_minimum & (curve <= curve.min(axis=0) * (1 + np.sqrt(2 / n)))
    is_past = stops.cumsum(axis=0) > stops
    return np.where(is_past[np.argsort(order)], np.inf, errors)

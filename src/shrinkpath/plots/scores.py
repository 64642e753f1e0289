"""Curves that judge each lambda."""

import numpy as np
from matplotlib.axes import Axes

from shrinkpath import checks
from shrinkpath.errors import InputError
from shrinkpath.plots.axes import (
    BLUE,
    GREEN,
    GREY,
    ORANGE,
    lambda_axis,
    legend,
    log_scale,
    point_marker,
    prepared,
)
from shrinkpath.plots.escaping import as_text
from shrinkpath.results import BiasVariance, Path, Selection
from shrinkpath.selection import elbow

_LOG_RANGE = 50  # a ratio of scores beyond which a linear axis would flatten the part that matters


def selection(selection: Selection, ax: Axes | None = None) -> Axes:
    """Draw a rule's score against lambda, with bars of one standard error and the choices."""
    if not isinstance(selection, Selection):
        raise InputError("{selection} must be a Selection.", "A fit has one only if a rule chose its lambda.")
    ax = prepared(ax, "", _score_name(selection))
    order = np.argsort(selection.lambdas)
    lambdas, mean, se = selection.lambdas[order], selection.mean[order], selection.se[order]
    is_finite = np.isfinite(mean)
    has_bar = is_finite & np.isfinite(se) & (se > 0)
    lambda_axis(ax, lambdas)
    ax.plot(lambdas, np.where(is_finite, mean, np.nan), "o-", color=BLUE, linewidth=1.2, markersize=2.5)
    if has_bar.any():
        low, high = mean[has_bar] - se[has_bar], mean[has_bar] + se[has_bar]
        ax.vlines(lambdas[has_bar], low, high, color=BLUE, alpha=0.3, label="± 1 standard error")
    if is_finite.any() and 0 < _LOG_RANGE * mean[is_finite].min() < mean[is_finite].max():
        ax.set_yscale("log")
    if not is_finite.all():
        edge = np.full((~is_finite).sum(), 0.02 if selection.greater_is_better else 0.98)
        along = ax.get_xaxis_transform()
        ax.plot(lambdas[~is_finite], edge, "x", color=GREY, ms=3, transform=along, label="no finite score")

    choices = [("chosen", selection.lam, ORANGE)]
    if selection.target_scores is not None:
        own, choices = selection.lambdas[selection.target_indices], []
        along = ax.get_xaxis_transform()
        ax.plot(own, np.full(len(own), 0.02), "|", color=ORANGE, transform=along, label="each target's λ")
    elif has_bar.any():
        choices = [("best", selection.lam_min, ORANGE), ("within 1 SE", selection.lam_1se, GREEN)]
    for name, lam, colour in choices:
        style = "--" if lam == selection.lam else ":"
        label = f"{name}: {_describe(selection.path, lam)}"
        ax.axvline(lam, color=colour, linestyle=style, linewidth=1.3, label=label)
    legend(ax)
    return ax


def _score_name(selection: Selection) -> str:
    name = selection.scoring.replace("_", " ").strip()
    name = name.upper() if name in ("auc", "aic", "bic", "gcv") else as_text(name, 32)
    how = {"cv": "cross-validated ", "1se": "cross-validated ", "loo": "leave-one-out "}
    return how.get(selection.rule, "") + name


def _describe(path: Path, lam: float) -> str:
    i = np.argmax(path.lambdas == lam)
    if path.l1_ratio == 0 and path.df.dtype.kind == "f":
        return f"λ = {lam:.3g}, df = {path.df[i]:,.1f}"
    used = np.count_nonzero(np.atleast_2d(path.values[i]).any(axis=0))
    return f"λ = {lam:.3g}, {used:,} feature{'' if used == 1 else 's'}"


def l_curve(path: Path, ax: Axes | None = None, *, lam: float | None = None) -> Axes:
    """Draw the size of the coefficients against that of the residuals, on log scales.

    lam: mark the path's lambda that is nearest to this, such as the one that "elbow" chose.
    """
    path = path.take(np.argsort(path.lambdas))
    residuals, norms = elbow.l_curve(path)
    size = {"ridge": "L2 norm", "lasso": "L1 norm"}.get(path.options.penalty_title, "penalty")
    ax = prepared(ax, "norm of the residuals", f"{size} of the coefficients")
    if (is_positive := (residuals > 0) & (norms > 0)).any():  # a log scale has no place for the others
        path, residuals, norms = path.take(is_positive), residuals[is_positive], norms[is_positive]
        log_scale(ax, "x", residuals)
        log_scale(ax, "y", norms)
    ax.plot(residuals, norms, "o-", color=BLUE, linewidth=1.2, markersize=2.5)
    marks = {len(path) - 1: ("v", GREY), 0: ("^", GREY)}
    if lam is not None:
        marks[int(np.abs(path.lambdas - checks.number(lam, "lam")).argmin())] = ("o", ORANGE)
    for i, (marker, colour) in sorted(marks.items()):
        ax.plot(
            residuals[i], norms[i], marker, color=colour, markersize=7, label=f"λ = {path.lambdas[i]:.3g}"
        )
    legend(ax)
    return ax


def bias_variance(result: BiasVariance, ax: Axes | None = None) -> Axes:
    """Draw the squared bias, the variance and their sum against lambda; for ridge, Theobald's bound too."""
    ax = prepared(ax, "", f"squared error of the {result.of}")
    order = np.argsort(result.lambdas)
    lambdas, mse = result.lambdas[order], result.mse[order]
    lambda_axis(ax, lambdas)
    marker = point_marker(len(lambdas))
    ax.plot(lambdas, mse, color="black", linewidth=2.2, marker=marker, label="mean squared error")
    ax.plot(lambdas, result.bias2[order], color=ORANGE, marker=marker, label="squared bias")
    ax.plot(lambdas, result.variance[order], color=BLUE, marker=marker, label="variance")
    if 0 < _LOG_RANGE * mse.min() < mse.max():
        ax.set(yscale="log", ylim=(mse.min() / 30, mse.max() * 2))
    best = mse.argmin()
    ax.plot(lambdas[best], mse[best], "o", color="black", label=f"smallest at λ = {lambdas[best]:.3g}")
    bound = result.theobald_bound
    if result.penalty == "ridge" and bound is not None and lambdas[0] <= bound <= lambdas[-1]:
        ax.axvline(bound, color=GREEN, linestyle="--", linewidth=1.3, label=f"Theobald's bound, {bound:.3g}")
    legend(ax)
    return ax

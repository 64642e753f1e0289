"""One HTML page about a fit, which needs no other file and runs no script."""

import os
from dataclasses import replace
from functools import partial

import numpy as np

from shrinkpath import plots
from shrinkpath.errors import PYTHON, Wording
from shrinkpath.evaluation.columns import importances
from shrinkpath.path import PathFitter
from shrinkpath.report.description import describe_columns, describe_target
from shrinkpath.report.diagnostics import check_predictions
from shrinkpath.report.html import render
from shrinkpath.report.images import image
from shrinkpath.report.summary import Summary
from shrinkpath.report.training import training_rows
from shrinkpath.results import Fit, Path
from shrinkpath.runtime.threads import jobs
from shrinkpath.runtime.writing import replacing
from shrinkpath.version import __version__

_MOST_COEFFICIENTS, _MOST_BARS = 100, 15


def write_report(fit: Fit, notes: list[str], file: str | os.PathLike[str], wording: Wording = PYTHON) -> None:
    if training_rows(fit) is not None:
        fit.path.require_unchanged()
    with replacing(file) as draft:
        draft.write_text(_page(fit, notes, wording), encoding="utf-8")


def _page(fit: Fit, notes: list[str], wording: Wording) -> str:
    rows, selection, family = training_rows(fit), fit.selection, fit.path.schema.family
    path, marked = _whole_path(fit), None if np.ndim(fit.lam) else fit.lam
    has_curve, n_features = len(fit.path) > 1, fit.coef.shape[-1]
    summary, n_bars = Summary(fit, notes, _MOST_COEFFICIENTS, wording), min(len(importances(fit)), _MOST_BARS)
    bars = partial(plots.importance, fit, top=_MOST_BARS)
    return render(
        "report.html",
        fit=fit,
        options=fit.path.options,
        has_groups=len(np.unique(fit.path.options.penalty.groups(n_features))) < n_features,
        is_marked=marked is not None,
        is_penalized=bool(np.any(fit.lam)),
        summary=summary,
        importance_plot=image(bars, height=1.1 + 0.24 * n_bars) if n_bars else None,
        scale=family.eta_words,
        ratio=family.ratio_words,
        is_validated=selection is not None and selection.is_validated,
        selection_plot=image(partial(plots.selection, selection)) if selection and has_curve else None,
        path_plot=image(partial(plots.path, path, lam=marked)) if len(path) > 1 else None,
        checked=None if rows is None else check_predictions(fit, rows),
        target=None if rows is None else describe_target(fit, rows),
        columns=describe_columns(fit, rows),
        version=__version__,
    )


def _whole_path(fit: Fit) -> Path:
    """A fit at a given lambda has only that one, so the others are solved for the picture."""
    path, rows = fit.path, training_rows(fit)
    if len(path) > 1 or rows is None:
        return path
    with jobs(path.options.n_jobs):
        fitter = PathFitter(rows, replace(path.options, lambdas=None), path.schema)
        return fitter.whole_path()

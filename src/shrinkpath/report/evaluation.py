"""An evaluation as text, as pictures and as a page."""

from __future__ import annotations

import math
import os
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from shrinkpath.errors import InputError, suggest
from shrinkpath.evaluation.columns import importances
from shrinkpath.evaluation.result import Evaluation
from shrinkpath.report import facts
from shrinkpath.report.scores import WORDS, headline
from shrinkpath.report.text import Table, number, printable
from shrinkpath.report.trust import Overview
from shrinkpath.runtime.writing import replacing
from shrinkpath.version import __version__

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from shrinkpath.report.pictures import Picture

_IN_UNITS = ("rmse", "mae", "deviance", "log_loss", "brier")
_MOST_GROUPS = 200  # in a column's table
_MOST_COLUMNS = 4  # that get a picture in the report


def describe_evaluation(result: Evaluation) -> Overview:
    fit, outcomes = result.fit, result.outcomes
    rows = [f"{result.n_rows:,}"]
    if result.n_left_out:
        rows.append(f"{result.n_left_out:,} more left out for lack of a target or a weight")
    if outcomes.weights is not None and np.ptp(outcomes.weights):
        rows.append("weighted")
    elif column := outcomes.schema.roles.get("sample_weight"):
        rows.append(f"not weighted, since the data has no column {column!r}")
    lines = [("Result", headline(result.scores) or "these rows define no score"), ("Rows", "; ".join(rows))]
    if fit.classes is not None and len(fit.classes) == 2:
        lines.append(
            ("Positive", f"{fit.classes.tolist()[1]!r}, named if its chance is over {result.threshold:g}")
        )
    cells = [
        [words[0], words[1], _figure(name, result.scores), _figure(name, result.null_scores)]
        for name, words in WORDS.items()
        if name in result.scores
    ]
    footer = "The null model has no features, and was fitted to the training rows."
    return Overview(
        f"{facts.title(fit)}, on new rows",
        [(label, printable(text)) for label, text in lines],
        Table(["score", "meaning", "model", "null model"], cells, 2, footer),
        _confusion(result) if fit.classes is not None and len(fit.classes) <= facts.MOST_CLASSES else None,
    )


def _figure(name: str, scores: dict[str, float]) -> str:
    """Scores without a unit need no digits of a value near 0."""
    score = scores[name] if name in _IN_UNITS else round(scores[name], 4)
    return "-" if math.isnan(score) else number(score)


def _confusion(result: Evaluation) -> Table:
    assert result.fit.classes is not None
    labels = [printable(label) for label in result.fit.classes.tolist()]
    rows = [[label, *map(number, own)] for label, own in zip(labels, result.confusion(), strict=True)]
    return Table(["actual \\ predicted", *labels], rows)


def _pictures(result: Evaluation) -> dict[str, Picture]:
    from shrinkpath.plots import outcomes as plots
    from shrinkpath.report.pictures import Picture, pictures

    dated = next(iter(result.outcomes.schema.features.trends), None)
    found = pictures(result.outcomes, None if dated is None else (dated, result._column(dated).to_numpy()))
    if result.fit.baseline is not None and not np.isnan((brier := result.brier())["brier"].to_numpy()).all():
        text = "The squared error of the predicted chance of lasting to each time, allowing for censoring."
        found["brier"] = Picture("Brier score over time", text, partial(plots.brier, *brier.to_numpy().T))
    return found


def plot_evaluation(result: Evaluation, ax: Axes | None, kind: str | None, column: str | None) -> Axes:
    from shrinkpath.plots.outcomes import by_column

    if column is not None:
        if kind is not None:
            raise InputError("Give only one of {kind} and column.")
        return by_column(result.outcomes, column, result.by_column(column), ax)
    found = _pictures(result)
    if kind is not None and kind not in found:
        raise InputError(
            "These rows have no picture {given!r}.", "{hint}", given=kind, hint=suggest(kind, found)
        )
    return found[kind or next(iter(found))].draw(ax)


def write_evaluation(result: Evaluation, file: str | os.PathLike[str]) -> None:
    from shrinkpath.plots.outcomes import by_column
    from shrinkpath.report.html import render
    from shrinkpath.report.images import image

    columns = []
    for name, _, _ in importances(result.fit)[:_MOST_COLUMNS] if result.outcomes.linear.ndim == 1 else []:
        table = result.by_column(name)
        cells = [
            [printable(group), f"{rows:,}", *map(number, means)]
            for group, rows, *means in table.head(_MOST_GROUPS).rows()
        ]
        more = len(table) - _MOST_GROUPS
        plot = image(partial(by_column, result.outcomes, name, table), height=3.4)
        columns.append(
            (
                printable(name),
                plot,
                Table(table.columns, cells, 1, f"{more:,} more not shown." if more > 0 else ""),
            )
        )
    page = render(
        "evaluation.html",
        overview=describe_evaluation(result),
        pictures=[(own.title, own.text, image(own.draw)) for own in _pictures(result).values()],
        columns=columns,
        version=__version__,
    )
    with replacing(file) as draft:
        draft.write_text(page, encoding="utf-8")

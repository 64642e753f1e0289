"""The report's comparison of predictions with the truth: pictures and the largest errors."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from shrinkpath.arrays import Array
from shrinkpath.data import Rows
from shrinkpath.evaluation.outcomes import Outcomes
from shrinkpath.evaluation.survival import expected_events
from shrinkpath.families.family import ClassFamily
from shrinkpath.features.dates import DAY
from shrinkpath.features.terms import Trend
from shrinkpath.report.images import image
from shrinkpath.report.pictures import pictures
from shrinkpath.report.quality import outcomes_of
from shrinkpath.report.text import Table, number, printable
from shrinkpath.report.training import fitted_means, held_out_means
from shrinkpath.results import Fit

_MOST_ERRORS = 10


class Checked(NamedTuple):
    is_held_out: bool
    pictures: list[tuple[str, str, str]]  # the title, the text and the image
    errors: Table
    errors_text: str


class _Errors(NamedTuple):
    badness: Array  # of each row
    header: list[str]
    cells: Callable[[int], list[str]]
    text: str


def check_predictions(fit: Fit, rows: Rows) -> Checked:
    held_out, family = held_out_means(fit), fit.path.schema.family
    outcomes, scored = outcomes_of(fit, rows, fitted_means(fit, rows) if held_out is None else held_out)
    if isinstance(family, ClassFamily) and fit.classes is not None:
        errors = _classes(outcomes.means, family.codes(outcomes.y), fit.classes)
    elif family.is_survival:
        errors = _survival(outcomes)
    else:
        errors = _quantities(outcomes.y.reshape(len(scored), -1), outcomes.means.reshape(len(scored), -1))
    worst, positions = np.argsort(-errors.badness, kind="stable")[:_MOST_ERRORS], fit.row_numbers[scored]
    table = Table(["row", *errors.header], [[f"{positions[i] + 1:,}", *errors.cells(i)] for i in worst], 0)
    found = pictures(outcomes, _dates(fit, rows, scored))
    drawn = [(own.title, own.text, image(own.draw)) for own in found.values()]
    return Checked(held_out is not None, drawn, table, errors.text)


def _dates(fit: Fit, rows: Rows, scored: Array) -> tuple[str, Array] | None:
    """The first column of dates, from the feature that counts its days."""
    features = fit.path.schema.features
    for term in features.own_terms or ():
        if isinstance(term, Trend):
            days = rows.X.toarray(np.array([features.trends[term.column]]))[scored, 0] + term.origin
            return term.column, np.round(days * DAY).astype("datetime64[s]")
    return None


def _quantities(truth: Array, means: Array) -> _Errors:
    errors = truth - means
    worst = np.abs(errors).argmax(axis=1)

    def cells(i: int) -> list[str]:
        return [number(values[i, worst[i]]) for values in (truth, means, errors)]

    text = "These rows lie furthest from their predictions."
    return _Errors(np.abs(errors).max(axis=1), ["actual", "predicted", "error"], cells, text)


def _classes(means: Array, codes: Array, classes: Array) -> _Errors:
    chances = means if means.ndim == 2 else np.column_stack([1 - means, means])
    own, guesses = chances[np.arange(len(codes)), codes], chances.argmax(axis=1)
    labels = [printable(label) for label in classes.tolist()]

    def cells(i: int) -> list[str]:
        return [labels[codes[i]], labels[guesses[i]], f"{own[i]:.1%}"]

    header = ["actual", "predicted", "chance given to the actual class"]
    return _Errors(-own, header, cells, "These rows' own classes were thought least likely.")


def _survival(outcomes: Outcomes) -> _Errors:
    time, event = outcomes.y.T
    expected = np.maximum(expected_events(outcomes), 1e-300)

    def cells(i: int) -> list[str]:
        return [number(time[i]), "event" if event[i] else "censored", number(expected[i])]

    text = (
        "These rows had the event much sooner than predicted (far under 1 expected event by then), or went "
        "without it much longer (far over 1)."
    )
    deviance = expected - event - event * np.log(expected)
    return _Errors(deviance, ["time", "outcome", "expected events"], cells, text)

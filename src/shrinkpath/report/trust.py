"""Stability selection and nested cross-validation, as text and as HTML."""

from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from shrinkpath.arrays import Array
from shrinkpath.io.names import listing
from shrinkpath.report.facts import score_name
from shrinkpath.report.summary import aligned, labelled
from shrinkpath.report.text import Table, counted, extent, number, printable
from shrinkpath.results.assessment import Assessment
from shrinkpath.results.stability import Stability

_MOST_ROWS = 30
_RUNNERS_UP = 5
_PARTS = 10  # in which a single validation set is scored


class Overview(NamedTuple):
    title: str
    facts: list[tuple[str, str]]
    table: Table | None = None
    second_table: Table | None = None

    def text(self) -> str:
        table = [
            part for own in (self.table, self.second_table) if own for part in (aligned(own), own.footer)
        ]
        return "\n\n".join(filter(None, [self.title, labelled(self.facts), *table]))

    def html(self) -> str:
        from shrinkpath.report.html import render

        return render("overview.html", overview=self)


def describe_stability(result: Stability) -> Overview:
    unit, stable, ranking = "group" if result.is_grouped else "feature", result.support, result.ranking
    facts = [
        ("Stable", f"{counted(int(stable.sum()), 'feature')}, in at least {result.threshold:.0%} of them"),
        ("False", f"expected number of false {unit}s at most {result.bound:.3g} (a count, not a share)"),
        ("Each half", f"selects {result.mean_selected:.3g} of {counted(result.n_candidates, unit)}"),
    ]
    for rivals in result.rivals:
        names = listing([result.feature_names[j] for j in rivals])
        facts.append(("One of", f"{names} is stable, but they are too alike to tell which"))
    if free := int(result.is_unpenalized.sum()):
        facts.append(("Unpenalized", f"{counted(free, 'feature')}, always in the model and not counted"))
    shown = ranking[: min(stable.sum() + _RUNNERS_UP, _MOST_ROWS)]
    rows = [
        [printable(result.feature_names[j]), f"{result.frequencies[j]:.2f}", "yes" if stable[j] else "no"]
        for j in shown
    ]
    hidden = len(ranking) - len(shown)
    footer = f"{counted(hidden, 'less frequent feature')} not shown." if hidden else ""
    table = Table(["feature", "frequency", "stable"], rows, 1, footer) if rows else None
    return Overview(f"Stability selection over {result.n_samples:,} half-samples", facts, table)


def describe_assessment(result: Assessment) -> Overview:
    verdict = "no clear evidence of skill"
    folds = len(result.fold_scores)
    margin = stdtrit((folds if folds > 1 else _PARTS) - 1, 0.975)
    if abs(result.gain) > margin * result.gain_se + 1e-9 * abs(result.null_score):
        verdict = "better than the null model" if result.gain > 0 else "worse than the null model"
    facts = [
        ("Score", f"{number(result.score)} +/- {number(result.se)} (on rows that had no part in the fit)")
    ]
    if not np.isnan(result.null_score):  # a constant has no correlation, for one
        facts += [
            ("Null model", f"{number(result.null_score)} (without any feature)"),
            ("Gain", f"{number(result.gain)} +/- {number(result.gain_se)}: {verdict}"),
        ]
    if result.inner_score is not None:
        facts.append(
            ("Inner score", f"{number(result.inner_score)} (used for tuning, so it tends to flatter)")
        )
    facts += [("Lambda", _spread(result.lams)), ("Features", _spread(result.n_selected))]
    title = (
        f"Nested cross-validation over {counted(folds, 'fold')}: "
        f"{score_name(result.scoring)}, {'higher' if result.greater_is_better else 'lower'} is better"
    )
    return Overview(printable(title), facts)


def _spread(values: Array) -> str:
    return f"{extent(values)}, median {number(np.median(values))}" if np.ptp(values) else extent(values)

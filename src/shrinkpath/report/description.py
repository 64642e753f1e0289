"""The report's summary of the data."""

from collections.abc import Sequence

import numpy as np

from shrinkpath.data import Rows
from shrinkpath.families.family import ClassFamily
from shrinkpath.report.facts import MOST_CLASSES
from shrinkpath.report.text import Table, counted, number, printable
from shrinkpath.results import Fit

_MOST_COLUMNS = 100


def describe_target(fit: Fit, rows: Rows) -> str:
    family, y = fit.path.schema.family, rows.y
    if isinstance(family, ClassFamily) and fit.classes is not None:
        counts = list(zip(fit.classes.tolist(), np.bincount(family.codes(y)).tolist(), strict=True))
        return printable(f"Rows per class: {_commonest(counts, MOST_CLASSES)}.")
    if (events := family.events(y)) is not None and not family.is_separable:
        return (
            f"Of {counted(len(y), 'row')}, {int(events.sum()):,} end in the event; the others are censored. "
            f"Times run from {number(y[:, 0].min())} to {number(y[:, 0].max())}."
        )
    return (
        f"The target runs from {number(y.min())} to {number(y.max())}, with a median of "
        f"{number(float(np.median(y)))} and a mean of {number(float(np.mean(rows.shares @ y)))}."
    )


def describe_columns(fit: Fit, rows: Rows | None) -> Table:
    """A line for each of the user's columns; if they are many, for those with the largest effects."""
    levels = fit.path.schema.features.levels
    is_table = levels or fit.path.schema.features.fills or fit.path.schema.features.trends
    sources = fit.path.schema.features.sources if is_table else fit.feature_names
    by_effect = np.argsort(-np.abs(np.atleast_2d(fit.coef_std)).max(axis=0), kind="stable")
    first = {source: j for j, source in reversed(list(enumerate(sources)))}
    features: dict[str, int] = {}
    for j in by_effect.tolist():
        features.setdefault(sources[j], first[sources[j]])

    lines = []
    for j in sorted(list(features.values())[:_MOST_COLUMNS]):
        kind, figures = "numbers", ["", "", "", ""]
        if sources[j] in fit.path.schema.features.trends:
            kind = "dates"
        elif own := levels.get(sources[j]):
            counts = list(zip(own.levels, own.rows, strict=True))
            kind = f"{counted(len(counts), 'level')}: {_commonest(counts, 3)}"
        elif rows is not None:
            values = rows.X.toarray(np.array([j]))[:, 0]
            mean = float(rows.shares @ values)
            spread = float(np.sqrt(rows.shares @ (values - mean) ** 2))
            figures = [number(0 if abs(mean) < 1e-12 * spread else mean), number(spread)]
            figures += [number(values.min()), number(values.max())]
        lines.append([printable(sources[j]), printable(kind), *figures])
    header = ["column", "holds", "mean", "SD", "lowest", "highest"][: 2 if rows is None else None]
    hidden = len(features) - len(lines)
    footer = f"{counted(hidden, 'column')} with smaller effects not shown." if hidden else ""
    return Table(header, [line[: len(header)] for line in lines], 2, footer)


def _commonest(counts: Sequence[tuple[object, int]], limit: int) -> str:
    shown = sorted(counts, key=lambda pair: -pair[1])[:limit]
    words = [f"{label} ({count:,})" for label, count in shown]
    return ", ".join([*words, "..."] if len(counts) > limit else words)

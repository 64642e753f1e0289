"""What the summary and the report both say of a fit."""

import numpy as np

from shrinkpath.evaluation.columns import importances
from shrinkpath.report.text import Table, counted, extent, number, printable
from shrinkpath.results import Fit, Selection
from shrinkpath.results.coefficients import from_reference
from shrinkpath.results.outputs import output_labels

MOST_CLASSES = 12  # that are named
_MOST_BARS, _LONGEST_BAR = 8, 30
_NEAR_ZERO = 0.005  # a coefficient whose ratio would read as 1 with four digits
_RULES = {
    "cv": "the best cross-validated score",
    "1se": "the largest within one standard error of the best cross-validated score",
    "loo": "the best leave-one-out score",
    "gcv": "the best generalized cross-validation score",
    "aic": "the lowest AIC",
    "bic": "the lowest BIC",
    "elbow": "at the corner of the L-curve",
    "max_penalty": "the best fit with a penalty of at most {limit:g}",
    "max_residual": "the smallest penalty with a residual sum of squares of at most {limit:g}",
    "max_features": "as far down the path as {limit:g} features reach",
}
_SCORES = {
    "squared_error": "mean squared error",
    "absolute_error": "mean absolute error",
    "deviance": "mean deviance",
    "misclassification": "misclassification rate",
    "auc": "AUC",
    "aic": "AIC",
    "bic": "BIC",
    "gcv": "GCV",
}


def title(fit: Fit) -> str:
    schema = fit.path.schema
    target = "" if schema.target is None else f" of {schema.target}"
    text = f"{schema.family.title} regression{target}, {fit.path.penalty_words} penalty"
    return printable(text[0].upper() + text[1:])


def facts(fit: Fit) -> list[tuple[str, str]]:
    """Labelled lines about the data, the choice of lambda and the quality of the fit."""
    path, selection = fit.path, fit.selection
    lines = [("Rows", _rows(fit)), ("Features", _features(fit))]
    if fit.classes is not None:
        labels = [repr(label) for label in fit.classes.tolist()]
        shown = ", ".join(labels[:MOST_CLASSES])
        if len(labels) > MOST_CLASSES:
            shown += f" and {len(labels) - MOST_CLASSES} more"
        if fit.coef.ndim == 1:
            shown += f"; predicts the chance of {labels[1]}"
        lines.append(("Classes", shown))
    rule = "as given" if selection is None else _RULES[selection.rule].format(limit=selection.limit)
    scale = ' (objective "sum")' if path.options.objective == "sum" else ""
    whose = " for each target" if np.ndim(fit.lam) else ""
    lines.append(("Lambda", f"{extent(fit.lam)}{scale}, {rule}{whose}"))
    if selection is not None and selection.candidates:
        ratios = ", ".join(f"{candidate.l1_ratio:g}" for candidate in selection.candidates)
        lines.append(("l1_ratio", f"{fit.l1_ratio:g}, the best of {ratios}"))
    if selection is not None and selection.limit is None and selection.rule != "elbow":
        lines += _scores(selection)
    if path.null_deviance > 0:
        what = "variance" if path.schema.family.is_least_squares and path.options.centred else "deviance"
        explained = round(1 - fit.deviance / path.null_deviance, 3) + 0.0
        lines.append(("Training fit", f"{explained:.1%} of the {what} explained"))
    gap = f"{fit.gap:.1e} (tolerance {path.options.tol:g})"
    if not path.options.penalty.is_convex:
        lines.append(("Stationarity", f"{gap}; the penalty is not convex, so a better optimum may exist"))
    else:
        lines.append(("Duality gap", gap))
    return [(label, printable(text)) for label, text in lines]


def _rows(fit: Fit) -> str:
    schema = fit.path.schema
    parts = [f"{fit.n_rows:,}"]
    if schema.n_without_target:
        parts.append(f"{schema.n_without_target:,} more left out for lack of a target")
    if fit.path.options.missing == "impute":
        parts.append("missing numbers take their column's mean")
    if schema.has_offset:
        parts.append("with an offset")
    if schema.strata is not None:
        parts.append(f"in {len(schema.strata):,} strata")
    return "; ".join(parts)


def _features(fit: Fit) -> str:
    used, total = np.count_nonzero(np.atleast_2d(fit.coef).any(axis=0)), fit.coef.shape[-1]
    text, features = f"{used:,} of {total:,} in the model", fit.path.schema.features
    if features.levels and features.n_columns != total:
        text += f", from {counted(features.n_columns, 'column')}"
    if len(np.unique(groups := fit.path.options.penalty.groups(total))) < total:
        in_model = np.unique(groups[np.atleast_2d(fit.coef).any(axis=0)])
        text += f"; {len(in_model):,} of {counted(len(np.unique(groups)), 'group')}"
    return f"{text}; refitted without the penalty" if fit.path.options.relax else text


def score_name(scoring: str) -> str:
    return _SCORES.get(scoring.lower(), scoring.replace("_", " "))


def _scores(selection: Selection) -> list[tuple[str, str]]:
    name = score_name(selection.scoring)
    mean, se = selection.chosen_score, selection.se[selection.index]
    if selection.target_scores is not None:
        se = 0.0
    text = f"{name} {number(mean)}" + (f" +/- {number(se)}" if se else "")
    if selection.is_validated:
        lines = [("Validation", f"{text} (used for tuning, so a little optimistic)")]
    else:
        lines = [("Criterion", f"{text} (on the training rows, used for tuning)")]
    if selection.null_score is not None:
        lines.append(("Null model", f"{name} {number(selection.null_score)} (without any feature)"))
    return lines


def columns_that_matter(fit: Fit) -> Table | None:
    """The largest effects, each with a bar of characters that every terminal has."""
    if not (found := importances(fit)):
        return None
    rows = [
        [
            printable(column),
            "#" * max(1, round(_LONGEST_BAR * (size / found[0].size))),
            {1: "+", -1: "-", 0: ""}[sign] + number(size),
        ]
        for column, size, sign in found[:_MOST_BARS]
    ]
    footer = f"An effect is how far the column typically moves {fit.path.schema.family.eta_words}."
    if hidden := len(found) - len(rows):
        footer += f" {counted(hidden, 'more column')} not shown."
    return Table(["column", "importance", "effect"], rows, 2, footer)


def coefficients(fit: Fit, limit: int | None) -> Table:
    """The intercept, then the coefficients other than 0, by falling |coef_std|."""
    coef, intercepts = from_reference(fit)
    standard = coef * fit.path.spreads
    family, names = fit.path.schema.family, fit.feature_names
    counts = fit.path.schema.features.level_counts
    outputs = [printable(label) for label in output_labels(fit)]
    ks, js = coef.nonzero()
    order = np.argsort(-np.abs(standard[ks, js]), kind="stable")[:limit]

    rows, footer = [], []
    if fit.path.options.fit_intercept and family.has_intercept:
        for k, value in enumerate(intercepts[:limit]):
            rows.append(["(intercept)", outputs[k], number(value), "", "", ""])
        if more := len(coef) - len(rows):
            footer.append(f"{counted(more, 'more intercept')} not shown.")
    for k, j in zip(ks[order], js[order], strict=True):
        figures = number(coef[k, j]), number(standard[k, j]), _ratio(coef[k, j])
        count = f"{counts[names[j]]:,}" if names[j] in counts else ""
        rows.append([printable(names[j]), outputs[k], *figures, count])

    output = "" if fit.coef.ndim == 1 else "target" if fit.classes is None else "class"
    has_levels = any(row[-1] for row in rows)
    header = ["feature", output, "coef", "coef_std", family.ratio_words or "", "rows" if has_levels else ""]
    kept = [position for position, name in enumerate(header) if name]
    hidden, zeros = len(js) - len(order), coef.size - len(js)
    if hidden:
        footer.append(f"{counted(hidden, 'smaller coefficient')} not shown.")
    if zeros:
        footer.append(f"{counted(zeros, 'coefficient')} {'is' if zeros == 1 else 'are'} exactly 0.")
    header, *rows = ([row[position] for position in kept] for row in [header, *rows])
    return Table(header, rows, 2 if output else 1, " ".join(footer))


def _ratio(coef: float) -> str:
    """exp(coef), with enough digits to tell it from 1."""
    with np.errstate(over="ignore"):
        return f"{np.exp(coef):.6f}" if abs(coef) < _NEAR_ZERO else number(np.exp(coef))

"""What deserves a second look. Notes are saved with a model, so they suit Python and the command line."""

import re
import unicodedata
from collections.abc import Iterator

import numpy as np

from shrinkpath.arrays import Array
from shrinkpath.data import Rows
from shrinkpath.families.exposure import is_unlogged
from shrinkpath.families.family import ClassFamily, LogLinkFamily
from shrinkpath.io.names import listing
from shrinkpath.report import patterns
from shrinkpath.report.bad_values import missing_codes, outliers
from shrinkpath.report.training import Sample, held_out_means, training_rows
from shrinkpath.results import Fit
from shrinkpath.selection.order import is_sorted_by_outcome, residuals

_IDENTIFIER = re.compile(r"(?:^|[\W_])(?i:id|key)$|[a-z]Id$|ID$")
_ROUNDING = 1e-10  # of the target's size; smaller residuals mean a perfect fit
_COUNTS_UP = 0.98  # of the steps between rows are 1 in a row number, even over joined files
_CLEAR_Z = 4  # standard errors, for a correlation
_MOSTLY_BLOCKS = 0.6  # of held-out rows are followed by another when folds are groups or blocks
_FOLLOWS_ORDER = 0.3  # correlation between neighbours; weaker ones barely change the validation error


def find_notes(fit: Fit) -> list[str]:
    causes: list[str] = []
    notes = list(_spellings(fit))
    rows = training_rows(fit)
    if rows is not None and fit.path.data_has_changed():
        notes.append("The training data has changed since the fit, so its rows were not searched for faults.")
    elif rows is not None and len(rows) >= patterns.FEWEST_ROWS:
        with np.errstate(all="ignore"):
            sample = Sample.of(fit, rows)
            causes = [*missing_codes(fit, sample), *outliers(fit, rows, sample)]
            checks = [_leaks, _row_numbers, _wrong_family, _unlogged_offset]
            if np.abs(sample.residuals).max() > _ROUNDING * np.abs(sample.rows.y).max() or fit.baseline:
                checks += [_codes, _row_order]  # rounding errors have patterns too
            for check in checks:
                notes += check(fit, rows, sample)
    return [*(causes or _no_signal(fit)), *notes]  # bad values hide any signal


def _no_signal(fit: Fit) -> Iterator[str]:
    if fit.selection is not None and fit.selection.has_signal is False:
        yield (
            "No clear evidence of signal: the best model scores no better than one without any column, "
            "beyond what chance gives. The coefficients may be noise."
        )


def _spellings(fit: Fit) -> Iterator[str]:
    """Levels or classes that are probably one value typed in two ways."""
    labels = {} if fit.classes is None else {_target(fit): list(map(str, fit.classes.tolist()))}
    for name, term in fit.path.schema.features.levels.items():
        labels[f"column {name!r}"] = list(term.levels)
    for owner, values in labels.items():
        first: dict[str, str] = {}
        for value in values:
            twin = first.setdefault(unicodedata.normalize("NFKC", value).casefold().rstrip("."), value)
            if twin != value:
                yield (
                    f"In {owner}, {twin!r} and {value!r} count as different values. If they mean the same, "
                    "spell them alike."
                )
                break


def _leaks(fit: Fit, rows: Rows, sample: Sample) -> Iterator[str]:
    found: set[int] = set()
    for part, whole in zip(_targets(fit, sample.rows), _targets(fit, rows), strict=True):
        for search in (patterns.linear_recipe, patterns.same_order):
            if len(columns := sample.columns[search(sample.values, part)][:10]):
                found.update(columns[search(rows.X.toarray(columns), whole)].tolist())  # on every row
    if found:
        one = len(found) == 1
        yield (
            f"{_named(fit, sorted(found))} {'reproduces' if one else 'reproduce'} {_target(fit)} almost "
            f"exactly. Drop {'it if it is' if one else 'them if they are'} computed from the target or "
            "known only afterwards; the model would be useless on new rows."
        )


def _targets(fit: Fit, rows: Rows) -> list[Array]:
    """The vectors that a column might give away: Cox's time and event, each target, or the class."""
    family = fit.path.schema.family
    if not isinstance(family, ClassFamily) or rows.y.ndim == 1:
        return list(rows.y.reshape(len(rows), -1).T[:5])
    return [family.codes(rows.y).astype(float), rows.y[:, 0]]


def _row_numbers(fit: Fit, rows: Rows, sample: Sample) -> Iterator[str]:
    names, found = fit.feature_names, []
    for j in _whole_columns(sample):
        column, values = sample.columns[j], sample.values[:, j]
        has_such_name = _IDENTIFIER.search(names[column])
        if np.mean(np.diff(values) == 1) > _COUNTS_UP and np.ptp(values) > len(rows) / 5:
            found.append(column)
        elif (has_such_name or np.ptp(values) < 3 * len(rows)) and patterns.are_distinct(values):
            values = rows.X.toarray(column[None])[:, 0]
            if (has_such_name or patterns.counts_rows(values)) and patterns.are_distinct(values):
                found.append(column)
    if found:
        one = len(found) == 1
        what = "looks like a row number or an identifier" if one else "look like row numbers or identifiers"
        yield f"{_named(fit, found)} {what}. Such columns rarely help on new rows, and are best dropped."


def _codes(fit: Fit, rows: Rows, sample: Sample) -> Iterator[str]:
    # Residuals are on the scale of the mean, so a coefficient needs the link's slope to join them.
    family, coef = fit.path.schema.family, np.atleast_2d(fit.coef)
    y = sample.rows.y if family.is_separable else family.events(sample.rows.y)
    slope = y.mean(axis=0) if y is not None and isinstance(family, LogLinkFamily) else 1.0
    if isinstance(family, ClassFamily):
        slope = (sample.residuals**2).mean(axis=0)
    found = [
        sample.columns[j]
        for j in _whole_columns(sample)
        if patterns.acts_as_codes(sample.values[:, j], sample.residuals, slope * coef[:, sample.columns[j]])
    ]
    if found:
        one = len(found) == 1
        yield (
            f"{_named(fit, found)} {'holds' if one else 'hold'} whole numbers that may be codes: the errors "
            f"differ from value to value in a way that no trend explains. Try {'it' if one else 'them'} as "
            "categorical, with a coefficient for each value."
        )


def _whole_columns(sample: Sample) -> Array:
    """Positions in the sample of the columns of whole numbers, other than those of 0 and 1."""
    return np.flatnonzero(patterns.are_whole(sample.values) & (np.ptp(sample.values, axis=0) > 1))


def _wrong_family(fit: Fit, rows: Rows, sample: Sample) -> Iterator[str]:
    if not fit.path.schema.family.is_least_squares or rows.y.ndim > 1:
        return
    if patterns.are_counts(sample.rows.y):
        yield (
            f"The values of {_target(fit)} look like counts, but were fitted as Gaussian. The poisson "
            "family suits counts, and never predicts a negative one."
        )
    elif np.ptp(rows.y) == 1 and ((rows.y == 0) | (rows.y == 1)).all():
        yield (
            f"The values of {_target(fit)} are all 0 or 1, but were fitted as Gaussian. The binomial "
            "family predicts probabilities."
        )


def _unlogged_offset(fit: Fit, rows: Rows, sample: Sample) -> Iterator[str]:
    schema, part = fit.path.schema, sample.rows
    if part.offset is None or schema.has_exposure or not isinstance(schema.family, LogLinkFamily):
        return
    if is_unlogged(part.offset, part.y, part.weights):
        yield (
            f"The offset looks like an exposure whose log has not been taken: {_target(fit)} is in "
            "proportion to it. If so, give it as the exposure instead."
        )


def _row_order(fit: Fit, rows: Rows, sample: Sample) -> Iterator[str]:
    # Held-out predictions cost a pass over the data, which the sample's residuals can mostly spare.
    is_part = len(sample.rows) < len(rows)
    if is_part and patterns.neighbour_correlation(sample.residuals)[0] < _FOLLOWS_ORDER / 2:
        return
    if not _trains_on_neighbours(fit) or is_sorted_by_outcome(fit.path.schema.family, rows.y):
        return
    if (means := held_out_means(fit)) is None:
        return
    scored = np.flatnonzero(~np.isnan(means.reshape(len(rows), -1)[:, 0]))
    errors = np.full((len(rows), sample.residuals.shape[1]), np.nan)
    errors[scored] = residuals(fit.path.schema.family, rows.subset(scored), means[scored])
    correlation, pairs = patterns.neighbour_correlation(errors)
    if correlation > _FOLLOWS_ORDER and correlation**2 * pairs > _CLEAR_Z**2:
        yield (
            f"The held-out errors of {_target(fit)} follow the order of the rows (neighbours correlate at "
            f"{correlation:.2f}), so shuffled folds flatter the model. Validate on later rows "
            '(cv="forward"; --time on the command line), or keep related rows together with groups.'
        )


def _trains_on_neighbours(fit: Fit) -> bool:
    """Whether held-out rows mostly lie beside training rows, as they do without groups or blocks."""
    if fit.selection is None or (tests := fit.selection._tests) is None:
        return True
    held_out_pairs = sum(np.count_nonzero(np.diff(np.sort(test)) == 1) for test in tests)
    return bool(held_out_pairs < _MOSTLY_BLOCKS * sum(map(len, tests)))


def _named(fit: Fit, columns: list[int]) -> str:
    names = fit.feature_names
    return f"{'Column' if len(columns) == 1 else 'Columns'} {listing([names[j] for j in columns])}"


def _target(fit: Fit) -> str:
    name = fit.path.schema.target
    return "the target" if name is None else f"the target {name!r}"

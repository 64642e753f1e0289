"""Notes on values that are probably no measurements: gross outliers, and codes for missing."""

import re
from collections.abc import Iterator

import numpy as np

from shrinkpath.arrays import Array
from shrinkpath.data import Rows
from shrinkpath.families.family import ClassFamily, LogLinkFamily
from shrinkpath.io.names import listing
from shrinkpath.report.training import Sample, fitted_means
from shrinkpath.results import Fit
from shrinkpath.selection.scoring import deviance

_MOST_OUTLIERS = 10  # and at most one row in twenty; more are a population of their own
_TAIL = 20  # values that show how heavy a tail is
_CHANCE = 0.005  # that a tail as heavy would leave such a gap
_TARGET_GAP = 4  # times as far from the median as any other value
_COLUMN_GAP = 10  # wider, since predictors are many and often skewed
_SURE = 5  # times those gaps; a row that far out rules the fit however heavy the tail
_RULING_SHARE = 1 / 3  # of the variation or of the deviance
_MOST_NAMED = 3  # targets, and columns
_MOST_TARGETS = 20
_USUAL_CODE = re.compile(r"9+\.?9*[6-9]|7{2,}|8{2,}")  # 99, 998, 999.9, 777
_PLAIN_CODE = -10  # a value nearer to 0 may be the lowest step of a scale
_MOST_CODES = 3  # surveys tell "refused" from "unknown" and "not asked"


def outliers(fit: Fit, rows: Rows, sample: Sample) -> Iterator[str]:
    found = [*_target_outliers(fit, rows)][:_MOST_NAMED] + [*_column_outliers(fit, rows, sample)][
        :_MOST_NAMED
    ]
    for owner, values, far in found:
        far, one = np.sort(far), len(far) == 1
        positions = fit.row_numbers[far]
        yield (
            f"In {owner}, {'row' if one else 'rows'} {_joined(positions + 1)} (counting from 1; "
            f"{_joined(positions)} in Python) {'holds' if one else 'hold'} {_joined(values[far])}, far out "
            f"of line with the other rows. Such an outlier can rule the fit and its score, and hide any "
            f"signal. Correct or drop {'that row' if one else 'those rows'}, and fit again."
        )


def _target_outliers(fit: Fit, rows: Rows) -> Iterator[tuple[str, Array, Array]]:
    """Values far from the others, or from their predictions. A class or a rank in time cannot be."""
    family = fit.path.schema.family
    if family.is_ordinal:
        return
    is_additive = not isinstance(family, LogLinkFamily)
    means = fitted_means(fit, rows).reshape(len(rows), -1)
    offsets = np.zeros_like(means) + (0 if rows.offset is None else rows.offset.reshape(len(rows), -1))
    for (owner, y), mean, offset in zip(_targets(fit, rows), means.T, offsets.T, strict=False):
        values = y - offset if is_additive else y / np.exp(offset)
        distances = np.abs(values - np.median(values))
        # Under a log link a row pulls on the fit in proportion to its size, not to its square.
        pulls = rows.shares * distances * (distances if is_additive else np.exp(offset))
        far = far_out(values, _TARGET_GAP, _CHANCE)
        if pulls[far].sum() > _RULING_SHARE * pulls.sum():
            yield owner, y, far
            continue
        far = far_out(y - mean if is_additive else (y - mean) / np.sqrt(mean), _TARGET_GAP, _CHANCE)
        if len(far) and np.abs(y - mean).max() > 1e-6 * np.ptp(y):  # rounding errors have outliers too
            own = deviance(family.link(means[far]).T[None], rows.subset(far), family)[0]
            if own * rows.shares[far].sum() > _RULING_SHARE * fit.deviance:
                yield owner, y, far


def _column_outliers(fit: Fit, rows: Rows, sample: Sample) -> Iterator[tuple[str, Array, Array]]:
    """Only a column whose spread over all rows is well above that of the sample's bulk is read whole."""
    trimmed = min(_MOST_OUTLIERS, len(sample.rows) // 20)
    bulk = np.sort(sample.values, axis=0)[trimmed:-trimmed].std(axis=0)
    is_inflated = (bulk > 0) & (bulk**2 < (1 - _RULING_SHARE) * fit.path.spreads[sample.columns] ** 2)
    names = fit.feature_names
    for column in sample.columns[is_inflated]:
        values = rows.X.toarray(column[None])[:, 0]
        far = far_out(values, _COLUMN_GAP, _CHANCE / len(sample.columns))
        squares = rows.shares * (values - rows.shares @ values) ** 2
        if squares[far].sum() > _RULING_SHARE * squares.sum():
            yield f"column {names[column]!r}", values, far


def far_out(values: Array, gap: float, chance: float) -> Array:
    """The few positions beyond a gap that is wide, even for a tail as heavy as the one below it.

    In a Pareto tail the logarithms of the largest values have exponential spacings (Hill 1975), so the
    ratio of one spacing to the mean of the next m exceeds t with a chance of (1 + t / m) ** -m.
    """
    distances = np.abs(values - np.median(values))
    size = min(int(np.count_nonzero(distances)) // 2, _MOST_OUTLIERS + _TAIL + 1)
    order = np.argpartition(-distances, size)[:size]
    order = order[np.argsort(-distances[order])]
    logs = np.log(distances[order])
    for count in range(min(_MOST_OUTLIERS, len(values) // 20, size // 4), 0, -1):
        tail, spacing = logs[count : count + _TAIL + 1], logs[count - 1] - logs[count]
        m = len(tail) - 1
        by_chance = (chance ** (-1 / m) - 1) * (tail - tail[-1]).sum()
        if spacing > np.clip(by_chance, np.log(gap), np.log(_SURE * gap)):
            return order[:count]
    return order[:0]


def missing_codes(fit: Fit, sample: Sample) -> Iterator[str]:
    names = fit.feature_names
    targets = dict(_targets(fit, sample.rows))
    columns = {names[column]: values for column, values in zip(sample.columns, sample.values.T, strict=True)}
    codes = sorted({code for values in [*targets.values(), *columns.values()] for code in codes_in(values)})
    if not codes:
        return
    owners = [owner for owner, values in targets.items() if _has_code(values, codes)]
    if found := [name for name, values in columns.items() if _has_code(values, codes)]:
        owners.append(f"{'column' if len(found) == 1 else 'columns'} {listing(found, 20)}")
    one = len(codes) == 1
    yield (
        f"{'The value' if one else 'The values'} {_joined(codes)} in {' and in '.join(owners)} "
        f"{'looks like a code' if one else 'look like codes'} for missing, but went into the fit as "
        f"{'a number' if one else 'numbers'}. If so, read the data with missing_values=[{_joined(codes)}] "
        '(--missing-values on the command line), and fit with missing="impute" (--missing impute).'
    )


def codes_in(values: Array) -> list[float]:
    """Repeated values at either end that are written as codes are, and stand apart from the rest.

    A floor or a ceiling, such as 0 or a top-coded income, adjoins the other values.
    """
    if not (_looks_like_code(values.min()) or _looks_like_code(values.max())):
        return []
    distinct, counts = np.unique(values, return_counts=True)
    codes = []
    for inward, repeats in ((distinct, counts), (distinct[::-1], counts[::-1])):
        for k in range(1, min(_MOST_CODES, len(distinct) - 2) + 1):
            if not _looks_like_code(inward[k - 1]):
                break
            rest = inward[k:]
            gap, half_range = abs(rest[0] - inward[k - 1]), abs(rest[(len(rest) - 1) // 2 or 1] - rest[0])
            is_no_step = _stands_apart(inward[k - 1], rest) or (
                inward[k - 1] <= _PLAIN_CODE and len(rest) > 20
            )
            has_wrong_sign = inward[k - 1] < 0 <= rest.min() and is_no_step
            if repeats[:k].max() > 1 and (gap > 4 * half_range or has_wrong_sign):
                codes += inward[:k].tolist()
                break
    return codes


def _looks_like_code(value: float) -> bool:
    return (value < 0 and value == round(value)) or bool(_USUAL_CODE.fullmatch(f"{abs(value):.7g}"))


def _stands_apart(code: float, rest: Array) -> bool:
    """Whether it lies several steps away from the other distinct values, which start with the nearest."""
    return len(rest) < 2 or bool(abs(rest[0] - code) > 4 * np.median(np.abs(np.diff(rest[:10]))))


def _has_code(values: Array, codes: list[float]) -> bool:
    """A code that one column has shown needs less evidence in the next."""
    is_code = np.isin(values, codes)
    if not is_code.any():
        return False
    rest = np.unique(values[~is_code])
    return any(
        not len(rest)
        or (
            code < rest[0]
            and (_stands_apart(code, rest) or (code <= _PLAIN_CODE and (values == code).sum() > 1))
        )
        or (code > rest[-1] and _stands_apart(code, rest[::-1]))
        for code in np.unique(values[is_code])
    ) or bool(codes_in(values))


def _targets(fit: Fit, rows: Rows) -> list[tuple[str, Array]]:
    """Each target that is a number, with the words for it. For Cox that is the time."""
    schema, y = fit.path.schema, rows.y
    if isinstance(schema.family, ClassFamily) and fit.classes is not None:
        if fit.classes.dtype.kind not in "iuf":
            return []
        y = fit.classes[schema.family.codes(y)].astype(float)
    columns = y.reshape(len(rows), -1).T[: _MOST_TARGETS if schema.family.is_separable else 1]
    if schema.targets:
        return [(f"the target {name!r}", own) for name, own in zip(schema.targets, columns, strict=False)]
    return [("the target" if len(columns) == 1 else f"target {k}", own) for k, own in enumerate(columns)]


def _joined(values: Array | list[float]) -> str:
    return ", ".join(
        f"{value:.0f}" if value == round(value) and abs(value) < 1e15 else f"{value:g}" for value in values
    )

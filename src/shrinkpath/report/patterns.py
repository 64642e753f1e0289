"""The statistical checks behind the notes, on plain arrays."""

import numpy as np

from shrinkpath.arrays import Array

FEWEST_ROWS = 20  # under this, chance makes any of these patterns
_MOST_TERMS = 5
_UNEXPLAINED = 1e-6  # share of the variance; careful calibration experiments leave more than that
_MOST_CODES = 100


def are_whole(values: Array) -> Array:
    """For each column, whether it holds whole numbers only."""
    return np.asarray((values == np.rint(values)).all(axis=0))


def are_distinct(values: Array) -> bool:
    return bool(np.diff(np.sort(values)).all())


def counts_rows(values: Array) -> bool:
    """Whether distinct whole numbers leave as few gaps as row numbers do, in order or shuffled."""
    steps = np.diff(values)
    is_ordered = (steps > 0).all() or (steps < 0).all()
    return bool(np.ptp(values) < (3 if is_ordered else 1.3) * len(values))


def linear_recipe(X: Array, y: Array) -> list[int]:
    """A few columns of which y is a linear function, found by forward selection; none if there are none."""
    centred, rest = X - X.mean(axis=0), y - y.mean()
    total, sizes = rest @ rest, np.einsum("ij,ij->j", centred, centred)
    left, chosen, basis = sizes.copy(), [], np.empty((len(y), 0))
    # More steps than terms, since an early choice may turn out not to be needed.
    for _ in range(min(2 * _MOST_TERMS, len(y) // 5) if total > 0 else 0):
        gains = (rest @ centred) ** 2 / np.where(left > 1e-10 * sizes, left, np.inf)
        if not gains.max() > 0:
            break
        chosen.append(int(gains.argmax()))
        direction = centred[:, chosen[-1]] - basis @ (centred[:, chosen[-1]] @ basis)
        direction /= np.linalg.norm(direction)
        basis = np.column_stack([basis, direction])
        rest = rest - direction * (direction @ rest)
        left -= (direction @ centred) ** 2
        if rest @ rest < _UNEXPLAINED * total:
            terms = np.linalg.lstsq(centred[:, chosen] / np.sqrt(sizes[chosen]), y - y.mean())[0]
            needed = [j for j, term in zip(chosen, terms, strict=True) if term**2 > _UNEXPLAINED * total]
            return sorted(needed) if len(needed) <= _MOST_TERMS else []
    return []


def same_order(X: Array, y: Array) -> list[int]:
    """The columns that rank the rows exactly as y does, or in reverse: its logarithm, say."""
    order = np.argsort(y)
    starts = np.append(0, np.flatnonzero(np.diff(y[order])) + 1)
    if len(y) - np.diff(starts, append=len(y)).max() < FEWEST_ROWS / 2:
        return []
    ordered = X[order]
    low, high = np.minimum.reduceat(ordered, starts), np.maximum.reduceat(ordered, starts)
    return [int(j) for j in np.flatnonzero((low[1:] > high[:-1]).all(0) | (high[1:] < low[:-1]).all(0))]


def acts_as_codes(x: Array, residuals: Array, slopes: Array) -> bool:
    """Whether the residuals, (n, K), differ between x's values in a way that no smooth trend explains.

    It is an F test of one mean per value against a parabola, or against a line where there are under five
    values. An effect that only ever rises or falls is a quantity's, however uneven its steps.
    """
    values, codes, counts = np.unique(x, return_inverse=True, return_counts=True)
    common = counts >= 10
    k = int(common.sum())
    if k < 3 or len(values) > _MOST_CODES:
        return False
    means = np.array([np.bincount(codes, column) for column in residuals.T]).T / counts[:, None]
    within = ((residuals - means[codes]) ** 2).sum()
    values, means, roots = values[common], means[common], np.sqrt(counts[common])[:, None]
    steps = np.diff(means + values[:, None] * slopes, axis=0)
    if ((steps >= 0).all(axis=0) | (steps <= 0).all(axis=0)).all():
        return False
    trend = np.vander((values - values.mean()) / values.std(), 2 if k < 5 else 3) * roots
    between = ((means * roots - trend @ np.linalg.lstsq(trend, means * roots)[0]) ** 2).sum()
    df = k - trend.shape[1]
    # Laurent and Massart's bound on a chi-square's tail, at a chance of exp(-9).
    by_chance = (df + 6 * np.sqrt(df) + 18) * within / (len(x) - len(counts))
    return bool(between > max(by_chance, 0.03 * within))


def are_counts(y: Array) -> bool:
    """Whole numbers that start near 0 in steps of about 1, spread widely and have a long right tail."""
    if y.min() < 0 or not are_whole(y) or len(lowest := np.unique(y)[:5]) < 3:
        return False
    centred = y - y.mean()
    is_skewed = np.mean(centred**3) > 0.25 * y.std() ** 3
    starts_low = lowest[0] <= max(1, y.mean() / 3) and np.ptp(lowest) <= 2 * len(lowest)
    return bool(is_skewed and starts_low and y.var() > 0.7 * y.mean())


def neighbour_correlation(residuals: Array) -> tuple[float, int]:
    """The correlation of each row's residuals, (n, K), with the next row's; and how many pairs have both."""
    paired = ~np.isnan(residuals[1:] + residuals[:-1]).any(axis=1)
    if paired.sum() < FEWEST_ROWS:
        return 0.0, 0
    first, second = (side - side.mean(axis=0) for side in (residuals[:-1][paired], residuals[1:][paired]))
    scale = np.linalg.norm(first) * np.linalg.norm(second)
    return float(np.vdot(first, second) / scale) if scale > 0 else 0.0, int(paired.sum())

"""The left-out residuals of tall least squares in float32, which halves the time of the whole fit.

Rounding in the rows averages out of the mean. It is used only where no digits can cancel: the
columns are far from dependent, the fit is far from perfect and no row has a high leverage.
"""

from collections.abc import Callable
from itertools import pairwise

import numpy as np

from shrinkpath.arrays import Array
from shrinkpath.data.dense import Dense
from shrinkpath.data.multiply import gather
from shrinkpath.runtime.threads import chunks
from shrinkpath.selection.one_step import HIGH_LEVERAGE, Inverse, OneStep

_WORTH_IT = 1e9  # multiplications; under it, the pass is too short to matter
_MOST_CANCELLATION = 100  # the size of the terms over that of their sum
_MOST_DECADES = 15  # of a column's spread from 1, so that float32 can hold its square
_STRIP = 40  # lines of the table in one product: enough for BLAS, yet few enough to skip most zeros


def residuals_in_float32(steps: OneStep, run: slice) -> Callable[[slice], Array | None] | None:
    """A function from some rows to their residuals (lambdas, 1, rows), in units of the null model's."""
    from scipy import sparse

    problem, rows, path = steps.fitter.problem, steps.rows, steps.path.take(run)
    used = steps.free[run, 0, :-1].any(axis=0)
    columns, (centre, scale, spread) = path.columns[used], problem.scaling
    whole = rows.X
    if len(rows) * len(columns) ** 2 < _WORTH_IT or not isinstance(whole, Dense) or not rows.has_moments:
        return None
    is_in_range = np.abs(np.log10(spread[columns])).max() <= _MOST_DECADES
    if path.values.ndim > 2 or path.values[:, ~used].any() or not is_in_range:
        return None
    inverse, unit = Inverse(steps.of(run, slice(0, 1))), np.sqrt(path.null_deviance)
    directions = inverse.directions[:, : len(columns)] / scale[columns]
    table = np.vstack([path.values[:, used] / unit, directions])
    sums = np.append(np.sqrt(path.deviances) / unit, np.ones(len(directions)))
    if (np.linalg.norm(table * spread[columns], axis=1) > _MOST_CANCELLATION * sums).any():
        return None
    # The intercept's direction is the constant 1, so it needs no product.
    is_feature = directions.any(axis=1)
    table = table[np.append(np.ones(len(path), bool), is_feature)].astype(np.float32)
    # With the columns in their order of entry the table is two triangles, whose zeros can be skipped.
    order = np.argsort((table[: len(path)] != 0).argmax(axis=0), kind="stable")
    table, places = np.ascontiguousarray(table[:, order]), order.argsort()
    strips = [
        (lines, np.flatnonzero(table[lines].any(axis=0)).max(initial=0) + 1)
        for lines in chunks(len(table), _STRIP)
    ]
    signs, same = np.unique(inverse.signs[:, is_feature].astype(np.float32), axis=0, return_inverse=True)
    changes = sparse.csr_array(np.diff(signs, axis=0, prepend=np.float32(0)))
    growth = inverse.growth[:, None].astype(np.float32)
    targets = ((rows.targets - path.null_intercept)[:, 0] / unit).astype(np.float32)

    def residuals(part: slice) -> Array | None:
        X = whole.take(part)
        block, products = (np.empty((height, X.shape[0]), np.float32) for height in table.T.shape)
        gather(X, columns, centre[columns], np.ones(len(columns)), places, block)
        for lines, width in strips:
            np.matmul(table[lines, :width], block[:width], out=products[lines])
        errors, images = np.split(products, [len(path)])
        leverages = changes @ np.square(images, out=images)
        for before, line in pairwise(leverages):
            line += before
        if steps.has_intercept:
            leverages += 1
        leverages *= rows.shares[part].astype(np.float32)
        if leverages.max() > HIGH_LEVERAGE:
            return None
        leverages /= 1 - leverages
        factors = leverages[same]
        factors *= growth
        factors += 1
        errors -= targets[part]
        errors *= factors
        return errors[:, None]

    return residuals

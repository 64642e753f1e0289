"""Products of a few vectors with a large matrix.

BLAS first copies the matrix into panels, which for so few vectors takes as long as the arithmetic.
"""

import numpy as np

from shrinkpath.arrays import Array
from shrinkpath.kernels.jit import helper, kernel, unsigned

_STRIP = 1024  # values of eight rows that stay in cache while each vector uses them


@helper
def _weight(weights: Array, line: int, used: Array, at: int, count: int) -> float:
    return weights[line, used[at]] if at < count and line < len(weights) else 0.0


@helper
def _eight(weights: Array, line: int, used: Array, at: int, count: int) -> tuple[float, ...]:
    return (
        _weight(weights, line, used, at, count),
        _weight(weights, line, used, at + 1, count),
        _weight(weights, line, used, at + 2, count),
        _weight(weights, line, used, at + 3, count),
        _weight(weights, line, used, at + 4, count),
        _weight(weights, line, used, at + 5, count),
        _weight(weights, line, used, at + 6, count),
        _weight(weights, line, used, at + 7, count),
    )


@kernel
def combine_rows(weights: Array, X: Array, start: int, stop: int, out: Array) -> None:
    """`out[:, start:stop] = weights @ X[:, start:stop]`, skipping rows that have no weight.

    It goes two vectors by eight rows, so `out` must have an even number of lines.
    """
    used, count = np.empty(len(X) + 8, np.int64), 0
    for j in range(len(X)):
        for line in range(len(weights)):
            if weights[line, j] != 0:
                used[count] = j
                count += 1
                break
    for extra in range(count, count + 8):
        used[extra] = used[0]
    for left in range(start, stop, _STRIP):
        strip = range(unsigned(left), unsigned(min(left + _STRIP, stop)))
        for line in range(len(out)):
            for i in strip:
                out[line, i] = 0.0
        for at in range(0, count, 8):
            j0, j1, j2, j3 = used[at], used[at + 1], used[at + 2], used[at + 3]
            j4, j5, j6, j7 = used[at + 4], used[at + 5], used[at + 6], used[at + 7]
            for a in range(0, len(out), 2):
                a0, a1, a2, a3, a4, a5, a6, a7 = _eight(weights, a, used, at, count)
                b0, b1, b2, b3, b4, b5, b6, b7 = _eight(weights, a + 1, used, at, count)
                for i in strip:
                    x0, x1, x2, x3 = X[j0, i], X[j1, i], X[j2, i], X[j3, i]
                    x4, x5, x6, x7 = X[j4, i], X[j5, i], X[j6, i], X[j7, i]
                    out[a, i] += a0 * x0 + a1 * x1 + a2 * x2 + a3 * x3 + a4 * x4 + a5 * x5 + a6 * x6 + a7 * x7
                    out[a + 1, i] += (
                        b0 * x0 + b1 * x1 + b2 * x2 + b3 * x3 + b4 * x4 + b5 * x5 + b6 * x6 + b7 * x7
                    )


@kernel
def dot_rows(vectors: Array, X: Array, start: int, stop: int, out: Array, upper: bool) -> None:
    """`out[:, start:stop] = vectors @ X[start:stop].T`, or just enough of it for the `upper` triangle.

    It goes four by four; an edge repeats its last row.
    """
    last = len(vectors) - 1
    for a in range(start, stop, 4):
        b, c, d = min(a + 1, stop - 1), min(a + 2, stop - 1), min(a + 3, stop - 1)
        for p in range(0, a + 1 if upper else len(vectors), 4):
            q, r, s = min(p + 1, last), min(p + 2, last), min(p + 3, last)
            pa = pb = pc = pd = qa = qb = qc = qd = ra = rb = rc = rd = sa = sb = sc = sd = 0.0
            for i in range(vectors.shape[1]):
                xa, xb, xc, xd = X[a, i], X[b, i], X[c, i], X[d, i]
                vp, vq, vr, vs = vectors[p, i], vectors[q, i], vectors[r, i], vectors[s, i]
                pa, pb, pc, pd = pa + vp * xa, pb + vp * xb, pc + vp * xc, pd + vp * xd
                qa, qb, qc, qd = qa + vq * xa, qb + vq * xb, qc + vq * xc, qd + vq * xd
                ra, rb, rc, rd = ra + vr * xa, rb + vr * xb, rc + vr * xc, rd + vr * xd
                sa, sb, sc, sd = sa + vs * xa, sb + vs * xb, sc + vs * xc, sd + vs * xd
            out[p, a], out[p, b], out[p, c], out[p, d] = pa, pb, pc, pd
            out[q, a], out[q, b], out[q, c], out[q, d] = qa, qb, qc, qd
            out[r, a], out[r, b], out[r, c], out[r, d] = ra, rb, rc, rd
            out[s, a], out[s, b], out[s, c], out[s, d] = sa, sb, sc, sd


@kernel
def gather_columns(
    X: Array, rows: Array, columns: Array, centre: Array, scale: Array, places: Array, height: int, out: Array
) -> None:
    """`out[places[j], i] = (X[rows[i] + columns[j]] - centre[j]) / scale[j]`, `height` rows at a time."""
    for top in range(0, len(rows), height):
        for position in range(len(columns)):
            column, place = unsigned(columns[position]), unsigned(places[position])
            shift, factor = centre[position], 1 / scale[position]
            for i in range(unsigned(top), unsigned(min(top + height, len(rows)))):
                out[place, i] = (X[unsigned(rows[i]) + column] - shift) * factor


@kernel
def sum_powers(weights: Array, X: Array, start: int, stop: int, out: Array) -> None:
    """Add `weights @ X` and `weights @ X**2`, over rows `start` to `stop`, to the two rows of `out`."""
    for left in range(0, X.shape[1], 4 * _STRIP):
        for a in range(start, stop, 4):
            b, c, d = min(a + 1, stop - 1), min(a + 2, stop - 1), min(a + 3, stop - 1)
            wa, wb, wc, wd = weights[a], weights[b] * (b > a), weights[c] * (c > b), weights[d] * (d > c)
            for j in range(unsigned(left), unsigned(min(left + 4 * _STRIP, X.shape[1]))):
                pa, pb, pc, pd = wa * X[a, j], wb * X[b, j], wc * X[c, j], wd * X[d, j]
                out[0, j] += pa + pb + pc + pd
                out[1, j] += pa * X[a, j] + pb * X[b, j] + pc * X[c, j] + pd * X[d, j]

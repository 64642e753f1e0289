"""Products of a few vectors with a large matrix.

BLAS first copies the matrix into panels, which for so few vectors takes as long as the arithmetic.
"""

import numpy as np

from shrinkpath.arrays import Array
from shrinkpath.kernels.jit import kernel, unsigned

_STRIP = 512  # values of eight rows that stay in the first cache while each vector uses them


@kernel
def combine_rows(weights: Array, X: Array, start: int, stop: int, out: Array) -> None:
    """`out[:, start:stop] = weights @ X[:, start:stop]`, skipping rows that have no weight."""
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
        for line in range(len(weights)):
            for i in strip:
                out[line, i] = 0.0
        for at in range(0, count, 8):
            j0, j1, j2, j3 = used[at], used[at + 1], used[at + 2], used[at + 3]
            j4, j5, j6, j7 = used[at + 4], used[at + 5], used[at + 6], used[at + 7]
            rest = count - at
            for line in range(len(weights)):
                w0, w1 = weights[line, j0], weights[line, j1] * (rest > 1)
                w2, w3 = weights[line, j2] * (rest > 2), weights[line, j3] * (rest > 3)
                w4, w5 = weights[line, j4] * (rest > 4), weights[line, j5] * (rest > 5)
                w6, w7 = weights[line, j6] * (rest > 6), weights[line, j7] * (rest > 7)
                for i in strip:
                    first = w0 * X[j0, i] + w1 * X[j1, i] + w2 * X[j2, i] + w3 * X[j3, i]
                    out[line, i] += first + w4 * X[j4, i] + w5 * X[j5, i] + w6 * X[j6, i] + w7 * X[j7, i]


@kernel
def dot_rows(vectors: Array, X: Array, start: int, stop: int, out: Array) -> None:
    """`out[:, start:stop] = vectors @ X[start:stop].T`, four by four; an edge repeats its last row."""
    last = len(vectors) - 1
    for a in range(start, stop, 4):
        b, c, d = min(a + 1, stop - 1), min(a + 2, stop - 1), min(a + 3, stop - 1)
        for p in range(0, len(vectors), 4):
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
    X: Array, rows: Array, columns: Array, centre: Array, scale: Array, places: Array, out: Array
) -> None:
    """`out[places] = ((X[rows][:, columns] - centre) / scale).T`, by eight rows: a cache line."""
    for top in range(0, len(rows), 8):
        for position in range(len(columns)):
            j, place = unsigned(columns[position]), unsigned(places[position])
            shift, factor = centre[position], 1 / scale[position]
            for i in range(unsigned(top), unsigned(min(top + 8, len(rows)))):
                out[place, i] = (X[unsigned(rows[i]), j] - shift) * factor

"""Products of packed columns with eight vectors at once. A is `data.matrix.Columns` as a plain tuple."""

from typing import Any

import numpy as np

from shrinkpath.arrays import Array
from shrinkpath.kernels.jit import helper, kernel, unsigned
from shrinkpath.kernels.lanes import WIDTH, Lanes, absolute, largest, load, store, zeros


@helper
def dot(A: Any, j: int, z: Array) -> Lanes:
    starts, rows, values = A
    even, odd, start, stop = zeros(), zeros(), starts[unsigned(j)], starts[unsigned(j + 1)]
    for i in range(start, stop):  # two sums take turns, so that neither waits for the last addition
        even, odd = odd, even + values[i] * load(z, rows[i] if len(rows) else i - start)
    return even + odd


@helper
def add(A: Any, j: int, factor: Lanes, z: Array) -> None:
    starts, rows, values = A
    start, stop = starts[unsigned(j)], starts[unsigned(j + 1)]
    for i in range(start, stop):
        row = rows[i] if len(rows) else i - start
        store(z, row, load(z, row) + values[i] * factor)


@helper
def add_weighted(A: Any, j: int, factor: Lanes, weights: Array, z: Array) -> None:
    starts, rows, values = A
    start, stop = starts[unsigned(j)], starts[unsigned(j + 1)]
    for i in range(start, stop):
        row = rows[i] if len(rows) else i - start
        store(z, row, load(z, row) + values[i] * load(weights, row) * factor)


@helper
def clear(z: Array) -> None:
    for i in range(len(z)):
        store(z, i, zeros())


@kernel
def aligned(memory: Array) -> Array:
    """All but one line of `memory` as lines of lanes that each fill one cache line, not parts of two."""
    skip = -np.int64(memory.ctypes.data) % 64 // 8
    return memory[skip : skip + len(memory) - WIDTH].reshape(-1, WIDTH)


@kernel
def correlate(
    starts: Array, rows: Array, values: Array, vectors: Array, start: int, stop: int, out: Array
) -> None:
    """`out[:, start:stop] = vectors @ A[:, start:stop]`."""
    n = vectors.shape[1]
    lines = aligned(np.empty((n + 2) * WIDTH))
    for top in range(0, len(vectors), WIDTH):
        for i in range(n):
            for lane in range(WIDTH):
                lines[i, lane] = vectors[min(top + lane, len(vectors) - 1), i]
        for j in range(start, stop):
            store(lines, n, dot((starts, rows, values), j, lines))
            for lane in range(min(WIDTH, len(vectors) - top)):
                out[top + lane, j] = lines[n, lane]


@kernel
def moments(starts: Array, rows: Array, values: Array, weights: Array, sums: Array, squares: Array) -> None:
    """The weighted sums of each column and of its squares, in lanes."""
    for j in range(len(sums)):
        first, second = zeros(), zeros()
        for i in range(starts[j], starts[j + 1]):
            weighted = values[i] * load(weights, rows[i] if len(rows) else i - starts[j])
            first, second = first + weighted, second + values[i] * weighted
        store(sums, j, first)
        store(squares, j, second)


@kernel
def times(starts: Array, rows: Array, values: Array, coefs: Array, shifts: Array, out: Array) -> None:
    """`out = coefs @ A.T - shifts[:, None]`."""
    n = out.shape[1]
    lines = aligned(np.empty((n + 2) * WIDTH))
    for top in range(0, len(coefs), WIDTH):
        clear(lines)
        for j in range(len(starts) - 1):
            for lane in range(WIDTH):
                lines[n, lane] = coefs[min(top + lane, len(coefs) - 1), j]
            if largest(absolute(load(lines, n))) != 0:
                add((starts, rows, values), j, load(lines, n), lines)
        for lane in range(min(WIDTH, len(coefs) - top)):
            for i in range(n):
                out[top + lane, i] = lines[i, lane] - shifts[top + lane]


@kernel
def gram(starts: Array, rows: Array, values: Array, weights: Array, shift: Array, out: Array) -> None:
    """Add `(A - shift)' diag(weights) (A - shift)` to zeros, from the pairs of values that share a row."""
    n, m = len(weights), len(shift)
    firsts, ends, sums = np.zeros(n + 1, np.uint64), np.empty(n, np.uint64), np.zeros(m)
    for i in range(starts[m]):
        firsts[rows[i] + 1] += 1
    total = 0.0
    for row in range(n):
        firsts[row + 1] += firsts[row]
        ends[row], total = firsts[row], total + weights[row]
    columns, by_row = np.empty(len(values), np.uint32), np.empty(len(values))
    for j in range(m):  # each value joins its row, and meets those of the earlier columns there
        for i in range(starts[j], starts[j + 1]):
            row, weighted = rows[i], values[i] * weights[rows[i]]
            columns[ends[row]], by_row[ends[row]] = j, values[i]
            ends[row] += 1
            sums[j] += weighted
            for at in range(firsts[row], ends[row]):
                out[unsigned(j), columns[at]] += weighted * by_row[at]
        for k in range(j + 1):
            out[j, k] -= sums[j] * shift[k] + shift[j] * (sums[k] - total * shift[k])
    for top in range(0, m, WIDTH):
        for k in range(min(top + WIDTH, m)):
            for j in range(max(top, k), min(top + WIDTH, m)):
                out[k, j] = out[j, k]

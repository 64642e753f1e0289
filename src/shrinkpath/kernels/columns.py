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

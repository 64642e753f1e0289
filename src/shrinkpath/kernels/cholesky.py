"""An upper Cholesky factor R of some of H's rows and columns, the `active` ones, as they come and go.

The updates are those of Gill, Golub, Murray and Saunders (1974), "Methods for modifying matrix
factorizations". Up to eight new columns share one pass over R.
"""

import math
from typing import Any

from shrinkpath.arrays import Array
from shrinkpath.kernels.jit import routine, unsigned
from shrinkpath.kernels.lanes import WIDTH, load, store, zeros

_TINY_PIVOT = 1e-14  # as a share of the diagonal entry; keeps R invertible when a column is dependent


@routine
def solve_lower(R: Array, size: int, x: Array) -> None:
    """x = R'^-1 x, four rows at a time so that x is loaded and stored a quarter as often."""
    whole = size - size % 4
    for i in range(0, whole, 4):
        if x[i] == 0 and x[i + 1] == 0 and x[i + 2] == 0 and x[i + 3] == 0:
            continue
        a = x[i] / R[i, i]
        b = (x[i + 1] - a * R[i, i + 1]) / R[i + 1, i + 1]
        c = (x[i + 2] - a * R[i, i + 2] - b * R[i + 1, i + 2]) / R[i + 2, i + 2]
        d = (x[i + 3] - a * R[i, i + 3] - b * R[i + 1, i + 3] - c * R[i + 2, i + 3]) / R[i + 3, i + 3]
        x[i], x[i + 1], x[i + 2], x[i + 3] = a, b, c, d
        for j in range(unsigned(i + 4), unsigned(size)):
            x[j] -= a * R[i, j] + b * R[i + 1, j] + c * R[i + 2, j] + d * R[i + 3, j]
    for i in range(whole, size):
        for earlier in range(whole, i):
            x[i] -= x[earlier] * R[earlier, i]
        x[i] /= R[i, i]


@routine
def solve_upper(R: Array, size: int, x: Array) -> None:
    """x = R^-1 x."""
    whole = size - size % 4
    for i in range(size - 1, whole - 1, -1):
        for later in range(i + 1, size):
            x[i] -= R[i, later] * x[later]
        x[i] /= R[i, i]
    for i in range(whole - 4, -1, -4):
        a, b, c, d = x[i], x[i + 1], x[i + 2], x[i + 3]
        for j in range(unsigned(i + 4), unsigned(size)):
            a -= R[i, j] * x[j]
            b -= R[i + 1, j] * x[j]
            c -= R[i + 2, j] * x[j]
            d -= R[i + 3, j] * x[j]
        d /= R[i + 3, i + 3]
        c = (c - d * R[i + 2, i + 3]) / R[i + 2, i + 2]
        b = (b - c * R[i + 1, i + 2] - d * R[i + 1, i + 3]) / R[i + 1, i + 1]
        a = (a - b * R[i, i + 1] - c * R[i, i + 2] - d * R[i, i + 3]) / R[i, i]
        x[i], x[i + 1], x[i + 2], x[i + 3] = a, b, c, d


@routine
def _prepare(H: Array, R: Array, active: Array, size: int, batch: Array, lines: Array, x: Array) -> None:
    """Work out each of up to eight coordinates as R's next column, one per lane, in one pass over R."""
    for lane in range(len(batch)):
        for i in range(size):
            lines[i, lane] = x[i] = H[batch[lane], unsigned(active[i])]
        if len(batch) <= 2:
            solve_lower(R, size, x)
            for i in range(size):
                lines[i, lane] = x[i]
    for i in range(size):
        for lane in range(len(batch), WIDTH):
            lines[i, lane] = 0.0
    if len(batch) <= 2:
        return
    whole = size - size % 4
    for i in range(0, whole, 4):
        a = load(lines, i) * (1 / R[i, i])
        b = (load(lines, i + 1) - a * R[i, i + 1]) * (1 / R[i + 1, i + 1])
        c = (load(lines, i + 2) - a * R[i, i + 2] - b * R[i + 1, i + 2]) * (1 / R[i + 2, i + 2])
        d = load(lines, i + 3) - a * R[i, i + 3] - b * R[i + 1, i + 3] - c * R[i + 2, i + 3]
        d *= 1 / R[i + 3, i + 3]
        store(lines, i, a)
        store(lines, i + 1, b)
        store(lines, i + 2, c)
        store(lines, i + 3, d)
        for j in range(unsigned(i + 4), unsigned(size)):
            store(
                lines, j, load(lines, j) - a * R[i, j] - b * R[i + 1, j] - c * R[i + 2, j] - d * R[i + 3, j]
            )
    for i in range(whole, size):
        rest = load(lines, i)
        for earlier in range(whole, i):
            rest -= load(lines, earlier) * R[earlier, i]
        store(lines, i, rest * (1 / R[i, i]))


@routine
def _append(
    H: Array, R: Array, active: Array, size: int, batch: Array, lane: int, ridge: float, lines: Array
) -> float:
    """Write a prepared coordinate as R's next column. Returns the share that others do not explain."""
    j, even, odd = batch[lane], zeros(), zeros()
    for i in range(size):
        R[i, size] = lines[i, lane]
        even, odd = odd, even + lines[i, lane] * load(lines, i)
    store(lines, size, even + odd)
    whole = max(H[j, j] + ridge, 1e-290)
    pivot = whole - lines[size, lane]
    R[size, size] = root = math.sqrt(max(pivot, _TINY_PIVOT * whole))
    for other in range(WIDTH):  # which keeps the rest of the batch prepared
        lines[size, other] = (
            (H[j, batch[other]] - lines[size, other]) / root if lane < other < len(batch) else 0.0
        )
    active[size] = j
    return float(pivot / whole)


@routine
def extend(factor: Any, size: int, chosen: Array, l2: Array, least: float, needs_one: bool) -> int:
    """Append the coordinates that have more than the `least` share of their own; return R's new size."""
    H, R, active, lines, x = factor
    for at in range(0, len(chosen), WIDTH):
        batch = chosen[at : at + WIDTH]
        _prepare(H, R, active, size, batch, lines, x)
        for lane in range(len(batch)):
            share = _append(H, R, active, size, batch, lane, l2[batch[lane]], lines)
            size += not share <= least or (needs_one and at + lane == 0)
    return size


@routine
def drop(R: Array, active: Array, size: int, position: int, y: Array, x: Array) -> None:
    """Delete a column of R and restore its triangle by Givens rotations, which turn y too.

    x carries the spare row.
    """
    for i in range(position):
        for j in range(unsigned(position), unsigned(size - 1)):
            R[i, j] = R[i, j + unsigned(1)]
    for j in range(position, size - 1):
        x[j] = R[position, j + 1]
    for i in range(position, size - 1):
        active[i] = active[i + 1]
        length = math.sqrt(x[i] ** 2 + R[i + 1, i + 1] ** 2)
        cos, sin = x[i] / length, R[i + 1, i + 1] / length
        y[i], y[i + 1] = cos * y[i] + sin * y[i + 1], cos * y[i + 1] - sin * y[i]
        upper, lower, spare = R[i, i : size - 1], R[i + 1, i + 1 : size], x[i : size - 1]
        for j in range(len(upper)):
            above, below = spare[j], lower[j]
            upper[j] = cos * above + sin * below
            spare[j] = cos * below - sin * above

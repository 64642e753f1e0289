"""The solver for working sets too large to factor: the problem of `active_set`, with H = A'A - u u'.

Coordinate descent, which keeps z = A d and t = u'd so that the gradient of coordinate j is its
starting value + A_j'z - u_j t. Two things speed it up where it would crawl:

- Sparse columns whose mass lies in the same row are near duplicates. Each also trades with the
  largest of them, along the direction that changes the fit least.
- Every few sweeps, Anderson extrapolation combines their results.
"""

import math

import numpy as np

from shrinkpath.arrays import Array
from shrinkpath.kernels.jit import helper, kernel, unsigned

_WORK_PER_CALL = 5e8  # stored values read before returning to Python, which can then notice Ctrl-C
_MOST_SWEEPS = 200
_DEPTH = 4


@helper
def _dot(starts: Array, rows: Array, values: Array, j: int, z: Array) -> float:
    total, start, stop = 0.0, starts[unsigned(j)], starts[unsigned(j + 1)]
    if len(rows) == 0:
        for i in range(stop - start):
            total += values[start + i] * z[i]
    else:
        for i in range(start, stop):
            total += values[i] * z[rows[i]]
    return total


@helper
def _add(starts: Array, rows: Array, values: Array, j: int, times: float, z: Array) -> None:
    start, stop = starts[unsigned(j)], starts[unsigned(j + 1)]
    if len(rows) == 0:
        for i in range(stop - start):
            z[i] += times * values[start + i]
    else:
        for i in range(start, stop):
            z[rows[i]] += times * values[i]


@helper
def _best(value: float, slope: float, bend: float, l1: float, lower: float, upper: float) -> float:
    """The best value of one coordinate."""
    pull = bend * value - slope
    return min(max(math.copysign(max(abs(pull) - l1, 0.0), pull) / bend, lower), upper)


@helper
def _best_between_kinks(
    slope: float, bend: float, a: float, a_weight: float, b: float, b_weight: float
) -> float:
    """The s that minimizes slope s + bend s^2 / 2 + a_weight |s - a| + b_weight |s - b|."""
    both, between = a_weight + b_weight, (a_weight - b_weight) * (1.0 if a < b else -1.0)
    right = max(max(a, b), (-slope - both) / bend)
    return min((both - slope) / bend, max(min(a, b), min((-slope - between) / bend, right)))


@helper
def _anderson_weights(moves: Array, count: int, system: Array, weights: Array) -> None:
    """Weights that sum to 1 and make the combined move of the last sweeps shortest."""
    for i in range(_DEPTH):
        for j in range(i + 1):
            total = 0.0
            for position in range(count):
                total += moves[i, position] * moves[j, position]
            system[i, j] = system[j, i] = total
        system[i, i] += 1e-10 * system[0, 0] + 1e-300
        weights[i] = 1.0
    for i in range(_DEPTH):  # Gauss-Jordan
        for other in range(_DEPTH):
            factor = system[other, i] / system[i, i] * (other != i)
            weights[other] -= factor * weights[i]
            for j in range(_DEPTH):
                system[other, j] -= factor * system[i, j]
    total = 0.0
    for i in range(_DEPTH):
        weights[i] /= system[i, i]
        total += weights[i]
    for i in range(_DEPTH):
        weights[i] /= total


@kernel
def solve(
    starts: Array,
    rows: Array,
    values: Array,
    u: Array,
    diagonal: Array,
    order: Array,
    n: int,
    patience: Array,
    coefs: Array,
    gradients: Array,
    strengths: Array,
    terms: Array,
    targets: Array,
    chain: bool,
    first: int,
) -> int:
    """As `active_set.solve`, for the first `len(u)` coordinates, which are visited in `order`.

    A row is done when its worst violation is under `targets[row, 0]`, or under `targets[row, 1]`
    times the one it started with. After `patience[0]` sweeps for one row it gives up, and sets that to 0.
    """
    m = len(u)
    b, start, previous, lower, upper = np.empty(m), np.empty(m), np.empty(m), terms[2], terms[3]
    l1, l2, ratio = np.empty(m), np.empty(m), np.empty(m)
    listed, partner, home = np.empty(m, np.int64), np.empty(m, np.int64), np.empty(m, np.int64)
    z, spare, leader = np.empty(n), np.empty(n), np.empty(n + 1, np.int64)
    past_b, past_z, moves = np.empty((_DEPTH, m)), np.empty((_DEPTH, n + 1)), np.empty((_DEPTH, m))
    system, weights = np.empty((_DEPTH, _DEPTH)), np.empty(_DEPTH)
    t = work = 0.0

    for j in range(m):  # the row that holds much of a column, or n if none does
        home[j], largest = n, 0.3 * diagonal[j]
        for i in range(starts[j], starts[j + 1] if len(rows) else starts[j]):
            if values[i] ** 2 > largest:
                home[j], largest = rows[i], values[i] ** 2

    for row in range(first, len(coefs)):
        for j in range(m):
            l1[j], l2[j] = strengths[row, 0] * terms[0, j], strengths[row, 1] * terms[1, j]
        if row == first or not chain:
            for j in range(m):
                b[j], start[j] = coefs[row, j], gradients[row, j]
                previous[j] = b[j]
            for i in range(n):
                z[i] = 0.0
            t = 0.0
        else:  # between changes of the active set the path is a straight line
            stride = (strengths[row - 2, 0] if row > first + 1 else 0.0) - strengths[row - 1, 0]
            ahead = min((strengths[row - 1, 0] - strengths[row, 0]) / stride, 2.0) if stride > 0 else 0.0
            for j in range(m):
                new = b[j] + ahead * (b[j] - previous[j])
                new, previous[j] = min(max(new if new * b[j] > 0 else 0.0, lower[j]), upper[j]), b[j]
                if new != b[j]:
                    _add(starts, rows, values, j, new - b[j], z)
                    t += u[j] * (new - b[j])
                    b[j] = new

        target, sweeps, worst = targets[row, 0], 0, 0.0
        for attempt in range(patience[0] + 1):
            # Check every coordinate, and list those that are active or close to it.
            worst, count = 0.0, 0
            for i in range(n + 1):
                leader[i] = -1
            for j in order:
                gradients[row, j] = start[j] + _dot(starts, rows, values, j, z) - u[j] * t
                g = gradients[row, j] + l2[j] * b[j]
                pull = -g if b[j] == 0 else -g - math.copysign(l1[j], b[j])
                excess = abs(pull) - (l1[j] if b[j] == 0 else 0.0)
                if excess > -0.01 * l1[j] and b[j] != (upper[j] if pull > 0 else lower[j]):
                    worst = max(worst, excess)
                    listed[count] = j
                    count += 1
                    if leader[home[j]] < 0 or abs(b[j]) > abs(b[leader[home[j]]]):
                        leader[home[j]] = j
            work += len(values)
            if attempt == 0:
                target = max(target, targets[row, 1] * worst)
            if worst <= target or sweeps >= patience[0] or (attempt > 0 and work > _WORK_PER_CALL):
                break

            for i in range(n):
                spare[i] = 0.0
            for position in range(count):
                j = listed[position]
                k, partner[j] = leader[home[j]], -1
                if home[j] < n and k != j:
                    _add(starts, rows, values, k, 1.0, spare)
                    overlap = _dot(starts, rows, values, j, spare) - u[j] * u[k]
                    _add(starts, rows, values, k, -1.0, spare)
                    if overlap**2 > 0.5 * (diagonal[j] + l2[j]) * (diagonal[k] + l2[k]):
                        partner[j], ratio[j] = k, overlap / (diagonal[k] + l2[k])

            for sweep in range(_MOST_SWEEPS):
                largest, slot = 0.0, sweep % _DEPTH
                for position in range(count):
                    moves[slot, position] = b[listed[position]]
                for position in range(count):
                    j = listed[position]
                    k, bend = partner[j], diagonal[j] + l2[j]
                    slope = start[j] + _dot(starts, rows, values, j, z) - u[j] * t + l2[j] * b[j]
                    if k < 0:
                        new = _best(b[j], slope, bend, l1[j], lower[j], upper[j])
                        largest = max(largest, abs(new - b[j]) * bend)
                    else:  # settle the partner, then trade: j gains a step and k loses ratio times that
                        r, k_bend = ratio[j], diagonal[k] + l2[k]
                        k_slope = start[k] + _dot(starts, rows, values, k, z) - u[k] * t + l2[k] * b[k]
                        k_new = _best(b[k], k_slope, k_bend, l1[k], lower[k], upper[k])
                        flat = max(bend - r * r * k_bend, 1e-9 * bend)
                        kink, one_end, other_end = k_new / r, (k_new - lower[k]) / r, (k_new - upper[k]) / r
                        step = _best_between_kinks(
                            slope - r * k_slope, flat, -b[j], l1[j], kink, l1[k] * abs(r)
                        )
                        step = min(max(step, min(one_end, other_end)), max(one_end, other_end))
                        if abs(step) * flat < 1e-6 * target:  # a tie between duplicates
                            step = 0.0
                        new = min(max(b[j] + step, lower[j]), upper[j])
                        largest = max(largest, abs(new - b[j]) * flat, abs(k_new - b[k]) * k_bend)
                        k_new = (
                            0.0
                            if new == b[j] + kink
                            else min(max(k_new - r * (new - b[j]), lower[k]), upper[k])
                        )
                        if (
                            k_new == 0 or k_new == lower[k] or k_new == upper[k]
                        ):  # k is stuck, so j goes on alone
                            slope += r * k_bend * (k_new - b[k])
                            alone = _best(b[j], slope, bend, l1[j], lower[j], upper[j])
                            new, largest = alone, max(largest, abs(alone - new) * bend)
                        _add(starts, rows, values, k, k_new - b[k], z)
                        t += u[k] * (k_new - b[k])
                        b[k] = k_new
                    if new != b[j]:
                        _add(starts, rows, values, j, new - b[j], z)
                        t += u[j] * (new - b[j])
                        b[j] = new
                work, sweeps = work + len(values), sweeps + 1
                if largest <= max(0.5 * target, 1e-3 * worst) or work > 2 * _WORK_PER_CALL:
                    break

                for position in range(count):
                    past_b[slot, position] = b[listed[position]]
                    moves[slot, position] -= b[listed[position]]
                for i in range(n):
                    past_z[slot, i] = z[i]
                past_z[slot, n] = t
                if slot < _DEPTH - 1:
                    continue
                # Extrapolate, as changes from the last sweep, and keep the result if it is better.
                _anderson_weights(moves, count, system, weights)
                w0, w1, w2 = weights[0], weights[1], weights[2]
                gain = 0.0
                for i in range(n):
                    spare[i] = (
                        w0 * (past_z[0, i] - z[i]) + w1 * (past_z[1, i] - z[i]) + w2 * (past_z[2, i] - z[i])
                    )
                    gain -= spare[i] * (z[i] + spare[i] / 2)
                shift = w0 * (past_z[0, n] - t) + w1 * (past_z[1, n] - t) + w2 * (past_z[2, n] - t)
                gain += shift * (t + shift / 2)
                for position in range(count):
                    j = listed[position]
                    step = w0 * (past_b[0, position] - b[j]) + w1 * (past_b[1, position] - b[j])
                    step += w2 * (past_b[2, position] - b[j])
                    new = moves[0, position] = b[j] + step
                    longer = step * math.copysign(1.0, new) if new * b[j] > 0 else abs(new) - abs(b[j])
                    gain -= step * (start[j] + l2[j] * (b[j] + step / 2)) + l1[j] * longer
                    gain = gain if lower[j] <= new <= upper[j] else -np.inf
                if gain > 0:
                    for position in range(count):
                        b[listed[position]] = moves[0, position]
                    for i in range(n):
                        z[i] += spare[i]
                    t += shift

        for j in range(m):
            coefs[row, j] = b[j]
        if sweeps >= patience[0] and worst > target:
            patience[0] = 0
            break
        if work > _WORK_PER_CALL:
            targets[row, 0], targets[row, 1] = target, 0.0
            return row
    return len(coefs)

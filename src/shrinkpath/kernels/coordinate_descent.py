"""The solver for working sets too large to factor: the problem of `active_set`, with H = A'A - u u'.

A sweep of coordinate descent finds which coordinates are active. Conjugate gradients then solve
for those, in about the square root of the passes that more sweeps would take. Both keep z = A d and
t = u'd, so that the gradient of coordinate j is its starting value + A_j'z - u_j t.
"""

import math

import numpy as np

from shrinkpath.arrays import Array
from shrinkpath.kernels.jit import helper, kernel, unsigned

_WORK_PER_CALL = 5e8  # stored values read before returning to Python, which can then notice Ctrl-C
_MOST_ROUNDS = 300
_MOST_CG_STEPS = 100


@helper
def _dot(starts: Array, rows: Array, values: Array, j: int, z: Array) -> float:
    total, start = 0.0, starts[j]
    if len(rows) == 0:
        for i in range(starts[j + 1] - start):
            total += values[start + i] * z[i]
    else:
        for i in range(start, starts[j + 1]):
            total += values[i] * z[rows[i]]
    return total


@helper
def _add(starts: Array, rows: Array, values: Array, j: int, times: float, z: Array) -> None:
    start = starts[j]
    if len(rows) == 0:
        for i in range(starts[j + 1] - start):
            z[i] += times * values[start + i]
    else:
        for i in range(start, starts[j + 1]):
            z[rows[i]] += times * values[i]


@kernel
def solve(
    starts: Array,
    rows: Array,
    values: Array,
    u: Array,
    diagonal: Array,
    n: int,
    coefs: Array,
    gradients: Array,
    strengths: Array,
    terms: Array,
    targets: Array,
    chain: bool,
    first: int,
) -> int:
    """As `active_set.solve`, for the first `len(u)` coordinates.

    A row is done when its worst violation is under `targets[row, 0]`, or under `targets[row, 1]`
    times the one it started with.
    """
    m = len(u)
    b, start, previous, lower, upper = np.empty(m), np.empty(m), np.empty(m), terms[2], terms[3]
    z, image, listed = np.empty(n), np.empty(n), np.empty(m, np.int64)
    residual, direction, product, point = np.empty(m), np.empty(m), np.empty(m), np.empty(m)
    inverse, penalty = np.empty(m), np.empty(m)
    t = work = 0.0

    for row in range(first, len(coefs)):
        lam1, lam2 = strengths[row, 0], strengths[row, 1]
        if row == first or not chain:
            for j in range(m):
                b[j], start[j] = coefs[row, j], gradients[row, j]
                previous[j] = b[j]
            for i in range(n):
                z[i] = 0.0
            t = 0.0
        else:  # between changes of the active set the path is a straight line
            stride = (strengths[row - 2, 0] if row > 1 else 0.0) - strengths[row - 1, 0]
            ahead = min((strengths[row - 1, 0] - lam1) / stride, 2.0) if stride > 0 else 0.0
            for j in range(m):
                new = min(max(b[j] + ahead * (b[j] - previous[j]), lower[j]), upper[j])
                new, previous[j] = new if new * b[j] > 0 else min(max(0.0, lower[j]), upper[j]), b[j]
                if new != b[j]:
                    _add(starts, rows, values, j, new - b[j], z)
                    t += u[j] * (new - b[j])
                    b[j] = new

        target = targets[row, 0]
        for attempt in range(_MOST_ROUNDS):
            # Check every coordinate, and list those that are active or want to be.
            worst, count = 0.0, 0
            for j in range(m):
                gradients[row, j] = start[j] + _dot(starts, rows, values, j, z) - u[j] * t
                g, l1 = gradients[row, j] + lam2 * terms[1, j] * b[j], lam1 * terms[0, j]
                excess = abs(g) - l1 if b[j] == 0 else abs(g + math.copysign(l1, b[j]))
                pull = -g if b[j] == 0 else -g - math.copysign(l1, b[j])
                if b[j] != (upper[j] if pull > 0 else lower[j]):
                    worst = max(worst, excess)
                    listed[count] = j
                    count += excess >= 0
            work += len(values)
            if attempt == 0:
                target = max(target, targets[row, 1] * worst)
            if worst <= target or attempt == _MOST_ROUNDS - 1:
                break
            if work > _WORK_PER_CALL and attempt > 0:
                for j in range(m):
                    coefs[row, j] = b[j]
                targets[row, 0], targets[row, 1] = target, 0.0
                return row

            size = stored = 0
            for sweep in range(2):
                size = 0
                for position in range(count):
                    j = listed[position]
                    pull = diagonal[j] * b[j] - start[j] - _dot(starts, rows, values, j, z) + u[j] * t
                    new = math.copysign(max(abs(pull) - lam1 * terms[0, j], 0.0), pull)
                    new = min(max(new / (diagonal[j] + lam2 * terms[1, j]), lower[j]), upper[j])
                    if new != b[j]:
                        _add(starts, rows, values, j, new - b[j], z)
                        t += u[j] * (new - b[j])
                        b[j] = new
                    listed[size] = j
                    size += sweep == 0 or (new != 0 and lower[j] < new < upper[j])

            # Conjugate gradients on the active coordinates, with their signs held.
            energy = gained = overshoot = 0.0
            for position in range(size):
                j = listed[position]
                g = start[j] + _dot(starts, rows, values, j, z) - u[j] * t + lam2 * terms[1, j] * b[j]
                penalty[position] = math.copysign(lam1 * terms[0, j], b[j])
                residual[position], point[position] = -g - penalty[position], b[j]
                inverse[position] = 1 / (diagonal[j] + lam2 * terms[1, j])
                direction[position] = residual[position] * inverse[position]
                energy += residual[position] * direction[position]
                stored += np.int64(starts[j + 1] - starts[j])
            for _ in range(_MOST_CG_STEPS if energy > 0 else 0):
                for i in range(n):
                    image[i] = 0.0
                along = bend = 0.0
                for position in range(size):
                    _add(starts, rows, values, listed[position], direction[position], image)
                    along += u[listed[position]] * direction[position]
                for position in range(size):
                    j = listed[position]
                    product[position] = _dot(starts, rows, values, j, image) - u[j] * along
                    product[position] += lam2 * terms[1, j] * direction[position]
                    bend += product[position] * direction[position]
                work += 2 * stored
                step = energy / max(bend, 1e-14 * energy)

                # Coordinates may cross zero while the step still gains more than they cost.
                crossing, wall, cost = step, step, 0.0
                for position in range(size):
                    j, new = unsigned(listed[position]), point[position] + step * direction[position]
                    if not lower[j] <= new <= upper[j]:
                        limit = upper[j] if direction[position] > 0 else lower[j]
                        wall = min(wall, (limit - point[position]) / direction[position])
                    if new * penalty[position] < 0:
                        cost -= 2 * new * penalty[position]
                        if point[position] * penalty[position] > 0:
                            crossing = min(crossing, -point[position] / direction[position])
                gained += step * energy / 2
                is_last = wall < step or cost > overshoot + step * energy / 2
                if is_last:
                    step = min(wall, crossing) if overshoot == 0 else 0.0
                overshoot = cost

                largest = next_energy = 0.0
                for position in range(size):
                    point[position] += step * direction[position]
                    residual[position] -= step * product[position]
                    largest = max(largest, abs(residual[position]))
                    next_energy += residual[position] ** 2 * inverse[position]
                for i in range(n):
                    z[i] += step * image[i]
                t += step * along
                if is_last or largest <= max(0.5 * target, 0.02 * worst):
                    break
                for position in range(size):
                    direction[position] *= next_energy / energy
                    direction[position] += residual[position] * inverse[position]
                energy = next_energy
            for position in range(size):
                j = listed[position]
                b[j] = min(max(point[position], lower[j]), upper[j])

        for j in range(m):
            coefs[row, j] = b[j]
    return len(coefs)

"""The solver for working sets too large to factor: the problem of `active_set`, with H = A'A - u u'.

Coordinate descent as in Friedman, Hastie and Tibshirani (2010), "Regularization paths for generalized
linear models via coordinate descent", but on eight lambdas at once, one in each vector lane. It keeps
z = A d and t = u'd, so that the gradient of coordinate j is its starting value + A_j'z - u_j t. Two things
speed it up on correlated columns:

- Sparse columns whose mass lies in the same row are near duplicates. Each also takes a joint step with
  the largest of them, along the direction that changes the fit least.
- Every few sweeps, Anderson extrapolation combines their results, as in Bertrand and Massias (2021),
  "Anderson acceleration of coordinate descent".
"""

import numpy as np

from shrinkpath.arrays import Array
from shrinkpath.kernels.columns import add, aligned, clear, dot
from shrinkpath.kernels.jit import helper, kernel
from shrinkpath.kernels.lanes import (
    WIDTH,
    Lanes,
    absolute,
    if_greater,
    largest,
    load,
    maximum,
    minimum,
    store,
    zeros,
)

_WORK_PER_CALL = 2e8  # stored values read before returning to Python, which can then notice Ctrl-C
_DEPTH = 4  # sweeps that an extrapolation combines; `_anderson_weights` is unrolled for four


@helper
def _clip(value: Lanes, lower: Lanes, upper: Lanes) -> Lanes:
    return minimum(maximum(value, lower), upper)


@helper
def _best(value: Lanes, slope: Lanes, curvature: Lanes, l1: Lanes, lower: float, upper: float) -> Lanes:
    """The best value of one coordinate: soft thresholding, then the bounds."""
    unpenalized = curvature * value - slope
    return _clip((unpenalized - _clip(unpenalized, 0 - l1, l1)) * (1 / curvature), lower, upper)


@helper
def _best_between_kinks(
    slope: Lanes, curvature: Lanes, a: Lanes, a_weight: Lanes, b: Lanes, b_weight: Lanes
) -> Lanes:
    """The s that minimizes slope s + curvature s^2 / 2 + a_weight |s - a| + b_weight |s - b|."""
    both, between = a_weight + b_weight, if_greater(b, a, a_weight - b_weight, b_weight - a_weight)
    reach = -1 / curvature
    right = maximum(maximum(a, b), (slope + both) * reach)
    return minimum((slope - both) * reach, maximum(minimum(a, b), minimum((slope + between) * reach, right)))


@helper
def _anderson_weights(past: Array, count: int, system: Array, weights: Array) -> None:
    """Weights that sum to 1 and make the combined move shortest; sweep i went from past[i] to past[i + 1]."""
    aa = ba = bb = ca = cb = cc = da = db = dc = dd = zeros()
    for at in range(count):
        a, b = load(past[1], at) - load(past[0], at), load(past[2], at) - load(past[1], at)
        c, d = load(past[3], at) - load(past[2], at), load(past[4], at) - load(past[3], at)
        aa, ba, bb, ca, cb = aa + a * a, ba + b * a, bb + b * b, ca + c * a, cb + c * b
        cc, da, db, dc, dd = cc + c * c, da + d * a, db + d * b, dc + d * c, dd + d * d
    for i, line in enumerate(((aa, ba, ca, da), (ba, bb, cb, db), (ca, cb, cc, dc), (da, db, dc, dd))):
        for j in range(_DEPTH):
            store(system[i], j, line[j])
        store(system[i], i, load(system[i], i) + 1e-10 * load(system[0], 0) + 1e-200)
        store(system[i], _DEPTH, zeros() + 1)
    for i in range(_DEPTH):  # Gauss-Jordan
        for other in range(_DEPTH):
            factor = load(system[other], i) / load(system[i], i) * (1.0 if other != i else 0.0)
            for j in range(_DEPTH + 1):
                store(system[other], j, load(system[other], j) - factor * load(system[i], j))
    total = zeros()
    for i in range(_DEPTH):
        store(weights, i, load(system[i], _DEPTH) / load(system[i], i))
        total += load(weights, i)
    for i in range(_DEPTH):
        store(weights, i, load(weights, i) / total)


@kernel
def solve(
    starts: Array,
    rows: Array,
    values: Array,
    u: Array,
    diagonal: Array,
    n: int,
    max_sweeps: Array,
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
    times the one it started with. After `max_sweeps[0]` sweeps it gives up, and sets that to 0.
    """
    A, m, last = (starts, rows, values), len(u), len(coefs) - 1
    lines = aligned(np.empty((2 * n + 8 * m + 1) * WIDTH))
    z, spare, own = lines[:n], lines[n : 2 * n], lines[2 * n :].reshape(8, m, WIDTH)
    b, start, current, past = own[0], own[1], own[2], own[3:]
    lower, upper, ratio = terms[2], terms[3], np.empty(m)
    listed, partner, main_row = np.empty(m, np.int64), np.empty(m, np.int64), np.empty(m, np.int64)
    leader, sizes = np.empty(n + 1, np.int64), np.empty(m)
    system, weights, settings = (
        np.empty((_DEPTH, _DEPTH + 1, WIDTH)),
        np.empty((_DEPTH, WIDTH)),
        np.empty((4, WIDTH)),
    )
    t, work = zeros(), 0.0

    for j in range(m):  # the row that holds much of a column, or n if none does
        main_row[j], most = n, 0.3 * diagonal[j]
        for i in range(starts[j], starts[j + 1] if len(rows) else starts[j]):
            if values[i] ** 2 > most:
                main_row[j], most = rows[i], values[i] ** 2

    for top in range(first, len(coefs), WIDTH):
        # In a chain, go on in a straight line from the last lambdas; the path is one between its kinks.
        goes_on = chain and top > first
        stride = strengths[top - 4, 0] - strengths[top - 1, 0] if goes_on else 0.0
        for lane in range(WIDTH):
            row = min(top + lane, last)
            settings[0, lane], settings[1, lane] = strengths[row, 0], strengths[row, 1]
            settings[2, lane], settings[3, lane] = targets[row, 0], targets[row, 1]
            ahead = min((strengths[top - 1, 0] - strengths[row, 0]) / stride, 3.0) if stride > 0 else 0.0
            source = top - 1 if goes_on else row
            for j in range(m):
                b[j, lane], start[j, lane] = coefs[source, j], gradients[source, j]
                new = b[j, lane] + ahead * (b[j, lane] - coefs[max(top - 4, 0), j])
                current[j, lane] = min(max(new if new * b[j, lane] > 0 else 0.0, lower[j]), upper[j])
        lam1, lam2, target = load(settings, 0), load(settings, 1), load(settings, 2)
        clear(z)
        t = zeros()
        for j in range(m if goes_on else 0):
            add(A, j, load(current, j) - load(b, j), z)
            t += u[j] * (load(current, j) - load(b, j))
            store(b, j, load(current, j))

        sweeps, is_done = 0, False
        while True:
            # Check every coordinate, and list those that are active or close to it.
            worst, count = zeros(), 0
            for i in range(n + 1):
                leader[i] = -1
            for j in range(m):
                value, l1, l2 = load(b, j), lam1 * terms[0, j], lam2 * terms[1, j]
                slope = load(start, j) + dot(A, j, z) - u[j] * t
                store(current, j, slope)
                new = _best(value, slope + l2 * value, diagonal[j] + l2, l1, lower[j], upper[j])
                worst = maximum(worst, absolute(new - value) * (diagonal[j] + l2))
                sizes[j] = largest(absolute(value))
                if lower[j] < upper[j] and (sizes[j] > 0 or largest(absolute(slope) - 0.98 * l1) > 0):
                    listed[count] = j
                    count += 1
                    if leader[main_row[j]] < 0 or sizes[j] > sizes[leader[main_row[j]]]:
                        leader[main_row[j]] = j
            if sweeps == 0:
                target = maximum(target, load(settings, 3) * worst)
            is_done = not largest(worst - target) > 0
            if is_done or sweeps >= max_sweeps[0] or (sweeps > 0 and work > _WORK_PER_CALL):
                break

            clear(spare)
            for at in range(count):
                j = listed[at]
                k, partner[j] = leader[main_row[j]], -1
                if main_row[j] < n and k != j:
                    add(A, k, zeros() + 1, spare)
                    overlap = largest(dot(A, j, spare)) - u[j] * u[k]
                    add(A, k, zeros() - 1, spare)
                    if overlap**2 > 0.5 * diagonal[j] * diagonal[k]:
                        partner[j], ratio[j] = k, overlap / diagonal[k]

            enough = maximum(0.5 * target, 1e-2 * worst)
            for sweep in range(200):
                for at in range(count if sweep % _DEPTH == 0 else 0):
                    store(past[0], at, load(b, listed[at]))
                moved, pending, lag = zeros(), zeros(), 0.0
                for at in range(count):
                    j, k = listed[at], partner[listed[at]]
                    value, l1, l2 = load(b, j), lam1 * terms[0, j], lam2 * terms[1, j]
                    slope, curvature, stepped = (
                        load(start, j) + dot(A, j, z) + l2 * value - u[j] * t,
                        diagonal[j] + l2,
                        value,
                    )
                    if k >= 0:  # minimize over k, then step jointly: k loses r times what j gains
                        k_value, k_l1, k_l2 = load(b, k), lam1 * terms[0, k], lam2 * terms[1, k]
                        k_slope, k_curvature = (
                            load(start, k) + dot(A, k, z) + k_l2 * k_value - u[k] * t,
                            diagonal[k] + k_l2,
                        )
                        k_new = _best(k_value, k_slope, k_curvature, k_l1, lower[k], upper[k])
                        overlap = ratio[j] * diagonal[k]
                        r, per_r = overlap / k_curvature, k_curvature * (1 / overlap)
                        flat, kink = maximum(curvature - r * overlap, 1e-9 * curvature), k_new * per_r
                        step = _best_between_kinks(
                            slope - r * k_slope, flat, 0 - value, l1, kink, k_l1 * absolute(r)
                        )
                        one_end, other_end = (k_new - lower[k]) * per_r, (k_new - upper[k]) * per_r
                        step = _clip(step, minimum(one_end, other_end), maximum(one_end, other_end))
                        step = _clip(step, lower[j] - value, upper[j] - value)
                        step = if_greater(absolute(step) * flat, 1e-6 * target, step, 0.0)  # duplicates tie
                        moved = maximum(
                            moved, maximum(absolute(step) * flat, absolute(k_new - k_value) * k_curvature)
                        )
                        k_new = _clip(
                            if_greater(absolute(step - kink), 0.0, k_new - r * step, 0.0), lower[k], upper[k]
                        )
                        add(A, k, k_new - k_value, z)
                        store(b, k, k_new)
                        pending += u[k] * (k_new - k_value)
                        slope, stepped = slope + overlap * (k_new - k_value) + curvature * step, value + step
                    new = _best(stepped, slope, curvature, l1, lower[j], upper[j])
                    if k >= 0:
                        new = if_greater(
                            absolute(new) * curvature, 1e-6 * target, new, _clip(zeros(), lower[j], upper[j])
                        )
                    moved = maximum(moved, absolute(new - stepped) * curvature)
                    add(A, j, new - value, z)
                    store(b, j, new)
                    pending += u[j] * (new - value)
                    lag += u[j] ** 2 / diagonal[j]
                    if lag > 0.05:  # until then, the next coordinates need not wait for this one
                        t, pending, lag = t + pending, zeros(), 0.0
                t += pending
                for at in range(count):
                    store(past[sweep % _DEPTH + 1], at, load(b, listed[at]))
                work, sweeps = work + len(values), sweeps + 1
                if not largest(moved - enough) > 0 or work > 2 * _WORK_PER_CALL:
                    break
                if sweep % _DEPTH < _DEPTH - 1:
                    continue

                # Extrapolate, and keep the result in the lanes where it is better.
                steps = past[_DEPTH]
                _anderson_weights(past, count, system, weights)
                clear(spare)
                gain, shift = zeros(), zeros()
                for at in range(count):
                    j, value, step = listed[at], load(steps, at), zeros()
                    for i in range(_DEPTH - 1):
                        step += load(weights, i) * (load(past[i + 1], at) - value)
                    step = (
                        _clip(if_greater((value + step) * value, 0.0, value + step, 0.0), lower[j], upper[j])
                        - value
                    )
                    store(steps, at, step)
                    add(A, j, step, spare)
                    shift += u[j] * step
                    slope = load(start, j) + lam2 * terms[1, j] * (value + 0.5 * step)
                    gain -= step * (slope + if_greater(value, 0.0, lam1, 0 - lam1) * terms[0, j])
                for i in range(n):
                    gain -= load(spare, i) * (load(z, i) + 0.5 * load(spare, i))
                gain += shift * (t + 0.5 * shift)
                for at in range(count):
                    store(b, listed[at], load(b, listed[at]) + if_greater(gain, 0.0, load(steps, at), 0.0))
                for i in range(n):
                    store(z, i, load(z, i) + if_greater(gain, 0.0, load(spare, i), 0.0))
                t += if_greater(gain, 0.0, shift, 0.0)

        store(settings, 2, target)
        for row in range(top, min(top + WIDTH, last + 1)):
            targets[row, 0], targets[row, 1] = settings[2, row - top], 0.0
            for j in range(m):
                coefs[row, j], gradients[row, j] = b[j, row - top], current[j, row - top]
        if sweeps >= max_sweeps[0] and not is_done:
            max_sweeps[0] = 0
            break
        if not is_done:
            return top
    return len(coefs)

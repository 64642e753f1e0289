"""The solver for working sets too large to factor: the problem of `active_set`, with H = A'WA - u u'.

Coordinate descent as in Friedman, Hastie and Tibshirani (2010), "Regularization paths for generalized
linear models via coordinate descent", but on eight lambdas at once, one in each vector lane and each with
weights W of its own. It keeps z = W A d and t = u'd, so that the gradient of coordinate j is its starting
value + A_j'z - u_j t. Two things speed it up on correlated columns:

- Sparse columns whose mass lies in the same row are near duplicates. Each also takes a joint step with
  the largest of them, along the direction that changes the fit least.
- Every few sweeps, Anderson extrapolation combines their results, as in Bertrand and Massias (2021),
  "Anderson acceleration of coordinate descent".
"""

import numpy as np

from shrinkpath.arrays import Array
from shrinkpath.kernels.columns import add, add_weighted, aligned, clear, dot
from shrinkpath.kernels.jit import helper, kernel, routine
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
_PERIOD = 4  # sweeps between extrapolations
_DEPTH = 2 * _PERIOD  # sweeps that each combines; the overlap saves up to half of all sweeps
_UNLISTED, _ALONE = -2, -1  # in place of a partner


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


@routine
def _anderson_shares(moves: Array, listed: Array, done: int, products: Array, system: Array) -> None:
    """Find the mean of the last sweeps' results, by weights that make the mean of their moves shortest.

    Sweep i's move is in `moves[i % _DEPTH]`. What the mean takes back of it goes to `system[i % _DEPTH, -1]`.
    """
    depth = min(done, _DEPTH)
    for new in range(done - _PERIOD, done):
        for old in range(done - depth, new + 1):
            first, second, product = moves[new % _DEPTH], moves[old % _DEPTH], zeros()
            for j in listed:
                product += load(first, j) * load(second, j)
            store(products[new % _DEPTH], old % _DEPTH, product)
            store(products[old % _DEPTH], new % _DEPTH, product)
    for i in range(depth):
        for k in range(depth):
            store(system[i], k, load(products[i], k))
        store(system[i], i, load(products[i], i) * (1 + 1e-9) + 1e-200)
        store(system[i], _DEPTH, zeros() + 1)
    for i in range(depth):  # Gauss-Jordan
        for other in range(depth):
            factor = load(system[other], i) / load(system[i], i) * (1.0 if other != i else 0.0)
            for k in range(_DEPTH + 1):
                store(system[other], k, load(system[other], k) - factor * load(system[i], k))
    total = zeros()
    for sweep in range(done - depth, done):
        line = system[sweep % _DEPTH]
        weight = load(line, _DEPTH) / load(line, sweep % _DEPTH)
        store(line, _DEPTH, total)
        total += weight
    for i in range(depth):
        store(system[i], _DEPTH, load(system[i], _DEPTH) / total)


@kernel
def solve(
    starts: Array,
    rows: Array,
    values: Array,
    weights: Array,
    u: Array,
    diagonal: Array,
    terms: Array,
    settings: Array,
    b: Array,
    gradients: Array,
    guesses: Array,
    sweeps_left: Array,
) -> bool:
    """Solve in place, beginning at `guesses`, and say whether that is over. Each lane is a problem.

    The lines of `settings` are the strengths of the l1 and the l2 `terms`, the violation to get under,
    and the share of the first violation that will do too. It gives up when no sweeps are left.
    """
    A, m, n = (starts, rows, values), len(u), len(weights)
    lines = aligned(np.empty((2 * n + 2 * m + 1) * WIDTH))
    z, spare, start, jumps = lines[:n], lines[n : 2 * n], lines[2 * n : 2 * n + m], lines[2 * n + m :]
    moves, lower, upper = np.empty((_DEPTH, m, WIDTH), np.float32), terms[2], terms[3]
    listed, partner, main_row = np.empty(m, np.int64), np.empty(m, np.int64), np.empty(m, np.int64)
    leader, sizes, lags, overlaps = np.empty(n + 1, np.int64), np.empty(m), np.empty(m), guesses
    system, products = np.empty((_DEPTH, _DEPTH + 1, WIDTH)), np.empty((_DEPTH, _DEPTH + 1, WIDTH))
    lam1, lam2, target, share = load(settings, 0), load(settings, 1), load(settings, 2), load(settings, 3)
    t, done, jumped = zeros(), 0, zeros()

    clear(z)
    for j in range(m):
        main_row[j], most = n, 0.3 * diagonal[j, 0]  # the row that holds much of a column, or n if none does
        for i in range(starts[j], starts[j + 1] if len(rows) else starts[j]):
            if values[i] ** 2 * weights[rows[i], 0] > most:
                main_row[j], most = rows[i], values[i] ** 2 * weights[rows[i], 0]
        lags[j], partner[j] = u[j, 0] ** 2 / diagonal[j, 0], _UNLISTED
        store(start, j, load(gradients, j))
        step = load(guesses, j) - load(b, j)
        if largest(absolute(step)) > 0:
            add_weighted(A, j, step, weights, z)
            t += load(u, j) * step
            store(b, j, load(guesses, j))

    while True:
        # Check every coordinate, and list those that are active or close to it.
        worst, count = zeros(), 0
        for i in range(n + 1):
            leader[i] = -1
        for j in range(m):
            value, l1, l2 = load(b, j), lam1 * terms[0, j], lam2 * terms[1, j]
            slope, curvature = load(start, j) + dot(A, j, z) - load(u, j) * t, load(diagonal, j) + l2
            store(gradients, j, slope)
            new = _best(value, slope + l2 * value, curvature, l1, lower[j], upper[j])
            worst = maximum(worst, absolute(new - value) * curvature)
            sizes[j] = largest(absolute(value))
            is_near = sizes[j] > 0 or largest(absolute(slope) - 0.98 * l1) > 0
            if partner[j] == _UNLISTED and lower[j] < upper[j] and is_near:
                partner[j] = _ALONE
                store(jumps, j, zeros())
                for i in range(min(done, _DEPTH)):
                    store(moves[i], j, zeros())
            if partner[j] != _UNLISTED:
                listed[count] = j
                count += 1
                if leader[main_row[j]] < 0 or sizes[j] > sizes[leader[main_row[j]]]:
                    leader[main_row[j]] = j
        target, share = maximum(target, share * worst), zeros()
        is_over = not largest(worst - target) > 0 or sweeps_left[0] < 0
        if is_over or done * len(values) > _WORK_PER_CALL:
            store(settings, 2, target)
            store(settings, 3, share)
            return is_over

        clear(spare)
        for at in range(count):
            j = listed[at]
            k, partner[j] = leader[main_row[j]], _ALONE
            if main_row[j] < n and k != j:
                add_weighted(A, k, zeros() + 1, weights, spare)
                overlap = dot(A, j, spare) - load(u, j) * load(u, k)
                add_weighted(A, k, zeros() - 1, weights, spare)
                if largest(0.5 * load(diagonal, j) * load(diagonal, k) - overlap * overlap) < 0:
                    partner[j] = k
                    store(overlaps, j, overlap)

        enough = maximum(0.5 * target, 1e-2 * worst)
        for _ in range(200):
            moved, pending, lag, move = zeros(), zeros(), 0.0, moves[done % _DEPTH]
            for at in range(count):
                store(move, listed[at], zeros())
            for at in range(count):
                j, k = listed[at], partner[listed[at]]
                value, l1, l2 = load(b, j), lam1 * terms[0, j], lam2 * terms[1, j]
                slope = load(start, j) + dot(A, j, z) + l2 * value - load(u, j) * t
                curvature, stepped = load(diagonal, j) + l2, value
                if k >= 0:  # minimize over k, then step jointly: k loses r times what j gains
                    k_value, k_l1, k_l2 = load(b, k), lam1 * terms[0, k], lam2 * terms[1, k]
                    k_slope = load(start, k) + dot(A, k, z) + k_l2 * k_value - load(u, k) * t
                    k_curvature, overlap = load(diagonal, k) + k_l2, load(overlaps, j)
                    k_new = _best(k_value, k_slope, k_curvature, k_l1, lower[k], upper[k])
                    r, per_r = overlap / k_curvature, k_curvature / overlap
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
                    add_weighted(A, k, k_new - k_value, weights, z)
                    store(b, k, k_new)
                    store(move, k, load(move, k) + k_new - k_value)
                    pending += load(u, k) * (k_new - k_value)
                    slope, stepped = slope + overlap * (k_new - k_value) + curvature * step, value + step
                new = _best(stepped, slope, curvature, l1, lower[j], upper[j])
                if k >= 0:
                    new = if_greater(
                        absolute(new) * curvature, 1e-6 * target, new, _clip(zeros(), lower[j], upper[j])
                    )
                moved = maximum(moved, absolute(new - stepped) * curvature)
                add_weighted(A, j, new - value, weights, z)
                store(b, j, new)
                store(move, j, load(move, j) + new - value)
                pending, lag = pending + load(u, j) * (new - value), lag + lags[j]
                if lag > 0.05:  # until then, the next coordinates need not wait for this one
                    t, pending, lag = t + pending, zeros(), 0.0
            t += pending
            done += 1
            sweeps_left[0] -= 1

            if done % _PERIOD == 0:  # extrapolate, and keep the result in the lanes where it is better
                _anderson_shares(moves, listed[:count], done, products, system)
                clear(spare)
                gain, shift, jump_share = zeros(), zeros(), load(system[(done - _PERIOD) % _DEPTH], _DEPTH)
                for at in range(count):
                    j = listed[at]
                    value = load(b, j)
                    new = value - jump_share * if_greater(jumped, 0.0, load(jumps, j), 0.0)
                    for i in range(min(done, _DEPTH)):
                        new -= load(system, (_DEPTH + 1) * i + _DEPTH) * load(moves, i * m + j)
                    step = _clip(if_greater(new * value, 0.0, new, 0.0), lower[j], upper[j]) - value
                    store(jumps, j, step)
                    add(A, j, step, spare)
                    shift += load(u, j) * step
                    slope = load(start, j) + lam2 * terms[1, j] * (value + 0.5 * step)
                    gain -= step * (slope + if_greater(value, 0.0, lam1, 0 - lam1) * terms[0, j])
                for i in range(n):
                    gain -= load(spare, i) * (load(z, i) + 0.5 * load(weights, i) * load(spare, i))
                jumped = gain + shift * (t + 0.5 * shift)
                for at in range(count):
                    j = listed[at]
                    store(b, j, load(b, j) + if_greater(jumped, 0.0, load(jumps, j), 0.0))
                for i in range(n):
                    store(z, i, load(z, i) + if_greater(jumped, 0.0, load(weights, i) * load(spare, i), 0.0))
                t += if_greater(jumped, 0.0, shift, 0.0)
            if not largest(moved - enough) > 0 or done * len(values) > _WORK_PER_CALL or sweeps_left[0] < 0:
                break

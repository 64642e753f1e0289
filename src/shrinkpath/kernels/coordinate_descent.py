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

from typing import Any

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
DEPTH = 2 * _PERIOD  # sweeps that each combines; the overlap saves up to half of all sweeps
_TIE = 1e-6  # of the target: a smaller step would only share a coefficient out among duplicates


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

    Sweep i's move is in `moves[i % DEPTH]`. What the mean takes back of it goes to `system[i % DEPTH, -1]`.
    """
    depth = min(done, DEPTH)
    for new in range(done - _PERIOD, done):
        for old in range(done - depth, new + 1):
            first, second, product = moves[new % DEPTH], moves[old % DEPTH], zeros()
            for j in listed:
                product += load(first, j) * load(second, j)
            store(products[new % DEPTH], old % DEPTH, product)
            store(products[old % DEPTH], new % DEPTH, product)
    for i in range(depth):
        for k in range(depth):
            store(system[i], k, load(products[i], k))
        store(system[i], i, load(products[i], i) * (1 + 1e-9) + 1e-200)
        store(system[i], DEPTH, zeros() + 1)
    for i in range(depth):  # Gauss-Jordan
        for other in range(depth):
            factor = load(system[other], i) / load(system[i], i) * (1.0 if other != i else 0.0)
            for k in range(DEPTH + 1):
                store(system[other], k, load(system[other], k) - factor * load(system[i], k))
    total = zeros()
    for sweep in range(done - depth, done):
        line = system[sweep % DEPTH]
        weight = load(line, DEPTH) / load(line, sweep % DEPTH)
        store(line, DEPTH, total)
        total += weight
    for i in range(depth):
        store(system[i], DEPTH, load(system[i], DEPTH) / total)


@helper
def _slope(model: Any, j: int, z: Array, t: Lanes) -> Lanes:
    A, _, u, _, start = model
    return load(start, j) + dot(A, j, z) - load(u, j) * t


@helper
def _joint_step(
    model: Any, penalty: Any, point: Any, j: int, k: int, slope: Lanes, overlap: Lanes, t: Lanes
) -> tuple[Lanes, Lanes, Lanes]:
    """Minimize over k, then step jointly: k loses r times what j gains.

    Returns j's step, k's new value, and how far that moves the gradients.
    """
    diagonal, (terms, settings), (b, z) = model[3], penalty, point
    lam1, lam2, target = load(settings, 0), load(settings, 1), load(settings, 2)
    value, l1, curvature = load(b, j), lam1 * terms[0, j], load(diagonal, j) + lam2 * terms[1, j]
    k_value, k_l1, k_l2, lower, upper = (
        load(b, k),
        lam1 * terms[0, k],
        lam2 * terms[1, k],
        terms[2, k],
        terms[3, k],
    )
    k_slope, k_curvature = _slope(model, k, z, t) + k_l2 * k_value, load(diagonal, k) + k_l2
    k_new = _best(k_value, k_slope, k_curvature, k_l1, lower, upper)
    r, per_r = overlap / k_curvature, k_curvature / overlap
    flat, kink = maximum(curvature - r * overlap, 1e-9 * curvature), k_new * per_r
    step = _best_between_kinks(slope - r * k_slope, flat, 0 - value, l1, kink, k_l1 * absolute(r))
    one_end, other_end = (k_new - lower) * per_r, (k_new - upper) * per_r
    step = _clip(step, minimum(one_end, other_end), maximum(one_end, other_end))
    step = _clip(step, terms[2, j] - value, terms[3, j] - value)
    step = if_greater(absolute(step) * flat, _TIE * target, step, 0.0)
    moved = maximum(absolute(step) * flat, absolute(k_new - k_value) * k_curvature)
    return step, _clip(if_greater(absolute(step - kink), 0.0, k_new - r * step, 0.0), lower, upper), moved


@routine
def _sweep(model: Any, penalty: Any, point: Any, t: Lanes, listed: Array, pairs: Any, move: Array) -> Any:
    """Give each listed coordinate its best value. Returns t, and the largest change in a gradient."""
    (A, weights, u, diagonal, _), (terms, settings), (b, z), (partner, overlaps) = (
        model,
        penalty,
        point,
        pairs,
    )
    lam1, lam2, target = load(settings, 0), load(settings, 1), load(settings, 2)
    moved, pending, lag = zeros(), zeros(), 0.0
    for at in range(len(listed)):
        store(move, listed[at], zeros())
    for at in range(len(listed)):
        j, k = listed[at], partner[listed[at]]
        value, l2, lower, upper = load(b, j), lam2 * terms[1, j], terms[2, j], terms[3, j]
        slope, curvature, stepped = _slope(model, j, z, t) + l2 * value, load(diagonal, j) + l2, value
        if k >= 0:
            step, k_new, change = _joint_step(model, penalty, point, j, k, slope, load(overlaps, j), t)
            k_step = k_new - load(b, k)
            add_weighted(A, k, k_step, weights, z)
            store(b, k, k_new)
            store(move, k, load(move, k) + k_step)
            moved, pending = maximum(moved, change), pending + load(u, k) * k_step
            slope, stepped = slope + load(overlaps, j) * k_step + curvature * step, value + step
        new = _best(stepped, slope, curvature, lam1 * terms[0, j], lower, upper)
        if k >= 0:
            new = if_greater(absolute(new) * curvature, _TIE * target, new, _clip(zeros(), lower, upper))
        moved = maximum(moved, absolute(new - stepped) * curvature)
        add_weighted(A, j, new - value, weights, z)
        store(b, j, new)
        store(move, j, load(move, j) + new - value)
        pending, lag = pending + load(u, j) * (new - value), lag + u[j, 0] * u[j, 0] / diagonal[j, 0]
        if lag > 0.05:  # until then, the next coordinates need not wait for this one
            t, pending, lag = t + pending, zeros(), 0.0
    return t + pending, moved


@routine
def _extrapolate(
    model: Any, penalty: Any, point: Any, t: Lanes, listed: Array, history: Any, done: int, spare: Array
) -> Lanes:
    """Jump in the lanes where that is better, and leave the jump in the history. Returns t."""
    (A, weights, u, _, start), (terms, settings), (b, z) = model, penalty, point
    (moves, jumps, system), lam1, lam2 = history, load(settings, 0), load(settings, 1)
    gain, shift, jump_share = zeros(), zeros(), load(system[(done - _PERIOD) % DEPTH], DEPTH)
    clear(spare)
    for at in range(len(listed)):
        j = listed[at]
        value = load(b, j)
        new = value - jump_share * load(jumps, j)
        for i in range(min(done, DEPTH)):
            new -= load(system, (DEPTH + 1) * i + DEPTH) * load(moves, i * len(b) + j)
        step = _clip(if_greater(new * value, 0.0, new, 0.0), terms[2, j], terms[3, j]) - value
        store(jumps, j, step)
        add(A, j, step, spare)
        shift += load(u, j) * step
        slope = load(start, j) + lam2 * terms[1, j] * (value + 0.5 * step)
        gain -= step * (slope + if_greater(value, 0.0, lam1, 0 - lam1) * terms[0, j])
    for i in range(len(z)):
        gain -= load(spare, i) * (load(z, i) + 0.5 * load(weights, i) * load(spare, i))
    gain += shift * (t + 0.5 * shift)
    for at in range(len(listed)):
        j = listed[at]
        store(jumps, j, if_greater(gain, 0.0, load(jumps, j), 0.0))
        store(b, j, load(b, j) + load(jumps, j))
    for i in range(len(z)):
        store(z, i, load(z, i) + if_greater(gain, 0.0, load(weights, i) * load(spare, i), 0.0))
    return t + if_greater(gain, 0.0, shift, 0.0)


@routine
def _check(model: Any, penalty: Any, point: Any, t: Lanes, gradients: Array, is_near: Array) -> Lanes:
    """Write the gradients, mark the coordinates that are active or near it; return the worst violation."""
    diagonal, (terms, settings), (b, z), worst = model[3], penalty, point, zeros()
    for j in range(len(b)):
        value, l1, l2 = load(b, j), load(settings, 0) * terms[0, j], load(settings, 1) * terms[1, j]
        slope, curvature = _slope(model, j, z, t), load(diagonal, j) + l2
        store(gradients, j, slope)
        new = _best(value, slope + l2 * value, curvature, l1, terms[2, j], terms[3, j])
        worst = maximum(worst, absolute(new - value) * curvature)
        if terms[2, j] < terms[3, j] and largest(maximum(absolute(value), absolute(slope) - 0.98 * l1)) > 0:
            is_near[j] = 1
    return worst


@routine
def _pair(
    model: Any, b: Array, listed: Array, pairs: Any, main_row: Array, leader: Array, spare: Array
) -> None:
    """Give each column the largest coefficient among its near duplicates as a partner."""
    ((starts, rows, values), weights, u, diagonal, _), (partner, overlaps), n = model, pairs, len(spare)
    for i in range(n + 1):
        leader[i] = -1
    for at in range(len(listed)):
        j = listed[at]
        main_row[j], most = n, 0.3 * diagonal[j, 0]  # the row that holds much of a column, or n if none does
        for i in range(starts[j], starts[j + 1] if len(rows) else starts[j]):
            share = values[i] * values[i] * weights[rows[i], 0]
            if share > most:
                main_row[j], most = rows[i], share
        k = leader[main_row[j]]
        if k < 0 or largest(absolute(load(b, j))) > largest(absolute(load(b, k))):
            leader[main_row[j]] = j
    clear(spare)
    for at in range(len(listed)):
        j = listed[at]
        k, partner[j] = leader[main_row[j]], -1
        if main_row[j] < n and k != j:
            add_weighted(model[0], k, zeros() + 1, weights, spare)
            overlap = dot(model[0], j, spare) - load(u, j) * load(u, k)
            add_weighted(model[0], k, zeros() - 1, weights, spare)
            if largest(0.5 * load(diagonal, j) * load(diagonal, k) - overlap * overlap) < 0:
                partner[j] = k
                store(overlaps, j, overlap)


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
    moves: Array,
    sweeps_left: Array,
) -> bool:
    """Solve in place, beginning at `guesses`, and say whether that is over. Each lane is a problem.

    The lines of `settings` are the strengths of the l1 and the l2 `terms`, the violation to get under,
    and the share of the first violation that will do too. It gives up when no sweeps are left.
    `moves` is zeros, (DEPTH, m, WIDTH) in float32, for the history; `guesses` is overwritten.
    """
    A, m, n = (starts, rows, values), len(u), len(weights)
    lines = aligned(np.empty((2 * n + 2 * m + 1) * WIDTH))
    z, spare, start, jumps = lines[:n], lines[n : 2 * n], lines[2 * n : 2 * n + m], lines[2 * n + m :]
    numbers, tables = np.empty((5, max(m, n + 1)), np.int64), np.empty((2, DEPTH, DEPTH + 1, WIDTH))
    model, penalty, point = (A, weights, u, diagonal, start), (terms, settings), (b, z)
    is_near, pairs, t = numbers[0], (numbers[1], guesses), zeros()
    done: Any = np.int64(0)  # sweeps; for a literal 0 the routines would be compiled twice
    clear(lines)
    for j in range(m):
        step, is_near[j] = load(guesses, j) - load(b, j), 0
        store(start, j, load(gradients, j))
        if largest(absolute(step)) > 0:
            add_weighted(A, j, step, weights, z)
            t += load(u, j) * step
            store(b, j, load(guesses, j))

    while True:
        worst, count = _check(model, penalty, point, t, gradients, is_near), 0
        store(settings, 2, maximum(load(settings, 2), load(settings, 3) * worst))
        store(settings, 3, zeros())
        is_over = not largest(worst - load(settings, 2)) > 0 or sweeps_left[0] < 0
        if is_over or done * len(values) > _WORK_PER_CALL:
            return is_over
        for j in range(m):
            numbers[2, count] = j
            count += is_near[j]
        listed, enough = numbers[2, :count], maximum(0.5 * load(settings, 2), 1e-2 * worst)
        _pair(model, b, listed, pairs, numbers[3], numbers[4], spare)
        for _ in range(200):
            t, moved = _sweep(model, penalty, point, t, listed, pairs, moves[done % DEPTH])
            done += 1
            sweeps_left[0] -= 1
            if done % _PERIOD == 0:
                _anderson_shares(moves, listed, done, tables[0], tables[1])
                t = _extrapolate(model, penalty, point, t, listed, (moves, jumps, tables[1]), done, spare)
            if not largest(moved - enough) > 0 or done * len(values) > _WORK_PER_CALL or sweeps_left[0] < 0:
                break

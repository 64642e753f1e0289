"""The exact solver for a quadratic with an elastic-net penalty and bounds.

It follows the active-set method of Osborne, Presnell and Turlach (2000), "On the LASSO and its dual", with
three changes: it takes bounds, adds several coordinates at a time, and extrapolates along the path.

It minimizes  g'd + d'Hd / 2 + sum l1 |b + d| + l2 (b + d)^2 / 2  over d. The coordinates that are
neither at zero nor at a bound are *active*, and R'R = H + diag(l2) on them. With their signs fixed
the problem is linear: step toward its solution, drop a coordinate that reaches zero or a bound on
the way, and once there add the coordinates that violate optimality most.

A column that depends on the active ones gets a tiny pivot. The next step then runs along the
direction that leaves the fit unchanged until another coordinate drops, which is the swap it needs.
"""

import math
from typing import Any

import numpy as np

from shrinkpath.arrays import Array
from shrinkpath.kernels.cholesky import drop, extend, solve_lower, solve_upper
from shrinkpath.kernels.jit import long_kernel, routine, unsigned
from shrinkpath.kernels.lanes import WIDTH

_DEPENDENT = 1e-9  # a column depends on the active ones if they leave less than this share of its variance
_WORK_PER_CALL = 2e9  # multiplications before returning to Python, which can then notice Ctrl-C


@routine
def _update_gradient(H: Array, b: Array, g: Array, before: Array, moved: Array) -> None:
    """Bring the gradient from the point `before` up to b."""
    count = 0
    for j in range(len(b)):
        moved[count] = j
        count += b[j] != before[j]
    for i in range(0, count, 4):
        p, q, r, s = (
            moved[i],
            moved[min(i + 1, count - 1)],
            moved[min(i + 2, count - 1)],
            moved[min(i + 3, count - 1)],
        )
        dp, dq = b[p] - before[p], (b[q] - before[q]) * (i + 1 < count)
        dr, ds = (b[r] - before[r]) * (i + 2 < count), (b[s] - before[s]) * (i + 3 < count)
        for j in range(len(b)):
            g[j] += dp * H[p, j] + dq * H[q, j] + dr * H[r, j] + ds * H[s, j]


@routine
def _refactor(factor: Any, size: int, point: Any, penalty: Any, chosen: Array) -> tuple[int, float]:
    """Bring the factor and the signs to this point; a sign of 0 marks a coordinate as inactive.

    Returns R's size and the work done. It may stop short once that is a call's worth.
    """
    (_, R, active, _, x), (b, _, sign, slope), (_, l2, lower, upper) = factor, point, penalty
    for j in range(len(b)):
        sign[j] = slope[j] = 0.0
    for position in range(size - 1, -1, -1):
        j = active[position]
        if b[j] != 0 and lower[j] < b[j] < upper[j]:
            sign[j] = math.copysign(1.0, b[j])
        else:
            drop(R, active, size, position, slope, x)
            size -= 1
    count, work = 0, 0.0
    for j in range(len(b)):
        if sign[j] == 0 and b[j] != 0 and lower[j] < b[j] < upper[j] and work <= _WORK_PER_CALL:
            chosen[count], sign[j] = j, math.copysign(1.0, b[j])
            count, work = count + 1, work + (size + count) ** 2 / 4
    return extend(factor, size, chosen[:count], l2, -math.inf, False) if count else size, work


@routine
def _extrapolate_path(
    active: Array, point: Any, penalty: Any, earlier: Array, ahead: float, trend: Array
) -> bool:
    """While the active set holds, the lasso's path is a straight line, and needs no solve."""
    (b, g, _, new), (_, _, lower, upper), fits = point, penalty, True
    for position in range(len(active)):
        j = unsigned(active[position])
        new[position] = b[j] + ahead * (b[j] - earlier[j])
        fits &= new[position] * b[j] > 0 and lower[j] < new[position] < upper[j]
    if fits:
        for position in range(len(active)):
            b[unsigned(active[position])] = new[position]
        for j in range(len(g)):
            g[j] += ahead * trend[j]
    return fits


@routine
def _is_stationary(
    active: Array, point: Any, penalty: Any, norms: Array, noise: float, rounding: float
) -> bool:
    """Work out the active coordinates' slopes, and whether they are all only rounding."""
    (b, g, sign, slope), (l1, l2, _, _), stationary = point, penalty, True
    for position in range(len(active)):
        j = unsigned(active[position])
        slope[position] = g[j] + l2[j] * b[j] + l1[j] * sign[j]
        stationary &= abs(slope[position]) <= noise * norms[j] + rounding * abs(g[j])
    for position in range(len(active) if stationary else 0):
        slope[position] = 0.0  # which spares the next step most of its forward solve
    return stationary


@routine
def _violators(
    point: Any,
    penalty: Any,
    norms: Array,
    tolerance: float,
    ahead: float,
    trend: Array,
    most: int,
    scratch: Any,
) -> int:
    """List the worst few inactive coordinates in `chosen`, and their signs to be in `way`."""
    (b, g, sign, _), (l1, l2, lower, upper), (chosen, indices, excess, way) = point, penalty, scratch
    count = 0
    for j in range(len(b)):
        if sign[j] != 0:
            continue
        descent = -g[j] - ahead * trend[j] - l2[j] * b[j] - (0.0 if b[j] == 0 else math.copysign(l1[j], b[j]))
        over = abs(descent) - (l1[j] if b[j] == 0 else 0.0)
        if over > tolerance * norms[j] and b[j] != (upper[j] if descent > 0 else lower[j]):
            indices[count], excess[count] = j, over / norms[j]
            way[j] = math.copysign(1.0, b[j] if b[j] != 0 else descent)
            count += 1
    for at in range(min(count, most)):
        worst = 0
        for candidate in range(count):  # of duplicates the first wins, whatever the rounding
            if excess[candidate] > 1.001 * excess[worst]:
                worst = candidate
        chosen[at], excess[worst] = indices[worst], -1.0
    return min(count, most)


@routine
def _step(factor: Any, size: int, point: Any, penalty: Any) -> int:
    """Cancel the slopes, dropping each coordinate that meets zero or a bound first. Returns R's new size."""
    (_, R, active, _, x), (b, _, sign, slope), (l1, _, lower, upper) = factor, point, penalty
    solve_lower(R, size, slope)  # in this form it outlasts a drop
    while size > 0:
        for position in range(size):
            x[position] = -slope[position]
        solve_upper(R, size, x)
        step, blocked, stop = 1.0, -1, 0.0
        for position in range(size):
            j = unsigned(active[position])
            limit = upper[j] if x[position] > 0 else lower[j]
            if l1[j] > 0 and x[position] * sign[j] < 0 and limit * sign[j] < 0:
                limit = 0.0
            if abs(limit - b[j]) < step * abs(x[position]):
                step, blocked, stop = abs((limit - b[j]) / x[position]), position, limit
        for position in range(size):
            j = unsigned(active[position])
            b[j] = min(max(b[j] + step * x[position], lower[j]), upper[j])
            slope[position] *= 1 - step
        if blocked < 0:
            break
        b[active[blocked]], sign[active[blocked]] = stop, 0.0
        drop(R, active, size, blocked, slope, x)
        size -= 1
    return size


@long_kernel
def solve(
    H: Array,
    R: Array,
    active: Array,
    state: Array,
    coefs: Array,
    gradients: Array,
    strengths: Array,
    terms: Array,
    norms: Array,
    rounding: float,
    residual_size: float,
    hessian_error: float,
    chain: bool,
    first: int,
) -> int:
    """Solve in place for each row of `coefs` from `first` on; return the first row not yet finished.

    l1 and l2 are `strengths[row]` times the first two rows of `terms`, whose others are the bounds.
    With `chain`, each row starts from the solution before it. `state` holds R's size and its l2.
    `hessian_error` is H's relative error, as when it was summed in single precision.
    """
    m = len(H)
    size, work, steady = int(state[0]), 0.0, 0  # steady counts the rows since the active set changed
    table, chosen, indices = np.empty((12, m)), np.empty(m + 1, np.int64), np.empty(m + 1, np.int64)
    b, g, sign, slope, l1, l2 = table[0], table[1], table[2], table[3], table[4], table[5]
    before, origin, trend, way = table[6], table[7], table[8], table[9]
    point, penalty, scratch = (
        (b, g, sign, slope),
        (l1, l2, terms[2], terms[3]),
        (chosen, indices, table[10], way),
    )
    factor = H, R, active, np.empty((m + 1, WIDTH)), table[11]

    for row in range(first, len(coefs)):
        stride = strengths[row - 2, 0] - strengths[row - 1, 0] if chain and row > first + 1 else 0.0
        ahead = (strengths[row - 1, 0] - strengths[row, 0]) / stride if stride > 0 else 0.0
        for j in range(m):
            trend[j] = g[j] - gradients[row - 2, j] if ahead > 0 else 0.0
            if row == first or not chain:
                b[j], g[j], origin[j] = coefs[row, j], gradients[row, j], coefs[row, j]
            l1[j], l2[j] = strengths[row, 0] * terms[0, j], strengths[row, 1] * terms[1, j]
        if strengths[row, 1] != state[1]:
            size, state[1] = 0, strengths[row, 1]
        if row == first or not chain or size == 0:
            size, effort = _refactor(factor, size, point, penalty, chosen)
            work += effort
        is_straight = steady > 0 and 0 < ahead <= 1 and strengths[row, 1] == 0
        if is_straight and _extrapolate_path(active[:size], point, penalty, coefs[row - 2], ahead, trend):
            ahead = 0.0
        steady, idle = steady + 1, 0  # idle counts the steps since a coordinate was added

        for attempt in range(100 + 10 * m):
            if work > _WORK_PER_CALL:
                break
            noise, travel = rounding * residual_size, 0.0
            for j in range(m):
                noise, before[j] = noise + rounding * norms[j] * abs(b[j]), b[j]
                travel += (norms[j] * (b[j] - origin[j])) ** 2
            tolerance = noise + hessian_error * math.sqrt(travel)  # what the gradient may be off by
            stationary = _is_stationary(active[:size], point, penalty, norms, noise, rounding)

            # Before the first step at a new lambda, gradients are judged by where they are heading.
            grown, is_guess = size, attempt == 0 and not stationary
            if not is_guess or ahead > 0:
                count = _violators(
                    point, penalty, norms, tolerance, ahead * is_guess, trend, 8 + size // 4, scratch
                )
                if count:  # a dependent column waits its turn, or duplicates would share a coefficient
                    grown = extend(
                        factor, size, chosen[:count], l2, _DEPENDENT + 10 * hessian_error, not is_guess
                    )
                    work += count * size * size / 4
            for position in range(size, grown):
                j = active[position]
                sign[j], slope[position] = way[j], g[j] + l2[j] * b[j] + l1[j] * way[j]
            idle = 0 if grown > size else idle + 1
            if (stationary and idle) or idle > 5:
                break
            size = _step(factor, grown, point, penalty)
            _update_gradient(H, b, g, before, indices)
            if idle == 0 or size < grown:
                steady = 0
            work += size * m + 2 * (1 + grown - size) * grown * grown

        for j in range(m):
            coefs[row, j], gradients[row, j] = b[j], g[j]
        state[0] = size
        if work > _WORK_PER_CALL:
            return row
    return len(coefs)

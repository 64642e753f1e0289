"""The exact solver for a quadratic with an elastic-net penalty and bounds.

It minimizes  g'd + d'Hd / 2 + sum l1 |b + d| + l2 (b + d)^2 / 2  over d. The coordinates that are
neither at zero nor at a bound are *active*, and R'R = H + diag(l2) on them. With their signs fixed
the problem is linear: step toward its solution, drop a coordinate that reaches zero or a bound on
the way, and once there add the coordinates that violate optimality most.

A column that depends on the active ones gets a tiny pivot. The next step then runs along the
direction that leaves the fit unchanged until another coordinate drops, which is the swap it needs.
"""

import math

import numpy as np

from shrinkpath.arrays import Array
from shrinkpath.kernels.columns import aligned
from shrinkpath.kernels.jit import helper, kernel, unsigned
from shrinkpath.kernels.lanes import WIDTH, load, store, zeros

_TINY_PIVOT = 1e-14
_DEPENDENT = 1e-9
_WORK_PER_CALL = 2e9  # multiplications before returning to Python, which can then notice Ctrl-C


@helper
def _solve_lower(R: Array, size: int, x: Array) -> None:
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


@helper
def _solve_upper(R: Array, size: int, x: Array) -> None:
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


@helper
def _prepare(H: Array, R: Array, active: Array, size: int, batch: Array, lines: Array, x: Array) -> None:
    """Work out each of up to eight coordinates as R's next column, one per lane, in one pass over R."""
    for lane in range(len(batch)):
        for i in range(size):
            lines[i, lane] = x[i] = H[batch[lane], unsigned(active[i])]
        if len(batch) <= 2:
            _solve_lower(R, size, x)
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


@helper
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


@helper
def _drop(R: Array, active: Array, size: int, position: int, y: Array, x: Array) -> None:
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


@helper
def _move(H: Array, b: Array, g: Array, before: Array, moved: Array) -> None:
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
    for j in range(len(b)):
        before[j] = b[j]


@kernel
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
    blur: float,
    chain: bool,
    first: int,
) -> int:
    """Solve in place for each row of `coefs` from `first` on; return the first row not yet finished.

    l1 and l2 are `strengths[row]` times the first two rows of `terms`, whose others are the bounds.
    With `chain`, each row starts from the solution before it. `state` holds R's size and its l2.
    """
    m = len(H)
    size, work, steady = int(state[0]), 0.0, 0  # steady counts the rows since the active set changed
    b, g, before, sign = np.empty(m), np.empty(m), np.empty(m), np.empty(m)
    x, slope, excess, origin = np.empty(m), np.zeros(m), np.empty(m), np.empty(m)
    l1, l2, lower, upper = np.empty(m), np.empty(m), terms[2], terms[3]
    trend, way = np.empty(m), np.empty(m)
    indices, chosen = np.empty(m + 1, np.int64), np.empty(m + 1, np.int64)
    lines = aligned(np.empty((m + 2) * WIDTH))

    for row in range(first, len(coefs)):
        ahead = 0.0
        if chain and row > first + 1 and strengths[row - 2, 0] > strengths[row - 1, 0]:
            ahead = (strengths[row - 1, 0] - strengths[row, 0]) / (
                strengths[row - 2, 0] - strengths[row - 1, 0]
            )
        for j in range(m):
            trend[j] = g[j] - gradients[row - 2, j] if ahead > 0 else 0.0
            if row == first or not chain:
                b[j], g[j] = coefs[row, j], gradients[row, j]
                origin[j] = b[j]
            l1[j], l2[j] = strengths[row, 0] * terms[0, j], strengths[row, 1] * terms[1, j]
            before[j], sign[j] = b[j], 0.0  # a sign of 0 marks a coordinate as inactive

        # Bring the factor to this row's starting point.
        if strengths[row, 1] != state[1]:
            size, state[1] = 0, strengths[row, 1]
        for position in range(size - 1, -1, -1):
            j = active[position]
            if b[j] != 0 and lower[j] < b[j] < upper[j]:
                sign[j] = math.copysign(1.0, b[j])
            else:
                _drop(R, active, size, position, slope, x)
                size -= 1
        count = 0
        for j in range(m):
            chosen[count] = j
            count += sign[j] == 0 and b[j] != 0 and lower[j] < b[j] < upper[j]
        for at in range(0, count, WIDTH):
            batch = chosen[at : min(at + WIDTH, count)]
            _prepare(H, R, active, size, batch, lines, x)
            for lane, j in enumerate(batch):
                _append(H, R, active, size, batch, lane, l2[j], lines)
                sign[j] = math.copysign(1.0, b[j])
                size += 1
            work += 2 * size * size
            if work > _WORK_PER_CALL:
                break

        # While the active set holds, the lasso's path is a straight line, and needs no solve.
        if steady > 0 and 0 < ahead <= 1 and strengths[row, 1] == 0:
            fits = True
            for position in range(size):
                j = active[position]
                x[position] = b[j] + ahead * (b[j] - coefs[row - 2, j])
                fits &= x[position] * b[j] > 0 and lower[j] < x[position] < upper[j]
            if fits:
                for position in range(size):
                    b[active[position]] = before[active[position]] = x[position]
                for j in range(m):
                    g[j] += ahead * trend[j]
                ahead = 0.0
        steady += 1

        idle = 0
        for attempt in range(100 + 10 * m):
            if work > _WORK_PER_CALL:
                break
            noise = rounding * residual_size
            doubt = 0.0  # how far a blurred Hessian may have led the gradient astray
            for j in range(m):
                noise += rounding * norms[j] * abs(b[j])
                doubt += (norms[j] * (b[j] - origin[j])) ** 2
            doubt = noise + blur * math.sqrt(doubt)

            settled = True
            for position in range(size):
                j = active[position]
                slope[position] = g[j] + l2[j] * b[j] + l1[j] * sign[j]
                settled &= abs(slope[position]) <= noise * norms[j] + rounding * abs(g[j])
            for position in range(size if settled else 0):
                slope[position] = 0.0  # which spares the next step most of its forward solve

            # Before the first step at a new lambda, gradients are judged by where they are heading.
            added, is_guess = 0, attempt == 0 and not settled
            if not is_guess or ahead > 0:
                count = 0
                for j in range(m):
                    pull = -g[j] - l2[j] * b[j] - (0.0 if b[j] == 0 else math.copysign(l1[j], b[j]))
                    pull -= ahead * trend[j] if is_guess else 0.0
                    over = abs(pull) - (l1[j] if b[j] == 0 else 0.0)
                    if (
                        over > doubt * norms[j]
                        and sign[j] == 0
                        and b[j] != (upper[j] if pull > 0 else lower[j])
                    ):
                        indices[count], excess[count] = j, over / norms[j]
                        way[j] = b[j] if b[j] != 0 else pull
                        count += 1
                most = min(count, 8 + size // 4)
                for at in range(most):
                    worst = 0
                    for candidate in range(count):  # of duplicates the first wins, whatever the rounding
                        if excess[candidate] > 1.001 * excess[worst]:
                            worst = candidate
                    chosen[at], excess[worst] = indices[worst], -1.0
                for at in range(0, most, WIDTH):
                    batch = chosen[at : min(at + WIDTH, most)]
                    _prepare(H, R, active, size, batch, lines, x)
                    work += 2 * size * size
                    for lane, j in enumerate(batch):
                        share = _append(H, R, active, size, batch, lane, l2[j], lines)
                        # A dependent column waits its turn, or duplicates would share a coefficient.
                        if share > _DEPENDENT + 10 * blur or not (added or is_guess):
                            sign[j] = math.copysign(1.0, way[j])
                            slope[size] = g[j] + l2[j] * b[j] + l1[j] * sign[j]
                            size += 1
                            added += 1
            idle, steady = (0, 0) if added else (idle + 1, steady)
            if (settled and not added) or idle > 5:
                break

            _solve_lower(R, size, slope)  # in this form it outlasts a drop
            while size > 0:
                for position in range(size):
                    x[position] = -slope[position]
                _solve_upper(R, size, x)
                work += 2 * size * size
                step, blocked, stop = 1.0, -1, 0.0
                for position in range(size):
                    j = active[position]
                    wall = upper[j] if x[position] > 0 else lower[j]
                    if l1[j] > 0 and x[position] * sign[j] < 0 and wall * sign[j] < 0:
                        wall = 0.0
                    if abs(wall - b[j]) < step * abs(x[position]):
                        step, blocked, stop = abs((wall - b[j]) / x[position]), position, wall
                for position in range(size):
                    j = active[position]
                    b[j] = min(max(b[j] + step * x[position], lower[j]), upper[j])
                    slope[position] *= 1 - step
                if blocked < 0:
                    break
                b[active[blocked]], sign[active[blocked]] = stop, 0.0
                _drop(R, active, size, blocked, slope, x)
                size, steady = size - 1, 0
            _move(H, b, g, before, indices)
            work += size * m

        for j in range(m):
            coefs[row, j], gradients[row, j] = b[j], g[j]
        state[0] = size
        if work > _WORK_PER_CALL:
            return row
    return len(coefs)

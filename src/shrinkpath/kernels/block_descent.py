"""Block descent on a quadratic, for group norms and for concave penalties of single coefficients.

The Hessian is A'A - u u', or is given whole. K outputs may share it. The state z holds, for each output,
A d and then u'd, or else H d, where d is the move so far. It is linear in the coefficients, so that
extrapolating, along the path or by Anderson's method, reads no column.

Coefficients are kept in the blocks' order: block i has the columns `members[edges[i]:edges[i + 1]]`.
"""

import math

import numpy as np

from shrinkpath.arrays import Array
from shrinkpath.kernels.jit import helper, kernel, unsigned

_WORK_PER_CALL = 1e9  # multiplications before returning to Python, which can then notice Ctrl-C
_DEPTH = 6


@helper
def _dots(rows: Array, column: Array, z: Array, out: Array) -> None:
    """A column's product with each row of z. `rows` is empty if the column is dense."""
    whole = 0 if len(rows) else len(z) - len(z) % 4
    for k in range(0, whole, 4):
        a = b = c = d = 0.0
        for i in range(len(column)):
            x = column[i]
            a, b, c, d = a + x * z[k, i], b + x * z[k + 1, i], c + x * z[k + 2, i], d + x * z[k + 3, i]
        out[k], out[k + 1], out[k + 2], out[k + 3] = a, b, c, d
    for k in range(whole, len(z)):
        total = 0.0
        if len(rows):
            for i in range(len(column)):
                total += column[i] * z[k, rows[i]]
        else:
            for i in range(len(column)):
                total += column[i] * z[k, i]
        out[k] = total


@helper
def _spread(rows: Array, column: Array, times: float, z: Array) -> None:
    if len(rows):
        for i in range(len(column)):
            z[rows[i]] += times * column[i]
    else:
        for i in range(len(column)):
            z[i] += times * column[i]


@kernel
def block_grams(
    starts: Array, rows: Array, values: Array, u: Array, n: int, blocks: Array, out: Array
) -> None:
    """The Hessian among the columns in each row of `blocks`."""
    z, product = np.zeros((1, n)), np.empty(1)
    for block in range(len(blocks)):
        for a, j in enumerate(blocks[block]):
            own_rows, own = rows[starts[j] : starts[j + 1]], values[starts[j] : starts[j + 1]]
            _spread(own_rows, own, 1.0, z[0])
            for b, k in enumerate(blocks[block, : a + 1]):
                _dots(rows[starts[k] : starts[k + 1]], values[starts[k] : starts[k + 1]], z, product)
                out[block, a, b] = out[block, b, a] = product[0] - u[j] * u[k]
            _spread(own_rows, own, -1.0, z[0])


@helper
def _group_step(c: Array, g: Array, lam: float, Q: Array, bends: Array, shift: float, work: Array) -> None:
    """Replace c, (columns, K), by the best for lam |c| and a quadratic with gradient g at c.

    Its Hessian has the eigenvectors Q and the eigenvalues `bends + shift`. With q the pull at zero in that
    basis, the best norm t solves sum (q_i / (bend_i t + lam))^2 = 1; the sum's inverse root is concave.
    """
    size, K = c.shape
    turned_c, turned_g, pulls = work[0], work[1], work[2]
    pull = t = 0.0
    for i in range(size):
        pulls[i] = 0.0
        for k in range(K):
            along_c = along_g = 0.0
            for j in range(size):
                along_c += Q[i * size + j] * c[j, k]
                along_g += Q[i * size + j] * g[j, k]
            turned_c[i * K + k], turned_g[i * K + k] = along_c, along_g
            pulls[i] += ((bends[i] + shift) * along_c - along_g) ** 2
            t += along_c**2
        pull += pulls[i]
    least = (math.sqrt(pull) - lam) / (bends[size - 1] + shift)
    if not least > 0:
        for j in range(size):
            for k in range(K):
                c[j, k] = 0.0
        return
    t = max(math.sqrt(t), least) if size > 1 else least
    for _ in range(60 if size > 1 and lam > 0 else 0):
        total = slope = 0.0
        for i in range(size):
            inverse = 1 / ((bends[i] + shift) * t + lam)
            total += pulls[i] * inverse**2
            slope += pulls[i] * inverse**3 * (bends[i] + shift)
        before, t = t, max(t + (math.sqrt(total) - 1) * total / slope, least)
        if abs(t - before) <= 1e-7 * t:
            break
    for i in range(size):
        inverse = 1 / ((bends[i] + shift) * t + lam)
        for k in range(K):
            step = (t * turned_g[i * K + k] + lam * turned_c[i * K + k]) * inverse
            for j in range(size):
                c[j, k] -= Q[i * size + j] * step


@helper
def _slope(size: float, lam: float, concavity: float, knee: float) -> float:
    """Of the concave penalty: lam up to `knee * lam`, then falling to 0 at `concavity * lam`."""
    return min(max((concavity * lam - size) / (concavity - knee), 0.0), lam)


@helper
def _charge(size: float, lam: float, concavity: float, knee: float) -> float:
    bent = min(max(size - knee * lam, 0.0), (concavity - knee) * lam)
    return lam * min(size, knee * lam) + bent * (lam - bent / (2 * (concavity - knee)))


@helper
def _concave_step(b: float, g: float, h: float, lam: float, room: Array, shape: Array) -> float:
    """The best value of one coefficient within `room`. Of two minima: the lower one, or the one downhill."""
    concavity, knee, leaps = shape[0], shape[1], shape[2]
    pull = h * b - g
    size, most = abs(pull), room[1] if pull > 0 else -room[0]
    near, far = min(max(size - lam, 0.0) / h, most), min(size / h, most)
    has_near, has_far = size <= lam * (1 + h * knee), size >= h * concavity * lam
    if has_near and has_far and leaps:
        saved = _charge(far, lam, concavity, knee) - _charge(near, lam, concavity, knee)
        has_near = (far - near) * (size - h * (far + near) / 2) <= saved * (1 + 1e-12)
    elif has_near and has_far:
        is_pulled = h * abs(b) + _slope(abs(b), lam, concavity, knee) < size or abs(b) >= concavity * lam
        has_near = not (b * pull > 0 and abs(b) > knee * lam and is_pulled)
    if has_near or has_far:
        return math.copysign(near if has_near else far, pull)
    between = (size * (concavity - knee) - concavity * lam) / max(h * (concavity - knee) - 1, 1e-16)
    return math.copysign(min(max(between, near), far), pull)


@helper
def _anderson(past: Array, count: int, slot: int, move: Array, system: Array, step: Array) -> None:
    """Write the step that best cancels the last sweep's move. A row of `past` has changes of (b, z, move)."""
    products, factor, weights = system[:_DEPTH], system[_DEPTH : 2 * _DEPTH], system[2 * _DEPTH]
    newest = past[slot, len(step) :]
    for i in range(count):
        other, overlap, along = past[i, len(step) :], 0.0, 0.0
        for j in range(len(move)):
            overlap += other[j] * newest[j]
            along += other[j] * move[j]
        products[i, slot], products[slot, i], weights[i] = overlap, overlap, along
    for i in range(count):  # L D L'
        for j in range(i + 1):
            total = products[i, j] * (1 + 1e-9 * (i == j)) + 1e-300 * (i == j)
            for k in range(j):
                total -= factor[i, k] * factor[j, k] * factor[k, k]
            factor[i, j] = total if i == j else total / factor[j, j]
        for j in range(i):
            weights[i] -= factor[i, j] * weights[j]
    for j in range(len(step)):
        step[j] = 0.0
    for i in range(count - 1, -1, -1):
        weight = weights[i] / factor[i, i]
        for j in range(i + 1, count):
            weight -= factor[j, i] * weights[j]
        weights[i] = weight
        for j in range(len(step)):
            step[j] -= weight * past[i, j]


@kernel
def solve(
    starts: Array,
    rows: Array,
    values: Array,
    u: Array,
    n: int,
    is_gram: bool,
    K: int,
    members: Array,
    edges: Array,
    table: Array,
    vectors: Array,
    shape: Array,
    rounding: float,
    residual_size: float,
    coefs: Array,
    gradients: Array,
    lambdas: Array,
    targets: Array,
    chain: bool,
    patience: Array,
    first: int,
) -> int:
    """Solve in place for each row of `coefs` from `first` on; return the first row not yet finished.

    `table` has a line per member: see `penalties.descent.Blocks`. `shape` is (concavity, knee, leaps), or
    empty for group norms. A row is done when its worst violation is under `targets[row, 0]`, or under
    `targets[row, 1]` times the one it started with. It may take `patience[0]` more sweeps, and later rows
    `patience[1]`.
    """
    m, count, is_concave = len(members), len(edges) - 1, len(shape) > 0
    weights, units, ridges, norms, bends = table[:, 0], table[:, 1], table[:, 2], table[:, 3], table[:, 4]
    width, size = n // 8 * 8 + 8, (m * K + 7) // 8 * 8
    length = size + K * width
    store = np.zeros(4 * length + 8)
    store = store[-store.ctypes.data % 64 // 8 :]  # loads across two cache lines take twice as long
    state, step = store[:length], store[length : 2 * length]
    solved, swept = store[2 * length : 3 * length], store[3 * length : 4 * length]
    b, z, dz = state[: m * K].reshape(m, K), state[size:].reshape(K, width), step[size:].reshape(K, width)
    db = step[: m * K].reshape(m, K)
    start, g, c, move = np.empty((m, K)), np.empty((m, K)), np.empty((m, K)), np.zeros(m * K)
    past, last_move = np.empty((_DEPTH, length + m * K)), np.empty(m * K)
    system, work, pulls = np.empty((2 * _DEPTH + 1, _DEPTH)), np.empty((3, m * K)), np.empty(count)
    effort = 0.0

    for row in range(first, len(coefs)):
        lam, target = lambdas[row], targets[row, 0]
        is_fresh = is_check = row == first or not chain
        if is_fresh:
            for i in range(length):
                state[i] = 0.0
            for at in range(m):
                for k in range(K):
                    b[at, k], start[at, k] = (
                        coefs[row, members[at] * K + k],
                        gradients[row, members[at] * K + k],
                    )
        stride = lambdas[row - 2] - lambdas[row - 1] if chain and row > first + 1 else 0.0
        has_step = stride > 0
        ahead = min((lambdas[row - 1] - lam) / stride, 2.0) if has_step else 0.0
        noise = residual_size
        for i in range(length):
            step[i], solved[i] = ahead * (state[i] - solved[i]), state[i]
        for at in range(m):
            for k in range(K):
                noise += norms[at] * abs(b[at, k])
        noise = rounding * min(noise, 1e8 * residual_size)
        near = 0.98 * lam if is_fresh else min(0.98 * lam, 2 * lam - lambdas[row - 1])
        sweeps = 0

        while True:
            if has_step:  # keep an extrapolation only if it is no worse
                change = charged = 0.0
                for block in range(count):
                    old = new = 0.0
                    for at in range(edges[block], edges[block + 1]):
                        for k in range(K):
                            x, d = b[at, k], db[at, k]
                            slope = start[at, k] + lam * ridges[at] * (x + d / 2)
                            if is_gram:
                                slope += z[k, members[at]] + dz[k, members[at]] / 2
                            change += d * slope
                            old, new = old + (x * weights[at]) ** 2, new + ((x + d) * weights[at]) ** 2
                    if old == new:
                        continue
                    pulls[block], at = np.inf, edges[block]
                    if is_concave:
                        x, own = b[at, 0] + db[at, 0], lam * weights[at]
                        old = _charge(abs(b[at, 0]), own, shape[0], shape[1])
                        new = _charge(abs(x), own, shape[0], shape[1])
                    else:
                        old, new = lam * math.sqrt(old), lam * math.sqrt(new)
                    change, charged = change + (new - old), charged + old
                for at in range(m if is_concave else 0):
                    if not table[at, 5] <= b[at, 0] + db[at, 0] <= table[at, 6]:
                        change = np.inf
                for k in range(0 if is_gram else K):
                    for i in range(n):
                        change += dz[k, i] * (z[k, i] + dz[k, i] / 2)
                    change -= dz[k, n] * (z[k, n] + dz[k, n] / 2)
                if change <= 1e-15 * charged:
                    for i in range(length):
                        state[i] += step[i]
                has_step = False

            worst, place = 0.0, 0
            for block in range(count):
                low, high = edges[block], edges[block + 1]
                place += (high - low) ** 2
                if not is_check and pulls[block] < near:
                    for i in range(low * K, high * K):
                        move[i] = 0.0
                    continue
                norm = pull = overlap = allowance = shift = 0.0
                for at in range(low, high):
                    j, inverse = unsigned(members[at]), 1 / units[at]
                    if not (is_gram or is_fresh):
                        _dots(rows[starts[j] : starts[j + 1]], values[starts[j] : starts[j + 1]], z, g[at])
                        effort += K * (starts[j + 1] - starts[j])
                    for k in range(K):
                        moved = 0.0 if is_fresh else z[k, j] if is_gram else g[at, k] - u[j] * z[k, n]
                        gradients[row, members[at] * K + k] = start[at, k] + moved
                        g[at, k] = (start[at, k] + moved + lam * ridges[at] * b[at, k]) * inverse
                        c[at, k], move[at * K + k] = b[at, k] * units[at], 0.0
                        norm, pull = norm + c[at, k] ** 2, pull + g[at, k] ** 2
                    allowance += K * (noise * norms[at] * inverse) ** 2
                    shift = max(shift, lam * ridges[at] * inverse**2)
                norm, pull = math.sqrt(norm), math.sqrt(pull)
                own = lam * weights[low] / units[low]

                if is_concave:
                    x, slope = c[low, 0], g[low, 0]
                    c[low, 0] = _concave_step(x, slope, bends[low], own, table[low, 5:], shape)
                    slope += math.copysign(_slope(norm, own, shape[0], shape[1]), x if x else -slope)
                    excess = abs(slope) if c[low, 0] != x else 0.0
                    if (x == 0) != (c[low, 0] == 0) and shape[2]:
                        excess = max(excess, bends[low] * abs(c[low, 0] - x))
                    excess = excess / norms[low] - noise
                    pull = np.inf if c[low, 0] or not own else pull / weights[low]
                else:
                    if norm > 0:
                        rate = own / norm
                        for at in range(low, high):
                            for k in range(K):
                                overlap += (g[at, k] + rate * c[at, k]) ** 2
                    excess = (math.sqrt(overlap) if norm > 0 else pull - own) - math.sqrt(allowance)
                worst = max(worst, excess)
                pulls[block] = np.inf if norm > 0 or not own else pull
                if is_check or (norm == 0 and excess <= 0):
                    continue

                if not is_concave:
                    Q = vectors[place - (high - low) ** 2 : place]
                    _group_step(c[low:high], g[low:high], own, Q, bends[low:high], shift, work)
                pulls[block] = np.inf
                for at in range(low, high):
                    j, inverse = unsigned(members[at]), 1 / units[at]
                    for k in range(K):
                        d = c[at, k] * inverse - b[at, k]
                        if d != 0:
                            _spread(
                                rows[starts[j] : starts[j + 1]], values[starts[j] : starts[j + 1]], d, z[k]
                            )
                            z[k, n] += d * u[j]
                            b[at, k], move[at * K + k] = c[at, k] * inverse, d * norms[at]
                    effort += K * (starts[j + 1] - starts[j])

            is_spent = patience[0] <= 0 or effort > _WORK_PER_CALL
            if is_check:
                if is_fresh:
                    target = targets[row, 0] = max(target, targets[row, 1] * worst)
                    targets[row, 1] = 0.0
                if worst <= target or is_spent:
                    break
                is_fresh = is_check = False
                continue
            patience[0] -= 1
            is_check = worst <= target or is_spent
            slot = (sweeps - 1) % _DEPTH
            for i in range(length):
                past[slot, i], swept[i] = state[i] - swept[i], state[i]
            moves = past[slot, length:]
            for i in range(m * K):
                moves[i], last_move[i] = move[i] - last_move[i], move[i]
            if sweeps:
                _anderson(past, min(sweeps, _DEPTH), slot, move, system, step)
                has_step = not is_check
            sweeps += 1

        for at in range(m):
            for k in range(K):
                coefs[row, members[at] * K + k] = b[at, k]
        if worst > target:
            return row
        patience[0] = patience[1] if row + 1 < len(coefs) else patience[0]
    return len(coefs)

"""Block descent on a quadratic, for group norms and for concave penalties of single coefficients.

The Hessian is A'A - u u', or is given whole; K outputs may share it. Each round lists the blocks that are
active or near it, sweeps those with Anderson extrapolation, and then brings all gradients up to date.
Within a round, z holds A d (or H d) and t holds u'd for each output, where d is the round's move. As that
is a small correction, A and z may be in single precision.

Coordinates are kept in the blocks' order and in their own units, in which a group's penalty is lam |c|.
"""

import math
from typing import Any

import numpy as np

from shrinkpath.arrays import Array
from shrinkpath.kernels.jit import helper, kernel, unsigned
from shrinkpath.kernels.lane_sum import total
from shrinkpath.kernels.lanes import largest, load, maximum, store, zeros

_WORK_PER_CALL = 2e9  # multiplications before returning to Python, which can then notice Ctrl-C
_DEPTH = 4
# The lines of a table with one entry per coordinate.
_VALUE, _GRADIENT, _INVERSE_UNIT, _RIDGE, _NORM, _WEIGHT, _LOWER, _UPPER = range(8)


@helper
def _dots(starts: Array, rows: Array, values: Array, j: int, z: Array, out: Array, at: int) -> None:
    """Column j's product with each row of z, to `out[at:]`. `rows` is empty if the columns are dense."""
    start, stop = starts[unsigned(j)], starts[unsigned(j + 1)]
    whole, zero = 0 if len(rows) else len(z) - len(z) % 4, values.dtype.type(0)
    for k in range(0, whole, 4):
        a = b = c = d = zero
        for i in range(stop - start):
            x = values[start + i]
            a, b, c, d = a + x * z[k, i], b + x * z[k + 1, i], c + x * z[k + 2, i], d + x * z[k + 3, i]
        out[at + k], out[at + k + 1], out[at + k + 2], out[at + k + 3] = a, b, c, d
    for k in range(whole, len(z)):
        a = zero
        if len(rows):
            for i in range(start, stop):
                a += values[i] * z[k, rows[i]]
        else:
            for i in range(stop - start):
                a += values[start + i] * z[k, i]
        out[unsigned(at + k)] = a


@helper
def _spread(starts: Array, rows: Array, values: Array, j: int, times: float, z: Array, k: int) -> None:
    start, stop, factor = starts[unsigned(j)], starts[unsigned(j + 1)], z.dtype.type(times)
    if len(rows):
        for i in range(start, stop):
            z[k, rows[i]] += factor * values[i]
    else:
        for i in range(stop - start):
            z[k, i] += factor * values[start + i]


@helper
def _dots_of_five(values: Array, columns: Array, z: Array, out: Array) -> None:
    """For up to five dense columns and one output, which is loaded once."""
    n, last = unsigned(len(z)), len(columns) - 1
    p, q, r = (
        unsigned(columns[0]) * n,
        unsigned(columns[min(1, last)]) * n,
        unsigned(columns[min(2, last)]) * n,
    )
    s, t = unsigned(columns[min(3, last)]) * n, unsigned(columns[last]) * n
    a = b = c = d = e = values.dtype.type(0)
    for i in range(n):
        a, b, c = a + values[p + i] * z[i], b + values[q + i] * z[i], c + values[r + i] * z[i]
        d, e = d + values[s + i] * z[i], e + values[t + i] * z[i]
    out[0], out[min(1, last)], out[min(2, last)], out[min(3, last)], out[last] = a, b, c, d, e


@helper
def _spread_five(values: Array, columns: Array, times: Array, scale: Array, z: Array) -> None:
    """For three to five dense columns and one output, which is stored once."""
    n, last, kind = unsigned(len(z)), len(columns) - 1, z.dtype.type
    p, q, r = unsigned(columns[0]) * n, unsigned(columns[1]) * n, unsigned(columns[2]) * n
    s, t = unsigned(columns[min(3, last)]) * n, unsigned(columns[last]) * n
    a, b, c = kind(times[0] * scale[0]), kind(times[1] * scale[1]), kind(times[2] * scale[2])
    d, e = kind(times[3] * scale[3] if last > 2 else 0.0), kind(times[4] * scale[4] if last > 3 else 0.0)
    for i in range(n):
        z[i] += (
            a * values[p + i] + b * values[q + i] + c * values[r + i] + d * values[s + i] + e * values[t + i]
        )


@kernel
def block_grams(
    starts: Array, rows: Array, values: Array, u: Array, n: int, blocks: Array, out: Array
) -> None:
    """The Hessian among the columns in each row of `blocks`."""
    z, product = np.zeros((1, n), values.dtype), np.empty(1)
    for block in range(len(blocks)):
        for a in range(blocks.shape[1]):
            _spread(starts, rows, values, blocks[block, a], 1.0, z, 0)
            for b in range(a + 1):
                _dots(starts, rows, values, blocks[block, b], z, product, 0)
                out[block, a, b] = out[block, b, a] = product[0] - u[blocks[block, a]] * u[blocks[block, b]]
            _spread(starts, rows, values, blocks[block, a], -1.0, z, 0)


@helper
def _row_step(c: Array, g: Array, lam: float, bend: float) -> float:
    """As `_group_step`, for the outputs of one column."""
    pull = change = 0.0
    for k in range(len(c)):
        pull += (bend * c[k] - g[k]) ** 2
    kept = max(1 - lam / math.sqrt(pull + 1e-300), 0.0)
    for k in range(len(c)):
        g[k] = (kept - 1) * c[k] - kept / bend * g[k]
        c[k], change = c[k] + g[k], change + (bend * g[k]) ** 2
    return change


@helper
def _group_step(
    c: Array, g: Array, K: int, size: int, lam: float, Q: Array, shift: float, work: Array
) -> float:
    """Move c to the best point for lam |c| and a quadratic with gradient g, and overwrite g with the step.

    Q has the Hessian's eigenvectors, eight at a time, each eight followed by their eigenvalues less `shift`.
    With q the pull at zero in that basis, the best norm t solves sum (q_i / (bend_i t + lam))^2 = 1; the
    sum's inverse root is concave. Returns the square of the change in the gradient.
    """
    parts, stride = (size + 7) // 8, 2 * K + 1
    pull = squares = top = change = zeros()
    for part in range(parts):
        bend, own = load(Q, part * (size + 1) + size) + shift, zeros()
        for k in range(K):
            along_c = along_g = zeros()
            for j in range(size):
                direction, i = load(Q, part * (size + 1) + j), unsigned(j * K + k)
                along_c, along_g = along_c + direction * c[i], along_g + direction * g[i]
            store(work, part * stride + 1 + 2 * k, along_c)
            store(work, part * stride + 2 + 2 * k, along_g)
            q = bend * along_c - along_g
            own, squares = own + q * q, squares + along_c * along_c
        store(work, part * stride, own)
        pull, top = pull + own, maximum(top, bend)
    t, least = math.sqrt(total(squares)), (math.sqrt(total(pull)) - lam) / largest(top)
    if not least > 0:
        for i in range(len(c)):
            g[i], c[i] = -c[i], 0.0
        return float((t * largest(top)) ** 2)
    t = max(t, least)
    for _ in range(60 if lam > 0 else 0):
        terms = slopes = zeros()
        for part in range(parts):
            bend = load(Q, part * (size + 1) + size) + shift
            inverse = 1.0 / (bend * t + lam)
            term = load(work, part * stride) * inverse * inverse
            terms, slopes = terms + term, slopes + term * inverse * bend
        level = total(terms)
        before, t = t, max(t + (math.sqrt(level) - 1) * (level / total(slopes)), least)
        if abs(t - before) <= 1e-2 * t:  # the next error is far smaller, and later sweeps mend it
            break
    for part in range(parts):
        bend = load(Q, part * (size + 1) + size) + shift
        inverse = -1.0 / (bend * t + lam)
        for k in range(K):
            step = (
                load(work, part * stride + 1 + 2 * k) * lam + load(work, part * stride + 2 + 2 * k) * t
            ) * inverse
            change += bend * step * (bend * step)
            for j in range(size):
                i, share = unsigned(j * K + k), total(load(Q, part * (size + 1) + j) * step)
                g[i], c[i] = share + (g[i] if part else 0.0), c[i] + share
    return float(total(change))


@helper
def _slope(size: float, lam: float, concavity: float, knee: float) -> float:
    """Of the concave penalty: lam up to `knee * lam`, then falling to 0 at `concavity * lam`."""
    return min(max((concavity * lam - size) / (concavity - knee), 0.0), lam)


@helper
def _charge(size: float, lam: float, concavity: float, knee: float) -> float:
    bent = min(max(size - knee * lam, 0.0), (concavity - knee) * lam)
    return lam * min(size, knee * lam) + bent * (lam - bent / (2 * (concavity - knee)))


@helper
def _concave_step(
    b: float, g: float, h: float, lam: float, lower: float, upper: float, shape: Array
) -> float:
    """One coefficient's best value within its bounds. Of two minima: the lower one, or the one downhill."""
    concavity, knee, leaps = shape[0], shape[1], shape[2]
    pull = h * b - g
    size, most = abs(pull), upper if pull > 0 else -lower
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
def _is_no_worse(table: Array, edges: Array, step: Array, lam: float, shape: Array, change: float) -> bool:
    """Whether to take a step. The table's gradients leave out `change` of what it does to the loss."""
    charged = 0.0
    for i in range(edges[-1]):
        change += step[i] * (table[_GRADIENT, i] + lam * table[_RIDGE, i] * (table[_VALUE, i] + step[i] / 2))
    for block in range(len(edges) - 1):
        low = unsigned(edges[block])
        own, old, new = lam * table[_WEIGHT, low], 0.0, 0.0
        if len(shape):
            x = table[_VALUE, low] + step[low]
            old = _charge(abs(table[_VALUE, low]), own, shape[0], shape[1])
            new = (
                _charge(abs(x), own, shape[0], shape[1])
                if table[_LOWER, low] <= x <= table[_UPPER, low]
                else np.inf
            )
        else:
            for i in range(low, unsigned(edges[block + 1])):
                old, new = old + table[_VALUE, i] ** 2, new + (table[_VALUE, i] + step[i]) ** 2
            old, new = own * math.sqrt(old), own * math.sqrt(new)
        change, charged = change + (new - old), charged + old
    return change <= 1e-15 * charged


@helper
def _solved_lambda(table: Array, edges: Array) -> float:
    """The lambda that the table's point solves, if any: there the loss's pull balances the penalty's."""
    pull = charge = 0.0
    for block in range(len(edges) - 1):
        square = 0.0
        for i in range(edges[block], edges[block + 1]):
            square += table[_VALUE, i] ** 2
            pull -= table[_VALUE, i] * table[_GRADIENT, i]
            charge += table[_RIDGE, i] * table[_VALUE, i] ** 2
        charge += table[_WEIGHT, edges[block]] * math.sqrt(square)
    return pull / charge if charge > 0 else 0.0


@helper
def _violation(
    table: Array, low: int, high: int, lam: float, shape: Array, noise: float
) -> tuple[float, bool]:
    """How far a block is from its best, less the rounding; and whether it is active or near it."""
    own, norm, pull, overlap, allowance = lam * table[_WEIGHT, low], 0.0, 0.0, 0.0, 0.0
    if len(shape):
        x, g, root = table[_VALUE, low], table[_GRADIENT, low], table[_NORM, low]
        best = _concave_step(x, g, root**2, own, table[_LOWER, low], table[_UPPER, low], shape)
        excess = abs(g + math.copysign(_slope(abs(x), own, shape[0], shape[1]), x if x else -g)) * (best != x)
        if (x == 0) != (best == 0) and shape[2]:
            excess = max(excess, root**2 * abs(best - x))
        return excess / root - noise, x != 0 or best != 0 or abs(g) >= 0.9 * own
    for i in range(unsigned(low), unsigned(high)):
        x = table[_VALUE, i]
        g = table[_GRADIENT, i] + lam * table[_RIDGE, i] * x
        norm, pull, overlap = norm + x * x, pull + g * g, overlap + g * x
        allowance += table[_NORM, i] ** 2
    excess = math.sqrt(pull) - own
    if norm > 0:  # the duality gap charges a wrong direction only to second order
        excess = max(excess, own + overlap / math.sqrt(norm))
    return excess - noise * math.sqrt(allowance) - 4e-15 * own, norm > 0 or excess >= -0.01 * own


@helper
def _anderson(past: Array, count: int, slot: int, move: Array, system: Array, step: Array) -> None:
    """Write the step that best cancels the last move. Rows of `past` hold changes of (state, move)."""
    products, factor, weights = system[:_DEPTH], system[_DEPTH : 2 * _DEPTH], system[2 * _DEPTH]
    newest = past[slot, len(step) :]
    for i in range(count):
        other, overlap, along = past[i, len(step) :], 0.0, 0.0
        for j in range(len(move)):
            overlap += np.float64(other[j]) * newest[j]
            along += np.float64(other[j]) * move[j]
        products[i, slot], products[slot, i], weights[i] = overlap, overlap, along
    for i in range(count):  # L D L'
        for j in range(i + 1):
            rest = products[i, j] * (1 + 1e-9 * (i == j)) + 1e-300 * (i == j)
            for k in range(j):
                rest -= factor[i, k] * factor[j, k] * factor[k, k]
            factor[i, j] = rest if i == j else rest / factor[j, j]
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


@helper
def _sweep(
    hessian: Any,
    layout: Any,
    listing: Any,
    live: int,
    lam: float,
    shape: Array,
    z: Array,
    flat: Array,
    t: Array,
    g: Array,
    work: Array,
) -> float:
    """Give each listed block its best value, and leave its step in g. Returns the largest squared change."""
    starts, rows, values, u, is_gram = hessian
    members, edges, bends, vectors, places = layout
    listed, blocks, cuts = listing
    c, inverse_unit, K = listed[_VALUE], listed[_INVERSE_UNIT], len(z)
    biggest = 0.0
    for position in range(live):
        block, low, high = blocks[position], cuts[position], cuts[position + 1]
        top, bottom, shift = edges[block], edges[block + 1], 0.0
        tiled = top  # columns before this one go five at a time
        while K == 1 and not len(rows) and bottom - tiled > 2:
            if not is_gram:
                _dots_of_five(values, members[tiled : min(tiled + 5, bottom)], flat, g[low + tiled - top :])
            tiled = min(tiled + 5, bottom)
        for at in range(top, bottom):
            j, offset = members[unsigned(at)], low + (at - top) * K
            if at >= tiled and not is_gram:
                _dots(starts, rows, values, j, z, g, offset)
            shift = max(shift, lam * listed[_RIDGE, unsigned(offset)])
            for k in range(unsigned(K)):
                i = unsigned(offset) + k
                moved = z[k, unsigned(j)] if is_gram else g[i] - u[unsigned(j)] * t[k]
                g[i] = listed[_GRADIENT, i] + moved * inverse_unit[i] + lam * listed[_RIDGE, i] * c[i]
        own = lam * listed[_WEIGHT, low]
        if len(shape):
            lower, upper = listed[_LOWER, low], listed[_UPPER, low]
            best = _concave_step(c[low], g[low], bends[top], own, lower, upper, shape)
            g[low], c[low] = best - c[low], best
            change = bends[top] * g[low] ** 2
        elif bottom - top == 1:
            change = _row_step(c[low:high], g[low:high], own, bends[top] + shift)
        else:
            Q = vectors[places[block] :]
            change = _group_step(c[low:high], g[low:high], K, bottom - top, own, Q, shift, work)
        biggest = max(biggest, change)
        for at in range(top, tiled if change else top, 5):
            offset = low + at - top
            _spread_five(values, members[at : min(at + 5, tiled)], g[offset:], inverse_unit[offset:], flat)
        for at in range(top, bottom):
            j, offset = members[unsigned(at)], low + (at - top) * K
            for k in range(K):
                d = g[unsigned(offset + k)] * inverse_unit[unsigned(offset)]
                t[k] += d * u[unsigned(j)]
                if d != 0 and at >= tiled:
                    _spread(starts, rows, values, j, d, z, k)
    return biggest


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
    terms: Array,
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

    `penalties.descent.Blocks` explains `members` to `shape`. A row is done when no violation exceeds
    `targets[row, 0]`, or `targets[row, 1]` times the worst at its start. It may take `patience[0]` more
    sweeps, and later rows `patience[1]`.
    """
    m, count = len(members) * K, len(edges) - 1
    room = np.zeros(K * n + 16, values.dtype)
    flat = room[(64 - room.ctypes.data % 64) // room.itemsize :][: K * n]  # aligned loads are twice as quick
    z, whole, listed = flat.reshape(K, n), np.empty((8, m)), np.empty((8, m))
    places, blocks, spans, cuts = np.zeros((4, count + 1), np.int64)
    t, g, solved, work = (
        np.zeros(K),
        np.empty(m),
        np.zeros((2, m)),
        np.empty(((len(members) + 7) // 8 * (2 * K + 1), 8)),
    )
    most = m + K * n + K
    step, swept, move, last_move = np.empty(most), np.zeros(most), np.empty(m), np.zeros(m)
    past, system = np.empty((_DEPTH, most + m), values.dtype), np.empty((2 * _DEPTH + 1, _DEPTH))
    for block in range(count):
        size = edges[block + 1] - edges[block]
        places[block + 1] = places[block] + (size + 7) // 8 * (size + 1) * (size > 1)
        spans[block + 1] = edges[block + 1] * K
    for i in range(m):
        for line in range(6):
            whole[2 + line, i] = terms[line, i // K]
    c, inverse_unit, effort = listed[_VALUE], listed[_INVERSE_UNIT], 0.0
    hessian, layout = (starts, rows, values, u, is_gram), (members, edges, terms[6], vectors, places)
    listing, origin = (listed, blocks, cuts), 0.0

    for row in range(first, len(coefs)):
        lam, noise = lambdas[row], residual_size
        for at in range(len(members) if row == first or not chain else 0):
            for k in range(K):
                whole[_VALUE, at * K + k] = coefs[row, members[at] * K + k] / terms[0, at]
                whole[_GRADIENT, at * K + k] = gradients[row, members[at] * K + k] * terms[0, at]
        if row == 0 and chain and not len(shape):
            origin = _solved_lambda(whole, spans)
        stride = (lambdas[row - 2] if row > first + 1 else origin) - lambdas[row - 1]
        stride *= chain and row > first
        ahead, change = min((lambdas[row - 1] - lam) / stride, 2.0) if stride > 0 else 0.0, 0.0
        for i in range(m):  # carry on along the path
            step[i], g[i] = (
                ahead * (whole[_VALUE, i] - solved[0, i]),
                ahead * (whole[_GRADIENT, i] - solved[1, i]),
            )
            solved[0, i], solved[1, i] = whole[_VALUE, i], whole[_GRADIENT, i]
            change, noise = change + step[i] * g[i] / 2, noise + whole[_NORM, i] * abs(whole[_VALUE, i])
        for i in range(m if ahead and _is_no_worse(whole, spans, step, lam, shape, change) else 0):
            whole[_VALUE, i], whole[_GRADIENT, i] = whole[_VALUE, i] + step[i], whole[_GRADIENT, i] + g[i]
        noise, ease = rounding * min(noise, 1e8 * residual_size), 1.0 if len(shape) else 2.0

        while True:
            worst, size, live = 0.0, 0, 0
            for block in range(count):
                excess, is_near = _violation(whole, spans[block], spans[block + 1], lam, shape, noise)
                worst = max(worst, excess)
                if is_near:
                    for i in range(unsigned(spans[block]), unsigned(spans[block + 1])):
                        for line in range(8 if len(shape) else 6):
                            listed[line, size] = whole[line, i]
                        size += 1
                    blocks[live], cuts[live + 1], live = block, size, live + 1
            target = max(targets[row, 0], targets[row, 1] * worst)
            targets[row, 0], targets[row, 1] = target, 0.0
            if worst <= target or patience[0] <= 0 or effort > _WORK_PER_CALL:
                break

            length = size + K * n + K
            for sweep in range(200):
                biggest = _sweep(hessian, layout, listing, live, lam, shape, z, flat, t, g, work)
                effort += 2 * size * len(values) / len(u)
                patience[0] -= 1
                is_spent = patience[0] <= 0 or effort > 2 * _WORK_PER_CALL or sweep == 199
                if math.sqrt(biggest) <= max(ease * target, 1e-5 * worst, 1e-14 * lam) or is_spent:
                    break

                slot = (sweep - 1) % _DEPTH
                changes, z_changes, moves = past[slot], past[slot, size:], past[slot, length:]
                z_swept, dz = swept[size:], step[size:]
                for i in range(size):
                    changes[i], swept[i], move[i] = c[i] - swept[i], c[i], g[i] * listed[_NORM, i]
                for i in range(size):
                    moves[i], last_move[i] = move[i] - last_move[i], move[i]
                for i in range(K * n):
                    z_changes[i], z_swept[i] = flat[i] - z_swept[i], flat[i]
                for k in range(K):
                    z_changes[K * n + k], z_swept[K * n + k] = t[k] - z_swept[K * n + k], t[k]
                if sweep == 0:
                    continue
                _anderson(past, min(sweep, _DEPTH), slot, move[:size], system, step[:length])
                change = 0.0
                for position in range(live if is_gram else 0):
                    for at in range(edges[blocks[position]], edges[blocks[position] + 1]):
                        offset = cuts[position] + (at - edges[blocks[position]]) * K
                        for k in range(K):
                            moved = z[k, members[at]] + dz[k * n + members[at]] / 2
                            change += step[offset + k] * inverse_unit[offset] * moved
                for i in range(0 if is_gram else K * n):
                    change += dz[i] * (flat[i] + dz[i] / 2)
                for k in range(K):
                    change -= dz[K * n + k] * (t[k] + dz[K * n + k] / 2)
                if _is_no_worse(listed, cuts[: live + 1], step, lam, shape, change):
                    for i in range(size):
                        c[i] += step[i]
                    for i in range(K * n):
                        flat[i] += dz[i]
                    for k in range(K):
                        t[k] += dz[K * n + k]

            exact = swept[: K * n].reshape(K, n)  # z afresh, without the rounding that the sweeps left in it
            for i in range(K * n):
                swept[i] = 0.0
            for position in range(live):
                for at in range(edges[blocks[position]], edges[blocks[position] + 1]):
                    for k in range(K):
                        new = c[cuts[position] + (at - edges[blocks[position]]) * K + k]
                        d, whole[_VALUE, at * K + k] = (new - whole[_VALUE, at * K + k]) * terms[0, at], new
                        if d != 0:
                            _spread(starts, rows, values, members[at], d, exact, k)
            for i in range(K * n):
                flat[i] = swept[i]
            for at in range(len(members)):
                j = members[at]
                if not is_gram:
                    _dots(starts, rows, values, j, z, g, 0)
                for k in range(K):
                    moved = z[k, j] if is_gram else g[k] - u[j] * t[k]
                    whole[_GRADIENT, at * K + k] += moved * terms[0, at]
            for i in range(K * n):
                flat[i] = 0.0
            for k in range(K):
                t[k] = 0.0
            ease /= 2

        for at in range(len(members)):
            for k in range(K):
                coefs[row, members[at] * K + k] = whole[_VALUE, at * K + k] * terms[0, at]
                gradients[row, members[at] * K + k] = whole[_GRADIENT, at * K + k] / terms[0, at]
        if worst > target:
            return row
        patience[0] = patience[1] if row + 1 < len(coefs) else patience[0]
    return len(coefs)

"""Block descent on a quadratic, for group norms and for concave penalties of single coefficients.

Each block is minimized exactly, as in Qin, Scheinberg and Goldfarb (2013), "Efficient block-coordinate
descent algorithms for the group lasso". MCP and SCAD follow Breheny and Huang (2011), "Coordinate descent
algorithms for nonconvex penalized regression".

The Hessian is A'A - u u', or is given whole; K outputs may share it. Each round lists the blocks that are
active or near it, sweeps those with Anderson extrapolation, and then brings all gradients up to date.
Within a round, z holds A d (or H d) and t holds u'd for each output, where d is the round's move. As that
is a small correction, A and z may be in single precision.

Coordinates are kept in the blocks' order and in their own units, in which a group's penalty is lam |c|.
"""

import math

import numpy as np

from shrinkpath.arrays import Array
from shrinkpath.kernels.blocks.anderson import DEPTH, extrapolate
from shrinkpath.kernels.blocks.columns import dots, spread
from shrinkpath.kernels.blocks.sweep import sweep_blocks
from shrinkpath.kernels.blocks.table import (
    GRADIENT,
    INVERSE_UNIT,
    NORM,
    VALUE,
    is_no_worse,
    solved_lambda,
    violation,
)
from shrinkpath.kernels.jit import kernel, long_kernel, unsigned

_WORK_PER_CALL = 2e9  # multiplications before returning to Python, which can then notice Ctrl-C


@kernel
def block_grams(
    starts: Array, rows: Array, values: Array, u: Array, n: int, blocks: Array, out: Array
) -> None:
    """The Hessian among the columns in each row of `blocks`."""
    z, product = np.zeros((1, n), values.dtype), np.empty(1)
    for block in range(len(blocks)):
        for a in range(blocks.shape[1]):
            spread(starts, rows, values, blocks[block, a], 1.0, z, 0)
            for b in range(a + 1):
                dots(starts, rows, values, blocks[block, b], z, product, 0)
                out[block, a, b] = out[block, b, a] = product[0] - u[blocks[block, a]] * u[blocks[block, b]]
            spread(starts, rows, values, blocks[block, a], -1.0, z, 0)


@kernel
def _aligned(height: int, width: int, like: Array) -> Array:
    """Zeros that begin at a cache line, where loads are twice as quick."""
    room = np.zeros(height * width + 16, like.dtype)
    return room[(64 - room.ctypes.data % 64) // room.itemsize :][: height * width].reshape(height, width)


@long_kernel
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
    places: Array,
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

    `block_descent.Blocks` explains `members` to `shape`. A row is done when no violation exceeds
    `targets[row, 0]`, or `targets[row, 1]` times the worst at its start. It may take `patience[0]` more
    sweeps, and later rows `patience[1]`.
    """
    m, count = len(members) * K, len(edges) - 1
    z = _aligned(K, n, values)
    flat, whole, listed = z.reshape(K * n), np.empty((8, m)), np.empty((8, m))
    blocks, spans, cuts = np.zeros((3, count + 1), np.int64)
    t, g, solved, work = (
        np.zeros(K),
        np.empty(m),
        np.zeros((2, m)),
        np.empty(((len(members) + 7) // 8 * (2 * K + 1), 8)),
    )
    most = m + K * n + K
    step, swept, move, last_move = np.empty(most), np.zeros(most), np.empty(m), np.zeros(m)
    past, system = np.empty((DEPTH, most + m), values.dtype), np.empty((2 * DEPTH + 1, DEPTH))
    for block in range(count):
        spans[block + 1] = edges[block + 1] * K
    for i in range(m):
        for line in range(6):
            whole[2 + line, i] = terms[line, i // K]
    c, inverse_unit, effort = listed[VALUE], listed[INVERSE_UNIT], 0.0
    hessian, layout = (starts, rows, values, u, is_gram), (members, edges, terms[6], vectors, places)
    listing, origin = (listed, blocks, cuts), 0.0

    for row in range(first, len(coefs)):
        lam, noise = lambdas[row], residual_size
        for at in range(len(members) if row == first or not chain else 0):
            for k in range(K):
                whole[VALUE, at * K + k] = coefs[row, members[at] * K + k] / terms[0, at]
                whole[GRADIENT, at * K + k] = gradients[row, members[at] * K + k] * terms[0, at]
        if row == 0 and chain and not len(shape):
            origin = solved_lambda(whole, spans)
        stride = (lambdas[row - 2] if row > first + 1 else origin) - lambdas[row - 1]
        stride *= chain and row > first
        ahead, change = min((lambdas[row - 1] - lam) / stride, 2.0) if stride > 0 else 0.0, 0.0
        for i in range(m):  # carry on along the path
            step[i], g[i] = (
                ahead * (whole[VALUE, i] - solved[0, i]),
                ahead * (whole[GRADIENT, i] - solved[1, i]),
            )
            solved[0, i], solved[1, i] = whole[VALUE, i], whole[GRADIENT, i]
            change, noise = change + step[i] * g[i] / 2, noise + whole[NORM, i] * abs(whole[VALUE, i])
        for i in range(m if ahead and is_no_worse(whole, spans, step, lam, shape, change) else 0):
            whole[VALUE, i], whole[GRADIENT, i] = whole[VALUE, i] + step[i], whole[GRADIENT, i] + g[i]
        noise, ease = rounding * min(noise, 1e8 * residual_size), 1.0 if len(shape) else 2.0

        while True:
            worst, size, live = 0.0, 0, 0
            for block in range(count):
                excess, is_near = violation(whole, spans[block], spans[block + 1], lam, shape, noise)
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
                biggest = sweep_blocks(hessian, layout, listing, live, lam, shape, z, flat, t, g, work)
                effort += 2 * size * len(values) / len(u)
                patience[0] -= 1
                is_spent = patience[0] <= 0 or effort > 2 * _WORK_PER_CALL or sweep == 199
                if math.sqrt(biggest) <= max(ease * target, 1e-5 * worst, 1e-14 * lam) or is_spent:
                    break

                slot = (sweep - 1) % DEPTH
                changes, z_changes, moves = past[slot], past[slot, size:], past[slot, length:]
                z_swept, dz = swept[size:], step[size:]
                for i in range(size):
                    changes[i], swept[i], move[i] = c[i] - swept[i], c[i], g[i] * listed[NORM, i]
                for i in range(size):
                    moves[i], last_move[i] = move[i] - last_move[i], move[i]
                for i in range(K * n):
                    z_changes[i], z_swept[i] = flat[i] - z_swept[i], flat[i]
                for k in range(K):
                    z_changes[K * n + k], z_swept[K * n + k] = t[k] - z_swept[K * n + k], t[k]
                if sweep == 0:
                    continue
                extrapolate(past, min(sweep, DEPTH), slot, move[:size], system, step[:length])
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
                if is_no_worse(listed, cuts[: live + 1], step, lam, shape, change):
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
                        d, whole[VALUE, at * K + k] = (new - whole[VALUE, at * K + k]) * terms[0, at], new
                        if d != 0:
                            spread(starts, rows, values, members[at], d, exact, k)
            for i in range(K * n):
                flat[i] = swept[i]
            for at in range(len(members)):
                j = members[at]
                if not is_gram:
                    dots(starts, rows, values, j, z, g, 0)
                for k in range(K):
                    moved = z[k, j] if is_gram else g[k] - u[j] * t[k]
                    whole[GRADIENT, at * K + k] += moved * terms[0, at]
            for i in range(K * n):
                flat[i] = 0.0
            for k in range(K):
                t[k] = 0.0
            ease /= 2

        for at in range(len(members)):
            for k in range(K):
                coefs[row, members[at] * K + k] = whole[VALUE, at * K + k] * terms[0, at]
                gradients[row, members[at] * K + k] = whole[GRADIENT, at * K + k] / terms[0, at]
        if worst > target:
            return row
        patience[0] = patience[1] if row + 1 < len(coefs) else patience[0]
    return len(coefs)

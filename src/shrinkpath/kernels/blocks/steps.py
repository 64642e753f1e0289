"""The best value of one block, given the others."""

import math

from shrinkpath.arrays import Array
from shrinkpath.kernels.jit import helper, unsigned
from shrinkpath.kernels.lanes import largest, load, maximum, store, total, zeros


@helper
def row_step(c: Array, g: Array, lam: float, curvature: float) -> float:
    """As `group_step`, for the outputs of one column."""
    pull = change = 0.0
    for k in range(len(c)):
        pull += (curvature * c[k] - g[k]) ** 2
    kept = max(1 - lam / math.sqrt(pull + 1e-300), 0.0)
    for k in range(len(c)):
        g[k] = (kept - 1) * c[k] - kept / curvature * g[k]
        c[k], change = c[k] + g[k], change + (curvature * g[k]) ** 2
    return change


@helper
def diagonal_step(c: Array, g: Array, K: int, lam: float, bends: Array, shift: float) -> float:
    """As `group_step`, for a Hessian that is `bends + shift` on its diagonal and 0 elsewhere."""
    pull = squares = top = change = 0.0
    for j in range(len(bends)):
        top = max(top, bends[j] + shift)
        for i in range(j * K, j * K + K):
            g[i] = (bends[j] + shift) * c[i] - g[i]
            pull, squares = pull + g[i] * g[i], squares + c[i] * c[i]
    least = (math.sqrt(pull) - lam) / top
    t = max(math.sqrt(squares), least) if least > 0 else 0.0
    for _ in range(60 if lam > 0 and t > 0 else 0):
        level = slope = 0.0
        for j in range(len(bends)):
            inverse = 1 / ((bends[j] + shift) * t + lam)
            for i in range(j * K, j * K + K):
                term = g[i] * g[i] * inverse * inverse
                level, slope = level + term, slope + term * inverse * (bends[j] + shift)
        before, t = t, max(t + (math.sqrt(level) - 1) * (level / slope), least)
        if abs(t - before) <= 1e-2 * t:
            break
    for j in range(len(bends)):
        kept = t / ((bends[j] + shift) * t + lam) if t > 0 else 0.0
        for i in range(j * K, j * K + K):
            new = kept * g[i]
            g[i], c[i] = new - c[i], new
            change += ((bends[j] + shift) * g[i]) ** 2
    return change


@helper
def group_step(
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
        curvature, own = load(Q, part * (size + 1) + size) + shift, zeros()
        for k in range(K):
            along_c = along_g = zeros()
            for j in range(size):
                direction, i = load(Q, part * (size + 1) + j), unsigned(j * K + k)
                along_c, along_g = along_c + direction * c[i], along_g + direction * g[i]
            store(work, part * stride + 1 + 2 * k, along_c)
            store(work, part * stride + 2 + 2 * k, along_g)
            q = curvature * along_c - along_g
            own, squares = own + q * q, squares + along_c * along_c
        store(work, part * stride, own)
        pull, top = pull + own, maximum(top, curvature)
    t, least = math.sqrt(total(squares)), (math.sqrt(total(pull)) - lam) / largest(top)
    if not least > 0:
        for i in range(len(c)):
            g[i], c[i] = -c[i], 0.0
        return float((t * largest(top)) ** 2)
    t = max(t, least)
    for _ in range(60 if lam > 0 else 0):
        terms = slopes = zeros()
        for part in range(parts):
            curvature = load(Q, part * (size + 1) + size) + shift
            inverse = 1.0 / (curvature * t + lam)
            term = load(work, part * stride) * inverse * inverse
            terms, slopes = terms + term, slopes + term * inverse * curvature
        level = total(terms)
        before, t = t, max(t + (math.sqrt(level) - 1) * (level / total(slopes)), least)
        if abs(t - before) <= 1e-2 * t:  # the next error is far smaller, and later sweeps mend it
            break
    for part in range(parts):
        curvature = load(Q, part * (size + 1) + size) + shift
        inverse = -1.0 / (curvature * t + lam)
        for k in range(K):
            step = (
                load(work, part * stride + 1 + 2 * k) * lam + load(work, part * stride + 2 + 2 * k) * t
            ) * inverse
            change += curvature * step * (curvature * step)
            for j in range(size):
                i, share = unsigned(j * K + k), total(load(Q, part * (size + 1) + j) * step)
                g[i], c[i] = share + (g[i] if part else 0.0), c[i] + share
    return float(total(change))


@helper
def concave_slope(size: float, lam: float, concavity: float, knee: float) -> float:
    """Of the concave penalty: lam up to `knee * lam`, then falling to 0 at `concavity * lam`."""
    return min(max((concavity * lam - size) / (concavity - knee), 0.0), lam)


@helper
def concave_penalty(size: float, lam: float, concavity: float, knee: float) -> float:
    bent = min(max(size - knee * lam, 0.0), (concavity - knee) * lam)
    return lam * min(size, knee * lam) + bent * (lam - bent / (2 * (concavity - knee)))


@helper
def concave_step(b: float, g: float, h: float, lam: float, lower: float, upper: float, shape: Array) -> float:
    """One coefficient's best value within its bounds. Of two minima: the lower one, or the one downhill."""
    concavity, knee, leaps = shape[0], shape[1], shape[2]
    pull = h * b - g
    size, most = abs(pull), upper if pull > 0 else -lower
    near, far = min(max(size - lam, 0.0) / h, most), min(size / h, most)
    has_near, has_far = size <= lam * (1 + h * knee), size >= h * concavity * lam
    if has_near and has_far and leaps:
        saved = concave_penalty(far, lam, concavity, knee) - concave_penalty(near, lam, concavity, knee)
        has_near = (far - near) * (size - h * (far + near) / 2) <= saved * (1 + 1e-12)
    elif has_near and has_far:
        is_pulled = (
            h * abs(b) + concave_slope(abs(b), lam, concavity, knee) < size or abs(b) >= concavity * lam
        )
        has_near = not (b * pull > 0 and abs(b) > knee * lam and is_pulled)
    if has_near or has_far:
        return math.copysign(near if has_near else far, pull)
    between = (size * (concavity - knee) - concavity * lam) / max(h * (concavity - knee) - 1, 1e-16)
    return math.copysign(min(max(between, near), far), pull)

"""Sums over groups of coordinates: when each group would enter, and the group penalty's duality gap.

The gap is that of `certificate`, with |w b| and |g / w| over a group for a coordinate's l1 |b| and |g| / l1.
"""

import math

import numpy as np

from shrinkpath.arrays import Array
from shrinkpath.kernels.jit import kernel


@kernel
def shared_norms(vectors: Array, scale: Array, groups: Array, count: int, out: Array) -> None:
    """Give each coordinate of each row the norm of `vectors * scale` over its group."""
    norms = np.empty(count)
    for row in range(len(vectors)):
        for group in range(count):
            norms[group] = 0.0
        for j in range(len(groups)):
            norms[groups[j]] += (vectors[row, j] * scale[j]) ** 2
        for group in range(count):
            norms[group] = math.sqrt(norms[group])
        for j in range(len(groups)):
            out[row, j] = norms[groups[j]]


@kernel
def gaps(
    coefs: Array,
    gradients: Array,
    losses: Array,
    pearson: Array,
    lambdas: Array,
    terms: Array,
    groups: Array,
    sizes: Array,
    norms: Array,
    rounding: float,
    residual_size: float,
    out: Array,
) -> None:
    """Write each row's objective and absolute gap to `out`. `sizes` has the |w b| of each one's group."""
    m = len(groups)
    dual_squares = np.empty(m)
    for row in range(len(coefs)):
        lam = lambdas[row]
        smooth, nonsmooth, noise, checksum = losses[row], 0.0, residual_size, 0.0
        for j in range(m):
            b = coefs[row, j]
            smooth += lam * terms[1, j] * b * b / 2
            nonsmooth += lam * (terms[0, j] * b) ** 2 / sizes[row, j] if sizes[row, j] else 0.0
            noise += norms[j] * abs(b)
            checksum += gradients[row, j] + norms[j]
            dual_squares[j] = 0.0
        noise = rounding * min(noise, 1e8 * residual_size)
        reach = math.sqrt(2 * abs(smooth + nonsmooth))

        gap = overlap = largest = 0.0
        for j in range(m):
            b, weight = coefs[row, j], terms[0, j]
            if terms[2, j] == terms[3, j]:
                continue
            g = gradients[row, j] + lam * terms[1, j] * b
            allowance = noise * norms[j] + 2 * rounding * abs(gradients[row, j])
            ideal = -lam * weight**2 * b / sizes[row, j] if sizes[row, j] else 0.0
            forgiven = min(max(ideal - g, -allowance), allowance)
            g += forgiven
            gap += min(abs(forgiven) / norms[j], noise) ** 2 / 2
            if weight == 0:
                gap += abs(g) * (abs(b) + reach / norms[j])
            else:
                overlap += g * b
                dual_squares[groups[j]] += (g / weight) ** 2
                largest = max(largest, dual_squares[groups[j]])
        s = lam / max(math.sqrt(largest), lam, 1e-300)
        gap += max(0.0, nonsmooth + s * overlap)
        if s < 1:
            gap += (1 - s) * min(abs(smooth), (1 - s) * (pearson[row] + smooth - losses[row]))
        out[0, row] = smooth + nonsmooth if abs(smooth + checksum) < math.inf else math.inf
        out[1, row] = gap if out[0, row] < math.inf and gap >= 0 else math.inf

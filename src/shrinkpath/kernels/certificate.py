"""The elastic net's duality gap.

The dual point is the rescaled gradient, as in Kim, Koh, Lustig, Boyd and Gorinevsky (2007),
"An interior-point method for large-scale l1-regularized least squares".

Count the ridge part as loss, so that f(b) >= 0 is smooth with gradient g. Since f* is convex with
f*(0) <= 0, the dual point s g gives, for the largest s <= 1 that makes it feasible,

    gap = (1 - s) f + sum_j  l1_j |b_j| + s g_j b_j + h_j*(-s g_j),

where h_j is the l1 term with its bounds. Where the loss is a Kullback-Leibler divergence, the first
term is also at most (1 - s)^2 times Pearson's statistic; for least squares it is (1 - s)^2 f.

No s makes a coordinate without an l1 term feasible. It is charged its gradient times the distance
it could usefully move, as if it were bounded there. Gradients get an allowance for rounding first,
without which exact answers at tiny lambdas would be rejected; what it forgives is charged to second order.
"""

import math

from shrinkpath.arrays import Array
from shrinkpath.kernels.jit import long_kernel


@long_kernel
def elastic_net_gaps(
    coefs: Array,
    gradients: Array,
    losses: Array,
    pearson: Array,
    strengths: Array,
    terms: Array,
    norms: Array,
    rounding: float,
    residual_size: float,
    out: Array,
) -> None:
    """Write each row's objective and absolute gap to `out[0]` and `out[1]`."""
    m = coefs.shape[1]
    lower, upper = terms[2], terms[3]
    for row in range(len(coefs)):
        lam1, lam2 = strengths[row, 0], strengths[row, 1]
        smooth, nonsmooth, noise, checksum = losses[row], 0.0, residual_size, 0.0
        for j in range(m):
            b = coefs[row, j]
            smooth += lam2 * terms[1, j] * b * b / 2
            nonsmooth += lam1 * terms[0, j] * abs(b)
            noise += norms[j] * abs(b)
            checksum += gradients[row, j] + norms[j]
        noise = rounding * min(noise, 1e8 * residual_size)  # runaway coefficients earn no allowance
        reach = math.sqrt(2 * abs(smooth + nonsmooth))

        s, gap = 1.0, 0.0
        for stage in range(2):  # find s, then add up
            for j in range(m):
                b, l1, l2 = coefs[row, j], lam1 * terms[0, j], lam2 * terms[1, j]
                if (b == 0 and abs(gradients[row, j]) <= l1) or lower[j] == upper[j]:
                    continue
                g = gradients[row, j] + l2 * b
                allowance = noise * norms[j] + 2 * rounding * abs(gradients[row, j])
                ideal = -math.copysign(l1, b) if b != 0 else 0.0
                forgiven = min(max(ideal - g, -allowance), allowance)
                g += forgiven
                if stage:
                    gap += min(abs(forgiven) / norms[j], noise) ** 2 / 2
                elif abs(g) * s <= l1:
                    continue
                room = upper[j] - b if g < 0 else b - lower[j]
                if l1 == 0:
                    if stage == 1 and g != 0:
                        distance = abs(b) + reach / norms[j]
                        if l2 > 0:
                            distance = min(distance, max(abs(b), abs(g) / l2))
                        gap += abs(g) * min(distance, room)
                elif stage == 0:
                    if room > 0 and (upper[j] > 0 if g < 0 else lower[j] < 0):
                        s = l1 / abs(g)
                else:
                    rest = min(max(0.0, lower[j]), upper[j])
                    gap += max(0.0, l1 * (abs(b) - abs(rest)) + s * g * (b - rest))
        out[0, row] = smooth + nonsmooth if abs(smooth + checksum) < math.inf else math.inf
        if s < 1:
            gap += (1 - s) * min(abs(smooth), (1 - s) * (pearson[row] + smooth - losses[row]))
        out[1, row] = gap if out[0, row] < math.inf and gap >= 0 else math.inf

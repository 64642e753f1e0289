"""Products with the columns of a Hessian, dense or sparse, for block descent."""

from shrinkpath.arrays import Array
from shrinkpath.kernels.jit import helper, unsigned


@helper
def dots(starts: Array, rows: Array, values: Array, j: int, z: Array, out: Array, at: int) -> None:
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
def spread(starts: Array, rows: Array, values: Array, j: int, times: float, z: Array, k: int) -> None:
    start, stop, factor = starts[unsigned(j)], starts[unsigned(j + 1)], z.dtype.type(times)
    if len(rows):
        for i in range(start, stop):
            z[k, rows[i]] += factor * values[i]
    else:
        for i in range(stop - start):
            z[k, i] += factor * values[start + i]


@helper
def dots_of_five(values: Array, columns: Array, z: Array, out: Array) -> None:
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
def spread_five(values: Array, columns: Array, times: Array, scale: Array, z: Array) -> None:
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

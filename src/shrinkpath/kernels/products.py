"""Dense products, in tiles that fit the vector registers.

BLAS first copies a matrix into panels, which for a few vectors takes as long as the arithmetic.
"""

from typing import Any

import numpy as np

from shrinkpath.arrays import Array
from shrinkpath.kernels.jit import REGISTERS, helper, kernel, read_only, unsigned
from shrinkpath.kernels.lanes import load_at, prefetch, store_at, zeros, zip_first, zip_last

# With narrow registers only a part of each tile is stored, and LLVM drops the work on the rest.
TILE = 32 if REGISTERS == 32 else 8  # columns that `combine_rows` holds in registers
_ACROSS = 4 if REGISTERS == 32 else 2  # lines of X in a tile of dot products
_DEPTH = 16  # rows that it reads side by side
_STRIP = 4096  # columns whose sums stay in cache meanwhile
_AHEAD = 128  # columns
RUN = 2560  # bytes of each line that a tile of dot products reads
_PANEL = 96  # lines whose runs stay in cache


@helper
def _load_tile(array: Array, at: int) -> Any:
    return load_at(array, at), load_at(array, at + 8), load_at(array, at + 16), load_at(array, at + 24)


@helper
def _store_tile(array: Array, at: int, tile: Any) -> None:
    store_at(array, at, tile[0])
    if TILE == 32:
        store_at(array, at + 8, tile[1])
        store_at(array, at + 16, tile[2])
        store_at(array, at + 24, tile[3])


@helper
def _plus(tile: Any, times: float, x: Any) -> Any:
    return tile[0] + times * x[0], tile[1] + times * x[1], tile[2] + times * x[2], tile[3] + times * x[3]


@kernel
def combine_rows(weights: Array, X: Array, start: int, stop: int, out: Array) -> None:
    """`out[:, start:stop] = weights @ X[:, start:stop]`, skipping rows that have no weight.

    It goes four vectors by `TILE` columns: `out` has a multiple of four lines, and X is at least that wide.
    """
    height, width = out.shape
    starts, packed, count = np.empty(len(X) + 1, np.int64), np.empty((len(X) + 1, height)), 0
    for i in range(len(X)):
        is_used = False
        for line in range(height):
            packed[count, line] = weights[line, i] if line < len(weights) else 0.0
            is_used |= packed[count, line] != 0
        starts[count] = i * X.shape[1]
        count += is_used

    edge, blank = np.empty((height, TILE)), (zeros(), zeros(), zeros(), zeros())
    last = min(stop - (stop - start) % TILE, X.shape[1] - TILE)  # a last, short tile overlaps the others
    for left in range(start, stop, _STRIP):
        for top in range(0, max(count, 1), _DEPTH):
            for j in range(left, min(left + _STRIP, stop), TILE):
                is_whole = j + TILE <= stop
                column, at, stride = (j, j, width) if is_whole else (last, 0, TILE)
                sums = out if is_whole else edge
                for line in range(0, height, 4):
                    a = b = c = d = blank
                    if top:
                        a, b = _load_tile(sums, at), _load_tile(sums, at + stride)
                        c, d = _load_tile(sums, at + 2 * stride), _load_tile(sums, at + 3 * stride)
                    for i in range(unsigned(top), unsigned(min(top + _DEPTH, count))):
                        x = _load_tile(X, starts[i] + column)
                        if line == 0:
                            for ahead in range(0, TILE, 8):
                                prefetch(X, starts[i] + column + _AHEAD + ahead)
                        w = packed[i, unsigned(line) :]
                        a, b, c, d = (
                            _plus(a, w[0], x),
                            _plus(b, w[1], x),
                            _plus(c, w[2], x),
                            _plus(d, w[3], x),
                        )
                    for tile in (a, b, c, d):
                        _store_tile(sums, at, tile)
                        at += stride
    for line in range(height):
        for j in range(stop - (stop - start) % TILE, stop):
            out[line, j] = edge[line, j - last]


@kernel
def dot_rows(
    vectors: Array, X: Array, first: int, n: int, start: int, stop: int, out: Array, upper: bool
) -> None:
    """`out[:, start:stop] += vectors @ X[start:stop].T` over `n` columns from the `first`.

    With `upper`, only that triangle is sure to be done. It goes four by four, so `out` has room for a
    multiple of four in both directions. Within a run, sums have the precision of X.
    """
    last, zero = len(vectors) - 1, X.dtype.type(0)
    most = RUN // X.itemsize * (1 if 32 < len(vectors) < 400 else 2)
    length = -(-n // max((n + most // 2) // most, 1) // 64) * 64
    for left in range(first, first + n, length):
        run = range(unsigned(left), unsigned(min(left + length, first + n)))
        for top in range(0, len(vectors), _PANEL):
            for a in range(max(start, top * upper), stop, _ACROSS):
                b, c, d = min(a + 1, stop - 1), min(a + 2, stop - 1), min(a + 3, stop - 1)
                for p in range(top, min(top + _PANEL, a + 1 if upper else len(vectors)), 4):
                    q, r, s = min(p + 1, last), min(p + 2, last), min(p + 3, last)
                    # Unless X is a tile in the cache, each turn fetches its share of the next four lines.
                    for line in range(
                        a + _ACROSS + p // 4, 0 if upper else a + 2 * _ACROSS, (len(vectors) + 3) // 4
                    ):
                        for i in range(0, len(run), 8):
                            prefetch(X, line * X.shape[1] + left + i)
                    pa = pb = pc = pd = qa = qb = qc = qd = ra = rb = rc = rd = sa = sb = sc = sd = zero
                    for i in run:
                        xa, xb, xc, xd = X[a, i], X[b, i], X[c, i], X[d, i]
                        vp, vq, vr, vs = vectors[p, i], vectors[q, i], vectors[r, i], vectors[s, i]
                        pa, pb, pc, pd = pa + vp * xa, pb + vp * xb, pc + vp * xc, pd + vp * xd
                        qa, qb, qc, qd = qa + vq * xa, qb + vq * xb, qc + vq * xc, qd + vq * xd
                        ra, rb, rc, rd = ra + vr * xa, rb + vr * xb, rc + vr * xc, rd + vr * xd
                        sa, sb, sc, sd = sa + vs * xa, sb + vs * xb, sc + vs * xc, sd + vs * xd
                    _add_four(out, p, a, pa, pb, pc, pd)
                    _add_four(out, p + 1, a, qa, qb, qc, qd)
                    _add_four(out, p + 2, a, ra, rb, rc, rd)
                    _add_four(out, p + 3, a, sa, sb, sc, sd)


@helper
def _add_four(out: Array, line: int, at: int, a: float, b: float, c: float, d: float) -> None:
    own = out[unsigned(line), unsigned(at) :]
    own[0], own[1] = own[0] + a, own[1] + b
    if _ACROSS == 4:
        own[2], own[3] = own[2] + c, own[3] + d


@kernel
def add_scaled_products(lines: Array, scale: Array, start: int, stop: int, tile: Array, out: Array) -> None:
    """Add the upper triangle of S S' to `out`, for S = `(lines * scale)[:, start:stop]` by `tile`s."""
    for left in range(start, stop, RUN // tile.itemsize):
        count = min(RUN // tile.itemsize, stop - left)
        padded = -(-count // 64) * 64
        for j in range(len(lines)):
            for i in range(unsigned(count)):
                tile[j, i] = lines[j, unsigned(left) + i] * scale[unsigned(left) + i]
            for i in range(unsigned(count), unsigned(padded)):
                tile[j, i] = 0.0
        dot_rows(tile, read_only(tile), 0, padded, 0, len(lines), out, True)


@kernel
def mirrored(upper: Array, size: int, factor: float) -> Array:
    """The symmetric matrix that has this upper triangle, times a factor."""
    whole = np.empty((size, size))
    for top in range(0, size, 8):
        for j in range(top, size):
            for i in range(top, min(top + 8, j + 1)):
                whole[i, j] = whole[j, i] = upper[i, j] * factor
    return whole


@helper
def _shuffled(t: Any) -> Any:
    """Three of these transpose eight vectors."""
    low = zip_first(t[0], t[4]), zip_last(t[0], t[4]), zip_first(t[1], t[5]), zip_last(t[1], t[5])
    return (*low, zip_first(t[2], t[6]), zip_last(t[2], t[6]), zip_first(t[3], t[7]), zip_last(t[3], t[7]))


@helper
def _load_four(X: Array, rows: Array, at: int, column: int) -> Any:
    a, b = load_at(X, rows[at] + column), load_at(X, rows[at + 1] + column)
    return a, b, load_at(X, rows[at + 2] + column), load_at(X, rows[at + 3] + column)


@kernel
def gather_columns(
    X: Array,
    rows: Array,
    columns: Array,
    centre: Array,
    scale: Array,
    places: Array,
    by_row: bool,
    out: Array,
) -> None:
    """`out[places[j], i] = (X[rows[i] + columns[j]] - centre[j]) / scale[j]`, for rising `columns`.

    `by_row` takes eight rows at a time, which fill a cache line of each column.
    """
    height, last = 8 if by_row else max(len(rows), 1), len(rows) - 1
    for top in range(0, len(rows), height):
        bottom, position = min(top + height, len(rows)), 0
        while position < len(columns):
            column = columns[position]
            for i in range(top + 8, top + 16 if by_row else 0):
                prefetch(X, rows[min(i, last)] + column)
            is_run = by_row and position + 7 < len(columns) and columns[position + 7] == column + 7
            if is_run and bottom == top + 8:
                square = _load_four(X, rows, top, column) + _load_four(X, rows, top + 4, column)
                for line in _shuffled(_shuffled(_shuffled(square))):
                    at = places[position] * out.shape[1] + top
                    store_at(out, at, (line - centre[position]) * (1 / scale[position]))
                    position += 1
                continue
            place, shift, factor = unsigned(places[position]), centre[position], 1 / scale[position]
            following = column if by_row else columns[min(position + 1, len(columns) - 1)]
            for i in range(unsigned(top), unsigned(bottom)):
                prefetch(X, rows[i] + following)
                out[place, i] = (X[unsigned(rows[i] + column)] - shift) * factor
            position += 1


@kernel
def add_gathered_products(
    X: Array,
    rows: Array,
    columns: Array,
    centre: Array,
    by_row: bool,
    others: Array,
    roots: Array,
    pieces: Array,
    tile: Array,
    out: Array,
) -> None:
    """As `add_scaled_products`, for lines from `gather_columns`, then `others`. Empty `roots` scale by 1.

    Each piece has a start and a stop among the rows, and the matrix of `out` that it adds to.
    """
    p, height = len(columns), RUN // 8
    ones, places, picked = np.empty(p), np.empty(p, np.int64), np.empty(tile.shape[1], np.int64)
    for j in range(p):
        ones[j], places[j] = 1.0, j
    for first in range(0, len(pieces), tile.shape[1] // height):
        batch, end = pieces[first : first + tile.shape[1] // height], 0
        for start, stop, _ in batch:
            for i in range(-(-(stop - start) // 32) * 32):
                picked[end] = rows[min(start + i, stop - 1)]
                end += 1
        gather_columns(X, picked[:end], columns, centre, ones, places, by_row, tile)
        end = 0
        for start, stop, which in batch:
            left, end = end, end - (start - stop) // 32 * 32
            for j in range(len(tile)):
                line = tile[j, left:end]
                for i in range(unsigned(stop - start if j >= p else 0)):
                    line[i] = others[j - p, unsigned(start) + i]
                for i in range(unsigned(stop - start if len(roots) else 0)):
                    line[i] *= roots[unsigned(start) + i]
                for i in range(stop - start, len(line)):
                    line[i] = 0.0
            dot_rows(tile, read_only(tile), left, end - left, 0, len(tile), out[which], True)


@kernel
def powers_by_row(weights: Array, y: Array, X: Array, start: int, stop: int, out: Array) -> None:
    """Add the weighted sums of X, X**2 and y X, over rows `start` to `stop`, to the lines of `out`."""
    for left in range(0, X.shape[1], _STRIP):
        for a in range(start, stop, 4):
            b, c, d = min(a + 1, stop - 1), min(a + 2, stop - 1), min(a + 3, stop - 1)
            wa, wb, wc, wd = weights[a], weights[b] * (b > a), weights[c] * (c > b), weights[d] * (d > c)
            ya, yb, yc, yd = y[a], y[b], y[c], y[d]
            for j in range(unsigned(left), unsigned(min(left + _STRIP, X.shape[1]))):
                pa, pb, pc, pd = wa * X[a, j], wb * X[b, j], wc * X[c, j], wd * X[d, j]
                out[0, j] += pa + pb + pc + pd
                out[1, j] += pa * X[a, j] + pb * X[b, j] + pc * X[c, j] + pd * X[d, j]
                out[2, j] += pa * ya + pb * yb + pc * yc + pd * yd


@kernel
def powers_by_column(weights: Array, y: Array, lines: Array, start: int, stop: int, out: Array) -> None:
    """As `powers_by_row`, for a run of X's columns, which are the `lines`."""
    for j in range(start, stop):
        total = square = cross = 0.0
        for i in range(lines.shape[1]):
            weighted = weights[i] * lines[j, i]
            total, square, cross = total + weighted, square + weighted * lines[j, i], cross + weighted * y[i]
        out[0, j], out[1, j], out[2, j] = total, square, cross

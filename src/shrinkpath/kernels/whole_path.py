"""An elastic net's path by proximal Newton steps, one lambda at a time, without the interpreter.

The working set only grows, and its Hessian is renewed once the extra steps have cost as much as that would.
Each lambda starts from the model's step, corrected by what the model missed on the step before, so a fold
seldom needs a second look at its rows. The family gives only gradients; Hessians come from their differences.

Columns A are packed: column j is `(values[starts[j]:starts[j + 1]] - shifts[j]) * factors[j]`, in the `rows`
listed beside the values unless it has a value for every row.
"""

import math
from typing import Any

import numpy as np
from numba import types

from shrinkpath.arrays import Array
from shrinkpath.kernels.jit import helper, kernel, long_kernel, routine, unsigned
from shrinkpath.kernels.pointers import call

_TABLE, _VECTOR, _INDICES = types.float64[:, ::1], types.float64[::1], types.int64[::1]
FAMILY_ARGUMENTS = types.float64[:, :, ::1], _TABLE, _INDICES, _TABLE
SOLVER_ARGUMENTS = (
    *(_TABLE, _TABLE, _INDICES, _VECTOR, _TABLE, _TABLE, _TABLE, _TABLE, _VECTOR),
    *(types.float64, types.float64, types.float64, types.boolean, types.int64),
)

_MOST_STEPS = 60  # for one lambda
_SLOW = 0.2  # a step that promises more than this share of the one before needs a new Hessian
_USUAL_FOLD_LOOKS, _USUAL_LOOKS = 1, 3  # at the rows for one lambda, with a new Hessian
_LOSS_PASSES = 16  # the loss of one output costs as much as this many passes over a column
_ROUNDED_RISE = 1e-10  # of the objective; a step that adds more is halved
_LEAST_CURVATURE = 1e-290
_WORST_SHARE = 0.7  # of the worst violation; lesser ones wait, as they may go once it is mended


@kernel
def pack(X: Array, centre: Array, starts: Array, rows: Array, values: Array) -> None:
    """Fill in the columns of a dense X. Those that have room for every row are centred."""
    n, ends = len(X), starts.copy()
    for top in range(0, n, 16):  # rows whose cache lines serve the next few columns too
        bottom = min(top + 16, n)
        for j in range(X.shape[1]):
            end = ends[j]
            if starts[j + 1] - starts[j] == n:
                for i in range(unsigned(top), unsigned(bottom)):
                    values[end + i] = X[i, j] - centre[j]
                continue
            for i in range(unsigned(top), unsigned(bottom)):
                if X[i, j] != 0:
                    rows[end], values[end] = i, X[i, j]
                    end += unsigned(1)
            ends[j] = end


@helper
def _dot(A: Any, j: int, vector: Array, total: float) -> float:
    """`total` is the vector's sum."""
    starts, rows, values, shifts, factors = A
    start, stop, result = starts[j], starts[j + 1], 0.0
    if stop - start == len(vector):
        for i in range(stop - start):
            result += values[start + i] * vector[i]
    else:
        for i in range(start, stop):
            result += values[i] * vector[rows[i]]
    return float((result - shifts[j] * total) * factors[j])


@routine
def _add(A: Any, j: int, times: float, vector: Array) -> float:
    """Add a multiple of the column, but for the constant that is returned."""
    starts, rows, values, shifts, factors = A
    start, stop, times = starts[j], starts[j + 1], times * factors[j]
    if stop - start == len(vector):
        for i in range(stop - start):
            vector[i] += values[start + i] * times
    else:
        for i in range(start, stop):
            vector[rows[i]] += values[i] * times
    return float(-shifts[j] * times)


@routine
def _combine(out: Array, a: Array, times: float, b: Array, constant: float) -> float:
    """`out = a + times * b + constant`. Returns its sum."""
    total = 0.0
    for i in range(len(out)):
        out[i] = value = a[i] + times * b[i] + constant
        total += value
    return total


@routine
def _predict(A: Any, offset: Array, working: Array, coefs: Array, eta: Array) -> None:
    K = len(eta)
    for k in range(K):
        _combine(eta[k], offset[k], 0.0, offset[k], 0.0)
        constant = 0.0
        for a in range(len(working)):
            if working[a] % K == k and coefs[a] != 0:
                constant += _add(A, working[a] // K, coefs[a], eta[k])
        _combine(eta[k], eta[k], 0.0, eta[k], constant)


@routine
def _copy(out: Array, lines: Array) -> None:
    for k in range(len(out)):
        _combine(out[k], lines[k], 0.0, lines[k], 0.0)


@routine
def _difference(family: Any, nudged: Array, gradients: Array, nudge: float, totals: Array) -> None:
    """Turn a `nudged` linear predictor into the change of the rows' gradients per unit, and sum its lines."""
    address, table, indices, figures, _ = family
    call(address, (nudged, table, indices, figures))
    for k in range(len(gradients)):
        line, before, total = nudged[0, k], gradients[k], 0.0
        for i in range(len(line)):
            line[i] = value = (line[i] - before[i]) / nudge
            total += value
        totals[k] = total


@routine
def _set_anchor(
    family: Any, eta: Array, gradients: Array, nudge: float, anchor: Array, totals: Array
) -> None:
    """Keep each row's own Hessian at this point, if the loss is by row; or else the point itself."""
    is_by_row = family[-1]
    if not is_by_row:
        _copy(anchor[0], eta)
        _copy(anchor[1], gradients)
        return
    for k in range(len(eta)):
        _copy(anchor[k], eta)
        own = anchor[k, k]
        _combine(own, own, 0.0, own, nudge)
        _difference(family, anchor[k : k + 1], gradients, nudge, totals)
        for i in range(len(own)):
            own[i] = max(own[i], 0.0)


@routine
def _bend(
    A: Any, family: Any, j: int, k: int, nudge: float, anchor: Array, out: Array, totals: Array
) -> None:
    """The change of the rows' gradients at the anchor, per unit of column j's coefficient for output k."""
    is_by_row, line = family[-1], out[0, k]
    if not is_by_row:
        _copy(out[0], anchor[0])
        _combine(line, line, 0.0, line, _add(A, j, nudge, line))
        _difference(family, out, anchor[1], nudge, totals)
        return
    for i in range(len(line)):
        line[i] = 0.0
    constant, K = _add(A, j, 1.0, line), len(totals)
    for turn in range(1, K + 1):  # the line that holds the column comes last
        other = (k + turn) % K
        curvature, result, total = anchor[k, other], out[0, other], 0.0
        if other == k:
            for i in range(len(line)):
                line[i] = value = (line[i] + constant) * curvature[i]
                total += value
        else:
            for i in range(len(line)):
                result[i] = value = (line[i] + constant) * curvature[i]
                total += value
        totals[other] = total


@routine
def _penalty(terms: Array, working: Array, coefs: Array) -> float:
    total = 0.0
    for a in range(len(working)):
        size = abs(coefs[a])
        total += size * (terms[0, working[a]] + terms[1, working[a]] * size / 2)
    return total


@routine
def _worst_outside(
    A: Any, terms: Array, reach: Array, residuals: Array, totals: Array, lam: float, outsiders: Any
) -> float:
    """The lambda at which the first coordinate outside the working set would enter, if over `lam`.

    A gradient is taken anew only if the residuals have moved enough, times the column's `reach`, to matter.
    """
    is_working, gradients, ceilings, last_residuals = outsiders
    K, worst = len(residuals), 0.0
    for k in range(K):
        line, last, squares = residuals[k], last_residuals[k], 0.0
        for i in range(len(line)):
            squares += (line[i] - last[i]) * (line[i] - last[i])
            last[i] = line[i]
        drift = math.sqrt(squares)
        for j in range(len(gradients) // K):
            c = j * K + k
            ceilings[c] += drift * reach[j]
            if ceilings[c] > lam * terms[0, c] and not is_working[c] and terms[2, c] < terms[3, c]:
                gradient = _dot(A, j, line, totals[k])
                may_move = terms[3, c] > 0 if gradient < 0 else terms[2, c] < 0
                ceilings[c], gradients[c] = abs(gradient), gradient if may_move else 0.0
                worst = max(worst, abs(gradients[c]) / terms[0, c])
    return worst


@long_kernel
def follow(
    solver: int,
    family: Any,
    A: Any,
    scales: Array,
    offset: Array,
    terms: Array,
    start: Array,
    lambdas: Array,
    limits: Any,
    working: Array,
    out: Array,
    figures: Array,
) -> tuple[int, int]:
    """Solve falling `lambdas` for as long as all goes well; return how many, and the working set's size.

    `working` gets the coordinates. `out` gets their coefficients and gradients at each lambda, then their
    norms; and `figures` the losses and Pearson's statistics. `scales` holds each column's spread, then a
    bound on its norm. A lambda is done when the next step promises less than `promise_tol` of the objective,
    and is then taken; or else when the gradient suggests a gap under `gap_tol`.
    """
    address, table, indices, own_figures, is_by_row = family
    promise_tol, gap_tol, least_objective, last_loss, rounding, residual_size, hessian_error, nudge = limits
    (K, n), room, m = offset.shape, len(working), 0
    eta, residuals, totals = np.empty((K, n)), np.empty((1, K, n)), np.empty(K)
    anchor, bent, bent_totals = np.empty((K if is_by_row else 2, K, n)), np.empty((1, K, n)), np.empty(K)

    # The quadratic model, for `active_set.solve`, which moves `trial` and gives the gradient `expected`.
    H, R = np.empty((room, room)), np.empty((room, room // 16 * 16 + 24))
    active, state, strengths = np.empty(room, np.int64), np.zeros(2), np.zeros((1, 2))
    trial, expected, own_terms = np.zeros((1, room)), np.zeros((1, room)), np.zeros((4, room))
    coefs, gradients, missed, norms = np.zeros(room), np.zeros(room), np.zeros(room), np.zeros(room)
    is_working, outside = np.zeros(len(start)), np.zeros(len(start))
    outsiders = is_working, outside, np.zeros(len(start)), np.zeros((K, n))

    has_ridge = False
    for c in range(len(start)):
        has_ridge |= terms[1, c] > 0
        if start[c] != 0 or (terms[0, c] == 0 and terms[2, c] < terms[3, c]):
            if m == room:
                return 0, m
            working[m], trial[0, m], is_working[c] = c, start[c], 1
            m += 1

    loss = objective = math.inf
    needs_look, is_stale, n_built, extra_looks = True, True, 0, 0
    for row in range(len(lambdas)):
        lam, promised, n_looks = lambdas[row], math.inf, 0
        strengths[0, 0], strengths[0, 1] = lam, lam if has_ridge else 0.0
        for step in range(_MOST_STEPS + 1):
            if step == _MOST_STEPS:
                return row, m
            if needs_look:
                _predict(A, offset, working[:m], trial[0], eta)
                _copy(residuals[0], eta)
                call(address, (residuals, table, indices, own_figures))
                objective = own_figures[0, 0] + lam * _penalty(terms, working[:m], trial[0])
                before = loss + lam * _penalty(terms, working[:m], coefs)
                if not objective <= before * (1 + _ROUNDED_RISE) + rounding * residual_size * residual_size:
                    for a in range(m):
                        trial[0, a] = (trial[0, a] + coefs[a]) / 2
                    is_stale = True
                    continue
                loss = figures[0, row] = own_figures[0, 0]
                figures[1, row] = own_figures[1, 0]
                for k in range(K):
                    totals[k] = _combine(residuals[0, k], residuals[0, k], 0.0, residuals[0, k], 0.0)
                for a in range(m):
                    j, k = working[a] // K, working[a] % K
                    coefs[a], gradients[a] = trial[0, a], _dot(A, j, residuals[0, k], totals[k])
                    missed[a] += gradients[a] - expected[0, a]

                n_looks += 1
                if n_looks > (_USUAL_FOLD_LOOKS if promise_tol else _USUAL_LOOKS):
                    extra_looks += 1
                hessian_passes = m * (m / 2 + (K if is_by_row else K * _LOSS_PASSES))
                if is_stale or extra_looks * (2 * m + K * _LOSS_PASSES) > hessian_passes:
                    _set_anchor(family, eta, residuals[0], nudge, anchor, bent_totals)
                    is_stale, n_built, extra_looks, state[0], promised = False, 0, 0, 0, math.inf

            for a in range(n_built, m):
                j, k = working[a] // K, working[a] % K
                _bend(A, family, j, k, nudge / scales[0, j], anchor, bent, bent_totals)
                for b in range(a + 1):
                    j, k = working[b] // K, working[b] % K
                    H[a, b] = H[b, a] = _dot(A, j, bent[0, k], bent_totals[k])
                H[a, a] = max(H[a, a] * (1 + hessian_error / 4), _LEAST_CURVATURE)
                norms[a], missed[a] = math.sqrt(H[a, a]), 0.0
                for term in range(4):
                    own_terms[term, a] = terms[term, working[a]]
            n_built = m

            is_prediction = step == 0 and row > 0  # it goes on from the last step, which the model took
            for a in range(m):
                if is_prediction:
                    expected[0, a] += missed[a]
                else:
                    trial[0, a], expected[0, a] = coefs[a], gradients[a]
            model = H[:m], R, active, state, trial, expected, strengths, own_terms, norms
            while m and not call(solver, (*model, rounding, residual_size, hessian_error, False, 0)):
                pass
            needs_look = True
            if is_prediction:
                continue

            last_promised, promised, pull, size, overshoot = promised, 0.0, 0.0, 0.0, 0.0
            for a in range(m):
                move, l1 = trial[0, a] - coefs[a], lam * own_terms[0, a]
                change = expected[0, a] - gradients[a] + lam * own_terms[1, a] * move
                promised += move * change / 2
                pull, size = max(pull, abs(change) / norms[a]), size + norms[a] * abs(coefs[a])
                overshoot = max(overshoot, abs(change) / l1 if l1 else 0.0)
            scale = max(objective, least_objective)
            gap = pull * (size + math.sqrt(2 * scale))  # the terms of `certificate`, roughly
            if overshoot:
                gap += overshoot * min(objective, overshoot * (figures[1, row] + objective))
            has_gap = gap <= gap_tol * scale
            if not (has_gap or promised < promise_tol * scale):
                is_stale = promised > _SLOW * last_promised
                continue

            is_last = row + 1 == len(lambdas) or loss <= last_loss
            upcoming = lam if is_last else lambdas[row + 1]
            worst = _worst_outside(A, terms, scales[1], residuals[0], totals, upcoming, outsiders)
            is_done, needs_look, promised, n_looks = worst <= lam, False, math.inf, 0
            if is_done:
                for a in range(m):
                    out[0, row, a], out[1, row, a], out[2, row, a] = coefs[a], gradients[a], norms[a]
                    if not has_gap:
                        out[0, row, a] = trial[0, a]
                        figures[0, row] += (trial[0, a] - coefs[a]) * (gradients[a] + expected[0, a]) / 2
                if is_last:
                    return row + 1, m
            threshold = max(upcoming if is_done else lam, _WORST_SHARE * worst)
            for c in range(len(start) if worst > threshold else 0):
                if abs(outside[c]) > threshold * terms[0, c] and not is_working[c]:
                    if m == room:
                        return (row + 1 if is_done else row), m
                    working[m], is_working[c], gradients[m], expected[0, m] = c, 1, outside[c], outside[c]
                    m += 1
            if is_done:
                break
    return len(lambdas), m

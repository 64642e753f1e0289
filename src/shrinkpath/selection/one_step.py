"""Approximate leave-one-out (Rad and Maleki 2020): one Newton step from the full fit, in what is free.

With g and c the gradient and curvature of row i's loss and q = z' (H + P)^-1 z for its features z,
leaving the row out moves its linear predictor by q g / (1 - c q). For least squares that is exact as
long as no coefficient enters or leaves. With K classes, q and c are K x K.
"""

from collections.abc import Callable
from itertools import combinations_with_replacement
from typing import Any

import numpy as np

from shrinkpath.arrays import Array
from shrinkpath.data import Matrix, Rows
from shrinkpath.selection.cox_step import NOT_QUITE_FULL, cox_step
from shrinkpath.selection.hessians import Hessian, Hessians
from shrinkpath.selection.inverses import invert_subsets
from shrinkpath.selection.sizes import by_output

HIGH_LEVERAGE = 0.5  # from here a row holds up its own fit more than all the others do
_LEAST_SLACK = 1e-10  # of 1 - leverage; any less is rounding
_NEARLY_FULL = 0.99  # a leverage from which the step is too long to trust without a limit
_LONE = 1 - 1e-6  # a row with this share of a column's variance has it all, but for rounding
_MOST_STOPS = 50  # coefficients that one row may take to 0; each costs a product with the inverse


class OneStep(Hessians):
    def predictor(self, run: slice) -> Callable[[slice], Array]:
        """A function from some rows to their left-out linear predictors, (lambdas, K, rows)."""
        inverses = [Inverse(self.of(run, outputs)) for outputs in self.output_sets]

        def predict(part: slice) -> Array:
            rows, shares = self.rows.subset(part), self.rows.shares[part]
            eta, target = self.linear(run, rows), self._family.target(rows.y, shares, rows.strata)
            gradients = self._family.evaluate(eta.copy(), target).gradients
            for outputs, inverse in zip(self.output_sets, inverses, strict=True):
                if self._family.is_separable:
                    q = inverse.products(part, outputs.stop - outputs.start)
                    shifts, leverages = self._row_step(q, eta, gradients[:, outputs], target, shares)
                    if (
                        q.shape[1] == 1
                        and self.fitter.problem.l1_ratio > 0
                        and leverages.max() > HIGH_LEVERAGE
                    ):
                        curvature = self._family.curvature(eta[len(eta) // 2], target)[0]
                        inverse.stop_at_zeros(
                            part, shifts[:, 0], leverages, gradients[:, outputs.start], curvature
                        )
                else:
                    images = inverse.hessian.design(part).times(inverse.directions)
                    shifts, leverages = cox_step(images, inverse.signs, eta[len(eta) // 2], target)
                shifts *= inverse.growth[:, None, None]
                if self.fitter.problem.l1_ratio > 0 and leverages.max() > HIGH_LEVERAGE:
                    self._limit(shifts, leverages, run, outputs, rows, shares)
                eta[:, outputs] += shifts
            return eta

        return predict

    def _row_step(
        self, q: Array, eta: Array, gradients: Array, target: Any, shares: Array
    ) -> tuple[Array, Array]:
        middle = eta[len(eta) // 2]
        curvature = self._family.curvature(middle, target)[: q.shape[1]]
        if len(eta) > 1 and not self.fitter.problem.family.is_least_squares:
            # Leverages sum to the degrees of freedom, so scale them to their sum under the shared Hessian.
            own = np.einsum("lkkn->lkn", q)
            sums = [np.vdot(self._family.curvature(e, target), o) for e, o in zip(eta, own, strict=True)]
            gradients *= ((own * curvature).sum(axis=(1, 2)) / np.maximum(sums, 1e-300))[:, None, None]
        if q.shape[1] == 1:
            return _step(q[:, 0], curvature, gradients)
        return _class_step(q, self._family.mean(middle.T), shares, gradients)

    def _limit(
        self, shifts: Array, leverages: Array, run: slice, outputs: slice, rows: Rows, shares: Array
    ) -> None:
        """An l1 penalty stops coefficients at 0, so a row of full leverage undoes only its own terms.

        Where a column rests on this row alone, as for a level seen once, it undoes just that term.
        """
        high = np.flatnonzero(leverages.max(axis=0) > HIGH_LEVERAGE)
        sizes = np.abs(by_output(self.path)[run, outputs])
        used = sizes.any(axis=(0, 1))
        sizes, columns = sizes[..., used], self.path.columns[used]
        centre, _, spread = self.fitter.problem.scaling
        distances = np.abs(rows.X.take(high).toarray(columns) - centre[columns])
        rest = 1 - shares[high, None] if self.has_intercept else 1.0
        is_lone = distances**2 * shares[high, None] > _LONE * rest * spread[columns] ** 2
        lone = sizes @ (distances / rest * is_lone).T
        limits = np.where(lone > 0, lone, sizes @ distances.T)
        own, leverages = shifts[..., high], leverages[:, None, high]
        is_limited = ((lone > 0) | (leverages > _NEARLY_FULL)) & (self.path.lambdas[run, None, None] > 0)
        own = np.where(is_limited, np.clip(own, -limits, limits), own)
        shifts[..., high] = np.where(leverages > 1 - _LEAST_SLACK, np.copysign(limits, own), own)


class Inverse:
    """(H + P)^-1 at each lambda of a run, but for the factor `growth` that the ridge part's change adds."""

    def __init__(self, hessian: Hessian) -> None:
        self.hessian, middle = hessian, len(hessian.free) // 2
        self.directions, self.signs = invert_subsets(hessian.with_penalty(middle), hessian.free)
        self.growth = np.ones(len(hessian.free))
        if len(hessian.free) > 1 and hessian.strengths[middle] > 0:
            kept = 1 - hessian.strengths[middle] * self.directions**2 @ hessian.factors
            traces = [hessian.trace(position) for position in range(len(hessian.free))]
            self.growth = traces / np.maximum(self.signs @ kept, 1e-300)

    def products(self, part: slice, K: int) -> Array:
        """q for each row: (lambdas, K, K, rows)."""
        X = self.hessian.design(part)
        images = [self._image(X, self.hessian.outputs == k) for k in range(K)]
        if K == 1:
            return np.asarray(self.signs @ np.square(images[0], out=images[0]))[:, None, None]
        q = np.empty((len(self.signs), K, K, X.shape[0]))
        for a, b in combinations_with_replacement(range(K), 2):
            q[:, a, b] = q[:, b, a] = self.signs @ (images[a] * images[b])
        return q

    def stop_at_zeros(
        self, part: slice, shifts: Array, leverages: Array, gradients: Array, curvature: Array
    ) -> None:
        """Redo the step of rows whose leverage stands out, in place, and mark them as done.

        Such a row holds up a few coefficients almost alone, and a plain step carries them far past 0.
        For ordinary rows, the coefficients that would leave are made up for by those that would enter.
        """
        if self.hessian.coefs is None:
            return
        stands_out = leverages > (1 + leverages.mean(axis=1, keepdims=True)) / 2
        rows = np.flatnonzero(stands_out.any(axis=0))
        if not len(rows):
            return
        features = self.hessian.design(part).take(rows).toarray()
        # Each lambda only adds directions, so the products with the inverse are brought up to date.
        moves, taken = np.zeros(features.shape), 0
        columns: dict[int, tuple[int, Array | float]] = {}

        def column(j: int) -> Array:
            known, before = columns.get(j, (0, 0.0))
            new = self.directions[known:taken]
            columns[j] = taken, before + (new[:, j] * self.signs[-1, known:taken]) @ new
            return np.asarray(columns[j][1])

        for position in np.flatnonzero(stands_out.any(axis=1)):
            added = slice(taken, taken := int(np.count_nonzero(self.signs[position])))
            moves += (features @ self.directions[added].T * self.signs[-1, added]) @ self.directions[added]
            own, coefs = stands_out[position, rows], self.hessian.coefs[position]
            for row, z, move in zip(rows[own], features[own], moves[own], strict=True):
                shift = self._walk(column, coefs.copy(), z, move, gradients[position, row], curvature[row])
                if shift is not None:
                    shifts[position, row], leverages[position, row] = shift, 0

    @staticmethod
    def _walk(
        inverse_column: Callable[[int], Array],
        coefs: Array,
        z: Array,
        move: Array,
        gradient: float,
        curvature: float,
    ) -> float | None:
        """Release the row's pull bit by bit, holding each coefficient that reaches 0 there."""
        way, pull, shift = np.sign(gradient), abs(gradient), 0.0
        held = np.empty((_MOST_STOPS, len(z)))  # directions taken out of the inverse
        for count in range(_MOST_STOPS):
            rate = z @ move
            slack, speeds = 1 - curvature * rate, -way * move
            nearness = np.divide(speeds, coefs, out=np.zeros(len(z)), where=coefs != 0)
            j = nearness.argmax()
            if slack > _LEAST_SLACK and nearness[j] * pull <= slack:
                return float(way * (shift + rate * pull / slack))
            if nearness[j] <= 0:
                return None
            coefs -= speeds / nearness[j] * (coefs != 0)
            coefs[j], shift, pull = 0, shift + rate / nearness[j], pull - slack / nearness[j]
            column = inverse_column(int(j)) - held[:count, j] @ held[:count]
            if column[j] <= 0:
                return None
            held[count] = column / np.sqrt(column[j])
            move = move - column * (move[j] / column[j])
        return float(way * shift)

    def _image(self, X: Matrix, own: Array) -> Array:
        if own.all():
            return X.times(self.directions)
        return X.times(self.directions[:, own], self.hessian.places[own])


def _step(q: Array, curvature: Array, gradients: Array) -> tuple[Array, Array]:
    leverages = q * curvature
    q *= gradients
    q /= np.maximum(1 - leverages, _LEAST_SLACK)
    return q, leverages[:, 0]


def _class_step(q: Array, chances: Array, shares: Array, gradients: Array) -> tuple[Array, Array]:
    identity = np.eye(chances.shape[1])
    curvatures = (shares[:, None] * chances)[:, :, None] * (identity - chances[:, None])
    q = q.transpose(0, 3, 1, 2)
    leverages = q @ curvatures
    steps = q @ gradients.transpose(0, 2, 1)[..., None]
    shifts = np.linalg.solve((1 + _LEAST_SLACK) * identity - leverages, steps)
    # The trace only bounds the largest eigenvalue, so it can show a high leverage but not a full one.
    return shifts[..., 0].transpose(0, 2, 1), np.minimum(np.einsum("lnkk->ln", leverages), NOT_QUITE_FULL)

"""The group elastic net: lam * (sum_g |w_g b_g| + sum_j r_j b_j^2 / 2), with the Euclidean norm.

Each group takes its exact best step, from the eigenvalues of its Hessian (Yang and Hastie 2024).
"""

from functools import cached_property
from typing import Self

import numpy as np

from shrinkpath import kernels
from shrinkpath.arrays import Array
from shrinkpath.runtime.threads import split, thread_map, workers
from shrinkpath.solvers.inner.base import ROUNDING, DescentModel, Points, Quadratic
from shrinkpath.solvers.inner.block_descent import BlockDescent, Blocks
from shrinkpath.solvers.inner.elastic_net import ElasticNetSolver
from shrinkpath.solvers.inner.group_newton import GroupNewton

_FLAT_IN_FLOAT32, _FLAT = 1e-6, 1e-11  # smaller eigenvalues, against the largest diagonal entry, are rounding
_GROUPS_PER_THREAD = 64
_MANY_LEVELS = 50  # in a group, from which its eigenvectors cost more than the sweeps that they save


class GroupDescent(BlockDescent):
    most_rescues = 1
    ties_outputs = True

    def __init__(self, net: ElasticNetSolver, groups: Array) -> None:
        """`net` has the w and r, and bounds only to exclude. `groups` has a label per coordinate."""
        super().__init__(net)
        labels, self.groups = np.unique(groups, return_inverse=True)
        self._count = len(labels)
        self.strong_rule_margin = (self._count / max(len(groups), 1)) ** 0.5  # a norm averages its terms

    def restricted(self, coordinates: Array) -> Self:
        return type(self)(self.net.restricted(coordinates), self.groups[coordinates])

    def complete(self, chosen: Array) -> None:
        is_chosen = np.zeros(self._count, bool)
        is_chosen[self.groups[chosen]] = True
        chosen |= is_chosen[self.groups]

    def _norms(self, vectors: Array, scale: Array) -> Array:
        norms = np.empty(vectors.shape)
        kernels.group_norms.shared_norms(
            np.ascontiguousarray(vectors), scale, self.groups, self._count, norms
        )
        return norms

    @cached_property
    def _rates(self) -> Array:
        return np.asarray(1 / np.where(self.net.terms[0] > 0, self.net.terms[0], np.inf))

    def entry(self, gradients: Array) -> Array:
        return self._norms(gradients, self._rates)

    @cached_property
    def gradient_per_lambda(self) -> float:
        return float((np.bincount(self.groups, self._rates**2).max(initial=0) + 1e-300) ** -0.5)

    def values(self, coefs: Array, lambdas: Array) -> Array:
        shares = 1 / np.bincount(self.groups)[self.groups]
        return np.asarray(
            lambdas * (self._norms(coefs, self.net.terms[0]) @ shares + coefs**2 @ self.net.terms[1] / 2)
        )

    def certify(self, model: Quadratic, points: Points, lambdas: Array) -> tuple[Array, Array]:
        result, terms = np.empty((2, len(lambdas))), self.net.terms
        point = points.coefs, points.gradients, points.losses, points.pearson, np.array(lambdas)
        penalty = terms, self.groups, self._norms(points.coefs, terms[0])
        kernels.group_norms.gaps(*point, *penalty, model.norms, ROUNDING, model.residual_size, result)
        return result[0], result[1]

    def _violation_scale(self, model: Quadratic, lambdas: Array) -> Array:
        return lambdas

    def _blocks(self, curvature: DescentModel) -> Blocks:
        K, m = curvature.n_outputs, len(curvature.norms)
        (weights, ridges, lower, upper), groups = self.net.terms[:, : m * K : K], self.groups[: m * K : K]
        members = np.flatnonzero(lower < upper)
        members = members[np.argsort(groups[members], kind="stable")]
        edges = np.append(np.flatnonzero(np.diff(groups[members], prepend=-1)), len(members))
        # Unpenalized columns are measured as strictly as any other.
        per_norm = (weights / curvature.norms).min(where=weights > 0, initial=1.0)
        units = np.where(weights > 0, weights, per_norm * curvature.norms)

        sizes = np.diff(edges)
        flat = _FLAT_IN_FLOAT32 if curvature.is_rough else _FLAT
        curvatures, needs_vectors = (curvature.norms / units) ** 2, sizes > 1
        for block in np.flatnonzero(sizes >= _MANY_LEVELS):
            # Indicators are orthogonal but for their centring, which only lowers the Hessian.
            if curvature.columns.share_no_row(own := members[edges[block] : edges[block + 1]]):
                curvatures[own] += (curvature.rank_one[own] / units[own]) ** 2
                needs_vectors[block] = False
        places = np.append(0, np.cumsum((sizes + 7) // 8 * (sizes + 1) * needs_vectors))
        vectors = np.empty((places[-1], 8))

        def decompose(own: Array) -> None:
            size = sizes[own[0]]
            parts = (size + 7) // 8
            columns = members[edges[own, None] + np.arange(size)]
            scaled = curvature.among(columns) / units[columns, None] / units[columns][:, None]
            table = np.zeros((len(own), size + 1, 8 * parts))
            table[:, -1, :size], table[:, :-1, :size] = np.linalg.eigh(scaled)
            table[:, -1] = np.maximum(table[:, -1], flat * curvatures[columns].max(axis=1, keepdims=True))
            rows = table.reshape(len(own), size + 1, parts, 8).swapaxes(1, 2).reshape(len(own), -1, 8)
            vectors[places[own, None] + np.arange(rows.shape[1])] = rows

        for size in np.unique(sizes[needs_vectors]):
            alike = np.flatnonzero(needs_vectors & (sizes == size))
            thread_map(
                decompose,
                [alike[part] for part in split(len(alike), min(workers(), len(alike) // _GROUPS_PER_THREAD))],
            )
        terms = np.array(
            [1 / units, ridges / units**2, curvature.norms / units, weights > 0, lower, upper, curvatures]
        )
        return Blocks(members, edges, terms.take(members, axis=1), vectors, places, np.empty(0))

    def _rescue(
        self, model: Quadratic, curvature: DescentModel, coefs: Array, gradients: Array, lam: float
    ) -> None:
        members, edges, terms, *_ = curvature.memo[0]
        hessian, K = curvature.gram, curvature.n_outputs
        b, g = coefs.reshape(-1, K), gradients.reshape(-1, K)
        scale, ridges, norms, weights = terms[:4, :, None]
        c, scaled = b[members] / scale, hessian[np.ix_(members, members)] * scale * scale.T
        noise = ROUNDING * (model.residual_size + np.abs(c * norms).sum()) * norms
        newton = GroupNewton(
            scaled + np.diag(lam * ridges[:, 0]), edges, weights[edges[:-1], 0] > 0, lam, noise
        )
        new = newton.solve(c, g[members] * scale + lam * ridges * c) * scale
        g += hessian[members].T @ (new - b[members])
        b[members] = new

"""Block coordinate descent (Tseng 2001), with Anderson extrapolation (Bertrand and Massias 2021)."""

from abc import abstractmethod
from typing import ClassVar, NamedTuple

import numpy as np

from shrinkpath import kernels
from shrinkpath.arrays import Array
from shrinkpath.runtime.threads import checkpoint, thread_map, workers
from shrinkpath.solvers.inner.base import (
    MOST_CALLS_PER_ROW,
    ROUNDING,
    DescentModel,
    InnerSolver,
    Quadratic,
    Tunable,
)
from shrinkpath.solvers.inner.elastic_net import ElasticNetSolver

_WORTH_A_THREAD = 200_000  # multiplications in a sweep
_MOST_THREADS = 4  # each follows its own share of the path, so more would lose their warm starts
_LAMBDAS_PER_THREAD = 3  # for the same reason, if each lambda starts from the one before
_FLOAT32_FLOOR, _FLOAT32_GAIN = 5e-7, 1e-4  # the least violation, and fall in it, that such columns can show
_LEAST_PATIENCE = 20  # sweeps between rescues


class Blocks(NamedTuple):
    """The columns of a `DescentModel`, arranged for `kernels.blocks`.

    Block i has the columns `members[edges[i]:edges[i + 1]]`. The first line of `terms` is what a member's
    coefficient is divided by, to give it its own unit. The others are in that unit: its ridge factor, norm,
    weight in the penalty, lower and upper bound, and curvature.
    """

    members: Array
    edges: Array
    terms: Array
    vectors: Array  # the eigenvectors and eigenvalues of blocks of several columns, in rows of 8
    places: Array  # where each block's begin; one that has none steps by its members' curvatures alone
    shape: Array  # concavity, knee and whether to leap; empty for group norms


class BlockDescent(InnerSolver):
    """It differs from an elastic net, `net`, in the l1 term only."""

    most_rescues: ClassVar[int]  # for one lambda
    ties_outputs: ClassVar[bool]  # a step needs all outputs of a column at once

    def __init__(self, net: ElasticNetSolver) -> None:
        self.net = net
        self.rest, self.is_unpenalized, self.is_forced = net.rest, net.is_unpenalized, net.is_forced

    def prepare(self, loss: Tunable) -> None:
        loss.prepare_for_descent(self.ties_outputs)

    @abstractmethod
    def _blocks(self, curvature: DescentModel) -> Blocks: ...

    @abstractmethod
    def _violation_scale(self, model: Quadratic, lambdas: Array) -> Array | float:
        """The violation that would give a relative gap of about 1."""

    @abstractmethod
    def _rescue(
        self, model: Quadratic, curvature: DescentModel, coefs: Array, gradients: Array, lam: float
    ) -> None:
        """Improve one point in place, by a method that correlated columns do not slow."""

    def minimize(
        self, model: Quadratic, coefs: Array, gradients: Array, lambdas: Array, precision: Array, chain: bool
    ) -> tuple[Array, Array]:
        targets = np.zeros((len(lambdas), 2))

        def solve(curvature: DescentModel, own: Array | None, coefs: Array, gradients: Array) -> bool:
            if not curvature.memo:
                curvature.memo.append((self if own is None else self.restricted(own))._blocks(curvature))
            if chain:
                scale = self._violation_scale(model, lambdas)
                targets[:, 0] = scale * np.maximum(precision, _FLOAT32_FLOOR if curvature.is_rough else 0)
            else:
                targets[:, 1] = np.maximum(precision, _FLOAT32_GAIN if curvature.is_rough else 0)
            # Threads take the lambdas in turn, so that each has a path to follow.
            is_large = (
                self.is_convex and len(curvature.columns.values) * curvature.n_outputs > _WORTH_A_THREAD
            )
            most = len(lambdas) // _LAMBDAS_PER_THREAD if chain else len(lambdas)
            count = max(min(workers(), _MOST_THREADS, most), 1) if is_large else 1

            def share(first: int) -> bool:
                rows = slice(first, None, count)
                b, g, *aims = (np.array(each[rows]) for each in (coefs, gradients, lambdas, targets))
                is_finished = self._descend(model, curvature, b, g, aims[0], aims[1], chain)
                coefs[rows], gradients[rows] = b, g
                return is_finished

            return all(thread_map(share, range(count)))

        coefs, gradients = coefs.copy(), gradients.copy()
        model.descend(solve, coefs, gradients)
        return coefs, gradients

    def _descend(
        self,
        model: Quadratic,
        curvature: DescentModel,
        coefs: Array,
        gradients: Array,
        lambdas: Array,
        targets: Array,
        chain: bool,
    ) -> bool:
        patience = np.full(2, curvature.patience)
        hessian = *curvature.columns, curvature.rank_one, curvature.n, curvature.is_gram, curvature.n_outputs
        problem = ROUNDING, model.residual_size, coefs, gradients, lambdas, targets, chain, patience
        row = rescues = calls = 0
        while row < len(lambdas) and calls < MOST_CALLS_PER_ROW:
            checkpoint()
            if (reached := kernels.blocks.solve(*hessian, *curvature.memo[0], *problem, row)) > row:
                row, rescues, calls = reached, 0, 0
            calls += 1
            if row < len(lambdas) and patience[0] <= 0:
                if not curvature.is_gram:
                    return False
                self._rescue(model, curvature, coefs[row], gradients[row], lambdas[row])
                patience[:] = max(patience[1] // 2, _LEAST_PATIENCE)  # it is likely to be needed again
                if (rescues := rescues + 1) == self.most_rescues:
                    row, rescues = row + 1, 0
                    if chain:
                        coefs[row:], gradients[row:] = coefs[row - 1], gradients[row - 1]
        return True

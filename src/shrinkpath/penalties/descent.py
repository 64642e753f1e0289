"""What the penalties that are minimized by block descent have in common."""

from abc import abstractmethod
from typing import ClassVar, NamedTuple

import numpy as np

from shrinkpath import kernels
from shrinkpath.arrays import Array
from shrinkpath.penalties.elastic_net import ElasticNet
from shrinkpath.penalties.penalty import ROUNDING, Curvature, Penalty, Quadratic
from shrinkpath.runtime.threads import checkpoint

_MOST_CALLS_PER_ROW = 2000


class Blocks(NamedTuple):
    """The columns of a `Curvature`, arranged for `kernels.block_descent`.

    `table` has a line per member: its weight in the penalty, the unit that the kernel measures it in, its
    ridge factor, its norm, one eigenvalue of its block's Hessian, and its bounds.
    """

    members: Array
    edges: Array
    table: Array
    vectors: Array  # each block's eigenvectors, end to end
    shape: Array


class DescentPenalty(Penalty):
    """It differs from an elastic net, `net`, in the l1 term only."""

    most_rescues: ClassVar[int]  # for one lambda

    def __init__(self, net: ElasticNet) -> None:
        self.net = net
        self.rest, self.is_unpenalized, self.is_forced = net.rest, net.is_unpenalized, net.is_forced

    @abstractmethod
    def _blocks(self, curvature: Curvature) -> Blocks: ...

    @abstractmethod
    def _violation_scale(self, model: Quadratic, lambdas: Array) -> Array | float:
        """The violation that would give a relative gap of about 1."""

    @abstractmethod
    def _rescue(
        self, model: Quadratic, curvature: Curvature, coefs: Array, gradients: Array, lam: float
    ) -> None:
        """Improve one point in place, by a method that correlated columns do not slow."""

    def minimize(
        self, model: Quadratic, coefs: Array, gradients: Array, lambdas: Array, precision: Array, chain: bool
    ) -> tuple[Array, Array]:
        targets = np.zeros((len(lambdas), 2))
        targets[:, int(not chain)] = precision * (self._violation_scale(model, lambdas) if chain else 1)
        lambdas = np.array(lambdas)

        def solve(curvature: Curvature, own: Array | None, coefs: Array, gradients: Array) -> bool:
            if not curvature.memo:
                curvature.memo.append((self if own is None else self.restricted(own))._blocks(curvature))
            patience = np.full(2, curvature.patience)
            problem = coefs, gradients, lambdas, targets.copy(), chain, patience
            data = *curvature.columns, curvature.rank_one, curvature.n, curvature.is_gram, curvature.n_outputs
            data += (*curvature.memo[0], ROUNDING, model.residual_size)
            row = rescues = calls = 0
            while row < len(lambdas) and calls < _MOST_CALLS_PER_ROW:
                checkpoint()
                if (reached := kernels.block_descent.solve(*data, *problem, row)) > row:
                    row, rescues, calls = reached, 0, 0
                calls += 1
                if row < len(lambdas) and patience[0] <= 0:
                    if not curvature.is_gram:
                        return False
                    self._rescue(model, curvature, coefs[row], gradients[row], lambdas[row])
                    patience[:] = max(patience[1] // 2, 20)  # it is likely to be needed again
                    if (rescues := rescues + 1) == self.most_rescues:
                        row, rescues = row + 1, 0
                        if chain:
                            coefs[row:], gradients[row:] = coefs[row - 1], gradients[row - 1]
            return True

        coefs, gradients = coefs.copy(), gradients.copy()
        model.descend(solve, coefs, gradients)
        return coefs, gradients

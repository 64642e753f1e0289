"""Linear systems on subsets of one Gram matrix or Hessian."""

import numpy as np

from shrinkpath.arrays import Array

# Shares of a column's square that the other columns leave unexplained.
_DEPENDENT = 1e-13
_DOUBTFUL = 1e-8


class PivotedCholesky:
    """The factor of a Hessian that may be singular."""

    def __init__(self, hessian: Array, cut: float = _DEPENDENT) -> None:
        from scipy.linalg import lapack

        self._lapack = lapack
        norms = np.sqrt(np.maximum(hessian.diagonal(), 1e-290))
        upper, order, rank, _ = lapack.dpstrf((hessian / norms / norms[:, None]).T, cut, overwrite_a=1)
        order -= 1
        upper *= norms[order]
        self._kept, self._upper = order[:rank], np.asfortranarray(upper[:rank, :rank])
        self.rank = int(rank)
        self.is_doubtful = rank == 0 or (upper[rank - 1, rank - 1] / norms[order[rank - 1]]) ** 2 < _DOUBTFUL
        self._null: Array | None = None
        if 0 < rank < len(order):
            null = np.zeros((len(order), len(order) - rank))
            null[self._kept] = -lapack.dtrtrs(self._upper, upper[:rank, rank:])[0]
            null[order[rank:]] = np.eye(len(order) - rank)
            self._null = np.linalg.qr(null)[0]

    def solve(self, right: Array) -> Array:
        """The solution of the smallest norm."""
        solution = np.zeros(right.shape)
        solution[self._kept] = self._lapack.dpotrs(self._upper, right[self._kept])[0]
        return self.smallest(solution)

    def smallest(self, coefs: Array) -> Array:
        """The same fit, without the part of the coefficients that changes no prediction."""
        return coefs if self._null is None else coefs - self._null @ (self._null.T @ coefs)


def solve_nested(gram: Array, cross: Array, supports: Array) -> tuple[Array, Array] | None:
    """Least squares on each support, (L, m, K), with its decrement; None if the columns are near dependence.

    Along a path most columns enter once and stay. In that order, each support is a leading block of
    one Cholesky factor and a few stragglers, so only the stragglers need a system of their own.
    """
    from scipy.linalg import lapack

    (L, m), K = supports.shape, cross.shape[1]
    order = np.argsort(np.where(supports, 0, np.arange(1, L + 1)[:, None]).max(axis=0), kind="stable")
    norms, supports = np.sqrt(gram.diagonal()[order]), supports[:, order]
    gram, cross = (
        gram.take(order, axis=0).take(order, axis=1) / norms / norms[:, None],
        cross[order].T / norms,
    )
    upper, failed = lapack.dpotrf(gram.T)
    if failed or lapack.dpocon(upper, 1.0)[0] < _DOUBTFUL:
        return None

    leading = np.logical_and.accumulate(supports, axis=1)
    projections = lapack.dtrtrs(upper, cross.T, trans=1)[0]
    turned = leading[:, None] * projections.T
    for i in np.flatnonzero((supports & ~leading).any(axis=1)):
        k = np.count_nonzero(leading[i])
        rest = upper[k:, k:][:, supports[i, k:]]  # what the leading columns leave of the stragglers
        turned[i, :, k:] = (rest @ np.linalg.solve(rest.T @ rest, rest.T @ projections[k:])).T
    coefs = lapack.dtrtrs(upper, turned.reshape(L * K, m).T)[0].T.reshape(L, K, m) * supports[:, None]
    gradients = ((coefs.reshape(L * K, m) @ gram).reshape(L, K, m) - cross) * supports[:, None]
    steps = lapack.dtrtrs(upper, gradients.reshape(L * K, m).T, trans=1)[0].T.reshape(L, -1)
    return (coefs / norms)[..., np.argsort(order)].transpose(0, 2, 1), np.vecdot(steps, steps) / 2

"""The degrees of freedom of a group penalty, which shrinks all of a group's directions but its own.

They are the trace of (H + P)^-1 H (Vaiter et al. 2012). A group with norm t = |w b| puts
lam (diag(w^2) / t - w^2 b b' w^2 / t^3) into P: a diagonal, less one outer product. Woodbury's identity
takes those out, so that several targets need no more than the Hessian of the columns.
"""

import numpy as np

from shrinkpath.arrays import Array
from shrinkpath.data import Matrix
from shrinkpath.penalties import GroupNorm
from shrinkpath.runtime.threads import thread_map
from shrinkpath.selection.hessians import Hessians
from shrinkpath.selection.inverses import invert_subsets
from shrinkpath.selection.sizes import by_output


class GroupHessians(Hessians):
    def degrees_of_freedom(self) -> Array:
        return np.array(thread_map(self._trace, range(len(self.path))))

    def _trace(self, position: int) -> float:
        fitter, values = self.fitter, by_output(self.path)[position]
        problem, lam = fitter.problem, self.path.lambdas[position] * fitter.lam_scale
        used = np.flatnonzero(values.any(axis=0))
        columns, extra = self.path.columns[used], (0, int(self.has_intercept))
        if not len(columns) + self.has_intercept:
            return 0.0
        penalty, p = problem.penalty, len(problem.factors)
        assert isinstance(penalty, GroupNorm)
        groups, weights = penalty.groups(p)[columns], penalty.weights(p)[columns]
        factors = np.pad(problem.factors[columns], extra)
        weights = np.pad(weights, extra) * factors * problem.l1_ratio
        groups = np.unique(np.pad(groups, extra, constant_values=-1), return_inverse=True)[1]
        b = np.pad(values[:, used] * problem.scaling.scale[columns], ((0, 0), extra)).T

        # Targets share the Hessian of the columns. Classes act on each other, so each has its own lines.
        K = 1 if problem.family.is_least_squares else problem.n_outputs
        places, outputs = np.arange(len(b)).repeat(K), np.tile(np.arange(K), len(b))
        b = b.reshape(len(places), -1)
        groups, weights, factors = groups[places], weights[places], factors[places]

        def design(part: slice) -> Matrix:
            return problem.scaling.apply(self.rows.X.take(part), columns, self.has_intercept)

        H = self._of_loss(slice(position, position + 1), columns, design, places, outputs)
        norms = np.sqrt(np.bincount(groups, weights**2 * (b**2).sum(axis=1)))[groups]
        diagonal = lam * weights**2 / np.where(norms > 0, norms, np.inf)
        bent = H + np.diag(self._strengths[position] * factors)
        inverse = _inverse(bent + np.diag(diagonal))
        hat = inverse @ H

        members = groups[:, None] == np.unique(groups[diagonal > 0])
        overlaps = b @ b.T * diagonal
        kept = members.T @ (bent @ inverse * overlaps) @ members
        gained = members.T @ (diagonal[:, None] * (hat @ inverse) * overlaps) @ members
        return float(b.shape[1] * hat.trace() + np.vdot(_inverse((kept + kept.T) / 2), gained))


def _inverse(matrix: Array) -> Array:
    """On a largest set of independent coordinates."""
    directions = invert_subsets(matrix, np.ones((1, len(matrix)), bool)).directions
    return np.asarray(directions.T @ directions)

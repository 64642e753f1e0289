"""Between solutions on the penalty's scale and coefficients in the user's units."""

import numpy as np

from shrinkpath.arrays import Array
from shrinkpath.results import Path
from shrinkpath.solvers.factored import Factored
from shrinkpath.solvers.intermediate import are_neighbours
from shrinkpath.solvers.problem import Problem
from shrinkpath.solvers.solutions import Solutions, coordinates_of


def in_user_units(
    problem: Problem, bounds: Array | None, lambdas: Array, solutions: Solutions
) -> tuple[Array, Array, Array]:
    """The columns in use, their coefficients (L, K, columns), and the intercepts (L, K)."""
    L, K, p = len(lambdas), problem.n_outputs, len(problem.factors)
    columns, table = solutions.coordinates, solutions.coefs
    if isinstance(table, Factored):
        columns = columns[::K] // K
        values, shift = table.in_units(problem.scaling.centre[columns], problem.scaling.scale[columns])
        return columns, values, problem.null_intercept - shift
    if K > 1 or bounds is not None or (problem.has_intercept and p not in columns[-1:]):
        columns = np.union1d(columns // K, np.full(int(problem.has_intercept), p))
        if bounds is not None:  # a constant column still obeys bounds that exclude zero
            columns = np.union1d(columns, np.flatnonzero((bounds[0] > 0) | (bounds[1] < 0)))
        table = solutions.on(coordinates_of(columns, K))
    table = table.reshape(L, len(columns), K).transpose(0, 2, 1)
    if K > 1 and not problem.family.is_least_squares:
        # A shift of all classes changes no probability; where no penalty settles it, the mean is 0.
        free = (np.append(problem.factors, 0)[columns] == 0) | (lambdas == 0)[:, None]
        if bounds is not None:
            free &= np.append(np.isinf(bounds).all(axis=0), True)[columns]
        table = table - (table.mean(axis=1) * free)[:, None]

    intercepts = problem.null_intercept
    if problem.has_intercept:
        columns, table, intercepts = columns[:-1], table[..., :-1], table[..., -1]
    centre, scale = problem.scaling.centre[columns], problem.scaling.scale[columns]
    values = table / scale if (scale != 1).any() else np.ascontiguousarray(table)
    if bounds is not None:  # rescaling may round a coefficient off its bound
        for side in bounds[:, columns]:
            values = np.where(table == side * scale, side, values)
        values = np.clip(values, *bounds[:, columns])
    if not problem.family.has_intercept:  # Cox is blind to a shift, so the mean row gets a risk of 1
        rows = problem.data.in_memory("The cox family")
        intercepts = np.zeros(K) if rows.offset is None else -np.atleast_1d(rows.shares @ rows.offset)
    return columns, values, intercepts - (values.reshape(L * K, -1) @ centre).reshape(L, K)


def nearest_solution(problem: Problem, path: Path, lam: float) -> Solutions | None:
    """The solution at the path's smallest lambda above `lam`, on the penalty's scale."""
    if not (above := path.lambdas >= lam).any():
        return None
    i, K = np.where(above, path.lambdas, np.inf).argmin(), problem.n_outputs
    if not problem.penalty.is_convex and not are_neighbours(path.lambdas[i], lam, problem.depth):
        return None
    values = path.values[i].reshape(K, -1)
    used = values.any(axis=0) & (problem.factors[path.columns] < np.inf)
    columns = path.columns[used]
    table = (values[:, used] * problem.scaling.scale[columns]).T
    if problem.has_intercept:
        intercepts = path.intercepts[i] + values[:, used] @ problem.scaling.centre[columns]
        columns, table = np.append(columns, len(problem.factors)), np.vstack([table, intercepts])
    coordinates, coefs = coordinates_of(columns, K), table.reshape(1, -1)
    if problem.bounds is not None:
        coefs = np.clip(coefs, *problem.net.terms[2:, coordinates])
    return Solutions(coordinates, coefs, np.zeros(1), np.zeros(1))

"""The inverses of a matrix on many sets of its rows and columns, as signed sums of outer products.

Bordering a Cholesky factor adds one outer product for each coordinate that enters, and one is taken
away for each that leaves. So a whole path's inverses cost about as much as the largest alone.
"""

from typing import NamedTuple

import numpy as np

from shrinkpath.arrays import Array

_DEPENDENT = 1e-11  # the share of its diagonal entry that a coordinate must keep, given the others
_SMALLEST_HALF = 16  # under it, calls cost more than the arithmetic that halving saves


class Inverses(NamedTuple):
    """The inverse on set l is `directions.T @ diag(signs[l]) @ directions`."""

    directions: Array
    signs: Array


def invert_subsets(matrix: Array, sets: Array) -> Inverses:
    """`sets` has a mask in each row. A coordinate that depends on the others of its set is left out."""
    sizes, inside, count = matrix.diagonal(), np.zeros(len(matrix), bool), 0
    changes = np.diff(sets, axis=0, prepend=False)
    directions = np.zeros((np.count_nonzero(changes), len(matrix)))
    signs, ends = np.ones(len(directions)), np.zeros(len(sets), np.intp)

    def times_inverse(vectors: Array) -> Array:
        return np.asarray((vectors @ directions[:count].T * signs[:count]) @ directions[:count])

    for position, wanted in enumerate(sets):
        if len(leaving := np.flatnonzero(inside & ~wanted)):
            rows = (directions[:count, leaving].T * signs[:count]) @ directions[:count]
            kept, root = _inverse_root(rows[:, leaving], np.zeros(len(leaving)))
            new = slice(count, count := count + len(kept))
            directions[new], signs[new], inside[leaving] = root @ rows[kept], -1, False
        if changes[position].any() and len(entering := np.flatnonzero(wanted & ~inside)):
            if count:  # the part of each that the set cannot express; a second round removes the rounding
                rest = times_inverse(-matrix[entering]) * inside
                rest[np.arange(len(entering)), entering] = 1
                products = rest @ matrix
                rest -= times_inverse(products) * inside
                kept, root = _inverse_root(rest @ products.T, sizes[entering])
                directions[count : count + len(kept)] = root @ rest[kept]
            else:
                kept, root = _inverse_root(matrix[entering][:, entering], sizes[entering])
                directions[: len(kept), entering[kept]] = root
            inside[entering[kept]] = True
            count += len(kept)
        ends[position] = count
    return Inverses(directions[:count], signs[:count] * (np.arange(count) < ends[:, None]))


def _inverse_root(matrix: Array, sizes: Array) -> tuple[Array, Array]:
    """A largest set of independent coordinates, and the inverse of its Cholesky factor."""
    try:
        factor = np.linalg.cholesky(matrix)
        if (factor.diagonal() ** 2 > _DEPENDENT * sizes).all():
            return np.arange(len(matrix)), _invert_lower(factor)
    except np.linalg.LinAlgError:
        pass
    from scipy.linalg.lapack import dpstrf

    units = np.sqrt(np.maximum(np.maximum(sizes, matrix.diagonal()), 1e-300))
    scaled = matrix / units / units[:, None]
    factor, pivots, rank, _ = dpstrf(scaled, tol=_DEPENDENT, lower=1)
    if not scaled.diagonal().max() > _DEPENDENT:  # LAPACK never tests the first pivot
        rank = 0
    kept = pivots[:rank] - 1
    return kept, _invert_lower(np.tril(factor[: len(kept), : len(kept)])) / units[kept]


def _invert_lower(factor: Array) -> Array:
    """By halves: NumPy has no triangular inverse, and SciPy's would make threads take turns."""
    half = len(factor) // 2
    if half < _SMALLEST_HALF:
        return np.linalg.inv(factor)
    inverse = np.zeros(factor.shape)
    inverse[:half, :half] = first = _invert_lower(factor[:half, :half])
    inverse[half:, half:] = second = _invert_lower(factor[half:, half:])
    inverse[half:, :half] = -second @ (factor[half:, :half] @ first)
    return inverse

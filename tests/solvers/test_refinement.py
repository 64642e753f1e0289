"""Solutions from a Gram matrix, mended with residuals from the QR factor."""

from fractions import Fraction

import numpy as np
import pytest

import shrinkpath as shrink
from shrinkpath.solvers.follower import PathFollower
from shrinkpath.solvers.orthogonal import OrthogonalSolver

LAMBDAS = np.geomspace(1e-7, 1e-9, 6)


def spectra(seed, n_targets=1):
    """Columns with a condition number of 1e5, and a y that needs their weakest directions."""
    rng = np.random.default_rng(seed)
    left, right = np.linalg.qr(rng.normal(size=(60, 8)))[0], np.linalg.qr(rng.normal(size=(8, 8)))[0]
    y = left @ rng.normal(size=(8, n_targets)) + 0.1 * rng.normal(size=(60, n_targets))
    return 8 * left * np.geomspace(1, 1e-5, 8) @ right, y.squeeze()


def rough_solutions(X, y, **options):
    problem = shrink.fit_path(X, y, lambdas=[1.0], standardize=False, **options)._source.problem
    [rough] = PathFollower(problem)._follow(LAMBDAS, None)
    return OrthogonalSolver(problem), rough


def exact_with_signs(X, y, lam, signs):
    """The lasso's normal equations, solved in rational numbers."""
    table = np.vectorize(Fraction)(np.column_stack([X[:, signs != 0], y]))
    table -= table.sum(axis=0) / len(y)
    system = table[:, :-1].T @ table / len(y)
    system[:, -1] -= [Fraction(lam * sign) for sign in signs[signs != 0]]
    for i in range(len(system)):
        pivot = system[i] / system[i, i]
        system -= np.outer(system[:, i], pivot)
        system[i] = pivot
    return system[:, -1].astype(float)


@pytest.mark.parametrize("seed", range(3))
def test_refined_solutions_have_the_digits_that_the_gram_matrix_lost(seed):
    X, y = spectra(seed)
    solver, rough = rough_solutions(X, y)
    refined = solver.refined(rough, LAMBDAS)
    assert len(refined.gaps) == len(LAMBDAS)
    b = refined.coefs[-1]
    exact = exact_with_signs(X, y, LAMBDAS[-1], np.sign(b))
    assert np.abs(b[b != 0] - exact).max() < 1e-10 * np.abs(exact).max()


@pytest.mark.parametrize(
    ("n_targets", "options"), [(1, {"l1_ratio": 0.999}), (1, {"bounds": (-3e3, 2e3)}), (2, {})]
)
def test_refinement_agrees_with_an_svd_for_each_step(n_targets, options):
    solver, rough = rough_solutions(*spectra(3, n_targets), **options)
    slow = np.vstack([solved.coefs for solved in solver.solve(LAMBDAS)])
    np.testing.assert_allclose(solver.refined(rough, LAMBDAS).coefs, slow, atol=1e-9 * np.abs(slow).max())


def test_refinement_stops_at_a_solution_that_lacks_a_column():
    solver, rough = rough_solutions(*spectra(4))
    rough.coefs[3, np.abs(rough.coefs[3]).argmax()] = 0
    assert len(solver.refined(rough, LAMBDAS).gaps) == 3

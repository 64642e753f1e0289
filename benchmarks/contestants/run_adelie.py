import logging

import adelie
import numpy as np
from scipy import sparse

from benchmarks.contestants import serve


def make_glm(problem, dtype):
    y = problem.y.astype(dtype)
    if problem.family == "cox":
        time, event = y.T.copy()
        return adelie.glm.cox(np.zeros_like(time), time, event, tie_method="efron")
    family = "multigaussian" if problem.is_multitask else problem.family
    return getattr(adelie.glm, family)(y, weights=problem.weights)


def prepare(problem, task, tol, threads, dtype="float64", irls_slack=1):
    p = problem.X.shape[1]
    if problem.is_sparse:
        X = adelie.matrix.sparse(sparse.csc_matrix(problem.X), n_threads=threads)
    else:
        X = np.asfortranarray(problem.X, dtype)
    options = {
        "alpha": problem.l1_ratio,
        "groups": np.arange(0, p, problem.group_size),
        "intercept": problem.family != "cox",
        "tol": tol,
        "irls_tol": tol * irls_slack,
        "max_iters": 10**8,
        "n_threads": threads,
        "early_exit": False,
        "progress_bar": False,
    }
    if problem.is_multitask:
        options["penalty"] = np.full(p, 1 / problem.y.shape[1])  # adelie averages its loss over targets
    if problem.bound is not None:
        bound = np.array([problem.bound])
        options["constraints"] = [adelie.constraint.box(-bound, bound) for _ in range(p)]

    def solve():
        glm = make_glm(problem, dtype)
        if task == "cv":
            # It draws its own folds, builds the same grid, and does not fit all rows.
            depth, count = problem.lambdas[-1] / problem.lambdas[0], len(problem.lambdas)
            folds = int(problem.folds.max()) + 1
            adelie.cv_grpnet(X, glm, min_ratio=depth, lmda_path_size=count, n_folds=folds, seed=0, **options)
        return adelie.grpnet(X, glm, lmda_path=problem.lambdas, **options)

    def unpack(state):
        coefs = state.betas.toarray().reshape(len(state.lmdas), p, -1)
        return state.lmdas, state.intercepts, coefs.transpose(0, 2, 1)

    return solve, unpack


if __name__ == "__main__":
    adelie.logger.logger.setLevel(logging.ERROR)
    serve(prepare)

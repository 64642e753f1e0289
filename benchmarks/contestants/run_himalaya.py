"""himalaya has no leave-one-out. It chooses one lambda for all targets by its default, five folds."""

from himalaya.ridge import RidgeCV

from benchmarks.contestants import serve


def prepare(problem, task, dtype):
    X, y, n = problem.X.astype(dtype), problem.y.astype(dtype), len(problem.y)
    model = RidgeCV(problem.lambdas * n, fit_intercept=True, solver_params={"local_alpha": False})
    return lambda: model.fit(X, y), lambda fit: (fit.best_alphas_[0] / n, fit.intercept_, fit.coef_.T)


if __name__ == "__main__":
    serve(prepare)

import warnings

import numpy as np
from scipy import sparse
from sklearn import linear_model
from sklearn.preprocessing import scale
from threadpoolctl import threadpool_limits

from benchmarks.contestants import serve


def prepare(problem, task, threads=None, dtype="float64", order="F", **options):
    if task == "everyday":
        return lasso_cv(problem)
    threadpool_limits(threads)
    X = sparse.csc_array(problem.X) if problem.is_sparse else np.asarray(problem.X, dtype, order)
    y = np.asfortranarray(problem.y, dtype)
    if problem.family == "binomial":
        return logistic_path(problem, X, y, **options)
    if problem.l1_ratio == 0:
        return (ridge_loo if task == "loo" else ridge_path)(problem, X, y, **options)
    options |= {"alphas": problem.lambdas, "l1_ratio": problem.l1_ratio, "max_iter": 10**6}
    return (enet_cv if task == "cv" else enet_path)(problem, X, y, **options)


def lasso_cv(problem):
    X, model = scale(problem.X), linear_model.LassoCV(cv=problem.splits())
    return lambda: model.fit(X, problem.y), lambda fit: (fit.alpha_, fit.intercept_, fit.coef_)


def enet_path(problem, X, y, **options):
    """This function fits no intercept. Dense, unweighted data is centred already and needs none."""
    x_mean, y_mean = np.zeros(X.shape[1]), 0
    if problem.is_sparse:
        x_mean = X.mean(axis=0)
        options |= {"X_offset": x_mean, "X_scale": np.ones_like(x_mean)}
    if problem.weights is not None:
        weights = problem.weights / problem.weights.sum()
        x_mean, y_mean, root = weights @ X, weights @ y, np.sqrt(weights * len(y))
        X, y = np.asfortranarray((X - x_mean) * root[:, None]), (y - y_mean) * root

    def unpack(result):
        coefs = np.moveaxis(result[1], -1, 0)
        return result[0], y_mean - coefs @ x_mean, coefs

    return lambda: linear_model.enet_path(X, y, copy_X=False, **options), unpack


def enet_cv(problem, X, y, jobs, **options):
    model = linear_model.ElasticNetCV(cv=problem.splits(), n_jobs=jobs, **options)
    return lambda: model.fit(X, y), lambda fit: (fit.alpha_, fit.intercept_, fit.coef_)


def ridge_loo(problem, X, y, **options):
    model = linear_model.RidgeCV(problem.lambdas * len(y), **options)
    return lambda: model.fit(X, y), lambda fit: (fit.alpha_ / len(y), fit.intercept_, fit.coef_)


def ridge_path(problem, X, y, **options):
    """One copy of y for each lambda lets all of them share a decomposition."""
    model = linear_model.Ridge(problem.lambdas * len(y), **options)
    copies = np.tile(y[:, None], len(problem.lambdas))
    return lambda: model.fit(X, copies), lambda fit: (problem.lambdas, fit.intercept_, fit.coef_)


def logistic_path(problem, X, y, **options):
    def solve():
        model = linear_model.LogisticRegression(l1_ratio=problem.l1_ratio, warm_start=True, **options)
        fits = (model.set_params(C=1 / (lam * len(y))).fit(X, y) for lam in problem.lambdas)
        return [(fit.intercept_.copy(), fit.coef_.copy()) for fit in fits]

    return solve, lambda fits: (problem.lambdas, *zip(*fits, strict=True))


if __name__ == "__main__":
    warnings.simplefilter("ignore")  # the benchmark judges convergence itself
    serve(prepare)

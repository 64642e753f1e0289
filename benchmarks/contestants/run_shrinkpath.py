import shrinkpath as shrink
from benchmarks.contestants import serve


def unpack_path(path):
    return path.lambdas, path.intercepts, path.coefs


def unpack_fit(fit):
    return fit.lam, fit.intercept, fit.coef


def prepare(problem, task):
    if task == "everyday":
        options = {"family": problem.family, "cv": problem.splits()}
        return lambda: shrink.fit(problem.X, problem.y, **options), unpack_fit
    X, y, options = problem.X, problem.y, problem.options()
    if task == "cv":
        splits = problem.splits()
        return lambda: shrink.cross_validate(X, y, cv=splits, **options), lambda cv: unpack_path(cv.path)
    if task == "loo":
        return lambda: shrink.fit(X, y, lam="loo", **options), unpack_fit
    return lambda: shrink.fit_path(X, y, **options), unpack_path


if __name__ == "__main__":
    serve(prepare)

import numpy as np
from skglm import MCPRegression

from benchmarks.contestants import serve
from benchmarks.problem import MCP_GAMMA


def prepare(problem, task, **options):
    X = np.asfortranarray(problem.X)
    # The data is centred, so skglm is spared the intercept.
    model = MCPRegression(gamma=MCP_GAMMA, fit_intercept=False, max_iter=1000, **options)

    def unpack(result):
        return problem.lambdas, np.zeros_like(problem.lambdas), result[1].T

    return lambda: model.path(X, problem.y, problem.lambdas), unpack


if __name__ == "__main__":
    serve(prepare)

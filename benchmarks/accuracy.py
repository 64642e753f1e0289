"""The objective, computed here and not by any contestant.

An answer passes if, at every lambda, its objective is within 1e-6 x the null objective of the best one known.
Losses are half the deviance, averaged over rows and summed over targets. Cox uses Efron's rule for ties.

MCP is not convex, so two sound solvers may reach different local minima. There, the 1e-6 applies to
stationarity: the sum over columns of what an exact step in that column alone would gain. So that a poor
minimum cannot win, the objective must also be within 1% of the null objective of the best known, on average
along the path.
"""

import numpy as np
from scipy import special

from benchmarks.problem import MCP_GAMMA

TOLERANCE = 1e-6
LOCAL_MINIMUM_TOLERANCE = 1e-2


def _weights(problem):
    weights = np.ones(len(problem.y)) if problem.weights is None else problem.weights
    return weights / weights.sum()


def _targets(problem):
    """y as (n, K), with an indicator column for each class of a multinomial."""
    if problem.family == "multinomial":
        return (problem.y[:, None] == np.unique(problem.y)).astype(float)
    return problem.y.reshape(len(problem.y), -1)


def _efron(y, eta):
    """Cox's loss and its gradient in eta."""
    event, risk = y[:, 1] == 1, np.exp(eta - eta.max())
    _, time = np.unique(y[:, 0], return_inverse=True)
    at_risk = np.bincount(time, risk)[::-1].cumsum()[::-1]
    deaths, dying = np.bincount(time, event), np.bincount(time, risk * event)
    when = np.sort(time[event])
    share = (np.arange(when.size) - np.searchsorted(when, when)) / deaths[when]
    totals = at_risk[when] - share * dying[when]
    loss = np.log(totals).sum() - np.log(risk[event]).sum() - special.gammaln(deaths + 1).sum()
    hazard, relief = (np.bincount(when, part / totals, deaths.size) for part in (1, share))
    return loss / len(y), (risk * (hazard.cumsum()[time] - event * relief[time]) - event) / len(y)


def _loss(problem, eta):
    if problem.family == "cox":
        return _efron(problem.y, eta[:, 0])[0]
    y = _targets(problem)
    if problem.family == "gaussian":
        cells = (y - eta) ** 2 / 2
    elif problem.family == "binomial":
        cells = np.logaddexp(0, eta) - y * eta
    elif problem.family == "poisson":
        cells = special.kl_div(y, np.exp(eta))
    else:
        cells = -y * special.log_softmax(eta, axis=1)
    return (_weights(problem) @ cells).sum()


def _mcp(coef, lam):
    size = np.minimum(np.abs(coef), MCP_GAMMA * lam)
    return lam * size - size**2 / (2 * MCP_GAMMA)


def _penalty(problem, coef, lam):
    if problem.bound is not None and np.abs(coef).max() > problem.bound * (1 + TOLERANCE):
        return np.inf
    if problem.mcp:
        return _mcp(coef, lam).sum()
    blocks = coef.reshape(-1, coef.shape[1] if problem.is_multitask else problem.group_size)
    norms = np.sqrt(problem.group_size * (blocks**2).sum(axis=1))
    return lam * (problem.l1_ratio * norms.sum() + (1 - problem.l1_ratio) / 2 * (coef**2).sum())


def _predictors(problem, coefs):
    """X @ coef, (n, K), for each coef in (L, p, K)."""
    used = np.flatnonzero(coefs.any(axis=(0, 2)))
    X, columns = problem.X, np.hstack(coefs)
    if used.size < len(columns) / 2:
        X, columns = X[:, used], columns[used]
    return np.stack(np.hsplit(X @ columns, len(coefs)))


def null_gradient(problem):
    """The gradient of the loss in the coefficients, (p, K), at the null model."""
    if problem.family == "cox":
        return problem.X.T @ _efron(problem.y, np.zeros(len(problem.y)))[1][:, None]
    y, weights = _targets(problem), _weights(problem)
    return problem.X.T @ (weights[:, None] * (weights @ y - y))


def null_objective(problem):
    y = _targets(problem)
    link = {"binomial": special.logit, "poisson": np.log, "multinomial": np.log}.get(problem.family, np.array)
    return _loss(problem, np.broadcast_to(link(_weights(problem) @ y), y.shape))


def ridge_minima(problem):
    """The exact objectives of a ridge path, on centred and unweighted data."""
    X, y = problem.X, _targets(problem)
    n, p = X.shape
    values, vectors = np.linalg.eigh((X.T @ X if n > p else X @ X.T) / n)
    if n > p:
        signal = ((vectors.T @ (X.T @ y / n)) ** 2).sum(axis=1)
    else:
        signal = values * ((vectors.T @ y) ** 2).sum(axis=1) / n
    return null_objective(problem) - (signal / (values + problem.lambdas[:, None])).sum(axis=1) / 2


def _mcp_step_gain(problem, coef, eta, lam):
    """What exact steps in single columns would gain. Columns have unit variance, so each step is convex."""
    free = coef + problem.X.T @ (_targets(problem) - eta) / len(eta)
    shrunk = np.sign(free) * np.maximum(np.abs(free) - lam, 0) / (1 - 1 / MCP_GAMMA)
    best = np.where(np.abs(free) > MCP_GAMMA * lam, free, shrunk)
    return (((coef - free) ** 2 - (best - free) ** 2) / 2 + _mcp(coef, lam) - _mcp(best, lam)).sum()


def error(problem, answer, best):
    """The worst excess, as a share of the null objective. Lowers `best` where the answer beats it."""
    lambdas, intercepts, coefs = answer
    if not (len(lambdas) and np.isfinite(coefs).all() and np.isfinite(intercepts).all()):
        return np.inf
    at = np.abs(np.log(lambdas[:, None] / problem.lambdas)).argmin(axis=1)
    etas = _predictors(problem, coefs) + intercepts[:, None]
    fits = list(zip(coefs, etas, problem.lambdas[at], strict=True))
    values = np.array([_loss(problem, eta) + _penalty(problem, coef, lam) for coef, eta, lam in fits])
    best[at] = np.fmin(best[at], values)
    null = null_objective(problem)
    excess = (values - best[at]) / null
    if problem.mcp and excess.mean() <= LOCAL_MINIMUM_TOLERANCE:
        return max(_mcp_step_gain(problem, *fit) for fit in fits) / null
    return excess.max()

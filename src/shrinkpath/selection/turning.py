"""When a validation curve has clearly turned, so that smaller lambdas, the dearest, need not be solved."""

import numpy as np

from shrinkpath.arrays import Array
from shrinkpath.path import PathFitter
from shrinkpath.path.units import nearest_solution
from shrinkpath.results import Path, Selection
from shrinkpath.solvers.loss import FULL_EFFORT
from shrinkpath.solvers.subsets import PivotedCholesky

# Shares of the grid past the best score: after a clear rise, and after any.
_PAST_CLEAR_RISE, _PAST_ANY_RISE = 0.1, 0.25
_CLEAR_ERRORS = 2  # standard errors of the rise, paired by fold
_TREND = 0.05  # of the grid, over which the curve's end must not be falling
_MOST_PROBED = 2500  # coefficients; a larger Hessian would cost as much as the lambdas that it spares


def turning_point(fitter: PathFitter, selection: Selection) -> int | None:
    """How many of the lambdas show that the best is past; None if a further one may yet be better."""
    losses, count, path = selection.losses, fitter.options.n_lambdas, selection.path
    best = int(losses.argmin())
    past, rises = np.arange(len(path)) - best, losses - losses[best]
    is_clear = (past >= _PAST_CLEAR_RISE * count) & (
        rises > _CLEAR_ERRORS * _errors_of_rises(selection, best)
    )
    has_turned = is_clear | ((past >= _PAST_ANY_RISE * count) & (rises > 0))
    if not has_turned[-1]:
        return None
    if len(path) < count:
        is_falling = losses[-1] < losses[max(len(path) - 1 - int(np.ceil(_TREND * count)), 0)]
        if is_falling or fitter.ends_above_noise(path) or _deep_end_may_win(fitter, path, best):
            return None
    return int(has_turned.argmax()) + 1


def _errors_of_rises(selection: Selection, best: int) -> Array:
    scores = selection.fold_scores
    assert scores is not None
    if len(scores) == 1 or not np.isfinite(scores).all():
        return selection.se
    return np.asarray((scores - scores[:, best, None]).std(axis=0, ddof=1) / np.sqrt(len(scores)))


def _deep_end_may_win(fitter: PathFitter, path: Path, best: int) -> bool:
    """Signal in a small difference of correlated columns shows only in a second dip, far down the path.

    One Newton step in all columns gives the unpenalized fit, and Akaike's correction its held-out deviance.
    """
    problem, n = fitter.problem, len(fitter.data)
    everything = np.arange(len(problem.net.rest))
    usable = np.flatnonzero(problem.net.terms[2] < problem.net.terms[3])
    if len(usable) >= min(n * problem.n_outputs, _MOST_PROBED):
        return False
    last, loss = nearest_solution(problem, path, path.lambdas[-1]), problem.loss()
    assert last is not None
    loss.focus(everything)
    point = loss.evaluate(last.on(everything))
    factor = PivotedCholesky(loss.quadratic(point.coefs[0], FULL_EFFORT).among(usable))
    gradient = point.gradients[0, usable]
    lowest = 2 * point.losses[0] - gradient @ factor.solve(gradient)
    values = n * problem.n_outputs

    def held_out(deviance: float, df: float) -> float:
        dispersion = deviance / problem.n_outputs if problem.family.has_dispersion else max(deviance, 1.0)
        return deviance + 2 * dispersion * df / n * values / max(values - df, 1)

    luck = np.sqrt(factor.rank / 2)  # one standard deviation of the gain, in degrees of freedom
    return held_out(lowest, factor.rank + luck) < held_out(path.deviances[best], path.df[best] + 1)

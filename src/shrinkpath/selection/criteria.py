"""GCV, AIC and BIC: the training error, with a charge for the effective degrees of freedom."""

import numpy as np

from shrinkpath.arrays import Array
from shrinkpath.families import Cox
from shrinkpath.families.poisson import Poisson
from shrinkpath.path import Problem
from shrinkpath.results import Path, Selection
from shrinkpath.selection.group_hessians import GroupHessians
from shrinkpath.selection.hessians import Hessians
from shrinkpath.selection.sizes import by_output

_GREEDY_CHARGE = 1.4  # GCV's factor on the degrees of freedom when features are picked from more than n


def select_by_criterion(problem: Problem, path: Path, rule: str) -> Selection:
    """For falling lambdas."""
    df = degrees_of_freedom(problem, path)
    scores = _scores(problem, rule, np.append(path.null_deviance, path.deviances), np.append(0, df))
    return Selection(rule, path, rule, scores[1:], np.zeros(len(path)), null_score=float(scores[0]), df=df)


def degrees_of_freedom(problem: Problem, path: Path) -> Array:
    """The trace of the hat matrix, summed over the outputs and without the intercepts."""
    standard = problem.standard
    if standard.is_gaussian and standard.is_decomposed and len(path.columns):
        lambdas = path.lambdas * problem.lam_scale
        return np.asarray(standard.n_outputs * standard.spectrum(lambdas.min()).kept(lambdas).sum(axis=1))
    intercepts = _has_intercept(problem) * _dimensions(problem)
    if standard.is_concave:  # BIC charges for the coefficients themselves
        counts = np.count_nonzero(by_output(path), axis=1)
        return np.asarray(np.minimum(counts, _dimensions(problem)).sum(axis=1), np.float64)
    hessians = (GroupHessians if standard.is_grouped else Hessians)(problem, path)
    return np.asarray(np.maximum(hessians.degrees_of_freedom() - intercepts, 0))


def is_wide(problem: Problem) -> bool:
    """Whether there are columns enough to fit every row."""
    columns = np.count_nonzero(problem.standard.factors < np.inf) + _has_intercept(problem)
    return bool(columns >= len(problem.rows))


def most_degrees_of_freedom(problem: Problem) -> float:
    """The cap on wide data. Unpenalized columns are not chosen, so only the rest of the rows is halved."""
    fixed = np.count_nonzero(problem.standard.factors == 0)
    return float((len(problem.rows) + fixed) * _dimensions(problem) / 2)


def _has_intercept(problem: Problem) -> bool:
    return problem.options.fit_intercept and problem.options.family.has_intercept


def _dimensions(problem: Problem) -> int:
    """Of one row's y. The chances of K classes sum to 1."""
    K = problem.standard.n_outputs
    return K if problem.standard.is_gaussian else max(K - 1, 1)


def _scores(problem: Problem, rule: str, deviances: Array, df: Array) -> Array:
    rows, family, has_l1 = problem.rows, problem.options.family, problem.options.l1_ratio > 0
    knows_dispersion = problem.schema.classes is not None or isinstance(family, Poisson | Cox)
    # Weights count cases where the family fixes the variance, unless they are too small to be counts.
    cases = max(rows.total_weight, len(rows)) if knows_dispersion else len(rows)
    informative = cases * (rows.shares @ rows.y[:, 1]) if isinstance(family, Cox) else cases
    n, intercepts = informative * _dimensions(problem), _has_intercept(problem) * _dimensions(problem)
    if rule == "gcv":
        slack = 1 - (df * (_GREEDY_CHARGE if is_wide(problem) and has_l1 else 1) + intercepts) / n
        scores = _ratio(deviances, np.where(slack > 1e-12, slack**2, 0))
    else:
        k = df + intercepts + (not knows_dispersion)
        floor = max(1e-14 * deviances[0], 1e-300)  # what is left of a perfect fit is rounding
        misfit = cases * deviances if knows_dispersion else n * np.log(np.maximum(deviances, floor))
        scores = misfit + (k * np.log(informative) if rule == "bic" else _ratio(2 * k * n, n - k - 1))
    if is_wide(problem) and (has_l1 or rule == "bic"):  # towards a perfect fit, no charge keeps up
        scores[df > most_degrees_of_freedom(problem)] = np.inf
    return np.asarray(scores)


def _ratio(top: Array, bottom: Array) -> Array:
    return np.asarray(np.divide(top, bottom, out=np.full(len(top), np.inf), where=bottom > 0))

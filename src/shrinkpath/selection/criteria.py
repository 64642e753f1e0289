"""GCV, AIC and BIC: the training error, with a charge for the effective degrees of freedom."""

import numpy as np

from shrinkpath.arrays import Array
from shrinkpath.data import Rows
from shrinkpath.families import Cox
from shrinkpath.families.family import LogLinkFamily
from shrinkpath.families.poisson import Poisson
from shrinkpath.path import Problem
from shrinkpath.results import Path, Selection
from shrinkpath.selection.group_hessians import GroupHessians
from shrinkpath.selection.hessians import Hessians
from shrinkpath.selection.sizes import by_output

_GREEDY_CHARGE = 1.4  # GCV's factor on the degrees of freedom when features are picked from more than n
_DISPERSION_ERRORS = 2  # standard errors by which the data must contradict the family's dispersion


def select_by_criterion(problem: Problem, path: Path, rule: str) -> Selection:
    """For falling lambdas."""
    return _selection(problem, path, rule, degrees_of_freedom(problem, path))


def _selection(
    problem: Problem, path: Path, rule: str, df: Array, dispersion: float | None = None
) -> Selection:
    scores = _scores(problem, path, rule, np.append(0, df), dispersion or 1.0)
    return Selection(
        rule,
        path,
        rule,
        scores[1:],
        np.zeros(len(path)),
        null_score=float(scores[0]),
        df=df,
        dispersion=dispersion,
    )


def allow_for_dispersion(selections: list[Selection]) -> list[Selection]:
    """Quasi-likelihood, for selections on the same rows. They share one dispersion, to stay comparable."""
    family = selections[0].path.options.family
    if not isinstance(family, LogLinkFamily) or isinstance(family, Cox):
        return selections
    dispersion = min(map(_dispersion, selections))
    if dispersion == 1:
        return selections
    return [_selection(problem_of(own), own.path, own.rule, _df(own), dispersion) for own in selections]


def problem_of(selection: Selection) -> Problem:
    assert isinstance(selection.path._source, Problem)
    return selection.path._source


def _df(selection: Selection) -> Array:
    assert selection.df is not None
    return selection.df


def _dispersion(selection: Selection) -> float:
    """How many times the misfit overstates the evidence; 1 unless the data clearly says otherwise.

    It is the variance of the loss's gradient over its curvature, at the model that suits an unknown scale.
    """
    problem, path = problem_of(selection), selection.path
    rows, family = problem.rows, problem.options.family
    k, n = _df(selection) + _has_intercept(problem), len(rows)
    with np.errstate(divide="ignore", invalid="ignore"):
        pilot = int(np.nan_to_num(n * np.log(path.deviances) + _aic_charges(k, n), nan=np.inf).argmin())
    model = path.take(slice(pilot, pilot + 1))

    def measure(part: Rows) -> Array:
        eta = model.linear(part.X) + (0.0 if part.offset is None else part.offset.T)
        target, weights = family.target(part.y, part.shares), part.shares * part.total_weight
        curvature = family.curvature(eta[0], target).sum()
        squares = family.evaluate(eta, target).gradients.ravel() ** 2 / part.shares
        fractions = np.abs(part.y - part.y.round()) + np.abs(weights - weights.round())
        return np.array([curvature, squares.sum(), squares @ weights, part.shares @ fractions])

    curvature, per_case, per_row, fractions = rows.average(measure)
    is_poisson = isinstance(family, Poisson)
    if is_poisson and fractions < 1e-9:  # whole weights repeat whole counts; others are exposures
        variance, units = per_case, rows.total_weight
    else:
        variance, units = per_row * _cases(problem) / rows.total_weight, n
    left = units - k[pilot]
    if left < 2 or not (variance > 0 and path.deviances[pilot] > 0):
        return 1.0
    # The other families' misfit already takes the mean deviance for the dispersion, which may be too little.
    shown = variance / curvature * (units / left if is_poisson else 1 / path.deviances[pilot])
    limit = np.exp(_DISPERSION_ERRORS * np.sqrt(2 / left))
    return float(shown) if shown > limit or (is_poisson and shown < 1 / limit**2) else 1.0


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


def residual_degrees_of_freedom(problem: Problem, path: Path) -> Array:
    """How many independent values the residuals are worth, per output."""
    standard, n = problem.standard, len(problem.rows) - _has_intercept(problem)
    if standard.l1_ratio > 0:
        return np.asarray(n - path.df / standard.n_outputs)
    if not (standard.is_gaussian and standard.is_decomposed and len(path.columns)):
        return np.full(len(path), float(n))
    # Satterthwaite's count. Wide ridge leaves a little of every direction, however small lambda is.
    lambdas = path.lambdas * problem.lam_scale
    spectrum = standard.spectrum(lambdas.min())
    lost, untouched = 1 - spectrum.kept(lambdas), max(n - len(spectrum.costs), 0)
    if not untouched:  # only the ratios matter, and these have a limit at lambda 0
        lost = spectrum.costs * spectrum.kept(lambdas)
    return _ratio((lost.sum(axis=1) + untouched) ** 2, (lost**2).sum(axis=1) + untouched)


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


def _knows_dispersion(problem: Problem) -> bool:
    return problem.schema.classes is not None or isinstance(problem.options.family, Poisson | Cox)


def _cases(problem: Problem) -> float:
    """Weights count cases where the family fixes the variance, unless they are too small to be counts."""
    rows = problem.rows
    return max(rows.total_weight, len(rows)) if _knows_dispersion(problem) else len(rows)


def _scores(problem: Problem, path: Path, rule: str, df: Array, dispersion: float) -> Array:
    """The null model's first."""
    rows, family, has_l1 = problem.rows, problem.options.family, problem.options.l1_ratio > 0
    knows_dispersion, cases = _knows_dispersion(problem), _cases(problem)
    deviances = np.append(path.null_deviance, path.deviances)
    informative = cases * (rows.shares @ rows.y[:, 1]) if isinstance(family, Cox) else cases
    n, intercepts = informative * _dimensions(problem), _has_intercept(problem) * _dimensions(problem)
    if rule == "gcv":
        slack = 1 - (df * (_GREEDY_CHARGE if is_wide(problem) and has_l1 else 1) + intercepts) / n
        scores = _ratio(deviances, np.where(slack > 1e-12, slack**2, 0))
    else:
        k = df + intercepts + (not knows_dispersion)
        floor = max(1e-14 * deviances[0], 1e-300)  # what is left of a perfect fit is rounding
        misfit = cases * deviances if knows_dispersion else n * np.log(np.maximum(deviances, floor))
        charges = _aic_charges(k, n)
        if rule == "bic":
            # Towards a perfect fit the misfit falls faster than log n each. AIC's charge keeps up.
            charges = np.maximum(k * np.log(informative), np.where(k > n / 2, charges, 0))
            if problem.standard.is_concave:
                shared = _dimensions(problem) if problem.standard.is_gaussian else 1  # targets bring values
                charges[1:] += _search_charges(problem, path, informative, k[1:] / shared)
        scores = misfit / dispersion + charges
    if is_wide(problem) and (has_l1 or rule == "bic"):  # towards a perfect fit, no charge keeps up
        scores[df > most_degrees_of_freedom(problem)] = np.inf
    return np.asarray(scores)


def _aic_charges(k: Array, n: float) -> Array:
    """With Hurvich and Tsai's correction for small samples."""
    return _ratio(2 * k * n, n - k - 1)


def _search_charges(problem: Problem, path: Path, n: float, k: Array) -> Array:
    """The extended BIC (Chen and Chen 2008), since no shrinkage offsets the luck of picking from many.

    It is phased in from sqrt(n) candidates, up to which BIC is consistent, to n. The factor n / (n - k)
    allows for each pick's being measured against residuals that the others have used up.
    """
    from scipy.special import betaln

    groups = problem.options.group_weights(problem.schema.n_features)[0]
    factors = problem.standard.factors
    is_candidate = (factors > 0) & (factors < np.inf)
    in_use = (by_output(path) != 0) & is_candidate[path.columns]
    if problem.standard.is_grouped:  # otherwise each class picks for itself
        in_use = in_use.any(axis=1, keepdims=True)
    count = max(len(np.unique(groups[is_candidate])), 1) * in_use.shape[1]
    picked = np.array([sum(len(np.unique(groups[path.columns[own]])) for own in used) for used in in_use])
    log_subsets = -np.log1p(count) - betaln(picked + 1, count - picked + 1)
    weight = np.clip(2 * np.log(count) / np.log(max(n, 2)) - 1, 0, 1)
    return _ratio(2 * weight * log_subsets * n, n - k)


def _ratio(top: Array, bottom: Array) -> Array:
    return np.asarray(np.divide(top, bottom, out=np.full(len(top), np.inf), where=bottom > 0))

"""GCV, AIC and BIC: the training error, with a charge for the effective degrees of freedom."""

import numpy as np

from shrinkpath.arrays import Array
from shrinkpath.data import Rows
from shrinkpath.path import PathFitter
from shrinkpath.penalties import L1, Concave, GroupNorm
from shrinkpath.results import Path, Selection
from shrinkpath.selection.group_hessians import GroupHessians
from shrinkpath.selection.hessians import Hessians
from shrinkpath.selection.sizes import by_output, on_penalty_scale

_GREEDY_CHARGE = 1.4  # GCV's factor on the degrees of freedom when features are picked from more than n
_HELD_BACK = 0.75  # of the charge for a search, what a coefficient is spared that is shrunk as by the lasso
_DISPERSION_ERRORS = 2  # standard errors by which the data must contradict the family's dispersion


def select_by_criterion(fitter: PathFitter, path: Path, rule: str) -> Selection:
    """For falling lambdas."""
    return _selection(fitter, path, rule, degrees_of_freedom(fitter, path))


def _selection(
    fitter: PathFitter, path: Path, rule: str, df: Array, dispersion: float | None = None
) -> Selection:
    scores = _scores(fitter, path, rule, np.append(0, df), dispersion or 1.0)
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
    if selections[0].rule == "gcv" or family.is_least_squares or family.is_ordinal:
        return selections
    dispersion = min(map(_dispersion, selections))
    if dispersion == 1:
        return selections
    return [_selection(fitter_of(own), own.path, own.rule, _df(own), dispersion) for own in selections]


def fitter_of(selection: Selection) -> PathFitter:
    assert isinstance(selection.path._source, PathFitter)
    return selection.path._source


def _df(selection: Selection) -> Array:
    assert selection.df is not None
    return selection.df


def _dispersion(selection: Selection) -> float:
    """How many times the misfit overstates the evidence; 1 unless the data clearly says otherwise.

    It is the variance of the loss's gradient over its curvature, at the model that suits an unknown scale.
    """
    fitter, path = fitter_of(selection), selection.path
    rows, family = fitter.data, fitter.options.family
    k, n = _df(selection) + _has_intercept(fitter), len(rows)
    with np.errstate(divide="ignore", invalid="ignore"):
        pilot = int(np.nan_to_num(n * np.log(path.deviances) + _aic_charges(k, n), nan=np.inf).argmin())
    model = path.take(slice(pilot, pilot + 1))

    def measure(part: Rows) -> Array:
        eta = model.linear(part)
        target, weights = family.target(part.y, part.shares), part.shares * part.total_weight
        curvature = family.curvature(eta[0], target).sum()
        squares = family.evaluate(eta, target).gradients.ravel() ** 2 / part.shares
        fractions = np.abs(part.y - part.y.round()) + np.abs(weights - weights.round())
        return np.array([curvature, squares.sum(), squares @ weights, part.shares @ fractions])

    curvature, per_case, per_row, fractions = rows.average(measure)
    is_poisson = not family.has_dispersion
    if is_poisson and fractions < 1e-9:  # whole weights repeat whole counts; others are exposures
        variance, units = per_case, rows.total_weight
    else:
        variance, units = per_row * _cases(fitter) / rows.total_weight, n
    left = units - k[pilot]
    if left < 2 or not (variance > 0 and path.deviances[pilot] > 0):
        return 1.0
    # The other families' misfit already takes the mean deviance for the dispersion, which may be too little.
    shown = variance / curvature * (units / left if is_poisson else 1 / path.deviances[pilot])
    if not family.is_likelihood:  # outliers may swell its deviance without limit
        return float(shown)
    limit = np.exp(_DISPERSION_ERRORS * np.sqrt(2 / left))
    return float(shown) if shown > limit or (is_poisson and shown < 1 / limit**2) else 1.0


def degrees_of_freedom(fitter: PathFitter, path: Path) -> Array:
    """The trace of the hat matrix, summed over the outputs and without the intercepts."""
    problem = fitter.problem
    if fitter.is_decomposed and len(path.columns):
        lambdas = path.lambdas * fitter.lam_scale
        return np.asarray(problem.n_outputs * fitter.spectrum(path.lambdas).kept(lambdas).sum(axis=1))
    if hessians := {L1: Hessians, GroupNorm: GroupHessians}.get(type(problem.penalty)):
        intercepts = _has_intercept(fitter) * _dimensions(fitter)
        return np.asarray(np.maximum(hessians(fitter, path).degrees_of_freedom() - intercepts, 0))
    unpenalized = np.count_nonzero(problem.factors == 0) * _dimensions(fitter)
    return np.array(
        [unpenalized + problem.penalty.degrees_of_freedom(b * v) for b, v in on_penalty_scale(path)]
    )


def residual_degrees_of_freedom(fitter: PathFitter, path: Path) -> Array:
    """How many independent values the residuals are worth, per output."""
    problem, n = fitter.problem, len(fitter.data) - _has_intercept(fitter)
    if problem.l1_ratio > 0:
        return np.asarray(n - path.df / problem.n_outputs)
    if not (fitter.is_decomposed and len(path.columns)):
        return np.full(len(path), float(n))
    # Satterthwaite's count. Wide ridge leaves a little of every direction, however small lambda is.
    lambdas = path.lambdas * fitter.lam_scale
    spectrum = fitter.spectrum(path.lambdas)
    lost, untouched = 1 - spectrum.kept(lambdas), max(n - len(spectrum.costs), 0)
    if not untouched:  # only the ratios matter, and these have a limit at lambda 0
        lost = spectrum.costs * spectrum.kept(lambdas)
    return _ratio((lost.sum(axis=1) + untouched) ** 2, (lost**2).sum(axis=1) + untouched)


def is_wide(fitter: PathFitter) -> bool:
    """Whether there are columns enough to fit every row."""
    columns = np.count_nonzero(fitter.problem.factors < np.inf) + _has_intercept(fitter)
    return bool(columns >= len(fitter.data))


def most_degrees_of_freedom(fitter: PathFitter) -> float:
    """The cap on wide data. Unpenalized columns are not chosen, so only the rest of the rows is halved."""
    fixed = np.count_nonzero(fitter.problem.factors == 0)
    return float((len(fitter.data) + fixed) * _dimensions(fitter) / 2)


def _has_intercept(fitter: PathFitter) -> bool:
    return fitter.options.fit_intercept and fitter.options.family.has_intercept


def _dimensions(fitter: PathFitter) -> int:
    """Of one row's y. The chances of K classes sum to 1."""
    K = fitter.problem.n_outputs
    return K if fitter.problem.family.is_least_squares else max(K - 1, 1)


def _cases(fitter: PathFitter) -> float:
    """Weights count cases where the family fixes the variance, unless they are too small to be counts."""
    rows = fitter.data
    return len(rows) if fitter.options.family.has_dispersion else max(rows.total_weight, len(rows))


def _scores(fitter: PathFitter, path: Path, rule: str, df: Array, dispersion: float) -> Array:
    """The null model's first."""
    rows, family, has_l1 = fitter.data, fitter.options.family, fitter.options.l1_ratio > 0
    knows_dispersion, cases = not family.has_dispersion, _cases(fitter)
    deviances = np.append(path.null_deviance, path.deviances)
    events = family.events(rows.outcomes)
    informative = cases if events is None else cases * (fitter.rows.shares @ events)
    n, intercepts = informative * _dimensions(fitter), _has_intercept(fitter) * _dimensions(fitter)
    if rule == "gcv":
        slack = 1 - (df * (_GREEDY_CHARGE if is_wide(fitter) and has_l1 else 1) + intercepts) / n
        scores = _ratio(deviances, np.where(slack > 1e-12, slack**2, 0))
    else:
        k = df + intercepts + (not knows_dispersion)
        floor = max(1e-14 * deviances[0], 1e-300)  # what is left of a perfect fit is rounding
        misfit = cases * deviances if knows_dispersion else n * np.log(np.maximum(deviances, floor))
        charges = _aic_charges(k, n)
        if rule == "bic":
            # Towards a perfect fit the misfit falls faster than log n each. AIC's charge keeps up.
            charges = np.maximum(k * np.log(informative), np.where(k > n / 2, charges, 0))
            if isinstance(penalty := fitter.problem.penalty, Concave):
                unshrunk = _unshrunk_shares(penalty, path, fitter.lam_scale)
                charges[1:] += unshrunk * _search_charges(fitter, path, informative, k[1:])
        scores = misfit / dispersion + charges
    if is_wide(fitter) and (has_l1 or rule == "bic"):  # towards a perfect fit, no charge keeps up
        scores[df > most_degrees_of_freedom(fitter)] = np.inf
    return np.asarray(scores)


def _aic_charges(k: Array, n: float) -> Array:
    """With Hurvich and Tsai's correction for small samples."""
    return _ratio(2 * k * n, n - k - 1)


def _unshrunk_shares(penalty: Concave, path: Path, lam_scale: float) -> Array:
    """At each lambda, how far the penalty has let go of the coefficients in use: from a little up to 1."""
    shares = []
    for lam, (b, factors) in zip(path.lambdas * lam_scale, on_penalty_scale(path), strict=True):
        thresholds = np.broadcast_to(lam * factors, b.shape)
        used = (b != 0) & (thresholds > 0)
        slopes = penalty.slopes(np.abs(b[used]), thresholds[used]) / thresholds[used]
        shares.append(1 - _HELD_BACK * slopes.mean() if used.any() else 1.0)
    return np.array(shares)


def _search_charges(fitter: PathFitter, path: Path, n: float, k: Array) -> Array:
    """The extended BIC (Chen and Chen 2008), since no shrinkage offsets the luck of picking from many.

    It is phased in from sqrt(n) candidates, up to which BIC is consistent, to n. The factor n / (n - k)
    allows for each pick's being measured against residuals that the others have used up.
    """
    from scipy.special import betaln

    groups = fitter.options.penalty.groups(fitter.schema.n_features)
    is_candidate = fitter.problem.is_penalized
    in_use = (by_output(path) != 0) & is_candidate[path.columns]  # each class picks for itself
    count = max(len(np.unique(groups[is_candidate])), 1) * in_use.shape[1]
    picked = np.array([sum(len(np.unique(groups[path.columns[own]])) for own in used) for used in in_use])
    log_subsets = -np.log1p(count) - betaln(picked + 1, count - picked + 1)
    weight = np.clip(2 * np.log(count) / np.log(max(n, 2)) - 1, 0, 1)
    return _ratio(2 * weight * log_subsets * n, n - k)


def _ratio(top: Array, bottom: Array) -> Array:
    return np.asarray(np.divide(top, bottom, out=np.full(len(top), np.inf), where=bottom > 0))

"""What to say to a keyword that glmnet, scikit-learn or another peer takes."""

from collections.abc import Iterable

from shrinkpath.errors import UnknownOptionError, suggest

_ADVICE = {
    "alpha": "glmnet's alpha, the mix of the two penalties, is l1_ratio. "
    "scikit-learn's alpha, the strength of the penalty, is lam (lambdas for a path).",
    "C Cs": "The strength of the penalty is lam, which is 1 / (C * rows) with standardize=False.",
    "lambda lambda_ s lam penalizer": "One lambda is lam, in fit. A grid of them is lambdas.",
    "alphas lambda_path lambda_seq": "Use lambdas.",
    "nlambda n_lambda n_alphas": "Use n_lambdas.",
    "lambda_min_ratio min_lambda_ratio eps": "To set where the grid ends, give lambdas.",
    "L1_wt l1_ratios": "Use l1_ratio.",
    "nfolds n_folds n_splits folds": "Give the number of folds as cv, in fit or cross_validate.",
    "foldid fold_id": "Give each row's fold number as cv, in fit or cross_validate.",
    "type_measure metric": "Use scoring, in fit or cross_validate.",
    "weights weight sample_weights freq_weights var_weights weights_col": "Use sample_weight.",
    "class_weight": "Give each row its class's weight in sample_weight.",
    "intercept": "Use fit_intercept.",
    "normalize scale": "Use standardize.",
    "lower_limits upper_limits lower_bounds upper_bounds": "Use bounds=(lower, upper).",
    "positive": "For coefficients of at least 0, use bounds=(0, None).",
    "exclude": "Give those columns a penalty_factor of inf.",
    "dfmax pmax max_features": "Use lam=MaxFeatures(k), in fit.",
    "max_iter maxit maxiter": "There is no limit to set: a fit runs until it meets tol.",
    "thresh": "Use tol.",
    "solver selection precompute warm_start": "The solver is chosen from the data, so leave it out.",
    "gamma": "The gamma of MCP and SCAD is concavity. glmnet's gamma=0 is relax=True.",
    "seed": "Use random_state.",
    "verbose trace_it": "Use progress.",
    "parallel": "Use n_jobs.",
    "pos_label": "Use positive.",
    "link": "Each family has one link: see family.",
    "power": "Use family=Tweedie(power).",
    "multi_class": 'Use family="multinomial".',
    "alpha_per_target": "Use per_target.",
    "groups group": "Columns are grouped by feature_groups; rows by groups, in calls that make folds.",
    "duration_col event_col": 'Name both columns in y, as ["time", "event"].',
}
PEERS_OPTIONS = {name: advice for names, advice in _ADVICE.items() for name in names.split()}


def unknown_option(name: str, known: Iterable[str]) -> UnknownOptionError:
    advice = PEERS_OPTIONS.get(name.replace(".", "_")) or suggest(name, sorted(known))
    return UnknownOptionError("{name!r} is not an option here.", "{advice}", name=name, advice=advice)

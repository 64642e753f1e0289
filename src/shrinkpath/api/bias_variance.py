"""bias_variance."""

from typing import Any

import numpy as np

from shrinkpath import checks
from shrinkpath.api.gaps import seeking_gaps
from shrinkpath.api.inputs import read_inputs
from shrinkpath.api.public import BiasVariance
from shrinkpath.errors import InputError
from shrinkpath.families import as_family
from shrinkpath.inference.bias_variance import decompose_error
from shrinkpath.path import PathFitter
from shrinkpath.runtime.threads import jobs


def bias_variance(
    X: Any,
    coef: Any,
    sigma: float,
    lambdas: Any = None,
    *,
    at: Any = None,
    n_simulations: int = 200,
    random_state: int = 0,
    **options: Any,
) -> BiasVariance:
    """The errors of fits to y = X @ coef + noise, where the noise has standard deviation `sigma`.

    Ridge without bounds has a closed form. Any other fit is repeated on `n_simulations` seeded draws
    of the noise. A row of weight w counts as the mean of w rows, so its variance is sigma^2 / w.

    at: rows like those of X. Judge the predictions there, in place of the coefficients.
    options: those of `fit_path`, so the penalty is lasso unless you say otherwise.
    """
    sigma = checks.number(sigma, "sigma")
    n_simulations = checks.whole_number(n_simulations, "n_simulations", 2)
    random = np.random.default_rng(checks.whole_number(random_state, "random_state", 0))
    if not as_family(options.get("family") or "gaussian").is_least_squares:
        raise InputError("bias_variance needs the gaussian family, whose noise {sigma} describes.")
    if options.get("offset") is not None:
        raise InputError("An offset changes neither bias nor variance.", "Leave it out.")
    no_target = np.zeros((X.shape if hasattr(X, "shape") else checks.numbers(X, "X").shape)[:1])
    known = ("at", "n_simulations", "random_state")
    inputs = read_inputs(
        X,
        no_target,
        {"family": "gaussian"} | seeking_gaps(X, options) | {"lambdas": lambdas},
        also_known=known,
    )
    if inputs.options.adaptive or inputs.options.relax:
        raise InputError(
            "bias_variance does not apply to {adaptive:True} or {relax:True}.", "Leave them out."
        )
    coef = np.atleast_1d(checks.finite_floats(coef, "coef"))
    if coef.shape != (p := inputs.schema.n_features,):
        raise InputError(
            "{coef} must have one value for each of the {p} columns, not shape {shape}.",
            p=p,
            shape=coef.shape,
        )

    with jobs(inputs.options.n_jobs):
        fitter = PathFitter(inputs.rows, inputs.options, inputs.schema)
        return BiasVariance(**vars(decompose_error(fitter, coef, sigma, at, n_simulations, random)))

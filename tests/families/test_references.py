"""Real data against independent solvers and statsmodels."""

import numpy as np
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from oracle import Objective, make_loss
from samples import TWEEDIE, public, sample, weights_for
from scipy import optimize, sparse
from threadpoolctl import threadpool_limits

import shrinkpath as shrink

REAL = [
    ("saheart", "binomial"),
    ("spambase", "binomial"),
    ("golub", "binomial"),
    ("vowel", "multinomial"),
    ("bikeshare", "poisson"),
    ("bikeshare", "gamma"),
    ("bikeshare", TWEEDIE),
    ("veteran", "cox"),
    ("pbc", "cox"),
]


@pytest.mark.parametrize(("name", "family"), [*REAL, ("sms", "binomial")], ids=str)
def test_the_objective_agrees_with_l_bfgs(data, name, family):
    X, y = public(data, name)
    n, p = X.shape
    path = shrink.fit_path(X, y, family=family, n_lambdas=20)
    fit = path.at(path.lambdas[0] / 10)

    X = X.astype(float) if sparse.issparse(X) else X - X.mean(axis=0)
    mean = np.ones(n) @ X / n
    scale = np.sqrt(np.ones(n) @ (X.power(2) if sparse.issparse(X) else X**2) / n - mean**2)[:, None]
    scale[scale == 0] = 1
    loss = make_loss(family, y, np.full(n, 1 / n))

    def smooth(flat):
        """In the positive and negative parts of the coefficients, and then the intercept."""
        table = flat.reshape(2 * p + 1, loss.K)
        eta = X @ ((table[:p] - table[p:-1]) / scale) + table[-1] + loss.null()
        slope = loss.gradient(eta)
        pull = X.T @ slope / scale
        gradient = np.vstack([fit.lam + pull, fit.lam - pull, slope.sum(axis=0)])
        return loss.value(eta) + fit.lam * table[:-1].sum(), gradient.ravel()

    lower = np.append(np.zeros(2 * p * loss.K), np.full(loss.K, -np.inf))
    with threadpool_limits(1):  # NumPy's and SciPy's pools would fight
        theirs = optimize.minimize(
            smooth,
            np.zeros(len(lower)),
            jac=True,
            method="L-BFGS-B",
            bounds=optimize.Bounds(lower, np.inf),
            options={"ftol": 1e-13, "gtol": 1e-9},
        )
    eta = fit.predict(public(data, name)[0], kind="link").reshape(n, -1)
    ours = loss.value(eta) + fit.lam * np.abs(fit.coef * scale.T).sum()
    assert ours == pytest.approx(theirs.fun, rel=1e-6)


@pytest.mark.parametrize(("name", "family"), REAL, ids=str)
@pytest.mark.parametrize("penalty", ["lasso", "ridge"])
def test_real_paths_are_optimal(data, name, family, penalty):
    X, y = public(data, name)
    path = shrink.fit_path(X, y, family=family, penalty=penalty)
    Objective(X, y, family=family, penalty=penalty).check_path(path, most=3)


def statsmodels_family(family):
    log = sm.families.links.Log()
    return {
        "binomial": sm.families.Binomial(),
        "poisson": sm.families.Poisson(),
        "gamma": sm.families.Gamma(log),
        TWEEDIE: sm.families.Tweedie(log, 1.5),
    }[family]


@pytest.mark.parametrize("family", ["binomial", "poisson", "gamma", TWEEDIE], ids=str)
@pytest.mark.parametrize("store", [np.asarray, sparse.csr_array])
def test_lambda_zero_with_weights_and_an_offset(family, store):
    X, y = sample(family, 200)
    weights, offset = weights_for(200), np.log(weights_for(200, 1))
    model = sm.GLM(y, sm.add_constant(X), statsmodels_family(family), offset, var_weights=weights)
    theirs = model.fit(tol=1e-13, tol_criterion="params")
    fit = shrink.fit(store(X), y, 0, family=family, sample_weight=weights, offset=offset)
    assert_allclose([fit.intercept, *fit.coef], theirs.params, atol=1e-9)
    assert_allclose(fit.predict(X, offset=offset), theirs.mu, rtol=1e-8)
    assert fit.deviance * weights.sum() == pytest.approx(theirs.deviance)


@pytest.mark.parametrize(
    ("name", "family"), [("saheart", "binomial"), ("spambase", "binomial"), ("bikeshare", "poisson")]
)
@pytest.mark.filterwarnings("ignore:overflow:RuntimeWarning:statsmodels")
def test_lambda_zero_on_real_data(data, name, family):
    X, y = public(data, name)
    model = (sm.Logit if family == "binomial" else sm.Poisson)(y, sm.add_constant(X))
    fit = shrink.fit(X, y, 0, family=family)
    assert_allclose([fit.intercept, *fit.coef], model.fit(disp=False, maxiter=200).params, rtol=1e-6)


def test_multinomial_at_lambda_zero(data):
    X, y = public(data, "vowel")
    theirs = sm.MNLogit(y, sm.add_constant(X)).fit(disp=False)
    fit = shrink.fit(X, y, 0, family="multinomial")
    assert_allclose(fit.predict(X), theirs.predict(), atol=1e-9)
    assert_allclose(fit.coef[1:] - fit.coef[0], theirs.params[1:].T, atol=1e-7)
    assert_allclose([fit.intercept.sum(), *fit.coef.sum(axis=0)], 0, atol=1e-9)


@pytest.mark.parametrize("name", ["veteran", "pbc"])
@pytest.mark.parametrize("ties", ["efron", "breslow"])
@pytest.mark.parametrize("stratified", [False, True])
def test_cox_at_lambda_zero(data, name, ties, stratified):
    X, y = public(data, name)
    strata = np.arange(len(y)) % 3 if stratified else None
    X /= X.std(axis=0)
    start = sm.PHReg(y[:, 0], X, y[:, 1]).fit(method="bfgs").params  # its plain Newton diverges on pbc
    theirs = sm.PHReg(y[:, 0], X, y[:, 1], strata=strata, ties=ties).fit(start_params=start)
    assert_allclose(
        shrink.fit(X, y, 0, family="cox", ties=ties, strata=strata).coef, theirs.params, rtol=1e-6
    )

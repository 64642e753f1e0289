"""Cross-validation against a plain loop of refits."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from oracle import make_loss
from samples import FAMILIES, sample, weights_for
from scipy import sparse
from sklearn import model_selection

import shrinkpath as shrink
from shrinkpath.solvers.follower import PathFollower
from shrinkpath.solvers.stacked import StackedSolver


def refitted_scores(X, y, folds, lambdas, sample_weight=None, offset=None, strata=None, **options):
    """The mean and standard error of the held-out deviance."""
    w = np.ones(len(y)) if sample_weight is None else sample_weight
    impute, scores = options.pop("missing", None), []

    def deviance(eta, rows):
        rows = rows[w[rows] > 0]
        if options["family"] == "multinomial":  # a fold may lack a class
            chances = np.exp(eta[rows]) / np.exp(eta[rows]).sum(axis=1, keepdims=True)
            return -2 * w[rows] @ np.log(chances[np.arange(len(rows)), y[rows]])
        loss = make_loss(options["family"], y[rows], w[rows], None if strata is None else strata[rows])
        return 2 * loss.value(eta[rows, None])

    for train, test in folds:
        filled = X
        if impute:
            means = np.ma.average(np.ma.masked_invalid(X[train]), axis=0, weights=w[train]).data
            filled = np.where(np.isnan(X), means, X)
        per_row = {"sample_weight": w, "offset": offset, "strata": strata}
        per_row = {name: value[train] for name, value in per_row.items() if value is not None}
        share = w[train].sum() / w.sum() if options.get("objective") == "sum" else 1
        path = shrink.fit_path(filled[train], y[train], lambdas=lambdas * share, **per_row, **options)
        etas = path.predict(filled, offset=offset, kind="link").swapaxes(0, 1)
        if options["family"] == "cox":  # what the held-out rows add to the partial likelihood
            totals = [deviance(eta, np.union1d(train, test)) - deviance(eta, train) for eta in etas]
        else:
            totals = [deviance(eta, test) for eta in etas]
        scores.append(np.array(totals) / w[test].sum())
    sizes = [w[test].sum() for _, test in folds]
    mean = np.average(scores, axis=0, weights=sizes)
    return mean, np.sqrt(np.average((scores - mean) ** 2, axis=0, weights=sizes) / (len(folds) - 1))


def assert_equals_refits(X, y, folds, store=np.asarray, **options):
    options = {"family": "gaussian", "tol": 1e-12, **options}
    selection = shrink.cross_validate(store(X), y, cv=folds, n_lambdas=6, **options)
    mean, se = refitted_scores(X, y, folds, selection.lambdas, **options)
    assert_allclose(selection.mean, mean, rtol=1e-5)
    assert_allclose(selection.se, se, rtol=1e-4)


def uneven_folds(n):
    labels = np.random.default_rng(0).choice(4, n, p=[0.2, 0.2, 0.25, 0.35])
    return [(np.flatnonzero(labels != k), np.flatnonzero(labels == k)) for k in range(4)]


@pytest.mark.parametrize("family", FAMILIES, ids=str)
@pytest.mark.parametrize(
    "variant", ["plain", "weighted", "sparse", "imputed", "sparse imputed", "sum", "wide"]
)
def test_equals_a_loop_of_refits(family, variant):
    n = 90
    X, y = sample(family, n, 110 if variant == "wide" else 5)
    rng, options = np.random.default_rng(1), {"family": family}
    if variant != "plain":
        options["sample_weight"] = weights_for(n) * (rng.random(n) < 0.9)
    if variant == "weighted":
        options["offset"] = rng.normal(size=(n, 3) if family == "multinomial" else n) / 3
        options |= {"strata": np.arange(n) % 2} if family == "cox" else {}
    if "imputed" in variant:
        X[rng.random(X.shape) < 0.1] = np.nan
        options["missing"] = "impute"
    if variant == "sum":
        options |= {"objective": "sum", "l1_ratio": 0.5}
    assert_equals_refits(
        X, y, uneven_folds(n), sparse.csr_array if "sparse" in variant else np.asarray, **options
    )


@pytest.mark.parametrize("shape", [(3000, 30), (40, 150)])
@pytest.mark.parametrize(
    "options",
    [{"penalty": "ridge"}, {"fit_intercept": False}, {"standardize": False}, {"bounds": (0, None)}],
    ids=str,
)
def test_gaussian_options_with_large_means_and_a_column_that_one_fold_holds(shape, options):
    X, y = sample("gaussian", *shape)
    X[:, 3] += 1e5
    X[:, 4] = 0.1 + (np.arange(len(X)) == 0)
    assert_equals_refits(X, y, uneven_folds(len(X)), **options)


@pytest.mark.parametrize("l1_ratio", [1, 0.3])
def test_held_out_predictions_of_small_folds_equal_refits(l1_ratio):
    X, y = sample("gaussian", 70, 8)
    X[:, 4] = np.arange(70) == 0
    weights, folds = weights_for(70), uneven_folds(70)
    options = {"l1_ratio": l1_ratio, "penalty_factor": [1, 2, np.inf, 0.5, 1, 1, 1, 1]}
    cv = shrink.cross_validate(X, y, cv=folds, sample_weight=weights, **options)
    for train, test in folds:
        refit = shrink.fit(X[train], y[train], cv.lam, sample_weight=weights[train], **options)
        assert_allclose(cv.predictions[test], refit.predict(X[test]), rtol=1e-8)


def test_folds_that_are_no_partition():
    X, y = sample(n=80)
    for splitter in model_selection.TimeSeriesSplit(3), model_selection.ShuffleSplit(4, random_state=0):
        assert_equals_refits(X, y, list(splitter.split(X)))


def test_errors_of_a_near_perfect_fit_do_not_cancel():
    X, noise = sample(n=300)
    y, lambdas, folds = X.sum(axis=1) + 1e-7 * noise, np.array([1, 1e-4, 1e-9, 0]), uneven_folds(300)
    expected = refitted_scores(X, y, folds, lambdas, family="gaussian")[0]
    assert_allclose(shrink.cross_validate(X, y, cv=folds, lambdas=lambdas).mean, expected, rtol=1e-4)


def test_a_splitter_equals_its_pairs():
    X, y = sample()
    groups, splitter = np.arange(60) % 7, model_selection.GroupKFold(3)
    pairs = splitter.split(X, y, groups)
    expected = shrink.cross_validate(X, y, cv=pairs).mean
    assert_allclose(shrink.cross_validate(X, y, cv=splitter, groups=groups).mean, expected)


def held_out_targets(X, y, **options):
    """Each fold's y, as a scoring function sees it."""
    seen = []

    def record(truth, predictions):
        seen.append(np.array(truth))
        return -np.std(predictions)

    shrink.cross_validate(X, y, scoring=record, lambdas=[0.1], n_jobs=1, **options)
    return list({part.tobytes(): part for part in seen if len(part) < len(y)}.values())


def test_default_folds_are_balanced_shuffled_and_seeded():
    X, y = sample(n=53)[0], np.arange(53.0)
    folds, again, other = (sorted(map(tuple, held_out_targets(X, y, random_state=s))) for s in (0, 0, 1))
    assert sorted(np.concatenate(folds)) == y.tolist()
    assert sorted(map(len, folds)) == [5] * 7 + [6] * 3
    assert folds == again != other
    assert any(len(set(np.diff(fold))) > 1 for fold in folds)


def test_no_group_lies_on_both_sides():
    folds = held_out_targets(sample(n=6)[0], np.arange(6.0), cv=3, groups=list("aabbcc"))
    assert sorted(map(tuple, folds)) == [(0, 1), (2, 3), (4, 5)]


def test_folds_are_stratified_by_event():
    X, y = sample("cox", 50)
    y[:, 1] = np.arange(50) < 10
    assert [part[:, 1].sum() for part in held_out_targets(X, y, family="cox", cv=5)] == [2] * 5


@pytest.mark.parametrize("rule", ["cv", "1se"])
def test_fit_is_the_full_data_at_the_chosen_lambda(rule):
    X, y = sample(n=100, p=20)
    fit, selection = shrink.fit(X, y, rule), shrink.cross_validate(X, y)
    best = selection.mean.argmin()
    within = selection.lambdas[selection.mean <= selection.mean[best] + selection.se[best]].max()
    assert (selection.lam_min, selection.lam_1se) == (selection.lambdas[best], within)
    assert within > selection.lam_min
    assert fit.lam == (selection.lam_min if rule == "cv" else within)
    assert_allclose(fit.coef, shrink.fit(X, y, fit.lam).coef, atol=1e-9)
    assert np.array_equal(fit.selection.mean, selection.mean[: len(fit.path)])


def test_an_automatic_grid_is_extended_past_a_best_last_lambda():
    X, noise = sample(n=200, p=30)
    y = X[:, :3].sum(axis=1) + 1e-5 * (noise - X @ np.linalg.lstsq(X, noise)[0])
    grid, selection = shrink.fit_path(X, y).lambdas, shrink.cross_validate(X, y)
    assert_allclose(selection.lambdas[:100], grid)
    assert selection.lambdas[-1] < selection.lam_min < grid[-1]
    given = shrink.cross_validate(X, y, lambdas=grid)
    assert np.array_equal(given.lambdas, grid)
    assert_allclose(shrink.cross_validate(X, y, lambdas=selection.lambdas).mean, selection.mean, rtol=1e-5)


def test_a_fold_that_cannot_be_fitted_is_named():
    x, y = np.arange(8.0), np.array([0, 0, 0, 1, 0, 1, 1, 1])
    folds = [([1, 2, 3, 4, 5, 6], [0, 7]), ([0, 1, 2, 5, 6, 7], [3, 4])]
    with pytest.raises(shrink.SeparationError, match="fold 1"):
        shrink.cross_validate(x, y, family="binomial", lambdas=[0.1, 0], cv=folds)


def spoil_gaps(monkeypatch, is_spoiled):
    """No well-posed input misses tol, so gaps are spoiled on their way from the solver."""
    solve = PathFollower.solve

    def spoiled(self, lambdas, start=None):
        for solved in solve(self, lambdas, start):
            own, lambdas = np.split(lambdas, [len(solved.gaps)])
            yield solved._replace(gaps=solved.gaps + is_spoiled(len(self.problem.data), own))

    monkeypatch.setattr(PathFollower, "solve", spoiled)
    monkeypatch.setattr(StackedSolver, "solve", lambda *_: None)


@pytest.mark.parametrize("most_rows", [59, 60], ids=["folds", "all"])
@pytest.mark.parametrize("relax", [False, True])
def test_an_automatic_grid_ends_before_a_deep_lambda_that_cannot_be_solved(monkeypatch, most_rows, relax):
    whole = shrink.cross_validate(*sample(), relax=relax)
    spoil_gaps(
        monkeypatch, lambda n_rows, lambdas: (n_rows <= most_rows) & (lambdas < whole.lambdas[79] * 0.99)
    )
    selection = shrink.cross_validate(*sample(), relax=relax)
    assert "solved" in selection.path.stop_reason
    assert_allclose(selection.mean, whole.mean[:80])
    assert selection.path.gaps.max() <= 1e-6
    assert shrink.fit(*sample(), relax=relax).lam == whole.lam


def test_an_automatic_grid_hides_no_failure_among_the_models_that_matter(monkeypatch):
    tenth = shrink.fit_path(*sample()).lambdas[9]
    spoil_gaps(monkeypatch, lambda n_rows, lambdas: lambdas < tenth)
    with pytest.raises(shrink.ConvergenceError):
        shrink.fit(*sample())


def test_a_fold_that_misses_tol_is_named_with_its_lambda(monkeypatch):
    spoil_gaps(monkeypatch, lambda n_rows, lambdas: n_rows < 60)
    with pytest.raises(shrink.ConvergenceError, match=r"fold 0.*lambda 0\.25"):
        shrink.fit(*sample(), lambdas=[0.25, 0.1])

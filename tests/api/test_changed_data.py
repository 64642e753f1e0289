"""Results that read the caller's data later give the first answer, or say that it has changed."""

import copy
import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import shrinkpath as shrink


def table(n=120, p=5):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n, p))
    return X, X[:, 0] - X[:, 1] + rng.normal(size=n)


def scale_a_column(values):
    values[:, 0] *= 10


def edit_a_cell(values):
    values[37, 4] += 0.01


def swap_two_rows(values):
    values[[3, 5]] = values[[5, 3]]


def shuffle(values):
    np.random.default_rng(1).shuffle(values)


@pytest.mark.parametrize("change", [scale_a_column, edit_a_cell, swap_two_rows, shuffle])
@pytest.mark.parametrize("storage", ["dense", "sparse"])
def test_what_reads_a_changed_x_says_so(storage, change, tmp_path):
    X, y = table()
    X = sparse.csr_array(X) if storage == "sparse" else X
    fit = shrink.fit(X, y)
    change(X.data.reshape(X.shape) if storage == "sparse" else X)
    for read in (
        lambda: fit.selection.predictions,
        lambda: fit.path.at(0.0123),
        fit.path.events,
        lambda: fit.report(tmp_path / "report.html"),
    ):
        with pytest.raises(shrink.InputError, match="has changed"):
            read()
    assert np.array_equal(fit.path.at(fit.lam).coef, fit.coef)
    assert "has changed" in str(fit.summary())
    fit.save(tmp_path / "model.json")
    assert shrink.load(tmp_path / "model.json").notes == fit.notes


def test_a_changed_frame_gives_the_first_answer_or_says_so():
    X, y = table()
    frame = pd.DataFrame(X, columns=list("abcde"))
    fit = shrink.fit(frame, y)
    first = fit.selection.predictions
    frame.loc[:, "a"] *= 10
    assert fit.path.data_has_changed() or np.array_equal(fit.selection.predictions, first)


def test_changed_vectors_leave_the_first_answer():
    X, y = table()
    vectors = {
        "sample_weight": np.linspace(1, 2, 120),
        "offset": X[:, 2] / 2,
        "lambdas": np.array([0.5, 0.1]),
    }
    fit = shrink.fit(X, y, **vectors)
    first = fit.selection.predictions, fit.path.at(0.2).coef
    for vector in (y, *vectors.values()):
        vector[0] *= 10
    assert np.array_equal(fit.selection.predictions, first[0])
    assert fit.path.at(0.2).coef == pytest.approx(first[1])


def test_a_changed_file_is_noticed(tmp_path):
    X, y = table()
    frame, file = pd.DataFrame(X, columns=list("abcde")).assign(y=y > 0), tmp_path / "rows.csv"
    frame.to_csv(file, index=False)
    fit = shrink.fit(shrink.scan(file), "y", 0.05, family="binomial")
    assert fit.path.at(0.04).coef[0] > fit.coef[0]
    frame.assign(a=-frame["a"]).to_csv(file, index=False)
    with pytest.raises(ValueError, match="changed"):
        fit.path.at(0.04)


@pytest.mark.parametrize("shape", [(120, 5), (30, 60)])
@pytest.mark.parametrize("columns", ["plain", "single", "far", "sparse", "gaps", "constant"])
@pytest.mark.parametrize(
    "model", ["lasso", "ridge", "origin", "relax", "targets", "binomial", "poisson", "cox"]
)
def test_unchanged_data_is_never_taken_for_changed(shape, columns, model):
    X, y = table(*shape)
    X = {
        "plain": X,
        "single": X.astype(np.float32),
        "far": X + (1e2 if model == "origin" else 1e9),
        "sparse": sparse.csc_array(X * (X > 0)),
        "gaps": np.where(X > 1.5, np.nan, X),
        "constant": np.c_[X, np.full(len(X), 0.1)],
    }[columns]
    y, options = {
        "lasso": (y + 1e9, {"sample_weight": np.arange(len(y))}),
        "ridge": (y, {"penalty": "ridge", "offset": y / 3}),
        "origin": (y, {"fit_intercept": False}),
        "relax": (y, {"relax": True}),
        "targets": (np.c_[y, y**2], {"penalty": "ridge"}),
        "binomial": (y > 0, {"family": "binomial"}),
        "poisson": (np.round(np.exp(y / 2)), {"family": "poisson"}),
        "cox": (np.c_[np.exp(y), y < 1], {"family": "cox"}),
    }[model]
    missing = "impute" if columns == "gaps" else "error"
    assert not shrink.fit_path(X, y, n_lambdas=8, missing=missing, **options).data_has_changed()


@pytest.mark.parametrize("family", ["gaussian", "poisson", "gamma", "tweedie"])
@pytest.mark.parametrize("level", [1e-6, 3.0, 1e9])
def test_a_constant_target_is_not_taken_for_changed(family, level):
    assert not shrink.fit_path(table()[0], np.full(120, level), family=family).data_has_changed()


@pytest.mark.parametrize("copied", [copy.deepcopy, lambda fit: pickle.loads(pickle.dumps(fit))])
def test_a_copy_keeps_its_notes_and_its_public_types(copied):
    X, y = table()
    fit = copied(shrink.fit(np.c_[X, np.arange(120)], y, l1_ratio=[0.5, 1]))
    assert "row number" in fit.notes[0]
    assert fit.selection.path is fit.path
    assert {type(fit), type(fit.path), type(fit.selection.candidates[0])} == {
        shrink.Fit,
        shrink.Path,
        shrink.Selection,
    }

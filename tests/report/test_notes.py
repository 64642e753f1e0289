import pickle

import numpy as np
import polars as pl
import pytest
from scipy import sparse

import shrinkpath as shrink
from shrinkpath.tables import read_table

KINDS = {
    "no signal": "evidence of signal",
    "leak": "almost exactly",
    "row number": "row number",
    "codes": "may be codes",
    "counts": "look like counts",
    "binary": "all 0 or 1",
    "order": "order of the rows",
    "spelling": "spell them alike",
    "outlier": "an outlier",
    "missing": "for missing",
}
QUICK = {"n_lambdas": 12, "cv": 5}


def found(fit):
    return {kind: note for note in fit.notes for kind, words in KINDS.items() if words in note}


@pytest.fixture
def made():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(400, 4))
    return rng, X, X[:, 0] - X[:, 1] + rng.normal(size=400)


@pytest.mark.parametrize(
    ("file", "target", "drop", "options", "expected"),
    [
        ("hitters.csv", "Salary", [], {}, {}),
        ("diabetes.data", "Y", [], {}, {}),
        ("gasoline.csv", "octane", [], {}, {}),
        ("winequality-red.csv", "quality", [], {}, {}),
        ("prostate.csv", "lpsa", ["id"], {}, {}),
        ("veteran.csv", ["time", "status"], [], {"family": "cox"}, {}),
        ("spambase.csv", "spam", ["test"], {"family": "binomial", "lambdas": [0.1, 0.01]}, {}),
        ("credit.csv", "Balance", [], {"keep": "ID"}, {"row number": "'ID'"}),
        (
            "saheart.csv",
            "chd",
            [],
            {"family": "binomial", "keep": "row.names"},
            {"row number": "'row.names'"},
        ),
        (
            "ames.csv.gz",
            "price",
            [],
            {"missing": "impute", "keep": ["Order", "PID"]},
            {"row number": "'Order', 'PID'"},
        ),
        (
            "bikeshare.csv",
            "bikers",
            ["casual", "registered"],
            {},
            {"codes": "Column 'hr' ", "counts": "'bikers'", "order": "'bikers'"},
        ),
    ],
)
def test_public_data_gets_these_notes_and_no_others(data, file, target, drop, options, expected):
    notes = found(shrink.fit(read_table(data / file).drop(drop), target, **QUICK, **options))
    assert notes.keys() == expected.keys()
    assert all(words in notes[kind] for kind, words in expected.items())


@pytest.mark.parametrize("family", ["gaussian", "poisson"])
def test_parts_of_the_target_are_named(data, family):
    fit = shrink.fit(read_table(data / "bikeshare.csv"), "bikers", 1.0, family=family)
    assert found(fit)["leak"].startswith("Columns 'casual', 'registered' reproduce")


@pytest.mark.parametrize("lam", ["cv", "1se", "bic"])
def test_noise_has_no_signal(made, lam):
    rng, X, y = made
    assert found(shrink.fit(X, rng.normal(size=400), lam)).keys() == {"no signal"}
    assert shrink.fit(X, y, lam).notes == []


def test_a_score_that_should_be_high_is_read_the_right_way(made):
    _, X, y = made
    assert shrink.fit(X, y > 0, family="binomial", scoring="auc", **QUICK).notes == []


def test_a_transformed_target_or_a_copied_class_is_a_leak(made):
    _, X, y = made
    assert "'x4'" in found(shrink.fit(np.c_[X, np.exp(-y)], y, 0.1))["leak"]
    classes = np.digitize(y, [-1, 1])
    assert "'x4'" in found(shrink.fit(np.c_[X, classes], classes, 0.1, family="multinomial"))["leak"]


def test_shuffled_row_numbers_are_found_in_sparse_data_too_long_to_scan():
    rng = np.random.default_rng(1)
    X = np.c_[rng.normal(size=30_000), rng.permutation(30_000), rng.integers(30_000, size=30_000)]
    fit = shrink.fit(sparse.csr_array(X), X[:, 0] + rng.normal(size=30_000), 0.01)
    assert found(fit)["row number"].startswith("Column 'x1' ")


def test_codes_are_told_from_a_curved_quantity(made):
    rng, _, y = made
    code, age = rng.integers(6, size=(2, 400))
    frame = pl.DataFrame({"code": code, "age": age, "y": y + 3 * (code % 2) + (age - 2) ** 2})
    assert found(shrink.fit(frame, "y", 0.01))["codes"].startswith("Column 'code' ")
    assert shrink.fit(frame, "y", 0.01, categorical=["code"]).notes == []


def test_a_family_is_suggested_for_counts_and_for_zeros_and_ones(made):
    rng, X, y = made
    counts = rng.poisson(np.exp(1 + X[:, 0] / 2))
    assert found(shrink.fit(X, counts, 0.1)).keys() == {"counts"}
    assert shrink.fit(X, counts, 0.1, family="poisson").notes == []
    assert found(shrink.fit(X, (y > 0) * 1.0, 0.1)).keys() == {"binary"}


def test_row_order_matters_only_for_shuffled_folds(made):
    _, X, y = made
    y = y + 2 * np.sin(np.arange(400) / 9)
    assert "order" in found(shrink.fit(X, y, cv=10))
    assert "order" not in found(shrink.fit(X, y))
    assert "order" in found(shrink.fit(X, y, "loo", penalty="ridge"))
    assert "order" not in found(shrink.fit(X, y, cv="forward"))
    assert "order" not in found(shrink.fit(X, y, groups=np.arange(400) // 20))


def test_notes_that_were_asked_for_survive_pickling(made):
    _, X, y = made
    fit = shrink.fit(np.c_[X, np.arange(400)], y)
    assert len(fit.notes) == 1
    assert pickle.loads(pickle.dumps(fit)).notes == fit.notes


@pytest.mark.parametrize(("other", "is_noted"), [("YES", True), ("yes.", True), ("yes+", False)])
def test_a_level_typed_in_two_ways_is_noted(other, is_noted):
    frame = pl.DataFrame({"answer": ["yes", "no", other], "y": [1, 2, 4]})
    assert ("spelling" in found(shrink.fit(frame, "y", 0.1))) == is_noted


@pytest.mark.parametrize("lam", ["cv", "bic"])
def test_a_small_effect_with_strong_evidence_is_signal(lam):
    rng = np.random.default_rng(0)
    x = rng.integers(0, 10, 50_000)
    y = rng.poisson(np.exp(-2.5 - 0.07 * x))
    assert "no signal" not in found(shrink.fit(x, y, lam, family="poisson", n_lambdas=12))
    assert "no signal" in found(shrink.fit(x, rng.permutation(y), lam, family="poisson", n_lambdas=12))

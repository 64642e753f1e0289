import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse, special
from sklearn.base import clone
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.utils import estimator_checks

from shrinkpath.features.basis import Basis

X = np.linspace(2, 6, 9)
KINDS = {
    "monomial": lambda k, x: x**k,
    "legendre": lambda k, x: special.eval_legendre(k, (x - 4) / 2),
    "chebyshev": lambda k, x: special.eval_chebyt(k, (x - 4) / 2),
}


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("degree", [0, 1, 7])
def test_new_points_are_expanded_on_the_learned_or_given_domain(kind, degree):
    new = np.array([1.0, 3.3, 7])
    expected = KINDS[kind](np.arange(degree + 1), new[:, None])
    np.testing.assert_allclose(Basis(kind, degree).fit(X).transform(new), expected)
    np.testing.assert_allclose(Basis(kind, degree, (2, 6)).fit_transform(new), expected)


def test_names():
    assert Basis("monomial", 3).fit(X).feature_names == ("1", "x", "x^2", "x^3")
    assert Basis("chebyshev", 1).fit(np.eye(2)).feature_names == ("1", "T1(x0)", "T1(x1)")
    assert Basis("legendre", 2).fit(pd.Series(X, name="{age}")).feature_names == (
        "1",
        "P1({age})",
        "P2({age})",
    )


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_frames_are_matched_by_name(frame):
    basis = Basis("monomial", 2).fit(frame({"a": X, "b": -X}))
    assert basis.feature_names == ("1", "a", "a^2", "b", "b^2")
    assert basis.transform(frame({"id": ["p"], "b": [3], "a": [2]})).tolist() == [[1, 2, 4, 3, 9]]
    with pytest.raises(ValueError, match="no column 'b'"):
        basis.transform(frame({"a": X, "c": X}))
    with pytest.raises(ValueError, match="Column 'b' is NaN at row 1"):
        basis.transform(frame({"a": [1, 2], "b": [1, None]}))
    with pytest.raises(ValueError, match="Column 'a'"):
        basis.fit(frame({"a": ["low", "high"]}))


def test_a_constant_column_stays_finite():
    basis = Basis("legendre", 2).fit([5, 5])
    assert basis.transform([5]).tolist() == [[1, 0, -0.5]]


@pytest.mark.parametrize(
    ("basis", "x", "message"),
    [
        (Basis("legendere", 2), X, "Did you mean 'legendre'"),
        (Basis("legendre", 2, (1, 1)), X, "low end below"),
        (Basis("legendre", 2, (0, 1, 2)), X, "domain must be"),
        (Basis("legendre", 2), [], "0 row"),
        (Basis("legendre", 2), [1, np.inf], "inf at row 1"),
        (Basis("legendre", 2), sparse.eye(3), "sparse"),
        (Basis("monomial", 40), [1, 1e10], "row 1.*overflows"),
    ],
)
def test_bad_input(basis, x, message):
    with pytest.raises(ValueError, match=message):
        basis.fit_transform(x)


@pytest.mark.filterwarnings("ignore:Estimator Basis does not inherit")
def test_scikit_learns_checks():
    results = estimator_checks.check_estimator(Basis("legendre", 2), on_fail=None, on_skip=None)
    failed = {result["check_name"] for result in results if result["status"] == "failed"}
    assert len(results) > 30
    # A Basis takes vectors, and refuses what is no number with ValueError rather than TypeError.
    assert failed == {"check_fit1d", "check_fit2d_predict1d", "check_dtype_object"}


@pytest.mark.parametrize(
    "check",
    [
        "check_transformer_get_feature_names_out",
        "check_transformer_get_feature_names_out_pandas",
        "check_set_output_transform",
        "check_set_output_transform_pandas",
        "check_set_output_transform_polars",
        "check_global_output_transform_pandas",
    ],
)
def test_scikit_learns_checks_of_names(check):
    getattr(estimator_checks, check)("Basis", Basis("legendre", 2))


def test_a_search_finds_the_degree():
    x = np.random.default_rng(0).uniform(0, 9, (60, 1))
    pipeline = make_pipeline(Basis("legendre", 1), LinearRegression()).set_output(transform="pandas")
    search = GridSearchCV(clone(pipeline), {"basis__degree": [1, 2, 3]}).fit(x, x[:, 0] ** 3)
    assert search.best_estimator_[-1].feature_names_in_[-1] == "P3(x0)"


def test_heavy_libraries_stay_unloaded():
    script = (
        "import sys; from shrinkpath.features.basis import Basis;"
        "Basis('legendre', 2).fit_transform([1, 2]);"
        "assert not {'sklearn', 'matplotlib', 'polars'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", f"import sys; sys.path[:0] = {sys.path!r}; {script}"], check=True)

"""Kinds of input, and the errors for bad ones."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose
from samples import FAMILIES, sample, weights_for
from scipy import sparse

import shrinkpath as shrink

X, Y = sample(n=30, p=4)


def read_only(array):
    array = np.array(array)
    array.flags.writeable = False
    return array


def long_indices(matrix):
    matrix.indices, matrix.indptr = matrix.indices.astype(np.int64), matrix.indptr.astype(np.int64)
    return matrix


def unsorted_with_repeats(array):
    """Each value stored as two halves, and the columns of a row in falling order."""
    n, p = array.shape
    values, columns = np.tile(array[:, ::-1] / 2, 2), np.tile(np.arange(p)[::-1], 2 * n)
    return sparse.csr_array((values.ravel(), columns, np.arange(n + 1) * 2 * p), shape=(n, p))


KINDS = {
    "fortran": np.asfortranarray,
    "strided": lambda a: a.repeat(2, axis=0).repeat(2, axis=1)[::2, ::2],
    "reversed": lambda a: a[::-1, ::-1].copy()[::-1, ::-1],
    "read-only": read_only,
    "lists": np.ndarray.tolist,
    "matrix": lambda a: sparse.csr_matrix(a).todense(),
    "masked": np.ma.array,
    **{
        dtype: lambda a, dtype=dtype: a.astype(dtype)
        for dtype in ["float16", "float32", "longdouble", ">f8", "int8", "uint8", "int64", "object"]
    },
    **{
        name: getattr(sparse, name)
        for name in ["csr_array", "csc_array", "coo_array", "csr_matrix", "csc_matrix", "lil_matrix"]
    },
    "sparse int8": lambda a: sparse.csr_array(a.astype(np.int8)),
    "sparse float32": lambda a: sparse.csc_array(a.astype(np.float32)),
    "csr 64-bit": lambda a: long_indices(sparse.csr_array(a)),
    "csc 64-bit": lambda a: long_indices(sparse.csc_array(a)),
    "unsorted": unsorted_with_repeats,
}


@pytest.mark.parametrize("kind", [*KINDS, "memory-mapped", "bool"])
@pytest.mark.parametrize(
    ("family", "penalty", "p"),
    [
        ("gaussian", "lasso", 5),
        ("gaussian", "lasso", 120),
        ("gaussian", "ridge", 120),
        ("binomial", "enet", 5),
    ],
)
def test_every_kind_of_array_gives_the_same_fit_and_stays_unchanged(kind, family, penalty, p, tmp_path):
    plain, y = sample(family, 40, p)
    plain = np.clip(np.round(20 * plain), 0, 1 if kind == "bool" else 120)
    if kind == "memory-mapped":
        np.save(tmp_path / "X.npy", plain)
        given = np.load(tmp_path / "X.npy", mmap_mode="r")
    else:
        given = plain > 0 if kind == "bool" else KINDS[kind](plain)
    options = {"family": family, "penalty": penalty, "n_lambdas": 5, "cv": 3, "tol": 1e-11}
    before = pickle.dumps(given)
    found, expected = shrink.cross_validate(given, y, **options), shrink.cross_validate(plain, y, **options)
    assert_allclose(found.mean, expected.mean, rtol=1e-5)
    assert_allclose(found.path.predict(given), expected.path.predict(plain), atol=1e-5)
    assert pickle.dumps(given) == before


@pytest.mark.parametrize("family", FAMILIES, ids=str)
@pytest.mark.parametrize("order", ["C", "F"])
def test_no_argument_is_written_to(family, order):
    X, y = sample(family)
    X = np.array(X, order=order)
    X[3, 2] = np.nan
    X.flags.writeable = False
    arrays = {
        "sample_weight": weights_for(60),
        "offset": np.full((60, 3) if family == "multinomial" else 60, 0.1),
        "penalty_factor": [0, 1, 1, 2, np.inf, 1],
        "bounds": [[-9.0] * 6, [9.0] * 6],
        "lambdas": [0.1, 1, 0],
    }
    arrays = {name: read_only(value) for name, value in arrays.items()}
    fit = shrink.fit(X, read_only(y), family=family, missing="impute", cv=3, **arrays)
    assert np.isfinite(fit.predict(X, offset=arrays["offset"])).all()


def test_a_fit_shares_no_memory_with_its_options():
    lambdas = np.array([1.0, 0.1])
    path = shrink.fit_path(X, Y, lambdas=lambdas)
    lambdas[:] = 7
    assert path.lambdas.tolist() == [1.0, 0.1]


def test_shapes():
    path = shrink.fit_path(X, Y[:, None], n_lambdas=7)
    assert path.coefs.shape == (7, 4)
    assert {a.shape for a in (path.lambdas, path.intercepts, path.gaps, path.df)} == {(7,)}
    assert_allclose(path.predict(X), X @ path.coefs.T + path.intercepts)
    assert len(path.feature_names) == 4
    assert shrink.fit(X[:, 0], Y, 0.1).coef.shape == (1,)


def spoiled(array, where, value):
    array = np.array(array, float)
    array[where] = value
    return array


ONES = np.ones(30)
BAD = [
    ({"X": spoiled(X, (7, 2), np.nan)}, r"X is NaN at row 7, column 2.*impute"),
    ({"X": spoiled(X, (7, 2), -np.inf)}, r"X is -inf at row 7, column 2"),
    ({"X": spoiled(X, (7, 2), np.inf), "missing": "impute"}, r"X is inf at row 7, column 2"),
    ({"X": sparse.csc_array(spoiled(X, (7, 2), np.nan))}, r"X is NaN at row 7, column 2"),
    ({"X": spoiled(X, (7, 2), np.nan), "sample_weight": spoiled(ONES, 0, 0)}, r"row 7, column 2"),
    ({"X": spoiled(X, (7, 2), np.nan), "family": "binomial", "y": Y > 2}, r"row 7, column 2"),
    ({"X": spoiled(np.tile(X, 50), (7, 150), np.inf)}, r"row 7, column 150"),
    ({"X": np.ma.masked_equal(spoiled(X, (7, 2), -999), -999)}, r"row 7, column 2"),
    ({"X": X * [1, 1e200, 1, 1]}, r"Column 1 of X is too large"),
    ({"X": X[:0], "y": Y[:0]}, r"X has no rows"),
    ({"X": X[:, :0]}, r"X has no columns"),
    ({"X": X[None]}, r"X must have rows and columns"),
    ({"X": X + 1j}, r"X must hold real numbers"),
    ({"X": [[1, 2], [3]]}, r"X must be a rectangular"),
    ({"y": spoiled(Y, 4, np.nan)}, r"y is NaN at row 4"),
    ({"y": spoiled(Y, 4, np.inf)}, r"y is inf at row 4"),
    ({"y": Y * 1e200}, r"y is too large"),
    ({"y": Y[1:]}, r"y has 29 rows, but X has 30"),
    ({"y": None}, r"y is None"),
    ({"y": ["a"] * 30}, r"y is 'a' at row 0, which is not a number"),
    ({"sample_weight": spoiled(ONES, 5, -1)}, r"sample_weight is -1.0 at row 5.*negative"),
    ({"sample_weight": spoiled(ONES, 5, np.nan)}, r"sample_weight is NaN at row 5"),
    ({"sample_weight": 0 * ONES}, r"sample_weight is zero in every row"),
    ({"sample_weight": ONES[1:]}, r"sample_weight has 29 rows"),
    ({"offset": ONES[1:]}, r"offset has 29 rows"),
    ({"offset": spoiled(ONES, 5, np.inf)}, r"offset is inf at row 5"),
    ({"lambdas": [1, -0.5]}, r"lambdas is -0.5 at position 1"),
    ({"lambdas": [np.nan]}, r"lambdas is NaN at position 0"),
    ({"lambdas": []}, r"lambdas must be a list of 1 to"),
    ({"n_lambdas": 0}, r"n_lambdas must be"),
    ({"n_lambdas": 10**9}, r"n_lambdas .* limit"),
    ({"l1_ratio": 1.5}, r"l1_ratio must be .* from 0 to 1"),
    ({"penalty": "ridge", "l1_ratio": 0.5}, r"penalty='ridge' means l1_ratio=0"),
    ({"penalty": "laso"}, r"penalty='laso'.*'lasso'"),
    ({"family": "gausian"}, r"family='gausian'.*'gaussian'"),
    ({"objective": "total"}, r"objective='total'.*'sum'"),
    ({"standardise": True}, r"'standardise'.*'standardize'"),
    ({"weights": ONES}, r"'weights'.*sample_weight"),
    ({"standardize": "no"}, r"standardize must be True or False"),
    ({"penalty_factor": [1, -1, 1, 1]}, r"penalty_factor is -1.0 at column 1"),
    ({"penalty_factor": [1, 1]}, r"penalty_factor must have one value for each of the 4"),
    ({"bounds": ([0, 0, 2, 0], 1)}, r"bounds is 2.0 at column 2"),
    ({"bounds": 0}, r"bounds must be a pair"),
    ({"bounds": (1, 2), "penalty_factor": [1, np.inf, 1, 1]}, r"column 1.*bounds forbid"),
    ({"tol": 0}, r"tol must be"),
    ({"n_jobs": 0}, r"n_jobs must not be 0"),
    ({"strata": ONES}, r"strata applies only"),
    ({"ties": "efron"}, r"ties applies only"),
]


@pytest.mark.parametrize(("arguments", "message"), BAD, ids=[message for _, message in BAD])
@pytest.mark.parametrize("call", [shrink.fit_path, shrink.fit])
def test_bad_input_is_named(call, arguments, message):
    with pytest.raises(ValueError, match=message):
        call(**{"X": X, "y": Y, **arguments})


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"lam": -1}, r"lam must be .* at least 0"),
        ({"lam": np.nan}, r"lam must be"),
        ({"lam": "1sd"}, r"lam='1sd'.*'1se'"),
        ({"alpha": 1}, r"'alpha'.*l1_ratio.*lam"),
        ({"cv": 31}, r"cv=31 .* more folds than there are rows \(30\)"),
        ({"cv": 1}, r"cv must be"),
        ({"cv": 4, "groups": np.arange(30) % 3}, r"more folds than there are groups \(3\)"),
        ({"groups": ONES[1:]}, r"groups has 29 rows"),
        ({"cv": []}, r"cv gave no"),
        ({"cv": [([0, 1, 2], [2, 3])]}, r"fold 0 trains and validates on row 2"),
        ({"cv": [([0, 1, 2], [30])]}, r"fold 0 must hold row numbers from 0 to 29"),
        ({"scoring": "auc"}, r"scoring='auc' does not apply to the gaussian"),
        ({"scoring": "squared"}, r"scoring='squared'.*'squared_error'"),
        ({"random_state": -1}, r"random_state must be"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_way_to_choose_lambda_is_named(arguments, message):
    with pytest.raises(ValueError, match=message):
        shrink.fit(X, Y, **arguments)


@pytest.mark.parametrize("store", [np.asarray, sparse.csr_array])
def test_bad_input_to_predict_is_named(store):
    fit = shrink.fit(X, Y, 100.0)  # even a column that the model does not use is checked
    for model in fit, fit.path:
        with pytest.raises(ValueError, match="X has 3 columns, but the model has 4"):
            model.predict(store(X[:, :3]))
        with pytest.raises(ValueError, match="X is NaN at row 7, column 2"):
            model.predict(store(spoiled(X, (7, 2), np.nan)))
    with pytest.raises(ValueError, match="lam must be"):
        fit.path.at(-1)

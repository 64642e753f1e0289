import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.model_selection import PredefinedSplit

import shrinkpath as shrink

rng = np.random.default_rng(0)
X = rng.normal(size=(40, 3))
y = rng.poisson(np.exp(X[:, 0]))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"alpha": 0.5}, "glmnet's.*l1_ratio.*scikit-learn's.*lam"),
        ({"C": 1}, r"1 / \(C"),
        ({"nfolds": 5}, "as cv"),
        ({"lower.limits": 0}, "bounds="),
        ({"max_iter": 5}, "tol"),
        ({"family": "negative_binomial"}, "no such family.*poisson"),
        ({"family": "Logistic"}, '"binomial"'),
        ({"family": "ordinal"}, "Choose from"),
    ],
)
def test_a_name_from_a_peer_is_explained(options, message):
    with pytest.raises(ValueError, match=message) as caught:
        shrink.fit(X, y, **options)
    assert "Did you mean" not in str(caught.value)


def test_estimators_explain_them_too():
    with pytest.raises(TypeError, match="scikit-learn's alpha"):
        shrink.Lasso(alpha=0.1)


def test_tweedie_by_name_has_the_default_power():
    named, given = (shrink.GLM(0.01, family=family).fit(X, y) for family in ("tweedie", shrink.Tweedie(1.5)))
    assert named.score(X, y) == given.score(X, y)


@pytest.mark.parametrize("form", [np.asarray, list, pd.Series, pl.Series, np.float64])
@pytest.mark.parametrize("first", [-1, 0, 1])
def test_cv_may_be_each_rows_fold_number(form, first):
    numbers = np.arange(40) % 4 + first
    ours, theirs = (shrink.cross_validate(X, y, cv=cv) for cv in (form(numbers), PredefinedSplit(numbers)))
    assert np.array_equal(ours.mean, theirs.mean)

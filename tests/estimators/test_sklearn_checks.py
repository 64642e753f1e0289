"""scikit-learn's own checks."""

import numpy as np
import pytest
from sklearn.utils.estimator_checks import check_estimator

from shrinkpath import GLM, Cox, ElasticNet, Lasso, Logistic, Ridge


class CoxOfOneColumn(Cox):
    """The checks give a y of one column, which here is a time without censoring."""

    def fit(self, X, y, sample_weight=None):
        return super().fit(X, self._with_events(y), sample_weight)

    def score(self, X, y, sample_weight=None):
        return super().score(X, self._with_events(y), sample_weight)

    @staticmethod
    def _with_events(y):
        if y is None:
            return None
        time = np.abs(np.asarray(y)).astype(float).ravel()
        return np.column_stack([time, np.ones(len(time))])


ESTIMATORS = [
    Ridge(),
    Lasso(),
    ElasticNet(),
    Logistic(),
    GLM(),
    GLM(family="poisson"),
    # Efron's rule counts tied rows, so by its definition a repeated row is not a weight. Breslow's is.
    CoxOfOneColumn(ties="breslow"),
]


@pytest.mark.parametrize("estimator", ESTIMATORS, ids=repr)
def test_check_estimator(estimator):
    results = check_estimator(estimator, on_fail=None, on_skip=None)
    assert len(results) > 35
    assert {one["check_name"]: one["exception"] for one in results if one["status"] == "failed"} == {}

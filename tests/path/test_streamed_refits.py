import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose
from samples import sample, weights_for

import shrinkpath as shrink


def both(family, folder):
    """One table in memory, and as a scan of two files."""
    X, y = sample(family, n=200)
    table = pl.DataFrame(X).with_columns(y=y, w=weights_for(200))
    table[:70].write_parquet(folder / "a.parquet")
    table[70:].write_parquet(folder / "b.parquet")
    return table, shrink.scan(folder / "*.parquet")


@pytest.mark.parametrize("family", ["gaussian", "binomial", "multinomial", "poisson"])
def test_a_stream_gives_the_same_fits(family, tmp_path):
    options = {"family": family, "sample_weight": "w", "adaptive": True, "relax": True, "n_lambdas": 5}
    held, streamed = (shrink.fit_path(data, "y", **options) for data in both(family, tmp_path))
    assert_allclose(streamed.adaptive_factors, held.adaptive_factors, rtol=1e-3)
    assert_allclose(streamed.coefs, held.coefs, atol=1e-5)


def test_estimators_pass_a_stream_on(tmp_path):
    table, stream = both("gaussian", tmp_path)
    for model, same in [(shrink.Ridge(), shrink.Ridge(cv=10)), (shrink.Lasso(relax=True),) * 2]:
        expected = same.fit(table, "y").predict(table)
        assert_allclose(np.asarray(model.fit(stream, "y").predict(stream)), expected)
        assert model.n_features_in_ == 7


def test_what_needs_the_rows_says_so(tmp_path):
    stream = both("binomial", tmp_path)[1]
    score = shrink.Lasso(0.1).fit(stream, "y").score
    for call in (
        shrink.stability,
        shrink.assess,
        shrink.Logistic().fit,
        score,
        lambda X, y: shrink.fit(X, y, "loo"),
    ):
        with pytest.raises(ValueError, match="in memory"):
            call(stream, "y")

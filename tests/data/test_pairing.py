"""Values given apart from a Dask collection meet the rows that they would in memory."""

from decimal import Decimal

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import shrinkpath as shrink

rng = np.random.default_rng(0)
FRAME = pd.DataFrame({"x": rng.normal(size=400)}).assign(y=lambda own: 2 * own.x + rng.normal(size=400))
LINE = np.polyfit(FRAME.x, FRAME.y, 1)


@pytest.fixture(autouse=True)
def one_thread():
    with dask.config.set({"scheduler": "synchronous", "dataframe.convert-string": False}):
        yield


def lazy(frame, n=4):
    return dd.from_pandas(frame, npartitions=n, sort=False)


def assert_line(X, y):
    fit = shrink.fit(X, y, lam=0)
    assert_allclose([*fit.coef, fit.intercept], LINE)
    return fit


def test_labels_that_restart_in_each_file(tmp_path):
    for i in range(4):
        FRAME[["x"]][100 * i : 100 * i + 100].to_csv(tmp_path / f"x{i}.csv", index=False)
    FRAME[["y"]].to_csv(tmp_path / "y.csv", index=False)
    X, y = dd.read_csv(tmp_path / "x*.csv"), dd.read_csv(tmp_path / "y.csv")["y"]
    for own in (
        y,
        lazy(FRAME.y),
        lazy(FRAME.y, 7),
        da.from_array(FRAME.y.to_numpy(), 33),
        FRAME.y,
        list(FRAME.y),
    ):
        fit = assert_line(X, own)
        assert_allclose(fit.predict(X, offset=own).compute(), np.polyval(LINE, FRAME.x) + FRAME.y)


def test_columns_of_one_frame_are_read_once_a_pass():
    reads = []
    frame = lazy(FRAME).map_partitions(lambda part: reads.append(1) or part, meta=FRAME[:0])
    assert_line(frame[["x"]], frame["y"])
    assert len(reads) == 2 * 4


@pytest.mark.parametrize(
    ("y", "message"),
    [
        (FRAME.y[1:], "y has 399 rows, but X has 400"),
        (pd.concat([FRAME.y, FRAME.y[:1]]), "y has 401 rows, but X has 400"),
        (FRAME.y[::-1], "y has the row labels of X in another order"),
        (FRAME.y[[1, 0, *range(2, 400)]], "y has the row labels of X in another order"),
        (FRAME.x, "X still holds the target, 'x'"),
    ],
)
def test_the_refusals_of_memory(y, message):
    X = FRAME[["x"]]
    for arguments in [(X, y), (lazy(X), y), (lazy(X), lazy(y)), (lazy(X), lazy(y, 3))]:
        with pytest.raises(ValueError, match=message):
            shrink.fit(*arguments)


def test_an_offset_of_another_length_in_predict():
    with pytest.raises(ValueError, match="offset has 399 rows, but X has 400"):
        shrink.fit(FRAME, "y", lam=0).predict(lazy(FRAME), offset=lazy(FRAME.y[1:]))


def test_a_predictor_may_share_only_the_name_of_the_target():
    y = FRAME.x.where(FRAME.index < 300, 0)
    assert_allclose(shrink.fit(lazy(FRAME), lazy(y), lam=0).coef, shrink.fit(FRAME, y, lam=0).coef)


def test_several_targets():
    Y = pd.DataFrame({"up": FRAME.y, "down": -FRAME.y})
    assert_allclose(shrink.fit(lazy(FRAME[["x"]]), lazy(Y, 3), lam=0).coef[:, 0], [LINE[0], -LINE[0]])


def test_repeated_names():
    with pytest.raises(ValueError, match="More than one column is named 'x'"):
        shrink.fit(lazy(FRAME.assign(z=1).set_axis(["x", "y", "x"], axis=1)), "y")


def test_objects_are_judged_by_all_partitions():
    frame = FRAME.assign(x=FRAME.x.map(Decimal), cylinders=[4, 6] * 199 + [8, "rotary"])
    fit, expected = shrink.fit(lazy(frame), "y", lam=0.1), shrink.fit(frame, "y", lam=0.1)
    assert fit.feature_names == ["x", *(f"cylinders={level}" for level in (4, 6, 8, "rotary"))]
    assert_allclose(fit.coef, expected.coef, atol=1e-6)


def test_fold_numbers_go_in_as_groups():
    frame = FRAME.assign(fold=rng.integers(0, 3, 400))
    for cv in (frame.fold.to_numpy(), lazy(frame).fold, "fold"):
        with pytest.raises(ValueError, match=r"fold numbers .* as groups"):
            shrink.fit(lazy(frame), "y", cv=cv)
    splits = [(np.flatnonzero(frame.fold != k), np.flatnonzero(frame.fold == k)) for k in range(3)]
    fit, expected = shrink.fit(lazy(frame), "y", groups="fold", cv=3), shrink.fit(FRAME, "y", cv=splits)
    assert_allclose(fit.selection.mean, expected.selection.mean)


def test_a_series_or_one_row_to_predict():
    fit = shrink.fit(FRAME, "y", lam=0)
    assert_allclose(fit.predict(lazy(FRAME.y)).compute(), np.polyval(LINE, FRAME.y))
    fit = shrink.fit(FRAME.to_numpy(), FRAME.x - FRAME.y, lam=0)
    assert_allclose(fit.predict(da.from_array(np.array([5.0, 2.0]))).compute(), [3])

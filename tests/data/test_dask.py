"""Dask collections, on a cluster of worker processes and on Dask's own threads."""

import json
import os
import signal

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pytest
from distributed import Client, LocalCluster
from streaming import CUTS, assert_same, parts, table, write
from typer.testing import CliRunner

import shrinkpath as shrink
from shrinkpath.cli.commands import app

CHUNKS = tuple(np.diff(CUTS).tolist())


@pytest.fixture(scope="module")
def cluster():
    options = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with LocalCluster(processes=True, silence_logs=50, **options) as cluster:
        yield cluster


@pytest.fixture
def client(cluster):
    with Client(cluster) as client:
        yield client


def arrays(family="gaussian"):
    frame = table(family)
    return frame[:, :4].to_numpy(), frame["y"].to_numpy(), frame["w"].to_numpy(), frame["shop"].to_numpy()


def partitioned(frame):
    return dd.from_delayed([dask.delayed(part.to_pandas)() for part in parts(frame)], frame[:0].to_pandas())


def test_arrays(client):
    X, y, w, groups = arrays()
    lazy = da.from_array(X, (CHUNKS, 3))
    fit = shrink.fit(lazy, da.from_array(y, 250), sample_weight=w, groups=da.from_array(groups))
    assert_same(fit, shrink.fit(X, y, sample_weight=w, groups=groups))
    assert_same(fit.path.at(0), shrink.fit(X, y, lam=0, sample_weight=w))
    assert isinstance(fit.predict(lazy), da.Array)
    np.testing.assert_allclose(fit.predict(lazy, offset=w).compute(), fit.predict(X) + w)


def test_frames(client):
    frame, options = table(), {"sample_weight": "w", "groups": "shop", "missing": "impute"}
    fit = shrink.fit(partitioned(frame), "y", **options)
    assert_same(fit, shrink.fit(frame, "y", **options))
    np.testing.assert_allclose(fit.predict(partitioned(frame)).compute(), fit.predict(frame))


def test_logistic_regression(client):
    X, y, _, _ = arrays("binomial")
    options = {"family": "binomial", "lambdas": [0.05, 0.03], "cv": 3, "tol": 1e-11}
    lazy = da.from_array(X, ((1, 0, 599), 4)).persist()
    fit = shrink.fit(lazy, y, **options)
    assert_same(fit, shrink.fit(X, y, **options), 2e-5)
    assert (fit.predict(lazy, kind="label").compute() == fit.predict(X, kind="label")).all()


def test_files_on_the_cluster(client, tmp_path):
    frame = table()
    pattern, expected = write(frame, tmp_path), shrink.fit(frame, "y")
    client.get_task_stream()
    assert_same(shrink.fit(shrink.scan(pattern, client=client), "y"), expected)
    before = len(client.get_task_stream())
    flags = ["--target", "y", "--json", "--scheduler", client.scheduler.address]
    result = CliRunner().invoke(app, ["fit", pattern, *flags])
    assert json.loads(result.stdout)["coef"]["x0"] == pytest.approx(expected.coef[0])
    assert len(client.get_task_stream()) > before > 0


def test_a_killed_worker_changes_nothing(client, tmp_path):
    X, y, _, _ = arrays()
    mark, tester = tmp_path / "killed", os.getpid()

    def die_once(block, block_id=None):
        if block_id[0] == 5 and os.getpid() != tester and not mark.exists():
            mark.touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return block

    lazy = da.from_array(X, (CHUNKS, 4))
    fit = shrink.fit(lazy.map_blocks(die_once, dtype=float), y)
    assert mark.exists()
    np.testing.assert_array_equal(fit.selection.fold_scores, shrink.fit(lazy, y).selection.fold_scores)
    assert_same(fit, shrink.fit(X, y))


def test_series_and_unknown_lengths_without_a_client(tmp_path):
    frame = table().drop("town")
    lazy = dd.read_parquet(write(frame, tmp_path))
    X, expected = lazy.drop(columns=["y", "w"]), shrink.fit(frame, "y", sample_weight="w")
    assert_same(shrink.fit(X, lazy["y"], sample_weight=lazy["w"]), expected)
    lazy = partitioned(frame)
    fit = shrink.fit(lazy.drop(columns=["y", "w"]).values, lazy["y"], sample_weight=lazy["w"].values)
    np.testing.assert_allclose(fit.coef, expected.coef, atol=1e-7)


def test_mistakes():
    X, y, _, _ = arrays()
    frame, spoiled = partitioned(table()), X.copy()
    spoiled[140, 2] = np.nan
    for arguments, message in [
        ((da.from_array(X), y[1:]), "y has 599 rows, but X has 600"),
        ((da.from_array(spoiled, (CHUNKS, 4)), y), "In partition 5: X is NaN at row 9, column 2"),
        ((frame, frame["y"]), "still holds the target"),
        ((frame, y[1:]), "y has 599 rows, but X has 600"),
    ]:
        with pytest.raises(ValueError, match=message):
            shrink.fit(*arguments)

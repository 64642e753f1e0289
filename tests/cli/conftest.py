import shlex

import numpy as np
import polars as pl
import pytest
from typer.testing import CliRunner

from shrinkpath.cli.commands import app


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Runs a command line in an empty folder. It must end with `status`, and without a traceback."""
    monkeypatch.chdir(tmp_path)

    def run(line, status=0, stdin=None):
        result = CliRunner().invoke(app, shlex.split(line), input=stdin, catch_exceptions=False)
        assert result.exit_code == status, result.stderr
        return result

    return run


@pytest.fixture
def table(tmp_path):
    """Also saved as t.csv."""
    rng = np.random.default_rng(0)
    a, b, w = rng.normal(size=60), rng.normal(size=60), rng.uniform(1, 2, 60)
    kind = rng.choice(["p", "q", "r"], 60)
    frame = pl.DataFrame({"a": a, "b": b, "w": w, "kind": kind, "y": np.exp(a + rng.normal(size=60) / 2)})
    frame.write_csv(tmp_path / "t.csv")
    return frame

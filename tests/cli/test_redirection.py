"""What reaches redirected standard output, open descriptors and pipes."""

import io
import os
import subprocess
import sys
from pathlib import Path

import polars as pl
import pytest

import shrinkpath as shrink

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs /dev/fd")

IDS = ["Zoë", "東京", "two\nlines", "a\tb", "c\r\nd", "\u202bא\u202c"]


@pytest.fixture
def start(tmp_path, table):
    """Starts a command line in a process of its own, beside t.csv and a model of it."""
    table.with_columns(id=pl.Series(IDS * 10)).write_csv(tmp_path / "t.csv")
    shrink.fit(table, "y", 0.1, penalty="ridge").save(tmp_path / "m.json")
    variables = os.environ | {
        "PYTHONPATH": str(Path(shrink.__file__).parents[1]),
        "PYTHONIOENCODING": "cp1252",
    }

    def start(line, stdout):
        command = [sys.executable, "-m", "shrinkpath", *line.split()]
        return subprocess.run(command, stdout=stdout, stderr=subprocess.PIPE, cwd=tmp_path, env=variables)

    return start


@pytest.mark.parametrize("out", ["", "--out /dev/stdout"])
def test_identifiers_are_appended_whole_in_utf8(start, tmp_path, out):
    log = tmp_path / "log"
    log.write_bytes(b"earlier\n")
    with log.open("ab") as stream:
        assert start(f"predict m.json t.csv --keep id {out}", stream).returncode == 0
    assert log.read_bytes().startswith(b"earlier\nid,")
    assert pl.read_csv(log, skip_rows=1)["id"].to_list() == IDS * 10


def test_a_pipe_gets_utf8_and_no_control_of_the_terminal(start):
    piped = start("predict m.json t.csv --keep id", subprocess.PIPE).stdout
    assert pl.read_csv(io.BytesIO(piped))["id"][:6].to_list() == [*IDS[:5], r"\u202bא\u202c"]


def test_a_model_on_standard_output_stands_alone(start, tmp_path):
    with (tmp_path / "new.json").open("wb") as stream:
        done = start("fit t.csv --target y --drop id --penalty ridge --lam 0.1 --out /dev/stdout", stream)
    assert shrink.load(tmp_path / "new.json").lam == 0.1
    assert b"kind" in done.stderr


@pytest.mark.parametrize("line", ["predict m.json t.csv", "predict m.json t.csv --out /dev/stdout"])
def test_a_closed_pipe_ends_quietly(start, line):
    reader, writer = os.pipe()
    os.close(reader)
    with open(writer, "wb") as stream:
        done = start(line, stream)
    assert (done.returncode, done.stderr) == (1, b"")


def test_descriptors_are_written_where_they_stand(run, start, tmp_path):
    with (tmp_path / "log").open("wb", buffering=0) as stream:
        (tmp_path / "link").symlink_to(f"/dev/fd/{stream.fileno()}")
        stream.write(b"before\n")
        run(f"predict m.json t.csv --out /dev/fd/{stream.fileno()}")
        shrink.load("m.json").save("link")
        stream.write(b"after\n")
    text = (tmp_path / "log").read_text()
    assert text.startswith("before\nprediction\n")
    assert text.endswith("}}\nafter\n")


@pytest.mark.parametrize(
    ("name", "mode", "message"), [("t.csv", "ab", "would overwrite an input"), ("log", "rb", "not open for")]
)
def test_descriptors_that_must_not_be_written(run, start, tmp_path, name, mode, message):
    (tmp_path / "log").touch()
    with (tmp_path / name).open(mode) as stream:
        assert message in run(f"predict m.json t.csv --out /dev/fd/{stream.fileno()}", 1).stderr

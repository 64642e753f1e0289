"""Machine code is reused when it is sound and current, and compiled again when it is not."""

import errno
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import numba
import pytest

import shrinkpath
from shrinkpath.api.compiling import compile_kernels
from shrinkpath.kernels import cache
from shrinkpath.kernels.jit import kernel


def doubled(x):
    return 2 * x


def is_reused(x=21):
    """Compile or load `doubled` as a new process would, and check its answer."""
    function = kernel(doubled)
    assert function(x) == 2 * x
    return bool(function.stats.cache_hits)


def failing(number):
    def fail(*_, **__):
        raise OSError(number, os.strerror(number))

    return fail


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))
    return tmp_path


@pytest.mark.parametrize("pattern", ["*.nbi", "*.nbc"])
@pytest.mark.parametrize("damage", ["empty", "truncated", "zeros in the middle"])
def test_a_damaged_file_is_replaced(folder, pattern, damage):
    assert not is_reused()
    (file,) = folder.rglob(pattern)
    content = file.read_bytes()
    third = len(content) // 3
    holed = content[:third] + bytes(third) + content[2 * third :]
    file.write_bytes({"empty": b"", "truncated": content[:third]}.get(damage, holed))
    assert not is_reused()
    assert is_reused()


def test_code_for_another_signature_is_not_run(folder):
    assert not is_reused(21)
    assert not is_reused(0.25)
    shutil.copy(*sorted(folder.rglob("*.nbc")))  # as when two processes pick the same number
    assert not is_reused(0.25)


def test_a_disk_that_fills_after_the_index_leaves_no_old_code_in_use(folder, monkeypatch):
    assert not is_reused()
    monkeypatch.setattr(cache, "_SOURCE_DIGEST", b"a later release")
    with monkeypatch.context() as full:
        full.setattr(cache._CheckedFiles, "_save_data", failing(errno.ENOSPC))
        assert not is_reused()
    assert not is_reused()
    assert is_reused()


def test_kernels_run_where_no_folder_can_be_written(folder, monkeypatch):
    monkeypatch.setattr(tempfile, "TemporaryFile", failing(errno.EROFS))  # which is how Numba finds out
    assert not is_reused()
    assert not list(folder.rglob("*.nbi"))


@pytest.mark.parametrize("has_own_folder", [False, True])
def test_code_that_another_user_compiled_is_read(folder, tmp_path_factory, monkeypatch, has_own_folder):
    assert not is_reused()
    own, make = tmp_path_factory.mktemp("own"), tempfile.TemporaryFile
    monkeypatch.setenv("XDG_CACHE_HOME", str(own))

    def only_own(dir):
        return make(dir=dir) if has_own_folder and Path(dir).is_relative_to(own) else failing(errno.EACCES)()

    monkeypatch.setattr(tempfile, "TemporaryFile", only_own)
    assert is_reused()


def test_compiling_ahead_refuses_to_do_so_in_vain(monkeypatch):
    monkeypatch.setattr(tempfile, "TemporaryFile", failing(errno.EROFS))
    with pytest.raises(ValueError, match="NUMBA_CACHE_DIR"):
        compile_kernels()


def test_disabled_compilation_is_named(monkeypatch):
    monkeypatch.setattr(numba.config, "DISABLE_JIT", 1)
    with pytest.raises(ValueError, match="NUMBA_DISABLE_JIT"):
        kernel(doubled)


def test_the_key_is_the_content_of_all_kernels(tmp_path):
    package = tmp_path / "shrinkpath"
    shutil.copytree(Path(shrinkpath.__file__).parent, package, ignore=shutil.ignore_patterns("*.nb?"))
    callee, caller = package / "kernels" / "blocks" / "callee.py", package / "kernels" / "caller.py"
    callee.write_text("from shrinkpath.kernels.jit import helper\n@helper\ndef one(): return 1\n")
    caller.write_text(
        "from shrinkpath.kernels.blocks.callee import one\nfrom shrinkpath.kernels.jit import kernel\n"
        "@kernel\ndef call(): return one()\n"
    )

    def answer_and_hits():
        script = "from shrinkpath.kernels.caller import call; print(call(), len(call.stats.cache_hits))"
        variables = os.environ | {"PYTHONPATH": str(tmp_path), "NUMBA_CACHE_DIR": str(tmp_path / "cache")}
        return subprocess.check_output([sys.executable, "-c", script], env=variables, text=True).split()

    assert answer_and_hits() == ["1", "0"]
    for file in (callee, caller):
        os.utime(file, (1e9, 1e9))
    assert answer_and_hits() == ["1", "1"]
    callee.write_text(callee.read_text().replace("return 1", "return 22"))
    assert answer_and_hits() == ["22", "0"]

"""Numba's cache of machine code, made safe against stale and damaged files.

Numba keys a function's code on that function's own file, though the code holds its callees from other files.
It also raises on a damaged file or a full disk. It has no public way to change either, so this module
extends its private classes, and pyproject.toml bounds its version.
"""

import hashlib
import pickle
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import numba
from numba.core import caching, serialize

from shrinkpath.version import __version__


def _source_digest() -> bytes:
    """Of all kernels' source. The versions stand in for it in an application that ships none."""
    digest = hashlib.sha256(f"{__version__} {numba.__version__}".encode())
    for file in sorted(Path(__file__).parent.rglob("*.py")):
        if file.stem.isidentifier():  # not an editor's lock file
            digest.update(file.read_bytes())
    return digest.digest()


_SOURCE_DIGEST = _source_digest()


def _checksum(key: Any, code: bytes) -> bytes:
    return hashlib.sha256(_SOURCE_DIGEST + repr(key).encode() + code).digest()


class _CheckedFiles(caching.IndexDataCacheFile):  # type: ignore[misc]
    """An index, and a numbered file of code for each signature. Whatever is wrong with them is a miss.

    The index is written before the code. After a full disk, or a race between processes, it can point to
    sound code for another signature or older source, so the checksum covers those too.
    """

    def save(self, key: Any, compiled: Any) -> None:
        code = serialize.dumps(compiled)
        super().save(key, (_checksum(key, code), code))

    def load(self, key: Any) -> Any:
        with suppress(Exception):  # unpickling damaged bytes can raise anything
            checksum, code = super().load(key)
            if checksum == _checksum(key, code):
                return pickle.loads(code)
        return None

    def _load_index(self) -> Any:
        with suppress(Exception):
            return super()._load_index()
        return {}


class _KernelCache(caching.FunctionCache):  # type: ignore[misc]
    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        self._cache_file = _CheckedFiles(self.cache_path, self._impl.filename_base, _SOURCE_DIGEST)

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with suppress(OSError):  # such as a full disk; the next process compiles again
            super().save_overload(signature, compiled)


def enable_caching(dispatcher: Any) -> None:
    with suppress(RuntimeError, OSError):  # no folder can be written to, so each process compiles for itself
        dispatcher._cache = _KernelCache(dispatcher.py_func)

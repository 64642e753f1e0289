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

    prebuilt: "_CheckedFiles | None" = None  # is only read, after a miss

    def save(self, key: Any, compiled: Any) -> None:
        code = serialize.dumps(compiled)
        super().save(key, (_checksum(key, code), code))

    def load(self, key: Any) -> Any:
        with suppress(Exception):  # unpickling damaged bytes can raise anything
            checksum, code = super().load(key)
            if checksum == _checksum(key, code):
                return pickle.loads(code)
        return self.prebuilt.load(key) if self.prebuilt else None

    def _load_index(self) -> Any:
        with suppress(Exception):
            return super()._load_index()
        return {}


class _FirstChoice:
    """NUMBA_CACHE_DIR, or else the folder beside the package, even if it cannot be written to.

    Numba passes over such a folder, but an image is often built by one user and run by another.
    """

    @staticmethod
    def from_function(function: Callable[..., Any], file: str) -> Any:
        given, beside, *_ = caching.CacheImpl._locator_classes
        return (given if numba.config.CACHE_DIR else beside)(function, file)


class _Locations(caching.CompileResultCacheImpl):  # type: ignore[misc]
    _locator_classes = (*caching.CacheImpl._locator_classes, _FirstChoice)


class _KernelCache(caching.FunctionCache):  # type: ignore[misc]
    _impl_class = _Locations

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        self._cache_file = _CheckedFiles(self.cache_path, self._impl.filename_base, _SOURCE_DIGEST)
        folder = _FirstChoice.from_function(function, function.__code__.co_filename).get_cache_path()
        if folder != self.cache_path:
            self._cache_file.prebuilt = _CheckedFiles(folder, self._impl.filename_base, _SOURCE_DIGEST)

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with suppress(OSError):  # such as a full disk; the next process compiles again
            super().save_overload(signature, compiled)


def enable_caching(dispatcher: Any) -> None:
    with suppress(OSError):  # an application that ships no source compiles in each process
        dispatcher._cache = _KernelCache(dispatcher.py_func)


def require_writable(dispatcher: Any) -> None:
    """Raise an OSError unless this kernel's code can be kept."""
    dispatcher._cache._impl.locator.ensure_cache_path()

"""Where a file's bytes come from: a path, standard input or an open file, with or without gzip."""

import gzip
import io
import os
import sys
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Literal, cast

SourceLike = str | os.PathLike[str] | IO[bytes]


@dataclass(frozen=True)
class Source:
    """Bytes that can be read more than once. A pipe is held in memory; a file stays on disk."""

    content: Path | bytes

    @classmethod
    def of(cls, source: SourceLike) -> "Source":
        if source == "-":
            return cls(sys.stdin.buffer.read())
        if not isinstance(source, str | os.PathLike):
            return cls(source.read())
        path = Path(source).expanduser()
        return cls(path if path.is_file() else path.read_bytes())

    def open(self) -> IO[bytes]:
        """The bytes from their start, decompressed."""
        if self.is_gzipped:
            packed = self.content if isinstance(self.content, Path) else io.BytesIO(self.content)
            return cast(IO[bytes], gzip.open(packed))
        return self._open_raw()

    def open_text(self, encoding: str | None) -> IO[str]:
        return io.TextIOWrapper(self.open(), encoding or "utf-8-sig", newline="")

    @property
    def is_gzipped(self) -> bool:
        return self._start().startswith(b"\x1f\x8b")

    @property
    def format(self) -> Literal["parquet", "workbook", "text"]:
        """Told by the format's signature, since a pipe has no file name."""
        start = self._start()
        if start == b"PAR1":
            return "parquet"
        return "workbook" if start in (b"PK\x03\x04", b"\xd0\xcf\x11\xe0") else "text"

    def _open_raw(self) -> IO[bytes]:
        return self.content.open("rb") if isinstance(self.content, Path) else io.BytesIO(self.content)

    def _start(self) -> bytes:
        with self._open_raw() as stream:
            return stream.read(4)


@contextmanager
def naming_errors(source: SourceLike) -> Iterator[None]:
    """Turn whatever goes wrong in reading into a ValueError that names the file."""
    if isinstance(source, str | os.PathLike):
        name = "standard input" if source == "-" else repr(os.fspath(source))
    else:
        name = "the file"
    try:
        yield
    except UnicodeError as error:
        raise ValueError(
            f"Cannot read {name}: it is not {getattr(error, 'encoding', 'valid').upper()} text. Name its "
            "encoding: --encoding cp1252 for a CSV from Excel on Windows, --encoding utf-16 for Unicode text."
        ) from None
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise ValueError(f"Cannot read {name}: the gzip file is damaged or cut short ({error}).") from None
    except OSError as error:
        raise ValueError(f"Cannot read {name}: {error.strerror or error}.") from None
    except ValueError as error:
        raise ValueError(f"Cannot read {name}: {error}") from None

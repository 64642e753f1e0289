"""Where a file's bytes come from: a path, standard input or an open file, with or without gzip."""

import gzip
import io
import os
import re
import sys
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Literal, cast

from shrinkpath.errors import InputError, located

SourceLike = str | os.PathLike[str] | IO[bytes]

_SPARSEST = 100  # cells spanned for each that is filled
_MODEL = b'"shrinkpath model"'
_OTHER_FORMATS = {
    "a Stata file": rb"<stata_dta>|[\x71-\x73][\x01\x02]\x01",
    "a SAS file": rb"\x00{12}\xc2\xea|HEADER RECORD\*",
    "an SPSS file": rb"\$FL[23]",
    "a MATLAB file": rb"MATLAB \d\.\d MAT",
    "an R data file": rb"RD[XA]\d\n|X\n\x00\x00",
    "a NumPy file": rb"\x93NUMPY",
    "a pickle": rb"\x80[\x02-\x05]",
    "an Arrow (Feather) file": rb"ARROW1",
    "an HDF5 file": rb"\x89HDF",
    "an SQLite database": rb"SQLite format 3",
    "JSON": rb'[\[\s]*\{\s*"[^"]*"\s*:',
    "HTML or XML": rb"(?i)\s*<(?:!doctype|html|table|\?xml)",
    "compressed with bzip2, xz or zstd": rb"BZh\d1AY|\xfd7zXZ|\x28\xb5\x2f\xfd",
}


def is_mostly_empty(span: int, filled: int, harmless: int = 5_000_000) -> bool:
    """Whether a few far-flung cells would make a small file fill the memory. A `harmless` span never does."""
    return span > max(harmless, _SPARSEST * filled)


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

    def require_text(self) -> None:
        """Name the format of a file that is no table, rather than stumble on its bytes."""
        with self.open() as stream:
            start = stream.read(200)
        if start.startswith(b"{") and _MODEL in start:
            raise InputError("it is a model, not data.", "Use it as in: shrinkpath predict MODEL DATA.")
        for name, signature in _OTHER_FORMATS.items():
            if re.match(signature, start):
                raise InputError("it is {name}.", "Save the table as plain CSV or Parquet.", name=name)

    def _open_raw(self) -> IO[bytes]:
        return self.content.open("rb") if isinstance(self.content, Path) else io.BytesIO(self.content)

    def _start(self) -> bytes:
        with self._open_raw() as stream:
            return stream.read(4)


@contextmanager
def naming_errors(source: SourceLike) -> Iterator[None]:
    """Turn whatever goes wrong in reading into an InputError that names the file."""
    if isinstance(source, str | os.PathLike):
        name = "standard input" if source == "-" else repr(os.fspath(source))
    else:
        name = "the file"
    with located(f"Cannot read {name}"):
        try:
            yield
        except UnicodeError as error:
            raise InputError(
                "it is not {codec} text.",
                "Name its encoding: {encoding:'cp1252'} for a CSV from Excel on Windows, "
                "{encoding:'utf-16'} for Unicode text.",
                codec=getattr(error, "encoding", "valid").upper(),
            ) from None
        except (EOFError, zlib.error, gzip.BadGzipFile) as error:
            raise InputError("the gzip file is damaged or cut short ({reason}).", reason=str(error)) from None
        except OSError as error:
            raise InputError("{reason}.", reason=error.strerror or str(error)) from None

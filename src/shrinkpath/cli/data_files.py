"""The data that a command is given: read whole, or streamed when it is large."""

from __future__ import annotations

import os
import re
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from shrinkpath.cli import flags
from shrinkpath.cli.messages import mistake, tell
from shrinkpath.io.batches import ParquetRun
from shrinkpath.io.files import read_file, read_svmlight
from shrinkpath.io.reading import Reading
from shrinkpath.io.scan import Scan, matching, names_several
from shrinkpath.io.source import Source, naming_errors
from shrinkpath.runtime.quotas import free_memory

if TYPE_CHECKING:
    import polars as pl

_SVMLIGHT_NAME = re.compile(r"\.(svm|svmlight|libsvm)(\.gz)?$", re.IGNORECASE)
_LARGE = 0.25  # of the free memory: reading and encoding hold a table several times over
_GZIP_RATIO = 4  # of a usual table
_BEST_GZIP_RATIO = 1032  # the format's limit


@dataclass(frozen=True)
class DataFiles:
    """Files, with the flags that say how to read them."""

    data: flags.Data
    separator: flags.Separator = None
    decimal: flags.Decimal = None
    encoding: flags.Encoding = None
    skip_rows: flags.SkipRows = 0
    header: flags.Header = None
    sheet: flags.Sheet = None
    missing_values: flags.MissingValues = None
    svmlight: flags.Svmlight = False
    stream: flags.Stream = None
    scheduler: flags.Scheduler = None
    known_codes: tuple[str, ...] = ()  # for missing, from a model's training
    copied: Collection[str] = ()  # as in `Reading`

    @cached_property
    def names(self) -> list[str]:
        return [
            name for given in self.data for name in (matching(given) if names_several(given) else [given])
        ]

    @property
    def codes(self) -> tuple[str, ...]:
        """The codes for missing."""
        typed = self.missing_values or []
        for value in typed:
            if re.search(r"\d,\d" if self.decimal == "," else r"\d,0+$", value):
                raise mistake(
                    f"--missing-values {value!r} could be one code or two. Write decimals with a point, and "
                    "repeat the flag for each code."
                )
        codes = (code.strip() for value in typed for code in value.split(","))
        return tuple(dict.fromkeys([*self.known_codes, *codes]))

    @property
    def is_svmlight(self) -> bool:
        return self.svmlight or bool(_SVMLIGHT_NAME.search(self.names[0]))

    def read_svmlight(self, n_features: int | None = None) -> tuple[Any, Any]:
        if len(self.names) > 1 or self.stream or self.scheduler:
            raise mistake("svmlight data is read whole, from one file. To stream, use CSV or Parquet.")
        if self.codes:
            raise mistake("--missing-values does not apply to an svmlight file.")
        return read_svmlight(self.names[0], n_features=n_features)

    def open(
        self, text: Collection[str] = (), numbers: Collection[str] | None = None, index: Collection[str] = ()
    ) -> pl.DataFrame | Scan:
        """The arguments are as in `read_table`."""
        same = ("separator", "decimal", "encoding", "skip_rows", "header", "sheet", "copied")
        flagged = {name: getattr(self, name) for name in same}
        reading = Reading(text=text, numbers=numbers, index=index, missing_values=self.codes, **flagged)
        streams = self._streams()
        is_partition = names_several(self.data[0]) and "=" in self.names[0]
        if len(self.names) == 1 and not streams and not is_partition:
            return read_file(self.names[0], reading)
        if "-" in self.names:
            raise mistake("Standard input is read whole and alone. Save it to a file first.")
        files = Scan.of(self.data, reading)
        return files if streams else files.collect()

    def _streams(self) -> bool:
        if self.scheduler is not None and self.stream is False:
            raise mistake("Give only one of --scheduler and --no-stream: a cluster streams.")
        if self.scheduler is not None or self.stream is not None:
            return self.stream is not False
        if not all(os.path.isfile(os.path.expanduser(name)) for name in self.names):
            return False
        size = sum(map(_size_in_memory, self.names))
        if is_large := bool(size > _LARGE * free_memory()):
            tell(f"Note: The data takes about {size / 1e9:,.1f} GB, so it is streamed (see --no-stream).")
        return is_large

    @contextmanager
    def on_cluster(self, X: Any) -> Iterator[Any]:
        """X, to be read by the scheduler's workers if there is one."""
        if self.scheduler is None:
            yield X
            return
        try:
            from distributed import Client
        except ImportError:
            raise mistake("--scheduler needs Dask: pip install 'shrinkpath[dask]'.") from None
        with Client(self.scheduler, timeout=10, set_as_default=False) as client:
            yield replace(X, client=client)


def _size_in_memory(name: str) -> int:
    """Roughly, in bytes; 0 for a workbook, which cannot be streamed."""
    path = Path(name).expanduser()
    with naming_errors(name):
        source = Source(path)
        kind = source.format
    if kind == "parquet":
        head, runs = ParquetRun.cover(name, path, Reading())
        return 8 * head.width * runs[-1].cuts[-1]
    if not source.is_gzipped:
        return 0 if kind == "workbook" else path.stat().st_size
    with path.open("rb") as stream:  # it ends with its unpacked size, which wraps at 4 GB
        size = stream.seek(max(path.stat().st_size - 4, 0))
        return max(_GZIP_RATIO * size, min(int.from_bytes(stream.read(), "little"), _BEST_GZIP_RATIO * size))

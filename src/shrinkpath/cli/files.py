"""The data that a command is given: read whole, or streamed when it is large."""

from __future__ import annotations

import glob
import os
import re
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from shrinkpath.cli import flags
from shrinkpath.cli.messages import tell
from shrinkpath.io.batches import ParquetRun
from shrinkpath.io.files import read_svmlight, read_table
from shrinkpath.io.source import Source, naming_errors
from shrinkpath.streams.scan import Scan, matching, scan

if TYPE_CHECKING:
    import polars as pl

_SVMLIGHT_NAME = re.compile(r"\.(svm|svmlight|libsvm)(\.gz)?$", re.IGNORECASE)
_LARGE = 0.25  # of the free memory: reading and encoding hold a table several times over
_GZIP_RATIO = 4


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
    svmlight: flags.Svmlight = False
    stream: flags.Stream = None
    scheduler: flags.Scheduler = None

    @cached_property
    def names(self) -> list[str]:
        return [name for given in self.data for name in (matching(given) if _is_pattern(given) else [given])]

    @property
    def is_svmlight(self) -> bool:
        return self.svmlight or bool(_SVMLIGHT_NAME.search(self.names[0]))

    def read_svmlight(self, n_features: int | None = None) -> tuple[Any, Any]:
        if len(self.names) > 1 or self.stream or self.scheduler:
            raise ValueError("svmlight data is read whole, from one file. To stream, use CSV or Parquet.")
        return read_svmlight(self.names[0], n_features=n_features)

    def open(self, text: Collection[str] = (), numbers: Collection[str] | None = None) -> pl.DataFrame | Scan:
        """`text` and `numbers` are as in `read_table`."""
        names = ("separator", "decimal", "encoding", "skip_rows", "header")
        layout, streams = {name: getattr(self, name) for name in names}, self._streams()
        if len(self.names) == 1 and not streams:
            return read_table(self.names[0], sheet=self.sheet, text=text, numbers=numbers, **layout)
        if "-" in self.names:
            raise ValueError("Standard input is read whole and alone. Save it to a file first.")
        files = replace(scan(self.names, text=text, **layout), numbers=numbers)
        return files if streams else files.collect()

    def _streams(self) -> bool:
        if self.scheduler is not None and self.stream is False:
            raise ValueError("Give only one of --scheduler and --no-stream: a cluster streams.")
        if self.scheduler is not None or self.stream is not None:
            return self.stream is not False
        if not all(os.path.isfile(os.path.expanduser(name)) for name in self.names):
            return False
        import psutil

        size = sum(map(_size_in_memory, self.names))
        if is_large := bool(size > _LARGE * psutil.virtual_memory().available):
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
            raise ValueError("--scheduler needs Dask: pip install 'shrinkpath[dask]'.") from None
        with Client(self.scheduler, timeout=10, set_as_default=False) as client:
            yield replace(X, client=client)


def _is_pattern(name: str) -> bool:
    return glob.escape(name) != name and not os.path.exists(os.path.expanduser(name))


def _size_in_memory(name: str) -> int:
    """Roughly, in bytes; 0 for a workbook, which cannot be streamed."""
    path = Path(name).expanduser()
    with naming_errors(name):
        source = Source(path)
        kind = source.format
    if kind == "parquet":
        head, runs = ParquetRun.cover(name, path)
        return 8 * head.width * runs[-1].cuts[-1]
    return 0 if kind == "workbook" else path.stat().st_size * (_GZIP_RATIO if source.is_gzipped else 1)

"""A dense X that stays in a table's own storage until something needs it as one array."""

import threading
from collections.abc import Callable

import numpy as np

from shrinkpath.arrays import Array
from shrinkpath.data.dense import Dense
from shrinkpath.data.matrix import ALL, Index


class Loader:
    """Makes some rows into an array. Once parts have cost as much as the whole would, it keeps the whole."""

    def __init__(self, load: Callable[[Index], Array], shape: tuple[int, int]) -> None:
        self.load, self.shape = load, shape
        self.whole: Array | None = None
        self._allowance, self._lock = shape[0] // 2, threading.Lock()

    def everything(self) -> Array:
        with self._lock:
            if self.whole is None:
                self.whole = self.load(ALL)
            return self.whole

    def allows(self, n_rows: int) -> bool:
        self._allowance -= n_rows
        return self.whole is None and self._allowance >= 0


class Deferred(Dense):
    """Least squares on tall data reads each row once, a run at a time, and then never needs the copy."""

    def __init__(self, loader: Loader, rows: Array | None = None) -> None:
        self._loader, self.rows = loader, rows
        self.shape = loader.shape if rows is None else (len(rows), loader.shape[1])

    @property
    def array(self) -> Array:  # type: ignore[override]
        return self._loader.everything()

    def take(self, rows: Index) -> Dense:
        if self._loader.whole is not None:
            return super().take(rows)
        if self.rows is not None:
            return Deferred(self._loader, self.rows[rows])
        return Deferred(
            self._loader, np.arange(*rows.indices(self.shape[0])) if isinstance(rows, slice) else rows
        )

    def toarray(self, columns: Index = ALL) -> Array:
        if self.rows is None or not self._loader.allows(len(self.rows)):
            return super().toarray(columns)
        return self._loader.load(self.rows)[:, columns]

    def window(self, rows: slice) -> Dense:
        """A run of the rows, in memory."""
        if self._loader.whole is None and self.rows is None:
            return Dense(self._loader.load(rows))
        return Dense(self.array, self.rows).take(rows)

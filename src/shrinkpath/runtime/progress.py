"""A progress bar on standard error, for work that turns out to be long."""

import sys
import threading
import time
from typing import Any, Self

_PATIENCE = 1.0  # seconds before a bar appears unasked


class Progress:
    """Counts finished steps from any thread. `show=None` draws only long work, and only on a terminal."""

    def __init__(self, label: str, total: int, show: bool | None) -> None:
        self._label, self._total, self._show = label, total, show
        self._done = 0
        self._started = time.monotonic()
        self._lock = threading.Lock()
        self._bar: Any = None

    def advance(self, steps: int = 1) -> None:
        if self._show is False:
            return
        with self._lock:
            self._done += steps
            if self._bar is None and (self._show or self._is_long_on_a_terminal()):
                from rich import console, progress

                self._bar = progress.Progress(console=console.Console(stderr=True), transient=not self._show)
                self._bar.add_task(self._label)
                self._bar.start()
            if self._bar is not None:
                total = max(self._total, self._done)
                self._bar.update(self._bar.task_ids[0], completed=self._done, total=total)

    def _is_long_on_a_terminal(self) -> bool:
        return time.monotonic() - self._started > _PATIENCE and on_a_terminal()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._bar is not None:
            self._bar.stop()


def on_a_terminal() -> bool:
    return sys.stderr is not None and sys.stderr.isatty()

"""Numba kernels. Each module is imported on first use, since Numba is slow to load.

Kernels that call each other share a file, because Numba's cache does not notice changes elsewhere.
"""

import importlib
from typing import Any


def __getattr__(name: str) -> Any:
    if name.startswith("_"):
        raise AttributeError(name)
    return importlib.import_module(f"{__name__}.{name}")

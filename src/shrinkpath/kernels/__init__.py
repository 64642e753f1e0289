"""Numba kernels. Each module is imported on first use, since Numba is slow to load.

Numba's cache does not notice when a callee in another file changes. After editing `lanes`, `columns`,
`cholesky` or anything in `blocks`, delete the `__pycache__` folders here.
"""

import importlib
from typing import Any


def __getattr__(name: str) -> Any:
    if name.startswith("_"):
        raise AttributeError(name)
    return importlib.import_module(f"{__name__}.{name}")

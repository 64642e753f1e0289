"""Memory: reusing what is freed, and refusing a job that cannot fit before the system ends it."""

import numpy as np

from shrinkpath.errors import TooLargeError
from shrinkpath.runtime.quotas import free_memory

_ALWAYS_FITS = 2**27  # bytes; asking the system would cost a small fit more than the check is worth

# glibc keeps freed memory for reuse only up to twice the largest block that it has seen freed. Until then,
# each step's temporaries come as fresh pages, which costs a wide path up to a fifth of its time.
np.empty(2**24, np.uint8)


def require(n_floats: float, purpose: str, way_out: str) -> None:
    """Raise unless this many float64 values fit in the memory that is free. The texts are templates."""
    needed = 8 * n_floats
    if needed <= _ALWAYS_FITS:
        return
    if needed > (free := free_memory()):
        cause = purpose + " would need {needed:,.1f} GB of memory, and {free:,.1f} GB is free."
        raise TooLargeError(cause, way_out, needed=needed / 1e9, free=free / 1e9)

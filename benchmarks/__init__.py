"""Times shrinkpath beside its fastest peers, at equal accuracy.

A ratio is the fastest peer's time over shrinkpath's, on the same data and the same lambdas.

- Columns are scaled beforehand and standardization is off for all (`data`).
- The benchmark computes every objective itself, from the coefficients returned (`accuracy`).
- Each peer gets its loosest tolerance that passes, and its best layout, options and threads (`race`).
- shrinkpath runs at its defaults, through the public call, on a C-ordered or CSR array.
- A time is the median of warm runs, in a process of the contestant's own. Run nothing else meanwhile.

To add a row, add a line to `workloads`. Peers, data and tuning are kept in `.peers/`.
"""

from pathlib import Path

ROOT = Path(__file__).parents[1]
CACHE = ROOT / ".peers"


class Unavailable(Exception):
    """Something that a row needs is not on this machine, so the row is skipped."""

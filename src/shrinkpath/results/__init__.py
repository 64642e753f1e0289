"""What fitting returns. Results are plain data, but for one private handle to the training rows."""

from shrinkpath.results.fit import Fit
from shrinkpath.results.path import Path
from shrinkpath.results.schema import Schema
from shrinkpath.results.selection import Selection

__all__ = ["Fit", "Path", "Schema", "Selection"]

"""What fitting returns. Results are plain data, but for private handles to the training rows.

`api.public` adds the methods that report, draw and save.
"""

from shrinkpath.results.assessment import Assessment
from shrinkpath.results.bias_variance import BiasVariance
from shrinkpath.results.fit import Fit
from shrinkpath.results.path import Path
from shrinkpath.results.schema import Schema
from shrinkpath.results.selection import Selection
from shrinkpath.results.stability import Stability

__all__ = ["Assessment", "BiasVariance", "Fit", "Path", "Schema", "Selection", "Stability"]

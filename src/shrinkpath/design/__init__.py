"""The data as solvers see it: storage, weights and standardization behind a few operations."""

from shrinkpath.design.convert import as_matrix
from shrinkpath.design.dense import Dense
from shrinkpath.design.matrix import Matrix
from shrinkpath.design.moments import Moments
from shrinkpath.design.rows import Rows
from shrinkpath.design.scaling import Scaling
from shrinkpath.design.sparse import Sparse

__all__ = ["Dense", "Matrix", "Moments", "Rows", "Scaling", "Sparse", "as_matrix"]

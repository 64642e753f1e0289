"""The data as solvers see it: storage, weights and standardization behind a few operations."""

from shrinkpath.data.convert import as_matrix
from shrinkpath.data.dataset import Dataset, Rows
from shrinkpath.data.dense import Dense
from shrinkpath.data.matrix import Matrix
from shrinkpath.data.moments import Moments
from shrinkpath.data.scaling import Scaling
from shrinkpath.data.sparse import Sparse

__all__ = ["Dataset", "Dense", "Matrix", "Moments", "Rows", "Scaling", "Sparse", "as_matrix"]

"""The documented objective, written apart from the library, and checks that a point minimizes it.

Linear predictors are (n, K). Coefficients are a table (columns, K) on the penalty's scale, with the
intercept, if there is one, as the last row.
"""

from oracle.losses import CoxLoss, MultinomialLoss, make_loss
from oracle.objective import Objective
from oracle.penalties import Concave

__all__ = ["Concave", "CoxLoss", "MultinomialLoss", "Objective", "make_loss"]

"""scikit-learn estimators over `shrinkpath.fit`. Importing this module loads scikit-learn."""

from shrinkpath.estimators.models import GLM, Cox, ElasticNet, Lasso, Logistic, Ridge

__all__ = ["GLM", "Cox", "ElasticNet", "Lasso", "Logistic", "Ridge"]

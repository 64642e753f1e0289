"""The path driver: from training rows and options to a Path."""

from shrinkpath.driver.problem import Problem

__all__ = ["Problem"]

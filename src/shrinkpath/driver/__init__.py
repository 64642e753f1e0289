"""The path driver: from training rows and options to a Path."""

from shrinkpath.driver.problem import Problem
from shrinkpath.driver.refits import problem_for

__all__ = ["Problem", "problem_for"]

"""The path driver: from training rows and options to a Path."""

from shrinkpath.path.problem import Problem
from shrinkpath.path.refits import problem_for

__all__ = ["Problem", "problem_for"]

"""What every solver offers."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import ClassVar

from shrinkpath.arrays import Array
from shrinkpath.solvers.problem import Problem
from shrinkpath.solvers.solutions import Solutions

# Ridge's grid runs from this far above the largest curvature to this far below the smallest.
_ABOVE_TRACE, _BELOW_SMALLEST = 100, 1e-4


class Solver(ABC):
    """It belongs to one problem, and keeps what it has worked out for further lambdas."""

    takes_zero: ClassVar[bool] = False  # among positive lambdas
    takes_start: ClassVar[bool] = False

    def __init__(self, problem: Problem) -> None:
        self.problem = problem

    @staticmethod
    @abstractmethod
    def supports(problem: Problem) -> bool:
        """Whether it can solve this problem at all."""

    @abstractmethod
    def solve(self, lambdas: Array, start: Solutions | None = None) -> Iterator[Solutions]:
        """Yield the solutions at falling `lambdas`, a few at a time. One that misses `tol` is the last."""

    def lambda_range(self) -> tuple[float, float]:
        """The ends of the automatic grid; 0 if no lambda changes anything. By default they suit ridge."""
        (n, p), curvatures = self.problem.data.shape, self.problem.ridge_curvatures()
        if not len(curvatures):
            return 0.0, 0.0
        return _ABOVE_TRACE * curvatures.sum(), _BELOW_SMALLEST * curvatures.min() * max(1, p / n)

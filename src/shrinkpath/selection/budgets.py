"""The constrained forms: a limit on the penalty, the residual or the number of features."""

from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import astuple, dataclass, replace
from typing import ClassVar

import numpy as np

from shrinkpath import checks
from shrinkpath.arrays import Array
from shrinkpath.errors import InputError, SeparationError
from shrinkpath.options import Options
from shrinkpath.path import PathFitter
from shrinkpath.results import Fit, Path, Selection
from shrinkpath.selection.rule import Rule, Task
from shrinkpath.selection.search import DEPTH, Search
from shrinkpath.selection.sizes import feature_counts, penalty_sizes

_PRECISION = 1e-12  # of lambda
_ROUNDING = 1e-14  # of the largest value on the path


class Budget(Rule):
    quantity: ClassVar[str]
    rises_with_lambda: ClassVar[bool] = False

    @property
    def limit(self) -> float:
        return float(astuple(self)[0])  # type: ignore[call-overload]

    @abstractmethod
    def measure(self, path: Path, total_weight: float) -> Array:
        """The limited quantity at each lambda."""

    def excess(self, value: float) -> float:
        """Above 0 where the budget is broken."""
        return value - self.limit

    def fit(self, task: Task) -> Fit:
        return _fit_within(self, *task.solved(task.options))


@dataclass(frozen=True)
class MaxPenalty(Budget):
    """For `lam=`: the best fit with |b|_1 <= tau for lasso, or |b|_2^2 <= tau for ridge.

    For an elastic net or groups, tau limits what lambda multiplies in the objective. b is on the penalty's
    scale, and penalty factors apply.
    """

    tau: float
    name = "max_penalty"
    quantity = "penalty"
    needs_continuity = True
    refuses = ("relax", "adaptive")

    def __post_init__(self) -> None:
        checks.number(self.tau, "MaxPenalty's tau")

    def measure(self, path: Path, total_weight: float) -> Array:
        return penalty_sizes(path)


@dataclass(frozen=True)
class MaxResidual(Budget):
    """For `lam=`: the smallest penalty with RSS <= epsilon. The sum uses the weights as given."""

    epsilon: float
    name = "max_residual"
    quantity = "rss"
    needs_least_squares = needs_continuity = True
    refuses = ("relax",)
    rises_with_lambda = True

    def __post_init__(self) -> None:
        checks.number(self.epsilon, "MaxResidual's epsilon")

    def measure(self, path: Path, total_weight: float) -> Array:
        return path.deviances * total_weight


@dataclass(frozen=True)
class MaxFeatures(Budget):
    """For `lam=`: follow the path down until just before it would use more than k features."""

    k: int
    name = "max_features"
    quantity = "features"

    def __post_init__(self) -> None:
        checks.whole_number(self.k, "MaxFeatures' k", 0)

    def obstacle(self, options: Options) -> str | None:
        return "ridge, which keeps every feature" if options.l1_ratio == 0 else None

    def measure(self, path: Path, total_weight: float) -> Array:
        return feature_counts(path)

    def excess(self, value: float) -> float:
        return value - self.k - 0.5  # never 0, so that the search goes on to the step itself


def _fit_within(budget: Budget, fitter: PathFitter, path: Path) -> Fit:
    """The fit at the lambda where the budget begins to bind, or at the path's end if it never does."""
    measures = budget.measure(path, fitter.total_weight)
    solved = _BudgetSearch(budget, fitter, path, measures).run()
    lam = float(solved.lambdas[0])
    null_score = path.null_deviance * fitter.total_weight if isinstance(budget, MaxResidual) else None
    selection = Selection(budget.name, path, budget.quantity, measures, np.zeros(len(path)))
    selection = replace(selection, null_score=null_score, limit=budget.limit, chosen=lam)
    return replace(fitter.fit_at(lam, solved), path=path, selection=selection)


class _BudgetSearch(Search):
    """Keeps each solution that it tries, so that the one returned is one that was seen to fit."""

    def __init__(self, budget: Budget, fitter: PathFitter, path: Path, measures: Array) -> None:
        super().__init__(fitter)
        self._budget, self._path, self._measures = budget, path, measures
        self._tried: dict[float, Path] = {}

    def run(self) -> Path:
        above = self.top
        if not self._is_above(above):
            return self._at_end(above, is_loose_end=self._budget.rises_with_lambda)
        for below in self._falling_lambdas():
            if not self._is_above(below):
                return self._between(below, above)
            above = below
        return self._at_end(above, is_loose_end=not self._budget.rises_with_lambda)

    def _measure(self, lam: float) -> float:
        if lam not in self._tried:
            higher = [tried for tried in self._tried if tried > lam]
            on_grid = self._path.lambdas.min(where=self._path.lambdas >= lam, initial=np.inf)
            start = self._tried[min(higher)] if higher and min(higher) <= on_grid else self._path
            self._tried[lam] = self.solve(lam, start)
        return float(self._budget.measure(self._tried[lam], self.fitter.total_weight)[0])

    def _excess(self, lam: float) -> float:
        return self._budget.excess(self._measure(lam))

    def _is_above(self, lam: float) -> bool:
        """Whether the lambda that is sought lies below this one."""
        return (self._excess(lam) > 0) == self._budget.rises_with_lambda

    def _falling_lambdas(self) -> Iterator[float]:
        """From where the grid shows the budget to bind, down to 0 if need be."""
        order = np.argsort(-self._path.lambdas)
        order = order[(self._path.lambdas[order] > 0) & (self._path.lambdas[order] < self.top)]
        lambdas = self._path.lambdas[order].tolist()
        is_below = (self._measures[order] > self._budget.limit) != self._budget.rises_with_lambda
        yield from lambdas[max(int(np.append(is_below, True).argmax()) - 1, 0) :]
        lam = min([self.first, *lambdas])
        while lam > DEPTH * self.first:
            yield (lam := lam / 4)
        try:
            self._measure(0.0)
        except SeparationError:
            return
        yield 0.0

    def _at_end(self, lam: float, is_loose_end: bool) -> Path:
        if is_loose_end or self._excess(lam) <= _ROUNDING * self._measures.max():
            return self._tried[lam]
        raise InputError(
            "{argument} {limit:g} cannot be met by any lambda.",
            "The smallest possible value is {least:.10g}.",
            argument=type(self._budget).__name__,
            limit=self._budget.limit,
            least=self._measure(lam),
        )

    def _between(self, below: float, above: float) -> Path:
        from scipy.optimize import brentq

        n, p = self.fitter.data.shape
        if below == 0 and self.fitter.options.l1_ratio and p >= n:
            # The fit at 0 is ridge's limit, and the lasso's own limit is all but reached.
            is_met = self._excess(above) <= _ROUNDING * self._measures.max()
            return self._tried[above if is_met else below]
        floor = _PRECISION * (below or above * DEPTH)
        root = brentq(self._excess, below, above, xtol=floor, rtol=_PRECISION, maxiter=500)
        # The root itself may break the budget by rounding, and its neighbour may not be near yet.
        self._measure(root * (1 + (-2 if self._budget.rises_with_lambda else 2) * _PRECISION))
        within = [lam for lam in self._tried if self._excess(lam) <= 0]
        best = min(within, key=lambda lam: (abs(lam - root), lam))
        is_near = abs(best - root) <= 1e-9 * root or isinstance(self._budget, MaxFeatures)
        return self._tried[best if is_near else root]

"""What a rule for lambda is: it says where it applies, and fits."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np

from shrinkpath.data import Dataset
from shrinkpath.options import Options
from shrinkpath.path import PathFitter, endings
from shrinkpath.results import Fit, Path, Schema
from shrinkpath.results.fit import solved_at
from shrinkpath.runtime.progress import Progress
from shrinkpath.selection.folds import Blocks, Folds


@dataclass(frozen=True, eq=False)
class Task:
    """What a rule works on."""

    data: Dataset
    schema: Schema
    options: Options
    variants: list[Options]  # one for each l1_ratio, if there is a list of them
    split: Callable[[], tuple[Dataset, Folds]]  # the data again, since a stream must learn its folds
    scoring: Any = None
    total_weight: float | None = None  # of more rows than these, for which a number or a budget was meant
    in_blocks: Callable[[Blocks], tuple[Dataset, Folds]] | None = None  # if the folds are left to us

    def solved(self, options: Options) -> tuple[PathFitter, Path]:
        fitter = PathFitter(self.data, options, self.schema, self.total_weight)
        with Progress("Fitting", options.n_steps, options.progress) as progress:
            return fitter, fitter.whole_path(progress.advance)


class Rule(ABC):
    name: str
    uses: ClassVar[tuple[str, ...]] = ()  # of "groups", "scoring" and "l1_ratio" (a list of them)
    needs_least_squares: bool = False
    needs_continuity: bool = False  # of the fit, in y and in lambda
    refuses: ClassVar[tuple[str, ...]] = ()  # of "adaptive" and "relax"

    def obstacle(self, options: Options) -> str | None:
        """What keeps the rule from applying, as a template for an `InputError`."""
        for option in self.refuses:
            if getattr(options, option):
                return "{" + option + ":True}"
        if self.needs_continuity and not options.penalty.is_convex:
            return "the {penalty_title} penalty, whose fit can jump"
        if self.needs_least_squares and not options.family.is_least_squares:
            return "the {family_name} family"
        return None

    @abstractmethod
    def fit(self, task: Task) -> Fit: ...


class GivenLambda(Rule):
    def __init__(self, lam: float) -> None:
        self.lam, self.name = lam, f"{lam:g}"

    def fit(self, task: Task) -> Fit:
        options = task.options
        fitter, path = task.solved(
            replace(options, lambdas=np.array([self.lam])) if options.lambdas is None else options
        )
        fit = solved_at(path, self.lam)
        endings.refuse_runaway(fitter.problem, fit)
        return fit

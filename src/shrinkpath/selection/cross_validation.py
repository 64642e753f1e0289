"""Cross-validation: the whole procedure, from training rows to a path, once per fold."""

from dataclasses import replace

import numpy as np

from shrinkpath.arrays import Array
from shrinkpath.data import Dataset, Moments, Rows
from shrinkpath.options import Options
from shrinkpath.path.fitter import Advance, PathFitter
from shrinkpath.path.standardize import uses_moments
from shrinkpath.results import Path, Selection
from shrinkpath.runtime.progress import Progress
from shrinkpath.selection.held_out import FoldFit, HeldOut
from shrinkpath.selection.resampling import resample
from shrinkpath.selection.scoring import errors_from_moments
from shrinkpath.selection.scoring_rule import scored_while_improving
from shrinkpath.solvers.choice import choose_stack, suits_fold_moments
from shrinkpath.solvers.thresholds import SMALL_X

_LOSS_COLUMNS = 16  # a family's loss costs as much as a product with this many columns
_CHEAP_GRID = 500  # columns, up to which moments give all lambdas as quickly as some


class CrossValidation(HeldOut):
    """Folds of one data set, on which any number of options can be compared."""

    def run(self, options: Options, rule: str, may_turn: bool) -> Selection:
        """With `may_turn`, an automatic grid ends once the curve has turned."""
        self._share_moments(options)
        full, starts = PathFitter(self.data, options, self.schema), None
        self._fitters: dict[int, PathFitter] = {}
        may_turn = may_turn and options.lambdas is None and not full.is_decomposed
        with Progress(
            "Cross-validating", (len(self.folds) + 1) * options.n_steps, options.progress
        ) as progress:

            def score(path: Path) -> Selection:
                nonlocal starts
                stacked = self._as_stack(full, path, progress.advance)
                starts, scores = stacked or self._one_by_one(full, path, starts, progress.advance)
                if (count := scores.shape[1] - 1) < len(path):
                    path = replace(
                        path.take(slice(count)), stop_reason="a fold cannot be solved at the next lambda"
                    )
                return self.selection(rule, path, starts, scores)

            # Lambdas with one relaxed fit tie exactly only if they are solved together.
            is_cheap = self.scores_by_moments and self.schema.n_features <= _CHEAP_GRID
            if may_turn and not (is_cheap or options.relax):
                path = full.first_stretch(progress.advance)
            else:
                path = full.whole_path(progress.advance)
            selection = scored_while_improving(full, path, score, progress.advance, may_turn)
        self._fitters.clear()
        return selection

    def _share_moments(self, options: Options) -> None:
        """Read tall data once: each fold's moments give its errors, and the others' its training set."""
        rows, tests = self.data, self.folds.tests
        if not isinstance(rows, Rows) or self.tests[0].has_moments or options.missing == "impute":
            return
        if (
            uses_moments(rows, options, np.inf)
            and suits_fold_moments(rows, len(tests))
            and self.folds.is_partition
        ):
            parts = rows.moments_by_set(tests, may_compile=options.l1_ratio > 0)
            self.tests = [rows.subset(test, moments) for test, moments in zip(tests, parts, strict=True)]

    def _training(self, fold: int) -> Dataset:
        if isinstance(self.data, Rows) and self.tests[0].has_moments:
            others = [test.moments() for i, test in enumerate(self.tests) if i != fold]
            return self.data.subset(self.folds.train(fold), Moments.merge(others))
        if (
            isinstance(self.data, Rows)
            and isinstance(test := self.tests[fold], Rows)
            and self.folds.is_partition
        ):
            return self.data.without(self.folds.train(fold), test)
        return self.data.subset(self.folds.train(fold))

    def _as_stack(self, full: PathFitter, path: Path, advance: Advance) -> tuple[list[FoldFit], Array] | None:
        """Small least squares is mostly Python's overhead, which the folds can share. None at any doubt."""
        options = full.options
        if not self.scores_by_moments or options.adaptive or options.relax:
            return None
        if not (solver := choose_stack(full.problem, len(self.tests), path.lambdas)):
            return None
        tests = Moments(*map(np.array, zip(*(test.moments() for test in self.tests), strict=True)))
        solved = solver.solve(
            tests.of_the_others(),
            path.lambdas * full.lam_scale,
            options.standardize,
            full.schema.features.fixed_scales,
        )
        if solved is None or (errors := errors_from_moments(*solved, tests)) is None:
            return None
        if advance:
            advance(len(self.tests) * len(path))
        columns = np.arange(self.schema.n_features)
        return [
            FoldFit(
                replace(path, columns=columns, values=values[1:], intercepts=intercepts[1:], _source=None)
            )
            for values, intercepts in zip(*solved, strict=True)
        ], errors

    def _one_by_one(
        self, full: PathFitter, full_path: Path, starts: list[FoldFit] | None, advance: Advance
    ) -> tuple[list[FoldFit], Array]:
        """Each fold's fit, and its scores at the lambdas that all could solve: (folds, 1 + L)."""
        options, is_automatic = full.options, full.options.lambdas is None
        # A relaxed feature enters at full size. So where the grid starts with the unpenalized features
        # alone, which the null score does not cover, each fold must start there too.
        has_own_top = options.relax and is_automatic and full_path.df[0] > 0 and not starts

        def validate(fold: int) -> tuple[FoldFit, Array]:
            fitter, lambdas = self._fitters.get(fold), full_path.lambdas
            fitter = fitter or PathFitter(self._training(fold), options, self.schema, full.total_weight, True)
            if len(self.folds) * self.data.n_stored < SMALL_X:  # else it may hold a large copy
                self._fitters[fold] = fitter
            if has_own_top:
                lambdas = np.append(max(lambdas[0], fitter.lambda_range()[0]), lambdas[1:])
            path = fitter.solve(
                lambdas, starts[fold].path if starts else None, may_fail=is_automatic, advance=advance
            )
            path._source = None  # lets the fold's working memory go
            fit = FoldFit.of(path, self.tests[fold]) if len(self.folds) > 1 else FoldFit(path)
            return fit, self.score(path, fitter.data, fold)

        (n, p), K = self.data.shape, full.problem.n_outputs
        work = n * K * (p + _LOSS_COLUMNS) if full.has_compiled_folds else 0
        fits, scores = zip(*resample(self.data, validate, len(self.folds), "fold", work), strict=True)
        return list(fits), np.array([own[: min(map(len, scores))] for own in scores])

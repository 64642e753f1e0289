"""Cross-validation: the whole procedure, from training rows to a path, once per fold."""

from dataclasses import dataclass, replace
from functools import partial
from itertools import chain

import numpy as np

from shrinkpath.arrays import Array
from shrinkpath.data import Moments, Rows
from shrinkpath.errors import ConvergenceError
from shrinkpath.families import Gaussian
from shrinkpath.options import Options
from shrinkpath.path import Problem, problem_for
from shrinkpath.path.problem import suits_moments
from shrinkpath.results import Path, Schema, Selection
from shrinkpath.runtime.progress import Progress
from shrinkpath.runtime.threads import chunks, split
from shrinkpath.selection.folds import Folds
from shrinkpath.selection.means import scored, summarize
from shrinkpath.selection.moment_folds import path_errors, stacked_folds
from shrinkpath.selection.scoring import Scorer, auc, concordance, deviance, squared_error

_EXTENSION = 0.25  # of the automatic grid's length
_MOST_EXTENSIONS = 12
_WORTH_THREADS = 50_000  # stored values; under that, threads only queue for the interpreter


@dataclass(frozen=True)
class FoldFit:
    """What is kept of a fold's path: all of it or, if they are far smaller, its held-out predictors."""

    path: Path  # only the last lambda if there is `eta`
    eta: Array | None = None

    @classmethod
    def of(cls, path: Path, test: Rows) -> "FoldFit":
        if not test.is_streamed and len(path.columns) > max(4 * len(test), 2000):
            return cls(path.take(np.array([len(path) - 1])), _linear(path, test))
        return cls(path)

    def linear(self, index: slice, test: Rows) -> Array:
        return _linear(self.path.take(index), test) if self.eta is None else self.eta[index].copy()

    def followed_by(self, other: "FoldFit", test: Rows) -> "FoldFit":
        if self.eta is None and other.eta is None:
            return FoldFit(self.path.followed_by(other.path))
        return FoldFit(other.path, np.vstack([fit.linear(slice(None), test) for fit in (self, other)]))


class CrossValidation:
    """Folds of one data set, on which any number of options can be compared."""

    def __init__(self, rows: Rows, schema: Schema, folds: Folds, scorer: Scorer) -> None:
        self._rows, self._schema, self._folds, self._scorer = rows, schema, folds, scorer
        if rows.is_streamed and scorer.score in (auc, concordance):
            raise ValueError(
                f"scoring={scorer.name!r} ranks all rows at once, and the data is streamed. "
                "Use deviance, squared_error, absolute_error or misclassification."
            )
        self._tests = folds.held_out(rows)
        self._threads = None if rows.X.n_stored > _WORTH_THREADS else 1
        self._has_moments = rows.is_streamed and isinstance(schema.family, Gaussian)

    def run(self, options: Options, rule: str) -> Selection:
        self._check_training_sets()
        self._share_moments(options)
        problem = problem_for(self._rows, options, self._schema)
        grid, is_automatic = problem.grid(), options.lambdas is None
        with Progress("Cross-validating", (len(self._folds) + 1) * len(grid), options.progress) as progress:
            path = problem.solve(grid, may_stop=is_automatic, advance=progress.advance)
            fold_fits, scores = self._validate(problem, path, None, progress)
            selection = self._summarize(rule, path, fold_fits, scores)
            for _ in range(_MOST_EXTENSIONS if is_automatic and len(grid) > 1 else 0):
                if selection.lam_min > path.lambdas[-1] or problem.is_saturated(path):
                    break
                steps = np.arange(1, np.ceil(_EXTENSION * len(grid)) + 1)
                further = path.lambdas[-1] * (grid[1] / grid[0]) ** steps
                more = problem.solve(further, start=path, may_stop=True, advance=progress.advance)
                more_fits, more_scores = self._validate(problem, more, fold_fits, progress)
                path, before = path.followed_by(more), selection.mean[-1]
                fold_fits = list(map(FoldFit.followed_by, fold_fits, more_fits, self._tests))
                scores = np.hstack([scores, more_scores[:, 1:]])
                selection = self._summarize(rule, path, fold_fits, scores)
                if abs(selection.mean[-1] - before) <= 1e-4 * abs(before):  # the curve has levelled off
                    break
        return selection

    def _check_training_sets(self) -> None:
        """Fail before the work starts if a fold has nothing to learn from."""
        family, y, classes = self._schema.family, self._rows.outcomes, self._schema.classes
        family.check_fittable(y, classes)
        if (
            family.fold_strata(y) is None
            and self._folds.trains is None
            and len(self._tests[0]) < len(self._rows)
        ):
            return
        for fold in range(len(self._folds)):
            train = self._folds.training(self._rows, fold)
            try:
                if not len(train):
                    raise ValueError("No row has a sample_weight above 0.")
                family.check_fittable(train.outcomes, classes)
            except ValueError as error:
                raise ValueError(
                    f"In the training rows of fold {fold}: {error} Cross-validation needs each outcome in "
                    "at least two rows, in different folds; merge or drop it, or give lam as a number."
                ) from None

    def _share_moments(self, options: Options) -> None:
        """Read tall data once: each fold's moments give its errors, and the others' its training set."""
        rows, p = self._rows, self._schema.n_features
        fits_memory = len(self._folds) * p * p < max(rows.X.n_stored / 4, 8e6 * (rows.X.n_stored < 12e6))
        if self._has_moments or rows.is_streamed or options.missing == "impute" or not fits_memory:
            return
        if suits_moments(rows, replace(options, lambdas=None)) and self._folds.is_partition:
            parts = rows.moments_by_set(self._folds.tests, may_compile=options.l1_ratio > 0)
            for test, moments in zip(self._tests, parts, strict=True):
                test.known_moments = moments
            rows.known_moments = Moments.merge(parts)
            self._has_moments = True

    def _validate(
        self, full: Problem, full_path: Path, starts: list[FoldFit] | None, progress: Progress
    ) -> tuple[list[FoldFit], Array]:
        """Each fold's fit at the path's lambdas, and its scores: (folds, 1 + L), the null model's first."""
        lambdas = full_path.lambdas
        is_from_moments = self._has_moments and self._scorer.score is squared_error
        if is_from_moments and (stacked := stacked_folds(full, full_path, self._tests)):
            progress.advance(len(self._tests) * len(lambdas))
            return [FoldFit(path) for path in stacked[0]], stacked[1]

        # A relaxed feature enters at full size. So where the grid starts with the unpenalized features
        # alone, which the null score does not cover, each fold must start there too.
        options = full.options
        has_own_top = options.relax and options.lambdas is None and full_path.df[0] > 0 and not starts

        def validate(fold: int) -> tuple[FoldFit, Array]:
            train = self._folds.training(self._rows, fold)
            if self._has_moments and train.known_moments is None:
                train.known_moments = Moments.merge(
                    [test.moments for test in self._tests if test is not self._tests[fold]]
                )
            try:
                problem = problem_for(train, options, self._schema, full.total_weight)
                own = lambdas
                if has_own_top:
                    own = np.append(max(lambdas[0], problem.grid()[0]), lambdas[1:])
                path = problem.solve(own, starts[fold].path if starts else None, advance=progress.advance)
            except (ConvergenceError, ValueError) as error:
                raise type(error)(f"In fold {fold}: {error}") from None
            path._source = None  # lets the fold's working memory go
            fit = FoldFit.of(path, self._tests[fold]) if len(self._folds) > 1 else FoldFit(path)
            return fit, self._score(path, train, fold)

        results = self._folds.map(self._rows, validate, self._threads)
        return [fit for fit, _ in results], np.array([scores for _, scores in results])

    def _score(self, path: Path, train: Rows, fold: int) -> Array:
        test, family = self._tests[fold], self._schema.family
        if self._has_moments and self._scorer.score is squared_error:
            fill = path.schema.fill
            errors = path_errors(path, (test if fill is None else test.filled(fill)).moments)
            if errors is not None:
                return errors
        if self._scorer.score is deviance and not family.is_separable:
            # A few held-out rows make poor risk sets, so score what they add to the training rows' deviance.
            both = self._rows.take(np.union1d(self._folds.train(fold), self._folds.tests[fold]))
            added = (
                self._score_rows(path, both) * both.total_weight
                - self._score_rows(path, train) * train.total_weight
            )
            return np.asarray(added / test.total_weight)
        return self._score_rows(path, test)

    def _score_rows(self, path: Path, rows: Rows) -> Array:
        return rows.average(partial(_scores, path, self._scorer))

    def _summarize(self, rule: str, path: Path, fold_fits: list[FoldFit], scores: Array) -> Selection:
        mean, se, gain_errors = summarize(scores, self._tests, self._scorer, self._schema.family)
        if np.isnan(mean[1:]).all():
            raise ValueError(
                f"scoring={self._scorer.name!r} cannot be computed: a fold has no rows to compare, "
                "or at every lambda some fold predicts a constant. Use fewer folds or another score."
            )
        if len(scores) == 1:  # one validation set: its parts show how much the score varies
            parts = [self._tests[0].take(part) for part in split(len(self._tests[0]), 10)]
            part_scores = np.array([self._score_rows(fold_fits[0].path, part) for part in parts])
            _, se, gain_errors = summarize(part_scores, parts, self._scorer, self._schema.family)

        def held_out(index: int) -> Array:
            shape = (len(self._rows), *path.intercepts.shape[1:])
            totals, counts = np.zeros(shape), np.zeros(len(self._rows))
            for rows, test, fold_fit in zip(self._folds.tests, self._tests, fold_fits, strict=True):
                eta = fold_fit.linear(slice(index, index + 1), test)[0]
                totals[rows] += self._schema.family.mean(eta.T.reshape(-1, *shape[1:]))
                counts[rows] += 1
            return np.asarray((totals.T / np.where(counts > 0, counts, np.nan)).T)

        selection = scored(rule, path, self._scorer, mean, se, gain_errors)
        selection.fold_scores = scores[:, 1:]
        selection._held_out = None if self._rows.is_streamed else held_out
        return selection


def _scores(path: Path, scorer: Scorer, rows: Rows) -> Array:
    """The null model's score, then the path's."""
    null = path.null_intercept[None, :, None] + np.zeros(len(rows))
    pieces = chunks(len(path), 2**21 // null.size)
    etas = (_linear(path.take(piece), rows) for piece in pieces)
    if rows.offset is not None:
        null += rows.offset.T
    return np.concatenate([scorer.score(eta, rows, path.schema.family) for eta in chain([null], etas)])


def _linear(path: Path, rows: Rows) -> Array:
    eta = path.linear(rows.X if path.schema.fill is None else rows.X.filled(path.schema.fill))
    return eta if rows.offset is None else eta + rows.offset.T

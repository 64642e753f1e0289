"""Scoring each row with the fit that leaves it out, without refitting."""

import operator
from bisect import bisect_left
from collections.abc import Callable
from dataclasses import replace
from functools import cache, cached_property, partial

import numpy as np

from shrinkpath.arrays import Array
from shrinkpath.families import Cox
from shrinkpath.path import Problem
from shrinkpath.results import Path, Selection
from shrinkpath.runtime.threads import chunks, thread_map, thread_reduce
from shrinkpath.selection.criteria import degrees_of_freedom, is_wide, most_degrees_of_freedom
from shrinkpath.selection.cross_validation import mean_and_se
from shrinkpath.selection.folds import make_folds
from shrinkpath.selection.one_step import OneStep
from shrinkpath.selection.ridge_loo import RidgeLeftOut
from shrinkpath.selection.scoring import Scorer, absolute_error, auc, deviance, squared_error
from shrinkpath.selection.single_precision import residuals_in_float32

_MEANS_OF_ROWS = (deviance, squared_error, absolute_error)
_SAMPLES = 20  # a score that is not kept row by row gets its standard error from this many parts
_BATCH = 2**22  # predictions held at once


def select_by_loo(problem: Problem, path: Path, scorer: Scorer) -> Selection:
    """For falling lambdas."""
    if len(problem.rows) < 2:
        raise ValueError('lam="loo" needs at least 2 rows, and there is 1. Give lam as a number instead.')
    scores = _Scores(problem, path, scorer)
    count = _count_admitted(problem, path)
    mean, se = np.full(len(path), -np.inf if scorer.greater_is_better else np.inf), np.zeros(len(path))
    if count:
        mean[:count], se[:count] = scores.of(path.take(slice(count)))
    null_score = float(scores.of(scores.null_path)[0][0])
    return Selection("loo", path, scorer.name, mean, se, scorer.greater_is_better, null_score)


def _count_admitted(problem: Problem, path: Path) -> int:
    """Nearer to a perfect fit, leaving out a row changes too much for one step to follow."""
    most = most_degrees_of_freedom(problem) if path.l1_ratio > 0 and is_wide(problem) else np.inf
    if isinstance(problem.options.family, Cox):
        most = min(most, problem.rows.y[:, 1].sum() / 3)

    def is_beyond(i: int) -> bool:  # the count of coefficients bounds their degrees of freedom
        return bool(path.df[i] > most and degrees_of_freedom(problem, path.take(slice(i, i + 1)))[0] > most)

    return bisect_left(range(len(path)), True, key=is_beyond)


def left_out_predictions(problem: Problem, path: Path, index: int) -> Array:
    """In the units of y: (n, [K])."""
    eta = _whole(_left_out(problem, path.take(slice(index, index + 1))), slice(0, 1))[0]
    with np.errstate(over="ignore"):
        return problem.options.family.mean(eta.T.reshape(-1, *path.intercepts.shape[1:]))


def _left_out(problem: Problem, path: Path) -> RidgeLeftOut | OneStep:
    is_ridge = problem.standard.is_gaussian and problem.standard.is_decomposed
    return (RidgeLeftOut if is_ridge and len(path.columns) else OneStep)(problem, path)


def _whole(left_out: RidgeLeftOut | OneStep, run: slice) -> Array:
    return np.concatenate(thread_map(left_out.predictor(run), left_out.parts), axis=2)


class _Scores:
    def __init__(self, problem: Problem, path: Path, scorer: Scorer) -> None:
        self._problem, self._rows, self._scorer = problem, problem.rows, scorer
        self._unit = path.null_deviance or 1.0  # keeps fourth powers in range
        first = path.take(slice(1))
        intercepts = path.null_intercept.reshape(first.intercepts.shape)
        self.null_path = replace(
            first, columns=first.columns[:0], values=first.values[..., :0], intercepts=intercepts
        )

    def of(self, path: Path) -> tuple[Array, Array]:
        """The score at each lambda, and its standard error."""
        is_squared = self._problem.standard.is_gaussian and self._scorer.score is squared_error
        if is_squared and not len(path.columns):
            rows, centred = self._rows, self._problem.standard.centred
            losses = ((rows.targets - path.null_intercept) ** 2).sum(axis=1) / (
                1 - centred * rows.shares
            ) ** 2
            mean, se = self._summarized(lambda part: losses[None, part] / self._unit, [slice(None)])
            return mean.repeat(len(path)), se.repeat(len(path))
        left_out = _left_out(self._problem, path)
        if is_squared and (score := self._of_many_targets(left_out)) is not None:
            results = [score]
        elif is_squared:
            results = thread_map(lambda run: self._squared_errors(left_out, run), left_out.runs())
        else:
            size = len(self._rows) * self._problem.standard.n_outputs
            results = [self._any_score(left_out, path, runs) for runs in _batches(left_out.runs(), size)]
        mean, se = np.hstack(results)
        worst = -np.inf if self._scorer.greater_is_better else np.inf
        return np.where(np.isnan(mean), worst, mean), np.where(np.isfinite(mean), se, 0.0)

    def _of_many_targets(self, left_out: RidgeLeftOut | OneStep) -> Array | None:
        n, p = self._rows.X.shape
        if not isinstance(left_out, RidgeLeftOut) or self._problem.standard.n_outputs < 16 or p >= n - 1:
            return None
        errors = thread_map(left_out.squared_errors(), chunks(n, max(2**14 // p, 32)))
        if any(part is None for part in errors):
            return None
        losses = np.hstack([part for part in errors if part is not None]) / self._unit
        return self._summarized(lambda part: losses[:, part], [slice(None)])

    def _squared_errors(self, left_out: RidgeLeftOut | OneStep, run: slice) -> Array:
        quick = residuals_in_float32(left_out, run) if isinstance(left_out, OneStep) else None
        predictor = cache(partial(left_out.predictor, run))
        if quick is None:
            predictor()  # before the threads start, so that it is built once

        def losses(part: slice) -> Array:
            if quick is None or (errors := quick(part)) is None:
                errors = predictor()(part)
                errors -= self._rows.y[part].T
                errors *= self._unit**-0.5
            np.square(errors, out=errors)
            return (errors[:, 0] if errors.shape[1] == 1 else errors.sum(axis=1)).astype(float, copy=False)

        return self._summarized(losses, left_out.parts)

    def _summarized(self, losses: Callable[[slice], Array], parts: list[slice]) -> Array:
        """The mean and standard error of losses per row, (lambdas, rows), which this overwrites."""
        shares = self._rows.shares

        def sums(part: slice) -> Array:
            own, powers = losses(part), np.array([shares[part], shares[part] ** 2])
            return np.vstack([powers @ own.T, np.square(own, out=own) @ powers[1]])

        mean, cross, square = thread_reduce(sums, operator.add, parts)
        evenness = shares @ shares  # 1 / n for equal weights
        variance = (square - 2 * mean * cross + mean**2 * evenness) / max(1 - evenness, 1e-300)
        return np.array([self._unit * mean, self._unit * np.sqrt(np.maximum(variance, 0))])

    def _any_score(self, left_out: RidgeLeftOut | OneStep, path: Path, runs: list[slice]) -> Array:
        rows, family, score = self._rows, self._problem.options.family, self._scorer.score
        eta = np.concatenate(thread_map(lambda run: _whole(left_out, run), runs))
        if score is auc:
            # Leaving a row out moves the intercept away from its class, which alone would rank every
            # pair the wrong way round.
            null = OneStep(self._problem, self.null_path)
            fitted = null.linear(slice(0, 1), rows)
            eta -= _whole(null, slice(0, 1)) - fitted
            values = path.values[runs[0].start : runs[-1].stop]
            eta[~values.any(axis=tuple(range(1, values.ndim)))] = fitted
        parts = [rows.take(sample) for sample in self._samples]
        with np.errstate(over="ignore", invalid="ignore"):
            scores = thread_map(
                lambda i: score(eta.take(self._samples[i], axis=2), parts[i], family),
                range(len(parts)),
                None if eta.size > 2**19 else 1,
            )
            mean, se = mean_and_se(np.array(scores), np.array([part.total_weight for part in parts]))
            is_mean_of_rows = family.is_separable and score in _MEANS_OF_ROWS
            return np.array([mean if is_mean_of_rows else score(eta, rows, family), se])

    @cached_property
    def _samples(self) -> list[Array]:
        n, strata = len(self._rows), self._problem.options.family.fold_strata(self._rows.y)
        count = min(_SAMPLES, n // 5 if strata is None else np.unique(strata, return_counts=True)[1].min())
        return make_folds(max(count, 2), n, None, strata, 0).tests


def _batches(runs: list[slice], size: int) -> list[list[slice]]:
    """Neighbouring runs, cut and grouped so that a group's predictions, `size` per lambda, stay few."""
    most = max(_BATCH // size, 1)
    batches: list[list[slice]] = [[]]
    for run in runs:
        for piece in chunks(run.stop - run.start, most):
            if batches[-1] and run.start + piece.stop - batches[-1][0].start > most:
                batches.append([])
            batches[-1].append(slice(run.start + piece.start, run.start + piece.stop))
    return batches

"""Scoring each row with the fit that leaves it out, without refitting."""

import operator
from bisect import bisect_left
from collections.abc import Callable
from dataclasses import replace
from functools import cache, cached_property, partial

import numpy as np

from shrinkpath.arrays import Array
from shrinkpath.errors import InputError
from shrinkpath.path import PathFitter
from shrinkpath.results import Path, Selection
from shrinkpath.runtime.threads import chunks, thread_map, thread_reduce
from shrinkpath.selection.criteria import degrees_of_freedom, is_wide, most_degrees_of_freedom
from shrinkpath.selection.folds import make_folds
from shrinkpath.selection.means import scored, summarize
from shrinkpath.selection.one_step import OneStep
from shrinkpath.selection.ridge_loo import MOST_PREDICTIONS, RidgeLeftOut
from shrinkpath.selection.scoring import (
    Scorer,
    absolute_error,
    auc,
    concordance,
    deviance,
    misclassification,
    squared_error,
)
from shrinkpath.selection.single_precision import residuals_in_float32
from shrinkpath.solvers.spectrum import MANY_TARGETS

_MEANS_OF_ROWS = (deviance, squared_error, absolute_error)
_EVENTS_PER_DEGREE = 3  # with fewer, one step is far too optimistic
_SAMPLES = 20  # a score that is not kept row by row gets its standard error from this many parts
_ROWS_PER_SAMPLE = 5  # with fewer, a part's score says little
_WORTH_THREADS = 2**19  # predictions to score
_PART_VALUES, _FEWEST_ROWS = 2**14, 32  # small, since with many targets each row has a table
_SAME_SCORE = 1e-9  # a smaller relative difference is rounding

_LeftOut = RidgeLeftOut | OneStep


def select_by_loo(fitter: PathFitter, path: Path, scorer: Scorer) -> Selection:
    """For falling lambdas."""
    if len(fitter.rows) < 2:
        raise InputError(
            '{lam:"loo"} needs at least 2 rows, and there is 1.', "Give {lam} as a number instead."
        )
    scores = _Scores(fitter, path, scorer)
    count = _count_admitted(fitter, path)
    summary = np.full((3, 1 + len(path)), np.nan)
    summary[:, :1] = scores.of(scores.null_path)
    if count:
        summary[:, 1 : 1 + count] = scores.of(path.take(slice(count)))
    return replace(scored("loo", path, scorer, *summary), _held_out=partial(_predictions, fitter, path))


def _count_admitted(fitter: PathFitter, path: Path) -> int:
    """Nearer to a perfect fit, leaving out a row changes too much for one step to follow."""
    most = most_degrees_of_freedom(fitter) if path.l1_ratio > 0 and is_wide(fitter) else np.inf
    if (events := fitter.options.family.events(fitter.rows.y)) is not None:
        most = min(most, events.sum() / _EVENTS_PER_DEGREE)

    def is_beyond(i: int) -> bool:  # the count of coefficients bounds their degrees of freedom
        return bool(path.df[i] > most and degrees_of_freedom(fitter, path.take(slice(i, i + 1)))[0] > most)

    return bisect_left(range(len(path)), True, key=is_beyond)


def _predictions(fitter: PathFitter, path: Path, index: int) -> Array:
    """In the units of y: (n, [K])."""
    eta = _whole(_left_out(fitter, path.take(slice(index, index + 1))), slice(0, 1))[0]
    with np.errstate(over="ignore"):
        return fitter.options.family.mean(eta.T.reshape(-1, *path.intercepts.shape[1:]))


def _left_out(fitter: PathFitter, path: Path) -> _LeftOut:
    return (RidgeLeftOut if fitter.is_decomposed and len(path.columns) else OneStep)(fitter, path)


def _whole(left_out: _LeftOut, run: slice) -> Array:
    return np.concatenate(thread_map(left_out.predictor(run), left_out.parts), axis=2)


class _Scores:
    def __init__(self, fitter: PathFitter, path: Path, scorer: Scorer) -> None:
        self._fitter, self._rows, self._scorer = fitter, fitter.rows, scorer
        self._unit = path.null_deviance or 1.0  # keeps fourth powers in range
        first = path.take(slice(1))
        intercepts = path.null_intercept.reshape(first.intercepts.shape)
        self.null_path = replace(
            first, columns=first.columns[:0], values=first.values[..., :0], intercepts=intercepts
        )
        self._is_squared = fitter.problem.family.is_least_squares and scorer.score is squared_error
        if self._is_squared:
            rows = self._rows
            squares = ((rows.targets - path.null_intercept) ** 2).sum(axis=1) / self._unit
            self._null_losses = squares / (1 - fitter.problem.centred * rows.shares) ** 2

    def of(self, path: Path) -> Array:
        """The score at each lambda, its standard error, and that of its gain over the null model."""
        if self._is_squared and not len(path.columns):
            null = self._summarized(lambda part: self._null_losses[None, part].copy(), [slice(None)])
            return null.repeat(len(path), axis=1)
        left_out = _left_out(self._fitter, path)
        if self._is_squared and (score := self._of_many_targets(left_out)) is not None:
            results = [score]
        elif self._is_squared:
            results = thread_map(lambda run: self._squared_errors(left_out, run), left_out.runs())
        else:
            size = len(self._rows) * self._fitter.problem.n_outputs
            results = [self._any_score(left_out, path, runs) for runs in _batches(left_out.runs(), size)]
        return np.hstack(results)

    def _of_many_targets(self, left_out: _LeftOut) -> Array | None:
        n, p = self._rows.shape
        if (
            not isinstance(left_out, RidgeLeftOut)
            or self._fitter.problem.n_outputs < MANY_TARGETS
            or p >= n - 1
        ):
            return None
        errors = thread_map(left_out.squared_errors(), chunks(n, max(_PART_VALUES // p, _FEWEST_ROWS)))
        if any(part is None for part in errors):
            return None
        losses = np.hstack([part for part in errors if part is not None]) / self._unit
        return self._summarized(lambda part: losses[:, part], [slice(None)])

    def _squared_errors(self, left_out: _LeftOut, run: slice) -> Array:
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
        """As `of`, from losses per row, (lambdas, rows), which this overwrites."""
        shares, null = self._rows.shares, self._null_losses
        null_deviations = null - shares @ null

        def sums(part: slice) -> Array:
            own, squares = losses(part), shares[part] ** 2
            factors = np.array([shares[part], squares, squares * null_deviations[part]])
            return np.vstack([factors @ own.T, np.square(own, out=own) @ squares])

        mean, cross, with_null, square = thread_reduce(sums, operator.add, parts)
        evenness = shares @ shares  # 1 / n for equal weights
        variance = square - 2 * mean * cross + mean**2 * evenness
        covariance = with_null - mean * (shares**2 @ null_deviations)
        paired = variance - 2 * covariance + shares**2 @ null_deviations**2
        errors = np.sqrt(np.maximum([variance, paired], 0) / max(1 - evenness, 1e-300))
        return np.asarray(self._unit * np.vstack([mean, errors]))

    def _any_score(self, left_out: _LeftOut, path: Path, runs: list[slice]) -> Array:
        rows, family, score = self._rows, self._fitter.options.family, self._scorer.score
        eta = np.concatenate(thread_map(lambda run: _whole(left_out, run), runs))
        null = self._null_left_out
        if score is auc or self._ignores_level:
            # Leaving a row out moves the intercept away from its class, which alone would rank every
            # pair the wrong way round, and correlate perfectly with -y.
            fitted = OneStep(self._fitter, self.null_path).linear(slice(0, 1), rows)
            eta -= null - fitted
            values = path.values[runs[0].start : runs[-1].stop]
            eta[~values.any(axis=tuple(range(1, values.ndim)))] = fitted
            null = fitted
        eta = np.concatenate([null, eta])
        parts = [rows.subset(sample) for sample in self._samples]
        with np.errstate(over="ignore", invalid="ignore"):
            scores = thread_map(
                lambda i: score(eta.take(self._samples[i], axis=2), parts[i], family),
                range(len(parts)),
                None if eta.size > _WORTH_THREADS else 1,
            )
            summary = summarize(np.array(scores), parts, self._scorer, family)
            if not (family.is_separable and score in _MEANS_OF_ROWS):
                summary[0] = score(eta, rows, family)
        return summary[:, 1:]

    @cached_property
    def _ignores_level(self) -> bool:
        """Whether a user's score only ranks or correlates: it ignores a shift, or a constant has none."""
        if self._scorer.score in (*_MEANS_OF_ROWS, misclassification, concordance):
            return False
        trial = np.random.default_rng(0).normal(size=self._null_left_out.shape)
        etas = np.concatenate([trial, trial + 1, 0 * trial])
        plain, shifted, constant = self._scorer.score(etas, self._rows, self._fitter.options.family)
        return bool(np.isclose(plain, shifted, rtol=_SAME_SCORE, atol=0) or np.isnan(constant))

    @cached_property
    def _null_left_out(self) -> Array:
        return _whole(OneStep(self._fitter, self.null_path), slice(0, 1))

    @cached_property
    def _samples(self) -> list[Array]:
        n, strata = len(self._rows), self._fitter.options.family.fold_strata(self._rows.y)
        most = n // _ROWS_PER_SAMPLE if strata is None else np.unique(strata, return_counts=True)[1].min()
        return make_folds(max(min(most, _SAMPLES), 2), n, None, strata, 0).tests


def _batches(runs: list[slice], size: int) -> list[list[slice]]:
    """Neighbouring runs, cut and grouped so that a group's predictions, `size` per lambda, stay few."""
    most = max(MOST_PREDICTIONS // size, 1)
    batches: list[list[slice]] = [[]]
    for run in runs:
        for piece in chunks(run.stop - run.start, most):
            if batches[-1] and run.start + piece.stop - batches[-1][0].start > most:
                batches.append([])
            batches[-1].append(slice(run.start + piece.start, run.start + piece.stop))
    return batches

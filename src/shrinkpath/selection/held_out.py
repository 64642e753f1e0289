"""Scoring the folds' paths on the rows that they held out."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import chain
from typing import Self

import numpy as np

from shrinkpath.arrays import Array
from shrinkpath.data import Dataset, Rows
from shrinkpath.errors import InputError
from shrinkpath.results import Path, Schema, Selection
from shrinkpath.runtime.threads import chunks, split
from shrinkpath.selection.folds import Folds
from shrinkpath.selection.means import scored, summarize
from shrinkpath.selection.scoring import Scorer, deviance, errors_from_moments, squared_error

_WIDE, _COLUMNS_PER_ROW = 2000, 4  # a path with more columns than these is far larger than its predictions
_BATCH = 2**21  # predictions held at once
_PARTS = 10  # of a single validation set, whose scores show how much its own varies


@dataclass(frozen=True)
class FoldFit:
    """What is kept of a fold's path: all of it or, if they are far smaller, its held-out predictors."""

    path: Path  # only the last lambda if there is `eta`
    eta: Array | None = None

    @classmethod
    def of(cls, path: Path, test: Dataset) -> Self:
        if isinstance(test, Rows) and len(path.columns) > max(_COLUMNS_PER_ROW * len(test), _WIDE):
            return cls(path.take(np.array([len(path) - 1])), _linear(path, test))
        return cls(path)

    def linear(self, index: int, test: Rows) -> Array:
        eta = (
            _linear(self.path.take(slice(index, index + 1)), test)[0] if self.eta is None else self.eta[index]
        )
        return np.array(eta)


class HeldOut:
    def __init__(self, data: Dataset, folds: Folds, schema: Schema, scorer: Scorer) -> None:
        self.data, self.folds, self.schema, self.scorer = data, folds, schema, scorer
        if scorer.ranks:
            data.in_memory(f"The score {scorer.name!r}, which ranks all rows at once,")
        self.tests = [data.subset(test) for test in folds.tests]
        self._check_training_sets()

    def _check_training_sets(self) -> None:
        """Fail before the work starts if a fold has nothing to learn from."""
        family, y, classes = self.schema.family, self.data.outcomes, self.schema.classes
        family.check_fittable(y, classes)
        if (
            family.fold_strata(y) is None
            and self.folds.trains is None
            and len(self.tests[0]) < len(self.data)
        ):
            return
        for fold in range(len(self.folds)):
            train = self.data.subset(self.folds.train(fold))
            try:
                if not len(train):
                    raise InputError("No row has a {sample_weight} above 0.")
                family.check_fittable(train.outcomes, classes)
            except InputError as error:
                error.place = f"In the training rows of fold {fold}: "
                error.args = (
                    error.args[0],
                    "Cross-validation needs each outcome in at least two rows, in different folds; merge or "
                    "drop it, or give {lam} as a number.",
                )
                raise

    @property
    def scores_by_moments(self) -> bool:
        is_squared = self.schema.family.is_least_squares and self.scorer.score is squared_error
        return is_squared and self.tests[0].has_moments

    def score(self, path: Path, train: Dataset, fold: int) -> Array:
        """The null model's score, then the path's."""
        test, fill = self.tests[fold], path.schema.features.fill
        if self.scores_by_moments and len(path.null_intercept) == 1:
            values = np.vstack([np.zeros(self.schema.n_features), path.coefs])
            moments = (test if fill is None else test.filled(fill)).moments()
            errors = errors_from_moments(values, np.append(path.null_intercept, path.intercepts), moments)
            if errors is not None:
                return errors
        if self.scorer.score is deviance and not self.schema.family.is_separable:
            return self._added_deviance(path, train, fold)
        return self._score_on(path, test)

    def _added_deviance(self, path: Path, train: Dataset, fold: int) -> Array:
        """A few held-out rows make poor risk sets, so score what they add to the training rows' deviance.

        See Verweij and van Houwelingen (1993).
        """
        both, family = self.data.in_memory("A Cox model"), self.schema.family
        if self.folds.trains is not None:
            both = both.subset(np.union1d(self.folds.trains[fold], self.folds.tests[fold]))
        target = family.target(both.y, both.shares, both.strata)
        losses = np.concatenate([family.evaluate(eta, target).losses for eta in _predictors(path, both)])
        added = (
            2 * losses * both.total_weight
            - np.append(path.null_deviance, path.deviances) * train.total_weight
        )
        return np.where(np.isnan(added), np.inf, added / self.tests[fold].total_weight)

    def _score_on(self, path: Path, data: Dataset) -> Array:
        return data.average(partial(_scores, path, self.scorer))

    def selection(self, rule: str, path: Path, fits: list[FoldFit], scores: Array) -> Selection:
        """From each fold's fit, and its scores as (folds, 1 + L)."""
        family = self.schema.family
        mean, se, gain_errors = summarize(scores, self.tests, self.scorer, family)
        if np.isnan(mean[1:]).all():
            raise InputError(
                "{scoring:{name!r}} cannot be computed: a fold has no rows to compare, or at every lambda "
                "some fold predicts a constant.",
                "Use fewer folds or another score.",
                name=self.scorer.name,
            )
        if len(scores) == 1:
            test = self.tests[0].in_memory("A single validation set")
            parts = [test.subset(part) for part in split(len(test), _PARTS)]
            part_scores = np.array([self._score_on(fits[0].path, part) for part in parts])
            _, se, gain_errors = summarize(part_scores[:, : len(mean)], parts, self.scorer, family)
        selection = scored(rule, path, self.scorer, mean, se, gain_errors)
        selection.fold_scores, selection._tests = scores[:, 1:], self.folds.tests
        if not self.data.is_streamed:
            selection._held_out = partial(self._predictions, fits, path.intercepts.shape[1:])
        return selection

    def _predictions(self, fits: list[FoldFit], outputs: tuple[int, ...], index: int) -> Array:
        """Each row's mean over the folds that held it out."""
        totals, counts = np.zeros((len(self.data), *outputs)), np.zeros(len(self.data))
        for rows, test, fit in zip(self.folds.tests, self.tests, fits, strict=True):
            eta = fit.linear(index, test.in_memory("A held-out prediction"))
            totals[rows] += self.schema.family.mean(eta.T.reshape(-1, *outputs))
            counts[rows] += 1
        return np.asarray((totals.T / np.where(counts > 0, counts, np.nan)).T)


def _predictors(path: Path, rows: Rows) -> Iterator[Array]:
    """The null model's, and then the path's in batches."""
    null = rows.with_offset(path.null_intercept[None, :, None] + np.zeros(len(rows)))
    etas = (_linear(path.take(piece), rows) for piece in chunks(len(path), _BATCH // null.size))
    return chain([null], etas)


def _scores(path: Path, scorer: Scorer, rows: Rows) -> Array:
    return np.concatenate([scorer.score(eta, rows, path.schema.family) for eta in _predictors(path, rows)])


def _linear(path: Path, rows: Rows) -> Array:
    return path.linear(rows if path.schema.features.fill is None else rows.filled(path.schema.features.fill))

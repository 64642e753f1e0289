"""Which rows train and which validate."""

import heapq
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from shrinkpath import checks
from shrinkpath.arrays import Array
from shrinkpath.data.set_moments import members
from shrinkpath.errors import InputError
from shrinkpath.runtime.threads import split

DEFAULT_FOLDS, FORWARD_FOLDS = 10, 5
_SMALL_STRATUM = 20  # rows; a tenth of so few holds hardly a pair to compare
_FEWEST_FOLDS = 5  # for the sake of whole strata; fewer would leave too little to train on


@dataclass(frozen=True)
class RandomSplits:
    """For `cv=`: hold out a random `share` of the rows (or of the groups), `repeats` times over."""

    repeats: int = 10
    share: float = 0.2

    def __post_init__(self) -> None:
        checks.whole_number(self.repeats, "RandomSplits' repeats", 1)
        if checks.number(self.share, "The share of rows to hold out", 0, 1) in (0, 1):
            raise InputError(
                "The share of rows to hold out must lie between 0 and 1, not {share}.", share=self.share
            )


@dataclass(frozen=True, eq=False)
class Blocks:
    """Folds of neighbours: in time, if each row's is given, and else in the order of the rows."""

    times: Array | None = None

    def labels(self, n_rows: int) -> Array:
        """Rows of one time share a block."""
        places = np.arange(n_rows) if self.times is None else np.searchsorted(np.sort(self.times), self.times)
        return np.unique(places * DEFAULT_FOLDS // n_rows, return_inverse=True)[1]


@dataclass(frozen=True)
class Folds:
    """Row indices. Without `trains`, each fold trains on all the rows that it does not hold out."""

    n_rows: int
    tests: list[Array]
    trains: list[Array] | None = None

    def __len__(self) -> int:
        return len(self.tests)

    def train(self, fold: int) -> Array:
        if self.trains is not None:
            return self.trains[fold]
        is_train = np.ones(self.n_rows, bool)
        is_train[self.tests[fold]] = False
        return is_train.nonzero()[0]

    @property
    def is_partition(self) -> bool:
        if self.trains is not None or sum(map(len, self.tests)) != self.n_rows:
            return False
        return bool(np.bincount(np.concatenate(self.tests)).max() == 1)

    def within(self, kept: Array) -> "Folds":
        """The same folds for the rows marked in `kept`, renumbered; a fold that validates nothing goes."""
        position = np.cumsum(kept) - 1
        live = [fold for fold, test in enumerate(self.tests) if kept[test].any()]

        def renumbered(indices: list[Array]) -> list[Array]:
            return [position[indices[fold][kept[indices[fold]]]] for fold in live]

        return Folds(int(kept.sum()), renumbered(self.tests), self.trains and renumbered(self.trains))


def make_folds(
    cv: Any, n_rows: int, groups: Any, strata: Array | None, seed: int, risk_strata: Array | None = None
) -> Folds:
    """The folds for a count, a share, RandomSplits, Blocks, "forward" or None.

    `strata` are spread evenly. Of Cox's `risk_strata`, the small ones stay whole, as groups do.
    """
    codes = None if groups is None else checks.labels(groups, "groups")[1]
    units, unit = (n_rows, "rows") if codes is None else (int(codes.max()) + 1, "groups")
    fold_count(2, units, unit)
    if isinstance(cv, Blocks):
        return _sparing_lone_classes(cv.labels(n_rows), strata)
    if isinstance(cv, str):
        if cv != "forward":
            raise InputError(
                "{cv}={given!r} is not known.",
                'Give a count, a share, "forward", a splitter or index pairs.',
                given=cv,
            )
        return forward(np.arange(n_rows) if codes is None else codes)
    if risk_strata is not None:
        codes = _with_small_strata(codes, risk_strata)
    if isinstance(cv, float | np.floating | RandomSplits):
        splits = cv if isinstance(cv, RandomSplits) else RandomSplits(1, float(cv))
        return Folds(
            n_rows, [_held_out(splits.share, n_rows, codes, strata, seed, r) for r in range(splits.repeats)]
        )
    count = fold_count(cv, units, unit)
    if codes is not None:
        count = min(count, int(codes.max()) + 1)
        group_strata = None if strata is None else rarest_per_group(codes, strata, np.bincount(strata))
        labels = group_folds(np.bincount(codes), group_strata, count, seed)[codes]
    elif strata is not None:
        totals = np.bincount(strata)
        return _sparing_lone_classes(
            stratified_folds(strata, np.zeros_like(totals), totals, count, seed), strata
        )
    else:
        labels = position_folds(0, n_rows, n_rows, count, seed)
    return Folds(n_rows, members(labels))


def lone_classes(totals: Array) -> Array:
    """Marks the classes of one row, which can only train, provided that two others are left to validate."""
    return np.asarray((totals == 1) & (np.count_nonzero(totals > 1) > 1))


def _sparing_lone_classes(labels: Array, strata: Array | None) -> Folds:
    tests = members(labels)
    if strata is not None and (is_lone := lone_classes(np.bincount(strata))).any():
        tests = [own for test in tests if len(own := test[~is_lone[strata[test]]])]
    return Folds(len(labels), tests)


def is_matched(strata: Array | None) -> bool:
    """Whether most rows lie in small strata, as in a matched study, where no row can be left out alone."""
    return strata is not None and 2 * len(_rows_in_small_strata(strata)) > len(strata)


def _rows_in_small_strata(strata: Array) -> Array:
    sizes = np.bincount(strata)[strata]
    return np.flatnonzero((sizes > 1) & (sizes <= _SMALL_STRATUM))


def _with_small_strata(groups: Array | None, strata: Array) -> Array | None:
    """The groups, joined so that each small stratum lies in one; as they were if that leaves too few."""
    from scipy.sparse import coo_array, csgraph

    rows = _rows_in_small_strata(strata)
    if not len(rows):
        return groups
    own = np.arange(len(strata)) if groups is None else groups
    anchors = np.zeros(strata.max() + 1, np.intp)  # one group of each stratum
    anchors[strata] = own
    links = coo_array((np.ones(len(rows)), (own[rows], anchors[strata[rows]])), (own.max() + 1,) * 2)
    count, joined = csgraph.connected_components(links, directed=False)
    joined = joined[own].astype(np.intp)
    is_lopsided = np.bincount(joined).max() > max(len(own) / 2, np.bincount(own).max())
    return groups if count < _FEWEST_FOLDS or is_lopsided else joined


def fold_count(cv: Any, units: int, unit: str) -> int:
    if units < 2:
        raise InputError(
            "{cv} needs at least 2 {unit}, and there is 1.", "Give {lam} as a number instead.", unit=unit
        )
    count = min(DEFAULT_FOLDS, units) if cv is None else checks.whole_number(cv, "cv", 2)
    if count > units:
        raise InputError(
            "{cv:{count}} asks for more folds than there are {unit} ({units}).",
            "Use at most {cv:{units}}.",
            count=count,
            unit=unit,
            units=units,
        )
    return count


def _shuffle_keys(start: int, stop: int, seed: int) -> Array:
    """A random key for each position, which depends on nothing else (the SplitMix64 generator)."""
    keys = np.arange(start, stop, dtype=np.uint64) + np.uint64((seed + 1) * 0xD1342543DE82EF95 % 2**64)
    for multiplier, shift in ((0x9E3779B97F4A7C15, 30), (0xBF58476D1CE4E5B9, 27), (0x94D049BB133111EB, 31)):
        keys *= np.uint64(multiplier)
        keys ^= keys >> np.uint64(shift)
    return keys


def position_folds(start: int, stop: int, total: int, count: int, seed: int) -> Array:
    """The fold of each row from `start` to `stop`: every run of `count` rows is a seeded permutation.

    Where the `total` cuts the last run short, its rows go to the first folds.
    """
    first, last = start // count * count, -(-stop // count) * count
    keys = _shuffle_keys(first, last, seed)
    keys[total - first :] = 2**64 - 1
    return keys.reshape(-1, count).argsort(axis=1).ravel()[start - first : stop - first]


def stratified_folds(strata: Array, before: Array, totals: Array, count: int, seed: int) -> Array:
    """The fold of each of some rows in order. Of each stratum's `totals`, `before` came earlier.

    A stratum is dealt out by position, and the next one starts at the fold where it stopped.
    """
    labels, dealt = np.empty(len(strata), np.intp), 0
    for own, start, total in zip(members(strata), before.tolist(), totals.tolist(), strict=False):
        labels[own] = (position_folds(start, start + len(own), total, count, seed + dealt) + dealt) % count
        dealt += total
    return labels


def group_folds(sizes: Array, strata: Array | None, count: int, seed: int) -> Array:
    """The fold of each group. Stratum by stratum, the next group joins the fold that has least of it."""
    strata = np.zeros(len(sizes), np.intp) if strata is None else strata
    # Large groups go first, which evens out the totals; groups of like size go in random order.
    order = np.lexsort((_shuffle_keys(0, len(sizes), seed), -np.log2(sizes).astype(int), strata))
    labels = np.empty(len(sizes), np.intp)
    loads, current = [(0, 0, fold) for fold in range(count)], None
    for group, size, stratum in zip(
        order.tolist(), sizes[order].tolist(), strata[order].tolist(), strict=True
    ):
        if stratum != current:
            loads, current = sorted((0, total, fold) for _, total, fold in loads), stratum
        own, total, labels[group] = fold_load = loads[0]
        heapq.heapreplace(loads, (own + size, total + size, fold_load[2]))
    return labels


def rarest_per_group(codes: Array, strata: Array, totals: Array) -> Array:
    rarity = totals.argsort(kind="stable").argsort()
    rarest = np.full(codes.max() + 1, len(rarity))
    np.minimum.at(rarest, codes, rarity[strata])
    return rarest


def _held_out(
    share: float, n_rows: int, codes: Array | None, strata: Array | None, seed: int, repeat: int
) -> Array:
    codes = np.arange(n_rows) if codes is None else codes
    units = int(codes.max()) + 1
    strata = (
        np.zeros(units, np.intp) if strata is None else rarest_per_group(codes, strata, np.bincount(strata))
    )
    keys = _shuffle_keys(repeat * units, (repeat + 1) * units, seed)
    is_held = np.zeros(units, bool)
    for stratum in np.unique(strata):
        own = np.flatnonzero(strata == stratum)
        count = min(max(round(share * len(own)), 1), len(own) - 1)
        is_held[own[keys[own].argsort()[:count]]] = True
    return np.flatnonzero(is_held[codes])


def forward(times: Array) -> Folds:
    """Cut time into stretches, and validate on each but the first with all that came before it."""
    stretches = split(int(times.max()) + 1, FORWARD_FOLDS + 1)[1:]
    tests = [np.flatnonzero((times >= part.start) & (times < part.stop)) for part in stretches]
    return Folds(len(times), tests, [np.flatnonzero(times < part.start) for part in stretches])


def numbered_folds(numbers: Array, kept: Array | None) -> list[tuple[Array, Array]]:
    """The (train, test) masks for each row's fold, where -1 always trains; or for one validation set."""
    if numbers.dtype == bool:
        return [(~numbers, numbers)]
    if kept is not None:  # a row that is left out needs no number of its own
        numbers = np.where(kept, numbers, numbers[kept.argmax()])
    labels, codes = checks.labels(numbers, "cv")
    if len(labels) < 2:
        raise InputError("{cv} puts every row in the same fold, which leaves none to train on.")
    return [(codes != code, codes == code) for code, label in enumerate(labels) if label != -1]


def given_folds(pairs: Iterable[Any], n_rows: int, groups: Any, kept: Array | None = None) -> Folds:
    """The user's (train, test) pairs, each as row numbers or as a mask. Only `kept` rows have a group."""
    codes = None if groups is None else checks.labels(groups, "groups")[1]
    if codes is not None and kept is not None:
        codes = np.where(kept, codes, -1 - np.arange(n_rows))
    trains, tests, are_complements = [], [], True
    for fold, pair in enumerate(pairs):
        if not isinstance(pair, tuple | list | np.ndarray) or len(pair) != 2:
            raise InputError(
                "{cv} must give (train, test) pairs of row numbers, and its item {fold} is not one.",
                fold=fold,
            )
        train, test = (_row_numbers(side, n_rows, fold) for side in pair)
        is_train = np.zeros(n_rows, bool)
        is_train[train] = True
        if np.count_nonzero(is_train[test]):
            raise InputError(
                "{cv}'s fold {fold} trains and validates on row {row}.",
                fold=fold,
                row=int(test[is_train[test]][0]),
            )
        if codes is not None and (shared := np.isin(codes[test], codes[train])).any():
            raise InputError(
                "{cv}'s fold {fold} has the group of row {row} on both sides.",
                "Give {cv} as a count, or use a splitter that takes groups.",
                fold=fold,
                row=int(test[shared][0]),
            )
        is_train[test] = True
        are_complements &= len(train) + len(test) == n_rows == int(np.count_nonzero(is_train))
        trains.append(train)
        tests.append(test)
    if not tests:
        raise InputError("{cv} gave no (train, test) pairs.", "A generator can be used only once.")
    return Folds(n_rows, tests, None if are_complements else trains)


def _row_numbers(side: Any, n_rows: int, fold: int) -> Array:
    index = np.asarray(side)
    if index.dtype == bool and index.shape == (n_rows,):
        index = np.flatnonzero(index)
    if index.size == 0:
        raise InputError("{cv}'s fold {fold} has no rows on one side.", fold=fold)
    # As unsigned numbers, the negative ones are too large.
    if index.ndim != 1 or index.dtype.kind not in "iu" or np.count_nonzero(index.astype(np.uint64) >= n_rows):
        raise InputError(
            "{cv}'s fold {fold} must hold row numbers from 0 to {last}, or a mask of the rows.",
            fold=fold,
            last=n_rows - 1,
        )
    return index.astype(np.intp, copy=False)

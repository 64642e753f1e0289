"""Where features enter and leave a path, found by solving between the grid's lambdas."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from shrinkpath.arrays import Array
from shrinkpath.path import PathFitter
from shrinkpath.penalties import L1
from shrinkpath.results import Path
from shrinkpath.runtime.threads import jobs
from shrinkpath.selection.search import DEPTH, Search
from shrinkpath.selection.sizes import by_output

_WIDTH = 1e-8  # an event is placed between two solved lambdas that differ by no more than this share
_MOST_ROUNDS = 60  # halving alone needs about 35


@dataclass(frozen=True)
class Event:
    """As lambda falls past `lam`, a coefficient moves off zero or returns to it."""

    lam: float
    feature: str
    kind: str  # "enters" or "leaves"
    column: int  # the feature's position
    sign: int  # of the coefficient while it is in the model
    output: Any = None  # the class, or the target's position, if there are several
    exact: bool = (
        True  # if not, `lam` is the first on the grid to show it: without the data, or for MCP and SCAD
    )

    @property
    def enters(self) -> bool:
        return self.kind == "enters"

    def __str__(self) -> str:
        whose = "" if self.output is None else f" for {self.output!r}"
        return f"{self.feature} {self.kind}{whose} {'at' if self.exact else 'by'} lambda {self.lam:.7g}"


def path_events(path: Path) -> list[Event]:
    """From the top of the path down to its smallest lambda. Features that never rest at 0 have none."""
    fitter = path._source
    if path.l1_ratio == 0 and path.options.bounds is None:
        return []
    if not isinstance(fitter, PathFitter) or not path.options.penalty.is_convex:
        return _events(_falling(path.take(path.lambdas > 0)), exact=False)
    path.require_unchanged()
    with jobs(path.options.n_jobs):
        if path.options.relax:  # the events are those of the shrunk path
            fitter = PathFitter(
                fitter.data, replace(path.options, relax=False, missing="error"), fitter.schema
            )
            path = fitter.solve(path.lambdas)
        search = Search(fitter)
        last = path.lambdas.min() or min(DEPTH * search.first, path.lambdas[path.lambdas > 0].min(initial=1))
        if last >= search.top:
            return []
        count = 2 + int(20 * np.log10(search.top / last))
        solved = search.solve(np.geomspace(search.top, last, count), path)
        for _ in range(_MOST_ROUNDS):
            if not len(trials := _trials(solved)):
                break
            solved = _falling(solved.followed_by(search.solve(trials, solved)))
    return _events(solved, exact=True)


def _falling(path: Path) -> Path:
    return path.take(np.unique(-path.lambdas, return_index=True)[1])


def _changes(path: Path) -> tuple[Array, Array, Array]:
    """Each change of a penalized coefficient's sign: the position before it, the output and the column."""
    signs = np.sign(by_output(path))
    # In a group or a refit, a coefficient passes through 0 freely.
    if path.options.relax or type(path.options.penalty) is not L1:
        signs = np.abs(signs)
    if path.options.penalty_factor is not None:
        signs *= path.options.penalty_factor[path.columns] > 0
    before, outputs, places = np.nonzero(signs[1:] != signs[:-1])
    return before, outputs, places


def _crossings(path: Path, before: Array, outputs: Array, places: Array) -> Array:
    """Where the line through a coefficient's two nearest nonzero values meets 0; NaN if there is none.

    The least-squares lasso is linear between events, so there this is exact.
    """
    lambdas, values = path.lambdas, by_output(path)
    enters = values[before, outputs, places] == 0
    near = before + enters
    # The second point must not be so near that rounding decides the slope.
    below = np.searchsorted(-lambdas, -lambdas[near] * (1 - 10 * _WIDTH))
    above = np.searchsorted(-lambdas, -lambdas[near] * (1 + 10 * _WIDTH)) - 1
    far = np.clip(np.where(enters, below, above), 0, len(path) - 1)
    first, second = values[near, outputs, places], values[far, outputs, places]
    rise = np.where((first * second > 0) & (first != second), second - first, np.nan)
    return np.asarray(lambdas[near] - first * (lambdas[far] - lambdas[near]) / rise)


def _trials(path: Path) -> Array:
    """Lambdas that narrow each interval with a change: its middle, and either side of the best guess."""
    before, outputs, places = _changes(path)
    high, low = path.lambdas[before], path.lambdas[before + 1]
    guess = _crossings(path, before, outputs, places)
    trials = np.array([np.sqrt(high * low), guess * (1 + _WIDTH / 3), guess * (1 - _WIDTH / 3)])
    return np.unique(trials[(low < trials) & (trials < high) & (high - low > _WIDTH * low)])[::-1]


def _events(path: Path, exact: bool) -> list[Event]:
    before, outputs, places = _changes(path)
    values, names, lambdas = by_output(path), path.feature_names, path.lambdas[before + 1]
    if exact:
        lambdas = np.fmin(np.fmax(_crossings(path, before, outputs, places), lambdas), path.lambdas[before])
    labels: list[Any] = [None]
    if values.shape[1] > 1:
        labels = list(range(values.shape[1])) if path.classes is None else path.classes.tolist()
    events = []
    for lam, i, k, place in zip(lambdas.tolist(), before, outputs, places, strict=True):
        column = int(path.columns[place])
        for kind, value in (("leaves", values[i, k, place]), ("enters", values[i + 1, k, place])):
            if value:
                events.append(Event(lam, names[column], kind, column, int(np.sign(value)), labels[k], exact))
    return sorted(events, key=lambda event: -event.lam)

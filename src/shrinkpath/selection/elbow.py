"""The L-curve, and its corner."""

from dataclasses import replace
from functools import reduce
from itertools import islice

import numpy as np

from shrinkpath.arrays import Array
from shrinkpath.errors import InputError
from shrinkpath.path import PathFitter
from shrinkpath.results import Fit, Path, Selection
from shrinkpath.results.fit import solved_at
from shrinkpath.selection.rule import Rule, Task
from shrinkpath.selection.sizes import penalty_sizes

# Bends are measured between chords of this length on the log-log curve. Without a least length, the
# point where the curve stops at least squares would always pass for the sharpest corner.
_CHORD = 0.1
_LEAST_TURN = np.radians(30)
_LEAST_FLATTENING = 5
_EXTENSIONS = 4  # as far again


def l_curve(path: Path) -> tuple[Array, Array]:
    """The norm of the residuals and that of the coefficients, at each of the path's lambdas.

    The first is the root of the deviance, with weights scaled to a mean of 1. The second is on the
    penalty's scale: |b|_2 for ridge, |b|_1 for lasso, and the penalty itself for an elastic net.
    """
    sizes = penalty_sizes(path)
    return np.sqrt(path.n_rows * np.maximum(path.deviances, 0)), sizes if path.l1_ratio else np.sqrt(sizes)


class Elbow(Rule):
    name = "elbow"
    needs_least_squares = needs_continuity = True
    refuses = ("relax", "adaptive")

    def fit(self, task: Task) -> Fit:
        selection = _select(*task.solved(task.options))
        return replace(solved_at(selection.path, selection.lam), selection=selection)


def _select(fitter: PathFitter, path: Path) -> Selection:
    """The lambda at which the log-log L-curve turns most sharply from falling to running flat."""
    curvatures = _curvatures_of(path)
    if path.l1_ratio and not curvatures.max() > 0:
        # The lasso's grid is made for prediction, and may end before the curve turns.
        path = reduce(Path.followed_by, islice(fitter.extensions(path), _EXTENSIONS), path)
        curvatures = _curvatures_of(path)
    if not curvatures.max() > 0:
        raise InputError(
            '{lam:"elbow"} found no corner in the L-curve over these lambdas. There is one only where small '
            "lambdas inflate the coefficients without improving the fit.",
            'Use {lam:"loo"} or {lam:"cv"}.',
        )
    return Selection("elbow", path, "curvature", curvatures, np.zeros(len(path)), greater_is_better=True)


def _curvatures_of(path: Path) -> Array:
    residuals, norms = l_curve(path)
    order = np.argsort(path.lambdas)
    order = order[(path.deviances[order] > 1e-14 * path.null_deviance) & (norms[order] > 0)]
    curvatures = np.zeros(len(path))
    if len(order) > 2:
        curvatures[order] = _curvatures(np.log(residuals[order]) + 1j * np.log(norms[order]))
    return curvatures


def _curvatures(points: Array) -> Array:
    """At points of the complex plane, by rising lambda; 0 for a bend that is too slight to be a corner."""
    along = np.append(0, np.abs(np.diff(points)).cumsum())
    inside = (along >= _CHORD) & (along <= along[-1] - _CHORD)
    # Directions run from -90 degrees, straight down, to 0, flat.
    arriving = np.angle(points - np.interp(along - _CHORD, along, points))
    leaving = np.angle(np.interp(along + _CHORD, along, points) - points)
    steepest_before = np.minimum.accumulate(np.where(inside, arriving, 0))
    flattest_after = np.maximum.accumulate(np.where(inside, leaving, -np.pi)[::-1])[::-1]
    # With much noise the residual has little room to grow, and even the flat leg is steep. It then
    # takes a long fall and a much gentler slope to make a corner.
    has_fallen = points.imag < points[0].imag - np.log(2)
    is_gentler = np.abs(np.tan(steepest_before)) >= _LEAST_FLATTENING * np.abs(np.tan(flattest_after))
    is_corner = (flattest_after - steepest_before >= _LEAST_TURN) | (has_fallen & is_gentler)
    is_corner &= steepest_before < -np.pi / 4
    turns = np.where(inside, leaving - arriving, 0)
    return np.where(is_corner | (turns < 0), turns / _CHORD, 0)

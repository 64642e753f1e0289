"""What the convenient ways in cost: data frames and estimators against arrays, and predicting one row."""

import time
import timeit
from functools import partial

from benchmarks import Unavailable
from benchmarks.workloads import ROWS

_SECONDS = 5
_FEWEST_RUNS = 3


def _extra_percent(plain, convenient):
    """By the best of several runs each, taken in turns so that both meet the same machine."""
    seconds = {plain: [], convenient: []}
    while len(seconds[plain]) < _FEWEST_RUNS or sum(map(sum, seconds.values())) < _SECONDS:
        for call, times in seconds.items():
            start = time.perf_counter()
            call()
            times.append(time.perf_counter() - start)
    return 100 * (min(seconds[convenient]) / min(seconds[plain]) - 1)


def frame_overhead(library, name, seed, scale):
    """`fit(frame, "y")` against `fit(X, y)`."""
    import shrinkpath as shrink

    try:
        module = __import__(library)
    except ImportError:
        raise Unavailable(f"{library} is not installed") from None
    problem = ROWS[name].make(seed, scale)
    frame = module.DataFrame({f"x{j}": column for j, column in enumerate(problem.X.T)} | {"y": problem.y})
    return _extra_percent(partial(shrink.fit, problem.X, problem.y), partial(shrink.fit, frame, "y"))


def estimator_overhead(name, seed, scale):
    import shrinkpath as shrink

    problem = ROWS[name].make(seed, scale)
    return _extra_percent(
        partial(shrink.fit, problem.X, problem.y), partial(shrink.Lasso().fit, problem.X, problem.y)
    )


def one_row_microseconds(through_estimator, seed, scale):
    import shrinkpath as shrink

    problem = ROWS["small"].make(seed, scale)
    model = shrink.Lasso().fit(problem.X, problem.y)
    predict = partial((model if through_estimator else model.fit_).predict, problem.X[:1])
    return min(timeit.repeat(predict, number=1000, repeat=5)) * 1000


# name: (function of seed and scale, limit, unit)
LIMITS = {
    **{
        f"{library}-{name}": (partial(frame_overhead, library, name), 10, "% more")
        for library in ["pandas", "polars"]
        for name in ["tall", "wide"]
    },
    **{f"estimator-{name}": (partial(estimator_overhead, name), 10, "% more") for name in ["tall", "wide"]},
    "predict-row": (partial(one_row_microseconds, False), 50, "us"),
    "predict-row-estimator": (partial(one_row_microseconds, True), 50, "us"),
}

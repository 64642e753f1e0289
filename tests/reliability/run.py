"""Check random problems: `python -m reliability.run START STOP`, from tests/, lists those that fail."""

import argparse
import re
import signal
import time
import warnings
from collections import defaultdict

import numpy as np
from oracle import Objective
from reliability.problems import problem

import shrinkpath as shrink


def check(case):
    """Assert that the answer is optimal, or that the error has the cause it names."""
    rows = np.arange(len(case.y))
    folds = [(rows[rows % 3 != k], rows[k::3]) for k in range(3)] if case.call == "cv" else []
    least = case.options.get("lambdas", np.ones(1)).min() if case.call != "fit" else case.lam
    least = min(least, case.lam) if case.call == "at" else least
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("error", RuntimeWarning)
            path, fit = _solve(case, folds)
    except ValueError as error:
        parts = [case, *(case.on_rows(train) for train, _ in folds)]
        if not any(_explains(part, least, error, case) for part in parts):
            raise
        return

    assert not case.unfittable(), "no error: the target cannot be fitted"
    objective = Objective(case.X, case.y, **case.options)
    if case.X.shape[0] * case.X.shape[1] < 20_000 or least > 0:
        assert not objective.is_separated(least), "separation missed: the best fit lies at infinity"
    if fit is not None:
        assert fit.lam == case.lam, "lambda changed: in the fit"
        objective.check_fit(fit)
    if path is not None:
        objective.check_path(path, most=4)
        _check_grid(case, objective, path)


def _solve(case, folds):
    if case.call == "fit":
        return None, shrink.fit(case.X, case.y, case.lam, **case.options)
    if case.call == "cv":
        selection = shrink.cross_validate(case.X, case.y, cv=folds, **case.options)
        assert not np.isnan([selection.mean, selection.se]).any(), "scores are NaN: in cross-validation"
        return selection.path, None
    path = shrink.fit_path(case.X, case.y, **case.options)
    return path, path.at(case.lam) if case.call == "at" else None


def _explains(part, lam, error, whole):
    words = part.unfittable()
    if part.options["family"] == "multinomial" and len(np.unique(part.y)) < len(np.unique(whole.y)):
        words = "class"
    if words:
        return words in str(error)
    if not isinstance(error, shrink.SeparationError):
        return False
    levels_off = part.options.get("penalty") in ("mcp", "scad")  # and so holds nothing back
    return Objective(part.X, part.y, **part.options).is_separated(0 if levels_off else lam)


def _check_grid(case, objective, path):
    if "lambdas" in case.options:
        assert np.array_equal(path.lambdas, case.options["lambdas"]), "lambda changed: in the given grid"
        return
    assert np.isfinite(path.lambdas).all(), "bad grid: not finite"
    assert (np.diff(path.lambdas) < 0).all(), "bad grid: not falling"
    assert len(path.lambdas) >= case.options["n_lambdas"] or path.stop_reason, "bad grid: cut in silence"
    if case.options["l1_ratio"] > 0:
        penalized = objective.factors[: case.X.shape[1]] > 0
        assert (path.coefs[0] == objective.rest)[..., penalized].all(), (
            "first lambda: a coefficient has moved"
        )


def _give_up(*_):
    raise TimeoutError("no answer: within the time limit")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("start", type=int)
    parser.add_argument("stop", type=int, nargs="?", help="without it, one seed runs and shows its traceback")
    parser.add_argument("--seconds", type=int, default=60, help="for one problem, before it counts as a hang")
    arguments = parser.parse_args()
    if arguments.stop is None:
        print(case := problem(arguments.start))
        return check(case)

    signal.signal(signal.SIGALRM, _give_up)
    failures = defaultdict(list)
    for seed in range(arguments.start, arguments.stop):
        case, began = problem(seed), time.perf_counter()
        signal.alarm(arguments.seconds)
        try:
            check(case)
        except Exception as error:
            kind = str(error) if isinstance(error, AssertionError) else f"{type(error).__name__} {error}"
            failures[re.split(r":|\d", kind)[0].strip()].append(seed)
            print(f"{seed}: {kind[:130]}\n    {case}", flush=True)
        signal.alarm(0)
        if (seconds := time.perf_counter() - began) > 5:
            print(f"{seed} took {seconds:.0f} s\n    {case}", flush=True)
    for kind, seeds in failures.items():
        print(f"{len(seeds):4} {kind}:", *seeds)
    print(f"{sum(map(len, failures.values()))} of {arguments.stop - arguments.start} failed")
    return bool(failures)


if __name__ == "__main__":
    raise SystemExit(main())

"""Problems that once failed, kept with their data so that no change to the generator can lose them.

To add one, from tests/: `python -m reliability.regressions SEED what-went-wrong`.
"""

import json
import sys
from pathlib import Path

import numpy as np
from reliability.problems import Problem, problem
from scipy import sparse

import shrinkpath as shrink

FOLDER = Path(__file__).with_name("cases")


def save(case, name):
    arrays = {key: value for key, value in case.options.items() if isinstance(value, np.ndarray)}
    options = {key: value for key, value in case.options.items() if key not in arrays}
    storage = case.X.format if sparse.issparse(case.X) else None
    rest = {"options": options, "call": case.call, "lam": case.lam, "traits": case.traits, "storage": storage}
    text = json.dumps(
        rest, default=lambda value: value.power if isinstance(value, shrink.Tweedie) else value.tolist()
    )
    X = case.X.toarray() if storage else case.X
    np.savez_compressed(FOLDER / name, X=X, y=case.y, rest=text.encode(), **arrays)


def load(name):
    with np.load(FOLDER / f"{name}.npz") as file:
        arrays = dict(file)
    X, y, rest = arrays.pop("X"), arrays.pop("y"), json.loads(arrays.pop("rest").item())
    options = rest.pop("options") | arrays
    if not isinstance(options["family"], str):
        options["family"] = shrink.Tweedie(options["family"])
    if "bounds" in options:
        options["bounds"] = tuple(
            np.array(side) if isinstance(side, list) else side for side in options["bounds"]
        )
    if storage := rest.pop("storage"):
        X = sparse.csr_array(X).asformat(storage)
    return Problem(X, y, options, **rest)


if __name__ == "__main__":
    save(problem(int(sys.argv[1])), sys.argv[2])

"""Every registered family and penalty, with the manual's examples and some norms as users write them."""

import re
from dataclasses import MISSING, dataclass, fields
from pathlib import Path

import cvxpy as cp
import numpy as np
from scipy.optimize import brentq

import shrinkpath as shrink

MANUAL = (Path(__file__).parents[1] / "docs" / "extending.md").read_text(encoding="utf-8")
EXAMPLES = {"__name__": "__main__"}
for block in re.findall(r"```python\n(.*?)```", MANUAL, re.DOTALL):
    if "class " in block:
        exec(block, EXAMPLES)


def soft_threshold(b, step):
    return np.sign(b) * np.maximum(np.abs(b) - step, 0)


@dataclass(frozen=True)
class Euclidean(shrink.Penalty):
    name = "euclidean"

    def value(self, b):
        return np.linalg.norm(b)

    def prox(self, b, step):
        return b * (1 - step / max(np.linalg.norm(b), step))

    def dual_norm(self, g):
        return np.linalg.norm(g)


@dataclass(frozen=True)
class Rising(shrink.Penalty):
    """An l1 norm that charges later features more, so it must be shown each in its place."""

    name = "rising"

    def weights(self, count):
        return np.linspace(1, 3, count)

    def value(self, b):
        return np.abs(b * self.weights(b.shape[-1])).sum()

    def prox(self, b, step):
        return soft_threshold(b, step * self.weights(b.shape[-1]))

    def dual_norm(self, g):
        return np.abs(g / self.weights(g.shape[-1])).max()


@dataclass(frozen=True)
class SparsePairs(shrink.Penalty):
    """The sparse-group lasso on pairs of neighbours, with a dual norm that is only found by a search."""

    name = "sparse_pairs"

    def norms(self, b):
        pairs = np.arange(b.shape[-1]) // 2
        return np.sqrt(np.bincount(pairs, (np.atleast_2d(b) ** 2).sum(axis=0))), pairs

    def value(self, b):
        return np.abs(b).sum() + self.norms(b)[0].sum()

    def prox(self, b, step):
        b = soft_threshold(b, step)
        norms, pairs = self.norms(b)
        return b * (1 - step / np.maximum(norms, step))[pairs]

    def dual_norm(self, g):
        if not (top := np.abs(g).max()):
            return 0.0
        return top * brentq(lambda t: self.norms(soft_threshold(g / top, t))[0].max() - t, 0, 1, xtol=1e-15)


def _one_of_each(base):
    """By name. A parameter without a default gets a value that suits a share as well as a size."""
    return {
        name: kind(
            **{field.name: 0.7 for field in fields(kind) if field.default is field.default_factory is MISSING}
        )
        for name, kind in base.registry.items()
    }


FAMILIES, PENALTIES = _one_of_each(shrink.Family), _one_of_each(shrink.Penalty)

# Of a table (features, outputs). A penalty that is not here still has to pass all the other checks.
IN_CVXPY = {
    "lasso": lambda B: cp.sum(cp.abs(B)),
    "group": lambda B: cp.sum(cp.norm(B, axis=1)),
    "euclidean": lambda B: cp.norm(B, "fro"),
    "largest": lambda B: cp.max(cp.abs(B)),
    "rising": lambda B: cp.sum(np.linspace(1, 3, B.shape[0]) @ cp.abs(B)),
    "sparse_pairs": lambda B: (
        cp.sum(cp.abs(B)) + sum(cp.norm(B[j : j + 2], "fro") for j in range(0, B.shape[0], 2))
    ),
}

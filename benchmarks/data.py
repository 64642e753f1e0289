"""Seeded and public data, scaled so that every contestant solves the same problem."""

import os
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy import sparse, special

from benchmarks import ROOT, Unavailable
from benchmarks.accuracy import null_gradient
from benchmarks.problem import Problem

N_LAMBDAS = 100
N_FOLDS = 10
SIGNAL_TO_NOISE = 3


@dataclass(frozen=True)
class Simulated:
    n: int
    p: int
    design: str = "ar"  # "ar": autoregressive, "pairs": all pairs alike, "zipf": sparse counts
    level: float = 0.5  # the correlation; for "zipf", the share of cells that are filled
    true: int = 40  # true coefficients, at most
    outputs: int = 1  # classes or targets
    log_odds: float = 0.0  # of the binomial intercept; negative makes the class rare
    times: int | None = None  # distinct survival times; None leaves them untied

    def draw(self, rng, scale, family, group_size):
        n = round(self.n * scale)
        p = max(1, round(self.p * scale / group_size)) * group_size
        X = scale_columns(getattr(self, f"_{self.design}")(rng, n, p))
        groups = rng.permutation(p // group_size)[: self.true // group_size]
        support = (groups[:, None] * group_size + np.arange(group_size)).ravel()
        signal = scale_columns(X[:, support] @ rng.standard_normal((support.size, self.outputs)))
        return X, self._response(rng, family, signal[:, 0] if self.outputs == 1 else signal)

    def _ar(self, rng, n, p):
        columns = rng.standard_normal((p, n))
        for j in range(1, p):
            columns[j] = self.level * columns[j - 1] + np.sqrt(1 - self.level**2) * columns[j]
        return columns.T

    def _pairs(self, rng, n, p):
        shared = np.sqrt(self.level) * rng.standard_normal((n, 1))
        return shared + np.sqrt(1 - self.level) * rng.standard_normal((n, p))

    def _zipf(self, rng, n, p):
        cells = round(self.level * n * p)
        frequency = 1 / (np.arange(p) + 10)  # the shift keeps the commonest columns from filling up
        where = rng.integers(n, size=cells), rng.choice(p, cells, p=frequency / frequency.sum())
        return sparse.csr_array((rng.exponential(size=cells), where), (n, p))

    def _response(self, rng, family, signal):
        eta = np.sqrt(SIGNAL_TO_NOISE) * signal
        if family == "gaussian":
            return eta + rng.standard_normal(eta.shape)
        if family == "binomial":
            return rng.binomial(1, special.expit(eta + self.log_odds))
        if family == "multinomial":
            return np.argmax(eta + rng.gumbel(size=eta.shape), axis=1)
        if family == "poisson":
            # With this mean and unit SD, the rates vary 3 times as much as the counts about them.
            return rng.poisson(np.exp(signal + 0.05))
        death, censoring = rng.exponential(np.exp(-eta)), rng.exponential(3, eta.size)
        rank = np.minimum(death, censoring).argsort().argsort()
        time = rank if self.times is None else rank * self.times // rank.size
        return np.column_stack([time + 1, death <= censoring])


@dataclass(frozen=True)
class Public:
    """A table in the folder SHRINKPATH_DATA. The seed only moves its folds, and it is never resized."""

    file: str
    target: str
    drop: tuple[str, ...] = ()
    matrix: str | None = None  # a sparse X, when the table holds only the target

    def draw(self, *_):
        import polars as pl

        folder = Path(os.environ.get("SHRINKPATH_DATA", ROOT.parent / "shared" / "data"))
        if not (folder / self.file).exists():
            raise Unavailable(f"no {self.file} in {folder}; set SHRINKPATH_DATA")
        table = pl.read_csv(folder / self.file, infer_schema_length=None).drop(self.drop)
        table = table.with_columns(pl.col(pl.String).rank("dense") - 1)  # the text columns have two levels
        if self.matrix:
            X = sparse.csr_array(sparse.load_npz(folder / self.matrix), dtype=float)
        else:
            X = table.drop(self.target).to_numpy().astype(float)
        return scale_columns(X), table[self.target].to_numpy()


def scale_columns(X):
    """Unit SD. Dense columns are centred too."""
    mean = X.mean(axis=0)
    if sparse.issparse(X):
        sd = np.sqrt(X.power(2).mean(axis=0) - mean**2)
        return sparse.csr_array(X @ sparse.diags_array(1 / np.where(sd > 0, sd, 1))).sorted_indices()
    return np.ascontiguousarray((X - mean) / X.std(axis=0))


@dataclass(frozen=True)
class Workload:
    source: Simulated | Public
    depth: float  # the last lambda over the first
    family: str = "gaussian"
    l1_ratio: float = 1.0
    mcp: bool = False
    group_size: int = 1
    bound: float | None = None
    weighted: bool = False
    dtype: str = "float64"
    last_only: bool = False  # solve the last lambda alone

    def make(self, seed=0, scale=1.0):
        rng = np.random.default_rng(seed)
        X, y = self.source.draw(rng, scale, self.family, self.group_size)
        # glmnet's elastic net is the same problem only when y has unit variance.
        y = scale_columns(y) if self.family == "gaussian" else y.astype(float)
        problem = Problem(
            X.astype(self.dtype, copy=False),
            y,
            lambdas=np.geomspace(1, self.depth, N_LAMBDAS)[-1 if self.last_only else 0 :],
            folds=rng.permutation(len(y)).astype("i4") % N_FOLDS,
            family=self.family,
            l1_ratio=self.l1_ratio,
            mcp=self.mcp,
            group_size=self.group_size,
            bound=self.bound,
            weights=rng.exponential(size=len(y)) if self.weighted else None,
        )
        problem.lambdas *= first_lambda(problem)
        return problem


def first_lambda(problem):
    """Where the first coefficient enters. Ridge has no such point, and starts close to the null model."""
    if problem.l1_ratio == 0:
        return 100 * max(1, problem.X.shape[1] / problem.X.shape[0])
    gradient = null_gradient(problem)
    if problem.family == "multinomial":
        gradient = gradient.reshape(-1, 1)
    blocks = gradient.reshape(len(gradient) // problem.group_size, -1)
    return np.linalg.norm(blocks, axis=1).max() / np.sqrt(problem.group_size) / problem.l1_ratio

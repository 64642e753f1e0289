"""The rows of the benchmark. For profiling: `problem = ROWS["wide"].make()`, then
`shrinkpath.fit_path(problem.X, problem.y, **problem.options())`.
"""

import hashlib
from dataclasses import dataclass, replace

from benchmarks import CACHE
from benchmarks.data import Public, Simulated, Workload
from benchmarks.problem import Problem


@dataclass(frozen=True)
class Row:
    workload: Workload
    floor: float = 2
    goal: float | None = None
    task: str = "path"  # or "cv" (10 folds), or "loo" (ridge, chosen by leave-one-out)
    lead: str = "glmnet"  # the peer to tune first; a good guess lets the slow ones be dropped early

    def folder(self, seed=0, scale=1.0):
        definition = repr((self.workload, seed, float(scale)))
        return CACHE / "rows" / hashlib.sha256(definition.encode()).hexdigest()[:16]

    def make(self, seed=0, scale=1.0):
        folder = self.folder(seed, scale)
        if not (folder / "problem.json").exists():
            self.workload.make(seed, scale).save(folder)
        return Problem.load(folder)


def simulated(n, p, depth, design="ar", level=0.5, **options):
    """A workload from the fields of Simulated and of Workload, in one call."""
    source = {name: options.pop(name) for name in Simulated.__dataclass_fields__ if name in options}
    return Workload(Simulated(n, p, design, level, **source), depth, **options)


PATHS = {
    "small": Row(simulated(400, 30, 1e-4, "ar", 0.7), 3, 8),
    "tall": Row(simulated(100_000, 200, 1e-4), 2, 3, lead="scikit-learn"),
    "correlated": Row(simulated(2000, 800, 1e-3, "pairs", 0.8), 12, 30),
    "wide": Row(simulated(500, 40_000, 1e-2), 3, 8, lead="adelie"),
    "wide-enet": Row(simulated(200, 10_000, 1e-2, "pairs", l1_ratio=0.5), 2, 6),
    "sparse": Row(simulated(10_000, 50_000, 5e-2, "zipf", 1e-3, true=300), 2, 5),
    "logit-tall": Row(simulated(50_000, 100, 1e-4, family="binomial"), 3, 10, lead="adelie"),
    "logit-wide": Row(simulated(400, 20_000, 1e-2, family="binomial"), 2, 5, lead="adelie"),
    "poisson": Row(simulated(10_000, 200, 1e-3, "pairs", family="poisson"), 3, 10),
}


def cross_validated(name, floor, goal):
    return replace(PATHS[name], floor=floor, goal=goal, task="cv")


def ridge_loo(n, p, floor, goal=None, **options):
    return Row(simulated(n, p, 1e-6, l1_ratio=0, **options), floor, goal, "loo", "scikit-learn")


GROUPS = {
    "paths": PATHS,
    "cv": {
        "cv-small": cross_validated("small", 8, 20),
        "cv-tall": cross_validated("tall", 20, 40),
        "cv-correlated": cross_validated("correlated", 20, 60),
        "cv-wide-enet": cross_validated("wide-enet", 4, 12),
        "cv-logit-wide": cross_validated("logit-wide", 4, 12),
    },
    "loo": {
        "loo-tall": ridge_loo(50_000, 200, 25, 60),
        "loo-wide": ridge_loo(500, 20_000, 3, 5),
    },
    "real": {
        "gasoline": Row(Workload(Public("gasoline.csv", "octane"), 1e-2)),
        "riboflavin": Row(Workload(Public("riboflavin.csv.gz", "y"), 1e-2)),
        "diabetes64": Row(Workload(Public("diabetes64.csv", "y"), 1e-4)),
        "sms": Row(Workload(Public("sms_y.csv", "spam", matrix="sms_X.npz"), 1e-2)),
    },
    "families": {
        "multinomial": Row(simulated(2000, 100, 1e-3, family="multinomial", outputs=5), 2, 5),
        "cox": Row(simulated(3000, 200, 1e-3, family="cox"), 2, 5, lead="adelie"),
        "logit-sparse": Row(simulated(5000, 20_000, 5e-2, "zipf", 2e-3, true=300, family="binomial"), 2, 5),
    },
    "penalties": {
        "group-lasso": Row(simulated(500, 10_000, 1e-2, group_size=5), 2, 4, lead="adelie"),
        "multi-task": Row(simulated(300, 3000, 2e-2, outputs=10), 2),
        "ridge-targets": ridge_loo(1000, 300, 3, outputs=1000),
        "mcp": Row(simulated(500, 5000, 5e-2, mcp=True), 2, lead="skglm"),
    },
    "untuned": {
        "square": Row(simulated(500, 480, 1e-3)),
        "many-active": Row(simulated(3000, 4000, 2e-2, true=2000)),
        "correlation-0.99": Row(simulated(500, 200, 1e-3, "ar", 0.99)),
        "float32": Row(simulated(5000, 1000, 1e-3, dtype="float32"), lead="scikit-learn"),
        "cox-ties": Row(simulated(2000, 100, 1e-3, family="cox", times=10), lead="adelie"),
        "rare-class": Row(simulated(10_000, 100, 1e-3, family="binomial", log_odds=-6)),
        "weights": Row(simulated(1000, 3000, 2e-2, weighted=True)),
        "bounds": Row(simulated(1000, 500, 1e-3, bound=0.1)),
        "one-lambda": Row(simulated(1000, 5000, 1e-1, last_only=True)),
        "one-lambda-tall": Row(simulated(20_000, 500, 1e-1, last_only=True), lead="scikit-learn"),
        "saheart": Row(Workload(Public("saheart.csv", "chd", ("row.names",)), 1e-4, "binomial")),
        "spambase": Row(Workload(Public("spambase.csv", "spam", ("test",)), 1e-4, "binomial")),
        "golub": Row(Workload(Public("golub.csv.gz", "cancer", ("split",)), 1e-2, "binomial")),
        "ridge-path": Row(simulated(2000, 500, 1e-6, l1_ratio=0), lead="scikit-learn"),
    },
}
ROWS = {name: row for group in GROUPS.values() for name, row in group.items()}

"""One regression problem, stored as raw arrays that Python and R can both read."""

import json
from dataclasses import dataclass

import numpy as np
from scipy import sparse

MCP_GAMMA = 3.0


@dataclass
class Problem:
    X: np.ndarray | sparse.csr_array
    y: np.ndarray
    lambdas: np.ndarray
    folds: np.ndarray  # the fold of each row, from 0
    family: str = "gaussian"
    l1_ratio: float = 1.0
    mcp: bool = False
    group_size: int = 1  # adjacent columns that are penalized together
    bound: float | None = None  # on the magnitude of each coefficient
    weights: np.ndarray | None = None

    @property
    def is_sparse(self):
        return sparse.issparse(self.X)

    @property
    def is_multitask(self):
        return self.family == "gaussian" and self.y.ndim == 2

    def splits(self):
        held_out = [self.folds == fold for fold in np.unique(self.folds)]
        return [(np.flatnonzero(~rows), np.flatnonzero(rows)) for rows in held_out]

    def options(self):
        """The keywords that state this problem to shrinkpath."""
        options = {"family": self.family, "lambdas": self.lambdas, "standardize": False}
        if self.mcp:
            options["penalty"] = "mcp"
        elif self.l1_ratio == 0:
            options["penalty"] = "ridge"
        elif self.l1_ratio < 1:
            options["l1_ratio"] = self.l1_ratio
        if self.group_size > 1:
            options["feature_groups"] = np.arange(self.X.shape[1]) // self.group_size
        if self.bound is not None:
            options["bounds"] = (-self.bound, self.bound)
        if self.weights is not None:
            options["sample_weight"] = self.weights
        return options

    def save(self, folder):
        folder.mkdir(parents=True, exist_ok=True)
        fields = vars(self) | {"shape": self.X.shape, "arrays": {}}
        if self.is_sparse:
            X = fields.pop("X")
            fields |= {"data": X.data, "indices": X.indices.astype("i4"), "indptr": X.indptr.astype("i4")}
        for name in [name for name, value in fields.items() if isinstance(value, np.ndarray)]:
            array = fields.pop(name)
            array.tofile(folder / f"{name}.bin")
            fields["arrays"][name] = {"dtype": array.dtype.name, "shape": array.shape}
        (folder / "problem.json").write_text(json.dumps(fields))

    @classmethod
    def load(cls, folder):
        fields = json.loads((folder / "problem.json").read_text())
        for name, array in fields.pop("arrays").items():
            fields[name] = np.fromfile(folder / f"{name}.bin", array["dtype"]).reshape(array["shape"])
        shape = tuple(fields.pop("shape"))
        if "X" not in fields:
            fields["X"] = sparse.csr_array(tuple(map(fields.pop, ["data", "indices", "indptr"])), shape)
        return cls(**fields)

"""What a model expects of its input, and what its output means."""

from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from shrinkpath import checks
from shrinkpath.arrays import Array
from shrinkpath.design import Matrix, as_matrix
from shrinkpath.errors import suggest
from shrinkpath.families import Family
from shrinkpath.families.family import ClassFamily


class Encoder(Protocol):
    """Turns the user's input, such as a table, into the model's features."""

    @property
    def feature_names(self) -> tuple[str, ...]: ...

    def transform(self, X: Any, /) -> Any: ...


@dataclass(frozen=True, eq=False)
class Schema:
    family: Family
    n_features: int
    encoder: Encoder | None = None
    classes: Array | None = None
    strata: Array | None = None  # Cox's distinct labels
    has_offset: bool = False
    fill: Array | None = None  # what stands in for a missing number in each column
    target: str | None = None  # its name, if it had one
    n_without_target: int = 0  # rows of a table that were left out for that reason

    @property
    def feature_names(self) -> list[str]:
        return list(self.encoder.feature_names) if self.encoder else [f"x{j}" for j in range(self.n_features)]

    def matrix(self, X: Any) -> Matrix:
        """New rows as the model's features. An array is taken as those features already."""
        if self.encoder and hasattr(X, "columns"):
            X = self.encoder.transform(X)
        matrix = as_matrix(X)
        if matrix.shape[1] != self.n_features:
            if matrix.shape[0] != self.n_features or np.ndim(X) != 1:
                raise ValueError(f"X has {matrix.shape[1]} columns, but the model has {self.n_features}.")
            matrix = as_matrix(matrix.toarray().T)
        return matrix if self.fill is None else matrix.filled(self.fill)

    def refuse_not_finite(self, X: Matrix, allow_nan: bool = False) -> None:
        if found := X.first_not_finite(allow_nan):
            row, column, value = found
            name = repr(self.feature_names[column]) if self.encoder else column
            way_out = (
                'Drop the row, or fit with missing="impute".' if np.isnan(value) else "Drop or fix that row."
            )
            raise ValueError(f"X is {checks.spelled(value)} at row {row}, column {name}. {way_out}")

    def respond(self, eta: Array, offset: Any, kind: str, is_path: bool) -> Array:
        """Predictions from linear predictors, (n, [L,] [K]), that still lack the offset."""
        if offset is not None:
            offset = checks.finite_floats(offset, "offset")
            shape = (len(eta), *eta.shape[1 + is_path :])
            if offset.shape not in ((), shape[:1], shape):
                raise ValueError(f"offset must have shape {shape}, one value per row, not {offset.shape}.")
            along = (*offset.shape[:1], *[1] * (eta.ndim - offset.ndim), *offset.shape[1:])
            eta = eta + offset.reshape(along)
        elif self.has_offset:
            raise ValueError(
                "This model was fitted with an offset, so predict needs offset= too (0 for none)."
            )
        if kind == "mean":
            return self.family.mean(eta)
        if kind == "link":
            return eta
        if kind != "label":
            raise ValueError(f"kind={kind!r} is not known. {suggest(kind, ['mean', 'link', 'label'])}")
        if not isinstance(self.family, ClassFamily) or self.classes is None:
            raise ValueError(f'kind="label" needs classes, and the {self.family.name} family has none.')
        return np.asarray(self.classes[self.family.classify(eta)])

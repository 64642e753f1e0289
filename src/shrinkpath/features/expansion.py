"""A basis as a model's encoder, so that the model predicts from raw x."""

from dataclasses import dataclass
from typing import Any, Self

from shrinkpath.arrays import Array
from shrinkpath.features.basis import Basis
from shrinkpath.features.encoding import Encoding
from shrinkpath.io.frames import is_frame
from shrinkpath.io.names import listing


@dataclass(frozen=True, eq=False)
class Expansion:
    basis: Basis  # fitted
    encoding: Encoding | None  # of the columns that it expands, if they came in a frame

    @classmethod
    def learn(cls, basis: Any, X: Any, encoding: Encoding | None) -> Self:
        """The user's own basis is left as it was."""
        if not isinstance(basis, Basis):
            raise ValueError(f'basis must be like shrinkpath.Basis("legendre", 5), not {basis!r}.')
        if encoding and (
            others := [name for name in encoding.columns if name not in encoding.number_columns]
        ):
            raise ValueError(
                f"basis expands numbers, and {listing(others)} holds categories. Drop it, "
                "or expand the other columns yourself with the basis's fit_transform."
            )
        return cls(Basis(**basis.get_params()).fit(X), encoding)

    @property
    def feature_names(self) -> tuple[str, ...]:
        return self.basis.feature_names

    @property
    def sources(self) -> list[int]:
        """The position of the column that each feature comes from; -1 for the constant."""
        return [-1, *(j for j in range(self.basis.n_features_in_) for _ in range(self.basis.degree))]

    def as_table(self, X: Any) -> Any:
        table = self.encoding and self.encoding.as_table(X)
        return X if table is None else table

    def transform(self, X: Any) -> Any:
        return self.basis.transform(self.encoding.transform(X) if self.encoding and is_frame(X) else X)

    def column(self, frame: Any, name: str) -> Array | None:
        return Encoding.column(frame, name) if is_frame(frame) else None

    def unseen_levels(self, frame: Any) -> dict[str, dict[str, int]]:
        return {}

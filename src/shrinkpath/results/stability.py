"""How often each feature is selected."""

from dataclasses import dataclass, field

import numpy as np

from shrinkpath.arrays import Array


@dataclass(frozen=True, eq=False, repr=False)
class Stability:
    """`frequencies` holds the share of half-samples that selected each feature.

    The counts are of penalized features, or of whole groups if `is_grouped`.
    """

    frequencies: Array
    feature_names: list[str]
    threshold: float
    n_samples: int
    mean_selected: float  # by one half-sample
    n_candidates: int
    is_unpenalized: Array  # such features are in every model, and so are not selections
    is_grouped: bool = False
    decoy_chance: float | None = None  # that a half selects a useless feature, if decoys limited it
    rivals: list[Array] = field(
        default_factory=list
    )  # positions of near-copies that are stable only together

    @property
    def support(self) -> Array:
        """Whether each feature was selected often enough."""
        return np.asarray((self.frequencies >= self.threshold) & ~self.is_unpenalized)

    @property
    def ranking(self) -> Array:
        """The positions of the features that were ever selected, the most frequent first."""
        order = np.argsort(-self.frequencies, kind="stable")
        return order[(self.frequencies[order] > 0) & ~self.is_unpenalized[order]]

    @property
    def selected(self) -> list[str]:
        """The names of the stable features, the most frequent first."""
        return [self.feature_names[j] for j in self.ranking[: self.support.sum()]]

    @property
    def bound(self) -> float:
        """The expected number of false selections is at most this (Shah and Samworth 2013)."""
        chance = min(self.mean_selected / self.n_candidates, self.decoy_chance or 1.0)
        return self.n_candidates * chance**2 / (2 * self.threshold - 1)

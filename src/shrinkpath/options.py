"""The options that the fitting functions share, checked once."""

from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from shrinkpath import checks
from shrinkpath.arrays import Array
from shrinkpath.errors import suggest
from shrinkpath.families import Family, Gaussian, as_family

_L1_RATIOS = {"lasso": 1.0, "ridge": 0.0, "enet": 0.5, "mcp": 1.0, "scad": 1.0}
_CONCAVITIES = {"mcp": (3.0, 1), "scad": (3.7, 2)}  # the default, and what it must exceed
_MOST_LAMBDAS = 100_000


@dataclass(frozen=True, eq=False)
class Options:
    """How to fit. Whatever has one value per row belongs to the data instead."""

    family: Family = field(default_factory=Gaussian)
    l1_ratio: float = 1.0
    lambdas: Array | None = None
    n_lambdas: int = 100
    objective: str = "mean"
    standardize: bool = True
    fit_intercept: bool = True
    penalty_factor: Array | None = None  # one per column
    bounds: Array | None = None  # (2, columns), in the user's units
    feature_groups: Array | None = None  # each column's group, counted from 0
    concave: str | None = None  # "mcp" or "scad", in place of the l1 term
    concavity: float | None = None
    adaptive: bool = False
    relax: bool = False
    missing: str = "error"
    tol: float = 1e-6
    n_jobs: int = -1
    progress: bool | None = None

    @classmethod
    def checked(
        cls,
        n_features: int,
        *,
        family: Any = "gaussian",
        penalty: Any = None,
        l1_ratio: Any = None,
        lambdas: Any = None,
        n_lambdas: Any = 100,
        objective: Any = "mean",
        standardize: Any = True,
        fit_intercept: Any = True,
        penalty_factor: Any = None,
        bounds: Any = None,
        feature_groups: Any = None,
        concavity: Any = None,
        adaptive: Any = False,
        relax: Any = False,
        missing: Any = "error",
        tol: Any = 1e-6,
        n_jobs: Any = -1,
        progress: Any = None,
    ) -> Self:
        factors = None if penalty_factor is None else _penalty_factors(penalty_factor, n_features)
        if n_lambdas != 100 and checks.whole_number(n_lambdas, "n_lambdas", 1) > _MOST_LAMBDAS:
            raise ValueError(f"n_lambdas is {n_lambdas:,}, and the limit is {_MOST_LAMBDAS:,}.")
        if n_jobs == 0:
            raise ValueError("n_jobs must not be 0. Use 1 for one thread or -1 for all cores.")
        ratio = _l1_ratio(penalty, l1_ratio)
        return cls(
            family=as_family(family),
            l1_ratio=ratio,
            lambdas=None if lambdas is None else _lambdas(lambdas),
            n_lambdas=int(n_lambdas),
            objective=_choice(objective, "objective", ("mean", "sum")),
            standardize=_switch(standardize, "standardize"),
            fit_intercept=_switch(fit_intercept, "fit_intercept"),
            penalty_factor=factors,
            bounds=None if bounds is None else _bounds(bounds, n_features, factors),
            feature_groups=None if feature_groups is None else _feature_groups(feature_groups, n_features),
            concave=penalty if penalty in _CONCAVITIES else None,
            concavity=_concavity(penalty, concavity),
            adaptive=_switch(adaptive, "adaptive"),
            relax=_switch(relax, "relax"),
            missing=_choice(missing, "missing", ("error", "impute")),
            tol=checks.number(tol, "tol", 1e-15, 1),
            n_jobs=1 if n_jobs is None else checks.whole_number(n_jobs, "n_jobs", -1024),
            progress=None if progress is None else _switch(progress, "progress"),
        )

    @property
    def penalty(self) -> str:
        return self.concave or {1.0: "lasso", 0.0: "ridge"}.get(self.l1_ratio, "enet")

    def is_grouped(self, n_outputs: int) -> bool:
        """Whether the l1 term takes the Euclidean norm of several coefficients at a time."""
        if self.l1_ratio == 0:
            return False
        if self.feature_groups is None:
            return n_outputs > 1 and isinstance(self.family, Gaussian)
        return n_outputs > 1 or bool(self.feature_groups.max(initial=-1) + 1 < len(self.feature_groups))

    def group_weights(self, n_features: int) -> tuple[Array, Array]:
        """Each column's group, and the root of that group's size.

        A column with a penalty factor of 0 or inf is taken out of its group, and stands alone.
        """
        groups = np.arange(n_features) if self.feature_groups is None else self.feature_groups
        if (factors := self.penalty_factor) is not None:
            groups = np.where((factors > 0) & (factors < np.inf), groups, n_features + np.arange(n_features))
        return groups, np.sqrt(np.bincount(groups))[groups]

    def check_penalty(self, n_outputs: int) -> None:
        """Refuse what cannot be combined, which depends on the shape of y."""
        if self.is_grouped(n_outputs):
            what = "several targets" if self.feature_groups is None else "feature_groups"
            instead = "fit each target alone" if self.feature_groups is None else "leave out feature_groups"
            if self.concave:
                raise ValueError(
                    f'penalty={self.concave!r} does not apply to {what}. Use "lasso" or "enet", or {instead}.'
                )
            if self.bounds is not None:
                raise ValueError(
                    f"bounds do not apply to a lasso with {what}. Drop the bounds, or {instead}."
                )
        if self.concave and self.bounds is not None:
            for side, is_past in zip(self.bounds, (self.bounds[0] > 0, self.bounds[1] < 0), strict=True):
                why = f"With penalty={self.concave!r}, bounds must allow a coefficient of 0."
                checks.refuse(is_past, side, "One of the bounds", why, "column")

    @property
    def centred(self) -> bool:
        """Whether columns lose their means. Cox has no intercept, but is blind to a shift."""
        return self.fit_intercept or not self.family.has_intercept

    def as_mean_objective(self, total_weight: float) -> tuple[float, float]:
        """The factor on lambda, and the l1_ratio, that state this problem with objective="mean"."""
        a = self.l1_ratio
        return (1.0, a) if self.objective == "mean" else ((2 - a) / (2 * total_weight), a / (2 - a))


def _choice(value: Any, name: str, choices: Any) -> str:
    if not isinstance(value, str) or value not in choices:
        raise ValueError(f"{name}={value!r} is not known. {suggest(value, choices)}")
    return value


def _switch(value: Any, name: str) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise ValueError(f"{name} must be True or False, not {value!r}.")
    return bool(value)


def _l1_ratio(penalty: Any, l1_ratio: Any) -> float:
    named = _L1_RATIOS["lasso" if penalty is None else _choice(penalty, "penalty", _L1_RATIOS)]
    if l1_ratio is None:
        return named
    ratio = checks.number(l1_ratio, "l1_ratio", 0, 1)
    if penalty not in (None, "enet") and ratio != named:
        raise ValueError(
            f"penalty={penalty!r} means l1_ratio={named:g}, not {ratio:g}. Give only one of them."
        )
    return ratio


def _concavity(penalty: str | None, concavity: Any) -> float | None:
    if penalty not in _CONCAVITIES:
        if concavity is not None:
            raise ValueError(
                'concavity applies to penalty="mcp" and "scad" only. Choose one, or leave it out.'
            )
        return None
    default, floor = _CONCAVITIES[penalty]
    value = default if concavity is None else checks.number(concavity, "concavity", floor)
    if value == floor:
        raise ValueError(
            f"concavity must be above {floor} for penalty={penalty!r}. The default is {default:g}."
        )
    return value


def _feature_groups(labels: Any, n_features: int) -> Array:
    """Each column's group, counted from 0."""
    try:
        array = checks.as_values(labels)
    except ValueError:  # lists of unlike lengths
        array = np.empty(())
    if array.shape != (n_features,):
        raise ValueError(
            f"feature_groups must have one label for each of the {n_features} columns, such as [0, 0, 1, ...]"
            + (f", not shape {array.shape}." if array.ndim else ".")
        )
    try:
        return checks.labels(array, "feature_groups")[1]
    except ValueError as error:
        message = str(error).replace("drop or fix that row", "a column may have one of its own")
        raise ValueError(message.replace("row", "column")) from None


def _lambdas(values: Any) -> Array:
    lambdas = np.array(checks.floats(values, "lambdas"), ndmin=1)
    if lambdas.ndim != 1 or not 0 < len(lambdas) <= _MOST_LAMBDAS:
        raise ValueError(
            f"lambdas must be a list of 1 to {_MOST_LAMBDAS:,} numbers; its shape is {lambdas.shape}."
        )
    if not (lambdas.min() >= 0 and lambdas.max() < np.inf):
        bad = ~((lambdas >= 0) & (lambdas < np.inf))
        checks.refuse(bad, lambdas, "lambdas", "A lambda must be finite and not negative.", "position")
    return lambdas


def _per_column(values: Any, name: str, n_features: int) -> Array:
    array = checks.floats(values, name)
    if array.shape not in ((), (n_features,)):
        raise ValueError(
            f"{name} must have one value for each of the {n_features} columns, not shape {array.shape}."
        )
    checks.refuse(np.isnan(array), array, name, "Give a number.", "column")
    return np.full(n_features, array)


def _penalty_factors(values: Any, n_features: int) -> Array:
    factors = _per_column(values, "penalty_factor", n_features)
    checks.refuse(
        factors < 0, factors, "penalty_factor", "Use 0 for no penalty and inf to exclude.", "column"
    )
    return factors


def _bounds(bounds: Any, n_features: int, factors: Array | None) -> Array | None:
    if not isinstance(bounds, tuple | list | np.ndarray) or len(bounds) != 2:
        raise ValueError("bounds must be a pair (lower, upper), each a number, one per column, or None.")
    lower, upper = (
        _per_column(open_end if side is None else side, "bounds", n_features)
        for side, open_end in zip(bounds, (-np.inf, np.inf), strict=True)
    )
    empty = (lower > upper) | (lower == np.inf) | (upper == -np.inf)
    checks.refuse(
        empty, lower, "The lower of the bounds", "No value lies between it and the upper one.", "column"
    )
    if factors is not None:
        clash = (factors == np.inf) & ((lower > 0) | (upper < 0))
        checks.refuse(
            clash, factors, "penalty_factor", "That makes its coefficient 0, which bounds forbid.", "column"
        )
    return np.array([lower, upper]) if np.isfinite([lower, upper]).any() else None

"""The options that the fitting functions share, checked once."""

from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from shrinkpath import checks
from shrinkpath.arrays import Array
from shrinkpath.errors import InputError
from shrinkpath.families import Family, Gaussian, as_family
from shrinkpath.penalties import L1, Concave, GroupNorm, Penalty

_L1_RATIOS = {"lasso": 1.0, "ridge": 0.0, "enet": 0.5}  # the names that stand for L1 with a ridge part
_MOST_LAMBDAS = 100_000


@dataclass(frozen=True, eq=False)
class Options:
    """How to fit. Whatever has one value per row belongs to the data instead."""

    family: Family = field(default_factory=Gaussian)
    penalty: Penalty = field(default_factory=L1)
    l1_ratio: float = 1.0  # the penalty's share; the rest is ridge
    lambdas: Array | None = None
    n_lambdas: int = 100
    objective: str = "mean"
    standardize: bool = True
    fit_intercept: bool = True
    penalty_factor: Array | None = None  # one per column
    bounds: Array | None = None  # (2, columns), in the user's units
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
            raise InputError(
                "{n_lambdas} is {given:,}, and the limit is {most:,}.",
                argument="n_lambdas",
                given=n_lambdas,
                most=_MOST_LAMBDAS,
            )
        if n_jobs == 0:
            raise InputError(
                "{n_jobs} must not be 0.", "Use 1 for one thread or -1 for all cores.", argument="n_jobs"
            )
        ratio, penalty = _l1_ratio(penalty, l1_ratio), _penalty(penalty, concavity)
        if feature_groups is not None:
            penalty = _grouped(penalty, _feature_groups(feature_groups, n_features), factors)
        return cls(
            family=as_family(family),
            penalty=penalty,
            l1_ratio=ratio,
            lambdas=None if lambdas is None else _lambdas(lambdas),
            n_lambdas=int(n_lambdas),
            objective=checks.choice(objective, "objective", ("mean", "sum")),
            standardize=_switch(standardize, "standardize"),
            fit_intercept=_switch(fit_intercept, "fit_intercept"),
            penalty_factor=factors,
            bounds=None if bounds is None else _bounds(bounds, n_features, factors),
            adaptive=_switch(adaptive, "adaptive"),
            relax=_switch(relax, "relax"),
            missing=checks.choice(missing, "missing", ("error", "impute")),
            tol=checks.number(tol, "tol", 1e-15, 1),
            n_jobs=1 if n_jobs is None else checks.whole_number(n_jobs, "n_jobs", -1024),
            progress=None if progress is None else _switch(progress, "progress"),
        )

    @property
    def n_steps(self) -> int:
        """The lambdas of one path, for a progress bar."""
        return self.n_lambdas if self.lambdas is None else len(self.lambdas)

    @property
    def penalty_title(self) -> str:
        if self.l1_ratio in (0, 1):
            return self.penalty.title if self.l1_ratio else "ridge"
        return f"{self.penalty.title.replace('lasso', 'elastic net')} (l1_ratio {self.l1_ratio:g})"

    def penalty_for(self, n_outputs: int) -> Penalty:
        """The penalty in its simplest form, once the shape of y is known. Refuses what cannot be combined."""
        penalty, has_targets = self.penalty, n_outputs > 1 and self.family.is_least_squares
        if self.l1_ratio == 0:
            if self.adaptive or self.relax:
                raise InputError(
                    "{argument:True} builds on a selection, and ridge keeps every feature.",
                    "Leave it out, or use an {l1_ratio} above 0.",
                    argument="relax" if self.relax else "adaptive",
                )
            return L1()
        if type(penalty) is L1 and has_targets:
            penalty = GroupNorm()
        elif type(penalty) is GroupNorm and n_outputs == 1 and penalty.is_ungrouped:
            penalty = L1()
        if not penalty.is_convex and (has_targets or self.adaptive):
            what, instead = (
                ("several targets", "fit each target alone")
                if has_targets
                else ("{adaptive:True}", "leave that out")
            )
            raise InputError(
                "{penalty:{name!r}} does not apply to " + what + ".",
                f"Use the lasso, or {instead}.",
                name=penalty.name,
            )
        if self.bounds is not None and not penalty.takes_bounds:
            raise InputError(
                "{bounds} do not apply to the {title} penalty.",
                "Drop them, or fit one target with the plain lasso.",
                title=penalty.title,
            )
        if self.bounds is not None and not penalty.is_convex:
            for side, is_past in zip(self.bounds, (self.bounds[0] > 0, self.bounds[1] < 0), strict=True):
                why = "With the {kind} penalty, bounds must allow a coefficient of 0."
                checks.refuse(is_past, side, "One of the bounds", why, "column", kind=penalty.name)
        return penalty

    @property
    def centred(self) -> bool:
        """Whether columns lose their means. Cox has no intercept, but is blind to a shift."""
        return self.fit_intercept or not self.family.has_intercept

    def as_mean_objective(self, total_weight: float) -> tuple[float, float]:
        """The factor on lambda, and the l1_ratio, that state this problem with objective="mean"."""
        a = self.l1_ratio
        return (1.0, a) if self.objective == "mean" else ((2 - a) / (2 * total_weight), a / (2 - a))


def _switch(value: Any, name: str) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise InputError("{argument} must be True or False, not {given}.", argument=name, given=repr(value))
    return bool(value)


def _l1_ratio(penalty: Any, l1_ratio: Any) -> float:
    named = _L1_RATIOS.get(penalty, 1.0) if isinstance(penalty, str) else 1.0
    ratio = named if l1_ratio is None else checks.number(l1_ratio, "l1_ratio", 0, 1)
    if ratio != named and (penalty in ("lasso", "ridge") or not _penalty(penalty, None).is_convex):
        raise InputError(
            "{penalty:{name!r}} means {l1_ratio:{named:g}}, not {ratio:g}.",
            "Give only one of them.",
            name=getattr(penalty, "name", penalty),
            named=named,
            ratio=ratio,
        )
    return ratio


def penalty_names() -> list[str]:
    return [name for name in _L1_RATIOS | Penalty.registry if name != GroupNorm.name]


def _penalty(given: Any, concavity: Any) -> Penalty:
    """The object that `penalty=` stands for."""
    if isinstance(given, Penalty):
        penalty = given
    else:
        name = "lasso" if given is None else checks.choice(given, "penalty", penalty_names())
        penalty = L1() if name in _L1_RATIOS else Penalty.named(name)
    if concavity is not None and not isinstance(penalty, Concave):
        raise InputError(
            '{concavity} applies to {penalty:"mcp"} and "scad" only.', "Choose one, or leave it out."
        )
    return (
        replace(penalty, concavity=concavity)
        if isinstance(penalty, Concave) and concavity is not None
        else penalty
    )


def _grouped(penalty: Penalty, groups: Array, factors: Array | None) -> GroupNorm:
    """A column with a penalty factor of 0 or inf is taken out of its group, and stands alone."""
    if type(penalty) is not L1:
        raise InputError(
            "{penalty:{name!r}} does not apply to {feature_groups}.",
            "Use the lasso, or leave them out.",
            name=penalty.name,
        )
    if factors is not None:
        alone = len(groups) + np.arange(len(groups))
        groups = np.unique(np.where((factors > 0) & (factors < np.inf), groups, alone), return_inverse=True)[
            1
        ]
    return GroupNorm(groups)


def _feature_groups(labels: Any, n_features: int) -> Array:
    """Each column's group, counted from 0."""
    try:
        array = checks.as_values(labels)
    except ValueError:  # lists of unlike lengths
        array = np.empty(())
    if array.shape != (n_features,):
        raise InputError(
            "{argument} must have one label for each of the {p} columns, such as [0, 0, 1, ...]"
            + (", not shape {shape}." if array.ndim else "."),
            argument="feature_groups",
            p=n_features,
            shape=array.shape,
        )
    return checks.labels(array, "feature_groups", "column")[1]


def _lambdas(values: Any) -> Array:
    lambdas = np.array(checks.floats(values, "lambdas"), ndmin=1)
    if lambdas.ndim != 1 or not 0 < len(lambdas) <= _MOST_LAMBDAS:
        raise InputError(
            "{lambdas} must be a list of 1 to {most:,} numbers; its shape is {shape}.",
            argument="lambdas",
            most=_MOST_LAMBDAS,
            shape=lambdas.shape,
        )
    if not (lambdas.min() >= 0 and lambdas.max() < np.inf):
        bad = ~((lambdas >= 0) & (lambdas < np.inf))
        checks.refuse(bad, lambdas, "lambdas", "A lambda must be finite and not negative.", "position")
    return lambdas


def _per_column(values: Any, name: str, n_features: int) -> Array:
    array = checks.floats(values, name)
    if array.shape not in ((), (n_features,)):
        cause = "{argument} must have one value for each of the {p} columns, not shape {shape}."
        raise InputError(cause, argument=name, p=n_features, shape=array.shape)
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
        raise InputError(
            "{bounds} must be a pair (lower, upper), each a number, one per column, or None.",
            argument="bounds",
        )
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

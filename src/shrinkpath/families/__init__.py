"""Families: the loss of a linear predictor, with its gradient and curvature."""

from shrinkpath.errors import suggest
from shrinkpath.families.binomial import Binomial
from shrinkpath.families.cox import Cox
from shrinkpath.families.family import Family
from shrinkpath.families.gamma import Gamma
from shrinkpath.families.gaussian import Gaussian
from shrinkpath.families.multinomial import Multinomial
from shrinkpath.families.poisson import Poisson
from shrinkpath.families.tweedie import Tweedie

__all__ = ["Cox", "Family", "Gaussian", "Tweedie", "as_family"]

_BY_NAME = {
    family.name: family for family in (Gaussian(), Binomial(), Multinomial(), Poisson(), Gamma(), Cox())
}


def as_family(family: object) -> Family:
    """The family that a user's `family=` names."""
    if isinstance(family, Tweedie):
        return {1: Poisson(), 2: Gamma()}.get(family.power, family)  # type: ignore[call-overload, no-any-return]
    if isinstance(family, Family):
        return family
    if isinstance(family, str) and family in _BY_NAME:
        return _BY_NAME[family]
    hint = "Pass shrinkpath.Tweedie(power)." if family == "tweedie" else suggest(family, _BY_NAME)
    raise ValueError(f"family={family!r} is not known. {hint}")

"""Families: the loss of a linear predictor, with its gradient and curvature. An import here registers one."""

from shrinkpath.errors import InputError, suggest
from shrinkpath.families.binomial import Binomial as Binomial
from shrinkpath.families.cox import CoxFamily as CoxFamily
from shrinkpath.families.family import Family as Family
from shrinkpath.families.gamma import Gamma as Gamma
from shrinkpath.families.gaussian import Gaussian as Gaussian
from shrinkpath.families.huber import Huber as Huber
from shrinkpath.families.multinomial import Multinomial as Multinomial
from shrinkpath.families.poisson import Poisson as Poisson
from shrinkpath.families.tweedie import Tweedie as Tweedie

_ADVICE = {
    "normal linear ols leastsquares": 'Least squares is {family:"gaussian"}.',
    "mgaussian multitask": 'Use {family:"gaussian"}, with a target of several columns.',
    "logistic logit bernoulli binary": 'Logistic regression is {family:"binomial"}.',
    "softmax multiclass categorical": 'For several classes, use {family:"multinomial"}.',
    "coxph survival": 'Proportional hazards is {family:"cox"}.',
    "negativebinomial negbinomial negbin nbinom nb quasipoisson": "There is no such family. "
    'For counts that vary more than their mean, {family:"poisson"} still estimates the mean.',
    "probit cloglog quasibinomial": 'There is no such family. The nearest is {family:"binomial"}.',
    "inversegaussian lognormal exponential": "There is no such family. "
    'For skewed amounts above 0, the nearest is {family:"gamma"}.',
}
_OTHER_NAMES = {name: advice for names, advice in _ADVICE.items() for name in names.split()}


def as_family(family: object) -> Family:
    """The family that a user's `family=` names."""
    if isinstance(family, Tweedie):
        return {1: Poisson(), 2: Gamma()}.get(family.power, family)  # type: ignore[call-overload, no-any-return]
    if isinstance(family, Family):
        return family
    if isinstance(family, str) and family in Family.registry:
        return Family.named(family)
    letters = "".join(filter(str.isalpha, str(family).lower()))
    way_out, hint = _OTHER_NAMES.get(letters, "{hint}"), suggest(family, Family.registry)
    raise InputError(
        "{family:{given!r}} is not known.", way_out, argument="family", given=str(family), hint=hint
    )

"""Polynomial expansions, which let a linear model fit a curve."""

import sys
from typing import Any, Self

import numpy as np

from shrinkpath import checks
from shrinkpath.arrays import Array
from shrinkpath.errors import InputError, suggest
from shrinkpath.features.design import Features, dense_columns
from shrinkpath.features.terms import POLYNOMIAL_NAMES, Constant, Polynomials
from shrinkpath.io.frames import as_frame, column_names, is_frame, take_columns
from shrinkpath.io.names import listing

_MOST_DEGREE = 10_000  # far beyond any use, so more is a slip


class Basis:
    """A constant column, then the terms of degree 1 to `degree` in each column of x; no interactions.

    kind: "legendre" or "chebyshev", which map the domain to [-1, 1]; or "monomial", the plain powers
        of x, which become nearly dependent at a high degree or far from 0.
    domain: (low, high), or one such pair per column. By default `fit` takes each column's range.
        Beyond it the polynomials go on, and grow quickly.

    It is a scikit-learn transformer by its methods alone, so that using it does not load scikit-learn.
    """

    def __init__(self, kind: str, degree: int, domain: Any = None) -> None:
        self.kind, self.degree, self.domain = kind, degree, domain

    def __repr__(self) -> str:
        domain = "" if self.domain is None else f", domain={self.domain!r}"
        return f"Basis({self.kind!r}, {self.degree!r}{domain})"

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn the domain and the names from a vector, a matrix or a frame."""
        names = column_names(X) if is_frame(X) else None
        values = _numbers(X, names)
        if not values.size:
            lacking = "feature(s)" if len(values) else "row(s)"
            raise InputError(f"X has 0 {lacking} (shape={values.shape}) while a minimum of 1 is required.")
        if not isinstance(self.kind, str) or self.kind not in POLYNOMIAL_NAMES:
            hint = suggest(self.kind, POLYNOMIAL_NAMES)
            raise InputError("kind={kind!r} is not known.", "{hint}", kind=self.kind, hint=hint)
        if checks.whole_number(self.degree, "degree", 0) > _MOST_DEGREE:
            raise InputError(f"degree is {self.degree:,}, and the limit is {_MOST_DEGREE:,}.")
        columns = names or Features(values.shape[1]).columns
        if names is None and np.asarray(X).ndim == 1:
            columns = [str(getattr(X, "name", None) or "x")]
        self.domain_, self.n_features_in_ = _domain(self.domain, values), len(columns)
        vars(self).pop("feature_names_in_", None)
        if names is not None:
            self.feature_names_in_ = np.array(columns, dtype=object)
        self._features = self._features_of(tuple(columns))
        return self

    def _features_of(self, columns: tuple[str, ...]) -> Features:
        terms = [
            Polynomials(column, self.kind, int(self.degree), (low, high))
            for column, (low, high) in zip(columns, self.domain_.tolist(), strict=True)
        ]
        return Features(len(columns), columns, hasattr(self, "feature_names_in_"), (Constant(), *terms))

    def transform(self, X: Any) -> Any:
        """The expansion, (n, 1 + degree x columns). Frames are matched by name if `fit` saw one."""
        self._require_fitted()
        output = getattr(self, "_sklearn_output_config", {})
        sklearn = sys.modules.get("sklearn")  # unless it is loaded, nobody has configured it
        if not output and (sklearn is None or sklearn.get_config()["transform_output"] == "default"):
            return self._expand(X)
        from sklearn.preprocessing import FunctionTransformer

        wrapper = FunctionTransformer(self._expand, feature_names_out=lambda *_: self.feature_names)
        return (wrapper.set_output(**output) if output else wrapper).fit_transform(X)

    def fit_transform(self, X: Any, y: Any = None) -> Any:
        return self.fit(X).transform(X)

    def _expand(self, X: Any) -> Any:
        features = self._features
        if not is_frame(X) and (width := dense_columns(X).shape[1]) != features.n_columns:
            raise InputError(  # in scikit-learn's words
                f"X has {width} features, but Basis is expecting {features.n_columns} features as input."
            )
        return features.transform(X)

    @property
    def feature_names(self) -> tuple[str, ...]:
        """Such as "1", "x", "x^2"; or "1", "P1(x)", "P2(x)" for Legendre, with T for Chebyshev."""
        return tuple(self.get_feature_names_out())

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        self._require_fitted()
        own = self._features.columns
        columns = own if input_features is None else tuple(map(str, input_features))
        if self._features.by_name and columns != own:
            raise InputError("input_features is not equal to feature_names_in_.", "Leave it out.")
        if len(columns) != len(own):
            raise InputError(f"input_features should have length equal to {len(own)}, not {len(columns)}.")
        return np.array(self._features_of(columns).feature_names, dtype=object)

    def _require_fitted(self) -> None:
        if not hasattr(self, "domain_"):
            from sklearn.exceptions import NotFittedError

            raise NotFittedError("This Basis has not learned its domain yet. Call fit(x) first.")

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {"kind": self.kind, "degree": self.degree, "domain": self.domain}

    def set_params(self, **params: Any) -> Self:
        for name in params.keys() - self.get_params().keys():
            hint = suggest(name, self.get_params())
            raise InputError("Basis has no parameter {name!r}.", "{hint}", name=name, hint=hint)
        vars(self).update(params)
        return self

    def set_output(self, *, transform: str | None = None) -> Self:
        """Have `transform` return a "pandas" or "polars" frame, or by "default" an array."""
        if transform is not None:
            self._sklearn_output_config = {"transform": transform}  # the name that `clone` copies
        return self

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import Tags, TargetTags, TransformerTags

        return Tags(
            estimator_type=None, target_tags=TargetTags(required=False), transformer_tags=TransformerTags()
        )


def expanded(basis: Any, X: Any, features: Features) -> Features:
    """What `basis=` makes of X, in place of its `features`. The user's basis is left as it was."""
    if not isinstance(basis, Basis):
        raise InputError('{basis} must be like shrinkpath.Basis("legendre", 5), not {given!r}.', given=basis)
    if others := [*features.levels, *features.trends]:
        raise InputError(
            "{basis} expands numbers, and {others} holds categories or dates.",
            "Drop it, or expand the other columns yourself with the basis's fit_transform.",
            others=listing(others),
        )
    if features.by_name:
        X = as_frame(X)[:, list(features.columns)]
    return Basis(**basis.get_params()).fit(X)._features


def _numbers(X: Any, names: list[str] | None) -> Array:
    """(n, columns) finite numbers: the named columns of a frame, or all of an array."""
    if not names:
        return dense_columns(X)
    columns = zip(names, take_columns(X, names)[0], strict=True)
    return np.column_stack([checks.finite_floats(column, f"Column {name!r}") for name, column in columns])


def _domain(given: Any, values: Array) -> Array:
    if given is None:
        return np.column_stack([values.min(axis=0), values.max(axis=0)])
    domain, n_columns = checks.floats(given, "domain"), values.shape[1]
    if domain.shape not in ((2,), (n_columns, 2)):
        raise InputError(f"domain must be (low, high), or one such pair for each of the {n_columns} columns.")
    domain = np.full((n_columns, 2), domain)
    if not (np.isfinite(domain).all() and (domain[:, 0] < domain[:, 1]).all()):
        raise InputError(
            "domain must be finite, with its low end below its high end, not {given!r}.", given=given
        )
    return domain

"""Polynomial expansions, which let a linear model fit a curve."""

import sys
from typing import Any, Self

import numpy as np

from shrinkpath import checks
from shrinkpath.arrays import Array
from shrinkpath.errors import suggest
from shrinkpath.io.frames import column_names, is_frame, take_columns
from shrinkpath.io.names import require_distinct
from shrinkpath.runtime import memory

_TERMS = {"monomial": "{name}^{power}", "legendre": "P{power}({name})", "chebyshev": "T{power}({name})"}
_MOST_DEGREE = 10_000
_SAVED = ("kind", "degree", "domain", "columns", "by_name")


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
            raise ValueError(f"X has 0 {lacking} (shape={values.shape}) while a minimum of 1 is required.")
        columns = names or [f"x{j}" for j in range(values.shape[1])]
        if names is None and np.asarray(X).ndim == 1:
            columns = [str(getattr(X, "name", None) or "x")]
        if self.domain is None:
            domain = np.column_stack([values.min(axis=0), values.max(axis=0)])
        else:
            domain = _domain(self.domain, len(columns))
            if (domain[:, 0] == domain[:, 1]).any():
                raise ValueError(f"domain must have its low end below its high end, not {self.domain!r}.")
        return self._learn(domain, columns, by_name=names is not None)

    def _learn(self, domain: Array, columns: list[str], by_name: bool) -> Self:
        if not isinstance(self.kind, str) or self.kind not in _TERMS:
            raise ValueError(f"kind={self.kind!r} is not known. {suggest(self.kind, _TERMS)}")
        if checks.whole_number(self.degree, "degree", 0) > _MOST_DEGREE:
            raise ValueError(f"degree is {self.degree:,}, and the limit is {_MOST_DEGREE:,}.")
        self.domain_, self.n_features_in_, self._columns = domain, len(columns), columns
        vars(self).pop("feature_names_in_", None)
        if by_name:
            self.feature_names_in_ = np.array(columns, dtype=object)
        return self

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

    def _expand(self, X: Any) -> Array:
        from numpy.polynomial import chebyshev, legendre, polynomial

        names = None
        if is_frame(X):
            is_named = hasattr(self, "feature_names_in_") or set(self._columns) <= set(column_names(X))
            names = self._columns if is_named else column_names(X)
        x = _numbers(X, names)
        n, p = x.shape
        if p != self.n_features_in_:
            raise ValueError(
                f"X has {p} features, but Basis is expecting {self.n_features_in_} features as input."
            )
        memory.require(2 * n * p * (self.degree + 1), "The expansion", "Use a lower degree or fewer columns.")
        with np.errstate(over="ignore", invalid="ignore"):
            if self.kind == "monomial":
                terms = polynomial.polyvander(x, self.degree)
            else:
                low, high = self.domain_.T / 2
                mapped = (x - (low + high)) / np.where(high > low, high - low, 1.0)
                terms = (legendre.legvander if self.kind == "legendre" else chebyshev.chebvander)(
                    mapped, self.degree
                )
        why = f"Its term of degree {self.degree} overflows; use a lower degree, or rescale the column."
        checks.refuse(~np.isfinite(terms[..., -1]), x, "X", why)
        return np.hstack([np.ones((n, 1)), terms[..., 1:].reshape(n, p * self.degree)])

    @property
    def feature_names(self) -> tuple[str, ...]:
        """Such as "1", "x", "x^2"; or "1", "P1(x)", "P2(x)" for Legendre, with T for Chebyshev."""
        return tuple(self.get_feature_names_out())

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        self._require_fitted()
        columns = self._columns if input_features is None else [str(name) for name in input_features]
        if hasattr(self, "feature_names_in_") and columns != self._columns:
            raise ValueError("input_features is not equal to feature_names_in_. Leave it out.")
        if len(columns) != self.n_features_in_:
            raise ValueError(
                f"input_features should have length equal to {self.n_features_in_}, not {len(columns)}."
            )
        terms = [
            name
            if (self.kind, power) == ("monomial", 1)
            else _TERMS[self.kind].format(name=name, power=power)
            for name in columns
            for power in range(1, self.degree + 1)
        ]
        return np.array(["1", *terms], dtype=object)

    def to_dict(self) -> dict[str, Any]:
        """The fitted basis as plain JSON values."""
        self._require_fitted()
        by_name = hasattr(self, "feature_names_in_")
        values = self.kind, int(self.degree), self.domain_.tolist(), list(self._columns), by_name
        return dict(zip(_SAVED, values, strict=True))

    @classmethod
    def from_dict(cls, saved: Any) -> Self:
        """The fitted basis that `to_dict` described."""
        if not isinstance(saved, dict) or saved.keys() != set(_SAVED):
            raise ValueError(f"A saved basis must be an object with exactly the keys {', '.join(_SAVED)}.")
        kind, degree, domain, columns, by_name = (saved[key] for key in _SAVED)
        if not (isinstance(columns, list) and columns and all(isinstance(name, str) for name in columns)):
            raise ValueError("The columns of a saved basis must be a list of names.")
        require_distinct(columns)
        if not isinstance(by_name, bool):
            raise ValueError(f"by_name in a saved basis must be true or false, not {by_name!r}.")
        domain = _domain(domain, len(columns))
        return cls(kind, degree, domain.tolist())._learn(domain, list(columns), by_name)

    def _require_fitted(self) -> None:
        if not hasattr(self, "domain_"):
            from sklearn.exceptions import NotFittedError

            raise NotFittedError("This Basis has not learned its domain yet. Call fit(x) first.")

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {"kind": self.kind, "degree": self.degree, "domain": self.domain}

    def set_params(self, **params: Any) -> Self:
        for name in params.keys() - self.get_params().keys():
            raise ValueError(f"Basis has no parameter {name!r}. {suggest(name, self.get_params())}")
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


def _numbers(X: Any, names: list[str] | None) -> Array:
    """(n, columns) finite numbers: the named columns of a frame, or all of an array."""
    if hasattr(X, "nnz"):
        raise ValueError("X is sparse, and its expansion would be dense. Pass X.toarray().")
    if names:
        columns = zip(names, take_columns(X, names)[0], strict=True)
        return np.column_stack([checks.finite_floats(column, f"Column {name!r}") for name, column in columns])
    if getattr(getattr(X, "dtype", None), "kind", "") == "c":
        raise ValueError("Complex data not supported: X must hold real numbers.")
    values = checks.finite_floats(X, "X")
    if values.ndim not in (1, 2):
        raise ValueError(f"X must be a vector, a matrix or a frame, but its shape is {values.shape}.")
    return values if values.ndim == 2 else values[:, None]


def _domain(given: Any, n_columns: int) -> Array:
    domain = checks.floats(given, "domain")
    if domain.shape not in ((2,), (n_columns, 2)):
        raise ValueError(f"domain must be (low, high), or one such pair for each of the {n_columns} columns.")
    domain = np.full((n_columns, 2), domain)
    if not (np.isfinite(domain).all() and (domain[:, 0] <= domain[:, 1]).all()):
        raise ValueError(f"domain must be finite, with its low end below its high end, not {given!r}.")
    return domain

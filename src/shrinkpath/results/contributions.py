"""Each row's linear predictor, split among the columns that it comes from."""

from __future__ import annotations

from collections.abc import Collection
from typing import TYPE_CHECKING, Any

import numpy as np

from shrinkpath.arrays import Array
from shrinkpath.data import Matrix
from shrinkpath.data.dataset import is_streamed
from shrinkpath.data.dense import Dense
from shrinkpath.errors import InputError
from shrinkpath.features.terms import Constant
from shrinkpath.results.fit import Fit
from shrinkpath.results.outputs import output_labels, output_word
from shrinkpath.runtime import memory
from shrinkpath.runtime.threads import chunks

if TYPE_CHECKING:
    import polars as pl

_TILE = 2**16  # numbers at a time, so that turning rows into columns happens in the cache


def contributions(fit: Fit, X: Any, offset: Any, exposure: Any = None) -> dict[str, Array]:
    """The baseline, what each column adds to it, and any offset. Each is (K, n)."""
    if is_streamed(X):
        raise InputError(
            "Contributions need the rows in memory.", "Load them, a part at a time if they are many."
        )
    schema, coef = fit.path.schema, np.atleast_2d(fit.coef)
    matrix, offset = schema.matrix(X, fit.coef), schema.offset(X, offset, exposure)
    shape = (len(coef), matrix.shape[0])
    centres, is_used = np.zeros(schema.n_features), coef.any(axis=0)
    if fit.centres is not None:  # version 1 files have none
        centres[is_used] = fit.centres

    used: dict[str, list[int]] = {}
    for feature in np.flatnonzero(is_used).tolist():
        used.setdefault(schema.features.sources[feature], []).append(feature)
    memory.require(len(used) * shape[0] * shape[1], "The contributions", "Explain fewer rows at a time.")
    fit.linear(matrix)  # which refuses the rows that cannot be predicted
    parts = dict.fromkeys(schema.features.sources, np.broadcast_to(0.0, shape))
    parts |= zip(used, _centred_products(matrix, coef, centres, list(used.values())), strict=True)

    baseline = np.broadcast_to((fit.intercept + coef @ centres)[:, None], shape)
    if any(isinstance(term, Constant) for term in schema.features.own_terms or ()):
        baseline = baseline + parts.pop(Constant.column)
    parts = {_free_name("baseline", parts): baseline} | parts
    if offset is not None or schema.has_offset:
        zeros = np.zeros((shape[1], *fit.coef.shape[:-1]))
        parts[_free_name("offset", parts)] = np.atleast_2d(schema.respond(zeros, offset, "link", False).T)
    return parts


def contribution_table(fit: Fit, X: Any, offset: Any, exposure: Any = None) -> pl.DataFrame:
    import polars as pl

    parts = contributions(fit, X, offset, exposure)
    columns = [pl.Series(name, values.T.reshape(-1)) for name, values in parts.items()]
    if fit.coef.ndim == 2:
        labels = pl.Series(_free_name(output_word(fit), parts), output_labels(fit))
        columns.insert(0, labels.gather(np.arange(len(columns[0])) % len(labels)))
    return pl.DataFrame(columns)


def _centred_products(X: Matrix, coef: Array, centres: Array, groups: list[list[int]]) -> Array:
    """(X - centres) @ coef over each group of features: (groups, K, n)."""
    products = np.empty((len(groups), len(coef), X.shape[0]))
    if isinstance(X, Dense) and all(len(own) == 1 for own in groups):  # one pass, however X is laid out
        used = np.array(groups, np.intp).ravel()
        columns = used if len(used) < X.shape[1] else slice(None)  # which copies nothing
        for rows in chunks(X.shape[0], max(_TILE // X.shape[1], 1)):
            tile, out = X.take(rows).toarray(columns), products[:, :, rows]
            np.subtract(tile.T[:, None], centres[used, None, None], out=out)
            out *= coef.T[used, :, None]
        return products
    for product, own in zip(products, map(np.array, groups), strict=True):
        np.subtract(X.times(coef[:, own], own), (coef[:, own] @ centres[own])[:, None], out=product)
    return products


def _free_name(name: str, taken: Collection[str]) -> str:
    while name in taken:
        name = f"({name})"
    return name

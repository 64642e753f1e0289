"""One number per feature, from a model with several classes or targets."""

from typing import Any

import numpy as np

from shrinkpath.arrays import Array
from shrinkpath.errors import InputError
from shrinkpath.plots.escaping import as_text
from shrinkpath.results import Path


def per_feature(values: Array, path: Path, output: Any, standardized: bool) -> tuple[Array, str]:
    """Coefficients (..., [K,] features) without their K axis, and what to call them."""
    what = "standardized coefficient" if standardized else "coefficient"
    if path.intercepts.ndim == 1:
        if output is not None:
            raise InputError("This model has one coefficient per feature, so leave out {output}.")
        return values, what
    kind, kinds = ("target", "targets") if path.classes is None else ("class", "classes")
    if output is None:
        return np.linalg.norm(values, axis=-2), f"{what}, norm over {kinds}"
    outputs = list(range(values.shape[-2])) if path.classes is None else path.classes.tolist()
    if output not in outputs:
        raise InputError(
            "{output:{given!r}} is not one of the {kinds}: {known}.",
            given=output,
            kinds=kinds,
            known=", ".join(map(repr, outputs)),
        )
    return values[..., outputs.index(output), :], f"{what}, {kind} {as_text(output, 16)}"

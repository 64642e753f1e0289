"""A fit as the parts of format version 2, and back. docs/model-files.md says what each key means.

What is unset is left out, so that an earlier release reads each model that uses nothing new.
"""

import math
from collections.abc import Collection
from dataclasses import asdict, dataclass, fields
from typing import Any, NoReturn

import numpy as np

from shrinkpath.arrays import Array
from shrinkpath.decisions import Decision
from shrinkpath.errors import InputError
from shrinkpath.families import Family
from shrinkpath.features import Features
from shrinkpath.features.terms import Term
from shrinkpath.model_file import values
from shrinkpath.options import Options
from shrinkpath.penalties import Penalty
from shrinkpath.results import Fit, Path, Schema, Selection
from shrinkpath.results.hazard import BaselineHazard
from shrinkpath.solvers.factored import Factored


def _keys(same: str, **others: str) -> dict[str, str]:
    """Keys of the file, which never change, with the attribute that holds each."""
    return {key: key for key in same.split()} | others


_PARTS = ("model", "fit", "paths", "selection", "notes")
_MODEL = _keys(
    "family n_columns columns by_name terms fill fills missing_values coefficients intercept has_offset "
    "roles has_exposure targets n_without_target classes strata baseline_hazard decisions reference centres "
    "ranges"
)
_FIT = _keys("lam gap df deviance", held_out_scores="_held_out_scores")
_PATH = _keys(
    "lambdas intercepts gaps df deviances spreads null_intercept null_deviance n_rows stop_reason "
    "adaptive_factors",
    features="columns",
)
_OPTIONS = _keys(
    "l1_ratio lambdas n_lambdas objective standardize fit_intercept penalty_factor bounds adaptive relax "
    "missing tol n_jobs progress"
)
_FACTORS = _keys("", by_lambda="kept", by_target="projections", by_feature="directions")
_SELECTION = _keys(
    "rule scoring mean se greater_is_better null_score fold_scores df limit chosen target_scores gain_errors "
    "best target_best dispersion"
)


class UnknownKeyError(Exception):
    """A key or a kind of term that only a later release could have written."""


class UnknownFamilyError(Exception):
    """A family that this process has not defined."""


@dataclass(frozen=True, eq=False)
class UndefinedPenalty(Penalty):
    """Stands for one that this process has not defined. Only fitting needs its mathematics."""

    name: str  # type: ignore[misc]
    saved: dict[str, Any]

    @property
    def parameters(self) -> dict[str, Any]:
        return self.saved

    def _refuse(self, *_: Any) -> NoReturn:
        raise InputError("The penalty {name!r} is not defined.", "Define or import it first.", name=self.name)

    value = prox = dual_norm = _refuse  # type: ignore[assignment]


def write(fit: Fit) -> dict[str, Any]:
    selections = [] if fit.selection is None else [fit.selection, *fit.selection.candidates]
    paths = list(dict.fromkeys([fit.path, *(selection.path for selection in selections)]))
    return _without_unset(
        model=_write_model(fit),
        fit=_written(fit, _FIT),
        notes=fit._notes,
        selection=fit.selection and _write_selection(fit.selection, paths),
        paths=list(map(_write_path, paths)),
    )


def read(parts: dict[str, Any]) -> Fit:
    _require_known(parts, _PARTS, "parts")
    model = parts["model"]
    _require_known(model, _MODEL, "model")
    schema = _read_schema(model, imputed=parts["paths"][0]["options"]["missing"] == "impute")
    paths = [_read_path(path, schema) for path in parts["paths"]]
    coef = np.array(model["coefficients"], float)
    return Fit(
        coef=coef.reshape(*paths[0].intercepts.shape[1:], schema.n_features),  # fails unless they agree
        intercept=np.array(model["intercept"], float) if coef.ndim == 2 else float(model["intercept"]),
        path=paths[0],
        selection=_read_selection(parts["selection"], paths) if "selection" in parts else None,
        baseline=_read_hazard(model["baseline_hazard"], schema) if "baseline_hazard" in model else None,
        centres=np.array(model["centres"], float) if "centres" in model else None,
        _notes=parts.get("notes"),
        **_read(parts["fit"], _FIT, "fit"),
    )


def _write_model(fit: Fit) -> dict[str, Any]:
    schema, features, hazard = fit.path.schema, fit.path.schema.features, fit.baseline
    return _without_unset(
        family=_write_part(schema.family),
        n_columns=int(features.n_columns),
        columns=features.names,
        by_name=features.by_name,
        terms=features.own_terms and [{"kind": term.name} | term.parameters for term in features.terms],
        fill=None if features.stand_ins is None else features.stand_ins.tolist(),
        fills=features.fills or None,
        ranges=_write_ranges(features.ranges),
        missing_values=schema.missing_values,
        coefficients=fit.coef.tolist(),
        intercept=np.asarray(fit.intercept).tolist(),
        decisions=list(map(asdict, schema.decisions)) or None,
        centres=None if fit.centres is None else fit.centres.tolist(),
        has_offset=schema.has_offset,
        has_exposure=schema.has_exposure or None,
        roles=schema.roles,
        reference=schema.reference or None,
        targets=schema.targets,
        n_without_target=int(schema.n_without_target),
        classes=None if schema.classes is None else values.write_labels(schema.classes),
        strata=None if schema.strata is None else values.write_labels(schema.strata),
        baseline_hazard=hazard
        and {
            "times": hazard.times.tolist(),
            "log_steps": hazard.log_steps.tolist(),
            "strata": hazard.codes.tolist(),
        }
        | ({} if hazard.null_log_steps is None else {"null_log_steps": hazard.null_log_steps.tolist()}),
    )


def _read_schema(model: dict[str, Any], imputed: bool) -> Schema:
    if (name := model["family"]["name"]) not in Family.registry:
        raise UnknownFamilyError(name)
    fill = np.array(model["fill"], float) if "fill" in model else None
    features = Features(
        n_columns=int(model["n_columns"]),
        names=_frozen(model.get("columns")),
        by_name=model["by_name"],
        own_terms=tuple(map(_read_term, model["terms"])) if "terms" in model else None,
        fill=fill if imputed else None,
        means=None if imputed else fill,
        fills=model.get("fills", False),
        ranges=_read_ranges(model["ranges"]) if "ranges" in model else None,
    )
    return Schema(
        family=_built(Family.registry[name], _parameters(model["family"])),
        features=features,
        classes=values.read_labels(model["classes"]) if "classes" in model else None,
        strata=values.read_labels(model["strata"]) if "strata" in model else None,
        has_offset=model["has_offset"],
        reference=dict(model.get("reference", {})),
        has_exposure=model.get("has_exposure", False),
        targets=tuple(model["targets"]),
        n_without_target=model["n_without_target"],
        roles={role: _frozen(columns) for role, columns in model["roles"].items()},
        missing_values=_frozen(model.get("missing_values")),
        decisions=tuple(Decision(**saved) for saved in model.get("decisions", ())),
    )


def _write_ranges(ranges: Array | None) -> list[Any] | None:
    if ranges is None:
        return None
    return [pair if all(map(math.isfinite, pair)) else None for pair in ranges.T.tolist()]


def _read_ranges(saved: list[Any]) -> Array:
    return np.array([pair or (-np.inf, np.inf) for pair in saved], float).T


def _read_term(saved: dict[str, Any]) -> Any:
    if (kind := saved["kind"]) not in Term.registry:
        raise UnknownKeyError(f"the term {kind!r}")
    return _built(Term.registry[kind], {key: _frozen(item) for key, item in saved.items() if key != "kind"})


def _read_hazard(saved: dict[str, Any], schema: Schema) -> BaselineHazard:
    _require_known(saved, ("times", "log_steps", "null_log_steps", "strata"), "baseline_hazard")
    times, log_steps = np.array([saved["times"], saved["log_steps"]], float)
    null = (
        np.array(saved["null_log_steps"], float).reshape(times.shape) if "null_log_steps" in saved else None
    )
    return BaselineHazard(times, log_steps, np.array(saved["strata"], np.intp), schema.strata, null)


def _write_path(path: Path) -> dict[str, Any]:
    saved = {"penalty": _write_part(path.options.penalty), "options": _written(path.options, _OPTIONS)}
    coefficients: object = path.values
    if isinstance(coefficients, Factored):
        return saved | _written(path, _PATH) | {"factors": _written(coefficients, _FACTORS)}
    return saved | _written(path, _PATH) | {"coefficients": values.write(coefficients)}


def _read_path(saved: dict[str, Any], schema: Schema) -> Path:
    name, parameters = saved["penalty"]["name"], _parameters(saved["penalty"])
    kind = Penalty.registry.get(name)
    penalty = _built(kind, parameters) if kind else UndefinedPenalty(name, parameters)
    coefficients: Any
    if "factors" in saved:
        coefficients = Factored(**_read(saved["factors"], _FACTORS, "factors"))
    else:
        coefficients = values.read(saved["coefficients"])
    return Path(
        values=coefficients,
        options=Options(schema.family, penalty, **_read(saved["options"], _OPTIONS, "options")),
        schema=schema,
        **_read(saved, _PATH, "paths", besides=("penalty", "options", "factors", "coefficients")),
    )


def _write_selection(selection: Selection, paths: list[Path]) -> dict[str, Any]:
    candidates = [_write_selection(candidate, paths) for candidate in selection.candidates]
    return _written(selection, _SELECTION) | {"path": paths.index(selection.path), "candidates": candidates}


def _read_selection(saved: dict[str, Any], paths: list[Path]) -> Selection:
    return Selection(
        path=paths[saved["path"]],
        candidates=[_read_selection(candidate, paths) for candidate in saved["candidates"]],
        **_read(saved, _SELECTION, "selection", besides=("path", "candidates")),
    )


def _write_part(part: Family | Penalty) -> dict[str, Any]:
    if "name" not in vars(type(part)) and not isinstance(part, UndefinedPenalty):
        raise InputError(
            "{kind} has no name of its own, by which a model file could find it again.",
            'Give the class one, as in name = "mine".',
            kind=type(part).__name__,
        )
    parameters = {key: values.write(value) for key, value in part.parameters.items()}
    return {"name": part.name, "parameters": parameters}


def _parameters(saved: dict[str, Any]) -> dict[str, Any]:
    _require_known(saved, ("name", "parameters"), saved["name"])
    return {key: values.read(value) for key, value in saved["parameters"].items()}


def _built(kind: Any, parameters: dict[str, Any]) -> Any:
    _require_known(parameters, [field.name for field in fields(kind)], kind.name)
    return kind(**parameters)


def _written(owner: object, keys: dict[str, str]) -> dict[str, Any]:
    return _without_unset(**{key: values.write(getattr(owner, name)) for key, name in keys.items()})


def _read(
    saved: dict[str, Any], keys: dict[str, str], where: str, besides: Collection[str] = ()
) -> dict[str, Any]:
    _require_known(saved, [*keys, *besides], where)
    return {name: values.read(saved[key]) for key, name in keys.items() if key in saved}


def _require_known(saved: dict[str, Any], known: Collection[str], where: str) -> None:
    for key in saved.keys() - known:
        raise UnknownKeyError(repr(f"{where}.{key}"))


def _without_unset(**items: Any) -> dict[str, Any]:
    return {key: value for key, value in items.items() if value is not None}


def _frozen(value: Any) -> Any:
    return tuple(map(_frozen, value)) if isinstance(value, list) else value

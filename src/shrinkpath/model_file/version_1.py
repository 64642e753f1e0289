"""The migration from format version 1, as shrinkpath 0.1.0 wrote it. JSON goes in, and JSON comes out.

Version 1 has a part for each of that release's objects, and {"part": name} points to another. Its values
are spelled as in version 2.
"""

from typing import Any

from shrinkpath.model_file import values

Json = dict[str, Any]


def migrated(parts: Json) -> Json:
    """The parts of version 2 that mean the same model."""
    fit = parts["Fit"]
    paths = [fit["path"]["part"]]  # by name; selections add theirs
    new = {"model": _model(parts, fit), "fit": {key: fit[key] for key in ("lam", "gap", "df", "deviance")}}
    if "selection" in fit:
        new["selection"] = _selection(parts, fit["selection"], paths)
    return new | {"notes": fit["notes"], "paths": [_path(parts, parts[name]) for name in paths]}


def _model(parts: Json, fit: Json) -> Json:
    schema = parts[parts[fit["path"]["part"]]["schema"]["part"]]
    family = schema["family"]["part"]
    model = {
        "family": {"name": family.split()[0].lower(), "parameters": parts[family]},
        **_columns_and_terms(parts, schema),
        "coefficients": _plain(fit["coef"]),
        "intercept": _plain(fit["intercept"]),
        "has_offset": schema["has_offset"],
        "roles": {
            role: columns["tuple"] if isinstance(columns, dict) else columns
            for role, columns in schema["roles"]["pairs"]
        },
        "targets": schema["targets"]["tuple"],
        "n_without_target": schema["n_without_target"],
    }
    if "fill" in schema:
        model["fill"] = _plain(schema["fill"])
    for key in schema.keys() & {"classes", "strata"}:
        model[key] = values.write_labels(values.read(schema[key]))
    if "baseline" in fit:
        hazard = parts[fit["baseline"]["part"]]
        keys = {"times": "times", "log_steps": "log_steps", "strata": "codes"}
        model["baseline_hazard"] = {key: _plain(hazard[old]) for key, old in keys.items()}
    return model


def _columns_and_terms(parts: Json, schema: Json) -> Json:
    if "encoder" not in schema:
        return {"n_columns": schema["n_features"], "by_name": False}
    encoder = parts[schema["encoder"]["part"]]
    if "basis" in encoder:
        basis = parts[encoder["basis"]["part"]]
        columns, by_name = basis["columns"], basis["by_name"]
        shared = {"kind": "polynomials", "basis": basis["kind"], "degree": basis["degree"]}
        terms = [{"kind": "constant", "column": "(constant)"}]
        for column, domain in zip(columns, basis["domain"], strict=True):
            terms.append(shared | {"column": column, "domain": domain})
    else:
        columns, by_name, levels = encoder["columns"], True, encoder["levels"]
        terms = [_term(column, levels.get(column)) for column in columns] if levels else []
    described = {"n_columns": len(columns), "columns": columns, "by_name": by_name}
    return described | {"terms": terms} if terms else described


def _term(column: str, levels: list[Any] | None) -> Json:
    if levels is None:
        return {"kind": "number", "column": column}
    names, rows = map(list, zip(*levels, strict=True))
    return {"kind": "levels", "column": column, "levels": names, "rows": rows}


def _path(parts: Json, old: Json) -> Json:
    path = _without(old, "schema", "columns", "values") | {"features": old["columns"]}
    options = parts[old["options"]["part"]]
    path["options"] = _without(options, "family", "concave", "concavity", "feature_groups")
    has_targets = options["family"]["part"].startswith("Gaussian") and old["null_intercept"]["array"][
        "shape"
    ] != [1]
    if "concave" in options:  # the concavity is meant as it stands, whatever the loss's curvature
        path["penalty"] = {"name": options["concave"], "parameters": {"concavity": options["concavity"]}}
    elif "feature_groups" in options or (has_targets and options["l1_ratio"] > 0):
        path["penalty"] = {"name": "group", "parameters": {"labels": options.get("feature_groups")}}
    else:
        path["penalty"] = {"name": "lasso", "parameters": {}}
    if "part" not in old["values"]:
        return path | {"coefficients": old["values"]}
    keys = {"by_lambda": "kept", "by_target": "projections", "by_feature": "directions"}
    return path | {"factors": {key: parts[old["values"]["part"]][name] for key, name in keys.items()}}


def _selection(parts: Json, pointer: Json, paths: list[str]) -> Json:
    old: Json = parts[pointer["part"]]
    if (path := old["path"]["part"]) not in paths:
        paths.append(path)
    candidates = [_selection(parts, candidate, paths) for candidate in old["candidates"]]
    return old | {"path": paths.index(path), "candidates": candidates}


def _plain(value: Any) -> Any:
    """A number as it is, and an array as nested lists."""
    return values.read(value).tolist() if isinstance(value, dict) else value


def _without(part: Json, *keys: str) -> Json:
    return {key: value for key, value in part.items() if key not in keys}

"""The models in the kept files. Run by a release, this writes those that a folder lacks."""

import json
import sys
from pathlib import Path

import numpy as np
import pandas as pd

import shrinkpath as shrink
from shrinkpath import Basis


def table(n=60):
    """Made without a random generator, whose stream could change under the kept files."""
    i = np.arange(n)
    a, b, noise = np.sin(i * 1.7), np.cos(i * 0.61) * 10, np.sin(i**2.0)
    town = np.array(["p", "q", "é"])[i % 3]
    return pd.DataFrame({"a": a, "town": town, "b": b, "y": 2 * a + (town == "q") + noise})


def counts(t):
    return t.assign(y=np.exp(t.y).round(), exposure=np.arange(len(t)) / 100)


TARGETS = [f"y{k}" for k in range(16)]  # enough for a path of factors


def many_targets(t):
    return t[["a", "b"]].assign(**{name: t.y + k * np.sin(k * t.b) for k, name in enumerate(TARGETS)})


# name: the data from the table, the target and the options
KINDS = {
    "lasso": (lambda t: t, "y", {"bounds": {"a": (0, None)}, "penalty_factor": {"b": np.inf}}),
    "imputed": (lambda t: t.assign(a=t.a.mask(t.index % 7 == 0)), "y", {"missing": "impute", "lam": "1se"}),
    "targets": (lambda t: t, ["y", "b"], {"penalty": "ridge", "lam": 0.1}),
    "basis": (lambda t: t[["a", "y"]], "y", {"basis": Basis("legendre", 4), "penalty": "enet"}),
    "binomial": (lambda t: t.assign(y=t.y > 0), "y", {"family": "binomial"}),
    "multinomial": (lambda t: t, "town", {"family": "multinomial", "lam": 0.01}),
    "tweedie": (counts, "y", {"family": shrink.Tweedie(1.3), "offset": "exposure"}),
    "cox": (
        lambda t: t.assign(y=np.exp(t.y).round(1), event=t.index % 4 > 0),
        ["y", "event"],
        {"family": "cox", "ties": "breslow", "strata": "town"},
    ),
    "groups": (lambda t: t, "y", {"feature_groups": "columns"}),
    "mcp": (lambda t: t.assign(y=t.y > 0), "y", {"family": "binomial", "penalty": "mcp", "lam": 0.05}),
    "scad": (lambda t: t, "y", {"penalty": "scad", "concavity": 4.5, "lam": "bic"}),
    "multi_task": (lambda t: t, ["y", "b"], {"lam": 0.1}),
    "many_targets": (many_targets, TARGETS, {"penalty": "ridge", "lam": "loo"}),
    "per_target": (many_targets, TARGETS, {"penalty": "ridge", "lam": "loo", "per_target": True}),
    "l1_ratios": (lambda t: t, "y", {"l1_ratio": [0.2, 1], "cv": 3}),
    "max_features": (lambda t: t, "y", {"lam": shrink.MaxFeatures(2)}),
    "max_penalty": (lambda t: t, "y", {"lam": shrink.MaxPenalty(1.0)}),
    "relaxed": (lambda t: t, "y", {"relax": True, "adaptive": True, "cv": 3}),
    "noted": (lambda t: t.assign(leak=3 * t.y), "y", {"lam": 0.1}),
    "array": (lambda t: t[["a", "b"]].to_numpy(), table().y, {"lam": "gcv", "penalty": "ridge"}),
    "array_basis": (lambda t: t.a.to_numpy(), table().y, {"lam": 0.1, "basis": Basis("monomial", 3)}),
    "chebyshev": (lambda t: t.drop(columns="town"), "y", {"lam": 0.1, "basis": Basis("chebyshev", 3)}),
    "dated_classes": (
        lambda t: t.assign(
            y=np.datetime64("2020-01-01", "ns") + (t.y > 0).to_numpy() * np.timedelta64(1, "D")
        ),
        "y",
        {"family": "binomial", "lam": 0.05},
    ),
    "interval_classes": (
        lambda t: t[["a", "b"]],
        np.asarray(pd.cut(table().y, [-np.inf, 0, 1, np.inf])),
        {"family": "multinomial", "lam": 0.05},
    ),
    "numbered_strata": (
        lambda t: t.assign(y=np.exp(t.y), event=t.index % 4 > 0, ward=t.index % 2, shift=t.b / 50),
        ["y", "event"],
        {"family": "cox", "strata": "ward", "offset": "shift", "lam": 0.05},
    ),
}


def fit_kind(kind):
    prepare, y, options = KINDS[kind]
    return shrink.fit(prepare(table()), y, n_lambdas=8, **options)


def new_rows(kind):
    return KINDS[kind][0](table(4))


def answers(fit, X):
    return fit.survival(X, [0.5, 2]) if fit.baseline else fit.predict(X)


def record(fit, X):
    """What a release makes of a fit, for later ones to agree with."""
    path, selection = fit.path, fit.selection
    return {
        "answers": answers(fit, X).tolist(),
        "link": fit.predict(X, kind="link").tolist(),
        "last_on_path": path.predict(X)[:, -1].tolist(),
        "hazard": fit.baseline and fit.baseline_hazard(path.schema.strata[0])[1].tolist(),
        "selection": selection and [selection.lam, selection.lam_1se, *(c.lam for c in selection.candidates)],
        "classes": repr(fit.classes),
        "features": fit.feature_names,
        "notes": fit.notes,
        "title": str(fit.summary()).splitlines()[0],
    }


if __name__ == "__main__":
    folder, lines = Path(sys.argv[1]), []
    for kind in KINDS:
        if not (file := folder / f"{kind}.json").exists():
            fit_kind(kind).save(file)
        lines.append(f'"{kind}": {json.dumps(record(shrink.load(file), new_rows(kind)))}')
    (folder / "expected.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")

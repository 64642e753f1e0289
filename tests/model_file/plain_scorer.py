"""Scoring as docs/model-files.md describes it, with the standard library alone."""

import math


def polynomials(term, x):
    if term["basis"] == "monomial":
        return [x**d for d in range(1, term["degree"] + 1)]
    low, high = term["domain"]
    u = (x - (low + high) / 2) / ((high - low) / 2 or 1)
    p = [1, u]
    for d in range(1, term["degree"]):
        if term["basis"] == "legendre":
            p.append(((2 * d + 1) * u * p[d] - d * p[d - 1]) / (d + 1))
        else:
            p.append(2 * u * p[d] - p[d - 1])
    return p[1 : term["degree"] + 1]


def features(term, cell):
    match term["kind"]:
        case "number":
            return [cell]
        case "constant":
            return [1]
        case "missing":
            return [cell is None]
        case "levels":
            if term.get("averages_unseen") and ("(missing)" if cell is None else cell) not in term["levels"]:
                return [rows / sum(term["rows"]) for rows in term["rows"]]
            return [level == ("(missing)" if cell is None else cell) for level in term["levels"]]
        case "polynomials":
            return polynomials(term, cell)
    raise KeyError(term["kind"])


def linear_predictors(model, row):
    columns = model.get("columns") or [f"x{j}" for j in range(model["n_columns"])]
    terms = model.get("terms") or [{"kind": "number", "column": name} for name in columns]
    x = [value for term in terms for value in features(term, row.get(term["column"]))]
    x = [model["fill"][j] if value is None else value for j, value in enumerate(x)]
    offset = row[model["roles"]["offset"]] if model["has_offset"] else 0
    intercepts, coefficients = model["intercept"], model["coefficients"]
    if not isinstance(intercepts, list):
        intercepts, coefficients = [intercepts], [coefficients]
    return [
        intercept + offset + sum(b * value for b, value in zip(own, x, strict=True))
        for intercept, own in zip(intercepts, coefficients, strict=True)
    ]


def score(model, row):
    etas = linear_predictors(model, row)
    match model["family"]["name"]:
        case "gaussian":
            return etas
        case "binomial":
            return [1 / (1 + math.exp(-etas[0]))]
        case "multinomial":
            return [math.exp(eta) / sum(map(math.exp, etas)) for eta in etas]
        case "poisson" | "gamma" | "tweedie" | "cox":
            return [math.exp(etas[0])]
    raise KeyError(model["family"]["name"])


def survival(model, row, time):
    [eta], hazard = linear_predictors(model, row), model["baseline_hazard"]
    stratum = model["strata"]["values"].index(row[model["roles"]["strata"]]) if "strata" in model else 0
    steps = zip(hazard["times"], hazard["log_steps"], hazard["strata"], strict=True)
    return math.exp(-sum(math.exp(step + eta) for at, step, own in steps if own == stratum and at <= time))

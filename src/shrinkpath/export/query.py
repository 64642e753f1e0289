"""The query that predicts."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from sqlglot import Dialect, Dialects, ErrorLevel, UnsupportedError, exp

from shrinkpath import checks
from shrinkpath.errors import InputError
from shrinkpath.export import nodes
from shrinkpath.export.cells import ALIAS, Cells, column
from shrinkpath.export.nodes import Node, binary, number
from shrinkpath.export.terms import effect
from shrinkpath.families.binomial import Binomial
from shrinkpath.families.family import Family, LogLinkFamily
from shrinkpath.families.multinomial import Multinomial
from shrinkpath.results import Fit
from shrinkpath.results.outputs import prediction_names

_DIALECTS = [own.value for own in Dialects if own.value]
_LEAST_EXPONENT = -708  # below it exp underflows, which is an error in some databases


def to_sql(fit: Fit, table: str | Sequence[str], dialect: str, kind: str, roles: dict[str, Any]) -> str:
    """`roles` holds the columns given for the offset and the exposure."""
    checks.choice(dialect, "dialect", _DIALECTS)
    is_link = checks.choice(kind, "kind", ("mean", "link")) == "link"
    schema = fit.path.schema
    _require_distinct(schema.features.columns, dialect)
    cells = Cells(dialect, schema.missing_values or ())
    offset, exposure = (_role(fit, cells, role, roles[role]) for role in ("offset", "exposure"))
    source, values = _table(table), _links(fit, cells, offset)
    mean = type(schema.family).mean
    if is_link or mean is Family.mean:
        if exposure is not None:
            values = [binary(exp.Add, values[0], _log(exposure))]
    elif mean is LogLinkFamily.mean:
        source, values = _with_columns(source, "link", values, dialect)
        values = [_exp(own) if exposure is None else binary(exp.Mul, exposure, _exp(own)) for own in values]
    elif mean is Binomial.mean:
        source, [link] = _with_columns(source, "link", values, dialect)
        odds_against = binary(exp.Add, number(1), _exp(exp.Neg(this=link.copy())))
        values = [_unless_tiny(link, nodes.quotient(number(1), odds_against))]
    elif mean is Multinomial.mean:
        source, links = _with_columns(source, "link", values, dialect)
        source, [top] = _with_columns(source, "top", [nodes.greatest(links)], dialect)
        odds = [_exp(binary(exp.Sub, link, top)) for link in links]
        source, [total] = _with_columns(source, "total", [nodes.total(odds)], dialect)
        values = [nodes.quotient(own, total) for own in odds]
    else:
        raise InputError(
            "The mean of the {name} family has no form in SQL.",
            'Export {kind:"link"}, and apply the mean to that.',
            name=schema.family.name,
        )
    query = _select(source, [_all(), *_named(values, prediction_names(fit, is_link))])
    try:
        return str(query.sql(dialect, pretty=True, unsupported_level=ErrorLevel.RAISE))
    except UnsupportedError as error:
        raise InputError("This model has no form in {name}: {why}", name=dialect, why=error) from None


def _links(fit: Fit, cells: Cells, offset: Node) -> list[Node]:
    """The linear predictor of each output. Columns that it does not use are not read."""
    features, links = fit.path.schema.features, []
    stand_ins = features.stand_ins
    for coef, intercept in zip(np.atleast_2d(fit.coef), np.atleast_1d(fit.intercept), strict=True):
        effects = [
            effect(term, coef[own], None if stand_ins is None else stand_ins[own], cells)
            for term, own in features.spans()
            if coef[own].any()
        ]
        links.append(nodes.total([number(intercept), *effects, *([] if offset is None else [offset])]))
    return links


def _role(fit: Fit, cells: Cells, role: str, given: Any) -> Node:
    """The offset or the exposure: a column, one number, or None."""
    schema = fit.path.schema
    is_needed = schema.has_offset if role == "offset" else schema.has_exposure
    if given is not None and not is_needed and role == "exposure":
        raise InputError("This model was fitted without an {exposure}.", "Leave it out.")
    given = schema.roles.get(role) if given is None else given
    if isinstance(given, str):
        return cells.number(given)
    if given is not None:
        return number(checks.number(given, role, -np.inf if role == "offset" else 0))
    if is_needed:
        raise InputError(
            "This model was fitted with an {role} that was not a column.",
            "Name its column in the table with {argument}.",
            argument=role,
            role=role,
        )
    return None


def _table(table: str | Sequence[str]) -> Node:
    parts = table.split(".") if isinstance(table, str) else table
    is_valid = isinstance(parts, Sequence) and all(isinstance(own, str) and own for own in parts)
    if not (is_valid and 1 <= len(parts) <= 3):
        raise InputError("{table} must be a name such as loans or bank.loans, not {given!r}.", given=table)
    names = dict(zip(("this", "db", "catalog"), map(nodes.name, reversed(parts)), strict=False))
    return exp.Table(**names, alias=_alias())


def _require_distinct(names: Sequence[str], dialect: str) -> None:
    seen: dict[str, str] = {}
    rules = Dialect.get_or_raise(dialect)
    for name in names:
        if (other := seen.setdefault(rules.normalize_identifier(nodes.name(name)).name, name)) != name:
            raise InputError(
                "{name} cannot tell column {column!r} from {other!r}.",
                "Rename one, and refit.",
                name=dialect,
                column=name,
                other=other,
            )


def _with_columns(source: Node, stem: str, values: list[Node], dialect: str) -> tuple[Node, list[Node]]:
    """A subquery that adds these values to the source, and their columns in it."""
    names = [f"shrinkpath_{stem}" + (f"_{k}" if len(values) > 1 else "") for k in range(len(values))]
    # They come first, since SQLite and DuckDB take the first of two columns of one name.
    query = _select(source, [*_named(values, names), _all()])
    if dialect == "sqlite":  # an OFFSET keeps it from computing each value again wherever it is used
        query = query.limit(-1, copy=False).offset(0, copy=False)
    return exp.Subquery(this=query, alias=_alias()), list(map(column, names))


def _select(source: Node, columns: list[Node]) -> Node:
    return exp.Select(expressions=columns).from_(source, copy=False)


def _named(values: list[Node], names: list[str]) -> list[Node]:
    return [exp.Alias(this=own, alias=nodes.name(name)) for own, name in zip(values, names, strict=True)]


def _alias() -> Node:
    return exp.TableAlias(this=exp.to_identifier(ALIAS))


def _all() -> Node:
    return exp.Column(this=exp.Star(), table=exp.to_identifier(ALIAS))


def _exp(power: Node) -> Node:
    return _unless_tiny(power, exp.Exp(this=power))


def _unless_tiny(power: Node, value: Node) -> Node:
    return nodes.case([(binary(exp.LT, power, number(_LEAST_EXPONENT)), number(0))], value)


def _log(exposure: Node) -> Node:
    """NULL at 0, since SQL has no common way to write -inf."""
    return exp.Ln(this=exp.Nullif(this=exposure, expression=number(0)))

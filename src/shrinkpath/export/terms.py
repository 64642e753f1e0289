"""What each kind of term adds to the linear predictor, in SQL."""

import re
import unicodedata
from collections.abc import Iterator
from decimal import Decimal

import numpy as np
from numpy.polynomial import Chebyshev, Legendre, Polynomial
from sqlglot import exp

from shrinkpath.arrays import Array
from shrinkpath.errors import InputError
from shrinkpath.export import dates, nodes
from shrinkpath.export.cells import Cells, column
from shrinkpath.export.nodes import Node, binary, number
from shrinkpath.features.levels import DECIMAL, MISSING_LEVEL, LevelIndex, level_name
from shrinkpath.features.terms import Calendar, Constant, Levels, Missing, Number, Polynomials, Term, Trend
from shrinkpath.io.spelling import MISSING_TEXT

_PART_RANGES = {"month": (1, 13), "weekday": (1, 8), "hour": (0, 24)}
_DAY = re.compile(r"\d{4}-\d\d-\d\d")
# How databases, and files loaded into them, spell missing values and booleans.
_OTHER_SPELLINGS = (
    *sorted(MISSING_TEXT),
    "0",
    "1",
    "0.0",
    "1.0",
    "true",
    "false",
    "True",
    "False",
    "TRUE",
    "FALSE",
)


def effect(term: Term, coef: Array, stand_ins: Array | None, cells: Cells) -> Node:
    """`stand_ins` replace its features where a value is missing. Without them the effect is NULL there."""
    name = term.column
    if type(term) is Levels:
        return _of_levels(term, coef, cells)
    if type(term) is Constant:
        return number(coef[0])
    if type(term) is Missing:
        value = dates.days(cells, name, term.date_format) if term.is_date else cells.number(name)
        return nodes.case([(nodes.is_null(value), number(coef[0]))], number(0))
    if type(term) is Polynomials:
        return nodes.total(list(_polynomials(term, coef, cells.number(name))))
    if type(term) is Calendar:
        part = dates.calendar_part(cells, name, term.date_format, term.part)
        effects = dict.fromkeys(range(*_PART_RANGES[term.part]), np.average(coef, weights=term.rows))
        effects |= zip(term.values, coef, strict=True)
        branches = [(exp.convert(value), number(own)) for value, own in effects.items()]
        return nodes.case(branches, None if stand_ins is None else number(float(coef @ stand_ins)), of=part)
    if type(term) is Number:
        value = cells.number(name)
    elif type(term) is Trend:
        value = binary(exp.Sub, dates.days(cells, name, term.date_format), number(term.origin))
    else:
        raise InputError(
            "Column {column!r} has a term of the kind {term!r}, which has no form in SQL.",
            "Use predict instead.",
            column=name,
            term=term.name,
        )
    filled = value if stand_ins is None else nodes.coalesce(value, number(stand_ins[0]))
    return binary(exp.Mul, number(coef[0]), filled)


def _polynomials(term: Polynomials, coef: Array, x: Node) -> Iterator[Node]:
    """Each as a product over its roots. As a sum of powers, one of high degree would lose its digits."""
    low, high = term.domain[0] / 2, term.domain[1] / 2
    for degree in (np.flatnonzero(coef) + 1).tolist():
        if term.basis == "monomial":
            yield binary(exp.Mul, number(coef[degree - 1]), exp.Pow(this=x.copy(), expression=number(degree)))
            continue
        own = (Legendre if term.basis == "legendre" else Chebyshev).basis(degree)
        z = nodes.quotient(binary(exp.Sub, x, number(low + high)), number(high - low or 1.0))
        leading = coef[degree - 1] * own.convert(kind=Polynomial).coef[-1]
        yield binary(
            exp.Mul, number(leading), *(binary(exp.Sub, z, number(root)) for root in own.roots().real)
        )


def _of_levels(term: Levels, coef: Array, cells: Cells) -> Node:
    """Matches a level as text, and then by value, since 3 may be stored as 3.0."""
    index = LevelIndex(term.levels)
    unseen = np.average(coef, weights=term.rows) if term.averages_unseen else 0.0
    effects = np.append(coef, unseen)  # `find` gives -1 for an unseen level
    positions = {own: index.find(own) for level in term.levels for own in _spellings(level)}
    positions |= {own: index.find(own) for own in _OTHER_SPELLINGS}
    codes = list(map(level_name, cells.missing_values))
    positions |= dict.fromkeys(codes, index.find(None))
    text = cells.text(term.column)

    otherwise = number(unseen)
    if cells.dialect in ("sqlite", "duckdb"):  # others may fail to cast a word
        named = [own for own in (*term.levels, *codes) if DECIMAL.fullmatch(own) and _is_float(own)]
        numbers = {float(own): effects[positions[own]] for own in named}
        # By way of text, a FLOAT keeps its own digits; SQLite's text would round a double's.
        value = cells.as_float(text.copy() if cells.dialect == "duckdb" else column(term.column))
        otherwise = nodes.case([(number(x), number(own)) for x, own in numbers.items()], otherwise, of=value)
    else:
        positions |= {f"{own}.0": at for own, at in positions.items() if own.lstrip("-").isdecimal()}
    branches = [(nodes.text(own), number(effects[at])) for own, at in positions.items() if at >= 0]
    return nodes.case(branches, otherwise, of=nodes.coalesce(text, nodes.text("")))


def _is_float(level: str) -> bool:
    """Whether a float tells it from its neighbours, which is not so of a long code."""
    return Decimal(repr(float(level))) == Decimal(level) and abs(float(level)) < 2**53


def _spellings(level: str) -> list[str]:
    spellings = [level, unicodedata.normalize("NFD", level)]
    if _DAY.fullmatch(level):
        spellings.append(f"{level} 00:00:00")
    return [""] if level == MISSING_LEVEL else spellings

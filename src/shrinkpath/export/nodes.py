"""Short ways to make the nodes of sqlglot's expression trees."""

from collections.abc import Iterable, Sequence
from functools import reduce
from typing import Any

from sqlglot import exp

from shrinkpath.errors import InputError

Node = Any  # an expression; sqlglot's releases differ in its type

_RUN = 30  # operands side by side. SQLite allows expressions 1,000 deep, and 127 arguments.


def number(value: float) -> Node:
    """With an exponent, without which a database would take it for an integer or a decimal."""
    digits = repr(abs(float(value)))
    literal = exp.Literal(this=digits if "e" in digits else f"{digits}e0", is_string=False)
    return exp.Neg(this=literal) if value < 0 else literal


def text(value: str) -> Node:
    return exp.Literal.string(_checked(value))


def name(value: str) -> Node:
    return exp.Identifier(this=_checked(value), quoted=True)


def _checked(value: str) -> str:
    if "\0" in value:
        raise InputError(
            "SQL cannot hold the NUL character in {value!r}.", "Remove it and refit.", value=value
        )
    return value


def call(function: str, *arguments: Node) -> Node:
    """A function that one dialect has, as it is spelt there."""
    return exp.Anonymous(this=function, expressions=list(map(exp.convert, arguments)))


def binary(operator: Any, *operands: Node) -> Node:
    nodes = (exp.convert(own) for own in operands)
    wrapped = (exp.Paren(this=own) if isinstance(own, exp.Binary) else own for own in nodes)
    return reduce(lambda left, right: operator(this=left, expression=right), wrapped)


def quotient(above: Node, below: Node) -> Node:
    """Of floats, so no dialect needs to cast them."""
    node = binary(exp.Div, above, below)
    node.set("typed", True)
    return node


def total(operands: Sequence[Node]) -> Node:
    return _in_runs(lambda run: binary(exp.Add, *run), operands)


def greatest(operands: Sequence[Node]) -> Node:
    return _in_runs(lambda run: exp.Greatest(this=run[0], expressions=run[1:], ignore_nulls=False), operands)


def _in_runs(join: Any, operands: Sequence[Node]) -> Node:
    while len(operands) > 1:
        runs = (list(operands[start : start + _RUN]) for start in range(0, len(operands), _RUN))
        operands = [join(run) if len(run) > 1 else run[0] for run in runs]
    return operands[0]


def case(branches: Iterable[tuple[Node, Node]], otherwise: Node = None, *, of: Node = None) -> Node:
    ifs = [exp.If(this=when, true=then) for when, then in branches]
    return exp.Case(this=of, ifs=ifs, default=otherwise) if ifs else otherwise


def coalesce(first: Node, *others: Node) -> Node:
    return exp.Coalesce(this=first, expressions=list(others))


def is_null(node: Node) -> Node:
    return binary(exp.Is, node, exp.Null())

"""A raw table's cells as numbers and text, with NULL where `predict` sees a missing value."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from sqlglot import exp

from shrinkpath.export import nodes
from shrinkpath.export.nodes import Node, binary, call
from shrinkpath.features.levels import DECIMAL

ALIAS = "t"
_STORE_NAN = ("duckdb", "postgres", "redshift", "snowflake", "spark", "databricks")  # and it equals itself
_BLANKS = (9, 10, 13, 32, 160)  # tab, line ends, space and no-break space


def column(name: str) -> Node:
    """With its table, since SQLite takes a bare quoted name that it does not find for a string."""
    return exp.Column(this=nodes.name(name), table=exp.to_identifier(ALIAS))


@dataclass(frozen=True)
class Cells:
    dialect: str
    missing_values: Sequence[str]

    def text(self, name: str) -> Node:
        text = exp.cast(column(name), "text")
        if self.dialect == "sqlite":
            return call("TRIM", text, call("CHAR", *_BLANKS))
        if self.dialect in ("duckdb", "postgres"):
            return call("TRIM", text, binary(exp.DPipe, *(call("CHR", code) for code in _BLANKS)))
        return exp.Trim(this=text)

    def number(self, name: str) -> Node:
        value = self.as_float(column(name))
        if self.dialect in _STORE_NAN:
            value = exp.Nullif(this=value, expression=exp.cast(nodes.text("NaN"), "double"))
        codes = [float(code) for code in self.missing_values if DECIMAL.fullmatch(code.strip())]
        with np.errstate(over="ignore"):
            codes += np.array(codes, np.float32).tolist()  # -99.9 differs by precision
        for code in filter(np.isfinite, dict.fromkeys(codes)):
            value = exp.Nullif(this=value, expression=nodes.number(code))
        return value

    def as_float(self, cell: Node) -> Node:
        """NULL for text that is no number, such as NA, in SQLite and DuckDB."""
        if self.dialect == "duckdb":
            return exp.TryCast(this=cell, to=exp.DataType.build("double"))
        if self.dialect != "sqlite":
            return exp.cast(cell, "double")
        # SQLite casts any text, to 0 if need be, but compares as a number only text that is one.
        numeric = exp.Cast(
            this=cell.copy(), to=exp.DataType(this=exp.DataType.Type.USERDEFINED, kind="NUMERIC")
        )
        return nodes.case([(binary(exp.EQ, cell, numeric), exp.cast(cell, "double"))])

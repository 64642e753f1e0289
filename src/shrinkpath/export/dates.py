"""Dates in SQL, typed or as text, in UTC."""

import re
import string

from sqlglot import exp

from shrinkpath.errors import InputError
from shrinkpath.export import nodes
from shrinkpath.export.cells import Cells, column
from shrinkpath.export.nodes import Node, binary, call
from shrinkpath.features.dates import DAY, MONTHS

_JULIAN_1970 = 2440587.5
_LAST_SHORT_YEAR = 2069  # %y stands for the hundred years that end here
_WIDTHS = {"%Y": 4, "%y": 2, "%m": 2, "%d": 2, "%H": 2, "%I": 2, "%M": 2, "%S": 2}
_FIELD = re.compile("%[-#.]?.")


def days(cells: Cells, name: str, date_format: str | None) -> Node:
    """Since 1970, with the time of day as a fraction."""
    moment = _moment(cells, name, date_format)
    if cells.dialect == "sqlite":
        return binary(exp.Sub, moment, nodes.number(_JULIAN_1970))
    return nodes.quotient(exp.cast(exp.TimeToUnix(this=moment), "double"), nodes.number(DAY))


def calendar_part(cells: Cells, name: str, date_format: str | None, part: str) -> Node:
    """The month (1 to 12), weekday (1 to 7, from Monday) or hour (0 to 23)."""
    if part == "weekday":  # by arithmetic, since databases number the days differently
        long_ago = 3 + 7 * 100_000  # 1970 began on a Thursday; remainders of negative numbers differ too
        since = exp.Floor(this=binary(exp.Add, days(cells, name, date_format), long_ago))
        return binary(exp.Add, binary(exp.Mod, exp.cast(since, "int"), 7), 1)
    moment = _moment(cells, name, date_format)
    if cells.dialect == "sqlite":
        return exp.cast(call("STRFTIME", {"month": "%m", "hour": "%H"}[part], moment), "int")
    return exp.Extract(this=exp.var(part.upper()), expression=moment)


def _moment(cells: Cells, name: str, date_format: str | None) -> Node:
    """A timestamp, or SQLite's Julian day. Typed and ISO dates are read whatever the format."""
    text = cells.text(name)
    for code in cells.missing_values:
        text = exp.Nullif(this=text, expression=nodes.text(code))
    if cells.dialect == "sqlite":
        return _julian_day(text, name, date_format)
    if cells.dialect == "duckdb":
        return _duckdb_timestamp(text, date_format)
    if date_format is None:
        return exp.cast(column(name), "timestamp")
    return exp.StrToTime(this=text, format=nodes.text(date_format.replace("%.f", "")))


def _duckdb_timestamp(text: Node, date_format: str | None) -> Node:
    """Each spelling is listed, since a cast would read a time without a zone in the session's."""
    iso = ["%Y-%m-%d" + clock for clock in ("", " %H:%M:%S%.f", " %H:%M", " %I:%M %p", " %I:%M:%S %p")]
    spellings = [*([date_format] if date_format else []), *iso, "%Y-%m", "%Y-%m-%d %H:%M:%S%.f%#z"]
    for ours, theirs in {"%.f": ("", ".%f"), "%B": ("%B", "%b"), "%#z": ("%z",)}.items():
        spellings = list(dict.fromkeys(own.replace(ours, way) for own in spellings for way in theirs))
    plain = call("REGEXP_REPLACE", call("REGEXP_REPLACE", text, r"(\d)T(\d)", r"\1 \2"), "Z$| UTC$", "")
    spellings = [own.replace("T%", " %") for own in spellings]
    zoned = [own for own in spellings if "%z" in own]
    local = call("TRY_STRPTIME", plain, [own for own in spellings if own not in zoned])
    if date_format and "%y" in date_format:  # its hundred years begin one earlier
        short = call("TRY_STRPTIME", plain, [own for own in spellings if "%y" in own])
        is_early = binary(exp.EQ, call("YEAR", short), _LAST_SHORT_YEAR - 100)
        local = nodes.case([(is_early, binary(exp.Add, short, call("TO_YEARS", 100)))], local)
    return nodes.coalesce(local, call("MAKE_TIMESTAMP", call("EPOCH_US", call("TRY_STRPTIME", plain, zoned))))


def _julian_day(text: Node, name: str, date_format: str | None) -> Node:
    """SQLite reads only ISO dates with their leading zeros, and zones only as +01:00."""
    text = call("REPLACE", text, " UTC", "")
    hours, minutes = call("SUBSTR", text, -2, -100), call("SUBSTR", text, -2)
    iso = nodes.case(
        [
            (call("GLOB", "*:*[-+]??", text), binary(exp.DPipe, text, ":00")),
            (call("GLOB", "*:*[-+]????", text), binary(exp.DPipe, hours, ":", minutes)),
            (call("GLOB", "????-??-??*", text), text.copy()),
        ]
    )
    rewritten = _as_iso(text, name, date_format or "%Y-%m-%dT%H:%M:%S")
    return nodes.coalesce(call("JULIANDAY", iso), call("JULIANDAY", rewritten))


def _as_iso(text: Node, name: str, date_format: str) -> Node:
    """Reads the fields from left to right. SQLite casts the digits at the start of a text."""
    found, rest = {}, text
    tokens = [own for own in _FIELD.findall(date_format) if own not in ("%.f", "%p")]
    marks = "".join(sorted(set(_FIELD.sub("", date_format) + " ")))
    for token in tokens:
        if token in ("%B", "%b"):
            position = call(
                "INSTR", "  " + "".join(MONTHS).upper(), call("UPPER", call("SUBSTR", rest, 1, 3))
            )
            found["%m"] = exp.cast(nodes.quotient(position, 3), "int")
            rest = call("LTRIM", rest, string.ascii_letters + marks)
        elif token not in _WIDTHS:
            raise InputError(
                "SQLite cannot read the {token} in the dates of column {column!r}.",
                "Refit with them written as %Y-%m-%d.",
                column=name,
                token=token,
            )
        elif any(token + other in date_format for other in _WIDTHS):  # no mark ends it, as in %Y%m%d
            found[token] = call("SUBSTR", rest, 1, _WIDTHS[token])
            rest = call("SUBSTR", rest, _WIDTHS[token] + 1)
        else:
            found[token] = rest
            rest = call("LTRIM", call("LTRIM", rest, string.digits), marks)
    if "%y" in found:
        ahead = binary(exp.Mod, binary(exp.Sub, _LAST_SHORT_YEAR, found["%y"]), 100)
        found["%Y"] = binary(exp.Sub, _LAST_SHORT_YEAR, ahead)
    hour = found.get("%H", found.get("%I", 0))
    morning = binary(exp.Mod, hour, 12)
    hour = nodes.case(
        [(call("LIKE", "%pm", text), binary(exp.Add, morning, 12)), (call("LIKE", "%am", text), morning)],
        exp.convert(hour),
    )
    day = call("MAX", binary(exp.Add, found.get("%d", 1), 0), 1)
    fields = found.get("%Y"), found.get("%m"), day, hour, found.get("%M", 0), found.get("%S", 0)
    return call("PRINTF", "%04d-%02d-%02d %02d:%02d:%06.3f", *fields)

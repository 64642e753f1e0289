"""Checks on column names, and their wording in messages."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from difflib import get_close_matches

from shrinkpath.errors import InputError


def listing(names: Sequence[str], limit: int = 8) -> str:
    """The first few names, quoted so that control characters stay text."""
    shown = ", ".join(repr(name) for name in names[:limit])
    return shown if len(names) <= limit else f"{shown} and {len(names) - limit:,} more"


def require_names(wanted: Iterable[str], known: Collection[str], where: str = "the data") -> None:
    """Refuse the wanted names that are not known, with a suggestion. `where` is a template."""
    present = set(known)
    absent = [name for name in wanted if name not in present]
    if not absent:
        return
    folded = {name.casefold(): name for name in known}
    close = [folded[match] for name in absent[:3] for match in get_close_matches(name.casefold(), folded, 1)]
    hint = f"Did you mean {listing(close)}?" if close else f"It has {listing(list(known))}."
    cause = "There is no column {names} in " + where + "."
    raise InputError(cause, "{hint}", column=absent[0], names=listing(absent), hint=hint)


def require_distinct(names: Iterable[str], advice: str = "") -> None:
    """`advice` is a template."""
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        way_out = f"Give each its own name. {advice}".strip()
        raise InputError("More than one column is named {names}.", way_out, names=listing(repeated))

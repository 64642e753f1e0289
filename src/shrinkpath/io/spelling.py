"""How numbers, dates and missing values are spelt. The patterns suit both `re` and Polars."""

import re
import unicodedata
from collections.abc import Collection, Mapping

MISSING_TEXT = frozenset({"", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NULL", "null", r"\N"})
# These can be real levels of a text column, but among numbers they only mean "no value".
MISSING_NUMBER = MISSING_TEXT | {"None", "none", "na", "n.a.", "NAN", "?", ".", "-", "--", "\u2013", "\u2014"}


def _number_pattern(point: str, group: str) -> str:
    grouped = f"[1-9][0-9]{{0,2}}(?:[{group} '\u2019][0-9]{{3}})+"
    digits = f"(?:[0-9]+|{grouped})(?:[{point}][0-9]*)?|[{point}][0-9]+"
    return f"^[-+\u2212]?(?:(?:{digits})(?:[eE][-+]?[0-9]+)?|(?i:inf|infinity))$"


# A number, by its decimal mark. The other mark, a space or an apostrophe may group thousands.
NUMBER = {".": re.compile(_number_pattern(".", ",")), ",": re.compile(_number_pattern(",", "."))}

_MONTH = "(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_DATE = re.compile(
    rf"(?:\d{{4}}([-/.])\d\d?\1\d\d?|\d\d?([-/.])\d\d?\2(?:\d\d|\d{{4}})"
    rf"|\d\d?[-. ]+{_MONTH}[-., ]+\d{{2,4}}|{_MONTH}\.? \d\d?,? \d{{4}})(?:[ T,].*)?",
    re.IGNORECASE,
)
_MOST_CLASSES = 10  # more counts than this are measurements
_CURRENCY = "$€£¥₹"
_QUANTITY = re.compile(rf"[-+(<>~]?(?:[{_CURRENCY}] ?)?(-?\d(?:[\d.,' ]*\d)?)\)? ?([^\d\s]{{0,8}})")


def decimal_marks(cell: str) -> list[str]:
    """The decimal marks with which the cell is a number: one for 1,5 and both for 1,500."""
    cell = unicodedata.normalize("NFKC", cell)
    return [mark for mark, pattern in NUMBER.items() if pattern.match(cell)]


def is_number(cell: str) -> bool:
    return bool(decimal_marks(cell))


def are_several_numbers(cell: str) -> bool:
    """Whether a cell holds numbers with blanks between them, like a row that was not split."""
    parts = cell.split()
    is_unsplit = len(parts) > 1 and not is_number(cell.strip()) and "," not in cell
    return is_unsplit and not any(map(is_word, parts))


def is_word(cell: str) -> bool:
    return cell not in MISSING_NUMBER and not is_number(cell)


def are_dates(counts: Mapping[str, int]) -> bool:
    """Whether most cells, given as text to row count, are dates."""
    cells = {cell: count for cell, count in counts.items() if cell not in MISSING_NUMBER}
    return 2 * sum(count for cell, count in cells.items() if _DATE.fullmatch(cell)) > sum(cells.values())


def are_top_coded(cells: Collection[str]) -> bool:
    """Whether they are a few counts and a class for the rest, as in 0, 1, 2 and 3+."""
    others = [cell for cell in cells if not cell.isdecimal()]
    return len(cells) <= _MOST_CLASSES and len(others) == 1 and others[0].removesuffix("+").isdecimal()


def are_numbers(counts: Mapping[str, int]) -> bool:
    """Whether cells, given as text to row count, were meant as numbers although some may not parse.

    That is so when half of them are numbers, when numbers make up nearly all of the distinct values, or when
    half are numbers with a currency sign or one of a few units. Levels such as 1Story and 2Fam are not.
    """
    cells = {cell: count for cell, count in counts.items() if cell not in MISSING_NUMBER}
    if not cells or are_dates(cells):
        return False
    half = sum(cells.values()) / 2
    numbers = [count for cell, count in cells.items() if is_number(cell)]
    if sum(numbers) >= half or len(numbers) >= 4 * (len(cells) - len(numbers)):
        return True
    quantities = [match for cell in cells if (match := _QUANTITY.fullmatch(cell))]
    amounts, units = ({match[part] for match in quantities} for part in (1, 2))
    return sum(cells[match[0]] for match in quantities) >= half and len(amounts) >= 3 * len(units)

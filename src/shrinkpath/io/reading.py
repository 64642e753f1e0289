"""The options for reading a table, whether whole or in batches."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass

from shrinkpath import checks

Codes = str | float | Iterable[str | float] | None


@dataclass(frozen=True)
class Reading:
    """The options of `read_table`."""

    separator: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    skip_rows: int = 0
    header: bool | None = None
    sheet: str | int | None = None
    text: Collection[str] = ()
    numbers: Collection[str] | None = None
    missing_values: tuple[str, ...] = ()
    index: Collection[str] = ()
    copied: Collection[str] = ()  # columns that are only passed on, in which no value is a code

    def __post_init__(self) -> None:
        if self.decimal is not None:
            checks.choice(self.decimal, "decimal", (".", ","))
        checks.whole_number(self.skip_rows, "skip_rows", 0)

    def is_text(self, name: str) -> bool:
        return name in self.text or (self.numbers is not None and name not in self.numbers)

    def unwanted(self, labels: Iterable[str]) -> list[str]:
        """Row labels are no predictors. With `numbers`, a model picks its own columns, so all may stay."""
        if self.numbers is not None:
            return []
        return [name for name in labels if name not in self.index and name not in self.text]


def as_texts(given: Codes) -> tuple[str, ...]:
    """One name or code, or several."""
    if isinstance(given, Iterable) and not isinstance(given, str):
        return tuple(map(str, given))
    return () if given is None else (str(given),)

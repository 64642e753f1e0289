"""A fit as plain text for terminals, and as HTML for notebooks."""

import textwrap

from rich.cells import cell_len

from shrinkpath.errors import PYTHON, Wording
from shrinkpath.report import facts
from shrinkpath.report.quality import result_line
from shrinkpath.report.text import Table, printable
from shrinkpath.results import Fit

_WIDTH = 100
MOST_COEFFICIENTS = 30


class Summary:
    """Shows the `limit` largest coefficients, or all with None. It keeps text only, and no data."""

    def __init__(
        self, fit: Fit, notes: list[str], limit: int | None = MOST_COEFFICIENTS, wording: Wording = PYTHON
    ) -> None:
        self.title = facts.title(fit)
        self.result = printable(result_line(fit))
        self.columns = facts.columns_that_matter(fit)
        self.facts = facts.facts(fit)
        self.coefficients = facts.coefficients(fit, limit)
        self.decisions = [printable(own.worded(wording)) for own in fit.path.schema.decisions]
        self.notes = [printable(note) for note in notes]

    def text(self, with_notes: bool = True) -> str:
        parts = [
            f"{self.title}\n{self.result}",
            f"{aligned(self.columns)}\n{self.columns.footer}" if self.columns else "",
            labelled(self.facts),
            _wrapped("Decided: ", self.decisions),
            aligned(self.coefficients),
            self.coefficients.footer,
            self.notes_text() if with_notes else "",
        ]
        return "\n\n".join(filter(None, parts))

    def notes_text(self) -> str:
        return _wrapped("Note: ", self.notes)

    def __repr__(self) -> str:
        return self.text()

    def _repr_html_(self) -> str:
        from shrinkpath.report.html import render

        return render("summary.html", summary=self)


def _wrapped(label: str, texts: list[str]) -> str:
    wrapper = textwrap.TextWrapper(
        _WIDTH, label, " " * len(label), break_on_hyphens=False, break_long_words=False
    )
    return "\n".join(map(wrapper.fill, texts))


def labelled(lines: list[tuple[str, str]]) -> str:
    width = max(len(label) for label, _ in lines)
    return "\n".join(f"{label:{width}}  {text}" for label, text in lines)


def aligned(table: Table) -> str:
    widths = [max(map(cell_len, column)) for column in zip(table.header, *table.rows, strict=True)]

    def line(cells: list[str]) -> str:
        gaps = (" " * (width - cell_len(cell)) for cell, width in zip(cells, widths, strict=True))
        padded = (
            cell + gap if position < table.n_text else gap + cell
            for position, (cell, gap) in enumerate(zip(cells, gaps, strict=True))
        )
        return "  ".join(padded).rstrip()

    return "\n".join(map(line, [table.header, ["-" * width for width in widths], *table.rows]))

"""What was decided for the user, and how to decide otherwise."""

from dataclasses import dataclass

from shrinkpath.errors import PYTHON, Wording


@dataclass(frozen=True)
class Decision:
    """Model files hold these, so all four are plain text and none is a template."""

    text: str  # a sentence
    purpose: str = ""  # of the option that overrides it, such as "To shuffle"
    option: str = ""  # that keyword
    value: str = ""  # and its value as Python source, if one is to be shown

    def worded(self, wording: Wording = PYTHON) -> str:
        if not self.option:
            return self.text
        return f"{self.text} {self.purpose}: {wording.argument(self.option, self.value or '...')}."

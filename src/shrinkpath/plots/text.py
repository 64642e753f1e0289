"""Users' names in a picture."""

import unicodedata

_UNPRINTABLE = ("Cc", "Cs", "Cn", "Zl", "Zp")


def as_text(name: object, width: int = 28) -> str:
    """A string that Matplotlib shows as `name`, on one line of at most `width` characters.

    Dollar signs start no formula, and a leading underscore hides no legend entry. A long name loses
    its middle, because related names tend to differ at one end.
    """
    from matplotlib import rcParams

    text = str(name)
    if len(text) > width:
        tail = (width - 1) // 2
        text = f"{text[: width - 1 - tail]}…{text[len(text) - tail :]}"
    text = "".join(" " if unicodedata.category(char) in _UNPRINTABLE else char for char in text)
    if rcParams["text.parse_math"]:
        text = text.replace("$", r"\$")
    return "\N{ZERO WIDTH SPACE}" + text if text.startswith("_") else text

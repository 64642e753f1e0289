"""Plots as addresses that hold the image, for a page that stands alone."""

import base64
import io
from collections.abc import Callable

from matplotlib.axes import Axes
from matplotlib.figure import Figure


def image(draw: Callable[[Axes], object], height: float = 4.4) -> str:
    """Draw on a figure that pyplot never sees, so that no window opens and no notebook shows it."""
    figure = Figure(figsize=(7.5, height), layout="constrained")
    draw(figure.add_subplot())
    content = io.BytesIO()
    figure.savefig(content, format="png", dpi=170)
    return "data:image/png;base64," + base64.b64encode(content.getvalue()).decode()

"""The array type used throughout, and float64's precision."""

from typing import Any

from numpy.typing import NDArray

Array = NDArray[Any]
EPS = 2.0**-52

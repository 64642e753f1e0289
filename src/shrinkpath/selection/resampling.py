"""The one loop over folds, outer folds and half-samples."""

from collections.abc import Callable
from typing import TypeVar

from shrinkpath.data import Dataset
from shrinkpath.errors import located

R = TypeVar("R")


def resample(data: Dataset, function: Callable[[int], R], count: int, sample: str, work: int = 0) -> list[R]:
    """`function` of each sample's number, side by side as suits the data. An error names its `sample`."""

    def run(number: int) -> R:
        with located(f"In {sample} {number}"):
            return function(number)

    return data.side_by_side(run, count, work)

"""A cached property without a lock."""

from collections.abc import Callable
from typing import Any, Generic, TypeVar

R = TypeVar("R")


class cached_property(Generic[R]):
    """Python 3.11's has one lock for all instances, so folds in threads would wait for each other's work."""

    def __init__(self, function: Callable[[Any], R]) -> None:
        self._function, self.__doc__ = function, function.__doc__

    def __get__(self, instance: Any, owner: Any = None) -> R:
        if instance is None:
            raise AttributeError(self._function.__name__)
        value = vars(instance)[self._function.__name__] = self._function(instance)
        return value

"""A large table is taken to have no missing numbers, since a search for them would cost a pass over it.

The fit's own first pass finds any that there are, and the call then begins again.
"""

from collections.abc import Callable, Iterator
from functools import wraps
from typing import Any, TypeVar, cast

from shrinkpath.io.frames import is_frame
from shrinkpath.io.scan import Scan
from shrinkpath.results.schema import GapsError

Call = TypeVar("Call", bound=Callable[..., Any])


def seeking_gaps(X: Any, options: dict[str, Any]) -> dict[str, Any]:
    """The options, such that a table's every number is looked at beforehand."""
    is_default = options.get("missing") is None and options.get("basis") is None
    return (
        options | {"missing": "indicate"} if is_default and (is_frame(X) or isinstance(X, Scan)) else options
    )


def restarting_on_gaps(call: Call) -> Call:
    @wraps(call)
    def restarting(X: Any, *others: Any, **options: Any) -> Any:
        if isinstance(options.get("cv"), Iterator):  # it may be needed twice
            options["cv"] = list(options["cv"])
        try:
            return call(X, *others, **options)
        except GapsError:
            if (again := seeking_gaps(X, options)) is options:
                raise
        return call(X, *others, **again)

    return cast(Call, restarting)

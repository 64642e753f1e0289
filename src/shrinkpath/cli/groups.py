"""Flags that several commands share are declared once, as the parameters of a function."""

import inspect
from collections.abc import Callable, Collection
from functools import wraps
from typing import Annotated, Any, get_origin

from shrinkpath.cli.messages import friendly

Command = Callable[..., None]


def with_flags(without: Collection[str] = (), **groups: Callable[..., Any]) -> Callable[[Command], Command]:
    """Each named parameter of the command stands for a group's flags, and gets what the group makes of them.

    Flags in `without` keep their defaults, as do parameters that are not declared as flags.
    """

    def decorate(command: Command) -> Command:
        flags = {
            name: [flag for flag in _parameters(group) if _is_flag(flag) and flag.name not in without]
            for name, group in groups.items()
        }

        @wraps(command)
        def run(**given: Any) -> None:
            with friendly():
                for name, group in groups.items():
                    given[name] = group(**{flag.name: given.pop(flag.name) for flag in flags[name]})
                command(**given)

        spliced = [flag for own in _parameters(command) for flag in flags.get(own.name, [own])]
        run.__signature__ = inspect.Signature(spliced)  # type: ignore[attr-defined]
        run.__annotations__ = {flag.name: flag.annotation for flag in spliced}
        return run

    return decorate


def _is_flag(parameter: inspect.Parameter) -> bool:
    return get_origin(parameter.annotation) is Annotated


def _parameters(function: Callable[..., Any]) -> list[inspect.Parameter]:
    parameters = inspect.signature(function, eval_str=True).parameters.values()
    return [parameter.replace(kind=parameter.KEYWORD_ONLY) for parameter in parameters]

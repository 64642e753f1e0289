"""What families and penalties share: the name and parameters that options and model files give."""

from dataclasses import MISSING, dataclass, fields
from typing import Any, ClassVar, Self

from shrinkpath.errors import Argument, InputError, suggest


@dataclass(frozen=True)
class Part:
    """A subclass is registered by its `name` as soon as it is defined. Its fields are its parameters."""

    name: ClassVar[str]
    registry: ClassVar[dict[str, Any]]  # one for families, and one for penalties

    def __init_subclass__(cls) -> None:
        if "name" not in vars(cls):
            return
        owner = cls.registry.get(cls.name, cls)
        if owner.__module__ != cls.__module__ and owner.__module__.startswith("shrinkpath."):
            raise TypeError(f"The name {cls.name!r} is taken by shrinkpath's {owner.__name__}. Use another.")
        cls.registry[cls.name] = cls

    @property
    def parameters(self) -> dict[str, Any]:
        """Its saved form, with the name."""
        return {field.name: getattr(self, field.name) for field in fields(self)}

    @property
    def title(self) -> str:
        """For the summary, as in "Tweedie (power 1.5) regression" and "lasso penalty"."""
        values = [
            f"{key} {value:g}" if isinstance(value, float) else f"{key} {value}"
            for key, value in self.parameters.items()
        ]
        return f"{self.name} ({', '.join(values)})" if values else self.name

    @classmethod
    def named(cls, name: str, **parameters: Any) -> Self:
        kind = cls.registry[name]
        known = {
            field.name: field.default is MISSING and field.default_factory is MISSING
            for field in fields(kind)
        }
        for given in parameters.keys() - known.keys():
            way_out = suggest(given, known) if known else "It takes none."
            raise InputError(
                "{name} has no parameter {given!r}.", "{hint}", name=name, given=given, hint=way_out
            )
        if lacking := [key for key, is_required in known.items() if is_required and key not in parameters]:
            raise InputError(
                "{name} needs a value for {key}.",
                "Give it as {kind:{key}=VALUE}.",
                name=name,
                key=lacking[0],
                kind=Argument(kind.__name__),
            )
        part: Self = kind(**parameters)
        return part

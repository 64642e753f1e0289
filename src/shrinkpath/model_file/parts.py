"""Results as named parts of plain JSON, and back.

Each object is a part with its fields by name, written once however many others hold it. A field that a
file lacks takes its default, so older files outlive new fields. In a field, a JSON object has one key,
which says what it stands for.
"""

import sys
from dataclasses import fields, is_dataclass
from functools import cache
from typing import Any

import numpy as np

import shrinkpath
from shrinkpath.families import CoxFamily
from shrinkpath.model_file import values
from shrinkpath.penalties import GroupNorm, Penalty

_SELF_DESCRIBING: Any = ()
_HOMES = (
    "shrinkpath.results.",
    "shrinkpath.families.",
    "shrinkpath.penalties.",
    "shrinkpath.options",
    "shrinkpath.features.",
    "shrinkpath.solvers.factored",
)


class UnknownPartError(Exception):
    """A type or a field that only a later release could have written."""


@cache
def _types() -> dict[str, Any]:
    """All that loading may build: the package's results, options, families and public values."""
    homes = [module for name, module in sys.modules.copy().items() if name.startswith(_HOMES)]
    found = [item for module in homes for item in vars(module).values()]
    found = [item for item in found if isinstance(item, type) and item.__module__.startswith(_HOMES)]
    found += [item for item in vars(shrinkpath).values() if isinstance(item, type)]
    kinds: list[Any] = [*filter(is_dataclass, found), *_SELF_DESCRIBING]
    return {kind.__name__: kind for kind in kinds} | {"Cox": CoxFamily}


def _saved_fields(kind: Any) -> dict[str, Any]:
    """Private fields are handles on the training data, but for the notes that were drawn from it."""
    saved = (field for field in fields(kind) if field.name == "_notes" or not field.name.startswith("_"))
    return {field.name.lstrip("_"): field for field in saved if field.init}


class Writer:
    def __init__(self) -> None:
        self.parts: dict[str, Any] = {}
        self._names: dict[int, str] = {}

    def write(self, value: Any) -> Any:
        if _types().get(type(value).__name__) is type(value):
            return {"part": self._names.get(id(value)) or self._add(value)}
        if isinstance(value, np.ndarray):
            return {"array": values.write_array(value, self.write)}
        if isinstance(value, list):
            return [self.write(item) for item in value]
        if isinstance(value, tuple):
            return {"tuple": [self.write(item) for item in value]}
        if isinstance(value, dict):
            return {"pairs": [[self.write(key), self.write(item)] for key, item in value.items()]}
        return values.write_scalar(value)

    def _add(self, value: Any) -> str:
        kind = type(value).__name__
        count = sum(name.split()[0] == kind for name in self.parts)
        name = self._names[id(value)] = f"{kind} {count + 1}" if count else kind
        part = self.parts[name] = {}
        if isinstance(value, _SELF_DESCRIBING):
            part.update(value.to_dict())
        else:
            for key, field in _saved_fields(value).items():
                # Leaving out what is unset lets older releases read models that use nothing new.
                if (item := getattr(value, field.name)) is not None or field.default is not None:
                    part[key] = self.write(item)
        return name


class Reader:
    def __init__(self, parts: Any) -> None:
        self._parts = parts
        self._built: dict[str, Any] = {}

    def part(self, name: str) -> Any:
        if name not in self._built:
            self._built[name] = self._build(name.split()[0], self._parts[name])
        return self._built[name]

    def _build(self, type_name: str, part: Any) -> Any:
        if (kind := _types().get(type_name)) is None:
            raise UnknownPartError(repr(type_name))
        if kind in _SELF_DESCRIBING:
            return kind.from_dict(part)
        if type_name == "Options" and "penalty" not in part:
            concave, concavity, groups = (
                self._read(part.pop(key, None)) for key in ("concave", "concavity", "feature_groups")
            )
            penalty = GroupNorm(groups) if groups is not None else Penalty.named("lasso")
            self._built["penalty"] = Penalty.named(concave, concavity=concavity) if concave else penalty
            part["penalty"] = {"part": "penalty"}
        known = _saved_fields(kind)
        for key in part.keys() - known.keys():
            raise UnknownPartError(repr(f"{type_name}.{key}"))
        return kind(**{known[key].name: self._read(item) for key, item in part.items()})

    def _read(self, value: Any) -> Any:
        match value:
            case list():
                return [self._read(item) for item in value]
            case {"part": name}:
                return self.part(name)
            case {"array": array}:
                return values.read_array(array, self._read)
            case {"tuple": items}:
                return tuple(self._read(items))
            case {"pairs": pairs}:
                return dict(self._read(pairs))
        return values.read_scalar(value)

"""Fits as JSON files, which hold no training rows and run no code when loaded."""

import hashlib
import json
import os
import zlib
from typing import Any

from shrinkpath.errors import InputError
from shrinkpath.model_file import version_1, version_2
from shrinkpath.results import Fit
from shrinkpath.runtime.writing import replacing
from shrinkpath.version import __version__

__all__ = ["load", "save"]

_FORMAT = "shrinkpath model"
_VERSION = 2
_HEAD = 2**16  # bytes in which a model file shows its format or its parts, in whatever order its keys are


def save(fit: Fit, file: str | os.PathLike[str]) -> None:
    """Write the fit, whole or not at all."""
    parts = version_2.write(fit)
    header = {
        "format": _FORMAT,
        "version": _VERSION,
        "written_by": f"shrinkpath {__version__}",
        "checksum": _checksum(parts),
    }
    # A line for each part: indenting would give each number a line of its own.
    lines = [f"{json.dumps(name)}: {json.dumps(part, allow_nan=False)}" for name, part in parts.items()]
    text = json.dumps(header).removesuffix("}") + ', "parts": {\n' + ",\n".join(lines) + "\n}}\n"
    with replacing(file) as draft:
        draft.write_text(text, encoding="ascii")


def load(file: str | os.PathLike[str]) -> Fit:
    """The fit that `Fit.save` wrote. It predicts as before, but cannot solve at a new lambda."""
    name = os.fspath(file)
    foreign = InputError(
        "{name} is not a shrinkpath model file.", "Give a file that a fit was saved to.", name=name
    )
    with open(file, "rb") as stream:
        content = stream.read(_HEAD)
        head = content.decode(json.detect_encoding(content), "ignore").lstrip()
        if len(content) == _HEAD and not (head.startswith("{") and (_FORMAT in head or '"parts"' in head)):
            raise foreign  # before reading the rest, which may be gigabytes of data
        content += stream.read()
    try:
        document = json.loads(content)
    except (ValueError, RecursionError):
        if _FORMAT.encode() not in content[:200] and content.strip():
            raise foreign from None
        raise _damaged(name, "it is cut short, or no longer valid JSON") from None
    if not isinstance(document, dict) or document.get("format") != _FORMAT:
        raise foreign
    version, parts = document.get("version"), document.get("parts", {})
    if type(version) is not int or version < 1:
        raise _damaged(name, "it has no format version")
    if version > _VERSION:
        raise _newer(name, f"has format version {version}, and this one reads up to {_VERSION}")
    if document.get("checksum") != _checksum(parts):
        raise _damaged(name, "its content has changed since it was saved")
    try:
        return version_2.read(version_1.migrated(parts) if version == 1 else parts)
    except version_2.UnknownKeyError as error:
        raise _newer(name, f"holds {error}, which this one does not know") from None
    except version_2.UnknownFamilyError as error:
        raise InputError(
            "The model file {name} uses the family {missing!r}, which is not defined.",
            "Define or import it first, in Python. If a newer shrinkpath has it, upgrade shrinkpath.",
            name=name,
            missing=error.args[0],
        ) from None
    except (ArithmeticError, AttributeError, LookupError, RecursionError, TypeError, ValueError, zlib.error):
        raise _damaged(name, "its parts do not make a model") from None


def _checksum(parts: Any) -> str:
    """Blind to spacing, the order of keys and 1 for 1.0, all of which other JSON tools change."""
    plain = json.loads(json.dumps(parts), parse_int=float, parse_float=lambda text: float(text) + 0.0)
    return hashlib.sha256(json.dumps(plain, sort_keys=True).encode()).hexdigest()


def _damaged(name: str, why: str) -> InputError:
    way_out = "Use another copy, or fit and save it again."
    return InputError("The model file {name} is damaged: {why}.", way_out, name=name, why=why)


def _newer(name: str, why: str) -> InputError:
    cause = "The model file {name} is from a newer shrinkpath: it {why}."
    return InputError(cause, "Upgrade shrinkpath.", name=name, why=why)

"""Writing a file whole or not at all."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def replacing(file: str | os.PathLike[str]) -> Iterator[Path]:
    """A path to write to, which takes the place of `file` only if the block ends without an error."""
    if os.path.exists(file) and not os.path.isfile(file):  # a device or a pipe must not be replaced
        yield Path(file)
        return
    target = Path(os.path.realpath(file))
    if not target.parent.is_dir():
        raise FileNotFoundError(f"Cannot write {os.fspath(file)}: the folder {target.parent} does not exist.")
    draft = target.with_name(f".{secrets.token_hex(6)}{target.suffix}")
    try:
        draft.touch()
        if target.exists():
            shutil.copymode(target, draft)
        yield draft
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)

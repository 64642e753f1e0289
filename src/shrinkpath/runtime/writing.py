"""Writing a file whole or not at all."""

import os
import re
import secrets
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

_MOST_LINKS = 40  # that Linux follows in a row


@contextmanager
def replacing(file: str | os.PathLike[str]) -> Iterator[Path]:
    """A path to write to, which takes the place of `file` only if the block ends without an error.

    A device, a pipe or an open descriptor is written to instead.
    """
    if Path(file).is_fifo() or Path(file).is_char_device():
        yield Path(file)
        return
    if (number := descriptor(file)) is not None:
        # Opening it by name would empty the file behind it, even after a shell's >>.
        with open(number, "wb", closefd=False) as stream, tempfile.TemporaryDirectory() as folder:
            draft = Path(folder, "draft")
            draft.touch()
            yield draft
            with draft.open("rb") as content:
                shutil.copyfileobj(content, stream)
        return
    if os.path.exists(file) and not os.path.isfile(file):
        raise OSError(f"Cannot write {os.fspath(file)}: it is not a file.")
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


def descriptor(file: str | os.PathLike[str]) -> int | None:
    """The descriptor of this process that a name such as /dev/stdout or /dev/fd/3 stands for, if any."""
    path = Path(file)
    for _ in range(_MOST_LINKS):
        path = Path(os.path.realpath(path.parent), path.name)
        if found := re.fullmatch(rf"/(?:dev|proc/{os.getpid()}(?:/task/\d+)?)/fd/(\d+)", str(path)):
            return int(found[1])
        if not path.is_symlink():
            break
        path = path.parent / path.readlink()
    return None

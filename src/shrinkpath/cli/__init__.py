"""The `shrinkpath` command."""

import io
import sys

from shrinkpath.cli.commands import app


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):  # a name must not crash a terminal that lacks its letters
        sys.stdout.reconfigure(errors="backslashreplace")
    app(prog_name="shrinkpath")

"""The `shrinkpath` command."""

import io
import sys

from shrinkpath.cli.commands import app


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # for a terminal that lacks a name's letters
        if not sys.stdout.isatty():  # a file or a pipe gets the bytes that --out would write
            sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace", newline="\n")
    app(prog_name="shrinkpath")

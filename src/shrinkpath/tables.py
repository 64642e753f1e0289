"""The public way to read a file as the command line does."""

from shrinkpath.io.files import read_svmlight, read_table

__all__ = ["read_svmlight", "read_table"]

"""From training rows and options to a Path. Everything that is learned from data is learned here."""

from shrinkpath.path.fitter import PathFitter

__all__ = ["PathFitter"]

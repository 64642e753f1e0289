"""The three calls that users make."""

from shrinkpath.api.calls import cross_validate, fit, fit_path

__all__ = ["cross_validate", "fit", "fit_path"]

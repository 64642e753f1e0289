"""Block descent, for the penalties that the active-set solver cannot take."""

from shrinkpath.kernels.blocks.descent import block_grams, solve

__all__ = ["block_grams", "solve"]

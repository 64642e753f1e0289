"""Solvers: the loss on a working set, its quadratic models, Newton steps, and decompositions."""

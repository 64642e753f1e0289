"""Solvers: from a `Problem` on the penalty's scale to its `Solutions`. `choice` says which one is used."""

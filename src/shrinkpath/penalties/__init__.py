"""Penalties: their value, their duality gap, and how to minimize a quadratic with one added."""

from shrinkpath.penalties.concave import Concave
from shrinkpath.penalties.elastic_net import ElasticNet
from shrinkpath.penalties.group import GroupNet
from shrinkpath.penalties.penalty import Penalty

__all__ = ["Concave", "ElasticNet", "GroupNet", "Penalty"]

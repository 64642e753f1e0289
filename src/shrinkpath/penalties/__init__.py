"""Penalties: their value, proximal map, dual norm and degrees of freedom. An import here registers one."""

from shrinkpath.penalties.concave import Concave as Concave
from shrinkpath.penalties.group import GroupNorm as GroupNorm
from shrinkpath.penalties.l1 import L1 as L1
from shrinkpath.penalties.penalty import Penalty as Penalty
from shrinkpath.penalties.slope import Slope as Slope

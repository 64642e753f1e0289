"""Sums over Cox's risk sets, and their transpose.

Rows are visited in `order`. Tie t is the `sizes[t]` events from position `starts[t]`, and ends a
risk set; event e counts the share `kept[e]` of its tie.
"""

from shrinkpath.arrays import Array
from shrinkpath.kernels.jit import kernel


@kernel
def gather(
    values: Array, order: Array, new_stratum: Array, starts: Array, sizes: Array, kept: Array, out: Array
) -> None:
    for line in range(len(values)):
        position, event, at_risk = 0, 0, 0.0
        for tie in range(len(starts)):
            tied = 0.0
            while position < starts[tie] + sizes[tie]:
                if new_stratum[position]:
                    at_risk = 0.0
                if position < starts[tie]:
                    at_risk += values[line, order[position]]
                else:
                    tied += values[line, order[position]]
                position += 1
            for _ in range(sizes[tie]):
                out[line, event] = at_risk + kept[event] * tied
                event += 1
            at_risk += tied


@kernel
def scatter(
    values: Array, order: Array, new_stratum: Array, starts: Array, sizes: Array, kept: Array, out: Array
) -> None:
    for line in range(len(values)):
        tie, event, earlier, own = len(starts) - 1, len(kept), 0.0, 0.0
        for position in range(len(order) - 1, -1, -1):
            if tie >= 0 and position == starts[tie] + sizes[tie] - 1:
                own = earlier
                for _ in range(sizes[tie]):
                    event -= 1
                    own += kept[event] * values[line, event]
                    earlier += values[line, event]
            out[line, order[position]] = own
            if tie >= 0 and position == starts[tie]:
                own = earlier
                tie -= 1
            if new_stratum[position]:
                own = earlier = 0.0

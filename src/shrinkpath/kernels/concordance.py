"""Harrell's concordance in n log n, with a Fenwick (1994) tree over the ranks of the risks."""

import numpy as np

from shrinkpath.arrays import Array
from shrinkpath.kernels.jit import kernel


@kernel
def count(risks: Array, by_risk: Array, time: Array, event: Array, weights: Array, agreeing: Array) -> float:
    """Add each line's weight of agreeing pairs (ties count half), and return the weight of all pairs.

    Rows run from the last time to the first, with the censored ahead of the events at each time.
    """
    n = len(time)
    ranks, tree = np.empty(n, np.int64), np.empty(n + 1)
    comparable = 0.0
    for line in range(len(risks)):
        rank = 0
        for i in range(n):
            rank += i == 0 or risks[line, by_risk[line, i]] != risks[line, by_risk[line, i - 1]]
            ranks[by_risk[line, i]], tree[i + 1] = rank, 0.0
        entered, outlasting, comparable = 0, 0.0, 0.0
        for i in range(n):
            if not event[i]:
                continue
            while time[entered] > time[i] or not event[entered]:
                node = ranks[entered]
                while node <= n:
                    tree[node] += weights[entered]
                    node += node & -node
                outlasting += weights[entered]
                entered += 1
            for node in (ranks[i] - 1, ranks[i]):
                while node > 0:
                    agreeing[line] += weights[i] * tree[node] / 2
                    node -= node & -node
            comparable += weights[i] * outlasting
    return comparable

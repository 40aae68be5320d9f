"""The cheapest way through a table of costs, when every change of row has a price."""

import numpy as np

from spc.core.evidence import HINT
from spc.reconstruction.judge.regression import Flags, Floats, Indices

_MOST_CHANGES = 64


def cheapest_path(costs: Floats, price: float, head_start: float) -> Indices:
    """A row for each column of `costs`. Starting anywhere but in row 0 costs `head_start`."""
    count = costs.shape[1]
    totals = np.zeros((len(costs), count + 1))
    np.cumsum(costs, axis=1, out=totals[:, 1:])
    entries = np.full(totals.shape, np.inf)
    entries[:, 0] = head_start
    entries[0, 0] = 0
    # Each pass allows one more change. Viterbi's pass over the columns would be a slow Python loop.
    best = np.full(count + 1, np.inf)
    for _ in range(_MOST_CHANGES):
        reached = totals + np.minimum.accumulate(entries, axis=1)
        best, before = reached.min(axis=0), best
        if (best > before - 1e-9).all():
            break
        entries[:, 1:] = best[1:] + price - totals[:, 1:]
    path, end = np.empty(count, np.intp), count
    while end:
        row = reached[:, end].argmin()
        start = int(entries[row, :end].argmin())
        path[start:end], end = row, start
    return path


def unsettled(costs: Floats, path: Indices) -> Flags:
    """The columns around each change that could almost as well lie on its other side."""
    found = np.zeros(len(path), bool)
    edges = [0, *(np.flatnonzero(np.diff(path)) + 1), len(path)]
    for start, change, end in zip(edges, edges[1:], edges[2:], strict=False):
        totals = np.append(0, np.cumsum(costs[path[start], start:end] - costs[path[change], start:end]))
        near = start + np.flatnonzero(totals < totals[change - start] + HINT)
        found[max(near[0] - 1, 0) : near[-1] + 1] = True
    return found

"""A Markov chain over the boundary's height alone.

It weighs every height in every visited column, so no false match in one column can lead it astray. It knows
nothing of slopes: `spc.edges.curve` starts from its answer and adds those.
"""

import numpy as np

from spc._support.compiling import njit
from spc.decoders.edges.samples import Floats, Indices

_JUMP = 0.02


def posterior(log_likelihoods: Floats, columns: Indices, slopes: tuple[float, ...]) -> tuple[Floats, float]:
    """Each visited column's `cover` (see `weight_above`), and the log evidence.

    `slopes` are typical slopes to try, in pixels per column; the evidence picks one.
    """
    likelihoods, peaks = _exponentiate(log_likelihoods)
    decays = [np.exp(-1 / (0.3 + slope * np.diff(columns))) for slope in slopes]
    filtered = np.empty_like(likelihoods)
    evidence = [_forward(likelihoods, decay, filtered) for decay in decays]
    best = int(np.argmax(evidence))
    if best != len(slopes) - 1:
        _forward(likelihoods, decays[best], filtered)
    _backward(likelihoods, decays[best], filtered)
    return filtered, evidence[best] + peaks


@njit(cache=True)
def _exponentiate(table: Floats) -> tuple[Floats, float]:
    likelihoods, peaks = np.zeros(table.shape), 0.0
    for column in range(len(table)):
        peak = -np.inf
        for value in table[column]:
            peak = max(peak, value)
        peaks += peak
        for row, value in enumerate(table[column]):
            if value > peak - 40:
                likelihoods[column, row] = np.exp(value - peak)
    return likelihoods, peaks


@njit(cache=True, fastmath=True)
def _step(belief: Floats, decay: float, moved: Floats) -> None:
    """Move a belief one column on: a two-sided geometric step, or now and then a jump to anywhere."""
    count = len(belief)
    share = (1 - _JUMP) * (1 - decay) / (1 + decay)
    for row in range(count):
        moved[row] = _JUMP / count - share * belief[row]
    down = up = 0.0
    for row in range(count):
        # The tiny term keeps the tails out of the subnormal numbers, which are slow.
        down = decay * down + (belief[row] + 1e-30)
        up = decay * up + (belief[count - 1 - row] + 1e-30)
        moved[row] += share * down
        moved[count - 1 - row] += share * up


@njit(cache=True, fastmath=True)
def _weigh(belief: Floats, by: Floats) -> float:
    """Multiply a belief by a likelihood and normalise it; return the normaliser."""
    total = 0.0
    for row in range(len(belief)):
        belief[row] *= by[row]
        total += belief[row]
    for row in range(len(belief)):
        belief[row] *= 1 / total
    return total


@njit(cache=True)
def _forward(likelihoods: Floats, decays: Floats, filtered: Floats) -> float:
    filtered[0] = 1 / filtered.shape[1]
    evidence = 0.0
    for column in range(len(filtered)):
        if column:
            _step(filtered[column - 1], decays[column - 1], filtered[column])
        evidence += np.log(_weigh(filtered[column], likelihoods[column]))
    return evidence


@njit(cache=True)
def _backward(likelihoods: Floats, decays: Floats, filtered: Floats) -> None:
    """Turn the filtered beliefs into covers, in place."""
    ahead, spare = np.ones(filtered.shape[1]), np.ones(filtered.shape[1])
    for column in range(len(filtered) - 1, -1, -1):
        belief = filtered[column]
        _weigh(belief, ahead)
        below = 0.0
        for row in range(len(belief) - 1, -1, -1):
            belief[row], below = below, below + belief[row]
        if column:
            _weigh(ahead, likelihoods[column])
            _step(ahead, decays[column - 1], spare)
            ahead, spare = spare, ahead

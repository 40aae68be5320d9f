"""The cheapest test of all, which clears most captures: are the pair sums nothing but steady noise?"""

import math

import numpy as np

from spc.core.patterns import Bits, Patterns
from spc.reconstruction.diagnosis.modes import cover_frame
from spc.reconstruction.diagnosis.robust import Floats, Indices

_FEWEST = 32
_ROUNDING = 1e-9
_WANDER = 2.3
"""Noise summed over n values strays further than this times sqrt(n) about once in 20,000 tries."""


def places(patterns: Patterns) -> Indices:
    """One number for each place on the frame that patterns cover."""
    if isinstance(patterns, Bits):
        return patterns.origins @ np.array([patterns.shape[1], 1])
    return np.zeros(len(patterns), np.intp)


def calm_level(patterns: Patterns, series: Floats) -> float | None:
    """The first pair's sum in units of its noise; None if the sums jump, wander, or say nothing."""
    sums, count = series[0::2] + series[1::2], len(patterns)
    if cover_frame(patterns):
        levels, spare = np.full(count, sums.sum() / count), count - 1
    else:
        _, labels, sizes = np.unique(places(patterns), return_inverse=True, return_counts=True)
        levels, spare = (np.bincount(labels, sums) / sizes)[labels], count - len(sizes)
    deviations, differences = sums - levels, series[0::2] - series[1::2]
    squares = deviations * deviations
    variance = squares.sum() / max(spare, 1) + _ROUNDING**2
    # Out of step, sums would vary about as much as differences do. NaN fails this too.
    if spare < _FEWEST or not 4 * variance < differences @ differences / count + _ROUNDING:
        return None
    calm = (
        squares.max() < (2 * math.log(count) + 14) * variance
        and np.abs((deviations * levels).cumsum()).max() <= _WANDER * math.sqrt(variance * (levels @ levels))
        and np.abs((squares - squares.sum() / count).cumsum()).max()
        < _WANDER * math.sqrt(2 * count) * variance
    )
    return abs(levels[0]) / math.sqrt(variance) if calm else None

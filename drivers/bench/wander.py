"""Slow random changes that depend only on a seed and the exposure's index."""

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from spc._support import seeded

_FINEST, _COARSEST = 0, 20
"""Octaves: knots are from 1 to a million exposures apart."""
_BLOCK = 13
_PINK_OCTAVES = 14
ALLAN_DEVIATION = 0.34
"""Of `pink`, over any number of exposures from 8 on."""


def pink(seed: int, start: int, stop: int) -> NDArray[np.float64]:
    """1/f noise of unit variance, down to periods of some 30,000 exposures."""
    return _series(seed, start, stop, 0.0, _PINK_OCTAVES) / np.sqrt(1 + 2 / 3 * _PINK_OCTAVES)


def walk(seed: int, start: int, stop: int) -> NDArray[np.float64]:
    """A random walk whose variance grows by about 1 with each exposure."""
    return _series(seed, start, stop, 0.5, _COARSEST) * 0.51


def _series(seed: int, start: int, stop: int, growth: float, coarsest: int) -> NDArray[np.float64]:
    first, last = start >> _BLOCK, max(stop - 1, start) >> _BLOCK
    blocks = np.concatenate([_block(seed, number, growth, coarsest) for number in range(first, last + 1)])
    return blocks[start - (first << _BLOCK) :][: stop - start]


@lru_cache(maxsize=8)
def _block(seed: int, number: int, growth: float, coarsest: int) -> NDArray[np.float64]:
    """Straight lines between random knots, summed over octaves that each grow by `2 ** growth`."""
    times, total = np.arange(number << _BLOCK, (number + 1) << _BLOCK), np.zeros(0)
    knots = np.zeros(0, np.intp)
    for octave in range(coarsest, _FINEST - 1, -1):
        finer = np.arange(times[0] >> octave, (times[-1] >> octave) + 2)
        own = seeded.normal(seeded.stream(seed, octave), finer) * 2.0 ** (growth * octave)
        total, knots = own + (np.interp(finer << octave, knots, total) if len(knots) else 0), finer << octave
    return np.interp(times, knots, total)

"""Correcting a rhythm by the light's clear steps.

Those of an ordered basis soon fade. Its rhythm may then seem to end in time for a harmonic, and is lost
long before the run's end.
"""

import numpy as np
from scipy.signal import find_peaks

from spc.files.importing.trace.samples import Floats, Samples

_CLEAR, _FEWEST, _IN_TURN = 6.0, 8, 0.9
"""In standard deviations of the noise; and how many such steps, and what share of them, prove a period."""
_QUARTILE = 0.32
"""Of the size of normal noise, in standard deviations."""
_RATE_ERROR = 0.003
"""How far a rate that was measured on the first exposures may be out."""


def clear(samples: Samples, period: float) -> Floats:
    """The times, in points, at which the light steps by far more than its noise."""
    reach, sums = max(int(period / 2), 1), samples.total
    sizes = np.abs(sums[2 * reach :] - 2 * sums[reach:-reach] + sums[: -2 * reach])
    least = max(
        _CLEAR * np.quantile(sizes[:: len(sizes) // 99_991 + 1], 0.25) / _QUARTILE, 1e-6 * sizes.max()
    )
    return find_peaks(sizes, least, distance=reach + 1)[0] + reach - 0.5


def exposures_among(starts: Floats, times: Floats, count: int, bright: bool) -> slice:
    """The cycles that begin an exposure: all of them, unless the light steps only at every so many."""
    if len(times) < _FEWEST:
        return slice(None)
    cycles = np.rint(_cycles(starts, times)).astype(np.intp)
    # A scan of a scene in blocks steps at every few exposures too, but not for longer than it lasts.
    for every in range(len(starts) // count, 1, -1) if bright or np.ptp(cycles) > count else ():
        turns = np.bincount(cycles % every)
        if turns.max() >= _IN_TURN * len(cycles):
            return slice(turns.argmax(), None, every)
    return slice(None)


def bridged(starts: Floats, times: Floats, count: int) -> Floats | None:
    """The starts of a run that goes quiet and then ends with a step, evenly spread up to that; or None."""
    if len(times) < _FEWEST:
        return None
    opening, last, closing = _cycles(starts, times)[[0, -2, -1]]
    late = closing - round(opening) - count
    if closing - last < count / 8 or abs(late) > _RATE_ERROR * (closing - last):
        return None
    numbers = np.arange(len(starts))
    return starts + np.interp(numbers, [last, closing], [0, late]) * np.median(np.diff(starts))


def _cycles(starts: Floats, times: Floats) -> Floats:
    """Times counted in cycles, so that the steps fall on whole numbers."""
    cycles = np.interp(times, starts, np.arange(len(starts)))
    return cycles - np.angle(np.exp(2j * np.pi * cycles).sum()) / (2 * np.pi)

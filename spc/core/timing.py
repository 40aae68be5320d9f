"""Maps of when light arrives and how fast it decays, from a picture whose channels are times."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]

_SIGMAS = 3.0
"""A pixel has a time only if its peak stands so many errors above its background."""


def arrival(cube: Floats, times: Floats, error: Floats | None) -> Floats:
    """The centre of the light above half of each pixel's peak, over its background; NaN without a peak."""
    sharp = cube - np.median(cube, axis=2, keepdims=True)
    # A pulse as short as a bin has only that bin above half, unless it is widened to its neighbours.
    padded = np.pad(sharp, ((0, 0), (0, 0), (1, 1)), "edge")
    pulses = (padded[..., :-2] + padded[..., 2:]) / 4 + sharp / 2
    places, peaks = np.arange(len(times)), pulses.max(axis=2, keepdims=True)
    # Only the bins that join the peak count, so a second surface does not draw the time towards it.
    stretches = np.cumsum(pulses <= peaks / 2, axis=2)
    own = stretches == np.take_along_axis(stretches, pulses.argmax(axis=2)[..., None], axis=2)
    weights = np.maximum(pulses - peaks / 2, 0) * own + 1e-300
    centres = np.interp(weights @ places / weights.sum(axis=2), places, times)
    return np.where(_has_peak(sharp, error), centres, np.nan)


def lifetime(cube: Floats, times: Floats, error: Floats | None) -> Floats:
    """That of the one exponential with each pixel's mean delay after the frame's peak (maximum likelihood).

    The background is the mean of the bins well before that peak, if there are any.
    """
    total = cube.sum(axis=(0, 1))
    peak = int(total.argmax())
    early = np.flatnonzero(total[:peak] < total.min() + np.ptp(total) / 50)
    decays = (cube - (cube[..., early].mean(axis=2, keepdims=True) if len(early) else 0))[..., peak:]
    delays = times[peak:] - times[peak]
    if len(delays) < 3:
        return np.full(cube.shape[:2], np.nan)
    trials = np.geomspace(delays[1] / 8, 8 * delays[-1], 512)
    shapes = np.exp(-delays / trials[:, None])
    means = decays @ delays / np.where(decays.sum(axis=2) > 0, decays.sum(axis=2), np.nan)
    found = np.interp(means, shapes @ delays / shapes.sum(axis=1), trials, np.nan, np.nan)
    return np.where(_has_peak(decays, None if error is None else error[..., peak:]), found, np.nan)


def _has_peak(pulses: Floats, error: Floats | None) -> NDArray[Any]:
    floor = 0 if error is None else _SIGMAS * np.sqrt(np.square(error).mean(axis=2))
    return np.asarray(pulses.max(axis=2) > floor)

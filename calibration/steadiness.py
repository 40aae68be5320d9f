"""What readings of one unchanging mask show: noise and its spectrum, spikes, and the source's wander."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from spc.core.calibration import Flicker, Spikes
from spc.core.evidence import PROOF
from spc.reconstruction.judge import signals

Table = NDArray[np.float64]
"""Shaped (exposures, channels)."""

_SIGMAS, _BULK = 7.0, 0.96
"""A spike lies this many times further out than this share of the readings do."""
_AVERAGED = 16
"""Exposures in each of the means whose steps give the Allan variance."""
_PROVEN = 4.0
"""In standard errors."""
_BAND_WIDTHS = 12
"""A peak's power is sought this many of its apparent half-widths to either side."""


class Darkness(NamedTuple):
    """Each channel's mean and standard deviation, without any spikes."""

    level: NDArray[np.float64]
    noise: NDArray[np.float64]
    spikes: Spikes | None
    flicker: Flicker | None


def darkness(readings: Table) -> Darkness:
    # Measured from the median, so that a detector without noise gets exactly its level, and 0.
    usual = np.median(readings, axis=0)
    excess = readings - usual
    bulk = np.quantile(np.abs(excess), _BULK, axis=0)
    struck = (np.abs(excess) > _SIGMAS * bulk) & (bulk > 0)
    spikes = (
        Spikes(float(struck.any(axis=1).mean()), float(np.median(excess[struck]))) if struck.any() else None
    )
    excess[struck] = 0
    return Darkness(
        usual + excess.mean(axis=0), excess.std(axis=0, ddof=1), spikes, _flicker(excess.mean(axis=1))
    )


def _flicker(series: NDArray[np.float64]) -> Flicker | None:
    """The strongest band of the spectrum, if there is one apart from the slowest changes."""
    series = series - series.mean()
    centre, width, _, nats = signals.strongest_band(series) if series.any() else (0, 0, 0, 0)
    if nats < PROOF or not centre:
        return None
    power = np.abs(np.fft.rfft(series * np.hanning(len(series)))) ** 2
    frequencies = np.fft.rfftfreq(len(series))
    near = np.abs(2 * np.pi * frequencies - centre) < min(_BAND_WIDTHS * width, 1)
    excess = np.cumsum((power - np.median(power[~near]) / np.log(2))[near])
    # Half of a Lorentzian's power lies within a half-width of its centre.
    low, middle, high = np.interp(
        np.array([1, 2, 3]) / 4 * excess[-1], np.maximum.accumulate(excess), frequencies[near]
    )
    half_width = max((high - low) / 2 - 1 / len(series), 0)
    return Flicker(float(middle), float(half_width), float(series.std() * np.sqrt(excess[-1] / power.sum())))


def wander(light: NDArray[np.float64], dark: NDArray[np.float64]) -> float:
    """The source's relative Allan deviation, beyond white and `dark` noise; 0 if unproven."""
    if not light.mean():
        return 0.0
    # Hum has as many periods in both, and a straight drift moves every step alike.
    lit_variance, dark_variance = (_allan_variance(each, _AVERAGED) for each in (light, dark))
    white = max(_allan_variance(light, 1) - _allan_variance(dark, 1), 0) / _AVERAGED
    chance = 1 + _PROVEN * np.sqrt(3 * _AVERAGED / len(light))
    if lit_variance <= (white + dark_variance) * chance + (1e-9 * light.mean()) ** 2:
        return 0.0
    return float(np.sqrt(lit_variance - white - dark_variance) / abs(light.mean()))


def _allan_variance(series: NDArray[np.float64], averaged: int) -> float:
    means = np.convolve(series, np.full(averaged, 1 / averaged), "valid")
    return float(np.var(means[averaged:] - means[:-averaged]) / 2)


def dead_channels(readings: Table) -> tuple[int, ...]:
    """Those that never change under changing masks, with channels on both sides that do."""
    alive = np.flatnonzero(np.ptp(readings, axis=0) > 0)
    if readings.shape[1] < 8 or not len(alive):  # Of a few colours, one may simply be absent.
        return ()
    return tuple(np.setdiff1d(np.arange(alive[0], alive[-1]), alive).tolist())

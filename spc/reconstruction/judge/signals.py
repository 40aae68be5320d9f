"""Drift, steps, tones and bands in a series of readings."""

import numpy as np

from spc.core.evidence import CLEAR, FEWEST_READINGS, excess_nats
from spc.core.result import Finding
from spc.reconstruction.judge.regression import FAINTEST, Floats, median

_BAND_SIZES = 4, 16, 64, 256


def drift_basis(count: int, degree: int) -> Floats:
    """Chebyshev polynomials of degree 1 and up, shaped (count, degree), that start from 0."""
    table = np.polynomial.chebyshev.chebvander(np.linspace(-1, 1, count), degree)[:, 1:]
    return table - table[0]


def detrended(series: Floats) -> Floats:
    """Less the running median, in case drift drowns the signal."""
    parts = np.array_split(series, max(min(len(series) // (2 * FEWEST_READINGS), FEWEST_READINGS), 1))
    centres = np.cumsum([len(part) for part in parts]) - len(parts[0]) / 2
    return series - np.interp(np.arange(len(series)), centres, [median(part) for part in parts])


def strongest_tone(series: Floats) -> tuple[float, float]:
    """The frequency in radians that stands highest above its neighbours, and by what factor in power."""
    size = 4 << len(series).bit_length()
    power = np.abs(np.fft.rfft(series, size)[: size // 2]) ** 2
    bands = power.reshape(1 << (len(series) // 256).bit_length(), -1)
    floors = np.median(bands, axis=1, keepdims=True) / np.log(2) + FAINTEST * power.mean() + 1e-300
    ratios = (bands / floors).ravel()
    ratios[: 4 * size // len(series)] = 0  # Anything slower is drift.
    peak = int(np.clip(ratios.argmax(), 1, len(power) - 2))
    before, at, after = np.sqrt(power[peak - 1 : peak + 2])
    between = np.clip((before - after) / (2 * (before - 2 * at + after) or 1), -1, 1)
    return 2 * np.pi * (peak + between) / size, ratios[peak]


def strongest_band(series: Floats) -> tuple[float, float, float, float]:
    """Where a smoothed periodogram stands highest: centre, half-width, share of the variance, and nats.

    The centre is 0 for a band that reaches down to there. The nats allow for the search.
    """
    power = np.abs(np.fft.rfft(series)[1:]) ** 2
    totals = np.append(0, np.cumsum(power / (median(power) / np.log(2) + 1e-300)))
    best, step = (0.0, 0.0, 0.0, 0.0), np.pi / max(len(power), 1)
    for size in (size for size in _BAND_SIZES if 2 * size < len(power)):
        means = (totals[size:] - totals[:-size]) / size
        first, height = int(means.argmax()), max(means.max(), 1)
        nats = excess_nats(height, 2 * size) - np.log(len(power) / size)
        if nats > best[-1]:
            centre = (first + 1 + np.average(np.arange(size), weights=power[first : first + size])) * step
            best = centre * (first > size / 2), size * step / 4, size * (height - 1) / totals[-1], nats
    return best


def strongest_stretch(weighed: Floats, weights: Floats) -> tuple[int, int, float]:
    """The start and end of the stretch whose mean differs most from the rest, and its squared score."""
    totals, spans = (np.append(0, np.cumsum(each)) for each in (weighed, weights))
    totals -= totals[-1] * spans / (spans[-1] or 1)
    ends = [int(totals.argmin()), int(totals.argmax())]
    for moved in 0, 1, 0, 1:
        lengths = np.abs(spans - spans[ends[1 - moved]])
        chance = lengths * (1 - lengths / (spans[-1] or 1)) + weights.max() + 1e-300
        heights = (totals - totals[ends[1 - moved]]) ** 2 / chance
        heights[[0, -1]] += 2 * np.log(len(weights))  # One step is likelier than two.
        ends[moved] = int(heights.argmax())
    return min(ends), max(ends), float(heights.max())


def is_toneless(series: Floats) -> bool:
    power = np.abs(np.fft.rfft(series, 2 * len(series))) ** 2
    return bool(power.max() <= (np.log(len(series)) + CLEAR) * power.mean())


def tone(count: int, frequency: float) -> Floats:
    """A sinusoid of any phase, with the two terms that correct a slightly wrong frequency."""
    waves = np.exp(1j * frequency * np.arange(count))[:, None] * np.linspace([1, -1], [1, 1], count)
    return waves.view(float)


def hum_at(frequency: float) -> Finding:
    return Finding(
        "hum", f"Hum: a tone with a period of {2 * np.pi / frequency:.4g} exposures was fitted out."
    )

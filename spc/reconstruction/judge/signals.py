"""Slow trends and tones in a series of readings."""

import numpy as np

from spc.core.result import Finding
from spc.reconstruction.judge.regression import Floats, median


def trends(count: int, degree: int) -> Floats:
    """Chebyshev polynomials of degree 1 and up, shaped (count, degree), that start from 0."""
    table = np.polynomial.chebyshev.chebvander(np.linspace(-1, 1, count), degree)[:, 1:]
    return table - table[0]


def detrended(series: Floats) -> Floats:
    """Less the running median, in case drift drowns the signal."""
    parts = np.array_split(series, max(min(len(series) // 32, 16), 1))
    centres = np.cumsum([len(part) for part in parts]) - len(parts[0]) / 2
    return series - np.interp(np.arange(len(series)), centres, [median(part) for part in parts])


def strongest_tone(series: Floats) -> tuple[float, float]:
    """The frequency in radians that stands highest above its neighbours, and by what factor in power."""
    size = 4 << len(series).bit_length()
    power = np.abs(np.fft.rfft(series, size)[: size // 2]) ** 2
    bands = power.reshape(1 << (len(series) // 256).bit_length(), -1)
    floors = np.median(bands, axis=1, keepdims=True) / np.log(2) + 1e-6 * power.mean() + 1e-300
    ratios = (bands / floors).ravel()
    ratios[: 4 * size // len(series)] = 0  # Anything slower is drift.
    peak = int(np.clip(ratios.argmax(), 1, len(power) - 2))
    before, at, after = np.sqrt(power[peak - 1 : peak + 2])
    between = np.clip((before - after) / (2 * (before - 2 * at + after) or 1), -1, 1)
    return 2 * np.pi * (peak + between) / size, ratios[peak]


def tone(count: int, frequency: float) -> Floats:
    """A sinusoid of any phase, with the two terms that correct a slightly wrong frequency."""
    waves = np.exp(1j * frequency * np.arange(count))[:, None] * np.linspace([1, -1], [1, 1], count)
    return waves.view(float)


def hum_at(frequency: float) -> Finding:
    return Finding(
        "hum", f"Hum: a tone with a period of {2 * np.pi / frequency:.4g} exposures was fitted out."
    )
